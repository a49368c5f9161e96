"""What every live source offers."""

import math
from abc import abstractmethod
from collections.abc import Generator

from rtpose_core import topics
from rtpose_core.frames import AdcFrame
from rtpose_core.radar import Radar, RadarInfo
from rtpose_core.rig import Rig
from rtpose_core.topics import Topic
from rtpose_driver.disk import stored_frame_bytes
from rtpose_driver.sources.source import Feed, Metadata

TICK_S = 0.05


class LiveSource(Feed):
    """Making one touches no device, so every node may do that to learn about the rig."""

    advice: str
    """What to do while no frame has come."""
    can_wait = False
    """Whether frames stay where they are until they are asked for."""

    def __init__(self, name: str, rig: Rig, info: RadarInfo) -> None:
        self.name, self.rig, self.info, self.transforms = name, rig, info, rig.transforms()
        self.metadata = Metadata(offsets_s=[(name, s.offset_s) for name, s in rig.driven_sensors().items()])
        self.lost = 0
        """Frames that the radar took, and that will never be yielded."""

    @abstractmethod
    def frames(self) -> Generator[AdcFrame | None, None, None]:
        """Stamped in wall time. While there is no frame, None comes every `TICK_S` or sooner."""

    def sensor_topics(self) -> set[Topic]:
        """Of a camera, its raw or its compressed images, as the name of its driver's topic says."""
        found = {topic for name in self.rig.driven_sensors() for topic in topics.OF_SENSOR[name]}
        return found - {
            (topics.image if str(camera.topic).endswith("/compressed") else topics.compressed_image)(side)
            for side, camera in self.rig.cameras.by_side().items()
        }

    def stored_frame_bytes(self) -> int:
        return stored_frame_bytes(self.info.radar, self.rig.driven_sensors().values())


def bandwidth_problem(radar: Radar, limit_bits_per_s: float, link: str) -> str | None:
    chirp = radar.chirp
    if (excess := 8 * radar.frame_bytes / chirp.frame_period_s / limit_bits_per_s) <= 1:
        return None
    return (
        f"this chirp makes {excess * limit_bits_per_s / 1e6:,.0f} Mbit/s, and {link} about "
        f"{limit_bits_per_s / 1e6:.0f}. What would fit: {2 ** int(math.log2(max(chirp.loops / excess, 1)))} loops "
        f"instead of {chirp.loops}, or a frame every {math.ceil(1e3 * chirp.frame_period_s * excess)} ms instead of "
        f"{1e3 * chirp.frame_period_s:g}"
    )
