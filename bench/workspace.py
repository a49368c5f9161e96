"""The inputs that several parts share. Each is made once, when it is first needed."""

import os
import secrets
from functools import cached_property
from pathlib import Path

from bench.measuring import Run, run_rtpose
from rtpose_core.frames.frames import AdcFrame
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.sources.source import Source

SHORT_S = 3
LONG_S = 30
"""The lengths of the two simulated bags."""
RATE_HZ = 10
"""The frame rate of the paper's rig."""
DATA = Path(__file__).parents[2] / "shared" / "data"


class Workspace:
    """A scratch folder, and the simulated bags in it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # Every run gets a new scene, so that nothing can be tuned to it.
        self.seed = secrets.randbelow(10_000)
        self._simulations: dict[int, Run] = {}

    def bag(self, seconds: int) -> Path:
        """A bag of this length, with two people and all four sensors."""
        path = self.folder / f"{seconds}s"
        if seconds not in self._simulations:
            scene = ["--seconds", seconds, "--people", 2, "--seed", self.seed]
            self._simulations[seconds] = run_rtpose("simulate", path, *scene)
            os.sync()  # Otherwise the kernel would write the bag out while the next thing is timed.
        return path

    def simulation_cost(self, seconds: int) -> Run:
        """What it took to simulate the bag of this length."""
        self.bag(seconds)
        return self._simulations[seconds]

    @cached_property
    def source(self) -> Source:
        """The short bag, opened."""
        return SourceSpec(location=str(self.bag(SHORT_S))).open()

    @cached_property
    def frames(self) -> list[AdcFrame]:
        """The radar frames of the short bag, in memory."""
        return [self.source.adc(number) for number in self.source.complete_numbers]
