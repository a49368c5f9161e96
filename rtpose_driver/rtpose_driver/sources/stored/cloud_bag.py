"""A bag with the points of another radar driver, as a PointCloud2 or a RadarScan."""

import copy
from dataclasses import replace

import numpy as np
from jaxtyping import Int64

from rtpose_core.bags.reader import Bag
from rtpose_core.bags.storage import Stored
from rtpose_core.errors import InputError
from rtpose_core.frames import stamps
from rtpose_core.frames.frames import Reading
from rtpose_core.messages import topics
from rtpose_core.messages.sensors import read_transform
from rtpose_core.progress import tracked
from rtpose_core.rig.transforms import BASE_FRAME, SENSOR_FRAMES, Mount, Transform, pose_between
from rtpose_driver.readers.point_checks import has_elevation
from rtpose_driver.sensors.channel import WAIT_NS
from rtpose_driver.sensors.radar_clouds import RADAR_TYPES, has_velocity, radar_points, wrong_type
from rtpose_driver.sensors.streams import Stream, bag_streams
from rtpose_driver.sources.bag import FRAME_TYPES, BagSource, radar_topics
from rtpose_driver.sources.joined import Companions
from rtpose_driver.sources.points import PointSource
from rtpose_driver.sources.radar_options import RadarOptions
from rtpose_driver.sources.source import Source

MAX_POINTS = 2**26
"""They are held in memory, at 20 bytes each."""
MESSAGES_PROBED = 100
FLOOR_FRAMES = ("base_footprint", BASE_FRAME)
LEAST_HEIGHT_M = 0.05
"""A transform that puts the radar lower is a driver's placeholder."""


def open_bag(bag: Bag, options: RadarOptions, calibration: str | None) -> Source:
    """By the topic that the user names; else by our own; else by the only cloud that has velocities."""
    if options.points_topic:
        names = [_named_topic(bag, options.points_topic)]
    else:
        names = radar_topics(bag) or cloud_topics(bag)
    if len(names) > 1:
        raise InputError(f"{bag.path} has several radars: {', '.join(sorted(names))}. Choose one with --points-topic")
    if not names:
        clouds = ", ".join(sorted(name for name, found in bag.topics.items() if found[0].typename in RADAR_TYPES))
        raise InputError(
            f"{bag.path} has no radar. It needs a {' or '.join(FRAME_TYPES)} topic, or a PointCloud2 or RadarScan "
            "with each point's radial velocity. "
            + (f"These clouds have no velocity field: {clouds}. " if clouds else "")
            + f"Topics found: {', '.join(sorted(bag.topics)) or 'none'}"
        )
    if bag.topics[names[0]][0].typename in FRAME_TYPES:
        return BagSource(bag, names[0], options, calibration)
    return CloudBag(bag, names[0], options)


def cloud_topics(bag: Bag) -> list[str]:
    """Those that a radar published. A LiDAR's cloud has no velocities."""
    return [name for name, found in bag.topics.items() if found[0].typename in RADAR_TYPES and _is_radar(bag, found)]


