"""Skeletons as RViz markers."""

import colorsys
from collections.abc import Sequence
from typing import Any

import numpy as np

from rtpose_core.frames.frames import Header
from rtpose_core.messages import topics
from rtpose_core.messages.conversions import header_message, point_messages
from rtpose_core.messages.typestore import make
from rtpose_core.people.skeleton import BONES, Joint, Person

LINE_LIST, SPHERE_LIST, TEXT_VIEW_FACING = 5, 7, 9
DELETE = 2
KINDS = ("bones", "joints", "id")
LIFETIME_S = 2
"""Clears the view when the radar dies, or when a subscriber misses the message that deletes someone."""
TRUTH_COLOUR = (0.85, 0.85, 0.85)
GOLDEN_TURN = 0.618


def person_colour(person_id: int) -> tuple[float, float, float]:
    return colorsys.hsv_to_rgb((0.08 + person_id * GOLDEN_TURN) % 1, 0.8, 1.0)


class Markers:
    """One array for each frame, which also deletes whoever has left since the one before."""

    def __init__(self, *, truth: bool) -> None:
        self._truth = truth
        self._shown: set[int] = set()

    def message(self, header: Header, people: Sequence[Person]) -> Any:
        ids = [person.id % 2**31 for person in people]
        if len(set(ids)) < len(ids):  # labels need not give ids
            ids = list(range(len(ids)))
        gone, self._shown = sorted(self._shown - set(ids)), set(ids)
        markers = [_marker(header, kind, id_, action=DELETE) for id_ in gone for kind in KINDS]
        for id_, person in zip(ids, people, strict=True):
            markers += self._drawn(header, id_, person)
        return make(topics.SKELETON_MARKERS.typename, markers=markers)

    def _drawn(self, header: Header, id_: int, person: Person) -> list[Any]:
        red, green, blue = TRUTH_COLOUR if self._truth else person_colour(id_)
        colour = make("std_msgs/msg/ColorRGBA", r=red, g=green, b=blue, a=0.6 if self._truth else 1.0)
        bones, joints = point_messages(person.joints[BONES.ravel()]), point_messages(person.joints)
        above = person.joints[Joint.HEAD] + [0, 0, 0.45 if self._truth else 0.25]
        return [
            _marker(header, "bones", id_, (0.03, 0, 0), type=LINE_LIST, color=colour, points=bones),
            _marker(header, "joints", id_, (0.07, 0.07, 0.07), type=SPHERE_LIST, color=colour, points=joints),
            _marker(header, "id", id_, (0, 0, 0.18), above, type=TEXT_VIEW_FACING, color=colour, text=str(person.id)),
        ]


def _marker(
    header: Header, kind: str, id_: int, scale: Sequence[float] = (0, 0, 0), place: Any = (0, 0, 0), **fields: Any
) -> Any:
    upright = make("geometry_msgs/msg/Quaternion", w=1.0)
    return make(
        "visualization_msgs/msg/Marker",
        header=header_message(header),
        ns=kind,
        id=id_,
        pose=make("geometry_msgs/msg/Pose", position=point_messages(np.array([place]))[0], orientation=upright),
        scale=make("geometry_msgs/msg/Vector3", **dict(zip("xyz", scale, strict=True))),
        lifetime=make("builtin_interfaces/msg/Duration", sec=LIFETIME_S),
        **fields,
    )
