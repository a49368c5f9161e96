"""What a model file says about itself. Reading it needs no torch."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
from safetensors import SafetensorError, safe_open

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import parse_json
from rtpose_core.frames.grid import Grid, Levelled, SparseRecipe
from rtpose_core.rig.radar import AnyInfo, AnyRadar, PointRadar, Radar, check_height_known
from rtpose_core.schema import Frozen, validated
from rtpose_inference.encodings.history import filled_lags
from rtpose_inference.models.config import ModelConfig
from rtpose_inference.models.general_card import NO_ELEVATION, GeneralCard
from rtpose_inference.settings import Decoding

GENERAL = "general"
DEMO = "demo"
DEFAULT_MODEL = GENERAL
SHIPPED = {name: Path(__file__).parents[1] / "weights" / f"{name}.safetensors" for name in (GENERAL, DEMO)}
MODEL_FILE = "model.safetensors"
CARD_KEY = "rtpose"
CARD_VERSION = 2

Offset = Annotated[float, Field(ge=-10, le=10)]


class ModelCard(Frozen):
    """A model's configuration, and the radar and the data that it was trained on."""

    version: Literal[1, 2]
    config: ModelConfig
    radar: AnyRadar
    channels: int = Field(ge=1, le=1024)
    """The number of Doppler channels in its tensors."""
    steps: int
    simulated_only: bool
    trained_on: tuple[str, ...]
    """The fingerprints of the training sequences."""
    spared_test_frames: tuple[str, ...] = ()
    """The fingerprints of those training sequences whose published test frames were left out."""
    label_offset_m: tuple[Offset, Offset] = (0.0, 0.0)
    """How far forward and left of the radar's points the training labels lay. Its skeletons keep that offset."""

    @model_validator(mode="after")
    def _channels_suit_grid(self) -> Self:
        recipe = self.config.grid.recipe
        if isinstance(recipe, SparseRecipe) and self.channels != len(recipe.velocities_mps):
            raise ValueError(f"it has {self.channels} channels, and its grid {len(recipe.velocities_mps)} velocities")
        return self

    @property
    def grid(self) -> Grid:
        return self.config.grid

    @property
    def decoding(self) -> Decoding:
        return self.config.decoding

    def grid_for(self, radar: AnyRadar) -> Grid:
        """The grid that this radar's tensors must be on.

        A model that learnt in its own radar's frame gets the points of another mount moved into that frame.
        """
        if radar.mount.difference(self.radar.mount):
            return self._grid_for_other_mounts
        return self.config.grid

    def takes(self, grid: Grid) -> bool:
        """Whether `grid_for` gives this grid for some radar."""
        return grid == self.config.grid or grid == self._grid_for_other_mounts

    @property
    def _grid_for_other_mounts(self) -> Grid:
        """A levelled grid suits every mount already, and a dense one cannot be levelled."""
        grid = self.config.grid
        if isinstance(grid.recipe, SparseRecipe) and not isinstance(grid.recipe, Levelled):
            return grid.seen_from(self.radar.mount)
        return grid

    def check_radar(self, radar: AnyRadar, source: str) -> None:
        """Refuses a radar that this model cannot serve. `source` names it in the message."""
        check_height_known(radar, source)
        fault = self._sensor_fault(radar) or self._rate_fault(radar)
        if fault:
            raise InputError(f"this model was not trained for the radar of {source}: {fault}")

    def _sensor_fault(self, radar: AnyRadar) -> str | None:
        is_sparse = isinstance(self.config.grid.recipe, SparseRecipe)
        if isinstance(radar, Radar) and isinstance(self.radar, Radar):
            if is_sparse:  # its points are levelled, so the mount may differ
                radar = radar.model_copy(update={"mount": self.radar.mount})
            difference = radar.difference(self.radar)
            return f"its {difference}" if difference else None
        if not is_sparse:
            return "it gives points, and the model reads tensors that are beamformed from ADC"
        if self.radar.measures_elevation and not radar.measures_elevation:
            return NO_ELEVATION
        return None

    def _rate_fault(self, radar: AnyRadar) -> str | None:
        """The model serves any rate that gives it all the past frames that it had in training."""
        lags_s = self.config.lags_s
        filled_in_training = filled_lags(lags_s, self.radar.frame_period_s)
        filled_now = filled_lags(lags_s, radar.frame_period_s)
        missing = int((filled_in_training & ~filled_now).sum())
        if missing == 0:
            return None
        return (
            f"at {1 / radar.frame_period_s:.3g} Hz, it has no frame for {missing} of the {filled_in_training.sum()} "
            f"moments that the model looks at. Run the radar at {1 / self.radar.frame_period_s:.3g} Hz or at 10 Hz "
            "and more, or train a model at this rate"
        )

    def caveats(self, info: AnyInfo) -> list[str]:
        """What a user should know before trusting this model's skeletons from that source."""
        if self.simulated_only and not info.simulated:
            return ["This model has only seen simulation; its skeletons on real data may be far off."]
        if isinstance(self.radar, PointRadar) != isinstance(info.radar, PointRadar):
            return ["This model learnt from another kind of radar; its skeletons may be far off."]
        return []


AnyCard = ModelCard | GeneralCard


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"the threshold is {threshold:g}, and must be a score from 0 to 1")


def model_path(name: str | Path) -> Path:
    """The file that a user means by a shipped model's name, by a model file's path, or by a training run's folder."""
    path = SHIPPED.get(str(name), Path(name))
    if path.is_dir():
        path = path / MODEL_FILE
    if not path.is_file():
        raise InputError(f"model {path} does not exist; name a .safetensors file, {GENERAL} or {DEMO}")
    return path


def read_metadata(path: Path, key: str) -> str:
    """The text under that key in a safetensors file's header."""
    try:
        with safe_open(path, "numpy") as file:
            return (file.metadata() or {})[key]
    except SafetensorError as error:
        raise InputError(f"{path} is truncated or is not a safetensors file: {error}") from None
    except KeyError:
        raise InputError(f"{path} was not written by rtpose train: it has no {key} metadata") from None


def read_any_card(name: str | Path) -> AnyCard:
    path = model_path(name)
    fields = parse_json(read_metadata(path, CARD_KEY), path)
    if isinstance(fields, dict) and "serves" in fields:
        return validated(GeneralCard, fields, path)
    return validated(ModelCard, fields, path)


def read_card(name: str | Path) -> ModelCard:
    """The card of a model that `rtpose train` made, which is what exporting and fine-tuning need."""
    card = read_any_card(name)
    if isinstance(card, GeneralCard):
        raise InputError(
            f"model {name} was made by `rtpose pretrain`, and this takes only {DEMO} or a model of `rtpose train`. "
            "It cannot be exported. To fine-tune it, name it as init in a recipe for `rtpose pretrain`"
        )
    return card


def why_not_served(card: AnyCard, radar: AnyRadar, source: str) -> str:
    """What to tell a user who named no model, and whose radar the default one cannot serve. Empty if it can."""
    try:
        card.check_radar(radar, source)
    except InputError as error:
        return f"There are no skeletons, because {error}."
    return ""
