"""However a recording ends, every complete frame stays readable."""

import json
import resource
import signal
from pathlib import Path

import numpy as np
import pytest

from rtpose.dds_setup import LAUNCH_FOLDER, PROFILE_VARIABLE
from rtpose_core import topics
from rtpose_driver.sources.opening import SourceSpec


@pytest.fixture
def recording(rtpose, small_bag):
    axis = "{start_m: 0, step_m: 1, count: 4}"
    Path("grid.yaml").write_text(f"{{z: {axis}, y: {axis}, x: {axis}}}")
    return "--source", small_bag, "--grid", "grid.yaml", "--loop", "--record", "bag"


def survivors(rtpose, original):
    """What `info` says, once every frame has been compared with the one that was played."""
    facts = json.loads(rtpose("info", "bag", "--json").out)
    played, kept = (SourceSpec(location=str(path)).open() for path in (original, "bag"))
    for number in range(len(kept)):
        np.testing.assert_array_equal(kept.adc(number).samples, played.adc(number % len(played)).samples)
        assert kept.labels(number).people
    rtpose("convert", "bag", "dataset")
    assert facts["radar_dropped"] == 0
    return facts


def test_ctrl_c_closes_the_bag_with_every_frame(graph, rtpose, small_bag, recording):
    graph.listen(topics.LABELS)
    process = graph.bringup(*recording, "--report", "report.json")
    graph.until(lambda: len(graph.heard[topics.LABELS]) >= 12)
    process.send_signal(signal.SIGINT)
    graph.ended(process)
    facts = survivors(rtpose, small_bag)
    assert (facts["radar_frames"], facts["damage"]) == (json.loads(Path("report.json").read_text())["frames_in"], [])


def test_a_killed_recording_keeps_its_frames_and_info_says_so(graph, rtpose, small_bag, recording, monkeypatch):
    # Killed, it would leave its shared memory behind.
    monkeypatch.setenv(PROFILE_VARIABLE, str(LAUNCH_FOLDER / "fastdds_local_udp.xml"))
    process = graph.bringup(*recording)
    graph.until(lambda: sum(file.stat().st_size for file in Path().glob("bag/*.mcap")) > 9e6)
    process.kill()
    graph.ended(process, -signal.SIGKILL)
    facts = survivors(rtpose, small_bag)
    assert facts["radar_frames"] >= 5
    assert "as after a crash" in facts["damage"][0]


def test_a_write_that_fails_ends_the_run_and_keeps_the_frames_before_it(graph, rtpose, small_bag, recording):
    process = graph.bringup(*recording)
    graph.until(Path("bag").exists)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (20_000_000, 20_000_000))
    assert "recording ended early" in graph.ended(process, 1)
    facts = survivors(rtpose, small_bag)
    assert facts["radar_frames"] == 11
    assert "ends early" in facts["damage"][-1]
