"""Motions for the other simulator: recorded clips, and poses that are made up from them.

None of this uses the product's own actions, which the shipped model was trained on. Everyone is at the origin and
faces along x, until `placed` moves them.
"""

import numpy as np
from jaxtyping import Float64
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from rtpose_core.people.skeleton import BONES, Joint, bone_lengths
from rtpose_core.rig.transforms import Mount, transformed
from rtpose_driver.simulator.people.motion import SAMPLE_RATE_HZ, Motion

Pose = Float64[np.ndarray, "15 3"]
Poses = Float64[np.ndarray, "time 15 3"]

STRIDE_SAMPLES = range(50, 85)
"""Two steps take 0.8 to 1.4 s."""
LOWEST_JOINT_M = 0.07
BREATH_M = 0.004
BREATH_HZ = 0.25
SWAY_M = 0.008
SWAY_HZ = (0.13, 0.21)
"""Forward, and sideways."""
CHEST = [Joint.THORAX, Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER]
SEATED_BONES = {
    Joint.LEFT_KNEE: (1, 0.15, -0.05),
    Joint.RIGHT_KNEE: (1, -0.15, -0.05),
    Joint.LEFT_ANKLE: (0.1, 0, -1),
    Joint.RIGHT_ANKLE: (-0.1, 0, -1),
    Joint.LEFT_WRIST: (1, -0.2, -0.3),
    Joint.RIGHT_WRIST: (1, 0.2, -0.3),
}
"""The direction of the bone that ends in each of these joints, for someone who sits with their hands on their lap."""


def sample_times_s(seconds: float) -> Float64[np.ndarray, " time"]:
    return np.arange(round(seconds * SAMPLE_RATE_HZ) + 1) / SAMPLE_RATE_HZ


def placed(poses: Poses, place_m: Float64[np.ndarray, "2"], heading_rad: float) -> Motion:
    """The poses, turned about the origin and then moved to that place on the floor."""
    return Motion("made up", poses).moved(Mount(xyz_m=(*place_m, 0), rpy_rad=(0, 0, heading_rad)).matrix)


def excerpt(clip: Motion, start_s: float, seconds: float, pace: float = 1) -> Poses:
    """A part of a clip in which the person stays in one place."""
    poses = clip.joints(start_s + pace * sample_times_s(seconds))
    left_x, left_y, _ = (poses[:, Joint.LEFT_HIP] - poses[:, Joint.RIGHT_HIP]).mean(axis=0)
    middle_m = poses[:, Joint.PELVIS].mean(axis=0) * [1, 1, 0]
    return _turned(poses - middle_m, yaw_rad=np.arctan2(left_x, left_y))


class Gait:
    """One stride of a recorded straight walk, which can be repeated along any path."""

    def __init__(self, walk: Motion) -> None:
        stride = _most_regular_stride(walk.samples)
        step_x, step_y, _ = stride[-1, Joint.PELVIS] - stride[0, Joint.PELVIS]
        stride = _turned(stride - stride[0, Joint.PELVIS] * [1, 1, 0], yaw_rad=-np.arctan2(step_y, step_x))
        # Taking out each joint's advance leaves a walk on the spot that ends as it began.
        shares = np.linspace(0, 1, len(stride))
        on_the_spot = stride[:-1] - shares[:-1, None, None] * (stride[-1] - stride[0])
        on_the_spot = gaussian_filter1d(on_the_spot, 1, axis=0, mode="wrap")
        length_m = np.hypot(step_x, step_y)
        self._pose_at = CubicSpline(shares * length_m, [*on_the_spot, on_the_spot[0]], bc_type="periodic")
        self.speed_mps = length_m * SAMPLE_RATE_HZ / len(on_the_spot)
        self.standing = _on_floor(_mixed(on_the_spot, np.ones(len(on_the_spot))))

    def straight(self, along_m: Float64[np.ndarray, " time"]) -> Poses:
        """A walk through these places on the x axis."""
        return self._pose_at(along_m) + along_m[:, None, None] * [1, 0, 0]

    def circling(self, radius_m: float, seconds: float, pace: float = 1) -> Poses:
        """A walk around the origin, to the left if the radius is positive."""
        along_m = pace * self.speed_mps * sample_times_s(seconds)
        poses = self._pose_at(along_m) - [0, radius_m, 0]
        headings_rad = along_m / radius_m % (2 * np.pi)
        return np.array([_turned(pose, yaw_rad=yaw) for pose, yaw in zip(poses, headings_rad, strict=True)])

    def arriving(self, seconds: float) -> Poses:
        """A walk that slows down in its last second, and ends at the origin."""
        times_s = sample_times_s(seconds)
        along_m = np.cumsum(self.speed_mps * np.minimum(seconds - times_s, 1)) / SAMPLE_RATE_HZ
        return self.straight(along_m - along_m[-1])


