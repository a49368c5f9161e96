"""What flows through the pipeline, one radar frame at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Float16, Float32, Float64, Int16, Int32

from rtpose_core.frames.data_health import HEALTHY, DataHealth
from rtpose_core.frames.grid import Grid
from rtpose_core.people.skeleton import Labels, Person
from rtpose_core.rig.transforms import RADAR_FRAME
from rtpose_core.topics import Topic

POINT_COLUMNS = ("x", "y", "z", "velocity", "snr_db")
KEPT_POINTS = 256
"""How many of a frame's strongest points go with its tensor."""
MAX_FRAME_POINTS = 2**16


@dataclass(frozen=True)
class Header:
    """When data was measured, and the name of its coordinate frame."""

    stamp_ns: int
    frame_id: str = RADAR_FRAME


@dataclass(frozen=True)
class AdcFrame:
    """A frame of raw samples, as I and Q. A slot is one transmitter's turn within a loop of chirps."""

    header: Header
    number: int
    samples: Int16[np.ndarray, "loop slot rx sample 2"]
    complete: bool = True
    """False if some of its data was lost or damaged."""


@dataclass(frozen=True)
class RadarPoints:
    """One frame's points, in the radar's coordinate frame.

    Points that were found in ADC come strongest first. A radar's own points keep the order that it gave them.
    """

    xyz_m: Float32[np.ndarray, "point 3"]
    velocity_mps: Float32[np.ndarray, " point"]
    """Radial, and positive when receding."""
    snr_db: Float32[np.ndarray, " point"]
    coherence: Float32[np.ndarray, " point"]
    """1 for a lone echo. Less means that several heights share the point, so its z is doubtful."""
    health: DataHealth = HEALTHY
    """Of the ADC that they were found in."""

    @classmethod
    def of(cls, table: Float[np.ndarray, "point 5"]) -> "RadarPoints":
        """A radar's own points, from a table of `POINT_COLUMNS`. Radars report no coherence, so it is 1."""
        table = np.asarray(table, np.float32).reshape(-1, len(POINT_COLUMNS))
        return cls(table[:, :3], table[:, 3], table[:, 4], np.ones(len(table), np.float32))

    @property
    def table(self) -> Float32[np.ndarray, "point 5"]:
        """A new array with a row for each point, and the columns `POINT_COLUMNS`."""
        return np.column_stack([self.xyz_m, self.velocity_mps, self.snr_db])

    def strongest(self, *, with_still: bool = False) -> Float16[np.ndarray, "256 5"]:
        """`KEPT_POINTS` rows of `table`: the strongest moving points, then still ones if wanted, then zeros."""
        still = self.velocity_mps == 0
        order = np.lexsort((-self.snr_db, still))
        if not with_still:
            order = order[: np.count_nonzero(~still)]
        kept = order[:KEPT_POINTS]
        rows = np.zeros((KEPT_POINTS, len(POINT_COLUMNS)), np.float16)
        rows[: len(kept)] = self.table[kept]
        return rows


@dataclass(frozen=True)
class PointFrame:
    """A frame of a radar that finds its points itself, and sends no ADC."""

    header: Header
    number: int
    points: RadarPoints
    complete: bool = True


RadarFrame = AdcFrame | PointFrame


class Entries(NamedTuple):
    """The values of a tensor that are not zero, with their flat indices."""

    where: Int32[np.ndarray, " entry"]
    values: Float16[np.ndarray, " entry"]

    @classmethod
    def none(cls) -> "Entries":
        return cls(np.empty(0, np.int32), np.empty(0, np.float16))

    def fit_in(self, size: int) -> bool:
        """Whether all are finite, and inside a tensor of that many values."""
        return bool(((self.where >= 0) & (self.where < size) & np.isfinite(self.values)).all())

    def filled(self, shape: tuple[int, ...]) -> Float16[np.ndarray, "doppler z y x"]:
        """The whole tensor, with zeros between the entries."""
        values = np.zeros(shape, np.float16)
        values.reshape(-1)[self.where] = self.values
        return values


def no_points() -> Float16[np.ndarray, "0 5"]:
    """An empty table of points."""
    return np.empty((0, len(POINT_COLUMNS)), np.float16)


@dataclass(frozen=True)
class DenseTensor:
    """A tensor that was beamformed from ADC. Its grid is in the radar's frame."""

    header: Header
    number: int
    grid: Grid
    velocities_mps: Float64[np.ndarray, " doppler"]
    values: Float16[np.ndarray, "doppler z y x"]
    scale: float
    """Echo strength is `scale * values`."""
    points: Float16[np.ndarray, "point 5"] = field(default_factory=no_points)
    """`RadarPoints.strongest`. A dense tensor has them only on its way to a dataset."""
    health: DataHealth = HEALTHY

    @property
    def content(self) -> Float16[np.ndarray, "doppler z y x"]:
        """What a network reads of it."""
        return self.values


@dataclass(frozen=True)
class SparseTensor:
    """A tensor that was made from points. Nearly all of it is zero, so only its entries are kept, sent and stored."""

    header: Header
    number: int
    grid: Grid
    velocities_mps: Float64[np.ndarray, " doppler"]
    entries: Entries
    points: Float16[np.ndarray, "256 5"]
    """`RadarPoints.strongest`, in the grid's frame."""
    radar_to_grid: Float64[np.ndarray, "4 4"]
    """Takes points from the radar's frame to the grid's. They differ only on a levelled grid."""
    scale: float = 1.0
    health: DataHealth = HEALTHY
    """Of the ADC that it was made from. Messages and datasets do not keep it: they hold only trusted tensors."""

    @property
    def content(self) -> Entries:
        """What a network reads of it."""
        return self.entries

    @property
    def values(self) -> Float16[np.ndarray, "doppler z y x"]:
        """The whole array, made anew each time. It is megabytes, so it is for users and pictures only."""
        return self.entries.filled((len(self.velocities_mps), *self.grid.shape))


RadarTensor = DenseTensor | SparseTensor


@dataclass(frozen=True)
class Estimate:
    """The people that a model found in one frame."""

    header: Header
    number: int
    people: tuple[Person, ...]


@dataclass(frozen=True)
class Reading:
    """A message from a sensor other than the radar. Its data is read or made only when `build` is called."""

    topic: Topic
    header: Header
    build: Callable[[Header], Any]
    """Makes the message, with the given header. Message classes are generated at run time, so it has no type."""
    after_radar_ns: int = 0
    """How long after its radar frame it arrived. Its own stamp may be on another clock."""

    def log_ns(self, radar: Header) -> int:
        """The time at which a bag logs it, given the header of its radar frame."""
        return max(radar.stamp_ns + self.after_radar_ns, 0)


@dataclass(frozen=True)
class RigFrame:
    """One radar frame with its labels, and what the other sensors saw until the next one."""

    radar: RadarFrame
    labels: Labels | None = None
    readings: tuple[Reading, ...] = ()
