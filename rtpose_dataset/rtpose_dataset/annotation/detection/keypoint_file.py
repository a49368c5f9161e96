"""Reads one camera's 2D keypoints from COCO results, or from a COCO dataset file."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from pydantic import Field, field_validator

from rtpose_core.errors import InputError
from rtpose_core.progress import note
from rtpose_core.rig.lens import Lens, Number
from rtpose_core.schema import Foreign, read_json, validated
from rtpose_dataset.annotation.detection.keypoints import COCO_JOINTS, LEAST_CONFIDENCE, MOST_PEOPLE, Keypoints

MAX_BYTES = 2**28
COCO_NAMES = (
    "nose", "left_eye", "right_eye", "left_ear", "right_ear", "left_shoulder", "right_shoulder", "left_elbow",
    "right_elbow", "left_wrist", "right_wrist", "left_hip", "right_hip", "left_knee", "right_knee", "left_ankle",
    "right_ankle",
)  # fmt: skip
COCO_FIRST = (17, 23, 26, 133, 136)
"""The joint counts of COCO, and of the layouts that begin with its joints: COCO-WholeBody's and Halpe's."""
FRAME_IN_NAME = re.compile(r"(?<!\d)(?<!\d\.)(\d{1,7})[._](?:jpe?g|png|bmp)", re.IGNORECASE)
"""The number before the suffix. Labelling tools add to both ends, as in `a1-000003_jpg.rf.b2.jpg`."""


class _Result(Foreign):
    image_id: int | str
    keypoints: list[Number]
    score: float = 1.0

    @field_validator("image_id")
    @classmethod
    def _digits_are_a_number(cls, image_id: int | str) -> int | str:
        return int(image_id) if isinstance(image_id, str) and image_id.isdecimal() else image_id


class _Image(Foreign):
    id: int | str | None = None
    file_name: str | None = None
    width: int | None = None
    height: int | None = None


class _Category(Foreign):
    keypoints: list[str] | None = None


class _Dataset(Foreign):
    annotations: list[_Result]
    images: list[_Image] = Field(default=[])
    categories: list[_Category] = Field(default=[])


def read_keypoints(path: Path, frame_count: int, lens: Lens) -> Keypoints:
    dataset = _dataset(path)
    for image in dataset.images:
        if image.width and image.height:
            lens.check_size(image.width, image.height, f"the camera in {path}", "they are for another image size")
    frames = _frames(dataset, frame_count, path)
    joint_names = next((category.keypoints for category in dataset.categories if category.keypoints), [])
    counts = {len(result.keypoints) for result in dataset.annotations}
    rows = {count: _coco_rows(count, joint_names, path) for count in counts}

    found: Keypoints = defaultdict(list)
    for result in sorted(dataset.annotations, key=lambda result: -result.score):
        number = frames[result.image_id]
        if result.score >= LEAST_CONFIDENCE and len(found[number]) < MOST_PEOPLE:
            found[number].append(np.reshape(result.keypoints, (-1, 3))[rows[len(result.keypoints)]])
    _check_pixels(found, lens, path)
    return dict(found)


def _dataset(path: Path) -> _Dataset:
    document = read_json(path, MAX_BYTES)
    if isinstance(document, dict):
        return validated(_Dataset, document, path)
    return _Dataset(annotations=validated(list[_Result], document, path))


def _frames(dataset: _Dataset, frame_count: int, path: Path) -> dict[int | str, int]:
    """The radar frame of each image id. An image's name counts before its id, since labelling tools renumber."""
    listed = _frames_by_name(dataset.images, frame_count, path)
    frames = {}
    for image_id in dict.fromkeys(result.image_id for result in dataset.annotations):
        if listed and str(image_id) not in listed:
            raise InputError(f"{path} has image_id {image_id}, which is not among its images")
        if listed:
            number = listed[str(image_id)]
        elif isinstance(image_id, int):
            number = image_id
        elif (named := _frame_in(image_id)) is not None:
            number = named
        else:
            raise InputError(f"{path}: image_id {image_id!r:.80} names no frame; expected a number, or 000012.jpg")
        if not 0 <= number < frame_count:
            which = f"image_id {image_id}" if number == image_id else f"an image that is named as frame {number}"
            raise InputError(
                f"{path} has {which}, and the recording's radar frames are 0 to {frame_count - 1}; "
                "these keypoints are for other frames"
            )
        frames[image_id] = number
    return frames


def _frame_in(name: str) -> int | None:
    numbers = FRAME_IN_NAME.findall(name)
    return int(numbers[0]) if numbers else None


def _frames_by_name(images: Sequence[_Image], frame_count: int, path: Path) -> Mapping[str, int]:
    """By image id. It is empty unless every image has an id, and a name with a frame number."""
    frames = {}
    for image in images:
        number = _frame_in(image.file_name or "")
        if number is None or image.id is None:
            return {}
        frames[str(image.id)] = number
    for number, count in Counter(frames.values()).items():
        if count > 1:
            raise InputError(f"{path} lists {count} images for frame {number}; give each camera a file of its own")
    # Video tools count their files from 1, which shows when the last is one past the recording's end.
    if max(frames.values(), default=0) == frame_count and all(id_ == str(n - 1) for id_, n in frames.items()):
        return {}
    if any(id_ != str(number) for id_, number in frames.items()):
        note(f"{path}: the images' ids and names disagree, so each frame is taken from its image's name.")
    return frames


def _coco_rows(count: int, names: Sequence[str], path: Path) -> list[int]:
    """Where COCO's joints are among those of a person with `count` numbers."""
    plain = [re.sub("[ -]", "_", name.lower()) for name in names]
    if count == 3 * len(plain) and set(COCO_NAMES) <= set(plain):
        return [plain.index(name) for name in COCO_NAMES]
    if count not in (3 * joints for joints in COCO_FIRST):
        raise InputError(
            f"{path}: a person's keypoints are {count} numbers. Expected x, y and confidence of COCO's 17 joints, "
            "which is 51, or a layout that begins with those: Halpe or COCO-WholeBody"
        )
    for name, expected in zip(plain, COCO_NAMES, strict=False):
        if name in COCO_NAMES and name != expected:
            raise InputError(f"{path} has {name} where COCO has {expected}, and lacks some of COCO's 17 joints")
    return list(range(COCO_JOINTS))


def _check_pixels(found: Keypoints, lens: Lens, path: Path) -> None:
    points = np.reshape([person for people in found.values() for person in people], (-1, 3))
    sure = points[points[:, 2] >= LEAST_CONFIDENCE, :2]
    if not len(sure):
        note(f"{path} has no keypoint with a confidence of {LEAST_CONFIDENCE} or more, so this camera sees nobody.")
        return
    outside = (np.abs(sure / [lens.width_px, lens.height_px] - 0.5) > 0.55).any(axis=1)
    if outside.mean() > 0.5 or np.abs(sure).max() <= 2:
        raise InputError(
            f"{path} has keypoints up to x {sure[:, 0].max():.0f}, y {sure[:, 1].max():.0f}, which are not pixels "
            f"of this camera's {lens.width_px} x {lens.height_px} images; they are for another image size"
        )