def seated(standing: Pose) -> Pose:
    bones = _bones(standing)
    for index, (_, joint) in enumerate(BONES):
        if joint in SEATED_BONES:
            direction = np.array(SEATED_BONES[joint])
            bones[index] = direction * np.linalg.norm(bones[index]) / np.linalg.norm(direction)
    return _on_floor(_joined(np.zeros(3), bones))


def laid_down(upright: Pose | Poses, *, on_side: bool, bed_m: float) -> Pose | Poses:
    """The same, lying on the back or the side, on a bed of that height."""
    tipping = Mount(xyz_m=(0, 0, 0), rpy_rad=(np.pi / 2, 0, 0) if on_side else (0, -np.pi / 2, 0))
    from_pelvis = upright - upright[..., Joint.PELVIS, None, :]
    return _on_floor(transformed(tipping.matrix, from_pelvis)) + np.array([0, 0, bed_m])


def changing(first: Pose, last: Pose, seconds: float) -> Poses:
    """A smooth change from one pose to another, in which the bones keep their lengths."""
    shares = (1 - np.cos(np.pi * sample_times_s(seconds) / seconds)) / 2
    return np.array([_mixed(np.array([first, last]), np.array([1 - share, share])) for share in shares])


def frozen(pose: Pose, seconds: float) -> Poses:
    return np.array([pose] * len(sample_times_s(seconds)))


def breathing(pose: Pose, seconds: float) -> Poses:
    """The chest rises and falls by millimetres, and the body sways, by about a centimetre at a standing head."""
    times_s = sample_times_s(seconds)
    poses = frozen(pose, seconds)
    forward = np.cross(pose[Joint.LEFT_SHOULDER] - pose[Joint.RIGHT_SHOULDER], pose[Joint.THORAX] - pose[Joint.PELVIS])
    breaths_m = BREATH_M * np.sin(2 * np.pi * BREATH_HZ * times_s)
    poses[:, CHEST] += breaths_m[:, None, None] * forward / np.linalg.norm(forward)
    sway_m = SWAY_M * np.sin(2 * np.pi * np.outer(times_s, SWAY_HZ))
    poses[..., :2] += sway_m[:, None] * (pose[:, 2:] - pose[:, 2].min())
    return poses


def _mixed(poses: Poses, weights: Float64[np.ndarray, " time"]) -> Pose:
    """A weighted mean of poses, with the mean lengths of their bones. A plain mean would shorten them."""
    mean = np.average(poses, axis=0, weights=weights)
    stretch = np.average(bone_lengths(poses), axis=0, weights=weights) / bone_lengths(mean)
    return _joined(mean[Joint.PELVIS], _bones(mean) * stretch[:, None])


def _most_regular_stride(poses: Poses) -> Poses:
    """The stretch of a walk whose last pose is most like its first."""
    from_pelvis = poses - poses[:, Joint.PELVIS, None]
    spans = [(start, start + length) for length in STRIDE_SAMPLES for start in range(len(poses) - length)]
    start, end = min(spans, key=lambda span: np.abs(from_pelvis[span[0]] - from_pelvis[span[1]]).sum())
    return poses[start : end + 1]


def _turned(poses: Pose | Poses, yaw_rad: float) -> Pose | Poses:
    return transformed(Mount(xyz_m=(0, 0, 0), rpy_rad=(0, 0, yaw_rad)).matrix, poses)


def _on_floor(poses: Pose | Poses) -> Pose | Poses:
    return poses + np.array([0, 0, LOWEST_JOINT_M - poses[..., 2].min()])


def _bones(pose: Pose) -> Float64[np.ndarray, "bone 3"]:
    return pose[BONES[:, 1]] - pose[BONES[:, 0]]


def _joined(pelvis_m: Float64[np.ndarray, "3"], bones: Float64[np.ndarray, "bone 3"]) -> Pose:
    pose = np.empty((len(Joint), 3))
    pose[Joint.PELVIS] = pelvis_m
    for (parent, child), bone in zip(BONES, bones, strict=True):
        pose[child] = pose[parent] + bone
    return pose
