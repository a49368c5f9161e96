"""Real rclpy and Fast DDS."""

from contextlib import closing

import pytest

from bench.graph import Graph
from rtpose.live_needs import why_no_ros


@pytest.fixture
def graph(rtpose):
    if reason := why_no_ros():
        pytest.skip(reason)
    with closing(Graph()) as graph:
        yield graph
