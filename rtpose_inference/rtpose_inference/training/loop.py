"""The training loop, on Lightning."""

import logging
import signal
import threading
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import lightning
import numpy as np
import torch
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.fabric.plugins.environments.torchelastic import TorchElasticEnvironment
from lightning.pytorch.utilities.exceptions import SIGTERMException
from torch import Tensor
from torch.utils.data import DataLoader

from rtpose_core.compute.devices import has_bfloat16
from rtpose_core.compute.parallel import THREADS
from rtpose_core.errors import InputError
from rtpose_core.progress import progress_bar
from rtpose_inference.models.encodings import Encoding
from rtpose_inference.pose_network import PoseNetwork
from rtpose_inference.training.batches import Batch, Batches
from rtpose_inference.training.optimizers import DivergedError, Optimizers
from rtpose_inference.training.run_folder import Losses, Progress, RunFolder
from rtpose_inference.training.team import Team

CHECKPOINT_EVERY_S = 30.0
CURVE_POINTS = 200
VALIDATIONS = 10
GPU_LOADERS = 10


class Training(lightning.LightningModule):
    """Checkpoints are our own safetensors, since Lightning's are pickles."""

    def __init__(
        self,
        network: PoseNetwork,
        progress: Progress,
        on_checkpoint: Callable[[Progress], None],
        run: RunFolder,
        team: Team,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.network, self.progress, self._run, self._on_checkpoint = network, progress, run, on_checkpoint
        self._recent: dict[str, list[list[float]]] = {"training": [], "validation": []}
        self.team, self.waiting_s, self.working_s = team, 0.0, 0.0
        self.interrupted = False

    def configure_optimizers(self) -> Any:
        self._optimizers = Optimizers(self.network, self.progress.config.schedule, self.progress.steps)
        if self.progress.done:
            self._optimizers.restore(self._run.tensors("optimizers"), self.progress.done)
        return self._optimizers.all

    def take_signals(self) -> dict[signal.Signals, Any]:
        """Returns the handlers that they had."""

        def interrupt(_number: int, _frame: object) -> None:
            self.interrupted = True

        heard = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        return {number: signal.signal(number, interrupt) for number in heard}

    def on_train_start(self) -> None:
        self.take_signals()  # back from Lightning, whose handler starts a broadcast in the middle of DDP's own
        self._bar = progress_bar("Training", self.progress.steps, "step", self.progress.done)
        self._bar.disable |= not self.team.leads
        self._saved_at = self._idle_since = time.monotonic()

    def _losses(self, batch: Batch, *, learn: bool) -> Tensor:
        """This process's share of the losses for each person."""
        total, schedule = torch.zeros(2, device=self.device), self.progress.config.schedule
        for part in batch.parts:
            losses = torch.stack(self.network.losses(part.source, part.truth, schedule)) / max(batch.people, 1)
            if learn:  # DDP takes the mean of the processes' gradients, where their sum is wanted
                self.manual_backward(self.team.size * (losses[0] + schedule.offset_weight * losses[1]))
            total += losses.detach()
        return total

    def training_step(self, batch: Batch) -> None:
        started = time.monotonic()
        self.waiting_s += started - self._idle_since
        # Dropout then repeats in a resumed run.
        seeds = np.random.SeedSequence([self.progress.seed, self.progress.done, self.team.rank])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        losses = self.team.summed(self._losses(batch, learn=True)).tolist()
        if not np.isfinite(losses).all():
            raise DivergedError
        self._optimizers.step()
        self.working_s += time.monotonic() - started

        self.progress = self.progress.model_copy(update={"done": self.progress.done + 1})
        self._recent["training"].append(losses)
        finished = self.progress.done == self.progress.steps
        if finished or self.progress.done % -(-self.progress.steps // CURVE_POINTS) == 0:
            point = self._add_point("training")
            self._bar.set_postfix(centre=f"{point.centre:.3f}", offset=f"{point.offset:.2f}", refresh=False)
        self._bar.update()
        # A signal reaches the processes at different times, and they must all stop after the same step.
        stopping = self.team.summed(torch.tensor(int(self.interrupted))).item()
        if stopping or time.monotonic() - self._saved_at > CHECKPOINT_EVERY_S:
            self._save()
        if stopping:
            raise _StopError
        self._idle_since = time.monotonic()

    def validation_step(self, batch: Batch) -> None:
        self._recent["validation"].append(self.team.summed(self._losses(batch, learn=False)).tolist())

    def on_validation_end(self) -> None:
        self._add_point("validation")
        self._idle_since = time.monotonic()

    def on_train_end(self) -> None:
        self._save()
        self._bar.close()

    def _add_point(self, curve: str) -> Losses:
        centre, offset = np.mean(self._recent[curve], axis=0)
        if not np.isfinite(centre + offset):
            raise DivergedError
        self._recent[curve].clear()
        point = Losses(step=self.progress.done, centre=centre, offset=offset)
        self.progress = self.progress.model_copy(update={curve: (*getattr(self.progress, curve), point)})
        return point

    def divergence(self) -> str:
        """Nothing is saved then, since the weights may already be spoilt."""
        kept = f"{self._run.checkpoint} is left as it was" if self._run.checkpoint.exists() else "nothing was saved"
        return (
            f"the loss or its gradient is not finite at step {self.progress.done}, and {kept}; "
            "lower schedule.learning_rate with --config"
        )

    def _save(self) -> None:
        if not all(weight.isfinite().all() for weight in self.network.state_dict().values()):
            raise DivergedError
        if self.team.leads:
            self._run.save(self.progress, self.network.state_dict(), self._optimizers.state())
            self._on_checkpoint(self.progress)
        self._saved_at = time.monotonic()


def in_bfloat16(encoding: Encoding, device: torch.device) -> bool:
    return has_bfloat16(device) and encoding.suits_bfloat16


class _StopError(Exception):
    """Leaves Lightning's loop after a checkpoint."""


def fit(training: Training, batches: Batches, validation: Batches | None, device: torch.device) -> None:
    """Ctrl-C or SIGTERM finishes the step, saves it, and raises KeyboardInterrupt."""
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    logging.getLogger("lightning.fabric").setLevel(logging.ERROR)
    team, on_gpu = training.team, device.type == "cuda"
    trainer = lightning.Trainer(
        accelerator=device.type,
        devices=[device.index or 0] if on_gpu and team.size == 1 else team.on_this_host,
        num_nodes=team.size // team.on_this_host,
        strategy="ddp" if team.size > 1 else "auto",
        plugins=[TorchElasticEnvironment() if team.size > 1 else LightningEnvironment()],
        sync_batchnorm=on_gpu and team.size > 1,
        use_distributed_sampler=False,
        precision="bf16-mixed" if in_bfloat16(batches.encoding, device) else "32-true",
        max_epochs=1,
        val_check_interval=max(len(batches) // VALIDATIONS, 1),
        limit_val_batches=0 if validation is None else None,
        barebones=True,
    )
    # On a CPU, loaders would only take the network's cores.
    workers = min(THREADS // team.on_this_host, GPU_LOADERS) if on_gpu else 0
    loader = partial(DataLoader, batch_size=None, collate_fn=Batch._make, pin_memory=on_gpu)
    loaders = [loader(batches, num_workers=workers), *([loader(validation)] if validation else [])]

    handlers = training.take_signals()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning")
            trainer.fit(training, loaders[0], loaders[1:] or None)
    except (_StopError, SIGTERMException):
        raise KeyboardInterrupt from None
    except DivergedError:
        raise InputError(training.divergence()) from None
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
