"""Skeletons as RViz markers."""

import colorsys
from collections.abc import Sequence

from rtpose_core import topics
from rtpose_core.frames.frames import Header
from rtpose_core.messages.geometry import point_message, point_messages, pose_message
from rtpose_core.messages.headers import header_message
from rtpose_core.messages.typestore import Message, make
from rtpose_core.people.skeleton import BONES, Joint, Person

# Constants of visualization_msgs/Marker: three types, and an action.
LINE_LIST = 5
SPHERE_LIST = 7
TEXT_VIEW_FACING = 9
DELETE_ALL = 3

LIFETIME_S = 2
"""This clears the view when the radar dies."""
BONE_WIDTH_M = 0.03
JOINT_DIAMETER_M = 0.07
TEXT_HEIGHT_M = 0.18
TRUTH_COLOUR = (0.85, 0.85, 0.85)
HUE_STEP = 0.618
"""With the golden ratio, people whose ids are close get colours that are far apart."""


def person_colour(person_id: int) -> tuple[float, float, float]:
    """Red, green and blue, from 0 to 1."""
    hue = (0.08 + person_id * HUE_STEP) % 1
    return colorsys.hsv_to_rgb(hue, 0.8, 1.0)


def markers_message(header: Header, people: Sequence[Person], *, truth: bool = False) -> Message:
    """A `MarkerArray` that replaces all earlier ones, since RViz skips messages that come faster than it draws.

    With `truth`, the people are labels. They are drawn pale, and their ids stand above those of the estimates.
    """
    markers = [_marker(header, "", 0, action=DELETE_ALL)]
    for marker_id, person in zip(_marker_ids(people), people, strict=True):
        markers += _person_markers(header, marker_id, person, truth=truth)
    return make(topics.SKELETON_MARKERS.typename, markers=markers)


def _person_markers(header: Header, marker_id: int, person: Person, *, truth: bool) -> list[Message]:
    if truth:
        red, green, blue = TRUTH_COLOUR
        opacity = 0.6
        text_above_head_m = 0.45
    else:
        red, green, blue = person_colour(marker_id)
        opacity = 1.0
        text_above_head_m = 0.25
    colour = make("std_msgs/msg/ColorRGBA", r=red, g=green, b=blue, a=opacity)

    bones = _marker(header, "bones", marker_id, type=LINE_LIST, color=colour)
    bones.points = point_messages(person.joints[BONES.ravel()])
    bones.scale.x = BONE_WIDTH_M

    joints = _marker(header, "joints", marker_id, type=SPHERE_LIST, color=colour)
    joints.points = point_messages(person.joints)
    joints.scale.x = joints.scale.y = joints.scale.z = JOINT_DIAMETER_M

    text = _marker(header, "id", marker_id, type=TEXT_VIEW_FACING, color=colour, text=str(person.id))
    text.pose.position = point_message(person.joints[Joint.HEAD] + [0, 0, text_above_head_m])
    text.scale.z = TEXT_HEIGHT_M
    return [bones, joints, text]


def _marker_ids(people: Sequence[Person]) -> list[int]:
    """Each person's id as an int32. Labels need not have ids, so people who share one are numbered instead."""
    ids = [person.id % 2**31 for person in people]
    if len(set(ids)) < len(ids):
        return list(range(len(people)))
    return ids


def _marker(header: Header, part: str, marker_id: int, **fields: object) -> Message:
    return make(
        "visualization_msgs/msg/Marker",
        header=header_message(header),
        ns=part,
        id=marker_id,
        pose=pose_message((0, 0, 0)),
        lifetime=make("builtin_interfaces/msg/Duration", sec=LIFETIME_S),
        **fields,
    )
