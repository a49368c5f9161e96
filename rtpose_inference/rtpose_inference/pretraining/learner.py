"""One step of training for the finder and the poser."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from rtpose_core.compute.devices import has_bfloat16
from rtpose_core.errors import InputError
from rtpose_inference.networks.general.network import General
from rtpose_inference.pretraining.batches import Recent, finder_batch, poser_batch
from rtpose_inference.pretraining.examples import FinderExample, PoserExample
from rtpose_inference.pretraining.losses import finder_loss, poser_loss
from rtpose_inference.pretraining.recipe import Recipe
from rtpose_inference.pretraining.supply import Examples
from rtpose_inference.pretraining.torch_backend import BatchPast, TorchBackend

KEPT_CLIPS, KEPT_LINES = 3000, 8000
FEWEST_LINES = 50
WARM_UP_STEPS = 100
STEADY_SHARE = 0.35
"""The learning rate is constant for this share of the steps, and then falls to zero."""
FINDER_EVERY = 2


class _Optimizer:
    """Muon for the hidden layers, and AdamW for the rest.

    All of those layers are matrices, so torch's Muon serves. It computes in bfloat16, which ours cannot.
    """

    def __init__(self, backend: TorchBackend, network: str, recipe: Recipe) -> None:
        """It trains the weights of the network with that name."""
        weights = {name: weight for name, weight in backend.weights.items() if name.startswith(f"{network}.")}
        self._weights = list(weights.values())
        hidden = [weight for name, weight in weights.items() if weight.ndim == 2 and "head" not in name]
        others = [weight for weight in self._weights if weight not in set(hidden)]
        self._optimizers = (
            torch.optim.Muon(hidden, weight_decay=recipe.weight_decay, ns_steps=3, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, weight_decay=0, betas=(0.9, 0.98), fused=True),
        )

    def step(self, loss: Tensor, learning_rate: float) -> None:
        if not loss.isfinite():
            raise InputError("training diverged; lower the recipe's learning_rate, and start again with --force")
        loss.backward()
        nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True)
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate
            optimizer.step()
            optimizer.zero_grad()


class Learner:
    """It keeps the latest examples, and trains on batches of them."""

    def __init__(self, recipe: Recipe, first_step: int, first_weights: Mapping[str, Tensor] | None) -> None:
        """Without `first_weights`, it draws new ones from the recipe's seed."""
        torch.manual_seed(recipe.seed)
        backend = TorchBackend()
        self._network = General(backend, recipe.network)
        if first_weights is not None:
            backend.load(first_weights)
        self.weights = backend.weights
        self._recipe = recipe
        self._first_step = first_step
        self._rng = np.random.default_rng([recipe.seed, first_step])
        self._bfloat16 = has_bfloat16(torch.device("cpu"))
        self._clips: Recent[FinderExample] = Recent(KEPT_CLIPS)
        self._lines: Recent[PoserExample] = Recent(KEPT_LINES)
        self._finder_optimizer = _Optimizer(backend, "finder", recipe)
        self._poser_optimizer = _Optimizer(backend, "poser", recipe)
        self.finder_losses: list[float] = []
        self.errors_m: list[float] = []

    @property
    def is_ready(self) -> bool:
        """Whether it has examples enough to begin."""
        return self._lines.added >= FEWEST_LINES

    def add(self, examples: Examples) -> None:
        for clip, lines in examples:
            if len(clip.parents):
                self._clips.add(clip)
            for line in lines:
                self._lines.add(line)

    def train(self, step: int) -> None:
        learning_rate = self._learning_rate(step)
        lines, parents = poser_batch(self._rng, self._lines, self._recipe.poser_batch)
        with torch.autocast("cpu", torch.bfloat16, enabled=self._bfloat16):
            poses = self._network.poser(lines.source, BatchPast(parents))
        loss, error_m = poser_loss(poses, lines.truth)
        self._poser_optimizer.step(loss, learning_rate)
        self.errors_m.append(error_m)

        if step % FINDER_EVERY == 0:
            clips = finder_batch(self._rng, self._clips, self._recipe.finder_batch)
            with torch.autocast("cpu", torch.bfloat16, enabled=self._bfloat16):
                logits = self._network.finder(clips.source, BatchPast(clips.parents))
            loss = finder_loss(logits, clips)
            self._finder_optimizer.step(loss, learning_rate)
            self.finder_losses.append(loss.item())

    def _learning_rate(self, step: int) -> float:
        """A resumed run warms up again, since its optimizers and its examples start afresh."""
        rising = (step - self._first_step + 1) / WARM_UP_STEPS
        falling = (1 - step / self._recipe.steps) / (1 - STEADY_SHARE)
        return self._recipe.learning_rate * min(rising, falling, 1)
