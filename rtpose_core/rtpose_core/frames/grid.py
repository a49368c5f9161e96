"""The voxels of a radar tensor, and the recipe that fills them."""

import math
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from jaxtyping import Float64
from pydantic import Field, model_validator

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import parse_json, read_yaml
from rtpose_core.rig.transforms import Mount
from rtpose_core.schema import Frozen, validated

MAX_VOXELS = 2**22


class Axis(Frozen):
    """Evenly spaced cells along one direction."""

    start_m: float = Field(ge=-1000, le=1000)
    """The centre of the first cell."""
    step_m: float = Field(ge=0.005, le=100)
    count: int = Field(ge=1, le=4096)

    @property
    def centres_m(self) -> Float64[np.ndarray, " cell"]:
        return self.start_m + self.step_m * np.arange(self.count)

    def cropped(self, first: int, count: int) -> "Axis":
        """The `count` cells that start with cell number `first`."""
        return Axis(start_m=self.start_m + first * self.step_m, step_m=self.step_m, count=count)


class Cfar(Frozen):
    """The thresholds with which CFAR (constant false alarm rate) detection finds points in ADC."""

    cell_threshold_db: float = Field(default=1.5, gt=0, le=60)
    """A range-Doppler cell's power, summed over channels, above the noise at its range."""
    beam_threshold_db: float = Field(default=12.0, gt=0, le=60)
    """A beam's power above the median beam of its cell."""
    max_moving_cells: int = Field(default=1500, ge=1, le=2**16)
    """Angles are found for only this many moving cells, which bounds the time for a frame."""


class Pooled(Frozen):
    """A dense recipe in true geometry: each voxel holds the strongest beam inside it, in every Doppler bin."""

    kind: Literal["pooled"] = "pooled"


class Upstream(Frozen):
    """A dense recipe that gives the RT-Pose authors' network input, distortions included."""

    kind: Literal["upstream"] = "upstream"


class SparseRecipe(Frozen):
    """A recipe that spreads each point over its nearest voxels and its two nearest velocities."""

    kind: Literal["sharpened"] = "sharpened"
    """Grid files, datasets and models store the recipe under this name."""
    velocities_mps: tuple[float, ...] = Field(min_length=2, max_length=64)
    cfar: Cfar = Cfar()
    half_weight_incoherence: float = Field(default=0.03, gt=0)
    """A point whose coherence is this far below 1 counts half."""
    least_value: float = Field(default=0.03, ge=0)
    """Entries below this are left at zero."""

    @model_validator(mode="after")
    def _velocities_rise(self) -> Self:
        if np.any(np.diff(self.velocities_mps) <= 0):
            raise ValueError("velocities_mps must rise")
        return self


class Levelled(SparseRecipe):
    """A sparse recipe that first undoes the radar's height and tilt, so that one model serves any mount."""

    kind: Literal["levelled"] = "levelled"  # type: ignore[assignment]
    viewpoint: Mount = Mount(xyz_m=(0, 0, 0))
    """The grid's frame, straight above or below the radar. By default it is level and on the floor."""
    with_still_points: bool = True
    """Whether the tensor's table of points has still ones too. With coarse Doppler, a slow limb counts as still."""


class Cloud(Levelled):
    """A levelled recipe that keeps the points themselves, for a network that reads them. Voxels serve only pictures."""

    kind: Literal["cloud"] = "cloud"  # type: ignore[assignment]
    with_still_points: Literal[True] = True