def _is_radar(bag: Bag, messages: list[Stored]) -> bool:
    """An empty cloud may have no fields, and then tells nothing."""
    for stored in messages[:: max(len(messages) // MESSAGES_PROBED, 1)]:
        try:
            message = bag.decoded(stored)
        except InputError:
            continue
        if has_velocity(message) or message.fields:
            return has_velocity(message)
    return False


def _named_topic(bag: Bag, wanted: str) -> str:
    name = next((name for name in bag.topics if name.lstrip("/") == wanted.lstrip("/")), None)
    if name is None:
        raise InputError(f"{bag.path} has no topic {wanted}. Topics found: {', '.join(sorted(bag.topics)) or 'none'}")
    if (typename := bag.topics[name][0].typename) not in (*FRAME_TYPES, *RADAR_TYPES):
        raise wrong_type(f"{name} of {bag.path}", typename)
    return name


class CloudBag(PointSource):
    """Its frames and sensors get our names, whatever their drivers call them."""

    has_ros_stamps = True

    def __init__(self, bag: Bag, topic: str, options: RadarOptions) -> None:
        self.bag = bag
        self.name = str(bag.path)
        self.damage = tuple(bag.damage)
        self.used_topics = {topic}
        messages, stamps_ns = self._in_time_order(bag.topics[topic])
        tables = self._tables(messages)
        table = np.concatenate(tables)

        self._joints = self._static_joints()
        self._own_frame = _frame_of(bag, messages[0])
        radar = options.point_radar(
            self.name,
            period_s=stamps.usual_period_s(np.diff(stamps_ns)),
            mount=self._own_mount(options),
            measures_elevation=has_elevation(table),
        )
        super().__init__(self.name, table, np.array([len(rows) for rows in tables]), stamps_ns, radar)

        streams = self._streams(messages, options)
        self._companions = Companions(streams, stamps_ns, radar.frame_period_ns, options.rig_file)
        self.used_topics |= {stream.topic for stream in streams.values()}
        transforms = (*self._sensor_transforms(streams), *options.transforms(radar.mount))
        self.transforms = tuple({transform.child: transform for transform in transforms}.values())

    def readings(self, number: int) -> tuple[Reading, ...]:
        return self._companions.readings(number)

    def _in_time_order(self, messages: list[Stored]) -> tuple[list[Stored], Int64[np.ndarray, " frame"]]:
        """TI's driver never sets a stamp. Then, or when its clock starts again, the recorder's clock stands in."""
        stamps_ns = np.array([self.bag.header(stored)[0].stamp_ns for stored in messages], np.int64)
        distinct_ns = stamps_ns[np.diff(stamps_ns, prepend=-1) != 0]
        is_set = stamps_ns[0] >= 0 and (stamps_ns[1:] > 0).all() and stamps.tell_time(stamps_ns)
        if not is_set or stamps.clock_runs(distinct_ns).any():
            self.notes += (
                f"{messages[0].topic} of {self.name} has stamps that are zero, repeated or going back, "
                "so its frames are timed by their arrival",
            )
            stamps_ns = np.array([max(stored.log_ns, 0) for stored in messages], np.int64)
        order = np.argsort(stamps_ns, kind="stable")
        return [messages[index] for index in order], stamps.made_distinct(stamps_ns[order])

    def _tables(self, messages: list[Stored]) -> list[np.ndarray]:
        origin = f"{messages[0].topic} of {self.name}"
        tables = []
        total = 0
        for stored in tracked(messages, "Reading points"):
            tables.append(radar_points(self.bag.decoded(stored), origin).table)
            total += len(tables[-1])
            if total > MAX_POINTS:
                raise InputError(f"{origin} has more than the limit of {MAX_POINTS:,} points; split the bag")
        return tables

    def _static_joints(self) -> list[Transform]:
        found = self.bag.topics.get(topics.TF_STATIC.name, [])
        if not found or found[0].typename != topics.TF_STATIC.typename:
            return []
        self.used_topics.add(topics.TF_STATIC.name)
        joints = [read_transform(joint) for stored in found for joint in self.bag.decoded(stored).transforms]
        return [Transform(joint.parent.lstrip("/"), joint.child.lstrip("/"), joint.matrix) for joint in joints]

    def _own_mount(self, options: RadarOptions) -> Mount | None:
        for floor in FLOOR_FRAMES:
            pose = pose_between(self._joints, self._own_frame, floor)
            if pose is not None and pose[2, 3] >= LEAST_HEIGHT_M:
                if options.height_m is None and options.rig_file is None:
                    self.notes += (
                        f"{self.name}: /tf_static puts the radar {pose[2, 3]:.2f} m above {floor}. "
                        "If that frame is not on the floor, pass --height",
                    )
                return Mount.of(pose)
        return None

    def _streams(self, messages: list[Stored], options: RadarOptions) -> dict[str, Stream]:
        """The LiDAR and cameras, on the radar's clock."""
        radars = {messages[0].topic, *cloud_topics(self.bag)}
        without_radars = copy.copy(self.bag)
        without_radars.topics = {name: found for name, found in self.bag.topics.items() if name not in radars}
        try:
            streams = bag_streams(without_radars, options.rig_file)
        except InputError as error:
            self.notes += (f"{error}. Only the radar is read",)
            return {}
        radar_age_ns = _usual_age_ns(messages, self.stamps_ns)
        for name, stream in streams.items():
            if lens := options.lens_in_place_of(stream.lens, name, self.name):
                streams[name] = replace(stream, lens=lens)
            behind_ns = _usual_age_ns(stream.messages, stream.stamps_ns) - radar_age_ns
            if abs(behind_ns) > WAIT_NS:
                self.notes += (f"{stream.topic} is on another clock than the radar; it is timed by its arrival",)
                streams[name] = replace(streams[name], stamps_ns=stream.stamps_ns + behind_ns)
        return streams

    def _sensor_transforms(self, streams: dict[str, Stream]) -> list[Transform]:
        transforms = []
        for name, stream in streams.items():
            to_radar = pose_between(self._joints, _frame_of(self.bag, stream.messages[0]), self._own_frame)
            if to_radar is not None:
                transforms.append(Transform(BASE_FRAME, SENSOR_FRAMES[name], self.info.radar.mount.matrix @ to_radar))
        return transforms


def _frame_of(bag: Bag, stored: Stored) -> str:
    """ROS 1 allows a leading slash, which means nothing."""
    return bag.header(stored)[0].frame_id.lstrip("/")


def _usual_age_ns(messages: list[Stored], stamps_ns: Int64[np.ndarray, " message"]) -> int:
    return int(np.median(np.array([stored.log_ns for stored in messages]) - stamps_ns))
