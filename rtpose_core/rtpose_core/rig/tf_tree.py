"""Where a coordinate frame was at a given time, from the rig's own transforms and a robot's TF.

The live nodes and the commands share this, so a bag gives the same answer offline. It follows tf2: between two samples
the position is interpolated along a line and the rotation along an arc, and nothing is extrapolated.
"""

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, MutableMapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64
from scipy.spatial.transform import Rotation

from rtpose_core.rig.history import first_from, remember
from rtpose_core.rig.transforms import Transform

Matrix = Float64[np.ndarray, "4 4"]

MAX_MOVING_FRAMES = 1000
"""Frames come and go with tracked things. Beyond this many, the one that has been silent longest is forgotten."""
SAME_PLACE_M = 0.02
SAME_ANGLE_RAD = 0.02


class NoTransformError(Exception):
    """Its text says what is missing, or late."""


class TfSample(NamedTuple):
    """One transform of a TF message. It holds plain numbers, because a robot sends many and few are ever used."""

    parent: str
    child: str
    stamp_ns: int
    position_m: tuple[float, float, float]
    quaternion: tuple[float, float, float, float]
    """x, y, z, w."""
    is_static: bool = False

    def transform(self) -> Transform:
        return Transform(self.parent, self.child, _matrix(Rotation.from_quat(self.quaternion), self.position_m))

    def renamed(self, new_name: Callable[[str], str]) -> "TfSample":
        return self._replace(parent=new_name(self.parent), child=new_name(self.child))


class _Movement:
    """The recent samples of one frame, in the order of their stamps."""

    def __init__(self, parent: str) -> None:
        self.parent = parent
        self._samples: list[TfSample] = []

    def add(self, sample: TfSample) -> None:
        remember(self._samples, sample)

    def matrix_at(self, stamp_ns: int) -> Matrix:
        first = self._samples[0]
        last = self._samples[-1]
        name = f"the transform from {self.parent} to {last.child}"
        if stamp_ns > last.stamp_ns:
            late_s = (stamp_ns - last.stamp_ns) / 1e9
            raise NoTransformError(f"{name} is late: its newest is {late_s:.2f} s older than the radar's frame")
        if stamp_ns < first.stamp_ns:
            early_s = (first.stamp_ns - stamp_ns) / 1e9
            raise NoTransformError(f"{name} begins {early_s:.2f} s after the radar's frame")
        index = first_from(self._samples, stamp_ns)
        after = self._samples[index]
        if after.stamp_ns == stamp_ns:
            return after.transform().matrix
        return _interpolated(self._samples[index - 1], after, stamp_ns)


Links = Mapping[str, Transform | _Movement]
"""How each frame hangs on its parent, by the frame's name."""
MutableLinks = MutableMapping[str, Transform | _Movement]


