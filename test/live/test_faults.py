"""The quickest fault. The rest are in slow/."""

from pathlib import Path

from rtpose_core.messages import topics
from support.live_checks import more, own_segments, right_tensors


def test_killed_nodes_leave_no_shared_memory_and_the_graph_resumes_and_says_where(programs, looping):
    nodes = programs.separately(Path(), **looping)
    listener = programs.listener(topics.TENSOR)
    more(programs, listener, topics.TENSOR)

    segments = own_segments(nodes["tensor"])
    assert segments
    programs.kill(nodes["tensor"])
    programs.until(lambda: not any(segment.exists() for segment in segments))
    assert all(segment.exists() for segment in own_segments(nodes["rig"]))
    tensor = programs.again(nodes["tensor"])
    more(programs, listener, topics.TENSOR)

    programs.kill(nodes["rig"])
    programs.until(lambda: listener.warned("tensor", "no data from radar/adc"))
    programs.again(nodes["rig"])
    more(programs, listener, topics.TENSOR)

    printed = programs.kill(tensor)
    assert "starting at radar frame" in printed
    assert "the rig was restarted" in printed
    assert len(right_tensors(listener, looping)) >= 15
