"""The named recipes. HRRadarPose comes in three sizes, and every other preset is a change to any of them."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from rtpose_core.errors import InputError
from rtpose_core.frames.grid import REALTIME, ROOM, UPSTREAM
from rtpose_core.schema import validated
from rtpose_inference.architectures import HRRadarPoseSettings, Memory, Pillars
from rtpose_inference.models.config import Decoding, Schedule, TrainingConfig
from rtpose_inference.models.own_models import own_modules

SIZES = {
    "memory": TrainingConfig(
        grid=ROOM,
        network=HRRadarPoseSettings(
            branches=(16, 16), neck=16, centre_head=8, offset_head=(32,),
            pillars=Pillars(cells=2, width=24, lags_s=(0.0, 0.1, 0.2, 0.4, 0.7, 1.1)), memory=Memory(),
        ),
        decoding=Decoding(threshold=0.3, keep_threshold=0.1, smoothing=False),
        schedule=Schedule(
            epochs=12, least_steps=1000, batch=16, optimizer="muon", learning_rate=3e-3, warm_up=0.05,
            weight_decay=0.15, offset_weight=1, pelvis_weight=8, augment=True, moved_share=0.25, dropped_points=0.1,
            extra_sites=1,
        ),
    ),
    "realtime": TrainingConfig(
        grid=REALTIME,
        network=HRRadarPoseSettings(
            branches=(16, 24, 32), neck=24, centre_head=16, offset_head=(160, 224), offset_tail=(384, 384, 384),
            pillars=Pillars(),
        ),
        schedule=Schedule(
            epochs=20, least_steps=300, batch=32, optimizer="muon", learning_rate=3e-3, warm_up=0.05,
            weight_decay=0.05, offset_weight=0.1, augment=True, extra_sites=1,
        ),
    ),
    "paper": TrainingConfig(grid=UPSTREAM, network=HRRadarPoseSettings()),
}  # fmt: skip
DEFAULT_SIZE = "realtime"

Name = Annotated[str, Field(pattern=r"^\w[\w.-]{0,63}$")]


def _changes(base: TrainingConfig) -> dict[str, Mapping[str, Any]]:
    """Each is what a --config file would say."""
    pillars = base.pillars
    voxels = {"voxel_head": {"width": 64 if pillars else 32}}
    points = {"grid": base.grid if pillars else REALTIME, "decoding": {"threshold": 0.5, "keep_threshold": 0.3}}
    return {
        "mm-pose": {**points, "network": {"kind": "mm-pose"}, "schedule": {"learning_rate": 1e-3, "offset_weight": 1}},
        "mmmesh": {**points, "network": {"kind": "mmmesh"}, "schedule": {"offset_weight": 1}},
        "rf-pose3d": {"network": {"kind": "rf-pose3d", "pillars": pillars, **voxels}, "schedule": {"extra_sites": 1}},
        "no-doppler": {"network": {"doppler": False}},
        "batch-norm": {"network": {"norm": "batch"}},
        "joint-heatmaps": {"network": voxels | {"memory": None}},
    }


def _all_changes(base: TrainingConfig) -> dict[str, Mapping[str, Any]]:
    changes = _changes(base)
    for module in own_modules():
        own = validated(dict[Name, dict[str, Any]], getattr(module, "PRESETS", {}), f"PRESETS in {module.__file__}")
        if taken := own.keys() & {*SIZES, *changes}:
            raise InputError(f"{module.__file__}: there is a preset {min(taken)} already; choose another name")
        changes |= own
    return changes


def sized(size: str) -> TrainingConfig:
    if size not in SIZES:
        raise InputError(f"--size {size} is not one of: {', '.join(SIZES)}")
    return SIZES[size]


def preset_names(size: str) -> list[str]:
    """Those that exist at a size, its own first."""
    return [size, *_all_changes(sized(size))]


def preset(name: str, size: str | None = None, base: TrainingConfig | None = None) -> TrainingConfig:
    """`base` stands in for HRRadarPose at that size."""
    size = size or (name if name in SIZES else DEFAULT_SIZE)
    base = base or sized(size)
    if name == size:
        return base
    if name in SIZES:
        raise InputError(f"--preset {name} is HRRadarPose at the {name} size, and cannot go with the size {size}")
    if name not in (changes := _all_changes(base)):
        raise InputError(f"--preset {name} is not one of: {', '.join([*SIZES, *changes])}")
    return base.changed(dict(changes[name]), f"preset {name}")
