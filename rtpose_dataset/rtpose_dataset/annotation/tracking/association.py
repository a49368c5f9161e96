"""Which of a frame's 2D detections and LiDAR boxes are the same person. Everything is in the base frame."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float64

from rtpose_core.people.skeleton import MIRRORED, Joint
from rtpose_core.rig.lens import Lens
from rtpose_dataset.lidar.people import Box

TRUNK_JOINTS = [Joint.LEFT_HIP, Joint.RIGHT_HIP, Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER, Joint.HEAD]
USUAL_SPANS_M = {
    (Joint.LEFT_HIP, Joint.LEFT_SHOULDER): 0.48,
    (Joint.RIGHT_HIP, Joint.RIGHT_SHOULDER): 0.48,
    (Joint.LEFT_HIP, Joint.LEFT_KNEE): 0.42,
    (Joint.RIGHT_HIP, Joint.RIGHT_KNEE): 0.42,
    (Joint.LEFT_KNEE, Joint.LEFT_ANKLE): 0.42,
    (Joint.RIGHT_KNEE, Joint.RIGHT_ANKLE): 0.42,
    (Joint.LEFT_SHOULDER, Joint.LEFT_ELBOW): 0.29,
    (Joint.RIGHT_SHOULDER, Joint.RIGHT_ELBOW): 0.29,
}
"""How far apart two joints usually are. Their size in an image tells the person's distance."""
SPAN_JOINTS = np.array(list(USUAL_SPANS_M))
SPAN_LENGTHS_M = np.array(list(USUAL_SPANS_M.values()))

MIN_DEPTH_M = 0.5
MAX_DEPTH_M = 20.0
SIZE_ERROR_SHARE = 0.13
AXIS_ERROR_M = 0.15
RAY_ERROR_RAD = 0.005
MAX_MISS_M = 0.1
"""The rays of two cameras that pass each other farther apart than this are not of one person."""

# Costs are in standard deviations. The rewards make a larger group cheaper than its parts.
MAX_COST = 3.5
STILL_BOX_COST = 0.7
STEREO_REWARD = 6.0
BOX_REWARD = 4.0

Place = Float64[np.ndarray, "2"]
"""A point on the floor plan."""


class Detection(NamedTuple):
    """One person in one camera's image, as a ray toward each joint."""

    side: int
    """The camera's index in `SIDES`."""
    origin: Float64[np.ndarray, "3"]
    rays: Float64[np.ndarray, "15 3"]
    confidence: Float64[np.ndarray, "15"]

    @classmethod
    def of(
        cls, side: int, joints: Float64[np.ndarray, "15 x_y_confidence=3"], lens: Lens, pose: Float64[np.ndarray, "4 4"]
    ) -> "Detection":
        rays = lens.rays(joints[:, :2]) @ pose[:3, :3].T
        return cls(side, pose[:3, 3], rays / np.linalg.norm(rays, axis=1, keepdims=True), joints[:, 2])

    @property
    def visible(self) -> Bool[np.ndarray, "15"]:
        return self.confidence > 0


class Instance(NamedTuple):
    """A person in one frame, or something that only the LiDAR sees."""

    detections: tuple[Detection, ...]
    box: Box | None
    place: Place
    miss_rad: float | None = None
    """The angle by which the two cameras' rays pass each other."""

    @property
    def has_measured_depth(self) -> bool:
        """Whether a camera and a second sensor see it. Otherwise a person's distance is only guessed from size."""
        if self.box is None:
            return len(self.detections) >= 2
        return len(self.detections) >= 1

    @property
    def is_moving(self) -> bool:
        """Whether the LiDAR sees it move."""
        return self.box is not None and self.box.moving


class PlaceEstimate(NamedTuple):
    """Where cameras put a person. It is uncertain mostly along the line of sight."""

    place: Place
    line_of_sight: Float64[np.ndarray, "2"]
    depth_error_m: float

    def across_m(self, place: Place) -> float:
        """The signed distance of a place from the line of sight."""
        offset_m = place - self.place
        return float(offset_m[0] * self.line_of_sight[1] - offset_m[1] * self.line_of_sight[0])

    def cost(self, place: Place) -> float:
        """How many standard deviations a place is from this estimate."""
        along = (place - self.place) @ self.line_of_sight / np.hypot(self.depth_error_m, AXIS_ERROR_M)
        return float(np.hypot(along, self.across_m(place) / AXIS_ERROR_M))


class _Group(NamedTuple):
    """Detections, and perhaps a box, that may be one person. Both are given by their indices."""

    cost: float
    detections: tuple[int, ...]
    estimate: PlaceEstimate
    miss_rad: float | None = None
    box: int | None = None


def associate(detections: Sequence[Detection], boxes: Sequence[Box]) -> list[Instance]:
    """Group them greedily, the cheapest group first. Each detection and each box ends in exactly one instance."""
    candidates = []
    for group in _camera_groups(detections):
        candidates.append(group)
        candidates += _with_each_near_box(group, boxes)

    instances = []
    used_detections: set[int] = set()
    used_boxes: set[int] = set()
    for group in sorted(candidates, key=lambda group: group.cost):
        if group.box in used_boxes or not used_detections.isdisjoint(group.detections):
            continue
        used_detections.update(group.detections)
        members = tuple(detections[index] for index in group.detections)
        if group.box is None:
            instances.append(Instance(members, None, group.estimate.place, group.miss_rad))
        else:
            used_boxes.add(group.box)
            instances.append(Instance(members, boxes[group.box], boxes[group.box].place, group.miss_rad))
    return instances + [Instance((), box, box.place) for index, box in enumerate(boxes) if index not in used_boxes]


