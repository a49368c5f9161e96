"""The place where people move: walls or open ground, furniture, and how it all reflects.

The order of the random draws is fixed: the demo model's recipe depends on the room that each seed gives.
"""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Complex128, Float64

from rtpose_driver.simulator.draws import with_random_phases
from rtpose_driver.simulator.geometry import Block
from rtpose_driver.simulator.rays import FAR_M, Solids

OUTDOOR_SHARE = 0.3
MAX_FURNITURE = 8
CLEARANCE_M = 0.45
"""Between furniture and the places that people visit."""
TOUCHING_M = 0.05
"""Between furniture or a wall and anything else, such as a hand."""
NEAREST_M = 1.5
"""No clutter is nearer to the rig than this, except the furniture that people use."""
BACK_WALL_X_M = -1.0
LOW_FURNITURE_M = 0.8
TALL_FURNITURE_M = 2.1
FURNITURE_COLOURS = (60, 190)
MAX_REFLECTANCE = 0.5
MAX_AMPLITUDE = 2.0
X, Y, Z = range(3)

Box = Float64[np.ndarray, "2 3"]
"""The low and the high corner of a box whose edges lie along the axes."""
Points = Float64[np.ndarray, "point 3"]
NOWHERE = np.empty((0, 3))


@dataclass(frozen=True)
class Mirror:
    """A plane on which coordinate `axis` equals `position_m`. It reflects that share of a wave's amplitude."""

    axis: int
    position_m: float
    reflectance: float

    def images(self, points_m: Float64[np.ndarray, "*point 3"]) -> Float64[np.ndarray, "*point 3"]:
        images_m = points_m.copy()
        images_m[..., self.axis] = 2 * self.position_m - points_m[..., self.axis]
        return images_m


@dataclass(frozen=True)
class Room:
    """Light sees its boxes and blocks. Radar sees its clutter, and ghosts in its mirrors."""

    boxes: Float64[np.ndarray, "box 2 3"]
    """The first is the room itself, or the ground. The others are furniture."""
    colours: Float64[np.ndarray, "box rgb"]
    mirrors: tuple[Mirror, ...]
    clutter_m: Float64[np.ndarray, "scatterer 3"]
    clutter_amplitude: Complex128[np.ndarray, " scatterer"]
    outdoor: bool
    blocks: tuple[Block, ...] = ()
    """Seats and beds that stand at an angle."""
    block_colour: tuple[float, ...] = (0, 0, 0)

    @classmethod
    def drawn(
        cls,
        rng: np.random.Generator,
        visited_m: Float64[np.ndarray, "place 2"],
        chairs: list[Box],
        occupied_m: Points = NOWHERE,
        *,
        indoors: bool = False,
    ) -> "Room":
        """A room with space around the places that people visit, and with their chairs.

        No wall and no other furniture touches an occupied point. Unless `indoors` is set, some rooms are open ground.
        """
        walls = _walls(rng, visited_m, occupied_m)
        low_m, high_m = walls
        outdoor = rng.random() < OUTDOOR_SHARE and not indoors
        mirrors = [Mirror(Z, 0, rng.uniform(0, MAX_REFLECTANCE))]
        if outdoor:
            shell = np.array([[-FAR_M, -FAR_M, -1], [FAR_M, FAR_M, 0]])
            ground = walls * [1, 1, 0]
            surfaces = [_on_faces(rng, ground, rng.integers(20, 150))]
        else:
            shell = walls
            for axis, position_m in ((Y, low_m[Y]), (X, high_m[X]), (Y, high_m[Y]), (Z, high_m[Z])):
                mirrors.append(Mirror(axis, position_m, rng.uniform(0, MAX_REFLECTANCE)))
            surfaces = [_on_faces(rng, walls, rng.integers(50, 500))]

        furniture = chairs + _loose_furniture(rng, walls, visited_m, occupied_m)
        surfaces += [_on_faces(rng, box, rng.integers(4, 60)) for box in furniture]
        # These are small things that only radar notices: fittings, poles and cables.
        small_count = rng.integers(0, 40)
        surfaces.append(rng.uniform([NEAREST_M, low_m[Y], 0], high_m * [1, 1, 0.7], (small_count, 3)))

        clutter_m = np.concatenate(surfaces)
        strengths = _strengths(rng, surfaces)
        far_enough = np.hypot(clutter_m[:, X], clutter_m[:, Y]) > NEAREST_M
        wall_colour = rng.uniform(185, 215, 3)
        furniture_colours = rng.uniform(*FURNITURE_COLOURS, (len(furniture), 3))
        return cls(
            boxes=np.array([shell, *furniture], dtype=float),
            colours=np.vstack([wall_colour, furniture_colours]),
            mirrors=tuple(mirrors),
            clutter_m=clutter_m[far_enough],
            clutter_amplitude=with_random_phases(rng, strengths)[far_enough],
            outdoor=outdoor,
        )

    def furnished(self, rng: np.random.Generator, blocks: list[Block]) -> "Room":
        """The room with these seats and beds in it, and with their clutter."""
        if not blocks:
            return self
        surfaces = []
        for block in blocks:
            own_box = np.array([-block.size_m / 2, block.size_m / 2])
            surfaces.append(block.from_own_axes(_on_faces(rng, own_box, rng.integers(4, 60))))
        amplitudes = with_random_phases(rng, _strengths(rng, surfaces))
        return replace(
            self,
            clutter_m=np.concatenate([self.clutter_m, *surfaces]),
            clutter_amplitude=np.append(self.clutter_amplitude, amplitudes),
            blocks=tuple(blocks),
            block_colour=tuple(rng.uniform(*FURNITURE_COLOURS, 3)),
        )

    def solids(self) -> Solids:
        seats = Solids.of(np.array(self.block_colour), blocks=self.blocks)
        return seats._replace(boxes=self.boxes, box_colours=self.colours)


