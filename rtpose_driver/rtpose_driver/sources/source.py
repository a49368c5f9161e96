"""What every source offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from rtpose_core.frames import RigFrame
from rtpose_core.radar import RadarInfo
from rtpose_core.schema import Frozen
from rtpose_core.transforms import Transform


class Metadata(Frozen):
    """What is known about a sequence as a whole, for splitting datasets and breaking scores down."""

    subjects: tuple[str, ...] = ()
    action: str | None = None
    location: str | None = None
    scenario: str | None = None
    occlusion: str | None = None


class Source(ABC):
    """Radar frames in file order, numbered from 0. Opening one checks it, and reading it streams."""

    name: str
    info: RadarInfo
    transforms: tuple[Transform, ...]
    frame_count: int
    metadata = Metadata()
    damage: tuple[str, ...] = ()
    """What is missing or broken, in sentences. Everything else can still be read."""
    has_ros_stamps = False
    """Whether stamps are already ROS time. Other sources are stamped as they are published."""

    @abstractmethod
    def frames(self, start: int = 0, *, readings: bool = False) -> Iterator[RigFrame]:
        """The frames from number `start` on. The other sensors come too if `readings` is set."""

    def prepare_to_play(self) -> None:  # noqa: B027  (most sources have nothing to prepare)
        """Do now whatever would keep `frames` from running at the radar's rate."""
