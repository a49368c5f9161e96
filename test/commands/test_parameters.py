"""Parameter files, and each node's share of the values in them."""

import pytest

from rtpose.graph.launch_processes import processes
from rtpose.graph.parameter_file import file_parameters
from rtpose_core.errors import InputError
from rtpose_core.graph.parameters import GraphParameters


def test_the_shipped_parameter_file_lists_every_default():
    assert file_parameters(None) == GraphParameters.of({}).values()


def test_arguments_override_the_users_file_which_overrides_the_defaults(tmp_path):
    (tmp_path / "own.yaml").write_text("/**:\n  ros__parameters:\n    people: 2\n    seed: 5\n")
    given = {"seed": "7", "publish_tf": "false", "publish_clock": "true"}
    (graph,) = processes(given, tmp_path / "own.yaml", composed=True)
    assert [graph.parameters[name] for name in ("people", "seed", "rate", "use_sim_time")] == [2, 7, 1, True]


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
        processes({}, tmp_path / "own.yaml", composed=True)


def test_only_the_sections_for_our_nodes_in_our_namespace_are_applied(tmp_path, capsys):
    file = tmp_path / "robot.yaml"
    file.write_text(
        "/**/pose: {ros__parameters: {threshold: 0.5}}\n"
        "front: {'*': {ros__parameters: {height: 1.0}}}\n"
        "/rear/**: {ros__parameters: {height: 2.0}}\n"
        "controller_server: {ros__parameters: {rate: 20.0, plugins: [a, b]}}\n"
    )
    for namespace, height in (("/front", 1), ("/rear/radar", 2), ("/rtpose", "")):
        values = file_parameters(file, namespace)
        assert (values["height"], values["threshold"], values["rate"]) == (height, 0.5, 1)
        assert "controller_server" in capsys.readouterr().err
    file.write_text("/other/rig: {ros__parameters: {seed: 1}}")
    with pytest.raises(InputError, match="only for /other/rig"):
        file_parameters(file)


@pytest.mark.parametrize("threshold", ["1.5", "high", "nan"])
def test_a_threshold_that_is_no_score_is_refused_once(threshold):
    with pytest.raises(InputError, match=r"^parameters: threshold: [^;]*$"):
        GraphParameters.of({"threshold": threshold})
