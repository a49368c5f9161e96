"""Skeletons as JSON lines: what `infer` writes, and what a label file beside a recording holds."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from rtpose_core.errors import InputError
from rtpose_core.labels.pairing import LabelTarget, Pairing
from rtpose_core.people.skeleton import Labels, Origin, Person, Status, checked_joints
from rtpose_core.progress import note
from rtpose_core.schema import Frozen, parse_json, read_text, validated

SUFFIX = ".labels.jsonl"
MAX_BYTES = 2**30
RECORDING_SUFFIXES = (".mcap", ".db3", ".bag", ".bin", ".csv", ".dat", ".mat")


class _Person(Frozen):
    id: int = Field(default=0, ge=0, lt=2**32)
    score: float = Field(default=1.0, ge=0, le=1)
    joints: Any
    alternatives: list[Any] = Field(default=[], max_length=16)


class _Line(Frozen):
    version: Literal[1, 2] = 1
    frame: int = Field(ge=0)
    stamp: float | None = Field(default=None, ge=-(2**32), le=2**32)
    frame_id: str | None = None
    status: Literal["complete", "partial", "rejected"] = "complete"
    partial: bool | None = None
    origin: Origin | None = None
    people: list[_Person]


def label_line(number: int, stamp_ns: int, labels: Labels) -> str:
    """Keys at their defaults are left out."""
    people = [
        {"id": person.id, "score": round(person.score, 4), "joints": person.joints.round(4).tolist()}
        | ({"alternatives": [pose.round(3).tolist() for pose in person.alternatives]} if person.alternatives else {})
        for person in labels.people
    ]
    line: dict[str, Any] = {"frame": number, "stamp": stamp_ns / 1e9}
    if labels.status:
        line["status"] = labels.status.name.lower()
    if labels.rejected and labels.partial != (not labels.people):
        line = {"version": 2, **line, "partial": labels.partial}
    if labels.origin:
        line["origin"] = labels.origin
    return json.dumps(line | {"people": people}) + "\n"


def label_file_beside(recording: Path) -> Path | None:
    return path if (path := label_path(recording)).is_file() else None


def label_path(recording: Path) -> Path:
    """`walk.labels.jsonl` for the folder `walk`, for `walk.mcap`, and for `walk/walk_0.mcap`. It need not exist."""
    recording = recording.resolve()
    stems = [recording]
    if recording.suffix.lower() in RECORDING_SUFFIXES:
        stems.append(recording.with_suffix(""))
        if recording.parent.name in (recording.stem, recording.stem.removesuffix("_0")) and recording.parent.name:
            stems.append(recording.parent)
    paths = [stem.with_name(stem.name + SUFFIX) for stem in stems if stem.name]
    return next(filter(Path.is_file, paths), paths[-1] if paths else recording / SUFFIX)


def check_inherits_no_labels(recording: Path, inputs: Iterable[str | Path | None]) -> None:
    """A new recording must not find a label file beside it, unless that is the one of what it is made from."""
    stale = label_file_beside(recording)
    if stale and stale not in [label_file_beside(Path(name)) for name in inputs if name and Path(name).exists()]:
        raise InputError(f"{stale} would become the labels of the new {recording}; move it, or choose another name")


def holds_labels(path: Path) -> bool:
    """Whether a file that rtpose wrote came from `annotate` or `review`, and not from `infer`."""
    with path.open("rb") as file:
        return any(b'"origin": ' in line or b'"status": ' in line for line in file)


def read_label_file(
    path: Path, frame_count: int, target: LabelTarget | None = None, *, to_rewrite: bool = False
) -> dict[int, Labels]:
    """By frame number. A frame with no line is unlabelled.

    With a `target`, the lines are held to its stamps, and joints are moved into its radar's frame.
    A caller that means `to_rewrite` the file must get every line.
    """
    labels: dict[int, Labels] = {}
    origins: dict[int, str] = {}
    stamps_ns: dict[int, int | None] = {}
    for origin, line in _lines(path):
        if line.frame in labels:
            raise InputError(f"{origin}: frame {line.frame} is labelled twice")
        labels[line.frame] = _labels(line, origin)
        if target:
            labels[line.frame] = target.in_radar_frame(labels[line.frame], line.frame_id, origin)
        origins[line.frame] = origin
        stamps_ns[line.frame] = None if line.stamp is None else round(line.stamp * 1e9)

    pairing = target.paired(stamps_ns, path) if target else Pairing({number: number for number in labels})
    for number, frame in pairing.frames.items():
        if frame >= frame_count:
            raise InputError(f"{origins[number]}: frame {number} is past the recording's last, {frame_count - 1}")
    if to_rewrite and len(pairing.frames) < len(labels):
        raise InputError(
            f"{pairing.remark}. Saving would lose those; `rtpose import` makes a bag with the labels that fit"
        )
    if pairing.remark:
        note(f"{pairing.remark}.")
    return {frame: labels[number] for number, frame in pairing.frames.items()}


def _lines(path: Path) -> Iterator[tuple[str, _Line]]:
    for index, text in enumerate(re.split(r"\r\n?|\n", read_text(path, MAX_BYTES)), start=1):
        if not text.strip():
            continue
        origin = f"{path}, line {index}"
        if text.lstrip().startswith("[") or text.strip() == "{":
            raise InputError(f"{origin}: a label file has one whole frame on each line, with no list around them")
        yield origin, validated(_Line, parse_json(text, origin), origin)


def _labels(line: _Line, origin: str) -> Labels:
    status = Status[line.status.upper()]
    if line.partial is not None and status != Status.REJECTED:
        raise InputError(f'{origin}: partial goes only with the status rejected; otherwise write "status": "partial"')
    people = []
    for person in line.people:
        joints, *alternatives = checked_joints([person.joints, *person.alternatives], origin)
        people.append(Person(person.id, person.score, joints, tuple(alternatives)))
    # In version 1, a rejected frame with nobody in it was never an empty room.
    someone_is_missing = not people if line.partial is None else line.partial
    return Labels(tuple(people), status, line.origin, status == Status.REJECTED and someone_is_missing)
