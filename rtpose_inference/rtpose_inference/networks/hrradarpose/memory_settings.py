"""The settings of HRRadarPose's memory head."""

from pydantic import Field

from rtpose_core.schema import Frozen
from rtpose_inference.settings import Blocks, Width


class MemorySettings(Frozen):
    """A head that poses each person from the points around them in the last few seconds."""

    frames: int = Field(default=32, ge=1, le=128)
    period_s: float = Field(default=0.1, ge=0.01, le=10)
    """The time between the frames that it reads. It skips some frames of a faster radar."""
    reach_m: float = Field(default=1.5, gt=0, le=5)
    """How far from the pelvis a point may be, in range and sideways."""
    point_width: Width = 64
    """The channels for each point."""
    width: Width = 128
    """The channels for each frame."""
    blocks: Blocks = 5

    @property
    def lags_s(self) -> tuple[float, ...]:
        return tuple(round(frame * self.period_s, 6) for frame in range(self.frames))
