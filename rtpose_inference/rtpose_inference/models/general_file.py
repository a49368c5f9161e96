"""Reads the file of `general`, or of another model of `rtpose pretrain`. It needs no torch."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from rtpose_core.errors import InputError
from rtpose_inference.models.card import model_path, read_any_card
from rtpose_inference.models.general_card import GeneralCard
from rtpose_inference.networks.general.network import General
from rtpose_inference.networks.general.numpy_backend import NumpyBackend, WrongWeightError


def load_general(name: str | Path) -> tuple[GeneralCard, General[np.ndarray]]:
    """The model that `model_path` finds under that name, ready to run."""
    card = read_any_card(name)
    if not isinstance(card, GeneralCard):
        raise InputError(f"model {name} was made by `rtpose train`, and this takes general or one of `rtpose pretrain`")
    path = model_path(name)
    misfit = InputError(f"{path}: its weights do not fit the network that it describes")
    backend = NumpyBackend(_read_weights(path))
    try:
        network = General(backend, card.network)
    except WrongWeightError:
        raise misfit from None
    if backend.unused_weights:
        raise misfit
    return card, network


def _read_weights(path: Path) -> dict[str, np.ndarray]:
    wrong_type = InputError(f"{path}: its weights must be float16, float32 or float64")
    try:
        stored = load_file(path)
    except SafetensorError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    except (TypeError, AttributeError):  # NumPy lacks the type
        raise wrong_type from None
    if any(weight.dtype not in (np.float16, np.float32, np.float64) for weight in stored.values()):
        raise wrong_type
    with np.errstate(over="ignore", invalid="ignore"):
        weights = {name: weight.astype(np.float32) for name, weight in stored.items()}
    if not all(np.isfinite(weight).all() for weight in weights.values()):
        raise InputError(f"{path}: a weight is NaN or infinite")
    return weights
