"""The named recipes. HRRadarPose comes in three sizes, and every other preset is a set of changes to any of them.

The baselines and ablations take their size's optimizer, schedule and augmentation, instead of their authors' Adam.

The choices of `realtime` were each tested in simulation, with a narrower network, 600 steps of 16 and one seed. Its
MPJPE was 15.3 cm and its precision 0.965. AdamW instead of Muon gave 16.6 cm, no 1 x 1 layers in the offset head
15.7, and no augmentation 15.6. Without past frames, precision fell to 0.931. Weighing points by their coherence,
resolving aliased speeds and near-field focus changed it by under 0.3 cm, which is noise. The last two stay because
points and dense tensors are misplaced or blurred without them. Longer training matters far more: 15,000 steps of 32
gave 9.1 cm.
"""

from typing import Annotated

from pydantic import Field

from rtpose_core.errors import InputError
from rtpose_core.frames.grid import REALTIME, ROOM, UPSTREAM
from rtpose_core.schema import validated
from rtpose_inference.architectures import Changes
from rtpose_inference.models.config import TrainingConfig
from rtpose_inference.models.kinds import BUILT_IN
from rtpose_inference.models.own_models import own_modules
from rtpose_inference.networks.hrradarpose.memory_settings import MemorySettings
from rtpose_inference.networks.hrradarpose.settings import HRRadarPoseSettings
from rtpose_inference.settings import Decoding, Pillars, Schedule

_MEMORY = TrainingConfig(
    grid=ROOM,
    network=HRRadarPoseSettings(
        branches=(16, 16),
        neck=16,
        centre_head=8,
        offset_head=(32,),
        pillars=Pillars(cells=2, width=24, lags_s=(0.0, 0.1, 0.2, 0.4, 0.7, 1.1)),
        memory=MemorySettings(),
    ),
    decoding=Decoding(threshold=0.3, keep_threshold=0.1, smoothing=False),
    schedule=Schedule(
        epochs=12,
        least_steps=1000,
        batch=16,
        optimizer="muon",
        learning_rate=3e-3,
        warm_up=0.05,
        weight_decay=0.15,
        offset_weight=1,
        pelvis_weight=8,
        augment=True,
        moved_share=0.25,
        dropped_points=0.1,
        extra_sites=1,
    ),
)
_REALTIME = TrainingConfig(
    grid=REALTIME,
    network=HRRadarPoseSettings(
        branches=(16, 24, 32),
        neck=24,
        centre_head=16,
        offset_head=(160, 224),
        offset_tail=(384, 384, 384),
        pillars=Pillars(),
    ),
    schedule=Schedule(
        epochs=20,
        least_steps=300,
        batch=32,
        optimizer="muon",
        learning_rate=3e-3,
        warm_up=0.05,
        weight_decay=0.05,
        offset_weight=0.1,
        augment=True,
        extra_sites=1,
    ),
)
_PAPER = TrainingConfig(grid=UPSTREAM, network=HRRadarPoseSettings())

SIZES = {"memory": _MEMORY, "realtime": _REALTIME, "paper": _PAPER}
DEFAULT_SIZE = "realtime"

PresetName = Annotated[str, Field(pattern=r"^\w[\w.-]{0,63}$")]


def size_recipe(size: str) -> TrainingConfig:
    """HRRadarPose at that size."""
    if size not in SIZES:
        raise InputError(f"--size {size} is not one of: {', '.join(SIZES)}")
    return SIZES[size]


def preset_names(size: str) -> list[str]:
    """The presets that exist at a size. The first is the size itself."""
    return [size, *_changes_by_name(size_recipe(size))]


def preset(name: str, size: str | None = None, base: TrainingConfig | None = None) -> TrainingConfig:
    """The recipe with that name, at that size. If `base` is given, it takes the place of the size's own recipe."""
    if not size:
        size = name if name in SIZES else DEFAULT_SIZE
    if base is None:
        base = size_recipe(size)
    if name == size:
        return base
    if name in SIZES:
        raise InputError(f"--preset {name} is HRRadarPose at the {name} size, and cannot go with the size {size}")
    changes = _changes_by_name(base)
    if name not in changes:
        raise InputError(f"--preset {name} is not one of: {', '.join([*SIZES, *changes])}")
    return base.changed(changes[name], f"preset {name}")


def _changes_by_name(base: TrainingConfig) -> dict[str, Changes]:
    """The presets of the built-in kinds, and then those of users' own files."""
    changes: dict[str, Changes] = {}
    for architecture in BUILT_IN:
        changes |= architecture.preset_changes(base.grid, base.pillars)
    for module in own_modules():
        own = validated(dict[PresetName, Changes], getattr(module, "PRESETS", {}), f"PRESETS in {module.__file__}")
        taken = own.keys() & {*SIZES, *changes}
        if taken:
            raise InputError(f"{module.__file__}: there is a preset {min(taken)} already; choose another name")
        changes |= own
    return changes