class Grid(Frozen):
    """The voxels of a tensor, and the recipe that fills them. The axes are x forward, y left and z up."""

    version: Literal[1] = 1
    z: Axis
    y: Axis
    x: Axis
    recipe: Annotated[Pooled | Upstream | SparseRecipe | Levelled | Cloud, Field(discriminator="kind")] = Pooled()

    @model_validator(mode="after")
    def _is_not_huge(self) -> Self:
        if math.prod(self.shape) > MAX_VOXELS:
            raise ValueError(f"the grid has {math.prod(self.shape):,} voxels; the limit is {MAX_VOXELS:,}")
        return self

    @property
    def shape(self) -> tuple[int, int, int]:
        """The number of voxels along z, y and x."""
        return self.z.count, self.y.count, self.x.count

    @property
    def cfar(self) -> Cfar:
        """How points are found. A dense recipe has no such settings, so it gets the defaults."""
        return self.recipe.cfar if isinstance(self.recipe, SparseRecipe) else Cfar()

    def viewpoint(self, mount: Mount) -> Mount:
        """Where the grid's frame is, for a radar on this mount."""
        return self.recipe.viewpoint if isinstance(self.recipe, Levelled) else mount

    def from_radar(self, mount: Mount) -> Float64[np.ndarray, "4 4"]:
        """Takes points from the frame of a radar on this mount to the grid's frame."""
        if not isinstance(self.recipe, Levelled):
            return np.eye(4)
        return np.linalg.inv(self.recipe.viewpoint.to_floor) @ mount.to_floor

    def seen_from(self, viewpoint: Mount) -> "Grid":
        """This sparse grid, filled as if every radar were mounted at the viewpoint."""
        fields = dict(self.recipe)
        fields.setdefault("with_still_points", False)
        fields["kind"] = "levelled"
        fields["viewpoint"] = viewpoint
        return self.model_copy(update={"recipe": Levelled(**fields)})

    @property
    def middle_m(self) -> Float64[np.ndarray, "3"]:
        """The centre of the whole grid, as x, y, z."""
        return self.origin_m + (self.extent_m - self.step_m) / 2

    @property
    def extent_m(self) -> Float64[np.ndarray, "3"]:
        """The size of the whole grid, as x, y, z."""
        return self.step_m * self.shape[::-1]

    @property
    def origin_m(self) -> Float64[np.ndarray, "3"]:
        """The centre of the first voxel, as x, y, z."""
        return np.array([self.x.start_m, self.y.start_m, self.z.start_m])

    @property
    def step_m(self) -> Float64[np.ndarray, "3"]:
        """The size of a voxel, as x, y, z."""
        return np.array([self.x.step_m, self.y.step_m, self.z.step_m])


FULL = Grid(
    z=Axis(start_m=-5.8, step_m=0.3625, count=32),
    y=Axis(start_m=-10.05, step_m=0.15703125, count=128),
    x=Axis(start_m=0.0, step_m=0.0453125, count=256),
)
CROP = Grid(z=FULL.z.cropped(13, 16), y=FULL.y.cropped(32, 64), x=FULL.x.cropped(17, 160))
UPSTREAM = CROP.model_copy(update={"recipe": Upstream()})
PAPER_MOUNT = Mount(xyz_m=(0, 0, 1.09))
"""The grids above and `REALTIME` are laid out for a radar that is mounted so."""
REALTIME = Grid(
    z=Axis(start_m=-1.15, step_m=0.1, count=24),
    y=Axis(start_m=-4.998, step_m=0.084, count=120),
    x=Axis(start_m=0.8, step_m=0.084, count=96),
    recipe=SparseRecipe(velocities_mps=(-2.0, -0.9, -0.35, -0.06, 0.0, 0.06, 0.35, 0.9, 2.0)),
)
ROOM = Grid(
    z=Axis(start_m=0.0, step_m=0.3, count=9),
    y=Axis(start_m=-4.7, step_m=0.2, count=48),
    x=Axis(start_m=0.1, step_m=0.2, count=48),
    recipe=Levelled(velocities_mps=(-1.5, -0.35, 0.0, 0.35, 1.5)),
)
CLOUD = Grid(
    z=Axis(start_m=0.0, step_m=0.3, count=9),
    y=Axis(start_m=-7.875, step_m=0.25, count=64),
    x=Axis(start_m=0.125, step_m=0.25, count=48),
    recipe=Cloud(velocities_mps=(-1.5, -0.35, 0.0, 0.35, 1.5)),
)
BUILT_IN_GRIDS = {"full": FULL, "crop": CROP, "upstream": UPSTREAM, "realtime": REALTIME, "room": ROOM, "cloud": CLOUD}


def load_grid(text: str) -> Grid:
    """A grid from its name, its file, or the JSON that launch files and messages carry."""
    if text in BUILT_IN_GRIDS:
        return BUILT_IN_GRIDS[text]
    if text.startswith("{"):
        return validated(Grid, parse_json(text, "grid"), "grid")
    if not Path(text).is_file():
        raise InputError(f"--grid {text} is neither a file nor one of: {', '.join(BUILT_IN_GRIDS)}")
    return validated(Grid, read_yaml(Path(text)), text)
