"""The quickest fault. The rest are in slow/."""

from pathlib import Path

from rtpose_core import topics
from support.live_checks import own_segments, right_tensors, wait_for_more


def test_killed_nodes_leave_no_shared_memory_and_the_graph_resumes_and_says_where(programs, looping):
    nodes = programs.separately(Path(), **looping)
    listener = programs.listener(topics.TENSOR)
    wait_for_more(programs, listener, topics.TENSOR)

    segments = own_segments(nodes["tensor"])
    assert segments
    programs.kill(nodes["tensor"])
    programs.until(lambda: not any(segment.exists() for segment in segments))
    assert all(segment.exists() for segment in own_segments(nodes["rig"]))
    tensor = programs.again(nodes["tensor"])
    wait_for_more(programs, listener, topics.TENSOR)

    programs.kill(nodes["rig"])
    programs.until(lambda: listener.warned("tensor", "no data from radar/adc"))
    programs.again(nodes["rig"])
    wait_for_more(programs, listener, topics.TENSOR)

    printed = programs.kill(tensor)
    assert "starting at radar frame" in printed
    assert "the rig was restarted" in printed
    assert len(right_tensors(listener, looping)) >= 15
