"""Which model, grid and nodes a live run uses, and which of those nodes run on this host."""

from collections.abc import Callable
from dataclasses import dataclass

from rtpose.graph.ros_requirements import missing_for
from rtpose_core.errors import InputError
from rtpose_core.frames.grid import Grid, load_grid
from rtpose_core.graph.default_grid import default_grid
from rtpose_core.graph.node_names import NodeName, parse_node_names
from rtpose_core.graph.parameters import GraphParameters, HostParameters, RecorderParameters
from rtpose_core.progress import note
from rtpose_core.rig.early_info import can_be_judged
from rtpose_core.rig.radar import AnyRadar, check_height_known
from rtpose_core.rig.transforms import CAMERA_FRAMES, pose_between
from rtpose_driver.playback.feeds import open_feed
from rtpose_driver.sources.live_source import LiveSource
from rtpose_driver.sources.source import Feed
from rtpose_inference.models.card import DEFAULT_MODEL, read_any_card, why_not_served
from rtpose_inference.models.odometry_use import check_uses_odometry

PLANNED_NODES = (NodeName.RIG, NodeName.TENSOR, NodeName.POSE, NodeName.RECORDER, NodeName.SYNC, NodeName.OVERLAY)
"""The nodes that the parameter `nodes` may name."""
OPEN_THE_SOURCE = {NodeName.RIG, NodeName.RECORDER}
"""The other nodes learn the rig from its topics, so their hosts need none of its files."""
UPSTREAM = {
    NodeName.TENSOR: {NodeName.RIG},
    NodeName.POSE: {NodeName.RIG, NodeName.TENSOR},
    NodeName.SYNC: {NodeName.RIG},
    NodeName.RECORDER: {NodeName.RIG, NodeName.SYNC},
}
"""The nodes that must get every frame, each with the nodes that its input passes through."""
WHY_RUN = {NodeName.SYNC: "the rig file names sensors' topics", NodeName.OVERLAY: "the overlay was asked for"}
"""For the nodes that need a full ROS install."""

GridChoice = Callable[[AnyRadar], Grid]


@dataclass(frozen=True)
class Plan:
    """What runs where."""

    nodes: list[NodeName]
    """The nodes of the whole graph, on all hosts."""
    here: list[NodeName]
    """Those that run on this host."""
    in_memory: set[NodeName]
    """Those that share the rig's process and are handed their input, instead of subscribing to it."""
    grid_for: GridChoice
    """The grid for the tensor node, once it knows the radar."""
    source: Feed | None
    """None on a host that does not open it."""
    why_no_model: str
    """Empty if a model runs."""

    @property
    def radar(self) -> AnyRadar | None:
        return None if self.source is None else self.source.info.radar

    @property
    def awaited(self) -> set[NodeName]:
        """The nodes that the rig waits for, so that none misses the first frame."""
        return {node for node in self.nodes if node in UPSTREAM and node not in self.in_memory}

    @property
    def subscribing(self) -> list[NodeName]:
        """The nodes of this host that get their input from topics."""
        return [node for node in self.here if node != NodeName.RIG and node not in self.in_memory]

    @property
    def has_results_in_memory(self) -> bool:
        """Whether a frame stays in the rig's process from the source to the last stage."""
        return self.awaited.isdisjoint({NodeName.TENSOR, NodeName.POSE})


def runs_here(node: NodeName, host: HostParameters) -> bool:
    """Whether this node, if the graph has it, runs on this host."""
    named = _named_nodes(host)
    return node in named or not named


def make_plan(parameters: GraphParameters, *, composed: bool, source: Feed | None = None) -> Plan:
    """Plan a run, or refuse one that cannot work.

    With `composed`, this host's nodes share one process. Pass the `source` if it is open already.
    """
    if source is None and any(runs_here(node, parameters.host) for node in OPEN_THE_SOURCE):
        source = open_feed(parameters.rig)
    grid_for, why_no_model = _grid_and_why_no_model(parameters, source)

    unused = _unused_nodes(parameters, source, has_model=not why_no_model)
    for node in sorted(_named_nodes(parameters.host)):
        if node in unused:
            raise InputError(f"nodes names {node}, but {unused[node]}")
    nodes = [node for node in PLANNED_NODES if node not in unused]
    here = [node for node in nodes if runs_here(node, parameters.host)]
    records_estimates = parameters.recorder.record_estimates
    plan = Plan(
        nodes=nodes,
        here=here,
        in_memory=_fed_in_memory(nodes, here, records_estimates=records_estimates) if composed else set(),
        grid_for=grid_for,
        source=source,
        why_no_model=why_no_model,
    )
    _check_report_and_view(parameters.host, plan)
    _check_recording(parameters.recorder, unused)
    _check_installed(plan)
    if source is not None and NodeName.OVERLAY in plan.here:
        _check_has_camera(source)
    return plan


