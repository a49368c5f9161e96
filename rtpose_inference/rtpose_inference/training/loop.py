"""The training loop, on Lightning."""

import logging
import math
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import lightning
import numpy as np
import torch
from jaxtyping import Float
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.fabric.plugins.environments.torchelastic import TorchElasticEnvironment
from lightning.pytorch.utilities.exceptions import SIGTERMException
from torch import Tensor
from torch.utils.data import DataLoader

from rtpose_core.compute.devices import has_bfloat16
from rtpose_core.compute.parallel import THREADS
from rtpose_core.errors import InputError
from rtpose_core.progress import progress_bar
from rtpose_inference.encodings.encoding import Encoding
from rtpose_inference.pose_network import PoseNetwork
from rtpose_inference.training.batches import Batch, Batches
from rtpose_inference.training.optimizers import DivergedError, Optimizers
from rtpose_inference.training.process_group import ProcessGroup
from rtpose_inference.training.run_folder import Checkpoint, LossPoint, Progress, RunFolder

CHECKPOINT_EVERY_S = 30.0
CURVE_POINTS = 200
VALIDATIONS = 10
MAX_GPU_LOADERS = 10


class _StopError(Exception):
    """Leaves Lightning's loop after a checkpoint."""


class _LossMean:
    """Collects the losses of the steps between two points of a curve."""

    def __init__(self) -> None:
        self._losses: list[list[float]] = []

    def add(self, losses: list[float]) -> None:
        self._losses.append(losses)

    def take_point(self, step: int) -> LossPoint:
        """The mean since the last point."""
        detection, joints = np.mean(self._losses, axis=0)
        if not np.isfinite(detection + joints):
            raise DivergedError
        self._losses.clear()
        return LossPoint(step=step, centre=detection, offset=joints)


class TrainingModule(lightning.LightningModule):
    """Takes the steps of a run, and keeps its progress and its checkpoint. Lightning calls the public methods."""

    def __init__(
        self,
        network: PoseNetwork,
        progress: Progress,
        optimizer_state: dict[str, Tensor],
        *,
        run: RunFolder,
        group: ProcessGroup,
        on_checkpoint: Callable[[Progress], None],
    ) -> None:
        """`optimizer_state` is that of the checkpoint which the run continues. It is empty for a new run."""
        super().__init__()
        self.automatic_optimization = False
        self.network = network
        self.progress = progress
        self.group = group
        self.run = run
        self.waiting_s = 0.0
        self.working_s = 0.0
        self._first_optimizer_state = optimizer_state
        self._on_checkpoint = on_checkpoint
        self._training_losses = _LossMean()
        self._validation_losses = _LossMean()
        self._interrupted = False

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        self._optimizers = Optimizers(self.network, self.progress.config.schedule, self.progress.steps)
        if self.progress.done:
            self._optimizers.restore(self._first_optimizer_state, self.progress.done)
        self._first_optimizer_state.clear()  # frees its memory
        return self._optimizers.all

    def stop_on_signals(self) -> None:
        """From now on, Ctrl-C and SIGTERM end the run after the current step."""

        def interrupt(_number: int, _frame: object) -> None:
            self._interrupted = True

        for number in _stop_signals():
            signal.signal(number, interrupt)

    def on_train_start(self) -> None:
        # Lightning has just set its own handler, which would start a broadcast in the middle of one of DDP's.
        self.stop_on_signals()
        self._bar = progress_bar("Training", self.progress.steps, "step", self.progress.done)
        if not self.group.is_main:
            self._bar.disable = True
        self._saved_at = time.monotonic()
        self._idle_since = time.monotonic()

    def training_step(self, batch: Batch) -> None:
        started = time.monotonic()
        self.waiting_s += started - self._idle_since
        # Seeding each step makes dropout in a resumed run the same as in an unbroken one.
        seeds = np.random.SeedSequence([self.progress.seed, self.progress.done, self.group.rank])
        _seed_torch(int(seeds.generate_state(1)[0]), self.device)
        losses = self.group.summed(self._losses(batch, backward=True)).tolist()
        if not np.isfinite(losses).all():
            raise DivergedError
        self._optimizers.step()
        self.working_s += time.monotonic() - started
        self._count_step(losses)

        # A signal reaches the processes at different times, and they must all stop after the same step.
        stopping = self.group.summed(torch.tensor(int(self._interrupted))).item() > 0
        if stopping or time.monotonic() - self._saved_at > CHECKPOINT_EVERY_S:
            self._save()
        if stopping:
            raise _StopError
        self._idle_since = time.monotonic()

    def validation_step(self, batch: Batch) -> None:
        self._validation_losses.add(self.group.summed(self._losses(batch, backward=False)).tolist())

    def on_validation_end(self) -> None:
        point = self._validation_losses.take_point(self.progress.done)
        self.progress = self.progress.model_copy(update={"validation": (*self.progress.validation, point)})
        self._idle_since = time.monotonic()

    def on_train_end(self) -> None:
        self._save()
        self._bar.close()

    def _losses(self, batch: Batch, *, backward: bool) -> Float[Tensor, "2"]:
        """This process's share of the detection loss and of the joints' loss, for each person."""
        schedule = self.progress.config.schedule
        total = torch.zeros(2, device=self.device)
        for source, truth in batch.micro_batches:
            losses = torch.stack(self.network.losses(source, truth, schedule)) / max(batch.people, 1)
            if backward:
                detection, joints = losses
                # DDP takes the mean of the processes' gradients, and their sum is wanted.
                self.manual_backward(self.group.world_size * (detection + schedule.offset_weight * joints))
            total += losses.detach()
        return total

    def _count_step(self, losses: list[float]) -> None:
        done = self.progress.done + 1
        curve = self.progress.training
        self._training_losses.add(losses)
        steps_per_point = math.ceil(self.progress.steps / CURVE_POINTS)
        if done % steps_per_point == 0 or done == self.progress.steps:
            point = self._training_losses.take_point(done)
            curve = (*curve, point)
            self._bar.set_postfix(centre=f"{point.centre:.3f}", offset=f"{point.offset:.2f}", refresh=False)
        self.progress = self.progress.model_copy(update={"done": done, "training": curve})
        self._bar.update()

    def _save(self) -> None:
        weights = self.network.state_dict()
        if not all(weight.isfinite().all() for weight in weights.values()):
            raise DivergedError
        if self.group.is_main:
            self.run.write_checkpoint(Checkpoint(self.progress, weights, self._optimizers.state()))
            self._on_checkpoint(self.progress)
        self._saved_at = time.monotonic()


