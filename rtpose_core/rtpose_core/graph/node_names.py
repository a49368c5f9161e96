"""The names of our nodes."""

from collections.abc import Sequence
from enum import StrEnum

from rtpose_core.errors import InputError


class NodeName(StrEnum):
    """A node's name in ROS, which is also the name of its program."""

    GRAPH = "graph"
    """The node that stands for a process in which several of the others run."""
    RIG = "rig"
    TENSOR = "tensor"
    POSE = "pose"
    RECORDER = "recorder"
    SYNC = "sync"
    OVERLAY = "overlay"
    RIG_TF = "rig_tf"


def parse_node_names(text: str, allowed: Sequence[NodeName], parameter: str) -> frozenset[NodeName]:
    """The nodes in the value of a parameter, such as "tensor,pose"."""
    names = set(text.replace(",", " ").split())
    unknown = names - set(allowed)
    if unknown:
        raise InputError(f"{parameter} names {min(unknown)}, which is not among {', '.join(allowed)}")
    return frozenset(NodeName(name) for name in names)
