"""Fixtures for the tests that run on real rclpy and Fast DDS."""

from contextlib import closing
from pathlib import Path

import pytest

from rtpose.graph.ros_requirements import why_no_ros
from support.graph import Graph, Programs
from support.hosts import Network, why_no_hosts

collect_ignore = ["slow"]
"""`make soak` runs those, and so does `pytest test/live/slow`."""


@pytest.fixture
def ros(rtpose):
    """Skips the test without ROS, and runs it in a scratch folder."""
    reason = why_no_ros()
    if reason:
        pytest.skip(reason)


@pytest.fixture
def graph(ros):
    with closing(Graph()) as graph:
        yield graph


@pytest.fixture
def programs(ros):
    with closing(Programs()) as programs:
        yield programs


@pytest.fixture
def network():
    reason = why_no_hosts()
    if reason:
        pytest.skip(reason)
    with closing(Network()) as network:
        yield network


@pytest.fixture
def looping(rtpose, small_bag):
    """Parameters for a graph that costs little: a small radar, a tiny grid and no model."""
    axis = "{start_m: 0, step_m: 1, count: 4}"
    Path("grid.yaml").write_text(f"{{z: {axis}, y: {axis}, x: {axis}}}")
    return {"source": str(small_bag), "grid": "grid.yaml", "loop": True}


@pytest.fixture
def playing(looping):
    """The same as options of `bringup`."""
    return "--source", looping["source"], "--grid", looping["grid"], "--loop"


@pytest.fixture
def recording(playing):
    return *playing, "--record", "bag"
