"""--force replaces an earlier output of the same kind, and nothing else."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from fuzz.targets import EXAMPLES
from rtpose_core.errors import InputError
from rtpose_core.files.outputs import atomic_output, check_file_output
from rtpose_core.labels.label_file import label_line
from rtpose_core.people.skeleton import Origin
from support.people import labels, person

POINTS = EXAMPLES / "v2" / "points.csv"


@pytest.mark.parametrize(
    ("command", "out"),
    [
        ("points", "walk/x.mcap"),
        ("infer", "walk/x.mcap"),
        ("points", "walk/metadata.yaml"),
        ("tensor", "link.npz"),
        ("tensor", "earlier.csv"),
        ("points", "notes.csv"),
        ("points", "other.csv"),
        ("infer", "walk.labels.jsonl"),
        ("infer", "new.labels.jsonl"),
        ("infer", "corrected.jsonl"),
        ("infer", "notes.jsonl"),
        ("infer", "holiday.gif"),
        ("infer", "recording.mcap"),
    ],
)
def test_force_spares_inputs_labels_and_other_peoples_files(rtpose, command, out):
    shutil.copytree(EXAMPLES / "v1" / "bag", "walk")
    Path("link.npz").hardlink_to(next(Path("walk").glob("*.mcap")))
    shutil.copy(POINTS, "earlier.csv")
    shutil.copy(POINTS.with_suffix(".mcap"), "recording.mcap")
    Path("notes.csv").write_text("frame,x,y,z,velocity,snr_db\n0,1,2,3,4,5\n")
    Path("notes.jsonl").write_text('{"frame": 0, "people": []}\n')
    for name in ("walk.labels.jsonl", "other.labels.jsonl", "corrected.jsonl"):
        Path(name).write_text(label_line(0, 10**9, labels(person(), origin=Origin.CORRECTED)))
    Image.new("RGB", (960, 540)).save("holiday.gif")
    assert out in rtpose.refuses(command, "walk", "--out", out, "--force")


def test_force_spares_the_files_of_a_capture(rtpose):
    shutil.copytree(EXAMPLES / "inputs/download/sequences/1/radar/bin", "capture")
    for part in Path("capture").iterdir():
        assert part.name in rtpose.refuses("tensor", "capture", "--calibration", "none", "--out", part, "--force")


@pytest.mark.parametrize(("command", "out"), [("points", "a.csv"), ("points", "a.txt"), ("tensor", "a.npz")])
def test_force_replaces_an_earlier_output(rtpose, command, out):
    line = command, POINTS, "--height", 1, "--out", out
    rtpose(*line)
    assert "--force" in rtpose.refuses(*line)
    rtpose(*line, "--force")


@pytest.mark.parametrize("suffix", [".gif", ".mp4", ".png"])
def test_a_picture_is_known_as_ours_and_still_opens(rtpose, tmp_path, suffix):
    path = tmp_path / f"ours{suffix}"
    if suffix == ".png":
        cv2.imwrite(str(path), np.zeros((540, 960), np.uint8))
        with pytest.raises(InputError, match="not even --force"):
            check_file_output(path, force=True)
        with atomic_output(path) as scratch:
            shutil.copy(path, scratch)
    else:
        rtpose("infer", POINTS, "--height", 1, "--duration", 0.1, "--out", path)
    check_file_output(path, force=True)
    if suffix == ".mp4":
        assert cv2.VideoCapture(str(path)).read()[1].shape[1:] == (1280, 3)
    else:
        with Image.open(path) as picture:
            assert np.asarray(picture).shape[1] == (960 if suffix == ".png" else 900)
