"""What a model is and how it is trained, and the presets."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from rtpose_core.errors import InputError
from rtpose_core.grid import BUILT_IN_GRIDS, REALTIME, UPSTREAM, Grid, Sharpened
from rtpose_core.schema import Frozen, read_yaml, validated

NORM_GROUPS = 8
DEFAULT_PRESET = "realtime"

Width = Annotated[int, Field(ge=NORM_GROUPS, le=1024, multiple_of=NORM_GROUPS)]


class Pillars(Frozen):
    """Folds height, Doppler and the recent past into channels, so that the network works on the floor plan."""

    cells: int = Field(default=3, ge=1, le=8)
    """A pillar is this many voxels along y and along x."""
    width: Width = 128
    lags_s: tuple[Annotated[float, Field(ge=0, le=5)], ...] = Field(
        default=(0.0, 0.1, 0.2, 0.3, 0.5), min_length=1, max_length=16
    )
    """The ages of the frames that it sees."""


class NetworkConfig(Frozen):
    branches: tuple[Width, ...] = Field(default=(32, 32, 64, 64), min_length=1, max_length=6)
    neck: Width = 128
    centre_head: Width = 32
    offset_head: tuple[Width, ...] = Field(default=(32,), min_length=1, max_length=6)
    offset_tail: tuple[Width, ...] = Field(default=(), max_length=6)
    """Widths of 1 x 1 layers that end the offset head. They add depth for next to nothing."""
    pillars: Pillars | None = None


class Decoding(Frozen):
    top_k: int = Field(default=16, ge=1, le=256)
    threshold: float = Field(default=0.3, gt=0, lt=1)
    """The score that a new person needs."""
    keep_threshold: float = Field(default=0.15, gt=0, lt=1)
    """The score that someone who is already tracked needs."""
    nms_radius_m: float = Field(default=0.4, ge=0)


class ModelConfig(Frozen):
    grid: Grid
    network: NetworkConfig
    decoding: Decoding = Decoding()

    @model_validator(mode="after")
    def _pillars_suit_grid(self) -> Self:
        pillars = self.network.pillars
        if isinstance(self.grid.recipe, Sharpened) != (pillars is not None):
            raise ValueError("network.pillars goes with a sharpened grid, and only with one")
        if pillars and (self.grid.y.count % pillars.cells or self.grid.x.count % pillars.cells):
            raise ValueError(f"the grid's y and x counts must be multiples of pillars.cells, {pillars.cells}")
        return self


class Schedule(Frozen):
    epochs: float = Field(default=100, gt=0)
    least_steps: int = Field(default=1, ge=1)
    batch: int = Field(default=8, ge=1, le=4096)
    optimizer: Literal["adamw", "muon"] = "adamw"
    learning_rate: float = Field(default=2e-3, gt=0)
    warm_up: float = Field(default=0.4, gt=0, lt=1)
    weight_decay: float = Field(default=0.01, ge=0)
    gradient_clip: float = Field(default=35, gt=0)
    offset_weight: float = Field(default=0.5, ge=0)
    pelvis_weight: float = Field(default=1, ge=0)
    """Among the joints' offsets. Every pelvis-aligned error holds the pelvis's own."""
    augment: bool = False
    extra_sites: int = Field(default=0, ge=0, le=8)
    """Offsets are also taught this many times from cells beside the pelvis, where a peak can land too."""
    validation_share: float = Field(default=0.1, ge=0, le=0.5)


class TrainingConfig(ModelConfig):
    schedule: Schedule = Schedule()

    @property
    def model(self) -> ModelConfig:
        return ModelConfig(grid=self.grid, network=self.network, decoding=self.decoding)


PRESETS = {
    "realtime": TrainingConfig(
        grid=REALTIME,
        network=NetworkConfig(
            branches=(16, 24, 32), neck=24, centre_head=16, offset_head=(160, 224), offset_tail=(384, 384, 384),
            pillars=Pillars(),
        ),
        schedule=Schedule(
            epochs=20, least_steps=300, batch=32, optimizer="muon", learning_rate=3e-3, warm_up=0.05,
            weight_decay=0.05, offset_weight=0.1, augment=True, extra_sites=1,
        ),
    ),
    "paper": TrainingConfig(grid=UPSTREAM, network=NetworkConfig()),
}  # fmt: skip


def preset(name: str) -> TrainingConfig:
    if name not in PRESETS:
        raise InputError(f"--preset {name} is not one of: {', '.join(PRESETS)}")
    return PRESETS[name]


def overridden(config: TrainingConfig, path: Path) -> TrainingConfig:
    """The file gives only the keys that it changes. `grid` may be a built-in grid's name."""
    changes = validated(dict[str, Any], read_yaml(path) or {}, path)
    if isinstance(name := changes.get("grid"), str) and name in BUILT_IN_GRIDS:
        changes["grid"] = BUILT_IN_GRIDS[name]
    return validated(TrainingConfig, _merged(config.model_dump(), changes), path)


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)) or new.get("kind", old.get("kind")) != old.get("kind"):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}
