"""Published splits, and the offset between labels and points."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rtpose_core.frames.frames import Entries, Header, RadarPoints, SparseTensor
from rtpose_core.frames.grid import ROOM
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.radar import PointRadar
from rtpose_dataset.store import dataset as store
from rtpose_dataset.store.sequence import Example, LabelledSequence, SequenceInfo
from rtpose_dataset.store.splits import split, with_validation
from rtpose_dataset.store.stored_sequence import write_sequence
from rtpose_driver.metadata import Metadata
from rtpose_inference.training.label_offset import label_offset_m
from support.people import labels, person


class MadeUp(LabelledSequence):
    """Someone 3 m away who waves one hand, which gives the only points. The labels are `offsets_m` off."""

    grid = ROOM
    info = None

    def __init__(self, name, offsets_m, unlabelled=(), **metadata):
        radar = PointRadar(frame_period_s=0.1, height_known=True)
        self.info = SequenceInfo(
            name=name, fingerprint=name, radar=radar, simulated=False, metadata=Metadata(**metadata)
        )
        self._offsets_m = offsets_m
        self._unlabelled = unlabelled

    def __len__(self):
        return len(self._offsets_m)

    def examples(self):
        for number, offset_m in enumerate(self._offsets_m):
            joints = person(3.0).joints
            joints[Joint.LEFT_WRIST] += [0, 0.3, 0.2 * (number % 2)]
            points = RadarPoints.of([[*(joints[Joint.LEFT_WRIST] - [0.07, 0, 0]), 1, 20]]).strongest()
            tensor = SparseTensor(Header(number * 10**8), number, ROOM, np.zeros(5), Entries.none(), points, np.eye(4))
            truth = labels(replace(person(), joints=joints + np.append(offset_m, 0)))
            yield Example(tensor, None if number in self._unlabelled else truth)


def stored(tmp_path, *sequences):
    manifest = store.Manifest(format="rtpose-dataset", version=2, grid=ROOM, sequences=len(sequences), plan="")
    store.create(tmp_path / "set", manifest)
    for index, sequence in enumerate(sequences):
        write_sequence(store.sequence_folder(tmp_path / "set", index), sequence, lambda: None)
    return store.read_dataset(tmp_path / "set")


def numbers(sequences):
    return {sequence.info.name: sequence.labelled_numbers() for sequence in sequences}


TEN = [(0, 0)] * 10
BY_TIME = {"validation_frames": [(6, 8)], "test_frames": [(8, 10)]}


def test_a_publishers_split_by_time_is_kept_and_named(tmp_path):
    lacking = MadeUp("lacking", TEN, unlabelled=range(6), **BY_TIME)
    parts = split(stored(tmp_path, MadeUp("whole", TEN, **BY_TIME), lacking, MadeUp("test", TEN, test_only=True)), 0.1)
    assert numbers(parts.training) == {"whole": [0, 1, 2, 3, 4, 5], "lacking": [6, 7]}
    assert numbers(parts.validation) == {"whole": [6, 7]}
    assert numbers(parts.test) == {"whole": [8, 9], "lacking": [8, 9], "test": list(range(10))}
    assert "publisher's, by time" in parts.description
    assert [number for number, one in enumerate(parts.training[0].labels()) if one] == [0, 1, 2, 3, 4, 5]


def test_validation_is_cut_from_the_training_frames_and_never_from_the_test_frames(tmp_path):
    parts = with_validation(split(stored(tmp_path, MadeUp("a", TEN, test_frames=[(2, 4), (7, 10)])), 0.1))
    assert numbers(parts.training) == {"a": [0, 1, 4, 5]}
    assert numbers(parts.validation) == {"a": [6]}
    assert numbers(parts.test) == {"a": [2, 3, 7, 8, 9]}


@pytest.mark.parametrize("offset_m", [(0, 0), (0.3, -0.2)])
def test_the_offset_comes_from_the_training_frames_and_not_from_one_waving_arm(tmp_path, offset_m):
    sequence = MadeUp("a", [offset_m] * 110 + [(0, 0.4)] * 150, test_frames=[(110, 260)])
    assert label_offset_m(split(stored(tmp_path, sequence), 0.1).training) == pytest.approx(offset_m, abs=0.02)


def test_the_labels_of_mars_lie_15_cm_to_the_right_of_its_points(rtpose, data):
    both_arms = data / "MARS/synced_data/woutlier/subject3/radar_data3.mat"
    rtpose("convert", both_arms, "set")
    assert label_offset_m(split(store.read_dataset(Path("set")), 0.1).training)[1] == pytest.approx(-0.15, abs=0.05)


@pytest.mark.parametrize("kept", ["notes.txt", "run/model.safetensors", "000000/labels.csv"])
def test_force_leaves_a_dataset_that_holds_someone_elses_file(rtpose, small_bag, kept):
    rtpose("convert", small_bag, "set")
    Path("set", kept).parent.mkdir(exist_ok=True)
    Path("set", kept).write_text("mine")
    assert f"{kept} is not a part of the dataset" in rtpose.refuses("convert", small_bag, "set", "--force")


def test_a_conversion_does_not_continue_after_its_rig_file_changes(rtpose, small_rig):
    shutil.copy(small_rig, "rig.yaml")
    command = "convert", "sim", "set", "--rig", "rig.yaml", "--scenes", 2, "--seconds", 0.1
    rtpose(*command)
    assert json.loads(Path("set/zarr.json").read_text())["attributes"]["version"] == 2
    shutil.rmtree("set/000001")
    Path("rig.yaml").write_text(small_rig.read_text().replace("upside_down: false", "upside_down: true"))
    assert "other inputs, labels or settings" in rtpose.refuses(*command)
