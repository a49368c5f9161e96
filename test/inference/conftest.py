import pytest

from rtpose_core.frames.grid import load_grid
from rtpose_dataset.store.convert import convert
from rtpose_dataset.store.inputs import checked_sources
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources.opening import SourceSpec


@pytest.fixture(scope="session")
def scenes(small_rig, tmp_path_factory):
    """A dataset of 1, 2, 3 and 4 people, then 2, 3 and nobody, for three frames each. Tests must not change it."""
    specs = [SourceSpec(rig=str(small_rig), scene=scene) for scene in SceneOptions(seconds=0.3).training_scenes(7)]
    convert(checked_sources(specs), load_grid("realtime"), path := tmp_path_factory.mktemp("sets") / "scenes")
    return path


@pytest.fixture(scope="session")
def narrow(tmp_path_factory):
    """A --config file for a quick HRRadarPose."""
    (path := tmp_path_factory.mktemp("configs") / "narrow.yaml").write_text(
        "{network: {branches: [8, 8], neck: 8, offset_head: [8], offset_tail: [], pillars: {width: 8}},"
        " schedule: {batch: 2, validation_share: 0.3}}"
    )
    return path
