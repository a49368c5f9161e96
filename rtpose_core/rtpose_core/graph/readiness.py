"""Whether all nodes of a graph will get its first frame.

DDS sends a message only to the subscribers that its publisher has found by then, and each process finds the others in
its own time. So every node reports what it has found, and the rig starts once both ends of each link know the other.
"""

from collections.abc import Collection, Mapping

from rtpose_core.schema import Frozen


class Readiness(Frozen):
    """What one node reports on the topic `ready`. Topics go by their relative names."""

    node: str
    needs: tuple[str, ...] | None
    """The inputs whose first message it must not miss. None until it has warmed up."""
    hears: tuple[str, ...]
    """The topics on which it has found a publisher."""
    reaches: dict[str, tuple[str, ...]]
    """For each of its outputs, the nodes whose subscriptions it has found."""


def first_obstacle(awaited: Collection[str], reports: Mapping[str, Readiness]) -> str:
    """What the rig must still wait for, in words. Empty if the awaited nodes are all ready."""
    starting = [node for node in sorted(awaited) if node not in reports or reports[node].needs is None]
    if starting:
        return " and ".join(f"the {node} node" for node in starting)
    for node in sorted(awaited):
        report = reports[node]
        for topic in report.needs or ():
            is_reached = any(node in sender.reaches.get(topic, ()) for sender in reports.values())
            if not (is_reached and topic in report.hears):
                return f"a QoS on {topic} that the {node} node accepts, or for its publisher"
    return ""
