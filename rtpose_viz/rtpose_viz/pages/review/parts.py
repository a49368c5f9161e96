"""The recording, the current frame and its people, in the form that the review page's scripts read."""

import shlex
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.skeleton import BONES, Joint, Labels, Person
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.annotation.editing.flaws import FlawFinder
from rtpose_dataset.annotation.recording import Recording
from rtpose_viz.pages.packing import person_rgb
from rtpose_viz.pages.review.commands import COMMANDS
from rtpose_viz.pages.review.frames import ASSUMED_HEIGHT_M, Frames
from rtpose_viz.pages.review.session import ReviewSession
from rtpose_viz.pages.sensor_data import CameraCalibration

UNKNOWN_HEIGHT = (
    f"The radar's height is not known, so the floor is drawn {ASSUMED_HEIGHT_M:g} m under it, "
    "and nobody is checked against the floor. Pass --height and --tilt."
)


def setup(recording: Recording, frames: Frames, label_file: Path) -> dict[str, object]:
    """What stays the same while the command runs."""
    source = recording.source
    notes = source.remarks()
    if not frames.is_floor_known:
        notes.append(UNKNOWN_HEIGHT)
    return {
        "name": source.name,
        "labelFile": label_file.name,
        "unlabelled": unlabelled_notice(recording),
        "notes": notes,
        "frameCount": len(source),
        "cameras": recording.sides,
        "hasLidar": recording.has_lidar,
        "showsNeighbours": frames.has_own_points,
        "toFloor": frames.to_floor.tolist(),
        "bones": BONES.tolist(),
        "jointNames": [joint.name.lower().replace("_", " ") for joint in Joint],
        "commands": [
            {"group": one.group, "name": one.name, "keys": one.keys, "hint": one.hint, "repeatable": one.repeatable}
            for one in COMMANDS
        ],
    }


def unlabelled_notice(recording: Recording) -> str:
    """What to tell someone whose recording has no labels. The advice depends on the sensors that it has."""
    name = recording.source.name
    cameras = len(recording.sides)
    if cameras == 2 or (cameras == 1 and recording.has_lidar):
        advice = f"`rtpose annotate {shlex.quote(name)}` makes them"
    else:
        advice = f"To start from a model's guesses, run `rtpose infer {shlex.quote(name)} --out guesses.jsonl`"
        advice += " and review with `--guesses guesses.jsonl`"
    return f"{name} has no labels yet. {advice}. Or press P on the page to add people one by one."


def frame(session: ReviewSession, people: list[dict[str, object]]) -> dict[str, object]:
    marked = session.marked_range
    if session.number in session.editor.guessed_frames():
        status = "a model's guess, saved once you accept or change it"
    else:
        status = _described(session.editor.labels.get(session.number))
    return {
        "number": session.number,
        "status": f"Frame {session.number}: {status}.",
        "wantedSoon": session.frames_wanted_soon(),
        "people": people,
        "chosen": session.chosen if session.chosen_person else None,
        "range": [marked[0], marked[-1]] if marked else None,
    }


def _described(labels: Labels | None) -> str:
    if labels is None:
        return "unlabelled"
    facts = [labels.origin or "not reviewed"]
    if labels.rejected:
        facts.append("rejected")
    if labels.partial:
        facts.append("someone is missing")
    elif labels.people:
        facts.append("everyone is labelled")
    else:
        facts.append("the room is empty")
    return ", ".join(facts)


def person(
    one: Person, to_floor: Float64[np.ndarray, "4 4"], cameras: Mapping[str, CameraCalibration], flaw_finder: FlawFinder
) -> dict[str, object]:
    """The joints are in level axes on the floor. A joint that a camera cannot see has no pixel there."""
    description = f"Person {one.id}: confidence {one.score:.2f}"
    if one.alternatives:
        description += f", {len(one.alternatives) + 1} poses"
    # The colour is made paler, since a deep blue would be lost on the dark page.
    red, green, blue = (round(0.7 * channel + 0.3 * 255) for channel in person_rgb(one.id))
    pixels = {}
    for side, camera in cameras.items():
        pixels[side] = [pixel.tolist() if np.isfinite(pixel).all() else None for pixel in camera.pixels_of(one)]
    return {
        "id": one.id,
        "description": description,
        "colour": f"rgb({red} {green} {blue})",
        "joints": transformed(to_floor, one.joints).tolist(),
        "pixels": pixels,
        "flaws": [flaw._asdict() for flaw in flaw_finder.flaws(one.joints)],
    }
