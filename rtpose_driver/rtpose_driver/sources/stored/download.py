"""A sequence of the RT-Pose download, in the layout that its authors published."""

import shutil
import struct
import tempfile
import weakref
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header, Reading
from rtpose_core.messages import topics
from rtpose_core.messages.conversions import header_message
from rtpose_core.messages.sensors import cloud_reading, lens_reading
from rtpose_core.messages.typestore import make
from rtpose_core.people.skeleton import Labels, Person, Status, checked_joints
from rtpose_core.rig.lens import Lens, Number
from rtpose_core.rig.rig import PAPER_RIG, Rig, load_rig
from rtpose_core.rig.transforms import BASE_FRAME, CAMERA_FRAMES, LIDAR_FRAME, OPTICAL_AXES, RADAR_FRAME, Transform
from rtpose_core.schema import Foreign, read_json, read_limited, validated
from rtpose_driver.sources.cascade import CascadeCapture, file_numbers
from rtpose_driver.sources.source import FrameSpans, Metadata

CAPTURE = Path("radar/bin")
DAMAGED_SEQUENCES = ("44", "68", "107", "155")
"""The authors' own scripts leave these out."""
MAX_LABEL_BYTES, MAX_IMAGE_BYTES = 2**30, 2**28
LEFT_CAMERA_Y_M = 0.3048
"""The left camera is this far to the radar's left, and looks the same way."""


class _Label(Foreign):
    radar_frame: int = Field(alias="Radar_frameID", ge=1)
    pose: Any


class _CameraFile(Foreign):
    intrinsic: list[Number] = Field(min_length=12, max_length=12)
    extrinsic: list[Number] = Field(min_length=16, max_length=16)


def is_sequence(folder: Path) -> bool:
    return (folder / CAPTURE).is_dir() or any(CAPTURE in (path, *path.parents) for path in _misnamed(folder).values())


def sequence_folders(folder: Path) -> list[Path]:
    """The sequences under a download's root, or under any folder between that and them."""
    for parent in (folder / "Data" / "sequences", folder / "sequences", folder / "RT-Pose" / "sequences", folder):
        if parent.resolve().name == "sequences" and parent.is_dir():
            names = {child.name.split("\\")[0] for child in parent.iterdir()}
            return [parent / name for name in sorted(filter(str.isdecimal, names), key=int)]
    return []


def _misnamed(folder: Path) -> dict[Path, Path]:
    """A sequence's files with a backslash in their path, as unpacked from Windows, and where in it they belong."""
    if not folder.name.isdecimal():
        return {}
    entries = [*folder.parent.glob(f"{folder.name}\\*"), *folder.glob("*\\*"), *folder.glob("radar/*\\*")]
    files = [file for entry in entries for file in (entry, *entry.rglob("*")) if file.is_file()]
    meant = {file: Path(str(file.relative_to(folder.parent)).replace("\\", "/")).parts[1:] for file in files}
    return {file: Path(*parts) for file, parts in meant.items() if parts and ".." not in parts}


def _test_spans(train: set[int], test: set[int]) -> FrameSpans:
    """Each run of test frames that no training frame interrupts. A frame in both is for testing."""
    spans = []
    for is_test, run in groupby(sorted(train | test), key=test.__contains__):
        if is_test:
            numbers = list(run)
            spans.append((numbers[0], numbers[-1] + 1))
    return tuple(spans)


def _by_frame(entry: dict[str, list[_Label]]) -> dict[int, tuple[str, list[_Label]]]:
    return {people[0].radar_frame - 1: (key, people) for key, people in entry.items() if people}


