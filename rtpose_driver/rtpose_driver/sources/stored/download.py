"""A sequence of the RT-Pose download, in the layout that its authors published."""

import shutil
import struct
import tempfile
import weakref
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from jaxtyping import Float64
from pydantic import Field

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.files.inputs import read_json, read_limited
from rtpose_core.frames.frames import Header, Reading
from rtpose_core.messages.headers import header_message
from rtpose_core.messages.sensors import cloud_reading, lens_reading
from rtpose_core.messages.typestore import Message, make
from rtpose_core.people.skeleton import Labels, Person, Status, checked_joints
from rtpose_core.rig.lens import Lens, Number
from rtpose_core.rig.rig import PAPER_RIG, load_rig
from rtpose_core.rig.transforms import BASE_FRAME, CAMERA_FRAMES, LIDAR_FRAME, OPTICAL_AXES, RADAR_FRAME, Transform
from rtpose_core.schema import Foreign, validated
from rtpose_driver.metadata import FrameSpans, Metadata
from rtpose_driver.readers.pcd import read_pcd
from rtpose_driver.sensors import images
from rtpose_driver.sources.radar_options import RadarOptions
from rtpose_driver.sources.stored.cascade import CascadeCapture
from rtpose_driver.ti.cascade.files import is_capture

CAPTURE = Path("radar/bin")
DAMAGED_SEQUENCES = ("44", "68", "107", "155")
"""The authors' own scripts leave these out."""
MAX_LABEL_BYTES = 2**30
MAX_IMAGE_BYTES = 2**28
LEFT_CAMERA_Y_M = 0.3048
"""The left camera is this far to the radar's left, and looks the same way."""
PNG_SIZE = struct.Struct(">16xII")
"""A PNG file's width and height follow its signature and the head of its first chunk."""

T = TypeVar("T")


class _PersonLabel(Foreign):
    radar_frame: int = Field(alias="Radar_frameID", ge=1)
    pose: object
    """It is checked when its frame is read."""


class _FrameLabels(NamedTuple):
    file_stem: str
    """The name of the frame's cloud and images."""
    people: list[_PersonLabel]


class _CameraFile(Foreign):
    intrinsic: list[Number] = Field(min_length=12, max_length=12)
    extrinsic: list[Number] = Field(min_length=16, max_length=16)
    """Takes points from the LiDAR's frame to the camera's."""


def is_sequence(folder: Path) -> bool:
    if (folder / CAPTURE).is_dir():
        return True
    return any(meant.is_relative_to(CAPTURE) for meant in _misnamed_files(folder).values())


def sequence_folders(folder: Path) -> list[Path]:
    """The sequences under a download's root, or under any folder between that and them."""
    for parent in (folder / "Data" / "sequences", folder / "sequences", folder / "RT-Pose" / "sequences", folder):
        if parent.resolve().name == "sequences" and parent.is_dir():
            names = {child.name.split("\\")[0] for child in parent.iterdir()}  # see `_misnamed_files`
            numbers = sorted((name for name in names if name.isdecimal()), key=int)
            return [parent / number for number in numbers]
    return []


