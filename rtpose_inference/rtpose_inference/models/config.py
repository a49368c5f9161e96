"""What a model is and how it is trained."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from rtpose_core.frames.grid import BUILT_IN_GRIDS, Grid, SparseRecipe
from rtpose_core.schema import Frozen, read_yaml, validated
from rtpose_inference.architectures import BUILT_IN, MAX_LAG_S, Architecture, Pillars, ReadsTensor
from rtpose_inference.models.own_models import VARIABLE, own_modules

if TYPE_CHECKING:
    from rtpose_inference.pose_network import PoseNetwork

MAX_PILLAR_CELLS = 2**13


def _of_its_kind(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    kinds: dict[str, type[Architecture]] = {kind.model_fields["kind"].default: kind for kind in BUILT_IN}
    name = str(value.get("kind", next(iter(kinds))))
    if name not in kinds:
        classes = [item for module in own_modules() for item in vars(module).values() if isinstance(item, type)]
        own = [
            kind for kind in classes if issubclass(kind, Architecture) and not kind.model_fields["kind"].is_required()
        ]
        kinds |= {kind.model_fields["kind"].default: kind for kind in own}
    if name not in kinds:
        raise ValueError(
            f"the kind {name!r:.40} is not one of {', '.join(kinds)}; set {VARIABLE} to the file that has it"
        )
    return kinds[name].model_validate(value)


class Decoding(Frozen):
    top_k: int = Field(default=16, ge=1, le=256)
    threshold: float = Field(default=0.3, gt=0, lt=1)
    """The score that a new person needs."""
    keep_threshold: float = Field(default=0.15, gt=0, lt=1)
    """The score that someone who is already tracked needs."""
    nms_radius_m: float = Field(default=0.4, ge=0, le=1000)
    smoothing: bool = True
    """Whether the tracker steadies the joints. A network with a long memory is steady by itself."""

    @property
    def least_score(self) -> float:
        return min(self.threshold, self.keep_threshold)


class ModelConfig(Frozen):
    grid: Grid
    network: Annotated[SerializeAsAny[Architecture], BeforeValidator(_of_its_kind)]
    decoding: Decoding = Decoding()

    @model_validator(mode="after")
    def _network_suits_grid(self) -> Self:
        pillars = self.pillars
        if (pillars or self.network.point_lags_s) and not isinstance(self.grid.recipe, SparseRecipe):
            raise ValueError("a network that reads pillars or points needs a sharpened grid, such as realtime")
        if self.network.tensor_lags_s and self.network.point_lags_s and not pillars:
            raise ValueError("a network with a memory needs pillars")
        if pillars and (self.grid.y.count % pillars.cells or self.grid.x.count % pillars.cells):
            raise ValueError(f"the grid's y and x counts must be multiples of pillars.cells, {pillars.cells}")
        if pillars and len(pillars.lags_s) * self.grid.z.count * pillars.cells**2 > MAX_PILLAR_CELLS:
            raise ValueError(f"over all its lags, a pillar has more than the limit of {MAX_PILLAR_CELLS:,} voxels")
        for lags_s in filter(None, (self.network.tensor_lags_s, self.network.point_lags_s)):
            if lags_s[0] != 0 or list(lags_s) != sorted(set(lags_s)):
                raise ValueError("lags_s must start at 0 and rise")
        if self.lags_s[-1] > MAX_LAG_S:
            raise ValueError(f"the network looks back {self.lags_s[-1]:g} s; the limit is {MAX_LAG_S:g}")
        return self

    @property
    def pillars(self) -> Pillars | None:
        return self.network.pillars if isinstance(self.network, ReadsTensor) else None

    @property
    def lags_s(self) -> tuple[float, ...]:
        """The age of every frame that the network reads anything of."""
        return tuple(sorted({0.0, *self.network.tensor_lags_s, *self.network.point_lags_s}))

    @property
    def reads_tensors(self) -> bool:
        return bool(self.network.tensor_lags_s)

    def build(self, channels: int) -> "PoseNetwork":
        return self.network.build(self.grid, channels)


class Schedule(Frozen):
    epochs: float = Field(default=100, gt=0, le=1e9)
    least_steps: int = Field(default=1, ge=1, le=10**9)
    batch: int = Field(default=8, ge=1, le=4096)
    optimizer: Literal["adamw", "muon"] = "adamw"
    learning_rate: float = Field(default=2e-3, gt=0, le=1e9)
    warm_up: float = Field(default=0.4, gt=0, lt=1)
    weight_decay: float = Field(default=0.01, ge=0)
    gradient_clip: float = Field(default=35, gt=0)
    offset_weight: float = Field(default=0.5, ge=0)
    """Of the joints' loss, against that for finding people."""
    pelvis_weight: float = Field(default=1, ge=0)
    """Among the joints' offsets. Every pelvis-aligned error holds the pelvis's own."""
    augment: bool = False
    moved_share: float = Field(default=1, ge=0, le=1)
    """Of the samples, how many augmentation turns and shifts. Fewer let a network learn where people usually are."""
    dropped_points: float = Field(default=0, ge=0, le=0.5)
    """The mean share of points that augmentation leaves out, for networks that read points."""
    extra_sites: int = Field(default=0, ge=0, le=8)
    """Joints are also taught this many times from cells beside the pelvis, where a peak can land too."""
    validation_share: float = Field(default=0.1, ge=0, le=0.5)

    def steps_for(self, samples: int) -> int:
        return max(math.ceil(self.epochs * samples / self.batch), self.least_steps)


class TrainingConfig(ModelConfig):
    schedule: Schedule = Schedule()

    @property
    def model(self) -> ModelConfig:
        return ModelConfig(grid=self.grid, network=self.network, decoding=self.decoding)

    def changed(self, changes: dict[str, Any], origin: object = "preset") -> "TrainingConfig":
        """With only the keys that are named replaced. `grid` may be a built-in grid's name."""
        if isinstance(name := changes.get("grid"), str) and name in BUILT_IN_GRIDS:
            changes = changes | {"grid": BUILT_IN_GRIDS[name]}
        return validated(TrainingConfig, _merged(self.model_dump(), changes), origin)

    def overridden(self, path: Path | None) -> "TrainingConfig":
        return self.changed(validated(dict[str, Any], read_yaml(path) or {}, path), path) if path else self


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)) or new.get("kind", old.get("kind")) != old.get("kind"):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}
