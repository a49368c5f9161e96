"""The people in one frame, whether they were estimated or labelled."""

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header
from rtpose_core.messages.geometry import point_messages
from rtpose_core.messages.headers import header_message
from rtpose_core.messages.typestore import Message, make
from rtpose_core.people.skeleton import Labels, Person, Status, checked_joints


def skeletons_message(header: Header, labels: Labels) -> Message:
    return make(
        topics.SKELETONS.typename,
        header=header_message(header),
        skeletons=[_skeleton_message(person) for person in labels.people],
        status=int(labels.status),
    )


def read_labels(message: Message, origin: object) -> Labels:
    """The reverse of `skeletons_message`. Errors name `origin`, which is the file or topic of the message."""
    if message.status not in set(Status):
        raise InputError(f"{origin}: unknown status {message.status}")
    people = tuple(_read_person(skeleton, origin) for skeleton in message.skeletons)
    return Labels(people, Status(message.status))


def _skeleton_message(person: Person) -> Message:
    return make(
        "rtpose_msgs/msg/Skeleton", id=int(person.id), score=float(person.score), joints=point_messages(person.joints)
    )


def _read_person(skeleton: Message, origin: object) -> Person:
    positions = [(point.x, point.y, point.z) for point in skeleton.joints]
    (joints,) = checked_joints([positions], origin)
    return Person(skeleton.id, skeleton.score, joints)
