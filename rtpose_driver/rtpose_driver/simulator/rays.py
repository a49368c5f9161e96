"""What a ray hits first. LiDAR, cameras and radar shadows all ask this."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Float64, UInt8

from rtpose_core.compute.parallel import leaf_kernel
from rtpose_core.rig.transforms import transformed
from rtpose_driver.simulator.geometry import Block

FAR_M = 1000.0
SKY = (190, 210, 235)
TINY = 1e-12
"""It keeps a divisor from being zero."""

Rays = Float32[np.ndarray, "row column 3"]
"""Unit vectors."""
NO_CAPSULES = np.empty((0, 7))


class Solids(NamedTuple):
    """A capsule is two end points and a radius. A box is its low and high corners, and may hold the viewer.

    Boxes never move. Capsules and blocks may.
    """

    capsules: Float64[np.ndarray, "capsule 7"]
    capsule_colours: Float64[np.ndarray, "capsule rgb"]
    boxes: Float64[np.ndarray, "box 2 3"]
    box_colours: Float64[np.ndarray, "box rgb"]
    blocks: tuple[Block, ...]
    block_colours: Float64[np.ndarray, "block rgb"]

    @classmethod
    def of(cls, colour: np.ndarray, capsules: np.ndarray = NO_CAPSULES, blocks: Sequence[Block] = ()) -> "Solids":
        """Capsules and blocks of one colour."""
        return cls(
            capsules=capsules,
            capsule_colours=np.full((len(capsules), 3), colour, dtype=float),
            boxes=np.empty((0, 2, 3)),
            box_colours=np.empty((0, 3)),
            blocks=tuple(blocks),
            block_colours=np.full((len(blocks), 3), colour, dtype=float),
        )

    @classmethod
    def joined(cls, parts: Sequence["Solids"]) -> "Solids":
        return cls(
            capsules=np.concatenate([part.capsules for part in parts]),
            capsule_colours=np.concatenate([part.capsule_colours for part in parts]),
            boxes=np.concatenate([part.boxes for part in parts]),
            box_colours=np.concatenate([part.box_colours for part in parts]),
            blocks=tuple(block for part in parts for block in part.blocks),
            block_colours=np.concatenate([part.block_colours for part in parts]),
        )

    def moved(self, matrix: Float64[np.ndarray, "4 4"]) -> "Solids":
        """With the capsules and the blocks shifted, and turned about the vertical."""
        ends_m = transformed(matrix, self.capsules[:, :6].reshape(-1, 2, 3))
        capsules = np.column_stack([ends_m.reshape(-1, 6), self.capsules[:, 6]])
        return self._replace(capsules=capsules, blocks=tuple(block.moved(matrix) for block in self.blocks))


class Hits(NamedTuple):
    """How far each ray gets, and the shaded colour of what it meets. Drawing a solid updates both in place."""

    distance_m: Float32[np.ndarray, "row column"]
    colour: UInt8[np.ndarray, "row column rgb"]

    @classmethod
    def of_nothing(cls, rays: Rays) -> "Hits":
        return cls(np.full(rays.shape[:2], FAR_M, np.float32), np.full(rays.shape, SKY, np.uint8))


def cast(origin: Float64[np.ndarray, "3"], rays: Rays, solids: Solids) -> Hits:
    """What the rays from this origin hit. A miss is `FAR_M` away."""
    hits = Hits.of_nothing(rays)
    draw_boxes(origin, rays, solids.boxes, solids.box_colours, *hits)
    draw_capsules(origin, rays, solids.capsules, solids.capsule_colours, *hits)
    for block, colour in zip(solids.blocks, solids.block_colours, strict=True):
        draw_block(origin, rays, block, colour, hits)
    return hits


def draw_block(origin: Float64[np.ndarray, "3"], rays: Rays, block: Block, colour: np.ndarray, hits: Hits) -> None:
    """In its own axes a block is a box, so the origin and the rays are turned into those."""
    own_origin = (origin - block.centre_m) @ block.rotation
    own_rays = rays @ block.rotation.astype(np.float32)
    box = np.array([-block.size_m / 2, block.size_m / 2])
    draw_boxes(own_origin, own_rays, box[None], colour[None], *hits)


@leaf_kernel
def draw_capsules(
    origin: np.ndarray,
    rays: np.ndarray,
    capsules: np.ndarray,
    colours: np.ndarray,
    distance: np.ndarray,
    picture: np.ndarray,
) -> None:
    """Update `distance` and `picture` wherever a ray meets a capsule before anything else.

    The vector a runs from the origin to a capsule's first end, b from there to its second, and r is the ray.
    Two letters together are a dot product.
    """
    for index in range(len(capsules)):
        capsule = capsules[index]
        ax, ay, az = capsule[0] - origin[0], capsule[1] - origin[1], capsule[2] - origin[2]
        bx, by, bz = capsule[3] - capsule[0], capsule[4] - capsule[1], capsule[5] - capsule[2]
        radius = capsule[6]
        aa = ax * ax + ay * ay + az * az
        ab = ax * bx + ay * by + az * bz
        bb = bx * bx + by * by + bz * bz + TINY
        for row in range(rays.shape[0]):
            for column in range(rays.shape[1]):
                rx, ry, rz = rays[row, column, 0], rays[row, column, 1], rays[row, column, 2]
                ra = rx * ax + ry * ay + rz * az
                rb = rx * bx + ry * by + rz * bz

                # The point of the axis that is nearest to the ray decides between a hit and a miss.
                across = bb - rb * rb + TINY
                nearest = (ra * rb - ab) / across
                share = min(max(nearest, 0.0), 1.0)
                miss_squared = aa + 2 * share * ab + share * share * bb - (ra + share * rb) ** 2
                if miss_squared >= radius * radius:
                    continue

                # This is where the ray enters the endless cylinder. Past an end, it meets that end's sphere instead.
                gap_squared = aa + 2 * nearest * ab + nearest * nearest * bb - (ra + nearest * rb) ** 2
                entry = ra + nearest * rb - np.sqrt(max(radius * radius - gap_squared, 0.0) * bb / across)
                share = min(max((entry * rb - ab) / bb, 0.0), 1.0)
                to_centre = ra + share * rb
                miss_squared = aa + 2 * share * ab + share * share * bb - to_centre * to_centre
                depth = np.sqrt(max(radius * radius - miss_squared, 0.0))
                if 0 < to_centre - depth < distance[row, column]:
                    distance[row, column] = to_centre - depth
                    for channel in range(3):
                        picture[row, column, channel] = colours[index, channel] * (0.35 + 0.65 * depth / radius)


@leaf_kernel
def draw_boxes(
    origin: np.ndarray,
    rays: np.ndarray,
    boxes: np.ndarray,
    colours: np.ndarray,
    distance: np.ndarray,
    picture: np.ndarray,
) -> None:
    """Update `distance` and `picture` wherever a ray meets a box before anything else. This is the slab method."""
    for row in range(rays.shape[0]):
        for column in range(rays.shape[1]):
            for index in range(len(boxes)):
                enters, enter_axis = -FAR_M, 0
                leaves, leave_axis = 10 * FAR_M, 0
                for axis in range(3):
                    slope = 1 / (rays[row, column, axis] + TINY)
                    to_low = (boxes[index, 0, axis] - origin[axis]) * slope
                    to_high = (boxes[index, 1, axis] - origin[axis]) * slope
                    if min(to_low, to_high) > enters:
                        enters, enter_axis = min(to_low, to_high), axis
                    if max(to_low, to_high) < leaves:
                        leaves, leave_axis = max(to_low, to_high), axis

                # A viewer inside the box sees the face where the ray leaves it.
                reach, face_axis = (enters, enter_axis) if enters > 0 else (leaves, leave_axis)
                if enters < leaves and 0 < reach < distance[row, column]:
                    distance[row, column] = reach
                    shade = 0.9 - 0.15 * face_axis + 0.1 * abs(rays[row, column, face_axis])
                    for channel in range(3):
                        picture[row, column, channel] = colours[index, channel] * shade
