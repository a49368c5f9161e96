from rtpose_core.graph.readiness import Readiness, first_obstacle

READY = {
    "rig": Readiness(node="rig", needs=(), hears=(), reaches={"adc": ("tensor", "viewer")}),
    "tensor": Readiness(node="tensor", needs=("adc",), hears=("adc",), reaches={"sparse": ("pose",)}),
    "pose": Readiness(node="pose", needs=("sparse",), hears=("sparse",), reaches={}),
}


def obstacle_with(node, **changes):
    return first_obstacle({"tensor", "pose"}, READY | {node: READY[node].model_copy(update=changes)})


def test_the_rig_starts_only_when_both_ends_of_every_link_know_each_other():
    assert obstacle_with("rig") == ""
    assert obstacle_with("pose", needs=None) == "the pose node"
    assert "on sparse that the pose node" in obstacle_with("tensor", reaches={"sparse": ("viewer",)})
    assert "on sparse that the pose node" in obstacle_with("pose", hears=())
    assert "on adc that the tensor node" in obstacle_with("rig", reaches={})
