"""Bad ADC in the live graph."""

import json
from pathlib import Path

import rtpose as api
from rtpose_core import topics
from support.faulty_bags import write_faulty_bag
from support.radar_faults import with_dead


def test_untrusted_frames_reach_no_network_and_diagnostics_names_the_cause(graph, looping, small_bag):
    def fault(number, samples):
        return with_dead(samples, slots=[9, 10, 11]) if number % 2 else samples

    write_faulty_bag(api.open_source(small_bag), Path("bad"), fault)
    listener = graph.listener()
    graph.listen(topics.TENSOR)
    process = graph.bringup("--source", "bad", "--grid", looping["grid"], "--loop", "--report", "report.json")
    graph.until(lambda: listener.warned("tensor", "no echo comes from TX1, TX2 and TX3"))
    graph.until(lambda: len(graph.heard[topics.TENSOR]) >= 3 and listener.value("tensor", "withheld") >= 3)
    assert listener.value("tensor", "dead_channels") >= 3
    assert "TX1, TX2 and TX3" in graph.interrupt(process)
    assert all(message.frame % 2 == 0 for message in graph.heard[topics.TENSOR])
    assert json.loads(Path("report.json").read_text())["withheld"] >= 3
