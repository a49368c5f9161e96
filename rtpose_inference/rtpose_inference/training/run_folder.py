"""What a training run keeps on disk."""

from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator
from torch import Tensor

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import parse_json
from rtpose_core.files.outputs import Inputs, check_output
from rtpose_core.schema import Frozen, validated
from rtpose_inference.models.card import CARD_KEY, MODEL_FILE, read_metadata
from rtpose_inference.models.config import TrainingConfig
from rtpose_inference.models.model_file import check_fit, read_tensors, write_tensors
from rtpose_inference.pose_network import PoseNetwork

CHECKPOINT_KEY = "rtpose_checkpoint"
NETWORK_PREFIX = "network/"
OPTIMIZERS_PREFIX = "optimizers/"
MAX_STEPS = 2**62


class LossPoint(Frozen):
    """One point of a loss curve: the mean losses for each person since the point before."""

    step: int = Field(ge=0, le=MAX_STEPS)
    centre: float
    """The detection loss."""
    offset: float
    """The joints' loss."""


class Progress(Frozen):
    """What a run was asked to do, and how far it has come. It is the metadata of a checkpoint."""

    version: Literal[1, 2] = 2
    config: TrainingConfig
    seed: int
    steps: int = Field(ge=1, le=MAX_STEPS)
    sequences: tuple[str, ...]
    """Their fingerprints."""
    contents: str = ""
    """A hash of what the datasets and the first weights were made from. Version 1 has none."""
    done: int = Field(default=0, ge=0)
    """The number of steps that are done."""
    training: tuple[LossPoint, ...] = ()
    validation: tuple[LossPoint, ...] = ()

    @model_validator(mode="after")
    def _is_not_past_its_end(self) -> Self:
        if self.done > self.steps:
            raise ValueError(f"{self.done} of {self.steps} steps are done")
        return self


class Checkpoint(NamedTuple):
    """Everything that a run needs in order to continue."""

    progress: Progress
    weights: dict[str, Tensor]
    optimizer_state: dict[str, Tensor]


class RunFolder:
    """The paths in a run's folder, and its checkpoint. That is a safetensors file, since Lightning's are pickles."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = path / MODEL_FILE
        self.checkpoint = path / "checkpoint.safetensors"
        self.dataset = path / "dataset"
        self.curves = path / "loss.png"

    def check_usable(self, *, resume: bool, force: bool, inputs: Inputs) -> None:
        """Refuses a folder in which a run would destroy something."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} exists and is not a folder")
        if not (resume or force) and self.path.exists() and any(self.path.iterdir()):
            raise InputError(f"{self.path} exists; pass --resume to continue that run, or --force to replace it")
        for file, key in ((self.model, CARD_KEY), (self.checkpoint, CHECKPOINT_KEY)):
            if file.exists():
                check_output(file, force=True, inputs=inputs)
                read_metadata(file, key)  # refuses another program's file

    def write_checkpoint(self, checkpoint: Checkpoint) -> None:
        tensors = {NETWORK_PREFIX + name: value for name, value in checkpoint.weights.items()}
        tensors |= {OPTIMIZERS_PREFIX + name: value for name, value in checkpoint.optimizer_state.items()}
        write_tensors(self.checkpoint, tensors, {CHECKPOINT_KEY: checkpoint.progress.model_dump_json()})

    def read_checkpoint(self) -> Checkpoint:
        progress = self.progress()
        tensors = read_tensors(self.checkpoint)
        return Checkpoint(progress, _under(NETWORK_PREFIX, tensors), _under(OPTIMIZERS_PREFIX, tensors))

    def progress(self) -> Progress:
        """The checkpoint's progress, without reading its tensors."""
        text = read_metadata(self.checkpoint, CHECKPOINT_KEY)
        return validated(Progress, parse_json(text, self.checkpoint), self.checkpoint)

    def load_weights(self, checkpoint: Checkpoint, network: PoseNetwork) -> None:
        """Gives the network the weights of this run's checkpoint, if they fit it."""
        check_fit(self.checkpoint, checkpoint.weights, network)
        network.load_state_dict(checkpoint.weights)


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {key.removeprefix(prefix): value for key, value in tensors.items() if key.startswith(prefix)}
