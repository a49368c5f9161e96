"""Text files as editors, shells and typists leave them."""

import re
from functools import cache
from pathlib import Path

import pytest

from fuzz.targets import EXAMPLES, TARGETS, copied
from rtpose_core.errors import InputError
from rtpose_core.rig.rig import load_rig

STUDIO = "sequences/1/radar/bin/chirp.mmwave.json"
FILES = {
    # The target that reads it, its example, and the file within that.
    "rig": ("rig", "v1/rig.yaml", ""),
    "grid": ("grid", "v1/sparse_grid.yaml", ""),
    "config": ("config", "v1/pillar_config.yaml", ""),
    "parameters": ("parameters", "inputs/parameters.yaml", ""),
    "camera": ("camera", "inputs/camera.yaml", ""),
    "labels": ("labels", "v1/reviewed.labels.jsonl", ""),
    "keypoints": ("keypoints", "inputs/keypoints/results.json", ""),
    "bvh": ("bvh", "inputs/motion/sway.bvh", ""),
    "pcd": ("pcd", "inputs/clouds/ascii.pcd", ""),
    "points": ("csv", "v2/points.csv", ""),
    "mars": ("mars", "inputs/mars", "subject1/timesplit/kinect_data_train.csv"),
    "cfg": ("dca1000-file", "inputs/dca1000", "adc.cfg"),
    "studio": ("download", "inputs/download", STUDIO),
    "filemeta": ("download", "inputs/download", "filemeta.txt"),
    "train": ("download", "inputs/download", "Train.json"),
    "extrinsics": ("download", "inputs/download", "calib/camera/left.json"),
}
WAYS = {
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "loose": lambda text: ("\n" + text.replace("\n", "  \n\n")).encode(),
    "no last newline, ANSI": lambda text: re.sub("(?m)^([#%])", r"\1 ± 5 µs", text).rstrip().encode("cp1252"),
}


def read(name, folder, change):
    """What is read from a copy of the example, after `change` has turned its text into new bytes."""
    target, example, part = FILES[name]
    folder = folder / "my files, 100% (é) #1"
    folder.mkdir()
    copy = copied(EXAMPLES / example, folder)
    file = copy / part
    file.write_bytes(change(file.read_text()))
    return repr(TARGETS[target].read(copy))


@cache
def clean(name):
    target, example, _ = FILES[name]
    return repr(TARGETS[target].read(EXAMPLES / example))


def replacing(old, new):
    def change(text):
        assert old in text
        return text.replace(old, new).encode()

    return change


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", FILES)
def test_a_file_reads_the_same_however_it_is_saved(tmp_path, name, way):
    assert read(name, tmp_path, WAYS[way]) == clean(name)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("rig", "77.0e+9", "77e9"),
        ("rig", "5.0e+6", "5_000_000"),
        ("rig", "version: 1", "version: '1'"),
        ("rig", "lanes: 2", 'lanes: "2"'),
        ("rig", "loops: 8", "loops:\N{NO-BREAK SPACE}8.0"),
        ("rig", "false", "no"),
        ("grid", "0.03", "3e-2"),
        ("config", "learning_rate: 0.01", "learning_rate: 1e-2"),
        ("parameters", "0.5", "5e-1"),
        ("labels", '"frame": 1', '"version": "1", "frame": "1"'),
        ("keypoints", '"image_id": 2', '"image_id": "000002"'),
        ("points", "frame,x,y", '"Frame", X ,"y"'),
        ("points", "2.5000", "25e-1"),
        ("points", ",", ";"),
        ("points", ",", "\t"),
        ("points", "snr_db", "SNR dB"),
        ("points", "frame,", "# in the lab, on Monday\nframe,"),
        ("points", "\n2,", '\n,,,,,,\n"2",'),
        ("cfg", " 77 ", "\t7.7e1  "),
        ("studio", '"numLoops": 4', '"numLoops": "4"'),
        ("filemeta", '"Single-Person"', '" single-person "'),
    ],
)
def test_a_value_reads_the_same_however_it_is_typed(tmp_path, name, old, new):
    assert read(name, tmp_path, replacing(old, new)) == clean(name)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("rig", "offset_s", "ofset_s"),
        ("grid", "least_value", "last_value"),
        ("config", "augment", "agument"),
        ("parameters", "people", "poeple"),
        ("labels", "status", "staus"),
    ],
)
def test_a_misspelt_key_of_our_own_formats_is_named(tmp_path, name, right, wrong):
    with pytest.raises(InputError, match=f"unknown key .*{wrong}"):
        read(name, tmp_path, replacing(right, wrong))


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("labels", '"frame": 3', '"frame": 3, "frame": 2', "frame has two values"),
        ("labels", '{"frame": 0', '[{"frame": 0', "one whole frame on each line"),
        ("rig", "0.70", "0,70", "max_elevation_rad"),
        ("points", "2.5000", "2,5000", "line 2 has 8 values"),
        ("points", "2.5000", "", "line 2: x is ''"),
        ("points", "snr_db", "x", "two columns named x"),
        ("bvh", "0.05", "0,05", "0,05"),
        ("studio", "79.5", '"79,5"', "freqSlopeConst_MHz_usec"),
    ],
)
def test_what_could_mean_two_things_is_refused(tmp_path, name, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read(name, tmp_path, replacing(old, new))


def test_two_cameras_can_share_a_section_through_an_alias(tmp_path):
    left = (EXAMPLES / "v1/rig.yaml").read_text().partition("  right:")[0].replace("  left:", "  left: &camera")
    Path(tmp_path, "rig.yaml").write_text(left + "  right: {<<: *camera, width_px: 32}\n")
    cameras = load_rig(tmp_path / "rig.yaml").cameras
    assert cameras.right == cameras.left.model_copy(update={"width_px": 32})
