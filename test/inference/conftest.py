import signal
from itertools import count

import pytest

from rtpose_core.frames.grid import load_grid
from rtpose_dataset.store.convert import convert
from rtpose_dataset.store.inputs import checked_sources
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.training.optimizers import Optimizers


@pytest.fixture(scope="session")
def scenes(small_rig, tmp_path_factory):
    """A dataset of 1, 2, 3 and 4 people, then 2, 3 and nobody, for three frames each. Tests must not change it."""
    specs = [SourceSpec(rig=str(small_rig), scene=scene) for scene in SceneOptions(seconds=0.3).training_scenes(7)]
    path = tmp_path_factory.mktemp("sets") / "scenes"
    convert(checked_sources(specs), load_grid("realtime"), path)
    return path


@pytest.fixture(scope="session")
def narrow(tmp_path_factory):
    """A --config file for a quick HRRadarPose."""
    path = tmp_path_factory.mktemp("configs") / "narrow.yaml"
    path.write_text(
        "{network: {branches: [8, 8], neck: 8, offset_head: [8], offset_tail: [], pillars: {width: 8}},"
        " schedule: {batch: 2, validation_share: 0.3}}"
    )
    return path


@pytest.fixture
def press_ctrl_c_after(monkeypatch):
    """A function that arranges one SIGINT, once the optimizers have taken that many more steps."""
    real_step = Optimizers.step

    def arrange(steps):
        step_numbers = count(1)

        def step(optimizers):
            real_step(optimizers)
            if next(step_numbers) == steps:
                signal.raise_signal(signal.SIGINT)

        monkeypatch.setattr(Optimizers, "step", step)

    return arrange
