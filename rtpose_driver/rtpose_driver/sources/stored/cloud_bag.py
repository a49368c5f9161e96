"""A bag with the points of another radar driver, as a PointCloud2 or a RadarScan."""

import copy
from dataclasses import replace

import numpy as np
from jaxtyping import Float32, Int64

from rtpose_core import topics
from rtpose_core.bags.reader import Bag
from rtpose_core.bags.storage import StoredMessage
from rtpose_core.errors import InputError
from rtpose_core.frames import stamps
from rtpose_core.frames.frames import Reading
from rtpose_core.progress import with_progress
from rtpose_core.rig.transforms import (
    BASE_FRAME,
    RADAR_FRAME,
    SENSOR_FRAMES,
    Mount,
    Transform,
    frame_names,
    pose_between,
)
from rtpose_driver.readers.point_checks import has_elevation
from rtpose_driver.sensors import clocks
from rtpose_driver.sensors.matched_streams import match_streams, matched_readings
from rtpose_driver.sensors.radar_clouds import RADAR_TYPES, has_velocity, radar_points
from rtpose_driver.sensors.streams import Stream, arrivals_ns, bag_streams, header_stamps_ns
from rtpose_driver.sources.point_source import PointSource
from rtpose_driver.sources.radar_options import RadarOptions, one_for_each_child
from rtpose_driver.sources.recorded_odometry import bag_odometry
from rtpose_driver.sources.recorded_tf import RecordedTf, tf_messages
from rtpose_driver.sources.stored.bag import static_transforms

MAX_POINTS = 2**26
"""All points are held in memory, at 20 bytes each."""
MESSAGES_PROBED = 100
FOOTPRINT_FRAME = "base_footprint"
FLOOR_FRAMES = (FOOTPRINT_FRAME, BASE_FRAME)
RAISED_BASE_FRAME = "robot_base_link"
"""Our base_link is on the floor. A robot's own gets this name if that robot has a base_footprint."""
MIN_HEIGHT_M = 0.05
"""A transform that puts the radar lower than this is only a driver's placeholder."""


def radar_cloud_topics(bag: Bag) -> list[str]:
    """The topics whose clouds come from a radar. A LiDAR's cloud has no velocities."""
    return [topic for topic, messages in bag.topics.items() if _are_from_a_radar(bag, messages)]


