"""What a ray hits first. LiDAR, cameras and radar shadows all ask this."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Float64, UInt8

from rtpose_core.compute.parallel import leaf_kernel


class Solids(NamedTuple):
    """A capsule is two end points and a radius. A box is its low and high corners, and may hold the viewer."""

    capsules: Float64[np.ndarray, "capsule 7"]
    capsule_colours: Float64[np.ndarray, "capsule rgb"]
    boxes: Float64[np.ndarray, "box 2 3"]
    box_colours: Float64[np.ndarray, "box rgb"]


class Hits(NamedTuple):
    distance_m: Float32[np.ndarray, "row column"]
    colour: UInt8[np.ndarray, "row column rgb"]


def cast(origin: Float64[np.ndarray, "3"], rays: Float32[np.ndarray, "row column 3"], solids: Solids) -> Hits:
    """Rays are unit vectors. A miss is `FAR_M` away."""
    hits = Hits(np.full(rays.shape[:2], FAR_M, np.float32), np.full(rays.shape, SKY, np.uint8))
    draw_boxes(origin, rays, solids.boxes, solids.box_colours, *hits)
    draw_capsules(origin, rays, solids.capsules, solids.capsule_colours, *hits)
    return hits


FAR_M = 1000.0
SKY = (190, 210, 235)


@leaf_kernel
def draw_capsules(
    origin: np.ndarray,
    rays: np.ndarray,
    capsules: np.ndarray,
    colours: np.ndarray,
    distance: np.ndarray,
    picture: np.ndarray,
) -> None:
    for c in range(len(capsules)):
        ax, ay, az = capsules[c, 0] - origin[0], capsules[c, 1] - origin[1], capsules[c, 2] - origin[2]
        bx, by, bz = capsules[c, 3] - capsules[c, 0], capsules[c, 4] - capsules[c, 1], capsules[c, 5] - capsules[c, 2]
        radius, bb, ab = capsules[c, 6], bx * bx + by * by + bz * bz + 1e-12, ax * bx + ay * by + az * bz
        aa = ax * ax + ay * ay + az * az
        for i in range(rays.shape[0]):
            for j in range(rays.shape[1]):
                x, y, z = rays[i, j, 0], rays[i, j, 1], rays[i, j, 2]
                ra, rb = x * ax + y * ay + z * az, x * bx + y * by + z * bz
                # The point of the axis that is nearest the ray decides between a hit and a miss.
                across = bb - rb * rb + 1e-12
                along = (ra * rb - ab) / across
                end = min(max(along, 0.0), 1.0)
                miss = aa + 2 * end * ab + end * end * bb - (ra + end * rb) ** 2
                if miss >= radius * radius:
                    continue
                # Where it enters the endless cylinder; past an end, it meets that end's sphere instead.
                gap = aa + 2 * along * ab + along * along * bb - (ra + along * rb) ** 2
                entry = ra + along * rb - np.sqrt(max(radius * radius - gap, 0.0) * bb / across)
                end = min(max((entry * rb - ab) / bb, 0.0), 1.0)
                centre = ra + end * rb
                depth = np.sqrt(max(radius * radius - (aa + 2 * end * ab + end * end * bb - centre * centre), 0.0))
                if 0 < centre - depth < distance[i, j]:
                    distance[i, j] = centre - depth
                    for k in range(3):
                        picture[i, j, k] = colours[c, k] * (0.35 + 0.65 * depth / radius)


@leaf_kernel
def draw_boxes(
    origin: np.ndarray,
    rays: np.ndarray,
    boxes: np.ndarray,
    colours: np.ndarray,
    distance: np.ndarray,
    picture: np.ndarray,
) -> None:
    for i in range(rays.shape[0]):
        for j in range(rays.shape[1]):
            for b in range(len(boxes)):
                enter, leave, enter_face, leave_face = -FAR_M, 10 * FAR_M, 0, 0
                for k in range(3):
                    slope = 1 / (rays[i, j, k] + 1e-12)
                    low, high = (boxes[b, 0, k] - origin[k]) * slope, (boxes[b, 1, k] - origin[k]) * slope
                    if min(low, high) > enter:
                        enter, enter_face = min(low, high), k
                    if max(low, high) < leave:
                        leave, leave_face = max(low, high), k
                reach, face = (enter, enter_face) if enter > 0 else (leave, leave_face)
                if enter < leave and 0 < reach < distance[i, j]:
                    distance[i, j] = reach
                    for k in range(3):
                        picture[i, j, k] = colours[b, k] * (0.9 - 0.15 * face + 0.1 * abs(rays[i, j, face]))
