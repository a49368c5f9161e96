"""What the live page is told of the graph that it watches."""

from collections.abc import Sequence
from typing import NamedTuple


class RunStatus(NamedTuple):
    """The graph as it is now. The counts are of radar frames, since the start."""

    period_s: float
    """The time between frames, at the speed at which they are played."""
    rate_hz: float | None = None
    latency_ms: float | None = None
    """These two are of the latest frames."""
    frames: int = 0
    lost: int = 0
    damaged: int = 0
    too_slow: int = 0
    waits_for: str = ""
    """What keeps the rig from starting to play."""
    why_no_model: str = ""
    reports_nobody: bool = False
    """Whether the threshold is so high that nobody can be reported."""
    is_paused: bool = False
    has_ended: bool = False
    warnings: Sequence[str] = ()
    """What seems wrong now."""