class DownloadSequence(CascadeCapture):
    def __init__(self, folder: Path, rig: Rig | None, calibration: str | None, profile: Path | None) -> None:
        self._folder = folder = folder.absolute() if folder.name.isdecimal() else folder.resolve()
        if folder.name in DAMAGED_SEQUENCES:
            raise InputError(f"{folder}: its radar data is damaged, say the dataset's authors")
        self._files = self._with_meant_names(folder)
        if not file_numbers(self._files / CAPTURE):
            raise InputError(f"{folder}: radar/bin has no capture in it")
        super().__init__(self._files / CAPTURE, rig or load_rig(PAPER_RIG), calibration, profile)
        self.name = str(folder)
        data = folder.parents[1] if len(folder.parents) > 1 else folder
        self._places = [data, data / "RT-POSE", data / "Data"]
        self._places += [data.parent, data.parent / "RT-POSE"]

        facts = self._entry("filemeta.txt", dict[str, Any]) or self._entry("filemeta.json", dict[str, Any])
        train = _by_frame(self._entry("Train.json", dict[str, list[_Label]]))
        test = _by_frame(self._entry("Test.json", dict[str, list[_Label]]))
        is_split_by_time = bool(test and train.keys() - test.keys())
        text = {key: str(value).encode(errors="replace").decode().strip() for key, value in facts.items() if value}
        self.metadata = Metadata(
            action=text.get("Activity"),
            location=text.get("Location"),
            scenario=text.get("Senarios"),
            occlusion=text.get("Occlusion"),
            test_only=bool(test) and not is_split_by_time,
            test_frames=_test_spans(set(train), set(test)) if is_split_by_time else (),
        )
        # The release labels one person even where there are several, and without metadata nobody can tell.
        self._may_have_company = not text.get("Subject type", "").lower().startswith("single")
        self._keys = train | test
        if late := sum(number >= len(self) for number in self._keys):
            self.damage += (f"{late} labels are for radar frames past the end of the capture",)
        self._read_cameras(data / "calib" / "camera")

    def _with_meant_names(self, folder: Path) -> Path:
        """The folder itself, or one of links that lasts as long as this source, since inputs are never changed."""
        misnamed = _misnamed(folder)
        if not misnamed:
            return folder
        links = Path(tempfile.mkdtemp(prefix=f"rtpose-sequence-{folder.name}-"))
        weakref.finalize(self, shutil.rmtree, links, ignore_errors=True)
        well_named = {file: file.relative_to(folder) for file in folder.rglob("*") if file.is_file()}
        for file, meant in (well_named | misnamed).items():
            if not (links / meant).exists():
                (links / meant).parent.mkdir(parents=True, exist_ok=True)
                (links / meant).symlink_to(file)
        return links

    def _entry(self, name: str, kind: Any) -> Any:
        """This sequence's part of a file that describes them all."""
        if (path := next((p / name for p in self._places if (p / name).is_file()), None)) is None:
            return {}
        entry = _by_sequence(path, path.stat().st_mtime_ns).get(self._folder.name, {})
        return validated(kind, entry, f"{path}, sequence {self._folder.name}")

    def _read_cameras(self, folder: Path) -> None:
        """Both extrinsics start from the LiDAR, which the left camera's known place ties to the radar."""
        paths = {side: path for side in CAMERA_FRAMES if (path := folder / f"{side}.json").is_file()}
        self._cameras = {side: validated(_CameraFile, read_json(path), path) for side, path in paths.items()}
        radar = self.info.radar.mount.matrix
        poses = {RADAR_FRAME: radar}
        if "left" in self._cameras:
            left = OPTICAL_AXES.copy()
            left[1, 3] = LEFT_CAMERA_Y_M
            from_lidar = {side: np.reshape(camera.extrinsic, (4, 4)) for side, camera in self._cameras.items()}
            poses[LIDAR_FRAME] = radar @ left @ from_lidar["left"]
            for side, matrix in from_lidar.items():
                if not _is_rigid(matrix):
                    raise InputError(f"{paths[side]}: extrinsic is not a rotation and a shift")
                poses[CAMERA_FRAMES[side]] = poses[LIDAR_FRAME] @ np.linalg.inv(matrix)
        self.transforms = tuple(Transform(BASE_FRAME, child, pose) for child, pose in poses.items())

    def own_labels(self, number: int) -> Labels | None:
        if number not in self._keys:
            return None
        key, labels = self._keys[number]
        origin = f"{self.name}, labels of {key}"
        people = tuple(Person(i, 1.0, checked_joints([label.pose], origin)[0]) for i, label in enumerate(labels))
        return Labels(people, Status.PARTIAL if self._may_have_company and len(people) < 2 else Status.COMPLETE)

    def readings(self, number: int) -> tuple[Reading, ...]:
        """Only the labels tie images and clouds to radar frames, so an unlabelled frame has none."""
        if number not in self._keys or not (key := self._keys[number][0]).isdecimal():
            return ()
        stamp_ns, readings = int(self.stamps_ns[number]), []
        if (cloud := self._files / "lidar" / f"{key}.pcd").is_file():
            readings.append(cloud_reading(stamp_ns, partial(_cloud, cloud)))
        for side, frame_id in CAMERA_FRAMES.items():
            if (image := self._files / "camera" / side / f"{key}.png").is_file():
                readings.append(
                    Reading(topics.compressed_image(side), Header(stamp_ns, frame_id), partial(_png, image))
                )
                if side in self._cameras:
                    readings.append(lens_reading(side, stamp_ns, _lens(self._cameras[side], image)))
        return tuple(readings)


def _is_rigid(matrix: np.ndarray) -> bool:
    turn = matrix[:3, :3]
    is_turn = np.allclose(turn @ turn.T, np.eye(3), atol=0.1) and np.linalg.det(turn) > 0
    return bool(is_turn and np.allclose(matrix[3], [0, 0, 0, 1], atol=0.01))


@lru_cache(maxsize=3)
def _by_sequence(path: Path, _modified_ns: int) -> dict[str, Any]:
    return validated(dict[str, Any], read_json(path, MAX_LABEL_BYTES), path)


def _cloud(path: Path) -> np.ndarray:
    from rtpose_driver.readers.pcd import read_pcd  # it imports numba, which would slow the start of every command

    return read_pcd(path)


def _png(path: Path, header: Header) -> Any:
    typename = topics.compressed_image("left").typename
    data = np.frombuffer(read_limited(path, MAX_IMAGE_BYTES), np.uint8)
    return make(typename, header=header_message(header), format="png", data=data)


def _lens(camera: _CameraFile, image: Path) -> Lens:
    with image.open("rb") as file:
        width, height = struct.unpack(">II", file.read(24)[16:].ljust(8, b"\0"))
    k = np.reshape(camera.intrinsic, (3, 4))
    fields = {"width_px": width, "height_px": height, "focal_px": (k[0, 0], k[1, 1]), "centre_px": (k[0, 2], k[1, 2])}
    return validated(Lens, fields, image)
