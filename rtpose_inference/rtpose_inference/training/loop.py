"""The training loop, on Lightning."""

import logging
import signal
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import lightning
import numpy as np
import torch
from lightning.pytorch.utilities.exceptions import SIGTERMException
from torch import Tensor
from torch.utils.data import DataLoader

from rtpose_core.devices import has_bfloat16
from rtpose_core.errors import InputError
from rtpose_core.parallel import THREADS
from rtpose_core.progress import progress_bar
from rtpose_inference.network import HRRadarPose
from rtpose_inference.training.batches import Batch, Batches
from rtpose_inference.training.losses import focal_loss, offset_loss
from rtpose_inference.training.optimizers import Optimizers
from rtpose_inference.training.run_folder import Losses, Progress, RunFolder

CHECKPOINT_EVERY_S = 30.0
CURVE_POINTS = 200
VALIDATIONS = 10
GPU_LOADERS = 10


class Training(lightning.LightningModule):
    """Checkpoints are our own safetensors, since Lightning's are pickles."""

    def __init__(
        self, network: HRRadarPose, progress: Progress, on_checkpoint: Callable[[Progress], None], run: RunFolder
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.network, self.progress, self._run, self._on_checkpoint = network, progress, run, on_checkpoint
        self._recent: dict[str, list[list[float]]] = {"training": [], "validation": []}
        self.waiting_s = self.working_s = 0.0
        self.interrupted = False

    def configure_optimizers(self) -> Any:
        self._optimizers = Optimizers(self.network, self.progress.config.schedule, self.progress.steps)
        if self.progress.done:
            self._optimizers.restore(self._run.tensors("optimizers"), self.progress.done)
        return self._optimizers.all

    def on_train_start(self) -> None:
        self._bar = progress_bar("Training", self.progress.steps, "step", self.progress.done)
        self._saved_at = self._idle_since = time.monotonic()

    def _losses(self, parts: list[Batch], *, learn: bool) -> list[float]:
        people = max(sum(int((part.centres == 1).sum()) for part in parts), 1)
        sites = max(sum(len(part.sites) for part in parts), 1)
        total, schedule = torch.zeros(2, device=self.device), self.progress.config.schedule
        for part in parts:
            logits, maps = self.network(part.source)
            offset = offset_loss(self.network.offsets(maps, part.sites), part.offsets, schedule.pelvis_weight)
            losses: Tensor = torch.stack([focal_loss(logits, part.centres) / people, offset / sites])
            if learn:
                self.manual_backward(losses[0] + schedule.offset_weight * losses[1])
            total += losses.detach()
        return total.tolist()

    def training_step(self, parts: list[Batch]) -> None:
        started = time.monotonic()
        self.waiting_s += started - self._idle_since
        losses = self._losses(parts, learn=True)
        if not np.isfinite(losses).all():
            raise InputError(f"the loss is not finite at step {self.progress.done}; lower schedule.learning_rate")
        self._optimizers.step()
        self.working_s += time.monotonic() - started

        self.progress = self.progress.model_copy(update={"done": self.progress.done + 1})
        self._recent["training"].append(losses)
        finished = self.progress.done == self.progress.steps
        if finished or self.progress.done % -(-self.progress.steps // CURVE_POINTS) == 0:
            point = self._add_point("training")
            self._bar.set_postfix(centre=f"{point.centre:.3f}", offset=f"{point.offset:.2f}", refresh=False)
        self._bar.update()
        if self.interrupted or time.monotonic() - self._saved_at > CHECKPOINT_EVERY_S:
            self._save()
        if self.interrupted:
            raise _StopError
        self._idle_since = time.monotonic()

    def validation_step(self, parts: list[Batch]) -> None:
        self._recent["validation"].append(self._losses(parts, learn=False))

    def on_validation_end(self) -> None:
        self._add_point("validation")
        self._idle_since = time.monotonic()

    def on_train_end(self) -> None:
        self._save()
        self._bar.close()

    def _add_point(self, curve: str) -> Losses:
        centre, offset = np.mean(self._recent[curve], axis=0)
        self._recent[curve].clear()
        point = Losses(step=self.progress.done, centre=centre, offset=offset)
        self.progress = self.progress.model_copy(update={curve: (*getattr(self.progress, curve), point)})
        return point

    def _save(self) -> None:
        self._run.save(self.progress, self.network.state_dict(), self._optimizers.state())
        self._on_checkpoint(self.progress)
        self._saved_at = time.monotonic()


class _StopError(Exception):
    """Leaves Lightning's loop after a checkpoint."""


def fit(training: Training, batches: Batches, validation: Batches | None, device: torch.device) -> None:
    """Ctrl-C or SIGTERM finishes the step, saves it, and raises KeyboardInterrupt."""
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    logging.getLogger("lightning.fabric").setLevel(logging.ERROR)
    trainer = lightning.Trainer(
        accelerator=device.type,
        devices=[device.index or 0] if device.type == "cuda" else 1,
        precision="bf16-mixed" if has_bfloat16(device) else "32-true",
        max_epochs=1,
        val_check_interval=max(len(batches) // VALIDATIONS, 1),
        limit_val_batches=0 if validation is None else None,
        barebones=True,
    )
    # On a CPU, loaders would only take the network's cores.
    workers = min(THREADS, GPU_LOADERS) if device.type == "cuda" else 0
    loader = partial(DataLoader, batch_size=None, collate_fn=list, pin_memory=device.type == "cuda")
    loaders = [loader(batches, num_workers=workers), *([loader(validation)] if validation else [])]

    def interrupt(_number: int, _frame: object) -> None:
        training.interrupted = True

    handlers = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning")
            trainer.fit(training, loaders[0], loaders[1:] or None)
    except (_StopError, SIGTERMException):
        raise KeyboardInterrupt from None
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
