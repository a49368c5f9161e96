"""What an animation shows of each frame, in level axes on the floor under the radar."""

import math
import pickle
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np
from jaxtyping import Float32, Float64, UInt8

from rtpose_core.frames.frames import DenseTensor, Estimate, RadarTensor
from rtpose_core.frames.grid import Cloud
from rtpose_core.people.skeleton import Person
from rtpose_core.rig.transforms import transformed
from rtpose_driver.sources.source import Source
from rtpose_processing.top_view import strength_from_above

MAX_MOVING_POINTS = 400
MAX_STILL_POINTS = 200
"""More points than these would hide the people, and slow the drawing."""

PointTable = Float32[np.ndarray, "point x_y_z_velocity"]


class Echoes(NamedTuple):
    """A dense tensor from above."""

    strength: UInt8[np.ndarray, "y x"]
    cell_to_floor: Float64[np.ndarray, "x_y=2 column_row_1=3"]
    """Takes a cell of `strength` to its place on the floor."""


class Moment(NamedTuple):
    """One frame."""

    number: int
    points: PointTable
    echoes: Echoes | None
    people: tuple[Person, ...]
    truth: tuple[Person, ...] | None
    """None if the frame has no labels, or rejected ones."""

    @classmethod
    def of(cls, source: Source, tensor: RadarTensor, estimate: Estimate) -> "Moment":
        to_floor = source.info.radar.mount.to_floor
        labels = source.labels(estimate.number)
        truth = None
        if labels is not None and not labels.rejected:
            truth = tuple(person.moved(to_floor) for person in labels.people)
        return cls(
            number=estimate.number,
            points=_shown_points(tensor, to_floor),
            echoes=_echoes(tensor, to_floor) if isinstance(tensor, DenseTensor) else None,
            people=tuple(person.moved(to_floor) for person in estimate.people),
            truth=truth,
        )


def _shown_points(tensor: RadarTensor, radar_to_floor: Float64[np.ndarray, "4 4"]) -> PointTable:
    """Still points come first, so that moving ones are drawn over them."""
    table = tensor.points[tensor.points.any(axis=1)].astype(np.float32)  # rows of zeros are padding
    to_floor = radar_to_floor
    if not isinstance(tensor, DenseTensor):
        to_floor = radar_to_floor @ np.linalg.inv(tensor.radar_to_grid)
        if isinstance(tensor.grid.recipe, Cloud):
            table = tensor.cloud
    is_still = table[:, 3] == 0
    still = _evenly_thinned(table[is_still, :4], MAX_STILL_POINTS)
    moving = _evenly_thinned(table[~is_still, :4], MAX_MOVING_POINTS)
    shown = np.concatenate([still, moving])
    shown[:, :3] = transformed(to_floor, shown[:, :3])
    return shown


def _evenly_thinned(table: PointTable, most: int) -> PointTable:
    return table[:: max(math.ceil(len(table) / most), 1)]


def _echoes(tensor: DenseTensor, radar_to_floor: Float64[np.ndarray, "4 4"]) -> Echoes:
    """The cells are placed as if each echo came from the radar's own plane."""
    grid = tensor.grid
    cell_to_radar = np.array([[grid.x.step_m, 0, grid.x.start_m], [0, grid.y.step_m, grid.y.start_m]])
    return Echoes(strength_from_above(tensor), radar_to_floor[:2, :2] @ cell_to_radar)


class MomentFile:
    """Keeps moments in a temporary file, so that a long recording needs no more memory than a short one.

    They must be kept, since no picture can be drawn until it is known where people go. Add them all, then read them.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._count = 0
        self.has_truth = False
        self.has_echoes = False
        self.lowest_m = np.full(3, np.inf)
        self.highest_m = np.full(3, -np.inf)
        """These two are the corners of the box around every joint. They stay infinite while nobody is seen."""

    def add(self, moment: Moment) -> None:
        pickle.dump(moment, self._file)
        self._count += 1
        self.has_truth |= bool(moment.truth)
        self.has_echoes |= moment.echoes is not None
        for person in (*moment.people, *(moment.truth or ())):
            self.lowest_m = np.minimum(self.lowest_m, person.joints.min(axis=0))
            self.highest_m = np.maximum(self.highest_m, person.joints.max(axis=0))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Moment]:
        self._file.seek(0)
        for _ in range(self._count):
            yield pickle.load(self._file)
