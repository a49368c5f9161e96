"""The tensor node of a host that lacks the source, and so learns from radar/info which grid the model needs."""

from rtpose.graph.preparation import planned
from rtpose_core.nodes.process import run_alone
from rtpose_processing.nodes.tensor import TensorNode


def _node() -> TensorNode:
    node = TensorNode()
    node.grid_for = planned(node.settings, composed=False).grid_for
    return node


def main() -> None:
    run_alone(_node)


if __name__ == "__main__":
    main()
