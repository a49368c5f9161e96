"""However a recording ends, every complete frame stays readable."""

import json
import resource
import signal
from pathlib import Path

from rtpose_core import topics
from support.live_checks import survivors


def test_ctrl_c_closes_the_bag_with_every_frame(graph, rtpose, small_bag, recording):
    graph.listen(topics.LABELS)
    process = graph.bringup(*recording, "--report", "report.json")
    graph.until(lambda: len(graph.heard[topics.LABELS]) >= 12)
    process.send_signal(signal.SIGINT)
    graph.ended(process)
    facts = survivors(rtpose, small_bag)
    assert (facts["radar_frames"], facts["damage"]) == (json.loads(Path("report.json").read_text())["frames_in"], [])


def test_a_killed_recording_keeps_its_frames_and_info_says_so(graph, rtpose, small_bag, recording):
    process = graph.bringup(*recording)
    graph.until(lambda: sum(file.stat().st_size for file in Path().glob("bag/*.mcap")) > 9e6)
    graph.kill(process)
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
