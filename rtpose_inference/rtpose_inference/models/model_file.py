"""A network's weights in a safetensors file, with its card inside."""

from copy import deepcopy
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from rtpose_core.errors import InputError
from rtpose_core.files.outputs import atomic_output
from rtpose_inference.models.card import CARD_KEY, ModelCard, model_path, read_card
from rtpose_inference.pose_network import PoseNetwork

NUMBER_TYPES = torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int64


class Model(NamedTuple):
    """What a model file holds."""

    card: ModelCard
    network: PoseNetwork

    def copy(self) -> "Model":
        """The same model with weights of its own."""
        return Model(self.card, deepcopy(self.network))


def write_tensors(path: Path, tensors: dict[str, torch.Tensor], metadata: dict[str, str]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with atomic_output(path) as scratch:
        scratch.write_bytes(save(plain, metadata))


def save_model(path: Path, card: ModelCard, network: PoseNetwork) -> None:
    write_tensors(path, network.state_dict(), {CARD_KEY: card.model_dump_json()})


def read_tensors(path: Path) -> dict[str, torch.Tensor]:
    """Every tensor of a safetensors file. All must hold finite real numbers."""
    try:
        tensors = load_file(path)
    except (SafetensorError, RuntimeError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if not all(tensor.dtype in NUMBER_TYPES and tensor.float().isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{path}: a weight is NaN or infinite, or not a real number")
    return tensors


def check_fit(path: Path, weights: dict[str, torch.Tensor], network: nn.Module) -> None:
    """Refuses weights whose names or shapes are not the network's."""
    found = {name: weight.shape for name, weight in weights.items()}
    expected = {name: weight.shape for name, weight in network.state_dict().items()}
    if found != expected:
        raise InputError(f"{path}: its weights do not fit the network that it describes")


def load_model(name: str | Path) -> Model:
    """The model that `model_path` finds under that name, on the CPU."""
    card = read_card(name)
    path = model_path(name)
    weights = read_tensors(path)
    with torch.device("meta"):  # a damaged card must not make us allocate more than the file holds
        check_fit(path, weights, card.config.build(card.channels))
    with torch.random.fork_rng([]):  # loading a model must not change the random numbers of a training run
        network = card.config.build(card.channels)
    network.load_state_dict(weights)
    return Model(card, network)