def _are_from_a_radar(bag: Bag, messages: list[StoredMessage]) -> bool:
    if messages[0].typename not in RADAR_TYPES:
        return False
    step = max(len(messages) // MESSAGES_PROBED, 1)
    for stored in messages[::step]:
        try:
            message = bag.decoded(stored)
        except InputError:
            continue
        if has_velocity(message):
            return True
        if message.fields:  # an empty cloud may have no fields, and then tells nothing
            return False
    return False


class CloudBag(PointSource):
    """Its coordinate frames and its sensors get our names, whatever their drivers call them."""

    has_ros_stamps = True

    def __init__(self, bag: Bag, topic: str, options: RadarOptions) -> None:
        self.bag = bag
        self.name = str(bag.path)
        self.damage = tuple(bag.damage)
        self.used_topics = {topic}
        messages, stamps_ns = self._in_time_order(bag.topics[topic])
        tables = self._read_tables(messages)
        table = np.concatenate(tables)
        counts = np.array([len(rows) for rows in tables])

        self._own_transforms = self._read_transforms()
        self._own_radar_frame = _frame_id(bag, messages[0])
        radar = options.point_radar(
            self.name,
            period_s=stamps.usual_period_s(np.diff(stamps_ns)),
            mount=self._own_mount(options),
            measures_elevation=has_elevation(table),
        )
        super().__init__(self.name, table, counts, stamps_ns, radar, options)

        streams = self._sensor_streams(messages, options)
        self._matched = match_streams(streams, stamps_ns, radar.frame_period_ns, options.rig_file)
        self.used_topics |= {stream.topic for stream in streams.values()}
        self.transforms = one_for_each_child([*self._sensor_transforms(streams), *self.transforms])
        if self._own_transforms or tf_messages(bag, topics.TF):
            self.recorded_tf = RecordedTf.of_bag(bag, messages, with_static=True, new_names=self._our_frame_names())
        self.odometry = bag_odometry(bag, messages, {FOOTPRINT_FRAME: BASE_FRAME} | self._our_frame_names())

    def readings(self, number: int) -> tuple[Reading, ...]:
        return matched_readings(self._matched, number)

    def _in_time_order(self, messages: list[StoredMessage]) -> tuple[list[StoredMessage], Int64[np.ndarray, " frame"]]:
        """The messages and their stamps. TI's driver never sets a stamp, and then the recorder's clock stands in."""
        stamps_ns = header_stamps_ns(self.bag, messages)
        if not _can_order_frames(stamps_ns):
            self.notes += (
                f"{messages[0].topic} of {self.name} has stamps that are zero, repeated or going back, "
                "so its frames are timed by their arrival",
            )
            stamps_ns = np.maximum(arrivals_ns(messages), 0)
        order = np.argsort(stamps_ns, kind="stable")
        return [messages[index] for index in order], stamps.made_distinct(stamps_ns[order])

    def _read_tables(self, messages: list[StoredMessage]) -> list[Float32[np.ndarray, "point 5"]]:
        origin = f"{messages[0].topic} of {self.name}"
        tables = []
        point_count = 0
        for stored in with_progress(messages, "Reading points"):
            table = radar_points(self.bag.decoded(stored), origin).table
            point_count += len(table)
            if point_count > MAX_POINTS:
                raise InputError(f"{origin} has more than the limit of {MAX_POINTS:,} points; split the bag")
            tables.append(table)
        return tables

    def _read_transforms(self) -> list[Transform]:
        messages = tf_messages(self.bag, topics.TF_STATIC)
        if not messages:
            return []
        self.used_topics.add(topics.TF_STATIC.name)
        return [
            Transform(transform.parent.lstrip("/"), transform.child.lstrip("/"), transform.matrix)
            for transform in static_transforms(self.bag, messages)
        ]

    def _our_frame_names(self) -> dict[str, str]:
        """Our names for the robot's frames that the rig has too."""
        names = {self._own_radar_frame: RADAR_FRAME}
        if FOOTPRINT_FRAME in frame_names(self._own_transforms):
            names |= {FOOTPRINT_FRAME: BASE_FRAME, BASE_FRAME: RAISED_BASE_FRAME}
        elif self._own_radar_frame == BASE_FRAME:  # a driver that has no frame of its own
            names = {}
        return names

    def _own_mount(self, options: RadarOptions) -> Mount | None:
        """Where the bag's /tf_static puts the radar, if it does."""
        for floor_frame in FLOOR_FRAMES:
            pose = pose_between(self._own_transforms, self._own_radar_frame, floor_frame)
            if pose is None:
                continue
            height_m = pose[2, 3]
            if height_m >= MIN_HEIGHT_M:
                if options.height_m is None and options.rig_file is None:
                    self.notes += (
                        f"{self.name}: /tf_static puts the radar {height_m:.2f} m above {floor_frame}. "
                        "If that frame is not on the floor, pass --height",
                    )
                return Mount.of(pose)
        return None

    def _sensor_streams(self, radar_messages: list[StoredMessage], options: RadarOptions) -> dict[str, Stream]:
        """The LiDAR and cameras, on the radar's clock."""
        radar_topics = {radar_messages[0].topic, *radar_cloud_topics(self.bag)}
        without_radars = copy.copy(self.bag)
        without_radars.topics = {
            topic: messages for topic, messages in self.bag.topics.items() if topic not in radar_topics
        }
        try:
            streams = bag_streams(without_radars, options.rig_file)
        except InputError as error:
            self.notes += (f"{error}. Only the radar is read",)
            return {}

        radar_age_ns = clocks.usual_age_ns(self.stamps_ns, arrivals_ns(radar_messages))
        for sensor, stream in streams.items():
            lens = options.replacement_lens(stream.lens, sensor, self.name) or stream.lens
            stamps_ns = stream.stamps_ns
            behind_ns = clocks.usual_age_ns(stamps_ns, arrivals_ns(stream.messages)) - radar_age_ns
            if clocks.is_between_clocks(behind_ns):
                self.notes += (f"{stream.topic} is on another clock than the radar; it is timed by its arrival",)
                stamps_ns = stamps_ns + behind_ns
            streams[sensor] = replace(stream, lens=lens, stamps_ns=stamps_ns)
        return streams

    def _sensor_transforms(self, streams: dict[str, Stream]) -> list[Transform]:
        radar_to_base = self.info.radar.mount.matrix
        transforms = []
        for sensor, stream in streams.items():
            own_frame = _frame_id(self.bag, stream.messages[0])
            to_radar = pose_between(self._own_transforms, own_frame, self._own_radar_frame)
            if to_radar is not None:
                transforms.append(Transform(BASE_FRAME, SENSOR_FRAMES[sensor], radar_to_base @ to_radar))
        return transforms


def _can_order_frames(stamps_ns: Int64[np.ndarray, " frame"]) -> bool:
    """Whether the stamps were set, mostly differ, and come from a clock that never started again."""
    are_set = stamps_ns[0] >= 0 and (stamps_ns[1:] > 0).all()
    without_repeats_ns = stamps_ns[np.diff(stamps_ns, prepend=-1) != 0]
    return bool(are_set and stamps.are_usable(stamps_ns) and not stamps.clock_runs(without_repeats_ns).any())


def _frame_id(bag: Bag, stored: StoredMessage) -> str:
    """The coordinate frame of a message. ROS 1 allows a leading slash, which means nothing."""
    return bag.header(stored).header.frame_id.lstrip("/")