class DownloadSequence(CascadeCapture):
    """A cascade capture with labels, clouds and images. Files that describe all sequences lie in folders above it."""

    credit = "Data: RT-Pose, by Ho et al., ECCV 2024"

    def __init__(self, folder: Path, options: RadarOptions) -> None:
        # The folder's name is the sequence's number. A link that has such a name is not followed.
        folder = folder.absolute() if folder.name.isdecimal() else folder.resolve()
        if folder.name in DAMAGED_SEQUENCES:
            raise InputError(f"{folder}: its radar data is damaged, say the dataset's authors")
        self._sequence_name = folder.name
        self._files = self._with_meant_names(folder)
        if not is_capture(self._files / CAPTURE):
            raise InputError(f"{folder}: radar/bin has no capture in it")
        if options.rig is None:
            options = options.model_copy(update={"rig": load_rig(PAPER_RIG), "rig_is_built_in": True})
        super().__init__(self._files / CAPTURE, options)
        self.name = str(folder)

        data_folder = folder.parents[1] if len(folder.parents) > 1 else folder
        self._shared_folders = [
            data_folder,
            data_folder / "RT-POSE",
            data_folder / "Data",
            data_folder.parent,
            data_folder.parent / "RT-POSE",
        ]
        facts = self._read_facts()
        train = self._read_labels("Train.json")
        test = self._read_labels("Test.json")
        self.metadata = _metadata(facts, set(train), set(test))
        self._labels = train | test
        # The release labels one person even where there are several, and only this fact tells.
        self._may_have_more_people = not facts.get("Subject type", "").lower().startswith("single")
        late_labels = sum(1 for number in self._labels if number >= len(self))
        if late_labels:
            self.damage += (f"{late_labels} labels are for radar frames past the end of the capture",)
        self._read_cameras(data_folder / "calib" / "camera")

    def own_labels(self, number: int) -> Labels | None:
        if number not in self._labels:
            return None
        file_stem, labels = self._labels[number]
        people = []
        for index, label in enumerate(labels):
            (joints,) = checked_joints([label.pose], f"{self.name}, labels of {file_stem}")
            people.append(Person(index, 1.0, joints))
        may_lack_someone = self._may_have_more_people and len(people) < 2
        return Labels(tuple(people), Status.PARTIAL if may_lack_someone else Status.COMPLETE)

    def readings(self, number: int) -> tuple[Reading, ...]:
        """Only the labels tie images and clouds to radar frames, so an unlabelled frame has none."""
        if number not in self._labels:
            return ()
        file_stem = self._labels[number].file_stem
        if not file_stem.isdecimal():  # it comes from a file, and must not lead out of the folder
            return ()
        stamp_ns = int(self.stamps_ns[number])
        readings = []
        cloud = self._files / "lidar" / f"{file_stem}.pcd"
        if cloud.is_file():
            readings.append(cloud_reading(stamp_ns, partial(read_pcd, cloud)))
        for side, frame_id in CAMERA_FRAMES.items():
            image = self._files / "camera" / side / f"{file_stem}.png"
            if not image.is_file():
                continue
            header = Header(stamp_ns, frame_id)
            readings.append(Reading(topics.compressed_image(side), header, partial(_png_message, image)))
            if side in self._cameras:
                readings.append(lens_reading(side, stamp_ns, _lens(self._cameras[side], image)))
        return tuple(readings)

    def _with_meant_names(self, folder: Path) -> Path:
        """The folder itself, or if files are misnamed, a temporary folder of links. Inputs are never changed."""
        misnamed = _misnamed_files(folder)
        if not misnamed:
            return folder
        links = Path(tempfile.mkdtemp(prefix=f"rtpose-sequence-{folder.name}-"))
        weakref.finalize(self, shutil.rmtree, links, ignore_errors=True)
        as_they_are = {file: file.relative_to(folder) for file in folder.rglob("*") if file.is_file()}
        for file, meant in (as_they_are | misnamed).items():
            link = links / meant
            if not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(file)
        return links

    def _own_entry(self, file_name: str, kind: type[T]) -> T | None:
        """This sequence's entry in a JSON file that describes all sequences, or None if there is no such file."""
        for folder in self._shared_folders:
            path = folder / file_name
            if path.is_file():
                entry = _entries_by_sequence(path, path.stat().st_mtime_ns).get(self._sequence_name, {})
                return validated(kind, entry, f"{path}, sequence {self._sequence_name}")
        return None

    def _read_facts(self) -> dict[str, str]:
        entry = self._own_entry("filemeta.txt", dict[str, object])
        entry = entry or self._own_entry("filemeta.json", dict[str, object]) or {}
        # JSON can hold lone surrogates, which no bag could store, so they are replaced.
        return {key: str(value).encode(errors="replace").decode().strip() for key, value in entry.items() if value}

    def _read_labels(self, file_name: str) -> dict[int, _FrameLabels]:
        """By our frame number. The authors count frames from 1."""
        entry = self._own_entry(file_name, dict[str, list[_PersonLabel]]) or {}
        return {people[0].radar_frame - 1: _FrameLabels(stem, people) for stem, people in entry.items() if people}

    def _read_cameras(self, folder: Path) -> None:
        """Both cameras are placed relative to the LiDAR. The left camera's known place ties them all to the radar."""
        paths = {side: folder / f"{side}.json" for side in CAMERA_FRAMES}
        self._cameras = {
            side: validated(_CameraFile, read_json(path), path) for side, path in paths.items() if path.is_file()
        }
        radar_to_base = self.info.radar.mount.matrix
        poses = {RADAR_FRAME: radar_to_base}
        if "left" in self._cameras:
            left_to_radar = OPTICAL_AXES.copy()
            left_to_radar[1, 3] = LEFT_CAMERA_Y_M
            from_lidar = {side: np.reshape(camera.extrinsic, (4, 4)) for side, camera in self._cameras.items()}
            poses[LIDAR_FRAME] = radar_to_base @ left_to_radar @ from_lidar["left"]
            for side, matrix in from_lidar.items():
                if not _is_rigid(matrix):
                    raise InputError(f"{paths[side]}: extrinsic is not a rotation and a shift")
                poses[CAMERA_FRAMES[side]] = poses[LIDAR_FRAME] @ np.linalg.inv(matrix)
        self.transforms = tuple(Transform(BASE_FRAME, child, pose) for child, pose in poses.items())


