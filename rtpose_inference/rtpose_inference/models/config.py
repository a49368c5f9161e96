"""The configuration of a model: its grid, its network, its decoding and, for training, its schedule."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import BeforeValidator, SerializeAsAny, model_validator

from rtpose_core.files.inputs import read_yaml
from rtpose_core.frames.grid import BUILT_IN_GRIDS, Grid
from rtpose_core.schema import Frozen, validated
from rtpose_inference.architectures import Architecture, Changes, ReadsTensor
from rtpose_inference.models.kinds import DEFAULT_KIND, architecture_of
from rtpose_inference.settings import Decoding, Pillars, Schedule

if TYPE_CHECKING:
    from rtpose_inference.encodings.encoding import Encoding
    from rtpose_inference.pose_network import PoseNetwork


def _as_its_kind(network: object) -> object:
    """Reads a network's settings with the class that their `kind` names."""
    if not isinstance(network, dict):
        return network
    return architecture_of(str(network.get("kind", DEFAULT_KIND))).model_validate(network)


class ModelConfig(Frozen):
    """What a model file stores about how to build and run its network."""

    grid: Grid
    network: Annotated[SerializeAsAny[Architecture], BeforeValidator(_as_its_kind)]
    decoding: Decoding = Decoding()

    @model_validator(mode="after")
    def _network_suits_grid(self) -> Self:
        self.network.check_usable(self.grid)
        return self

    @property
    def pillars(self) -> Pillars | None:
        return self.network.pillars if isinstance(self.network, ReadsTensor) else None

    @property
    def lags_s(self) -> tuple[float, ...]:
        """The age of every frame whose tensor or points the network reads."""
        return tuple(sorted({0.0, *self.network.tensor_lags_s, *self.network.point_lags_s}))

    @property
    def reads_tensors(self) -> bool:
        return bool(self.network.tensor_lags_s)

    def build(self, channels: int) -> "PoseNetwork":
        """A new network, for tensors with this many Doppler channels."""
        return self.network.build(self.grid, channels)

    def build_encoding(self, channels: int) -> "Encoding":
        """The encoding that makes that network's input."""
        return self.network.build_encoding(self.grid, channels)


class TrainingConfig(ModelConfig):
    """A whole recipe. A preset gives one, and a --config file changes it."""

    schedule: Schedule = Schedule()

    @property
    def model(self) -> ModelConfig:
        """The same without its schedule."""
        return ModelConfig(grid=self.grid, network=self.network, decoding=self.decoding)

    def changed(self, changes: Changes, origin: object = "preset") -> "TrainingConfig":
        """A copy in which only the named keys are replaced. `grid` may be a built-in grid's name.

        An error message names `origin` as the source of the changes.
        """
        grid = changes.get("grid")
        if isinstance(grid, str) and grid in BUILT_IN_GRIDS:
            changes = changes | {"grid": BUILT_IN_GRIDS[grid]}
        return validated(TrainingConfig, _merged(self.model_dump(), changes), origin)

    def overridden(self, path: Path | None) -> "TrainingConfig":
        """A copy with the changes of a --config file, if there is one."""
        if path is None:
            return self
        return self.changed(validated(Changes, read_yaml(path) or {}, path), path)


def _merged(old: object, new: object) -> object:
    """Dictionaries are merged key by key. One of another `kind` replaces the old one, whose keys would not fit it."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    if "kind" in new and new["kind"] != old.get("kind"):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}