def _walls(rng: np.random.Generator, visited_m: np.ndarray, occupied_m: Points) -> Box:
    """A room reaches at least 5 m ahead and 1.5 m to each side, and then a random way further."""
    right_m = visited_m[:, Y].min(initial=-1.5) - rng.uniform(0.7, 4)
    far_m = visited_m[:, X].max(initial=5) + rng.uniform(0.7, 4)
    left_m = visited_m[:, Y].max(initial=1.5) + rng.uniform(0.7, 4)
    ceiling_m = rng.uniform(2.6, 4)
    low_m = np.vstack([occupied_m - TOUCHING_M, [BACK_WALL_X_M, right_m, 0]]).min(axis=0)
    low_m[Z] = 0
    high_m = np.vstack([occupied_m + TOUCHING_M, [far_m, left_m, ceiling_m]]).max(axis=0)
    return np.array([low_m, high_m])


def _loose_furniture(rng: np.random.Generator, walls: Box, visited_m: np.ndarray, occupied_m: Points) -> list[Box]:
    """Tables and cupboards that nobody uses, and that are in nobody's way."""
    low_m, high_m = walls
    with_rig_m = np.vstack([visited_m, [0, 0]])
    furthest_visit_m = np.linalg.norm(with_rig_m, axis=1).max()
    boxes = []
    for _ in range(rng.integers(MAX_FURNITURE, endpoint=True)):
        centre_m = rng.uniform([NEAREST_M, low_m[Y]], high_m[:2])
        half_size_m = rng.uniform(0.1, 0.6, 2)
        gaps_m = (np.abs(with_rig_m - centre_m) - half_size_m).max(axis=1)
        if gaps_m.min() <= CLEARANCE_M:
            continue
        # Tall furniture stands only behind everyone, so that nobody is hidden for a whole scene.
        behind_everyone = np.linalg.norm(centre_m) > furthest_visit_m
        height_m = rng.uniform(0.3, TALL_FURNITURE_M if behind_everyone else LOW_FURNITURE_M)
        box = np.array([[*(centre_m - half_size_m), 0], [*(centre_m + half_size_m), height_m]])
        if (Block.between(*box).gap_m(occupied_m) > TOUCHING_M).all():
            boxes.append(box)
    return boxes


def _on_faces(rng: np.random.Generator, box: Box, count: np.integer) -> Points:
    """Random points inside the box, each of which is then moved out to one of its six faces."""
    points_m = rng.uniform(box[0], box[1], (count, 3))
    axis = rng.integers(3, size=count)
    low_or_high = rng.integers(2, size=count)
    points_m[np.arange(count), axis] = box[low_or_high, axis]
    return points_m


def _strengths(rng: np.random.Generator, surfaces: list[Points]) -> Float64[np.ndarray, " point"]:
    """The square root of each point's radar cross section. Each surface has a typical strength."""
    strengths = []
    for points_m in surfaces:
        log_typical = rng.uniform(-4.5, -2)
        strengths.append(np.exp(rng.normal(log_typical, 1, len(points_m))))
    return np.minimum(np.concatenate(strengths), MAX_AMPLITUDE)
