"""The people of one frame as REP-155 has them: a list of body ids, and TF frames for each body."""

import re

from rtpose_core import topics
from rtpose_core.frames.placed_people import PlacedPeople
from rtpose_core.messages.headers import header_message
from rtpose_core.messages.transforms import samples_message
from rtpose_core.messages.typestore import Message, make
from rtpose_core.people.body_frames import body_frames
from rtpose_core.people.skeleton import Person


def body_id(person: Person, namespace: str) -> str:
    """Such as "rtpose_3". TF's names are global, so the id holds the namespace of the node that tracks the body."""
    words = re.findall(r"\w+", namespace) or re.findall(r"\w+", topics.NAMESPACE)
    return "_".join([*words, str(person.id)])


def tracked_bodies_message(placed: PlacedPeople, namespace: str) -> Message:
    ids = [body_id(person, namespace) for person in placed.people]
    return make(topics.TRACKED_BODIES.typename, header=header_message(placed.header), ids=ids)


def body_frames_message(placed: PlacedPeople, namespace: str) -> Message:
    header = placed.header
    frames = []
    for person in placed.people:
        frames += body_frames(person.joints, body_id(person, namespace), header.frame_id, header.stamp_ns)
    return samples_message(frames)
