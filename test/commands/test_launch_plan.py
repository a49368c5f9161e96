"""Which nodes and processes a live run gets. None of this needs ROS."""

import subprocess
import sys

import pytest

from rtpose.graph.launch_processes import processes
from rtpose.graph.plan import make_plan
from rtpose_core.errors import InputError
from rtpose_core.frames.grid import load_grid
from rtpose_core.graph.parameters import GraphParameters, SourceParameters
from rtpose_core.rig.rig import load_rig
from rtpose_core.rig.rig_text import rig_text
from rtpose_core.rig.transforms import Mount
from rtpose_driver.playback.feeds import open_feed
from rtpose_driver.sources.radar_options import rig_at


def composed_plan(**values):
    return make_plan(GraphParameters.of(values), composed=True)


@pytest.fixture
def points_file(tmp_path):
    (tmp_path / "points.csv").write_text("frame,x,y,z,velocity,stamp\n0,2,0,1,1,0.0\n1,2,0,1,1,0.1\n")
    return str(tmp_path / "points.csv")


@pytest.fixture
def full_install(monkeypatch):
    """Plans as if the packages of a full ROS install were there. No node is started."""
    monkeypatch.setattr("rtpose.graph.plan.missing_for", lambda node: [])


def test_a_tensor_node_of_its_own_is_given_the_models_grid():
    _, tensor, _ = processes({"publish_tf": False}, None, composed=False)
    assert load_grid(tensor.parameters["grid"]) == load_grid("cloud")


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
    plan = composed_plan(nodes=nodes, record="bag", seconds=0.1)
    assert plan.in_memory == in_memory
    assert plan.awaited == {"tensor", "pose", "recorder"} - in_memory


@pytest.mark.parametrize("nodes", [["tensor", "pose"], ["sync", "overlay"]])
def test_a_host_without_the_rig_or_the_recorder_needs_none_of_the_rigs_files(full_install, nodes):
    given = {"nodes": ",".join(nodes), "source": "elsewhere", "rig": "elsewhere.yaml", "model": "demo"}
    assert [process.executable for process in processes(given, None, composed=False)] == nodes


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"nodes": "rig,tensr"}, "nodes names tensr"),
        ({"nodes": "pose", "source": "elsewhere", "grid": "crop"}, "there is no model"),
        ({"nodes": "recorder"}, "record names no bag"),
        ({"nodes": "rig,tensor", "report": "report.json"}, "in one process"),
    ],
)
def test_a_share_of_the_graph_that_cannot_work_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        processes(given, None, composed=True)


def test_an_overlay_for_a_source_without_cameras_is_refused(full_install, points_file):
    with pytest.raises(InputError, match="the overlay needs a camera's place"):
        composed_plan(source=points_file, overlay=True)


@pytest.mark.parametrize(("composed", "never_restarted"), [(True, ["graph"]), (False, ["recorder"])])
def test_a_process_that_records_is_never_restarted(composed, never_restarted):
    planned = processes({"record": "bag", "seconds": 0.1}, None, composed=composed)
    assert [process.executable for process in planned if not process.restartable] == never_restarted


def test_a_tilt_of_zero_replaces_the_rigs_and_an_absent_one_does_not(points_file, small_rig, tmp_path):
    rig = rig_at(load_rig(small_rig), Mount(xyz_m=(0, 0, 2), rpy_rad=(0, 0.3, 0)))
    rig_file = tmp_path / "rig.yaml"
    rig_file.write_text(rig_text(str(small_rig), rig))
    for given, tilt_rad in (({}, 0.3), ({"tilt": "0"}, 0)):
        graph = processes({"source": points_file, "rig": str(rig_file)} | given, None, composed=True)[0]
        source = open_feed(SourceParameters.of(graph.parameters))
        assert source.info.radar.mount.rpy_rad[1] == tilt_rad


def test_points_need_a_height_only_for_skeletons(points_file):
    for height, grid, cause in (("", "realtime", "pass --height"), (4, "room", "height is 4 m")):
        plan = composed_plan(source=points_file, height=height)
        assert plan.nodes == ["rig", "tensor"]
        assert plan.grid_for(plan.radar) == load_grid(grid)
        assert cause in plan.why_no_model
    plan = composed_plan(source=points_file, height=1.2)
    assert plan.nodes == ["rig", "tensor", "pose"]
    assert plan.grid_for(plan.radar) == load_grid("cloud")
    for source in (points_file, "topic://radar"):
        with pytest.raises(InputError, match="pass --height"):
            composed_plan(source=source, model="demo")
