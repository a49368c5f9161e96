"""A network's weights in a safetensors file, with its card inside."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from rtpose_core.errors import InputError
from rtpose_core.files.outputs import whole
from rtpose_inference.models.card import CARD_KEY, ModelCard, model_path, read_card
from rtpose_inference.pose_network import PoseNetwork

NUMBER_TYPES = torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int64


def write_tensors(path: Path, tensors: dict[str, torch.Tensor], metadata: dict[str, str]) -> None:
    with whole(path) as scratch:
        scratch.write_bytes(
            save({name: value.detach().cpu().contiguous() for name, value in tensors.items()}, metadata)
        )


def save_model(path: Path, card: ModelCard, network: PoseNetwork) -> None:
    write_tensors(path, network.state_dict(), {CARD_KEY: card.model_dump_json()})


def read_tensors(path: Path) -> dict[str, torch.Tensor]:
    try:
        tensors = load_file(path)
    except (SafetensorError, RuntimeError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if not all(tensor.dtype in NUMBER_TYPES and tensor.float().isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{path}: a weight is NaN or infinite, or not a real number")
    return tensors


def check_fit(path: Path, weights: dict[str, torch.Tensor], network: PoseNetwork) -> None:
    if {key: w.shape for key, w in weights.items()} != {key: w.shape for key, w in network.state_dict().items()}:
        raise InputError(f"{path}: its weights do not fit the network that it describes")


def load_model(name: str | Path) -> tuple[ModelCard, PoseNetwork]:
    path, card = model_path(name), read_card(name)
    weights = read_tensors(path)
    with torch.device("meta"):  # no memory is taken before the file has shown that it holds that much
        check_fit(path, weights, card.config.build(card.channels))
    with torch.random.fork_rng([]):
        network = card.config.build(card.channels)
    network.load_state_dict(weights)
    return card, network
