"""The place where people move: walls or open ground, furniture, and how it all reflects."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Complex128, Float64

from rtpose_driver.simulator.rays import FAR_M

OUTDOOR_SHARE = 0.3
MAX_FURNITURE = 8
CLEARANCE_M = 0.45
NEAREST_M = 1.5


@dataclass(frozen=True)
class Mirror:
    """A plane on which coordinate `axis` equals `position_m`."""

    axis: int
    position_m: float
    reflectance: float


@dataclass(frozen=True)
class Room:
    boxes: Float64[np.ndarray, "box 2 3"]
    """The first is the room itself, or the ground."""
    colours: Float64[np.ndarray, "box rgb"]
    mirrors: tuple[Mirror, ...]
    clutter_m: Float64[np.ndarray, "scatterer 3"]
    clutter_amplitude: Complex128[np.ndarray, " scatterer"]
    outdoor: bool

    @classmethod
    def drawn(
        cls, rng: np.random.Generator, visited_m: Float64[np.ndarray, "place 2"], seats_m: list[np.ndarray]
    ) -> "Room":
        """A room around the places that people visit, with nothing in their way."""
        low = np.array([-1, min(visited_m[:, 1].min(initial=0), -1.5) - rng.uniform(0.7, 4), 0])
        high = np.append(np.maximum(visited_m.max(axis=0, initial=0), [5, 1.5]) + rng.uniform(0.7, 4, 2), 0)
        high[2] = rng.uniform(2.6, 4)
        outdoor = bool(rng.random() < OUTDOOR_SHARE)
        mirrors = [Mirror(2, 0, rng.uniform(0, 0.5))]
        if outdoor:
            shell = np.array([[-FAR_M, -FAR_M, -1], [FAR_M, FAR_M, 0]])
            surfaces = [_on_faces(rng, np.array([low, high * [1, 1, 0]]), rng.integers(20, 150))]
        else:
            shell = np.array([low, high])
            mirrors += [Mirror(axis, place, rng.uniform(0, 0.5)) for axis, place in ((1, low[1]), *enumerate(high))]
            surfaces = [_on_faces(rng, shell, rng.integers(50, 500))]

        furniture = [np.array([[x - 0.2, y - 0.2, 0], [x + 0.2, y + 0.2, z]]) for x, y, z in seats_m]
        for _ in range(rng.integers(MAX_FURNITURE, endpoint=True)):
            centre, half = rng.uniform([NEAREST_M, low[1]], high[:2]), rng.uniform(0.1, 0.6, 2)
            gap_m = np.abs(np.vstack([visited_m, [0, 0]]) - centre) - half
            # Tall things stand only behind everyone, so that nobody is hidden for a whole scene.
            behind = np.hypot(*centre) > np.hypot(*visited_m.T).max(initial=0)
            if gap_m.max(axis=1).min() > CLEARANCE_M:
                height_m = rng.uniform(0.3, 2.1 if behind else 0.8)
                furniture.append(np.array([[*centre - half, 0], [*centre + half, height_m]]))
        surfaces += [_on_faces(rng, box, rng.integers(4, 60)) for box in furniture]
        # Small things that only radar notices: fittings, poles, cables.
        surfaces.append(rng.uniform([NEAREST_M, low[1], 0], high * [1, 1, 0.7], (rng.integers(0, 40), 3)))

        strength = [np.exp(rng.normal(rng.uniform(-4.5, -2), 1, len(points))) for points in surfaces]
        amplitude = np.minimum(np.concatenate(strength), 2)
        points = np.concatenate(surfaces)
        beyond = np.hypot(*points[:, :2].T) > NEAREST_M
        return cls(
            boxes=np.array([shell, *furniture], dtype=float),
            colours=np.vstack([rng.uniform(185, 215, 3), rng.uniform(60, 190, (len(furniture), 3))]),
            mirrors=tuple(mirrors),
            clutter_m=points[beyond],
            clutter_amplitude=(amplitude * np.exp(2j * np.pi * rng.random(len(points))))[beyond],
            outdoor=outdoor,
        )


def _on_faces(rng: np.random.Generator, box: np.ndarray, count: np.integer) -> Float64[np.ndarray, "point 3"]:
    points, axis = rng.uniform(box[0], box[1], (count, 3)), rng.integers(3, size=count)
    points[np.arange(count), axis] = box[rng.integers(2, size=count), axis]
    return points
