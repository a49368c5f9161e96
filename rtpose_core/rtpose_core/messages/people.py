"""The people of one frame as other packages take them: our full message, poses, a cloud and detections."""

import math
from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from rtpose_core import topics
from rtpose_core.frames.placed_people import PlacedPeople
from rtpose_core.messages.geometry import point_messages, pose_message, vector_message
from rtpose_core.messages.headers import header_message
from rtpose_core.messages.sensors import cloud_message
from rtpose_core.messages.typestore import Message, make
from rtpose_core.people.body import Axes, Vector, body_box, body_points
from rtpose_core.people.posture import posture_of
from rtpose_core.people.skeleton import Joint, Person
from rtpose_core.topics import Topic

CLOUD_COLUMNS = ("x", "y", "z", "id")
CLASS_ID = "person"
DEVIATION_PER_SIGMA = math.sqrt(math.pi / 8)
"""For an error that is normal and alike along three axes, the standard deviation of each over the mean distance."""


def people_message(placed: PlacedPeople) -> Message:
    people = [
        _person_message(person, axes, placed.up) for person, axes in zip(placed.people, placed.facing, strict=True)
    ]
    return make(topics.PEOPLE.typename, header=header_message(placed.header), people=people)


def poses_message(placed: PlacedPeople) -> Message:
    poses = [
        _pose_message(person.joints[Joint.PELVIS], axes)
        for person, axes in zip(placed.people, placed.facing, strict=True)
    ]
    return make(topics.PEOPLE_POSES.typename, header=header_message(placed.header), poses=poses)


def body_cloud_message(placed: PlacedPeople) -> Message:
    """An empty room gives an empty cloud, so that a subscriber can tell it from a dead radar."""
    tables = [np.empty((0, len(CLOUD_COLUMNS)))]
    for person in placed.people:
        points = body_points(person.joints)
        tables.append(np.column_stack([points, np.full(len(points), person.id)]))
    return cloud_message(placed.header, CLOUD_COLUMNS, np.concatenate(tables))


def detections_message(placed: PlacedPeople) -> Message:
    header = header_message(placed.header)
    detections = [
        _detection_message(header, person, axes) for person, axes in zip(placed.people, placed.facing, strict=True)
    ]
    return make(topics.PEOPLE_DETECTIONS.typename, header=header, detections=detections)


MESSAGE_BUILDERS: dict[Topic, Callable[[PlacedPeople], Message]] = {
    topics.PEOPLE: people_message,
    topics.PEOPLE_POSES: poses_message,
    topics.PEOPLE_POINTS: body_cloud_message,
    topics.PEOPLE_DETECTIONS: detections_message,
}


def _person_message(person: Person, axes: Axes, up: Vector) -> Message:
    velocity = np.full(3, np.nan) if person.velocity is None else person.velocity
    sigma = np.full(len(Joint), np.nan) if person.sigma is None else person.sigma
    return make(
        "rtpose_msgs/msg/Person",
        id=int(person.id),
        score=float(person.score),
        pose=_pose_message(person.joints[Joint.PELVIS], axes),
        velocity=vector_message(velocity),
        posture=int(posture_of(person.joints, up)),
        joints=point_messages(person.joints),
        sigma=sigma.astype(np.float32),
    )


def _detection_message(header: Message, person: Person, axes: Axes) -> Message:
    """The box holds the whole body. The hypothesis has the pelvis, whose covariance is zero where it is unknown."""
    covariance = np.zeros((6, 6))
    if person.sigma is not None:
        covariance[:3, :3] = np.eye(3) * (DEVIATION_PER_SIGMA * person.sigma[Joint.PELVIS]) ** 2
    pelvis = _pose_message(person.joints[Joint.PELVIS], axes)
    result = make(
        "vision_msgs/msg/ObjectHypothesisWithPose",
        hypothesis=make("vision_msgs/msg/ObjectHypothesis", class_id=CLASS_ID, score=float(person.score)),
        pose=make("geometry_msgs/msg/PoseWithCovariance", pose=pelvis, covariance=covariance.ravel()),
    )
    centre_m, size_m = body_box(person.joints, axes)
    box = make("vision_msgs/msg/BoundingBox3D", center=_pose_message(centre_m, axes), size=vector_message(size_m))
    return make("vision_msgs/msg/Detection3D", header=header, results=[result], bbox=box, id=str(person.id))


def _pose_message(position_m: Vector, axes: Axes) -> Message:
    return pose_message(position_m, Rotation.from_matrix(axes).as_quat())
