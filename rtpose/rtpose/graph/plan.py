"""Which model, grid and nodes a live run uses, and which of those nodes run on this host."""

from collections.abc import Callable
from typing import NamedTuple

from rtpose.graph.ros_requirements import FULL_INSTALL, missing_for
from rtpose.install.extras import require
from rtpose_core.errors import InputError
from rtpose_core.frames.grid import Grid, load_grid
from rtpose_core.graph.parameters import Parameters, default_grid, node_names
from rtpose_core.rig.early_info import can_be_judged
from rtpose_core.rig.radar import AnyRadar, check_height_known
from rtpose_driver.playback.feeds import feed
from rtpose_driver.sources.live import LiveSource
from rtpose_driver.sources.opening import SIMULATOR
from rtpose_driver.sources.source import Feed
from rtpose_inference.models.card import HOW_TO_TRAIN, default_model, read_card

NODES = {
    "rig": "rtpose_driver",
    "tensor": "rtpose_processing",
    "pose": "rtpose_inference",
    "recorder": "rtpose_driver",
    "sync": "rtpose_driver",
    "overlay": "rtpose_viz",
}
"""With their packages."""
FED_BY = {"tensor": {"rig"}, "pose": {"rig", "tensor"}, "sync": {"rig"}, "recorder": {"rig", "sync"}}
NEED_NO_SOURCE = {"tensor", "pose"}
CAUSES = {"sync": "the rig file names sensors' topics", "overlay": "the overlay was asked for"}


class Plan(NamedTuple):
    grid_for: Callable[[AnyRadar], Grid]
    radar: AnyRadar | None
    """None on a host that lacks the source."""
    nodes: list[str]
    """On all hosts."""
    here: list[str]
    in_memory: set[str]
    """These share the rig's process, and subscribe to nothing."""
    why_no_model: str

    @property
    def audience(self) -> set[str]:
        """The rig waits for these, so that none misses the first frame."""
        return set(self.nodes) & set(FED_BY) - self.in_memory


def named_nodes(settings: Parameters) -> set[str]:
    """Empty if this host runs them all."""
    return node_names(settings.nodes, NODES, "nodes")


def planned(settings: Parameters, *, composed: bool, source: Feed | None = None) -> Plan:
    """A host with only the tensor and pose nodes learns the radar from its topic, and needs none of its files."""
    named = named_nodes(settings)
    if source is None and not (named and named <= NEED_NO_SOURCE):
        source = feed(settings)
    simulated = source.info.simulated if source else settings.source == SIMULATOR
    model, grid_for = _model_and_grid(settings, source, simulated=simulated)
    synced = isinstance(source, LiveSource) and bool(source.driven_sensors)
    idle = {
        "pose": "" if model else "there is no model for this source and grid; name one",
        "recorder": "" if settings.record else "record names no bag",
        "sync": "" if synced else "the source is not live, or the rig file names no sensor's topic",
        "overlay": "" if settings.overlay or "overlay" in named else "nobody asked for it",
    }
    if unused := [node for node in sorted(named) if idle.get(node)]:
        raise InputError(f"nodes names {unused[0]}, but {idle[unused[0]]}")
    nodes = [node for node in NODES if not idle.get(node)]
    here = [node for node in nodes if node in named or not named]
    together = set(here) if composed else set()
    in_memory = {node for node in together & set(FED_BY) if FED_BY[node] & set(nodes) <= together}
    _check(settings, here, whole=in_memory >= set(nodes) & {"tensor", "pose"})
    why = "No model suits this grid, so there are no skeletons." if simulated else f"{HOW_TO_TRAIN}."
    return Plan(grid_for, source.info.radar if source else None, nodes, here, in_memory, "" if model else why)


def _check(settings: Parameters, here: list[str], *, whole: bool) -> None:
    for name, instead in (("report", "read /diagnostics"), ("view", "use RViz")):
        if getattr(settings, name) and not whole:
            raise InputError(f"{name} needs rig, tensor and pose in one process, as composed:=true has; else {instead}")
    if settings.view:
        require("view", "viser")
    for node in here:
        if node in FULL_INSTALL and (missing := missing_for(node)):
            raise InputError(
                f"{CAUSES[node]}, and the {node} node needs {' and '.join(missing)}: run it in a full ROS 2 install"
            )


def _model_and_grid(
    settings: Parameters, source: Feed | None, *, simulated: bool
) -> tuple[str | None, Callable[[AnyRadar], Grid]]:
    model = default_model(settings.model, simulated=simulated)
    grid = load_grid(settings.grid) if settings.grid else None
    if model is None:
        return None, lambda radar: grid or default_grid(radar)
    card = read_card(model)
    if grid and not card.takes(grid):
        if settings.model:
            raise InputError(f"model {model} needs its own grid, so grid {settings.grid} cannot be used with it")
        return None, lambda _: grid
    if source:
        check_height_known(source.info.radar, settings.source)
        if can_be_judged(source.info):
            card.check_radar(source.info.radar, settings.source)
    return model, card.grid_for
