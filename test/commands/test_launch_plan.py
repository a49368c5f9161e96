import subprocess
import sys
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import pytest
from ruamel.yaml import YAML

from rtpose.graph import dds as dds_setup
from rtpose.graph import plan as launch_plan
from rtpose.graph.parameter_file import file_parameters
from rtpose.graph.preparation import planned
from rtpose.install import doctor
from rtpose_core.errors import InputError
from rtpose_core.frames.grid import load_grid
from rtpose_core.graph.parameters import Parameters, own_parameters
from rtpose_core.messages import topics
from rtpose_core.rig.rig import load_rig
from rtpose_core.rig.rig_text import rig_text
from rtpose_core.rig.transforms import Mount
from rtpose_driver.playback.feeds import feed
from rtpose_driver.sources.radar_options import rig_at
from rtpose_inference.models.card import read_card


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


@pytest.mark.parametrize(
    ("nodes", "in_memory"),
    [
        ("", {"tensor", "pose", "recorder"}),
        ("rig", set()),
        ("rig,recorder", {"recorder"}),
        ("rig, tensor", {"tensor"}),
        ("rig,pose", set()),
    ],
)
def test_the_rig_waits_for_every_node_that_it_does_not_feed_in_memory(nodes, in_memory):
    plan = planned(Parameters(nodes=nodes, record="bag", seconds=0.1), composed=True)
    assert (plan.in_memory, plan.audience) == (in_memory, {"tensor", "pose", "recorder"} - in_memory)


def test_a_host_for_tensor_and_pose_needs_none_of_the_rigs_files():
    given = {"nodes": "tensor,pose", "source": "elsewhere", "rig": "elsewhere.yaml", "model": "demo"}
    assert [process.executable for process in launch_plan.processes(given, None, composed=False)] == ["tensor", "pose"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"nodes": "rig,tensr"}, "nodes names tensr"),
        ({"nodes": "pose", "source": "elsewhere"}, "there is no model"),
        ({"nodes": "recorder"}, "record names no bag"),
        ({"nodes": "rig,tensor", "report": "report.json"}, "in one process"),
    ],
)
def test_a_share_of_the_graph_that_cannot_work_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        launch_plan.processes(given, None, composed=True)


@pytest.mark.parametrize(("composed", "final"), [(True, ["graph"]), (False, ["recorder"])])
def test_a_process_that_records_is_never_restarted(composed, final):
    processes = launch_plan.processes({"record": "bag", "seconds": 0.1}, None, composed=composed)
    assert [process.executable for process in processes if not process.restartable] == final


def test_a_graph_shared_among_hosts_is_warned_of_small_socket_buffers_and_of_staying_local(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.delenv(dds_setup.PROFILE_VARIABLE, raising=False)
    (limit := tmp_path / "rmem_max").write_text("212992\n")
    for local, shared, said in ((False, True, "net.core.rmem_max"), (True, True, "stays on this"), (False, False, "")):
        dds_setup.dds_environment(1, local=local, shared=shared, shared_memory=tmp_path, limit_file=limit)
        printed = capsys.readouterr().err
        assert (said in printed, len(printed.splitlines())) == (True, bool(said))


@pytest.mark.parametrize("local", [False, True])
@pytest.mark.parametrize("shared", [False, True])
def test_the_dds_profiles_differ_only_in_shared_memory_and_loopback(tmp_path, monkeypatch, local, shared):
    monkeypatch.delenv(dds_setup.PROFILE_VARIABLE, raising=False)
    environment = dds_setup.dds_environment(1, local=local, shared_memory=tmp_path if shared else tmp_path / "absent")
    own, full = (
        {(element.tag.partition("}")[2], element.text.strip()) for element in ElementTree.parse(file).iter()}
        for file in (environment[dds_setup.PROFILE_VARIABLE], dds_setup.NETWORK_PROFILE)
    )
    assert {tag for tag, _ in own - full} == (
        {"maxInitialPeersRange", "interfaceWhiteList", "address"} if local else set()
    )
    of_shared_memory = {"transport_id", "type", "maxMessageSize", "segment_size", "port_queue_capacity"}
    assert {tag for tag, _ in full - own} == (set() if shared else of_shared_memory)


def test_only_the_sections_for_our_nodes_in_our_namespace_are_applied(tmp_path, capsys):
    (file := tmp_path / "robot.yaml").write_text(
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


@pytest.fixture
def points_file(tmp_path):
    (tmp_path / "points.csv").write_text("frame,x,y,z,velocity,stamp\n0,2,0,1,1,0.0\n1,2,0,1,1,0.1\n")
    return str(tmp_path / "points.csv")


def test_a_tilt_of_zero_replaces_the_rigs_and_an_absent_one_does_not(points_file, small_rig, tmp_path):
    rig = load_rig(small_rig)
    rig = rig_at(rig, Mount(xyz_m=(0, 0, 2), rpy_rad=(0, 0.3, 0)))
    (file := tmp_path / "rig.yaml").write_text(rig_text(str(small_rig), rig))
    for given, tilt_rad in (({}, 0.3), ({"tilt": "0"}, 0)):
        (graph, *_) = launch_plan.processes({"source": points_file, "rig": str(file)} | given, None, composed=True)
        assert feed(own_parameters(graph.parameters)).info.radar.mount.rpy_rad[1] == tilt_rad


def test_points_need_a_height_only_for_skeletons(points_file):
    for height, grid in (("", "realtime"), (1.2, "room")):
        plan = planned(Parameters(source=points_file, height=height), composed=True)
        assert (plan.nodes, plan.grid_for(plan.radar)) == (["rig", "tensor"], load_grid(grid))
    for source in (points_file, "topic://radar"):
        with pytest.raises(InputError, match="pass --height"):
            planned(Parameters(source=source, model="demo"), composed=True)


@pytest.mark.parametrize("threshold", ["1.5", "high", "nan"])
def test_a_threshold_that_is_no_score_is_refused_once(threshold):
    with pytest.raises(InputError, match=r"^parameters: threshold: [^;]*$"):
        own_parameters({"threshold": threshold})


def test_each_middleware_gets_its_own_profile_and_doctor_names_it(tmp_path, monkeypatch):
    for variable in (dds_setup.PROFILE_VARIABLE, "RMW_IMPLEMENTATION"):
        monkeypatch.delenv(variable, raising=False)
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "libfastdds.so.3.2").touch()
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    for local, folder in product([False, True], [tmp_path, tmp_path / "absent"]):
        new = Path(dds_setup.dds_environment(1, local=local, shared_memory=folder)["FASTDDS_DEFAULT_PROFILES_FILE"])
        old = new.with_name(new.name.replace("3", ""))
        settings = [file.read_text().partition("<transport_descriptors>")[2] for file in (old, new)]
        assert settings[0].replace("heartbeatPeriod", "heartbeat_period") == settings[1] != settings[0]
    monkeypatch.setenv(dds_setup.PROFILE_VARIABLE, str(old))
    assert "Write heartbeat_period" in doctor.dds().fix

    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_cyclonedds_cpp")
    assert list(dds_setup.dds_environment(1, local=False)) == ["CYCLONEDDS_URI"]
    assert ("Cyclone DDS" in doctor.dds().found, "rmw_fastrtps_cpp" in doctor.dds().fix) == (True, True)