def _misnamed_files(folder: Path) -> dict[Path, Path]:
    """The files of a sequence that have backslashes in their names, each with the path in it that was meant.

    An archive that was made on Windows can unpack like this.
    """
    if not folder.name.isdecimal():
        return {}
    entries = [*folder.parent.glob(f"{folder.name}\\*"), *folder.glob("*\\*"), *folder.glob("radar/*\\*")]
    meant_paths = {}
    for entry in entries:
        for file in (entry, *entry.rglob("*")):
            with_slashes = Path(str(file.relative_to(folder.parent)).replace("\\", "/"))
            _, *inner_parts = with_slashes.parts
            if file.is_file() and inner_parts and ".." not in inner_parts:
                meant_paths[file] = Path(*inner_parts)
    return meant_paths


def _metadata(facts: dict[str, str], train_frames: set[int], test_frames: set[int]) -> Metadata:
    is_split_by_time = bool(test_frames) and not train_frames <= test_frames
    return Metadata(
        action=facts.get("Activity"),
        location=facts.get("Location"),
        scenario=facts.get("Senarios"),  # the authors' spelling
        occlusion=facts.get("Occlusion"),
        test_only=bool(test_frames) and not is_split_by_time,
        test_frames=_test_spans(train_frames, test_frames) if is_split_by_time else (),
    )


def _test_spans(train_frames: set[int], test_frames: set[int]) -> FrameSpans:
    """Each run of test frames that no training frame interrupts. A frame that is in both sets is for testing."""
    spans = []
    for is_test, run in groupby(sorted(train_frames | test_frames), key=lambda number: number in test_frames):
        if is_test:
            numbers = list(run)
            spans.append((numbers[0], numbers[-1] + 1))
    return tuple(spans)


def _is_rigid(matrix: Float64[np.ndarray, "4 4"]) -> bool:
    rotation = matrix[:3, :3]
    is_rotation = np.allclose(rotation @ rotation.T, np.eye(3), atol=0.1) and np.linalg.det(rotation) > 0
    return bool(is_rotation and np.allclose(matrix[3], [0, 0, 0, 1], atol=0.01))


@lru_cache(maxsize=3)
def _entries_by_sequence(path: Path, _modified_ns: int) -> dict[str, object]:
    """Cached, since every sequence reads the same large files. The file's time keeps the cache from going stale."""
    return validated(dict[str, object], read_json(path, MAX_LABEL_BYTES), path)


def _png_message(path: Path, header: Header) -> Message:
    data = np.frombuffer(read_limited(path, MAX_IMAGE_BYTES), np.uint8)
    return make(images.COMPRESSED, header=header_message(header), format="png", data=data)


def _lens(camera: _CameraFile, image: Path) -> Lens:
    with image.open("rb") as file:
        # A file that is too short gives a size of 0, which `Lens` refuses.
        width, height = PNG_SIZE.unpack(file.read(PNG_SIZE.size).ljust(PNG_SIZE.size, b"\0"))
    projection = np.reshape(camera.intrinsic, (3, 4))
    fields = {
        "width_px": width,
        "height_px": height,
        "focal_px": (projection[0, 0], projection[1, 1]),
        "centre_px": (projection[0, 2], projection[1, 2]),
    }
    return validated(Lens, fields, image)
