"""The tensor node for a host that does not open the source.

The model's grid depends on the radar's mount, which such a host learns only from radar/info. So launch cannot pass
the grid as a parameter, and this program gives the node the plan's way to choose it.
"""

from rtpose.graph.plan import make_plan
from rtpose_core.graph.parameters import GraphParameters
from rtpose_core.nodes.process import run_alone
from rtpose_processing.nodes.tensor import TensorNode


def _tensor_node() -> TensorNode:
    node = TensorNode()
    node.grid_for = make_plan(GraphParameters.of(node.given_parameters), composed=False).grid_for
    return node


def main() -> None:
    run_alone(_tensor_node)


if __name__ == "__main__":
    main()
