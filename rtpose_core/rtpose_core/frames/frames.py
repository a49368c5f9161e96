"""What flows through the pipeline, one radar frame at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Float16, Float32, Float64, Int16, Int32

from rtpose_core.frames.data_health import HEALTHY, DataHealth
from rtpose_core.frames.grid import Cloud, Grid, SparseRecipe
from rtpose_core.frames.spreading import spread
from rtpose_core.people.skeleton import Labels, Person
from rtpose_core.rig.transforms import MAX_PLACE_M, RADAR_FRAME
from rtpose_core.topics import Topic

POINT_COLUMNS = ("x", "y", "z", "velocity", "snr_db")
KEPT_POINTS = 256
"""How many of a frame's strongest points go with its tensor."""
MAX_FRAME_POINTS = 2**16
CLOUD_COLUMNS = (*POINT_COLUMNS, "coherence")
MAX_CLOUD_POINTS = 4096
"""The most points in a tensor's cloud."""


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

    @classmethod
    def of_cloud(cls, cloud: Float32[np.ndarray, "point 6"]) -> "RadarPoints":
        """The reverse of `cloud`."""
        return cls(cloud[:, :3], cloud[:, 3], cloud[:, 4], cloud[:, 5])

    @property
    def cloud(self) -> Float32[np.ndarray, "point 6"]:
        """A new array with a row for each point, and the columns `CLOUD_COLUMNS`."""
        cloud = np.empty((len(self.xyz_m), len(CLOUD_COLUMNS)), np.float32)
        cloud[:, :3] = self.xyz_m
        cloud[:, 3] = self.velocity_mps
        cloud[:, 4] = self.snr_db
        cloud[:, 5] = self.coherence
        return cloud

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

    def entries(self, grid: Grid, recipe: SparseRecipe) -> Entries:
        """The points as a sparse tensor. A point's weight is its SNR in bels, and less if its height is doubtful."""
        incoherence = np.maximum(1 - self.coherence, 0)
        weights = self.snr_db / 10 / (1 + incoherence / recipe.half_weight_incoherence)
        return Entries(*spread(self.xyz_m, self.velocity_mps, weights, grid, recipe))


@dataclass(frozen=True)
class PointFrame:
    """A frame of a radar that finds its points itself, and sends no ADC."""

    header: Header
    number: int
    points: RadarPoints
    complete: bool = True


RadarFrame = AdcFrame | PointFrame


def no_points() -> Float16[np.ndarray, "0 5"]:
    """An empty table of points."""
    return np.empty((0, len(POINT_COLUMNS)), np.float16)


def no_cloud() -> Float32[np.ndarray, "0 6"]:
    """An empty cloud."""
    return np.empty((0, len(CLOUD_COLUMNS)), np.float32)


def is_usable_cloud(cloud: Float32[np.ndarray, "point 6"]) -> bool:
    """Whether points from a message or a file hold no NaN and no huge number."""
    return bool((np.abs(cloud) <= MAX_PLACE_M).all())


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
    """A tensor that was made from points. Nearly all of it is zero, so only its entries are kept, sent and stored.

    On a grid with the `Cloud` recipe it keeps only `cloud`, and `entries` and `points` are empty.
    """

    header: Header
    number: int
    grid: Grid
    velocities_mps: Float64[np.ndarray, " doppler"]
    entries: Entries
    points: Float16[np.ndarray, "point 5"]
    """`RadarPoints.strongest`, in the grid's frame."""
    radar_to_grid: Float64[np.ndarray, "4 4"]
    """Takes points from the radar's frame to the grid's. They differ only on a levelled grid."""
    scale: float = 1.0
    health: DataHealth = HEALTHY
    """Of the ADC that it was made from. Messages and datasets do not keep it: they hold only trusted tensors."""
    cloud: Float32[np.ndarray, "cloud_point 6"] = field(default_factory=no_cloud)
    """The frame's points in the grid's frame, with `CLOUD_COLUMNS`. It is empty unless the recipe is `Cloud`."""

    @classmethod
    def of_cloud(
        cls,
        header: Header,
        number: int,
        grid: Grid,
        cloud: Float32[np.ndarray, "point 6"],
        radar_to_grid: Float64[np.ndarray, "4 4"],
        health: DataHealth = HEALTHY,
    ) -> "SparseTensor":
        """A tensor on a grid with the `Cloud` recipe."""
        assert isinstance(grid.recipe, Cloud)
        velocities_mps = np.array(grid.recipe.velocities_mps)
        return cls(
            header, number, grid, velocities_mps, Entries.none(), no_points(), radar_to_grid, health=health, cloud=cloud
        )

    @property
    def content(self) -> Entries:
        """What a network reads of it."""
        return self.entries

    @property
    def drawn_entries(self) -> Entries:
        """The entries of `values`. Those of a cloud are worked out here, since no network needs them."""
        if isinstance(self.grid.recipe, Cloud):
            return RadarPoints.of_cloud(self.cloud).entries(self.grid, self.grid.recipe)
        return self.entries

    @property
    def values(self) -> Float16[np.ndarray, "doppler z y x"]:
        """The whole array, made anew each time. It is megabytes, so it is for users and pictures only."""
        return self.drawn_entries.filled((len(self.velocities_mps), *self.grid.shape))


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
