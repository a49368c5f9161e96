"""The optimizers of a run, with their one-cycle schedule and their state as plain tensors."""

import warnings

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import OneCycleLR

from rtpose_core.errors import InputError
from rtpose_inference.models.config import Schedule
from rtpose_inference.pose_network import PoseNetwork
from rtpose_inference.training.muon import Muon

LEAST_CYCLE_STEPS = 50
"""A cycle needs steps to rise and to fall. A shorter run takes the same curve in longer strides."""
STATE_NAMES = ("step", "exp_avg", "exp_avg_sq"), ("momentum",)
"""Of AdamW and of Muon."""


class DivergedError(Exception):
    """A loss or a gradient is NaN or infinite."""


class Optimizers:
    """AdamW for everything, or Muon for the hidden convolutions and AdamW for the rest."""

    def __init__(self, network: PoseNetwork, schedule: Schedule, steps: int) -> None:
        self._parameters, self._clip = list(network.parameters()), schedule.gradient_clip
        self._stride = -(-LEAST_CYCLE_STEPS // steps)
        hidden = network.hidden_weights() if schedule.optimizer == "muon" else []
        rate, decay = schedule.learning_rate, schedule.weight_decay
        taken = set(hidden)
        others = [p for p in self._parameters if p not in taken]
        self.all: list[torch.optim.Optimizer] = [torch.optim.AdamW(others, rate, weight_decay=decay, fused=True)]
        if hidden:
            self.all.append(Muon(hidden, rate, decay))
        self._cycles = [
            OneCycleLR(
                optimizer,
                rate,
                steps * self._stride + 1,
                pct_start=schedule.warm_up,
                div_factor=10,
                anneal_strategy="linear" if hidden else "cos",
                cycle_momentum=not hidden,
            )
            for optimizer in self.all
        ]

    def step(self) -> None:
        """No weight changes if a gradient is not finite."""
        if not nn.utils.clip_grad_norm_(self._parameters, self._clip).isfinite():
            raise DivergedError
        for optimizer in self.all:
            optimizer.step()
            optimizer.zero_grad()
        self._advance(1)

    def _advance(self, steps: int) -> None:
        for cycle in self._cycles:
            for _ in range(steps * self._stride):
                cycle.step()

    def state(self) -> dict[str, Tensor]:
        return {
            f"{which}.{index}.{name}": value
            for which, optimizer in enumerate(self.all)
            for index, state in optimizer.state_dict()["state"].items()
            for name, value in state.items()
        }

    def restore(self, tensors: dict[str, Tensor], steps_done: int) -> None:
        left, counts = dict(tensors), [0.0]
        for which, optimizer in enumerate(self.all):
            saved = optimizer.state_dict()
            for index, parameter in enumerate(optimizer.param_groups[0]["params"]):
                shapes = {name: () if name == "step" else parameter.shape for name in STATE_NAMES[which]}
                keys = {name: f"{which}.{index}.{name}" for name in shapes}
                # A parameter that never had a gradient has no state.
                if {name: left[key].shape for name, key in keys.items() if key in left} == shapes:
                    # Fused updates need each moment laid out in memory as its parameter is.
                    saved["state"][index] = state = {
                        name: left.pop(key) if name == "step" else torch.empty_like(parameter).copy_(left.pop(key))
                        for name, key in keys.items()
                    }
                    counts.append(float(state.get("step", 0)))
            optimizer.load_state_dict(saved)
        # AdamW counts in float32, which stops at 2**24.
        if left or max(counts) != min(steps_done, 2**24):
            raise InputError("the checkpoint is damaged: its optimizer state does not fit its network and its steps")
        with warnings.catch_warnings(action="ignore"):  # torch takes catching up for stepping in the wrong order
            self._advance(steps_done)
