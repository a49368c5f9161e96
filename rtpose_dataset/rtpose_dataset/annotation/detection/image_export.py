"""A recording's images as a COCO dataset with no annotations, in which an image's id is its radar frame."""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any

import cv2

from rtpose_core.compute.parallel import ahead
from rtpose_core.errors import InputError
from rtpose_core.files.outputs import Inputs, check_output, whole
from rtpose_core.messages.topics import SIDES
from rtpose_core.progress import tracked
from rtpose_core.schema import read_text
from rtpose_dataset.annotation.recording import Recording

JPEG_QUALITY = 95
LIST_END = '"annotations": [], "categories": [{"id": 1, "name": "person"}]}'
"""How a list of ours ends, until another tool puts its results in."""
MAX_LIST_BYTES = 2**28


def check_folder(folder: Path, *, force: bool, inputs: Inputs) -> None:
    """--force replaces only our lists, and the images that they name."""
    check_output(folder, force=force, inputs=inputs)
    own = set()
    for side in SIDES:
        listing = folder / f"{side}.json"
        if listing.is_file() and (text := read_text(listing, MAX_LIST_BYTES)).endswith(LIST_END):
            names = re.findall(rf'"file_name": "({side}/\d+\.jpg)"', text)
            own |= {listing, folder / side, *(folder / name for name in names)}
    if folder.is_file() or any(path not in own for path in folder.rglob("*")):
        raise InputError(f"{folder} holds more than exported images, so --force does not replace it")


def write_images(recording: Recording, folder: Path) -> None:
    if not recording.sides:
        raise InputError(f"{recording.source.name} has no camera")
    with whole(folder) as scratch:
        for side in recording.sides:
            (scratch / side).mkdir(parents=True)
            numbers = [number for number, frame in enumerate(recording.frames) if side in frame]
            images = list(ahead(partial(_write, recording, scratch, side), tracked(numbers, f"Camera {side}")))
            document = {"images": images, "annotations": [], "categories": [{"id": 1, "name": "person"}]}
            (scratch / f"{side}.json").write_text(json.dumps(document))


def _write(recording: Recording, folder: Path, side: str, number: int) -> dict[str, Any]:
    picture, name = recording.frames[number][side].pixels(), f"{side}/{number:06d}.jpg"
    (folder / name).write_bytes(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].data)
    return {"id": number, "file_name": name, "width": picture.shape[1], "height": picture.shape[0]}
