"""The optimizers of a run, with their one-cycle schedule and their state as plain tensors."""

import math
import warnings

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import OneCycleLR

from rtpose_core.errors import InputError
from rtpose_inference.pose_network import PoseNetwork
from rtpose_inference.settings import Schedule
from rtpose_inference.training.muon import Muon

LEAST_CYCLE_STEPS = 50
"""A cycle needs steps in which to rise and to fall. A shorter run follows the same curve in longer strides."""
ADAMW_STATE = ("step", "exp_avg", "exp_avg_sq")
MUON_STATE = ("momentum",)
ADAMW_MAX_COUNT = 2**24
"""AdamW counts its steps in float32, which stops rising here."""


class DivergedError(Exception):
    """A loss or a gradient is NaN or infinite."""


class Optimizers:
    """AdamW for every weight, or Muon for the hidden weights and AdamW for the rest."""

    def __init__(self, network: PoseNetwork, schedule: Schedule, steps: int) -> None:
        self._parameters = list(network.parameters())
        self._gradient_clip = schedule.gradient_clip
        self._stride = math.ceil(LEAST_CYCLE_STEPS / steps)

        muon_weights = network.hidden_weights() if schedule.optimizer == "muon" else []
        taken = set(muon_weights)
        adamw_weights = [weight for weight in self._parameters if weight not in taken]
        self.all: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(adamw_weights, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True)
        ]
        if muon_weights:
            self.all.append(Muon(muon_weights, schedule.learning_rate, schedule.weight_decay))
        self._cycles = [
            OneCycleLR(
                optimizer,
                max_lr=schedule.learning_rate,
                total_steps=steps * self._stride + 1,
                pct_start=schedule.warm_up,
                div_factor=10,
                anneal_strategy="linear" if muon_weights else "cos",
                cycle_momentum=not muon_weights,
            )
            for optimizer in self.all
        ]

    def step(self) -> None:
        """Updates the weights and clears their gradients. If a gradient is not finite, no weight changes."""
        gradient_norm = nn.utils.clip_grad_norm_(self._parameters, self._gradient_clip)
        if not gradient_norm.isfinite():
            raise DivergedError
        for optimizer in self.all:
            optimizer.step()
            optimizer.zero_grad()
        self._advance_cycles(1)

    def _advance_cycles(self, steps: int) -> None:
        for cycle in self._cycles:
            for _ in range(steps * self._stride):
                cycle.step()

    def state(self) -> dict[str, Tensor]:
        """Everything that `restore` needs, under keys such as `0.17.exp_avg`: optimizer, weight and name."""
        tensors = {}
        for number, optimizer in enumerate(self.all):
            for index, weight_state in optimizer.state_dict()["state"].items():
                for name, value in weight_state.items():
                    tensors[f"{number}.{index}.{name}"] = value
        return tensors

    def restore(self, tensors: dict[str, Tensor], steps_done: int) -> None:
        """Continues from a `state` that was taken after that many steps."""
        unused = dict(tensors)
        counted_steps = 0.0
        for number, optimizer in enumerate(self.all):
            names = MUON_STATE if isinstance(optimizer, Muon) else ADAMW_STATE
            state_dict = optimizer.state_dict()
            for index, weight in enumerate(optimizer.param_groups[0]["params"]):
                weight_state = _take_state(unused, f"{number}.{index}.", names, weight)
                if weight_state:  # a weight that never had a gradient has no state
                    state_dict["state"][index] = weight_state
                    counted_steps = max(counted_steps, float(weight_state.get("step", 0)))
            optimizer.load_state_dict(state_dict)
        if unused or counted_steps != min(steps_done, ADAMW_MAX_COUNT):
            raise InputError("the checkpoint is damaged: its optimizer state does not fit its network and its steps")
        with warnings.catch_warnings(action="ignore"):  # torch warns of a schedule that steps before its optimizer
            self._advance_cycles(steps_done)


def _take_state(tensors: dict[str, Tensor], prefix: str, names: tuple[str, ...], weight: Tensor) -> dict[str, Tensor]:
    """Removes one weight's state from `tensors` and returns it. It is empty if a part is missing or does not fit."""
    for name in names:
        expected_shape = () if name == "step" else weight.shape
        if prefix + name not in tensors or tensors[prefix + name].shape != expected_shape:
            return {}
    state = {}
    for name in names:
        stored = tensors.pop(prefix + name)
        # Fused updates need each moment laid out in memory as its weight is.
        state[name] = stored if name == "step" else torch.empty_like(weight).copy_(stored)
    return state
