"""The settings that all kinds of model share. They are the keys of a --config file, and need no torch."""

import math
from typing import Annotated, Literal

from pydantic import Field

from rtpose_core.schema import Frozen

NORM_GROUPS = 8
MAX_LAG_S = 10

Width = Annotated[int, Field(ge=NORM_GROUPS, le=1024, multiple_of=NORM_GROUPS)]
"""The number of channels in a layer."""
Blocks = Annotated[int, Field(ge=1, le=16)]
Lags = Annotated[tuple[Annotated[float, Field(ge=0, le=MAX_LAG_S)], ...], Field(min_length=1, max_length=64)]
"""The ages of the frames that a network sees, in seconds."""
Norm = Literal["group", "batch"]


class Pillars(Frozen):
    """Folds height, Doppler and the recent past into channels, so that the network works on the floor plan."""

    cells: int = Field(default=3, ge=1, le=8)
    """A pillar is this many voxels along y and along x."""
    width: Width = 128
    lags_s: Lags = (0.0, 0.1, 0.2, 0.3, 0.5)


class VoxelHeadSettings(Frozen):
    """RF-Pose3D's head: a residual network on the region around a person scores every voxel for every joint."""

    width: Width = 32
    blocks: Blocks = 3
    reach_m: float = Field(default=0.8, gt=0, le=2)
    """The distance from the region's middle to its outer cells. The region spans every height."""

    @staticmethod
    def usual_width(pillars: Pillars | None) -> int:
        """The width that the presets choose. On pillars the head runs in 2D, where it can afford more channels."""
        return 64 if pillars else 32


class Decoding(Frozen):
    """How a network's detections become people."""

    top_k: int = Field(default=16, ge=1, le=256)
    """The most detections that are taken from one frame."""
    threshold: float = Field(default=0.3, gt=0, lt=1)
    """The score that a new person needs."""
    keep_threshold: float = Field(default=0.15, gt=0, lt=1)
    """The score that someone who is already tracked needs."""
    nms_radius_m: float = Field(default=0.4, ge=0, le=1000)
    """A detection this close to a better one, seen from above, is dropped as a duplicate."""
    smoothing: bool = True
    """Whether the tracker steadies the joints. A network with a long memory is steady by itself."""

    @property
    def least_score(self) -> float:
        """A detection with a lower score is of no use to the tracker."""
        return min(self.threshold, self.keep_threshold)


class Schedule(Frozen):
    """How a network is trained."""

    epochs: float = Field(default=100, gt=0, le=1e9)
    least_steps: int = Field(default=1, ge=1, le=10**9)
    """On a small dataset, training goes on for this many steps even if the epochs are done."""
    batch: int = Field(default=8, ge=1, le=4096)
    optimizer: Literal["adamw", "muon"] = "adamw"
    learning_rate: float = Field(default=2e-3, gt=0, le=1e9)
    """The peak of the one-cycle schedule."""
    warm_up: float = Field(default=0.4, gt=0, lt=1)
    """The share of the steps during which the learning rate rises."""
    weight_decay: float = Field(default=0.01, ge=0)
    gradient_clip: float = Field(default=35, gt=0)
    offset_weight: float = Field(default=0.5, ge=0)
    """The weight of the joints' loss. The detection loss has the weight 1."""
    pelvis_weight: float = Field(default=1, ge=0)
    """The weight of the pelvis among the joints. Its error is a part of every pelvis-aligned error."""
    augment: bool = False
    moved_share: float = Field(default=1, ge=0, le=1)
    """The share of the samples that augmentation turns and shifts. Less lets a network learn where people stand."""
    dropped_points: float = Field(default=0, ge=0, le=0.5)
    """The mean share of points that augmentation leaves out, for networks that read points."""
    extra_sites: int = Field(default=0, ge=0, le=8)
    """The joints are also trained from this many cells beside the pelvis, since a peak can land there too."""
    validation_share: float = Field(default=0.1, ge=0, le=0.5)

    def steps_for(self, samples: int) -> int:
        return max(math.ceil(self.epochs * samples / self.batch), self.least_steps)
