"""What a training run keeps on disk."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator
from torch import Tensor

from rtpose_core.errors import InputError
from rtpose_core.files.outputs import Inputs, check_output
from rtpose_core.schema import Frozen, parse_json, validated
from rtpose_inference.models.card import CARD_KEY, MODEL_FILE, read_metadata
from rtpose_inference.models.config import TrainingConfig
from rtpose_inference.models.model_file import check_fit, read_tensors, write_tensors
from rtpose_inference.pose_network import PoseNetwork

CHECKPOINT_KEY = "rtpose_checkpoint"
MAX_STEPS = 2**62


class Losses(Frozen):
    step: int = Field(ge=0, le=MAX_STEPS)
    centre: float
    offset: float


class Progress(Frozen):
    version: Literal[1, 2] = 2
    config: TrainingConfig
    seed: int
    steps: int = Field(ge=1, le=MAX_STEPS)
    sequences: tuple[str, ...]
    contents: str = ""
    """A hash of what the datasets and the first weights were made from. Version 1 has none."""
    done: int = Field(default=0, ge=0)
    training: tuple[Losses, ...] = ()
    validation: tuple[Losses, ...] = ()

    @model_validator(mode="after")
    def _is_not_past_its_end(self) -> Self:
        if self.done > self.steps:
            raise ValueError(f"{self.done} of {self.steps} steps are done")
        return self


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model, self.checkpoint = path / MODEL_FILE, path / "checkpoint.safetensors"
        self.dataset, self.curves = path / "dataset", path / "loss.png"

    def save(self, progress: Progress, network: dict[str, Tensor], optimizers: dict[str, Tensor]) -> None:
        tensors = {f"network/{k}": v for k, v in network.items()} | {
            f"optimizers/{k}": v for k, v in optimizers.items()
        }
        write_tensors(self.checkpoint, tensors, {CHECKPOINT_KEY: progress.model_dump_json()})

    def progress(self) -> Progress:
        text = read_metadata(self.checkpoint, CHECKPOINT_KEY)
        return validated(Progress, parse_json(text, self.checkpoint), self.checkpoint)

    def restore_weights(self, network: PoseNetwork) -> None:
        check_fit(self.checkpoint, weights := self.tensors("network"), network)
        network.load_state_dict(weights)

    def tensors(self, part: Literal["network", "optimizers"]) -> dict[str, Tensor]:
        tensors = read_tensors(self.checkpoint)
        return {key.removeprefix(f"{part}/"): value for key, value in tensors.items() if key.startswith(f"{part}/")}

    def check_usable(self, *, resume: bool, force: bool, inputs: Inputs) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} exists and is not a folder")
        if not (resume or force) and self.path.exists() and any(self.path.iterdir()):
            raise InputError(f"{self.path} exists; pass --resume to continue that run, or --force to replace it")
        for file, key in ((self.model, CARD_KEY), (self.checkpoint, CHECKPOINT_KEY)):
            if file.exists():
                check_output(file, force=True, inputs=inputs)
                read_metadata(file, key)  # refuses another program's file
