"""The MARS dataset (github.com/SizheAn/MARS): an IWR1443's points, with a Kinect's joints."""

import io
import math
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Float64, Int64

from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Labels, Person, checked_joints
from rtpose_core.rig.transforms import Mount
from rtpose_driver.metadata import Metadata
from rtpose_driver.readers.confined import failure_reason, run_confined
from rtpose_driver.readers.csv_table import CsvTable
from rtpose_driver.readers.point_checks import has_elevation
from rtpose_driver.sources.point_source import PointSource
from rtpose_driver.sources.radar_options import RadarOptions
from rtpose_driver.sources.source import FIRST_STAMP_NS
from rtpose_driver.sources.stored import mars_reader

RECORDING = re.compile(r"radar_data([1-9]|10)\.mat")
SUBJECT = re.compile(r"subject\d+")
FRAME_PERIOD_S = 0.1
MOUNT = Mount(xyz_m=(0, 0, 1))
EXERCISES = (
    "left upper limb extension",
    "right upper limb extension",
    "both upper limb extension",
    "left front lunge",
    "right front lunge",
    "squat",
    "left side lunge",
    "right side lunge",
    "left limb extension",
    "right limb extension",
)
KINECT_JOINTS = (
    "SpineBase", "HipRight", "KneeRight", "AnkleRight", "HipLeft", "KneeLeft", "AnkleLeft", "SpineShoulder", "Head",
    "ShoulderLeft", "ElbowLeft", "WristLeft", "ShoulderRight", "ElbowRight", "WristRight",
)  # fmt: skip
"""The Kinect's names for our joints, in our order."""
SPLITS = ("train", "validate", "test")
MAX_COUNTER = 2**32

FileVersion = tuple[int, int, int]


class _Points(NamedTuple):
    table: Float32[np.ndarray, "point 5"]
    counts: Int64[np.ndarray, " frame"]
    counters: Int64[np.ndarray, " frame"]
    """The radar's own frame counter. It skips the frames that had no points."""


def is_recording(path: Path) -> bool:
    return bool(RECORDING.fullmatch(path.name)) and path.is_file()


def recordings(folder: Path) -> list[Path]:
    """The recordings under a clone's root, or under any folder between that and them.

    A clone has each recording with and without outliers. The paper used those with outliers, and so do we.
    """
    if not folder.is_dir():
        return []
    found = _recordings_in(folder)
    if found:
        return found
    for parent in (folder / "synced_data" / "woutlier", folder / "woutlier", folder):
        for subject in sorted(parent.glob("subject*")):
            if SUBJECT.fullmatch(subject.name):
                found += _recordings_in(subject)
        if found:
            break
    return found


def label_files(recording: Path) -> dict[str, Path]:
    """The file of each split, which need not exist. It holds that split of all the subject's exercises, in order."""
    return {split: recording.parent / "timesplit" / f"kinect_data_{split}.csv" for split in SPLITS}


def split_frames(frame_count: int) -> dict[str, range]:
    """The frames of each split of one recording, as published: the first 60%, the next 20%, and the rest."""
    train_end = math.ceil(3 * frame_count / 5)
    validate_end = min(train_end + math.ceil(frame_count / 5), frame_count)
    return {
        "train": range(train_end),
        "validate": range(train_end, validate_end),
        "test": range(validate_end, frame_count),
    }


class MarsRecording(PointSource):
    """One subject doing one exercise. The labels are left as published, although they are offset from the points."""

    credit = "Real radar and Kinect data: MARS, by Sizhe An and Umit Ogras, 2021 (github.com/SizheAn/MARS, MIT licence)"
    labelled_by = "Kinect"

    def __init__(self, path: Path, options: RadarOptions) -> None:
        has_labels = any(file.is_file() for file in label_files(path).values())
        # Labels can be paired with frames only by the lengths of all the subject's recordings.
        points_by_recording = _read_points(_recordings_in(path.parent) if has_labels else [path])
        points = points_by_recording[path]
        radar = options.point_radar(
            str(path), period_s=FRAME_PERIOD_S, mount=MOUNT, measures_elevation=has_elevation(points.table)
        )
        stamps_ns = FIRST_STAMP_NS + (points.counters - points.counters[0]) * radar.frame_period_ns
        super().__init__(str(path), points.table, points.counts, stamps_ns, radar, options)

        frames = split_frames(len(self))
        subject = path.resolve().parent.name
        self.metadata = Metadata(
            subjects=(f"mars-{subject}",) if SUBJECT.fullmatch(subject) else (),
            action=EXERCISES[_exercise_number(path) - 1],
            location="indoor",
            validation_frames=((frames["validate"].start, frames["validate"].stop),),
            test_frames=((frames["test"].start, frames["test"].stop),),
            omits_empty_frames=True,
        )
        self._joints: dict[int, Float64[np.ndarray, "15 3"]] = {}
        for split, file in label_files(path).items():
            if file.is_file():
                joints = _joints_of_recording(path, points_by_recording, split, file)
                self._joints.update(zip(frames[split], joints, strict=True))
            else:
                self.notes += (f"{file} is absent, so the frames that it would label are unlabelled",)

    def own_labels(self, number: int) -> Labels | None:
        if number not in self._joints:
            return None
        return Labels((Person(0, 1.0, self._joints[number].copy()),))


