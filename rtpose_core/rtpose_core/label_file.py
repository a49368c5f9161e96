"""Skeletons as JSON lines: what `infer` writes, and what a label file beside a recording holds."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from rtpose_core.errors import InputError
from rtpose_core.frames import Estimate
from rtpose_core.schema import Frozen, parse_json, read_limited, validated
from rtpose_core.skeleton import Labels, Person, Status, checked_joints

SUFFIX = ".labels.jsonl"
MAX_BYTES = 2**30


class _Person(Frozen):
    id: int = Field(default=0, ge=0, lt=2**32)
    score: float = Field(default=1.0, ge=0, le=1)
    joints: Any


class _Line(Frozen):
    version: Literal[1] = 1
    frame: int = Field(ge=0)
    stamp: float | None = None
    status: Literal["complete", "partial", "rejected"] = "complete"
    people: list[_Person]


def estimate_line(estimate: Estimate) -> str:
    people = [{"id": p.id, "score": round(p.score, 4), "joints": p.joints.round(4).tolist()} for p in estimate.people]
    return json.dumps({"frame": estimate.number, "stamp": estimate.header.stamp_ns / 1e9, "people": people}) + "\n"


def label_file_beside(recording: Path) -> Path | None:
    """`walk.labels.jsonl` for the folder `walk`, for `walk.mcap`, and for `walk/walk.mcap`."""
    recording = recording.resolve()
    stems = (
        [recording, recording.with_suffix("")] if recording.suffix in (".mcap", ".db3", ".bag", ".bin") else [recording]
    )
    if len(stems) > 1 and recording.stem == recording.parent.name:
        stems.append(recording.parent)
    return next((file for stem in stems if (file := stem.with_name(stem.name + SUFFIX)).is_file()), None)


def read_label_file(path: Path, frame_count: int) -> dict[int, Labels]:
    """By frame number. A frame with no line is unlabelled."""
    labels: dict[int, Labels] = {}
    for index, text in enumerate(read_limited(path, MAX_BYTES).splitlines(), start=1):
        if not text.strip():
            continue
        origin = f"{path}, line {index}"
        line = validated(_Line, parse_json(text, origin), origin)
        if line.frame in labels:
            raise InputError(f"{origin}: frame {line.frame} is labelled twice")
        if line.frame >= frame_count:
            raise InputError(f"{origin}: frame {line.frame} is past the recording's last, {frame_count - 1}")
        people = tuple(Person(p.id, p.score, checked_joints([p.joints], origin)[0]) for p in line.people)
        labels[line.frame] = Labels(people, Status[line.status.upper()])
    return labels