def fit(module: TrainingModule, batches: Batches, validation: Batches | None, device: torch.device) -> None:
    """Trains on every batch. Ctrl-C or SIGTERM finishes the step, saves it, and raises KeyboardInterrupt."""
    trainer = _trainer(module.group, batches, device, validates=validation is not None)
    on_gpu = device.type == "cuda"
    # On a CPU, loader processes would only take the network's cores.
    workers = min(THREADS // module.group.local_world_size, MAX_GPU_LOADERS) if on_gpu else 0
    training_loader = _loader(batches, workers, on_gpu=on_gpu)
    validation_loaders = None if validation is None else [_loader(validation, 0, on_gpu=on_gpu)]
    try:
        with _signal_handlers_restored(), warnings.catch_warnings():
            module.stop_on_signals()
            warnings.filterwarnings("ignore", module="lightning")
            trainer.fit(module, training_loader, validation_loaders)
    except (_StopError, SIGTERMException):
        raise KeyboardInterrupt from None
    except DivergedError:
        # No checkpoint is written now, since the weights may already be spoilt.
        checkpoint = module.run.checkpoint
        kept = f"{checkpoint} is left as it was" if checkpoint.exists() else "nothing was saved"
        raise InputError(
            f"the loss or its gradient is not finite at step {module.progress.done}, and {kept}; "
            "lower schedule.learning_rate with --config"
        ) from None


def trains_in_bfloat16(encoding: Encoding, device: torch.device) -> bool:
    return has_bfloat16(device) and encoding.suits_bfloat16


def _seed_torch(seed: int, device: torch.device) -> None:
    if device.type == "cpu":
        torch.default_generator.manual_seed(seed)  # `torch.manual_seed` spends a millisecond on absent devices
    else:
        torch.manual_seed(seed)


def _trainer(group: ProcessGroup, batches: Batches, device: torch.device, *, validates: bool) -> lightning.Trainer:
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    logging.getLogger("lightning.fabric").setLevel(logging.ERROR)
    on_gpu = device.type == "cuda"
    is_distributed = group.world_size > 1
    return lightning.Trainer(
        accelerator=device.type,
        devices=[device.index or 0] if on_gpu and not is_distributed else group.local_world_size,
        num_nodes=group.world_size // group.local_world_size,
        strategy="ddp" if is_distributed else "auto",
        plugins=[TorchElasticEnvironment() if is_distributed else LightningEnvironment()],
        sync_batchnorm=on_gpu and is_distributed,
        use_distributed_sampler=False,  # `Batches` gives each process its share
        precision="bf16-mixed" if trains_in_bfloat16(batches.encoding, device) else "32-true",
        max_epochs=1,  # `Batches` holds the steps of all epochs
        val_check_interval=max(len(batches) // VALIDATIONS, 1),
        limit_val_batches=None if validates else 0,
        barebones=True,
    )


def _loader(batches: Batches, workers: int, *, on_gpu: bool) -> DataLoader[Batch]:
    """The batches are complete already, so the loader only passes them on."""
    return DataLoader(batches, batch_size=None, collate_fn=Batch._make, num_workers=workers, pin_memory=on_gpu)


def _stop_signals() -> tuple[signal.Signals, ...]:
    """Only the main thread may handle signals, and a Dask worker trains on another."""
    if threading.current_thread() is threading.main_thread():
        return signal.SIGINT, signal.SIGTERM
    return ()


@contextmanager
def _signal_handlers_restored() -> Iterator[None]:
    handlers = {number: signal.getsignal(number) for number in _stop_signals()}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
