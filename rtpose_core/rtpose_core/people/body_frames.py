"""A skeleton as the coordinate frames of REP-155, ROS's convention for humans."""

import numpy as np
from jaxtyping import Float64
from scipy.spatial.transform import Rotation

from rtpose_core.people.body import Joints, trunk_axes
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.tf_tree import TfSample

LINKS = {
    "waist": (Joint.PELVIS, Joint.PELVIS, Joint.THORAX),
    "torso": (Joint.THORAX, Joint.PELVIS, Joint.THORAX),
    "head": (Joint.HEAD, Joint.THORAX, Joint.HEAD),
    "l_shoulder": (Joint.LEFT_SHOULDER, Joint.LEFT_ELBOW, Joint.LEFT_SHOULDER),
    "l_elbow": (Joint.LEFT_ELBOW, Joint.LEFT_WRIST, Joint.LEFT_ELBOW),
    "l_wrist": (Joint.LEFT_WRIST, Joint.LEFT_WRIST, Joint.LEFT_ELBOW),
    "r_shoulder": (Joint.RIGHT_SHOULDER, Joint.RIGHT_ELBOW, Joint.RIGHT_SHOULDER),
    "r_elbow": (Joint.RIGHT_ELBOW, Joint.RIGHT_WRIST, Joint.RIGHT_ELBOW),
    "r_wrist": (Joint.RIGHT_WRIST, Joint.RIGHT_WRIST, Joint.RIGHT_ELBOW),
    "l_hip": (Joint.LEFT_HIP, Joint.LEFT_KNEE, Joint.LEFT_HIP),
    "l_knee": (Joint.LEFT_KNEE, Joint.LEFT_ANKLE, Joint.LEFT_KNEE),
    "l_ankle": (Joint.LEFT_ANKLE, Joint.LEFT_ANKLE, Joint.LEFT_KNEE),
    "r_hip": (Joint.RIGHT_HIP, Joint.RIGHT_KNEE, Joint.RIGHT_HIP),
    "r_knee": (Joint.RIGHT_KNEE, Joint.RIGHT_ANKLE, Joint.RIGHT_KNEE),
    "r_ankle": (Joint.RIGHT_ANKLE, Joint.RIGHT_ANKLE, Joint.RIGHT_KNEE),
}
"""For each link, the joint at its origin, and the two joints from and to which its z axis points.

So z points up each limb of someone who stands with hanging arms, as in the convention's model of a human.
"""


def body_frames(joints: Joints, body_id: str, parent: str, stamp_ns: int) -> list[TfSample]:
    """The frame `body_ID` in `parent`, which is the frame of the joints, and then each link in `body_ID`."""
    body = f"body_{body_id}"
    origin_m = (joints[Joint.LEFT_HIP] + joints[Joint.RIGHT_HIP]) / 2
    axes = trunk_axes(joints)
    body_quaternion = Rotation.from_matrix(axes).as_quat()
    frames = [TfSample(parent, body, stamp_ns, tuple(origin_m.tolist()), tuple(body_quaternion.tolist()))]

    in_body = (joints - origin_m) @ axes
    origins, starts, ends = np.array(list(LINKS.values())).T
    quaternions = _shortest_turns_from_z(in_body[ends] - in_body[starts])
    for name, position_m, quaternion in zip(LINKS, in_body[origins].tolist(), quaternions.tolist(), strict=True):
        frames.append(TfSample(body, f"{name}_{body_id}", stamp_ns, tuple(position_m), tuple(quaternion)))
    return frames


def _shortest_turns_from_z(directions: Float64[np.ndarray, "link 3"]) -> Float64[np.ndarray, "link 4"]:
    """Quaternions. Joints do not show how a limb is twisted about itself, so it gets no twist."""
    x, y, z = directions.T
    tilt_rad = np.arctan2(np.hypot(x, y), z)
    heading_rad = np.arctan2(y, x)
    turning_axes = np.column_stack([-np.sin(heading_rad), np.cos(heading_rad), np.zeros_like(x)])
    return Rotation.from_rotvec(tilt_rad[:, None] * turning_axes).as_quat()
