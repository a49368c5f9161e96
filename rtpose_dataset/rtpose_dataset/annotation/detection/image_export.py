"""Writes a recording's images as a COCO dataset with no annotations, in which an image's id is its radar frame."""

import json
import re
from functools import partial
from pathlib import Path

import cv2

from rtpose_core.compute.parallel import map_ahead
from rtpose_core.errors import InputError
from rtpose_core.files.inputs import read_text
from rtpose_core.files.outputs import Inputs, atomic_output, check_output
from rtpose_core.progress import with_progress
from rtpose_core.topics import SIDES
from rtpose_dataset.annotation.recording import Recording

JPEG_QUALITY = 95
AFTER_IMAGES = {"annotations": [], "categories": [{"id": 1, "name": "person"}]}
UNTOUCHED_ENDING = json.dumps(AFTER_IMAGES).removeprefix("{")
"""One of our JSON files ends like this, until another tool puts its results in."""
MAX_JSON_BYTES = 2**28


def check_folder(folder: Path, *, force: bool, inputs: Inputs) -> None:
    """--force replaces a folder only if it holds nothing but our JSON files, and the images that they name."""
    check_output(folder, force=force, inputs=inputs)
    own = {path for side in SIDES for path in _exported_paths(folder, side)}
    if folder.is_file() or any(path not in own for path in folder.rglob("*")):
        raise InputError(f"{folder} holds more than exported images, so --force does not replace it")


def _exported_paths(folder: Path, side: str) -> list[Path]:
    listing = folder / f"{side}.json"
    if not listing.is_file():
        return []
    text = read_text(listing, MAX_JSON_BYTES)
    if not text.endswith(UNTOUCHED_ENDING):
        return []
    names = re.findall(rf'"file_name": "({side}/\d+\.jpg)"', text)
    return [listing, folder / side, *(folder / name for name in names)]


def write_images(recording: Recording, folder: Path) -> None:
    """Write a folder of JPEG files and a JSON file for each camera."""
    if not recording.sides:
        raise InputError(f"{recording.source.name} has no camera")
    with atomic_output(folder) as scratch:
        for side in recording.sides:
            (scratch / side).mkdir(parents=True)
            numbers = [number for number, frame in enumerate(recording.frames) if side in frame]
            images = list(
                map_ahead(partial(_write_image, recording, scratch, side), with_progress(numbers, f"Camera {side}"))
            )
            (scratch / f"{side}.json").write_text(json.dumps({"images": images, **AFTER_IMAGES}))


def _write_image(recording: Recording, folder: Path, side: str, number: int) -> dict[str, int | str]:
    """Returns the image's entry in the JSON file."""
    picture = recording.frames[number][side].pixels()
    name = f"{side}/{number:06d}.jpg"
    _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    (folder / name).write_bytes(jpeg.data)
    return {"id": number, "file_name": name, "width": picture.shape[1], "height": picture.shape[0]}