class TfTree:
    """The rig's transforms and those from TF, as one tree. It is not safe for threads."""

    def __init__(self) -> None:
        self._of_rig: dict[str, Transform | _Movement] = {}
        self._static: dict[str, Transform | _Movement] = {}
        self._moving: dict[str, Transform | _Movement] = {}
        self._of_tf = ChainMap(self._static, self._moving)
        self._rig_wins = True

    def set_rig(self, transforms: Iterable[Transform], *, rig_wins: bool = True) -> None:
        """`rig_wins` says whose word counts for a frame that both the rig and TF place."""
        self._of_rig = {transform.child: transform for transform in transforms}
        self._rig_wins = rig_wins

    def add(self, samples: Iterable[TfSample]) -> None:
        for sample in samples:
            if sample.is_static:
                self._static[sample.child] = sample.transform()
            else:
                self._add_moving(sample)

    def _add_moving(self, sample: TfSample) -> None:
        self._static.pop(sample.child, None)
        movement = self._moving.pop(sample.child, None)  # it is put back at the end, so the first is the stalest
        if not isinstance(movement, _Movement) or movement.parent != sample.parent:
            movement = _Movement(sample.parent)
        movement.add(sample)
        self._moving[sample.child] = movement
        if len(self._moving) > MAX_MOVING_FRAMES:
            del self._moving[next(iter(self._moving))]

    def is_settled_by_rig(self, source: str, target: str) -> bool:
        """Whether the rig's own transforms lead from one frame to the other, and TF has no say."""
        return self._rig_wins and _common_ancestor(self._of_rig, source, target) is not None

    def pose(self, source: str, target: str, stamp_ns: int) -> Matrix:
        """The matrix that takes points from the frame `source` to `target` at that time, or `NoTransformError`."""
        return self._pose_through(self._of_tf, source, target, stamp_ns, "transform")

    def fixed_pose(self, source: str, target: str) -> Matrix:
        """`pose`, for two frames that must not move against each other. Only the rig and /tf_static count."""
        return self._pose_through(self._static, source, target, 0, "fixed transform")

    def _pose_through(self, of_tf: MutableLinks, source: str, target: str, stamp_ns: int, kind: str) -> Matrix:
        rig_first = ChainMap(self._of_rig, of_tf)
        tf_first = ChainMap(of_tf, self._of_rig)
        # The second choice serves where TF hangs the radar on another tree than the rig does.
        for links in (rig_first, tf_first) if self._rig_wins else (tf_first, rig_first):
            pose = _pose(links, source, target, stamp_ns)
            if pose is not None:
                return pose
        above = " and ".join(_lineage(rig_first, source)[1:]) or "no other frame"
        raise NoTransformError(f"no {kind} leads from {source} to {target}; {source} hangs under {above}")

    def overruled(self, frame: str, stamp_ns: int) -> str:
        """How TF places this frame of the rig elsewhere than the rig does. Empty unless it does, and the rig wins."""
        own = self._of_rig.get(frame)
        if not self._rig_wins or not isinstance(own, Transform):
            return ""
        try:
            by_tf = _pose(self._of_tf, frame, own.parent, stamp_ns)
        except NoTransformError:
            return ""
        if by_tf is None:
            return ""
        distance_m = np.linalg.norm(by_tf[:3, 3] - own.matrix[:3, 3])
        angle_rad = Rotation.from_matrix(by_tf[:3, :3].T @ own.matrix[:3, :3]).magnitude()
        if distance_m < SAME_PLACE_M and angle_rad < SAME_ANGLE_RAD:
            return ""
        return (
            f"TF and the rig place {frame} {distance_m:.2f} m and {np.degrees(angle_rad):.0f} degrees apart "
            f"in {own.parent}, and the rig's place is used"
        )


def _pose(links: Links, source: str, target: str, stamp_ns: int) -> Matrix | None:
    """Only the links between the two frames are asked. So a late `map` does not hold up `odom`."""
    ancestor = _common_ancestor(links, source, target)
    if ancestor is None:
        return None
    return np.linalg.inv(_pose_in(links, target, ancestor, stamp_ns)) @ _pose_in(links, source, ancestor, stamp_ns)


def _pose_in(links: Links, frame: str, ancestor: str, stamp_ns: int) -> Matrix:
    matrix = np.eye(4)
    while frame != ancestor:
        link = links[frame]
        step = link.matrix if isinstance(link, Transform) else link.matrix_at(stamp_ns)
        matrix = step @ matrix
        frame = link.parent
    return matrix


def _common_ancestor(links: Links, source: str, target: str) -> str | None:
    above_target = _lineage(links, target)
    return next((frame for frame in _lineage(links, source) if frame in above_target), None)


def _lineage(links: Links, frame: str) -> list[str]:
    """The frame, its parent, and so on. It ends at the root, or where a faulty tree closes a ring."""
    lineage = [frame]
    while frame in links and links[frame].parent not in lineage:
        frame = links[frame].parent
        lineage.append(frame)
    return lineage


def _interpolated(before: TfSample, after: TfSample, stamp_ns: int) -> Matrix:
    share = (stamp_ns - before.stamp_ns) / (after.stamp_ns - before.stamp_ns)
    position_m = (1 - share) * np.array(before.position_m) + share * np.array(after.position_m)
    start = Rotation.from_quat(before.quaternion)
    turn = start.inv() * Rotation.from_quat(after.quaternion)
    return _matrix(start * Rotation.from_rotvec(share * turn.as_rotvec()), position_m)


def _matrix(rotation: Rotation, position_m: Iterable[float]) -> Matrix:
    matrix = np.eye(4)
    matrix[:3, :3] = rotation.as_matrix()
    matrix[:3, 3] = tuple(position_m)
    return matrix
