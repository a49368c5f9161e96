"""The inputs and the peers' times that several parts share. Each is made once, when it is first needed."""

import os
import secrets
from functools import cached_property
from pathlib import Path

import torch

from bench.speed.peers import XwrCascade, eager
from rtpose_core.frames.frames import AdcFrame
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.sources.source import Source
from rtpose_inference.models.presets import SIZES
from rtpose_inference.pose_network import TORCH_THREADS
from support.measuring import Run, command, median_ms, row

SHORT_S, LONG_S = 3, 30
DATA = Path(__file__).parents[2] / "shared" / "data"


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.seed = secrets.randbelow(10_000)
        """A new scene in every run, so that nothing can be tuned to it."""
        self._simulated: dict[int, Run] = {}

    def bag(self, seconds: int) -> Path:
        """Two people, and all four sensors."""
        self.simulated(seconds)
        return self.folder / f"{seconds}s"

    def simulated(self, seconds: int) -> Run:
        if seconds not in self._simulated:
            scene = "--seconds", seconds, "--people", 2, "--seed", self.seed
            self._simulated[seconds] = command("simulate", self.folder / f"{seconds}s", *scene)
            os.sync()  # or writing it back would slow what is timed next
        return self._simulated[seconds]

    @cached_property
    def source(self) -> Source:
        return SourceSpec(location=str(self.bag(SHORT_S))).open()

    @cached_property
    def frames(self) -> list[AdcFrame]:
        return list(map(self.source.adc, self.source.complete_numbers))

    @cached_property
    def xwr_ms(self) -> float:
        time_ms = median_ms(XwrCascade(self.source.adc_info.radar).cube, (frame.samples for frame in self.frames[:4]))
        row("peer: xwr's polar cube", f"{time_ms:.0f} ms")
        return time_ms

    @cached_property
    def eager_ms(self) -> float:
        config = SIZES["paper"]
        torch.set_num_threads(TORCH_THREADS)
        network = config.build(32).eval()
        time_ms = median_ms(lambda tensor: eager(network, tensor), torch.rand(4, 1, 32, *config.grid.shape))
        row("peer: the paper network, eager float32", f"{time_ms:.0f} ms")
        return time_ms