def _recordings_in(folder: Path) -> list[Path]:
    return sorted(filter(is_recording, folder.glob("radar_data*.mat")), key=_exercise_number)


def _exercise_number(recording: Path) -> int:
    return int(recording.stem.removeprefix("radar_data"))


def _joints_of_recording(
    recording: Path, points_by_recording: dict[Path, _Points], split: str, label_file: Path
) -> Float64[np.ndarray, "frame 15 3"]:
    """One recording's rows of a label file. Nothing in the file says where an exercise begins."""
    joints = _read_joints(label_file, _file_version(label_file))
    all_recordings = list(points_by_recording)
    lengths = [len(split_frames(len(points.counts))[split]) for points in points_by_recording.values()]
    if sum(lengths) != len(joints):
        present = ", ".join(str(_exercise_number(path)) for path in all_recordings)
        raise InputError(
            f"{label_file} has {len(joints):,} rows, and the recordings beside it ({present}) have {sum(lengths):,} "
            "such frames, so its labels cannot be paired with them. Restore the subject's folder from the clone, "
            "or copy the recording elsewhere to read it without labels"
        )
    index = all_recordings.index(recording)
    first_row = sum(lengths[:index])
    return joints[first_row : first_row + lengths[index]]


def _file_version(path: Path) -> FileVersion:
    """It changes with the file. The cached readers below take it as an argument, so that they never go stale."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


@lru_cache(maxsize=4 * len(SPLITS))
def _read_joints(file: Path, _version: FileVersion) -> Float64[np.ndarray, "frame 15 3"]:
    names = [f"{joint}_{axis}".lower() for joint in KINECT_JOINTS for axis in "XYZ"]
    rows = CsvTable(file, known_column=names[0]).columns(names)
    return checked_joints(_in_our_axes(rows.reshape(-1, len(KINECT_JOINTS), 3)), file)


def _read_points(paths: list[Path]) -> dict[Path, _Points]:
    return _read_points_once(tuple(paths), tuple(_file_version(path) for path in paths))


@lru_cache(maxsize=4)
def _read_points_once(paths: tuple[Path, ...], _versions: tuple[FileVersion, ...]) -> dict[Path, _Points]:
    """One process reads all the files, since starting it takes longer than reading."""
    reader = run_confined(mars_reader.__file__, *paths)
    printed = io.BytesIO(reader.stdout)
    points_by_recording = {}
    for path in paths:
        try:
            points_by_recording[path] = _as_points(path, np.load(printed))
        except (EOFError, ValueError):
            raise InputError(
                f"{path} is not a MARS recording in MAT v7.3: {failure_reason(reader)}; restore it from the clone"
            ) from None
    return points_by_recording


def _as_points(path: Path, rows: Float64[np.ndarray, "point 8"]) -> _Points:
    columns = dict(zip(mars_reader.COLUMNS, rows.T, strict=True))
    counters = columns["frame_counter"]
    are_counts = (counters >= 0) & (counters < MAX_COUNTER) & (counters % 1 == 0)
    if not are_counts.all() or (np.diff(counters) < 0).any():
        raise InputError(f"{path}: its first column is not a rising frame counter; restore the file from the clone")
    frame_counters, counts = np.unique(counters.astype(np.int64), return_counts=True)
    xyz_m = _in_our_axes(np.column_stack([columns["x"], columns["y"], columns["z"]]))
    snr_db = 10 * np.log10(np.maximum(columns["intensity"], 1))
    with np.errstate(over="ignore"):  # a value that is too large becomes infinite, which `PointSource` refuses
        table = np.column_stack([xyz_m, columns["doppler"], snr_db]).astype(np.float32)
    return _Points(table, counts, frame_counters)


def _in_our_axes(theirs: Float64[np.ndarray, "*point 3"]) -> Float64[np.ndarray, "*point 3"]:
    """Their x is to the right, and their y forward."""
    return np.stack([theirs[..., 1], -theirs[..., 0], theirs[..., 2]], axis=-1)
