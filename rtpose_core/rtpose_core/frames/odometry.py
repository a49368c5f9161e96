"""From a robot's odometry to the radar's own twist at a frame's stamp. The pose node and the commands share this."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64
from numpy.typing import ArrayLike

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header
from rtpose_core.frames.twist import RadarTwist
from rtpose_core.rig.history import first_from, remember
from rtpose_core.rig.tf_tree import Matrix, NoTransformError, TfSample

Vector = tuple[float, float, float]
Twist = Float64[np.ndarray, "2 3"]
"""The linear velocity of a coordinate frame in m/s, and its angular velocity in rad/s, along its own axes."""

MAX_AGE_NS = 250_000_000
"""A sample that is further than this from a frame's stamp says too little about that frame."""
OTHER_CLOCK_NS = 10**9
"""Samples that go on arriving this far from the radar's stamps are not just late."""
MAX_SPEED = 1000
"""In m/s or rad/s. A greater number is no measurement."""


class OdometrySample(NamedTuple):
    """One nav_msgs/Odometry. Its pose is that of `child` in `parent`, and its twist is along the axes of `child`."""

    stamp_ns: int
    parent: str
    child: str
    position_m: Vector
    quaternion: tuple[float, float, float, float]
    """x, y, z, w."""
    linear_mps: Vector
    angular_radps: Vector

    def tf_sample(self) -> TfSample:
        return TfSample(self.parent, self.child, self.stamp_ns, self.position_m, self.quaternion)


def radar_twist(twist: Twist, radar_to_frame: Matrix) -> RadarTwist:
    """The twist of a radar that is fixed to the frame that has `twist`. Turning swings it around the origin."""
    linear_mps, angular_radps = twist
    to_radar_axes = radar_to_frame[:3, :3].T
    lever_m = radar_to_frame[:3, 3]
    return RadarTwist(to_radar_axes @ (linear_mps + np.cross(angular_radps, lever_m)), to_radar_axes @ angular_radps)


def checked_twist(given: ArrayLike) -> Twist:
    """The twist that a program gave as plain numbers."""
    try:
        twist = np.array(given, float)
    except (TypeError, ValueError):
        twist = np.empty(0)
    if twist.shape != (2, 3) or not _is_measured(twist):
        raise InputError(
            f"odometry is {given!r}; give ((vx, vy, vz), (wx, wy, wz)) of base_link in m/s and rad/s, "
            f"each finite and at most {MAX_SPEED}, or None"
        )
    return twist


def _is_measured(twist: Twist) -> bool:
    return bool((np.abs(twist) <= MAX_SPEED).all())  # this is false for NaN too


class _UnusableError(Exception):
    """Its text says what is wrong with the odometry."""


class OdometryHistory:
    """The recent samples of one topic. It never waits for a sample, and it is not safe for threads."""

    def __init__(self, fixed_pose: Callable[[str, str], Matrix]) -> None:
        """`fixed_pose` is that of a `TfTree`."""
        self.fault = ""
        """Why the latest frame got no twist. Empty if it got one."""
        self._fixed_pose = fixed_pose
        self._samples: list[OdometrySample] = []
        self._latest_arrival_ns: int | None = None
        """The stamp of the latest frame before which a sample came, on the radar's clock."""
        self._has_new_samples = False

    @property
    def is_empty(self) -> bool:
        return not self._samples

    def add(self, samples: Iterable[OdometrySample]) -> None:
        for sample in samples:
            remember(self._samples, sample)
            self._has_new_samples = True

    def twist_at(self, header: Header) -> RadarTwist | None:
        """The twist for the radar frame with this header, or None, and then `fault` says why.

        It is interpolated between the samples on both sides. If only one of them is near enough, that one holds.
        """
        if self._has_new_samples:
            self._latest_arrival_ns = header.stamp_ns
            self._has_new_samples = False
        try:
            samples = self._samples_around(header.stamp_ns)
            twists = [self._of_radar(sample, header.frame_id) for sample in samples]
        except _UnusableError as error:
            self.fault = str(error)
            return None
        self.fault = ""
        if len(samples) == 1:
            return twists[0]
        before, after = samples
        share = (header.stamp_ns - before.stamp_ns) / (after.stamp_ns - before.stamp_ns)
        return RadarTwist(*((1 - share) * np.array(twists[0]) + share * np.array(twists[1])))

    def _samples_around(self, stamp_ns: int) -> list[OdometrySample]:
        if not self._samples:
            raise _UnusableError("it is silent")
        after = first_from(self._samples, stamp_ns + 1)
        neighbours = self._samples[max(after - 1, 0) : after + 1]
        if neighbours[0].stamp_ns == stamp_ns:
            return neighbours[:1]
        near = [sample for sample in neighbours if abs(sample.stamp_ns - stamp_ns) <= MAX_AGE_NS]
        if not near:
            raise _UnusableError(self._why_far(neighbours[0], stamp_ns))
        return near

    def _why_far(self, sample: OdometrySample, stamp_ns: int) -> str:
        assert self._latest_arrival_ns is not None
        age_ns = stamp_ns - sample.stamp_ns
        distance = f"{abs(age_ns) / 1e9:.2f} s {'older' if age_ns > 0 else 'newer'} than the radar's frame"
        is_arriving = abs(stamp_ns - self._latest_arrival_ns) <= OTHER_CLOCK_NS
        was_far_when_it_came = abs(self._latest_arrival_ns - self._samples[-1].stamp_ns) > OTHER_CLOCK_NS
        if is_arriving and was_far_when_it_came:
            return f"it is on another clock: its stamps are {distance}. Check use_sim_time, and both drivers' stamps"
        if age_ns > 0:
            return f"it is stale: its last message is {distance}"
        return f"it begins later: its first message is {distance}"

    def _of_radar(self, sample: OdometrySample, radar_frame: str) -> RadarTwist:
        twist = np.array([sample.linear_mps, sample.angular_radps])
        if not _is_measured(twist):
            raise _UnusableError(f"its twist is not finite, or is over {MAX_SPEED} m/s or rad/s")
        if not sample.child:
            raise _UnusableError("its child_frame_id is empty, so the axes of its twist are unknown")
        try:
            return radar_twist(twist, self._fixed_pose(radar_frame, sample.child))
        except NoTransformError as error:
            raise _UnusableError(
                f"its child_frame_id is {sample.child}, and {error}. Link the two on /tf_static, "
                f"or set base_frame to {sample.child} if that is on the floor"
            ) from None
