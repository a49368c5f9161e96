"""No file of the RT-Pose release was at hand. This tree follows the programs that read it."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from rtpose_core import topics
from rtpose_core.frames.grid import REALTIME
from rtpose_core.people.skeleton import Status
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.store.dataset import read_dataset
from rtpose_dataset.store.inputs import checked_sources
from rtpose_dataset.store.splits import held_out
from rtpose_driver.sources.opening import SourceSpec
from support.captures import noise_frames, write_capture
from support.people import person

LIDAR_TO_CAMERA = [0, -1, 0, 0.3048, 0, 0, -1, 0.15, 1, 0, 0, 0, 0, 0, 0, 1]
ENCODINGS = {"000002": "ascii", "000005": "binary", "000008": "binary_compressed"}


def download(root, data, parent="Data", label_folder="", ids=(10,)):
    labels = {}
    facts = {}
    for number in ids:
        folder = root / parent / "sequences" / str(number)
        write_capture(folder / "radar" / "bin", noise_frames(4, seed=number))
        for part in ("lidar", "camera/left", "camera/right"):
            (folder / part).mkdir(parents=True)
        for radar_id, (key, encoding) in enumerate(ENCODINGS.items(), start=2):
            shutil.copy(data / "lidar" / f"{encoding}.pcd", folder / "lidar" / f"{key}.pcd")
            for side in ("left", "right"):
                cv2.imwrite(str(folder / "camera" / side / f"{key}.png"), np.full((108, 144, 3), radar_id, np.uint8))
            entry = {"Radar_frameID": f"{radar_id:06d}", "LiDAR val": 0, "pose": person(radar_id).joints.tolist()}
            labels.setdefault(str(number), {})[key] = [entry]
        kind = "Single-Person" if number == 10 else "Multi-Person"
        facts[str(number)] = {
            "Activity": "Walk",
            "Location": "Indoor",
            "Senarios": "Cluttered",
            "Occlusion": "Cloth",
            "Subject type": kind,
        }
    (root / parent / "calib" / "camera").mkdir(parents=True)
    for side in ("left", "right"):
        camera = {"intrinsic": [90, 0, 72, 0, 0, 91, 54, 0, 0, 0, 1, 0], "extrinsic": LIDAR_TO_CAMERA}
        (root / parent / "calib" / "camera" / f"{side}.json").write_text(json.dumps(camera))
    (root / parent / "filemeta.txt").write_text(json.dumps(facts))
    (root / label_folder).mkdir(exist_ok=True)
    (root / label_folder / "Train.json").write_text(json.dumps(labels))
    return root / parent / "sequences"


@pytest.mark.parametrize(
    ("parent", "label_folder"), [("Data", ""), ("Data", "Data"), ("Data", "RT-POSE"), ("RT-Pose", "")]
)
def test_a_sequence_gives_radar_labels_clouds_and_images(data, tmp_path, small_rig, parent, label_folder):
    folder = download(tmp_path, data, parent, label_folder) / "10"
    source = SourceSpec(location=str(folder), rig=str(small_rig), calibration="none").open()
    assert source.metadata.action == "Walk"
    assert source.metadata.scenario == "Cluttered"
    assert source.metadata.occlusion == "Cloth"
    assert (source.labels(0), source.readings(0)) == (None, ())
    for number in (1, 2, 3):
        assert source.labels(number).people[0].joints[0, 0] == number + 1
        built = {reading.topic: reading.build(reading.header) for reading in source.readings(number)}
        assert built[topics.LIDAR].width == 213
        assert cv2.imdecode(built[topics.compressed_image("right")].data, cv2.IMREAD_COLOR).max() == number + 1
        assert (built[topics.camera_info("left")].width, built[topics.camera_info("left")].k[4]) == (144, 91)
    poses = {joint.child: joint.matrix for joint in source.transforms}
    assert transformed(poses["lidar"], np.zeros(3)) == pytest.approx([0, 0, 0.94])


def test_convert_names_and_skips_what_is_damaged(rtpose, data, tmp_path, small_rig):
    sequences = download(tmp_path / "root", data, ids=(9, 10, 11, 12, 44))
    (sequences / "11" / "radar" / "bin" / "slave3_0000_data.bin").unlink()
    labels = json.loads(Path("root/Train.json").read_text())
    Path("root/Test.json").write_text(json.dumps({"12": labels.pop("12")}))
    Path("root/Train.json").write_text(json.dumps(labels))

    assert "calibrateResults_high.mat" in rtpose.refuses("convert", "root", "dataset", "--rig", small_rig)
    notes = rtpose("convert", "root", "dataset", "--rig", small_rig, "--calibration", "none").err
    assert "Skipping sequence 11" in notes
    assert "Skipping sequence 44" in notes
    stored = read_dataset(Path("dataset"), REALTIME)
    assert [Path(sequence.info.name).name for sequence in stored] == ["9", "10", "12"]
    assert [sequence.labels()[1].status for sequence in stored] == [Status.PARTIAL, Status.COMPLETE, Status.PARTIAL]
    assert held_out([sequence.info for sequence in stored]) == {2}


def test_a_whole_download_takes_its_calibration_from_the_rig_file(data, tmp_path, small_rig):
    download(tmp_path / "root", data, ids=(9,))
    zeros = [[0] * 16] * 12
    rig = tmp_path / "rig.yaml"
    rig.write_text(f"{small_rig.read_text()}\ncalibration: {{phase_rad: {zeros}, delay_s: {zeros}}}")
    assert len(checked_sources([SourceSpec(location=str(tmp_path / "root"), rig=str(rig))])) == 1


def test_the_download_trains_and_imports(rtpose, data, tmp_path, small_rig):
    sequences = download(tmp_path / "root", data, ids=(9, 10))
    options = "--rig", small_rig, "--calibration", "none"
    assert "validating on 3 frames of 1 " in rtpose("train", "root", "--out", "run", "--steps", 1, *options).err
    rtpose("import", sequences / "10", "bag", *options)
    scores = json.loads(rtpose("evaluate", "bag", "--model", "run", "--json", "--paper-protocol").out)
    assert (scores["frames"], list(scores["by_occlusion"]), scores["simulated_sequences"]) == (3, ["Cloth"], 0)


def test_the_authors_split_by_time_is_kept_and_copied_radar_is_left_out(rtpose, data, tmp_path, small_rig, capsys):
    sequences = download(tmp_path, data, ids=(12, 13))
    shutil.copytree(sequences / "12" / "radar", sequences / "13" / "radar", dirs_exist_ok=True)
    (tmp_path / "Data" / "filemeta.txt").rename(tmp_path / "Data" / "filemeta.json")
    labels = json.loads((tmp_path / "Train.json").read_text())
    (tmp_path / "Test.json").write_text(json.dumps({"12": {"000008": labels["12"].pop("000008")}}))
    (tmp_path / "Train.json").write_text(json.dumps(labels))

    (checked,) = checked_sources([SourceSpec(location=str(tmp_path), rig=str(small_rig), calibration="none")])
    assert f"13: its radar data is a copy of that of {sequences / '12'}" in capsys.readouterr().err
    metadata = checked.spec.open().metadata
    assert (metadata.test_only, metadata.test_frames, metadata.action) == (False, ((3, 4),), "Walk")
    options = "--rig", small_rig, "--calibration", "none", "--steps", 1
    assert "Training on " in rtpose("train", tmp_path, "--out", "run", *options).err


@pytest.mark.parametrize("name", ["176/radar\\bin/{}", "176/radar\\bin\\{}", "176\\radar\\bin\\{}"])
def test_a_sequence_with_backslashes_and_a_stub_profile_is_read(data, tmp_path, small_rig, name):
    sequences = download(tmp_path, data, ids=(176,))
    (sequences / "176/radar/bin/stub.mmwave.json").write_text("{}")
    for file in list((sequences / "176/radar/bin").iterdir()):
        misnamed = sequences / name.format(file.name)
        misnamed.parent.mkdir(exist_ok=True)
        file.rename(misnamed)
    shutil.rmtree(sequences / "176/radar")
    (checked,) = checked_sources([SourceSpec(location=str(tmp_path), rig=str(small_rig), calibration="none")])
    source = checked.spec.open()
    np.testing.assert_array_equal(source.adc(3).samples, noise_frames(4, seed=176)[3])
    assert source.readings(1)