def _named_nodes(host: HostParameters) -> frozenset[NodeName]:
    """Empty if this host runs the whole graph."""
    return parse_node_names(host.nodes, PLANNED_NODES, "nodes")


def _grid_and_why_no_model(parameters: GraphParameters, source: Feed | None) -> tuple[GridChoice, str]:
    """A model brings its own grid. One that the user names must suit the run, or the run is refused."""
    named_grid = load_grid(parameters.tensor.grid) if parameters.tensor.grid else None
    model = parameters.pose.model
    if not model:
        return _with_default_model(named_grid, source)
    card = read_any_card(model)
    if parameters.pose.odometry_topic:
        check_uses_odometry(card, model)
    if named_grid and not card.takes(named_grid):
        raise InputError(f"model {model} needs its own grid, so grid {parameters.tensor.grid} cannot be used with it")
    if source is not None:
        check_height_known(source.info.radar, parameters.rig.source)
        if can_be_judged(source.info):
            card.check_radar(source.info.radar, parameters.rig.source)
    return card.grid_for, ""


def _with_default_model(named_grid: Grid | None, source: Feed | None) -> tuple[GridChoice, str]:
    """Where the default model cannot serve, the run goes on without it, since points and tensors are still of use."""
    card = read_any_card(DEFAULT_MODEL)

    def grid_for(radar: AnyRadar) -> Grid:
        if named_grid:
            return named_grid
        return default_grid(radar) if why_not_served(card, radar, "") else card.grid_for(radar)

    if named_grid and not card.takes(named_grid):
        return (
            grid_for,
            f"There are no skeletons, because {DEFAULT_MODEL} needs its own grid. Name a model for this one.",
        )
    if source is None:
        return grid_for, ""
    return grid_for, why_not_served(card, source.info.radar, source.name)


def _unused_nodes(parameters: GraphParameters, source: Feed | None, *, has_model: bool) -> dict[NodeName, str]:
    """The nodes that would have nothing to do in this run, each with the reason."""
    named = _named_nodes(parameters.host)
    if source is None:
        has_driven_sensors = NodeName.SYNC in named  # the sync node checks this when it hears from the rig
    else:
        has_driven_sensors = isinstance(source, LiveSource) and bool(source.driven_sensors)

    unused = {}
    if not has_model:
        unused[NodeName.POSE] = "there is no model for this source and grid; name one"
    if not parameters.recorder.record:
        unused[NodeName.RECORDER] = "record names no bag"
    if not has_driven_sensors:
        unused[NodeName.SYNC] = "the source is not live, or the rig file names no sensor's topic"
    if not (parameters.host.overlay or NodeName.OVERLAY in named):
        unused[NodeName.OVERLAY] = "nobody asked for it"
    return unused


def _fed_in_memory(nodes: list[NodeName], in_process: list[NodeName], *, records_estimates: bool) -> set[NodeName]:
    """A node is fed in memory if its input never leaves the process."""
    upstream = dict(UPSTREAM)
    if records_estimates:
        upstream[NodeName.RECORDER] = UPSTREAM[NodeName.RECORDER] | {NodeName.TENSOR, NodeName.POSE}
    elsewhere = set(nodes) - set(in_process)
    return {node for node in in_process if node in upstream and upstream[node].isdisjoint(elsewhere)}


def _check_report_and_view(host: HostParameters, plan: Plan) -> None:
    """Both follow each frame in memory, from the rig to the last stage."""
    need = "needs rig, tensor and pose in one process, as composed:=true has"
    if host.report and not plan.has_results_in_memory:
        raise InputError(f"report {need}; else read /diagnostics")
    if host.view and not plan.has_results_in_memory:
        raise InputError(f"view {need}; else use RViz")


def _check_recording(recorder: RecorderParameters, unused: dict[NodeName, str]) -> None:
    if recorder.record_estimates and NodeName.RECORDER not in unused and NodeName.POSE in unused:
        raise InputError(f"record_estimates needs the pose node, but {unused[NodeName.POSE]}")
    if (recorder.record_estimates or recorder.record_tf) and NodeName.RECORDER in unused:
        note("Nothing is recorded, because record names no bag.")


def _check_installed(plan: Plan) -> None:
    for node, reason in WHY_RUN.items():
        missing = missing_for(node) if node in plan.here else []
        if missing:
            raise InputError(
                f"{reason}, and the {node} node needs {' and '.join(missing)}: run it in a full ROS 2 install"
            )


def _check_has_camera(source: Feed) -> None:
    poses = [pose_between(source.transforms, source.radar_frame, frame) for frame in CAMERA_FRAMES.values()]
    if all(pose is None for pose in poses):
        raise InputError(f"the overlay needs a camera's place, and {source.name} has none; add it to the rig file")
