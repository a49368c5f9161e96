"""The LiDAR and cameras in a bag, under our topic names or their drivers' own."""

import re
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from jaxtyping import Float32, Int64, UInt8

from rtpose_core.bags.reader import Bag
from rtpose_core.bags.storage import Stored
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header, Reading
from rtpose_core.messages import topics
from rtpose_core.messages.sensors import cloud_reading, lens_reading
from rtpose_core.progress import note
from rtpose_core.rig.lens import Lens, read_camera_info
from rtpose_core.rig.rig import Rig
from rtpose_core.rig.transforms import LIDAR, SENSOR_FRAMES
from rtpose_driver.sensors import clouds, images
from rtpose_driver.sensors.arrival_clock import ArrivalClock
from rtpose_driver.sensors.channel import WAIT_NS, info_topic
from rtpose_driver.sensors.radar_clouds import has_velocity
from rtpose_driver.sources.bag import bag_metadata

TYPES = {LIDAR: (clouds.POINT_CLOUD, *clouds.CUSTOM)} | dict.fromkeys(topics.SIDES, (images.RAW, images.COMPRESSED))
NOT_A_VIEW = re.compile("depth|overlay|heatmap|radar/points", re.IGNORECASE)


@dataclass(frozen=True)
class Stream:
    """One sensor's messages in the order of their stamps, which have the rig's offset added."""

    bag: Bag
    sensor: str
    topic: str
    messages: list[Stored]
    stamps_ns: Int64[np.ndarray, " message"]
    lens: Lens | None

    def __len__(self) -> int:
        return len(self.messages)

    def nearest(self, stamps_ns: Int64[np.ndarray, " frame"]) -> Int64[np.ndarray, " frame"]:
        return np.searchsorted(self.stamps_ns[:-1] + np.diff(self.stamps_ns) // 2, stamps_ns)

    def points(self, index: int) -> Float32[np.ndarray, "point xyzi"]:
        stored = self.messages[index]
        if stored.typename == clouds.POINT_CLOUD:
            return clouds.returns(clouds.cloud_records(self.bag.decoded(stored), self.topic), self.topic)
        return clouds.returns(clouds.custom_records(self.bag.loaded(stored), self.topic, ros1=stored.ros1), self.topic)

    def pixels(self, index: int) -> UInt8[np.ndarray, "row column bgr"]:
        return images.pixels(self.bag.decoded(self.messages[index]), self.topic)

    def readings(self, index: int) -> list[Reading]:
        """A message as our own topics carry it."""
        stamp_ns, stored = int(self.stamps_ns[index]), self.messages[index]
        if self.sensor == LIDAR:
            return [cloud_reading(stamp_ns, partial(self.points, index))]
        topic = (topics.image if stored.typename == images.RAW else topics.compressed_image)(self.sensor)
        picture = Reading(topic, Header(stamp_ns, SENSOR_FRAMES[self.sensor]), partial(self.bag.restamped, stored))
        return [picture, *([lens_reading(self.sensor, stamp_ns, self.lens)] if self.lens else [])]


def bag_streams(bag: Bag, rig: Rig | None) -> dict[str, Stream]:
    """By sensor, all on one clock. A camera's lens is its driver's; None if that had no calibration."""
    sensors, applied_s = rig.sensors() if rig else {}, dict(bag_metadata(bag).offsets_s)
    names = {name: _topic(bag, name, sensors[name].topic if name in sensors else None) for name in TYPES}
    found = {name: bag.topics[topic] for name, topic in names.items() if topic}
    stamps_ns, logs_ns = {}, {}
    for name, messages in found.items():
        stamps_ns[name] = np.array([bag.header(stored)[0].stamp_ns for stored in messages])
        logs_ns[name] = np.array([stored.log_ns for stored in messages])
    ages_ns = {
        name: int(np.median(logs_ns[name] - stamps))
        for name, stamps in stamps_ns.items()
        if len(stamps) == 1 or np.median(np.diff(stamps)) > 0
    }
    usual_ns, streams = min(ages_ns.values(), key=abs, default=0), {}
    for name, messages in found.items():
        stamps, topic = stamps_ns[name], messages[0].topic
        offset_ns = round(((sensors[name].offset_s if name in sensors else 0) - applied_s.get(name, 0)) * 1e9)
        if name not in ages_ns or abs(ages_ns[name] - offset_ns - usual_ns) > 2 * WAIT_NS:
            note(f"{topic} is on another clock than the rest of {bag.path}; it is timed by its arrival.")
            stamps = _by_arrival(stamps, logs_ns[name] - usual_ns * (abs(usual_ns) > WAIT_NS))
            offset_ns *= abs(offset_ns) <= WAIT_NS
        order = np.argsort(stamps, kind="stable")
        lens = None if name == LIDAR else _lens(bag, info_topic(topic))
        streams[name] = Stream(bag, name, topic, [messages[i] for i in order], stamps[order] + offset_ns, lens)
    return streams


def _by_arrival(stamps_ns: np.ndarray, arrivals_ns: np.ndarray) -> np.ndarray:
    clock, offsets_ns = ArrivalClock(), []
    for pair in zip(stamps_ns.tolist(), arrivals_ns.tolist(), strict=True):
        clock.saw(*pair)
        offsets_ns.append(clock.offset_ns)
    return stamps_ns + offsets_ns


def _topic(bag: Bag, sensor: str, named: str | None) -> str | None:
    """The one that the rig names; else ours; else the only one that it can be."""
    fitting = [name for name, messages in bag.topics.items() if messages[0].typename in TYPES[sensor]]
    if named in fitting:
        return named
    fitting = [name for name in fitting if not _is_from_a_radar(bag, name)]
    fitting = [
        name
        for name in fitting
        if not NOT_A_VIEW.search(name) and name.removesuffix("/compressed") not in set(fitting) - {name}
    ]
    ours = [name for name in fitting if name.endswith(tuple(topic.name for topic in topics.OF_SENSOR[sensor]))]
    if named and not ours:
        note(f"{bag.path} has no {named} of a type that can be read, so it has no {sensor} sensor.")
        return None
    if sensor != LIDAR:
        sided = [name for name in fitting if any(side in name for side in topics.SIDES)]
        fitting = [name for name in sided if sensor in name] if sided else fitting * (sensor == topics.SIDES[0])
    if len(choices := ours or fitting) > 1:
        raise InputError(f"{bag.path} has {' and '.join(choices)}; say which is the {sensor} one by its topic in --rig")
    return choices[0] if choices else None


def _is_from_a_radar(bag: Bag, topic: str) -> bool:
    """By its velocity field. A LiDAR that measures velocity too must be named in the rig."""
    messages = bag.topics[topic]
    if messages[0].typename != clouds.POINT_CLOUD:
        return False
    clouds_with_fields = (cloud for cloud in map(bag.decoded, messages) if cloud.fields)
    return any(map(has_velocity, islice(clouds_with_fields, 1)))


def _lens(bag: Bag, topic: str) -> Lens | None:
    first = bag.topics.get(topic, [None])[0]
    if first is None or first.typename != topics.camera_info(topics.SIDES[0]).typename:
        return None
    return read_camera_info(bag.decoded(first), f"{topic} of {bag.path}")
