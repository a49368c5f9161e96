"""The body around a skeleton: which way it faces, and the room that it takes.

Axes are the columns of a rotation matrix: forward, left and up.
"""

from functools import cache

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.skeleton import BONES, Joint

Joints = Float64[np.ndarray, "15 3"]
Vector = Float64[np.ndarray, "3"]
Axes = Float64[np.ndarray, "3 3"]

LIMB_RADIUS_M = 0.06
BONE_RADII_M = {Joint.THORAX: 0.15, Joint.HEAD: 0.1, Joint.LEFT_KNEE: 0.08, Joint.RIGHT_KNEE: 0.08}
"""The bones that are thicker than `LIMB_RADIUS_M`, each by the joint at its outer end."""
POINTS_PER_RADIUS_M = 600
"""So the trunk gets 90 points and a forearm 36. Seen from above, that leaves no hole in a costmap of 5 cm cells."""
ON_ITS_SIDE = 0.9
"""A body whose left points up or down by more than this (the sine of 64 degrees) lies on its side."""


def facing_axes(joints: Joints, up: Vector) -> Axes:
    """Upright axes whose x is the level direction that the body faces. `up` is the unit vector against gravity.

    That direction is square to the shoulders and hips, so it also holds for someone who bends over.
    """
    left = _left(joints)
    if abs(left @ up) > ON_ITS_SIDE:
        chest_direction = trunk_axes(joints)[:, 0]
        left = np.cross(up, chest_direction)
    return _axes(up, left)


def trunk_axes(joints: Joints) -> Axes:
    """Axes that lean with the trunk: x points out of the chest, and z toward the head."""
    return _axes(joints[Joint.THORAX] - joints[Joint.PELVIS], _left(joints))


def body_points(joints: Joints) -> Float64[np.ndarray, "point 3"]:
    """Points spread over the trunk, head and limbs of an adult's thickness. Every body gets the same number."""
    joint_weights, offsets_m = _point_pattern()
    return joint_weights @ joints + offsets_m


def body_box(joints: Joints, axes: Axes) -> tuple[Vector, Vector]:
    """The centre and the size of the smallest box along these axes that holds the `body_points`."""
    along_axes = body_points(joints) @ axes
    least = along_axes.min(axis=0)
    most = along_axes.max(axis=0)
    return axes @ (least + most) / 2, most - least


def _left(joints: Joints) -> Vector:
    across_shoulders = joints[Joint.LEFT_SHOULDER] - joints[Joint.RIGHT_SHOULDER]
    across_hips = joints[Joint.LEFT_HIP] - joints[Joint.RIGHT_HIP]
    return _unit(across_shoulders + across_hips, otherwise=np.array([0.0, 1, 0]))


def _axes(up: Vector, roughly_left: Vector) -> Axes:
    """Joints that coincide give no direction. They still get valid axes, since a NaN would harm subscribers."""
    up = _unit(up, otherwise=np.array([0.0, 0, 1]))
    any_other_axis = np.eye(3)[np.abs(up).argmin()]
    any_forward = any_other_axis - (any_other_axis @ up) * up
    forward = _unit(np.cross(roughly_left, up), otherwise=any_forward / np.linalg.norm(any_forward))
    return np.column_stack([forward, np.cross(up, forward), up])


def _unit(vector: Vector, otherwise: Vector) -> Vector:
    length = np.linalg.norm(vector)
    return vector / length if length > 1e-6 else otherwise


@cache
def _point_pattern() -> tuple[Float64[np.ndarray, "point 15"], Float64[np.ndarray, "point 3"]]:
    """Each point is a place on a bone, given as weights of the joints, plus an offset of that bone's radius."""
    all_weights = []
    all_offsets_m = []
    for inner, outer in BONES:
        radius_m = BONE_RADII_M.get(Joint(outer), LIMB_RADIUS_M)
        count = round(POINTS_PER_RADIUS_M * radius_m)
        along_bone = np.linspace(0, 1, count)
        weights = np.zeros((count, len(Joint)))
        weights[:, inner] = 1 - along_bone
        weights[:, outer] = along_bone
        all_weights.append(weights)
        all_offsets_m.append(radius_m * _scattered_directions(count))
    return np.concatenate(all_weights), np.concatenate(all_offsets_m)


def _scattered_directions(count: int) -> Float64[np.ndarray, "direction 3"]:
    """Unit vectors, of which any few in a row already point all around. Irrational steps never repeat."""
    steps = np.arange(count)
    z = 2 * (steps * np.sqrt(2) % 1) - 1
    angle_rad = steps * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - z**2)
    return np.column_stack([ring * np.cos(angle_rad), ring * np.sin(angle_rad), z])
