"""The table of the kinds of network. A new built-in kind needs a folder in `networks/`, and a line here."""

import inspect

from rtpose_inference.architectures import Architecture
from rtpose_inference.models.own_models import VARIABLE, own_modules
from rtpose_inference.networks.hrradarpose.settings import HRRadarPoseSettings
from rtpose_inference.networks.mm_pose.settings import MmPoseSettings
from rtpose_inference.networks.mmmesh.settings import MmMeshSettings
from rtpose_inference.networks.rf_pose3d.settings import RfPose3dSettings

BUILT_IN: tuple[type[Architecture], ...] = (
    MmPoseSettings,
    MmMeshSettings,
    RfPose3dSettings,
    HRRadarPoseSettings,
)
"""Their presets are listed and benchmarked in this order."""
DEFAULT_KIND = "hrradarpose"


def architecture_of(kind: str) -> type[Architecture]:
    """The settings class of a kind, or `ValueError`. Users' own files are run only if it is not a built-in kind."""
    known = {_kind(architecture): architecture for architecture in BUILT_IN}
    if kind not in known:
        known |= {_kind(architecture): architecture for architecture in _own_architectures()}
    if kind not in known:
        names = ", ".join(known)
        raise ValueError(f"the kind {kind!r:.40} is not one of {names}; set {VARIABLE} to the file that has it")
    if inspect.isabstract(known[kind]):
        missing = ", ".join(sorted(known[kind].__abstractmethods__))
        raise ValueError(f"{known[kind].__name__} must define these methods: {missing}")
    return known[kind]


def _kind(architecture: type[Architecture]) -> str:
    return architecture.model_fields["kind"].default


def _own_architectures() -> list[type[Architecture]]:
    """The settings classes in users' own files. The base classes that those import name no kind."""
    found = []
    for module in own_modules():
        for item in vars(module).values():
            is_settings_class = isinstance(item, type) and issubclass(item, Architecture)
            if is_settings_class and not item.model_fields["kind"].is_required():
                found.append(item)
    return found
