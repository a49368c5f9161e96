import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from rtpose import dds_setup, launch_plan
from rtpose.parameter_file import file_parameters
from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.grid import load_grid
from rtpose_core.parameters import Parameters
from rtpose_inference.card import read_card


def test_the_shipped_parameter_file_lists_every_default():
    assert file_parameters(None) == Parameters().model_dump()


def test_arguments_override_the_users_file_which_overrides_the_defaults(tmp_path):
    (tmp_path / "own.yaml").write_text("/**:\n  ros__parameters:\n    people: 2\n    seed: 5\n")
    given = {"seed": "7", "publish_tf": "false", "publish_clock": "true"}
    (graph,) = launch_plan.processes(given, tmp_path / "own.yaml", composed=True)
    assert [graph.parameters[name] for name in ("people", "seed", "rate", "use_sim_time")] == [2, 7, 1, True]


def test_a_tensor_node_of_its_own_is_given_the_models_grid():
    _, tensor, _ = launch_plan.processes({"publish_tf": False}, None, composed=False)
    assert load_grid(tensor.parameters["grid"]) == read_card("demo").config.grid


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("people: 2", "ros__parameters"),
        ("/**: {ros__parameters: {peple: 2}}", "unknown key peple"),
        ("{rig: {ros__parameters: {seed: 1}}, pose: {ros__parameters: {seed: 2}}}", "two values"),
        ("/**: {ros__parameters: {model: demo, grid: full}}", "needs its own grid"),
    ],
)
def test_a_wrong_parameter_file_is_refused_before_anything_starts(tmp_path, text, cause):
    (tmp_path / "own.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        launch_plan.processes({}, tmp_path / "own.yaml", composed=True)


def test_too_little_shared_memory_means_udp_and_says_why(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv(dds_setup.PROFILE_VARIABLE, raising=False)
    environment = dds_setup.dds_environment(1, local=True, shared_memory=tmp_path / "absent")
    assert "SHM" not in Path(environment[dds_setup.PROFILE_VARIABLE]).read_text()
    assert "--shm-size" in capsys.readouterr().err


def test_rviz_shows_skeletons_labels_lidar_points_and_both_cameras():
    layout = YAML(typ="safe").load(dds_setup.LAUNCH_FOLDER / "rtpose.rviz")["Visualization Manager"]["Displays"]
    shown = {display["Topic"]["Value"] for display in layout if "Topic" in display and display["Enabled"]}
    wanted = (
        topics.SKELETON_MARKERS,
        topics.LABEL_MARKERS,
        topics.LIDAR,
        topics.POINTS,
        *map(topics.image, topics.SIDES),
    )
    assert shown >= {f"/rtpose/{topic.name}" for topic in wanted}


def test_help_imports_nothing_heavy():
    code = "import sys, rtpose.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "torch", "numba", "pydantic", "rclpy"} & set(loaded)
