"""Skeletons as JSON lines: what `infer` writes, and what a label file beside a recording holds."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import parse_json, read_text
from rtpose_core.labels.pairing import LabelTarget, Pairing
from rtpose_core.people.skeleton import Joint, Labels, Origin, Person, Status, checked_joints
from rtpose_core.progress import note
from rtpose_core.schema import Frozen, validated

SUFFIX = ".labels.jsonl"
MAX_BYTES = 2**30
MAX_ID = 2**32 - 1
RECORDING_SUFFIXES = (".mcap", ".db3", ".bag", ".bin", ".csv", ".dat", ".mat")
MAX_SPEED_MPS = 1e6
MAX_SIGMA_M = 1e6
"""These only keep absurd numbers out. A tracker's estimate can be huge where two frames have nearly one stamp."""

_Speed = Annotated[float, Field(ge=-MAX_SPEED_MPS, le=MAX_SPEED_MPS)]
_Sigma = Annotated[float, Field(ge=0, le=MAX_SIGMA_M)]


class _Person(Frozen):
    id: int = Field(default=0, ge=0, le=MAX_ID)
    score: float = Field(default=1.0, ge=0, le=1)
    joints: object
    """`checked_joints` checks these and the alternatives. It is quicker than pydantic, and has clearer messages."""
    alternatives: list[object] = Field(default=[], max_length=16)
    velocity: list[_Speed] | None = Field(default=None, min_length=3, max_length=3)
    sigma: list[_Sigma] | None = Field(default=None, min_length=len(Joint), max_length=len(Joint))


class _Line(Frozen):
    version: Literal[1, 2, 3] = 1
    frame: int = Field(ge=0)
    stamp: float | None = Field(default=None, ge=-(2**32), le=2**32)
    frame_id: str | None = None
    status: Literal["complete", "partial", "rejected"] = "complete"
    partial: bool | None = None
    origin: Origin | None = None
    people: list[_Person]


def label_line(number: int, stamp_ns: int, labels: Labels, frame_id: str | None = None) -> str:
    """One frame's line, with its newline. It has the lowest version that fits, and no keys at their defaults."""
    line: dict[str, object] = {}
    # The key `partial` needs version 2, so it is written only where a reader could not infer it.
    inferred_partial = len(labels.people) == 0
    needs_partial = labels.rejected and labels.partial != inferred_partial
    if any(person.velocity is not None or person.sigma is not None for person in labels.people):
        line["version"] = 3
    elif needs_partial:
        line["version"] = 2
    line["frame"] = number
    line["stamp"] = stamp_ns / 1e9
    if frame_id:
        line["frame_id"] = frame_id
    if labels.status != Status.COMPLETE:
        line["status"] = labels.status.name.lower()
    if needs_partial:
        line["partial"] = labels.partial
    if labels.origin:
        line["origin"] = labels.origin
    line["people"] = [_person_entry(person) for person in labels.people]
    return json.dumps(line) + "\n"


def _person_entry(person: Person) -> dict[str, object]:
    entry = {"id": person.id, "score": round(person.score, 4), "joints": person.joints.round(4).tolist()}
    if person.alternatives:
        entry["alternatives"] = [pose.round(3).tolist() for pose in person.alternatives]
    if person.velocity is not None:
        entry["velocity"] = person.velocity.round(4).tolist()
    if person.sigma is not None:
        entry["sigma"] = person.sigma.round(4).tolist()
    return entry


def label_file_beside(recording: Path) -> Path | None:
    """The recording's label file, or None if it has none."""
    path = label_path(recording)
    return path if path.is_file() else None


def label_path(recording: Path) -> Path:
    """Where the recording's label file is, or where a new one goes.

    It is `walk.labels.jsonl` for the folder `walk`, for `walk.mcap`, and for `walk/walk_0.mcap`.
    """
    recording = recording.resolve()
    stems = [recording]
    if recording.suffix.lower() in RECORDING_SUFFIXES:
        stems.append(recording.with_suffix(""))
        if recording.parent.name in (recording.stem, recording.stem.removesuffix("_0")):
            stems.append(recording.parent)
    candidates = [stem.with_name(stem.name + SUFFIX) for stem in stems if stem.name]
    if not candidates:  # the root folder has no name
        return recording / SUFFIX
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    return candidates[-1]


def check_inherits_no_labels(recording: Path, inputs: Iterable[str | Path | None]) -> None:
    """Refuse a new recording that would find a label file beside it, unless that file belongs to one of its inputs."""
    existing = label_file_beside(recording)
    if existing is None:
        return
    of_inputs = [label_file_beside(Path(name)) for name in inputs if name and Path(name).exists()]
    if existing not in of_inputs:
        raise InputError(f"{existing} would become the labels of the new {recording}; move it, or choose another name")


def holds_labels(path: Path) -> bool:
    """Whether a file that rtpose wrote came from `annotate` or `review`, and not from `infer`."""
    with path.open("rb") as file:
        return any(b'"origin": ' in line or b'"status": ' in line for line in file)


def read_label_file(
    path: Path, frame_count: int, target: LabelTarget | None = None, *, to_rewrite: bool = False
) -> dict[int, Labels]:
    """The file's labels by frame number. A frame with no line is unlabelled.

    With a `target`, the lines' stamps are checked against it, and joints are moved into its radar's frame.
    With `to_rewrite`, a line that fits no frame is an error, since saving the result would lose that line.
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

    pairing = target.paired(stamps_ns, path) if target else Pairing.by_number(labels)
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
    """Each line that is not blank, after the words that name it in errors."""
    texts = re.split(r"\r\n?|\n", read_text(path, MAX_BYTES))
    for index, text in enumerate(texts, start=1):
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
        velocity = None if person.velocity is None else np.array(person.velocity)
        sigma = None if person.sigma is None else np.array(person.sigma)
        people.append(Person(person.id, person.score, joints, tuple(alternatives), velocity, sigma))
    if status != Status.REJECTED:
        return Labels(tuple(people), status, line.origin)
    # Version 1 has no key `partial`. There, a rejected frame with no people means that someone is missing.
    someone_is_missing = len(people) == 0 if line.partial is None else line.partial
    return Labels(tuple(people), status, line.origin, also_partial=someone_is_missing)