def _camera_groups(detections: Sequence[Detection]) -> list[_Group]:
    """Each detection alone, and each pair from two cameras whose rays meet at a distance that suits their size."""
    by_size = [place_by_size(detection) for detection in detections]
    groups = [_Group(0.0, (index,), estimate) for index, estimate in enumerate(by_size)]
    for first, second in combinations(range(len(detections)), 2):
        if detections[first].side == detections[second].side:
            continue
        match = _triangulated(detections[first], detections[second])
        if match is None:
            continue
        size_cost = min(by_size[first].cost(match.estimate.place), by_size[second].cost(match.estimate.place))
        if size_cost < MAX_COST:
            cost = 4 * match.miss_m / MAX_MISS_M + size_cost / 2 - STEREO_REWARD
            groups.append(_Group(cost, (first, second), match.estimate, match.miss_rad))
    return groups


def _with_each_near_box(group: _Group, boxes: Sequence[Box]) -> list[_Group]:
    groups = []
    for index, box in enumerate(boxes):
        box_cost = group.estimate.cost(box.place)
        if not box.moving:
            box_cost += STILL_BOX_COST
        if box_cost < MAX_COST:
            groups.append(group._replace(cost=group.cost + box_cost - BOX_REWARD, box=index))
    return groups


def place_by_size(detection: Detection) -> PlaceEstimate:
    """Where a person of the usual size would look like this."""
    starts, ends = SPAN_JOINTS.T
    is_visible = detection.visible[starts] & detection.visible[ends]
    if is_visible.any():
        angles_rad = np.linalg.norm(detection.rays[starts] - detection.rays[ends], axis=1)
        # Most spans are foreshortened, so one of those that look largest is taken.
        inverse_depth = np.percentile((angles_rad / SPAN_LENGTHS_M)[is_visible], 70)
        depth_m = float(np.clip(1 / (inverse_depth + 1e-9), MIN_DEPTH_M, MAX_DEPTH_M))
    else:
        depth_m = (MIN_DEPTH_M + MAX_DEPTH_M) / 4
    error_m = depth_m * SIZE_ERROR_SHARE
    if is_visible.sum() < 3:
        error_m *= 3
    return _estimate_at(detection, depth_m, error_m)


def _estimate_at(detection: Detection, depth_m: float, error_m: float) -> PlaceEstimate:
    """The place at this depth toward the trunk, or toward the other joints if the trunk is hidden."""
    joints = detection.visible & np.isin(np.arange(len(Joint)), TRUNK_JOINTS)
    if not joints.any():
        joints = detection.visible
    direction = detection.rays[joints].mean(axis=0)[:2]
    return PlaceEstimate(detection.origin[:2] + depth_m * direction, direction / np.linalg.norm(direction), error_m)


def epipolar_misses_rad(
    first: Detection, other_origin: Float64[np.ndarray, "3"], other_rays: Float64[np.ndarray, "15 3"]
) -> Float64[np.ndarray, "15"]:
    """The signed angle by which each ray of another camera misses the plane of the first's ray and the baseline."""
    normals = np.cross(first.rays, other_origin - first.origin)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9
    return (other_rays * normals).sum(axis=1)


class _StereoMatch(NamedTuple):
    estimate: PlaceEstimate
    miss_m: float
    miss_rad: float


def _triangulated(first: Detection, second: Detection) -> _StereoMatch | None:
    """Where the rays of two cameras meet, or None if they do not.

    Detectors swap left and right. So a joint may also meet its opposite, and depths come from midpoints of pairs.
    """
    in_both = first.visible & second.visible
    if in_both.sum() < 3:
        return None
    misses_rad = np.abs(epipolar_misses_rad(first, second.origin, second.rays))
    swapped_misses_rad = np.abs(epipolar_misses_rad(first, second.origin, second.rays[MIRRORED]))
    swapped_misses_rad[~second.visible[MIRRORED]] = np.inf

    with_opposite = in_both & in_both[MIRRORED]
    if with_opposite.sum() >= 3:
        first_rays = (first.rays + first.rays[MIRRORED])[with_opposite] / 2
        second_rays = (second.rays + second.rays[MIRRORED])[with_opposite] / 2
    else:
        first_rays = first.rays[in_both]
        second_rays = second.rays[in_both]
    normals = np.cross(first_rays, second_rays)
    sines = np.linalg.norm(normals, axis=1) + 1e-9
    depths_m = (np.cross(second.origin - first.origin, second_rays) * normals).sum(axis=1) / sines**2
    depth_m = float(np.median(depths_m))

    miss_m = float(np.percentile(np.minimum(misses_rad, swapped_misses_rad)[in_both], 60)) * depth_m
    if not MIN_DEPTH_M < depth_m < MAX_DEPTH_M or miss_m > MAX_MISS_M:
        return None
    error_m = 0.1 + 2.5 * RAY_ERROR_RAD * depth_m / float(np.median(sines)) / np.sqrt(len(sines))
    return _StereoMatch(_estimate_at(first, depth_m, error_m), miss_m, float(np.median(misses_rad[in_both])))
