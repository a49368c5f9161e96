"""The LiDAR and cameras in a bag, under our topic names or their drivers' own."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from jaxtyping import Float32, Int64, UInt8

from rtpose_core import topics
from rtpose_core.bags.reader import Bag
from rtpose_core.bags.storage import StoredMessage
from rtpose_core.frames import stamps
from rtpose_core.frames.frames import Header, Reading
from rtpose_core.messages.sensors import cloud_reading, lens_reading
from rtpose_core.progress import note
from rtpose_core.rig.lens import Lens, read_camera_info
from rtpose_core.rig.rig import Rig
from rtpose_core.rig.transforms import LIDAR, SENSOR_FRAMES
from rtpose_driver.metadata import bag_metadata
from rtpose_driver.sensors import clocks, clouds, images
from rtpose_driver.sensors.channel import info_topic
from rtpose_driver.sensors.topic_choice import TYPES, sensor_topic

MAX_SENSOR_LAG_NS = 2 * clocks.MAX_DELAY_NS
"""A sensor whose messages are this much older or younger than those of the others is on another clock."""


@dataclass(frozen=True)
class Stream:
    """One sensor's messages in the order of their stamps. The stamps have the rig's offset added."""

    bag: Bag
    sensor: str
    topic: str
    messages: list[StoredMessage]
    stamps_ns: Int64[np.ndarray, " message"]
    lens: Lens | None
    """A camera's lens, as its driver published it. None if the driver had no calibration."""

    def __len__(self) -> int:
        return len(self.messages)

    def nearest(self, stamps_ns: Int64[np.ndarray, " frame"]) -> Int64[np.ndarray, " frame"]:
        """For each of these times, the index of the nearest message."""
        return stamps.nearest(self.stamps_ns, stamps_ns)

    def points(self, index: int) -> Float32[np.ndarray, "point xyzi"]:
        """The returns in one of a LiDAR's messages."""
        stored = self.messages[index]
        if stored.typename == clouds.POINT_CLOUD:
            records = clouds.cloud_records(self.bag.decoded(stored), self.topic)
        else:
            records = clouds.custom_records(self.bag.loaded(stored), self.topic, ros1=stored.ros1)
        return clouds.returns(records, self.topic)

    def pixels(self, index: int) -> UInt8[np.ndarray, "row column bgr"]:
        """The picture in one of a camera's messages."""
        return images.pixels(self.bag.decoded(self.messages[index]), self.topic)

    def readings(self, index: int) -> list[Reading]:
        """One message as our own topics carry it: a cloud, or an image with its camera_info."""
        stamp_ns = int(self.stamps_ns[index])
        if self.sensor == LIDAR:
            return [cloud_reading(stamp_ns, partial(self.points, index))]
        stored = self.messages[index]
        topic = topics.image(self.sensor) if stored.typename == images.RAW else topics.compressed_image(self.sensor)
        header = Header(stamp_ns, SENSOR_FRAMES[self.sensor])
        readings = [Reading(topic, header, partial(self.bag.restamped, stored))]
        if self.lens:
            readings.append(lens_reading(self.sensor, stamp_ns, self.lens))
        return readings


def header_stamps_ns(bag: Bag, messages: list[StoredMessage]) -> Int64[np.ndarray, " message"]:
    """The stamp in each message's header."""
    return np.array([bag.header(stored).header.stamp_ns for stored in messages], np.int64)


def arrivals_ns(messages: list[StoredMessage]) -> Int64[np.ndarray, " message"]:
    """When each message reached the recorder, on the recorder's clock."""
    return np.array([stored.log_ns for stored in messages], np.int64)


def bag_streams(bag: Bag, rig: Rig | None) -> dict[str, Stream]:
    """The LiDAR and cameras that the bag has, by sensor name. Their stamps are all on one clock."""
    by_sensor = _sensor_messages(bag, rig)
    own_stamps_ns = {sensor: header_stamps_ns(bag, messages) for sensor, messages in by_sensor.items()}
    offsets_ns = _offsets_to_add_ns(bag, rig)

    # The bag's clock is that of the sensor whose stamps are closest to the recorder's time.
    ages_ns = {}
    for sensor, messages in by_sensor.items():
        if _are_rising(own_stamps_ns[sensor]):
            ages_ns[sensor] = clocks.usual_age_ns(own_stamps_ns[sensor], arrivals_ns(messages))
    bag_age_ns = min(ages_ns.values(), key=abs, default=0)
    recorder_ahead_ns = bag_age_ns if clocks.is_between_clocks(bag_age_ns) else 0

    streams = {}
    for sensor, messages in by_sensor.items():
        stamps_ns = own_stamps_ns[sensor]
        offset_ns = offsets_ns[sensor]
        is_on_bag_clock = sensor in ages_ns and not clocks.is_between_clocks(
            ages_ns[sensor] - offset_ns - bag_age_ns, MAX_SENSOR_LAG_NS
        )
        if not is_on_bag_clock:
            note(f"{messages[0].topic} is on another clock than the rest of {bag.path}; it is timed by its arrival.")
            stamps_ns = clocks.timed_by_arrival(stamps_ns, arrivals_ns(messages) - recorder_ahead_ns)
            offset_ns = clocks.offset_after_retiming_ns(offset_ns)
        streams[sensor] = _sorted_stream(bag, sensor, messages, stamps_ns + offset_ns)
    return streams


def _sensor_messages(bag: Bag, rig: Rig | None) -> dict[str, list[StoredMessage]]:
    rig_sensors = rig.sensors() if rig else {}
    by_sensor = {}
    for sensor in TYPES:
        named_in_rig = rig_sensors[sensor].topic if sensor in rig_sensors else None
        topic = sensor_topic(bag, sensor, named_in_rig)
        if topic:
            by_sensor[sensor] = bag.topics[topic]
    return by_sensor


def _offsets_to_add_ns(bag: Bag, rig: Rig | None) -> dict[str, int]:
    """Each sensor's offset in the rig, less what was added to its stamps when the bag was recorded."""
    wanted_s = {name: sensor.offset_s for name, sensor in rig.sensors().items()} if rig else {}
    applied_s = dict(bag_metadata(bag).offsets_s)
    return {sensor: round((wanted_s.get(sensor, 0) - applied_s.get(sensor, 0)) * 1e9) for sensor in TYPES}


def _are_rising(stamps_ns: Int64[np.ndarray, " message"]) -> bool:
    return len(stamps_ns) == 1 or bool(np.median(np.diff(stamps_ns)) > 0)


def _sorted_stream(
    bag: Bag, sensor: str, messages: list[StoredMessage], stamps_ns: Int64[np.ndarray, " message"]
) -> Stream:
    topic = messages[0].topic
    order = np.argsort(stamps_ns, kind="stable")
    lens = None if sensor == LIDAR else _first_lens(bag, info_topic(topic))
    return Stream(bag, sensor, topic, [messages[index] for index in order], stamps_ns[order], lens)


def _first_lens(bag: Bag, topic: str) -> Lens | None:
    messages = bag.topics.get(topic)
    if not messages or messages[0].typename != topics.camera_info("left").typename:
        return None
    return read_camera_info(bag.decoded(messages[0]), f"{topic} of {bag.path}")
