"""What every live source offers."""

import math
from abc import abstractmethod
from collections.abc import Generator

from rtpose_core.frames.frames import RadarFrame
from rtpose_core.messages import topics
from rtpose_core.messages.topics import Topic
from rtpose_core.rig.radar import AnyInfo, Radar
from rtpose_core.rig.rig import Rig, Sensor
from rtpose_core.rig.transforms import BASE_FRAME, RADAR_FRAME, Transform
from rtpose_driver.recording.disk import stored_frame_bytes
from rtpose_driver.sources.source import Feed, Metadata

TICK_S = 0.05


class LiveSource(Feed):
    """Making one touches no device, so every node may do that to learn about the rig."""

    advice: str
    """What to do while no frame has come."""
    can_wait = False
    """Whether frames stay where they are until they are asked for."""

    def __init__(self, name: str, rig: Rig | None, info: AnyInfo) -> None:
        """A radar that finds its own points needs no rig. Its mount is that of `info`, which may overrule the rig's."""
        self.name = name
        self.rig = rig
        self.info = info
        self.driven_sensors: dict[str, Sensor] = rig.driven_sensors() if rig else {}
        """The LiDAR and cameras whose own drivers publish beside the radar."""
        others = [joint for joint in rig.transforms() if joint.child != RADAR_FRAME] if rig else []
        self.transforms = (Transform(BASE_FRAME, RADAR_FRAME, info.radar.mount.matrix), *others)
        self.metadata = Metadata(offsets_s=[(name, sensor.offset_s) for name, sensor in self.driven_sensors.items()])
        self.lost = 0
        """Frames that the radar took, and that will never be yielded."""

    @abstractmethod
    def frames(self) -> Generator[RadarFrame | None, None, None]:
        """Stamped in wall time. While there is no frame, None comes every `TICK_S` or sooner."""

    def sensor_topics(self) -> set[Topic]:
        """Of a camera, its raw or its compressed images, as the name of its driver's topic says."""
        found: set[Topic] = set()
        for name, sensor in self.driven_sensors.items():
            found.update(topics.OF_SENSOR[name])
            is_compressed = str(sensor.topic).endswith("/compressed")
            found.discard(topics.image(name) if is_compressed else topics.compressed_image(name))
        return found

    def stored_frame_bytes(self) -> int:
        return stored_frame_bytes(self.info.radar, self.driven_sensors.values())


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
