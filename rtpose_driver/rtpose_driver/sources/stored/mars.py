"""The MARS dataset (github.com/SizheAn/MARS): an IWR1443's points, with a Kinect's joints."""

import io
import math
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64, Int64

from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Labels, Person, checked_joints
from rtpose_core.rig.transforms import Mount
from rtpose_driver.readers.confined import failure, run_confined
from rtpose_driver.readers.csv_table import CsvTable
from rtpose_driver.readers.point_checks import has_elevation
from rtpose_driver.sources import mars_file
from rtpose_driver.sources.points import PointSource
from rtpose_driver.sources.radar_options import RadarOptions
from rtpose_driver.sources.source import FIRST_STAMP_NS, Metadata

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
"""In the order of our joints."""
PARTS = ("train", "validate", "test")
MAX_COUNTER = 2**32


class _Points(NamedTuple):
    table: np.ndarray
    counts: Int64[np.ndarray, " frame"]
    counters: Int64[np.ndarray, " frame"]


def is_recording(path: Path) -> bool:
    return bool(RECORDING.fullmatch(path.name)) and path.is_file()


def recordings(folder: Path) -> list[Path]:
    """Those under a clone's root, or under any folder between that and them. The paper used the ones with outliers."""
    if not folder.is_dir():
        return []
    if own := _recordings_in(folder):
        return own
    for parent in (folder / "synced_data" / "woutlier", folder / "woutlier", folder):
        subjects = sorted(child for child in parent.glob("subject*") if SUBJECT.fullmatch(child.name))
        if found := [path for subject in subjects for path in _recordings_in(subject)]:
            return found
    return []


def label_files(recording: Path) -> dict[str, Path]:
    """By part. Each holds that part of all the subject's exercises, one after another. They need not exist."""
    return {part: recording.parent / "timesplit" / f"kinect_data_{part}.csv" for part in PARTS}


def part_frames(frame_count: int) -> dict[str, range]:
    """The published split of one recording, by time."""
    train_end = math.ceil(3 * frame_count / 5)
    validate_end = min(train_end + math.ceil(frame_count / 5), frame_count)
    spans = (range(train_end), range(train_end, validate_end), range(validate_end, frame_count))
    return dict(zip(PARTS, spans, strict=True))


class MarsRecording(PointSource):
    """One subject doing one exercise. The labels are as published, so they lie beside the points."""

    def __init__(self, path: Path, options: RadarOptions) -> None:
        has_labels = any(file.is_file() for file in label_files(path).values())
        subjects_points = _points(_recordings_in(path.parent) if has_labels else [path])
        points = subjects_points[path]
        radar = options.point_radar(
            str(path), period_s=FRAME_PERIOD_S, mount=MOUNT, measures_elevation=has_elevation(points.table)
        )
        stamps_ns = FIRST_STAMP_NS + (points.counters - points.counters[0]) * radar.frame_period_ns
        super().__init__(str(path), points.table, points.counts, stamps_ns, radar)

        parts = part_frames(len(self))
        subject = path.resolve().parent.name
        self.metadata = Metadata(
            subjects=(f"mars-{subject}",) if SUBJECT.fullmatch(subject) else (),
            action=EXERCISES[_exercise_number(path) - 1],
            location="indoor",
            validation_frames=((parts["validate"].start, parts["validate"].stop),),
            test_frames=((parts["test"].start, parts["test"].stop),),
            omits_empty_frames=True,
        )
        self._joints: dict[int, np.ndarray] = {}
        for part, file in label_files(path).items():
            if file.is_file():
                self._joints |= zip(parts[part], _own_joints(path, subjects_points, part, file), strict=True)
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


def _own_joints(
    recording: Path, subjects_points: dict[Path, _Points], part: str, file: Path
) -> Float64[np.ndarray, "frame 15 3"]:
    """Nothing in a label file says where an exercise begins. Only the lengths of all the recordings do."""
    joints = _joints(file, _version(file))
    siblings = list(subjects_points)
    lengths = [len(part_frames(len(points.counts))[part]) for points in subjects_points.values()]
    if sum(lengths) != len(joints):
        present = ", ".join(str(_exercise_number(sibling)) for sibling in siblings)
        raise InputError(
            f"{file} has {len(joints):,} rows, and the recordings beside it ({present}) have {sum(lengths):,} such "
            "frames, so its labels cannot be paired with them. Restore the subject's folder from the clone, "
            "or copy the recording elsewhere to read it without labels"
        )
    place = siblings.index(recording)
    first = sum(lengths[:place])
    return joints[first : first + lengths[place]]


def _version(path: Path) -> tuple[int, int, int]:
    """Changes with the file, so that what is remembered of it is never stale."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


@lru_cache(maxsize=4 * len(PARTS))
def _joints(file: Path, _file_version: object) -> Float64[np.ndarray, "frame 15 3"]:
    names = [f"{joint}_{axis}".lower() for joint in KINECT_JOINTS for axis in "XYZ"]
    theirs = CsvTable(file, names[0]).columns(names).reshape(-1, len(KINECT_JOINTS), 3)
    return checked_joints(_in_our_axes(theirs), file)


def _points(paths: list[Path]) -> dict[Path, _Points]:
    return _read_points(tuple(paths), tuple(map(_version, paths)))


@lru_cache(maxsize=4)
def _read_points(paths: tuple[Path, ...], _file_versions: object) -> dict[Path, _Points]:
    """One process reads all of a subject's, since starting it takes longer than reading."""
    reader = run_confined(mars_file.__file__, *paths)
    printed = io.BytesIO(reader.stdout)
    found = {}
    for path in paths:
        try:
            found[path] = _as_points(path, np.load(printed))
        except (EOFError, ValueError):
            raise InputError(
                f"{path} is not a MARS recording in MAT v7.3: {failure(reader)}; restore it from the clone"
            ) from None
    return found


def _as_points(path: Path, rows: Float64[np.ndarray, "point 8"]) -> _Points:
    counters = rows[:, 0]
    in_range = (counters >= 0) & (counters < MAX_COUNTER)
    if not (in_range.all() and (counters % 1 == 0).all() and (np.diff(counters) >= 0).all()):
        raise InputError(f"{path}: its first column is not a rising frame counter; restore the file from the clone")
    own_counters, counts = np.unique(counters.astype(np.int64), return_counts=True)
    snr_db = 10 * np.log10(np.maximum(rows[:, 6], 1))
    with np.errstate(over="ignore"):
        table = np.column_stack([_in_our_axes(rows[:, 2:5]), rows[:, 5], snr_db]).astype(np.float32)
    return _Points(table, counts, own_counters)


def _in_our_axes(theirs: Float64[np.ndarray, "*point 3"]) -> Float64[np.ndarray, "*point 3"]:
    """Their x is to the right, and their y forward."""
    return np.stack([theirs[..., 1], -theirs[..., 0], theirs[..., 2]], axis=-1)
