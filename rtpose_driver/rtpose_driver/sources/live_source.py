"""What every live source offers."""

import math
from abc import abstractmethod
from collections.abc import Generator

from rtpose_core import topics
from rtpose_core.frames.frames import RadarFrame
from rtpose_core.progress import note
from rtpose_core.rig.radar import AnyInfo, Radar
from rtpose_core.rig.rig import Rig, Sensor
from rtpose_core.rig.transforms import BASE_FRAME, RADAR_FRAME, Transform
from rtpose_core.topics import Topic
from rtpose_driver.metadata import Metadata
from rtpose_driver.sources.frame_size import sends_compressed_images, stored_frame_bytes
from rtpose_driver.sources.source import Feed

TICK_S = 0.05


class LiveSource(Feed):
    """Frames that come as a radar takes them. A subclass sets `advice`, and writes `frames`.

    Only `frames` may touch a device, so that a source can be made just to learn about its rig.
    """

    advice: str
    """What the user should do while no frame has come."""
    can_wait = False
    """Whether frames are kept until they are asked for, so that a slow reader loses none."""

    def __init__(self, name: str, rig: Rig | None, info: AnyInfo) -> None:
        """A radar that finds its own points needs no rig. Its mount is that of `info`, which may overrule the rig's."""
        self.name = name
        self.rig = rig
        self.info = info
        self.driven_sensors: dict[str, Sensor] = rig.driven_sensors() if rig else {}
        """The LiDAR and cameras whose own drivers publish beside the radar."""
        rig_transforms = rig.transforms() if rig else ()
        sensor_transforms = [transform for transform in rig_transforms if transform.child != RADAR_FRAME]
        self.transforms = (Transform(BASE_FRAME, RADAR_FRAME, info.radar.mount.matrix), *sensor_transforms)
        offsets_s = tuple((sensor_name, sensor.offset_s) for sensor_name, sensor in self.driven_sensors.items())
        self.metadata = Metadata(offsets_s=offsets_s)
        self.lost = 0
        """How many frames the radar took that will never be yielded."""
        self._noted: dict[str, str] = {}

    @abstractmethod
    def frames(self) -> Generator[RadarFrame | None, None, None]:
        """The frames, stamped in wall time. While there is none, it yields None at least every `TICK_S`."""

    def sensor_topics(self) -> set[Topic]:
        """A camera has either raw or compressed images, as the name of its driver's topic says."""
        found: set[Topic] = set()
        for name, sensor in self.driven_sensors.items():
            unused = topics.image(name) if sends_compressed_images(sensor) else topics.compressed_image(name)
            found.update(topic for topic in topics.OF_SENSOR[name] if topic != unused)
        return found

    def stored_frame_bytes(self) -> int:
        return stored_frame_bytes(self.info.radar, self.driven_sensors.values())

    def note_once(self, remark: str, key: str | None = None) -> None:
        """Tell the user, unless they were told before. Remarks with the same `key` count as one."""
        key = key or remark
        if key not in self._noted:
            self._noted[key] = f"{self.name}: {remark}."
            note(self._noted[key])

    def remarks(self) -> list[str]:
        """What `note_once` has told the user so far. Any thread may ask."""
        return list(self._noted.copy().values())


def bandwidth_problem(radar: Radar, limit_bits_per_s: float, link: str) -> str | None:
    """Why the radar's frames do not fit through a link, or None. `link` is a phrase such as "the card sends"."""
    chirp = radar.chirp
    bits_per_s = 8 * radar.frame_bytes / chirp.frame_period_s
    excess = bits_per_s / limit_bits_per_s
    if excess <= 1:
        return None
    fitting_loops = 2 ** int(math.log2(max(chirp.loops / excess, 1)))
    period_ms = 1e3 * chirp.frame_period_s
    return (
        f"this chirp makes {bits_per_s / 1e6:,.0f} Mbit/s, and {link} about {limit_bits_per_s / 1e6:.0f}. "
        f"What would fit: {fitting_loops} loops instead of {chirp.loops}, "
        f"or a frame every {math.ceil(period_ms * excess)} ms instead of {period_ms:g}"
    )
