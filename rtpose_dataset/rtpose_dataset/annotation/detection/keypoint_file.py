"""Reads one camera's 2D keypoints from COCO results, or from a COCO dataset file."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from pydantic import Field, field_validator

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import read_json
from rtpose_core.progress import note
from rtpose_core.rig.lens import Lens, Number
from rtpose_core.schema import Foreign, validated
from rtpose_dataset.annotation.detection.keypoints import COCO_JOINTS, COCO_NAMES, MAX_PEOPLE, MIN_CONFIDENCE, Keypoints

MAX_BYTES = 2**28
COCO_LAYOUT_SIZES = (17, 23, 26, 133, 136)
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
    """The likeliest people of each frame. A file that does not suit this recording or this lens is refused."""
    dataset = _read_dataset(path)
    for image in dataset.images:
        if image.width and image.height:
            lens.check_size(image.width, image.height, f"the camera in {path}", "they are for another image size")
    frames = _frames_by_image_id(dataset, frame_count, path)
    joint_names = next((category.keypoints for category in dataset.categories if category.keypoints), [])
    lengths = {len(result.keypoints) for result in dataset.annotations}
    rows_by_length = {length: _coco_rows(length, joint_names, path) for length in lengths}

    found: Keypoints = defaultdict(list)
    for result in sorted(dataset.annotations, key=lambda result: -result.score):
        number = frames[result.image_id]
        if result.score >= MIN_CONFIDENCE and len(found[number]) < MAX_PEOPLE:
            joints = np.reshape(result.keypoints, (-1, 3))
            found[number].append(joints[rows_by_length[len(result.keypoints)]])
    _check_pixels(found, lens, path)
    return dict(found)


def _read_dataset(path: Path) -> _Dataset:
    document = read_json(path, MAX_BYTES)
    if isinstance(document, dict):
        return validated(_Dataset, document, path)
    return _Dataset(annotations=validated(list[_Result], document, path))


def _frames_by_image_id(dataset: _Dataset, frame_count: int, path: Path) -> dict[int | str, int]:
    """The radar frame of each image id. An image's name counts before its id, since labelling tools renumber."""
    by_name = _frames_by_name(dataset.images, frame_count, path)
    frames = {}
    for image_id in dict.fromkeys(result.image_id for result in dataset.annotations):
        number = _frame_of(image_id, by_name, path)
        if not 0 <= number < frame_count:
            which = f"image_id {image_id}" if number == image_id else f"an image that is named as frame {number}"
            raise InputError(
                f"{path} has {which}, and the recording's radar frames are 0 to {frame_count - 1}; "
                "these keypoints are for other frames"
            )
        frames[image_id] = number
    return frames


def _frame_of(image_id: int | str, by_name: Mapping[str, int], path: Path) -> int:
    if by_name:
        if str(image_id) not in by_name:
            raise InputError(f"{path} has image_id {image_id}, which is not among its images")
        return by_name[str(image_id)]
    if isinstance(image_id, int):
        return image_id
    number = _frame_in_name(image_id)
    if number is None:
        raise InputError(f"{path}: image_id {image_id!r:.80} names no frame; expected a number, or 000012.jpg")
    return number


def _frame_in_name(name: str) -> int | None:
    numbers = FRAME_IN_NAME.findall(name)
    return int(numbers[0]) if numbers else None


def _frames_by_name(images: Sequence[_Image], frame_count: int, path: Path) -> Mapping[str, int]:
    """For each image id, the frame in its file name. It is empty unless every image has both."""
    frames = {}
    for image in images:
        number = _frame_in_name(image.file_name or "")
        if number is None or image.id is None:
            return {}
        frames[str(image.id)] = number
    for number, count in Counter(frames.values()).items():
        if count > 1:
            raise InputError(f"{path} lists {count} images for frame {number}; give each camera a file of its own")
    # Video tools count their files from 1, which shows when the last is one past the recording's end.
    names_are_one_ahead = all(image_id == str(number - 1) for image_id, number in frames.items())
    if names_are_one_ahead and frame_count == max(frames.values(), default=0):
        return {}
    if any(image_id != str(number) for image_id, number in frames.items()):
        note(f"{path}: the images' ids and names disagree, so each frame is taken from its image's name.")
    return frames


def _coco_rows(count: int, names: Sequence[str], path: Path) -> list[int]:
    """The index of each of COCO's joints, for a person with `count` numbers. `names` are the file's, if it has any."""
    normalized = [re.sub("[ -]", "_", name.lower()) for name in names]
    if count == 3 * len(normalized) and set(COCO_NAMES) <= set(normalized):
        return [normalized.index(name) for name in COCO_NAMES]
    if count not in (3 * joints for joints in COCO_LAYOUT_SIZES):
        raise InputError(
            f"{path}: a person's keypoints are {count} numbers. Expected x, y and confidence of COCO's 17 joints, "
            "which is 51, or a layout that begins with those: Halpe or COCO-WholeBody"
        )
    for name, expected in zip(normalized, COCO_NAMES, strict=False):
        if name in COCO_NAMES and name != expected:
            raise InputError(f"{path} has {name} where COCO has {expected}, and lacks some of COCO's 17 joints")
    return list(range(COCO_JOINTS))


def _check_pixels(found: Keypoints, lens: Lens, path: Path) -> None:
    """Refuse keypoints that mostly lie outside the image, or that are fractions of its size."""
    points = np.reshape([person for people in found.values() for person in people], (-1, 3))
    pixels = points[points[:, 2] >= MIN_CONFIDENCE, :2]
    if len(pixels) == 0:
        note(f"{path} has no keypoint with a confidence of {MIN_CONFIDENCE} or more, so this camera sees nobody.")
        return
    fractions = pixels / [lens.width_px, lens.height_px]
    is_outside = ((fractions < -0.05) | (fractions > 1.05)).any(axis=1)
    if is_outside.mean() > 0.5 or np.abs(pixels).max() <= 2:
        raise InputError(
            f"{path} has keypoints up to x {pixels[:, 0].max():.0f}, y {pixels[:, 1].max():.0f}, which are not pixels "
            f"of this camera's {lens.width_px} x {lens.height_px} images; they are for another image size"
        )
