"""Which models can use odometry. Asking needs no torch."""

from pathlib import Path

from rtpose_core.errors import InputError
from rtpose_inference.models.card import GENERAL, AnyCard
from rtpose_inference.models.general_card import GeneralCard


def check_uses_odometry(card: AnyCard, model: str | Path) -> None:
    if not isinstance(card, GeneralCard):
        raise InputError(
            f"model {model} cannot use odometry, because it needs a radar that stands still. "
            f"Use the model {GENERAL}, or give no odometry"
        )
