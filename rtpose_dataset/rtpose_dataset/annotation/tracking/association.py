"""Which of a frame's 2D people and LiDAR boxes are the same person. Everything is in the base frame."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.skeleton import MIRRORED, Joint
from rtpose_core.rig.lens import Lens
from rtpose_dataset.lidar.people import Box

J = Joint
TRUNK = [J.LEFT_HIP, J.RIGHT_HIP, J.LEFT_SHOULDER, J.RIGHT_SHOULDER, J.HEAD]
SPANS = np.array([
    (J.LEFT_HIP, J.LEFT_SHOULDER, 0.48), (J.RIGHT_HIP, J.RIGHT_SHOULDER, 0.48), (J.LEFT_HIP, J.LEFT_KNEE, 0.42),
    (J.RIGHT_HIP, J.RIGHT_KNEE, 0.42), (J.LEFT_KNEE, J.LEFT_ANKLE, 0.42), (J.RIGHT_KNEE, J.RIGHT_ANKLE, 0.42),
    (J.LEFT_SHOULDER, J.LEFT_ELBOW, 0.29), (J.RIGHT_SHOULDER, J.RIGHT_ELBOW, 0.29),
])  # fmt: skip
"""Two joints, and how far apart they usually are. The least foreshortened tell a person's distance."""
SIZE_ERROR, AXIS_ERROR_M, RAY_ERROR_RAD = 0.13, 0.15, 0.005
MOST_MISS_M, MOST_COST = 0.1, 3.5
STILL_COST, PAIR_REWARD, BOX_REWARD = 0.7, 6.0, 4.0
DEPTHS_M = (0.5, 20.0)


class Figure(NamedTuple):
    """A person in one camera."""

    side: int
    origin: Float64[np.ndarray, "3"]
    rays: Float64[np.ndarray, "15 3"]
    confidence: Float64[np.ndarray, "15"]

    @classmethod
    def of(
        cls, side: int, joints: Float64[np.ndarray, "15 3"], lens: Lens, pose: Float64[np.ndarray, "4 4"]
    ) -> "Figure":
        rays = lens.rays(joints[:, :2]) @ pose[:3, :3].T
        return cls(side, pose[:3, 3], rays / np.linalg.norm(rays, axis=1, keepdims=True), joints[:, 2])


class Instance(NamedTuple):
    """Someone in one frame, or something that only the LiDAR sees."""

    figures: tuple[Figure, ...]
    box: Box | None
    place: Float64[np.ndarray, "2"]
    miss_rad: float | None = None
    """How far the two cameras' rays pass each other."""

    @property
    def anchored(self) -> bool:
        """Whether the distance is measured, and not guessed from size."""
        return len(self.figures) + (self.box is not None) >= 2


class Guess(NamedTuple):
    """A place on the floor plan, and its uncertainty along the line of sight."""

    place: np.ndarray
    along: np.ndarray
    error_m: float

    def across_m(self, place: np.ndarray) -> float:
        gap = place - self.place
        return float(gap[0] * self.along[1] - gap[1] * self.along[0])

    def cost(self, place: np.ndarray) -> float:
        along = (place - self.place) @ self.along / np.hypot(self.error_m, AXIS_ERROR_M)
        return float(np.hypot(along, self.across_m(place) / AXIS_ERROR_M))


def associated(views: Sequence[Sequence[Figure]], boxes: Sequence[Box]) -> list[Instance]:
    """Greedily, the best-fitting group first. What is left over stands alone."""
    figures = [figure for view in views for figure in view]
    sized = [by_size(figure) for figure in figures]
    groups: list[tuple[float, tuple[int, ...], Guess, float | None]] = [
        (0.0, (index,), guess, None) for index, guess in enumerate(sized)
    ]
    for first, second in combinations(range(len(figures)), 2):
        if figures[first].side != figures[second].side and (met := _by_stereo(figures[first], figures[second])):
            guess, miss_m, miss_rad = met
            size_cost = min(sized[index].cost(guess.place) for index in (first, second))
            if size_cost < MOST_COST:
                groups.append(
                    (4 * miss_m / MOST_MISS_M + size_cost / 2 - PAIR_REWARD, (first, second), guess, miss_rad)
                )

    options: list[tuple[float, tuple[int, ...], int | None, np.ndarray, float | None]] = []
    for (cost, members, guess, miss), (index, box) in product(groups, [(None, None), *enumerate(boxes)]):
        if box is None:
            options.append((cost, members, None, guess.place, miss))
        elif (misfit := guess.cost(box.place)) < MOST_COST - STILL_COST * (not box.moving):
            options.append(
                (cost + misfit + STILL_COST * (not box.moving) - BOX_REWARD, members, index, box.place, miss)
            )
    instances, used, taken = [], set[int](), set[int | None]()
    for _, members, index, place, miss in sorted(options, key=lambda option: option[0]):
        if used.isdisjoint(members) and (index is None or index not in taken):
            used, taken = used | set(members), taken | {index}
            instances.append(
                Instance(tuple(figures[i] for i in members), None if index is None else boxes[index], place, miss)
            )
    return instances + [Instance((), box, box.place) for index, box in enumerate(boxes) if index not in taken]


def _sight(figure: Figure) -> Float64[np.ndarray, "3"]:
    seen = figure.confidence > 0
    trunk = seen & np.isin(np.arange(len(J)), TRUNK)
    return figure.rays[trunk if trunk.any() else seen].mean(axis=0)


def _guess(figure: Figure, depth_m: float, error_m: float) -> Guess:
    sight = _sight(figure)[:2]
    return Guess(figure.origin[:2] + depth_m * sight, sight / np.linalg.norm(sight), error_m)


def by_size(figure: Figure) -> Guess:
    first, second = SPANS[:, :2].T.astype(int)
    seen = figure.confidence[first] * figure.confidence[second] > 0
    angles = np.linalg.norm(figure.rays[first] - figure.rays[second], axis=1)[seen] / SPANS[seen, 2]
    depth_m = float(np.clip(1 / (np.percentile(angles, 70) + 1e-9), *DEPTHS_M)) if seen.any() else np.mean(DEPTHS_M) / 2
    return _guess(figure, float(depth_m), float(depth_m) * SIZE_ERROR * (1 if seen.sum() > 2 else 3))


def _by_stereo(one: Figure, other: Figure) -> tuple[Guess, float, float] | None:
    """Detectors swap left and right, so a joint may also meet its mirror, and depths come from the middles of pairs."""
    baseline = other.origin - one.origin
    plane = np.cross(one.rays, baseline)
    plane /= np.linalg.norm(plane, axis=1, keepdims=True) + 1e-9
    straight, mirrored = (
        np.where(one.confidence * other.confidence[order] > 0, np.abs((other.rays[order] * plane).sum(axis=1)), np.nan)
        for order in (slice(None), MIRRORED)
    )
    if (both := np.isfinite(straight)).sum() < 3:
        return None
    paired = both & both[MIRRORED]
    first, second = (
        (f.rays + f.rays[MIRRORED])[paired] / 2 if paired.sum() > 2 else f.rays[both] for f in (one, other)
    )
    normals = np.cross(first, second)
    sines = np.linalg.norm(normals, axis=1) + 1e-9
    depth_m = float(np.median((np.cross(baseline, second) * normals).sum(axis=1) / sines**2))
    miss_m = float(np.percentile(np.fmin(straight, mirrored)[both], 60)) * depth_m
    if not DEPTHS_M[0] < depth_m < DEPTHS_M[1] or miss_m > MOST_MISS_M:
        return None
    error_m = 0.1 + 2.5 * RAY_ERROR_RAD * depth_m / float(np.median(sines)) / np.sqrt(len(sines))
    return _guess(one, depth_m, error_m), miss_m, float(np.median(straight[both]))
