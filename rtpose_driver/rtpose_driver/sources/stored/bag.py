"""A bag of our own topics, whoever recorded it and under whichever namespace."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
from jaxtyping import Int64

from rtpose_core import topics
from rtpose_core.bags.reader import Bag
from rtpose_core.bags.storage import StoredMessage
from rtpose_core.errors import InputError
from rtpose_core.frames import stamps
from rtpose_core.frames.frames import PointFrame, RadarFrame, Reading
from rtpose_core.messages.headers import offset_after_header, read_header
from rtpose_core.messages.radar_frames import read_frame
from rtpose_core.messages.radar_info import FORMAT_VERSION, check_format_version, read_info
from rtpose_core.messages.sensors import lens_reading
from rtpose_core.messages.skeletons import read_labels
from rtpose_core.messages.transforms import read_transform
from rtpose_core.people.skeleton import Labels
from rtpose_core.rig.early_info import EarlyInfo, is_same_radar
from rtpose_core.rig.lens import Lens, read_camera_info
from rtpose_core.rig.radar import AnyInfo, PointInfo, RadarInfo
from rtpose_core.rig.rig import Rig
from rtpose_core.rig.transforms import Transform
from rtpose_core.schema import validated
from rtpose_core.topics import Topic
from rtpose_driver.metadata import bag_metadata
from rtpose_driver.readers.point_checks import has_elevation
from rtpose_driver.sensors import clocks
from rtpose_driver.sensors.streams import arrivals_ns, header_stamps_ns
from rtpose_driver.sources.radar_options import RadarOptions, one_for_each_child, transforms_at
from rtpose_driver.sources.recorded_odometry import bag_odometry
from rtpose_driver.sources.recorded_tf import RecordedTf, tf_messages
from rtpose_driver.sources.source import Source
from rtpose_driver.ti.cascade.calibration import calibrated_info
from rtpose_driver.ti.profiles.profile import with_profile
from rtpose_driver.ti.profiles.reading import read_profile

FRAME_TOPICS = {topic.typename: topic for topic in (topics.ADC, topics.DETECTIONS)}
"""Our two topics of radar frames, by their message type."""
FRAMES_PROBED = 100
COUNTER_LIMIT = 2**62
"""Counters are taken modulo this, so that a damaged one and its differences still fit an int64."""
VERSION_BYTES = 2


class BagSource(Source):
    """Frames are in the order of their stamps. If the clock started again, the frames of each run stay together."""

    has_ros_stamps = True

    def __init__(self, bag: Bag, topic: str, options: RadarOptions) -> None:
        """`topic` holds the radar's frames.

        A built-in rig only supplies what the bag does not say. A rig file also replaces what was measured: the
        mounts, the lenses and the calibration.
        """
        self.bag = bag
        self.name = str(bag.path)
        self.damage = tuple(bag.damage)
        self.metadata = bag_metadata(bag)
        self.used_topics = {topic}
        frame_topic = FRAME_TOPICS[bag.topics[topic][0].typename]
        self._namespace = topic.removesuffix(frame_topic.name)
        self._list_frames(topic)

        stored_info = self._stored_info()
        holds_points = frame_topic == topics.DETECTIONS
        if stored_info and isinstance(stored_info, PointInfo) != holds_points:
            raise InputError(f"{self.name}: {topics.INFO.name} describes another kind of radar than {topic} holds")
        if isinstance(stored_info, RadarInfo):
            self.info = self._corrected_adc_info(stored_info, options)
        elif isinstance(stored_info, PointInfo):
            self.info = self._corrected_point_info(stored_info, options)
        elif holds_points:
            self.info = self._measured_point_info(options)
        else:
            self.info = self._supplied_adc_info(options)
        self.transforms = self._transforms(stored_info, options)
        if tf_messages(bag, topics.TF):
            self.recorded_tf = RecordedTf.of_bag(bag, self._frames, with_static=False)  # `transforms` has those
        self.odometry = bag_odometry(bag, self._frames)

        self._labels_by_stamp = self._list_labels()
        self._sensor_messages_by_frame = self._list_sensor_messages()
        self._replaced_lenses = self._list_replaced_lenses(options)

    def read(self, number: int) -> RadarFrame:
        frame = read_frame(self.bag.decoded(self._frames[number]))
        return replace(frame, number=number)

    def own_labels(self, number: int) -> Labels | None:
        with_same_stamp = self._labels_by_stamp.get(int(self.stamps_ns[number]))
        if not with_same_stamp:
            return None
        # Stamps repeat if the clock started again. The labels that arrived with this frame are its own.
        frame_arrival_ns = self._frames[number].log_ns
        stored = min(with_same_stamp, key=lambda labels: abs(labels.log_ns - frame_arrival_ns))
        message = self.bag.decoded(stored)
        origin = f"{self.name}, labels of frame {number}"
        return self.label_target().in_radar_frame(read_labels(message, origin), read_header(message).frame_id, origin)

    def readings(self, number: int) -> tuple[Reading, ...]:
        readings = []
        for topic, stored in self._sensor_messages_by_frame.get(number, ()):
            header = self.bag.header(stored).header
            if topic in self._replaced_lenses:
                side, lens = self._replaced_lenses[topic]
                build = lens_reading(side, header.stamp_ns, lens).build
            else:
                build = partial(self.bag.restamped, stored)
            after_radar_ns = stored.log_ns - self._frames[number].log_ns
            readings.append(Reading(topic, header, build, after_radar_ns))
        return tuple(readings)

    def lost_after(self) -> Int64[np.ndarray, " frame-1"]:
        """A loss shows in the stamps, or in the frame counter."""
        return np.maximum(super().lost_after(), np.diff(self._counters) - 1)

    def _messages(self, topic: Topic) -> list[StoredMessage]:
        """The messages on one of our topics, in the radar's namespace or in none. The topic then counts as used."""
        for name in (self._namespace + topic.name, topic.name):
            messages = self.bag.topics.get(name)
            if messages and messages[0].typename == topic.typename:
                self.used_topics.add(name)
                return messages
        return []

    def _list_frames(self, topic: str) -> None:
        messages = self.bag.topics[topic]
        heads = [self.bag.header(stored) for stored in messages]
        stamps_ns = np.array([head.header.stamp_ns for head in heads], np.int64)
        if stamps_ns.min() < 0:
            raise InputError(f"{self.name}: frame {stamps_ns.argmin()} on {topic} has a negative stamp")
        counters = np.array([head.counter % COUNTER_LIMIT for head in heads], np.int64)
        self._clock_runs = stamps.clock_runs(stamps_ns, counters)
        order = np.lexsort((stamps_ns, self._clock_runs))  # by run, and within each run by stamp
        self._frames = [messages[index] for index in order]
        self.stamps_ns = stamps_ns[order]
        self._counters = counters[order]
        self.radar_frame = heads[0].header.frame_id
        self.incomplete = frozenset(number for number, index in enumerate(order) if not heads[index].complete)
        if len(self.incomplete) == len(self):
            raise InputError(f"{self.name}: every frame on {topic} is marked incomplete")

    def _list_labels(self) -> dict[int, list[StoredMessage]]:
        by_stamp = defaultdict(list)
        for stored in self._messages(topics.LABELS):
            by_stamp[self.bag.header(stored).header.stamp_ns].append(stored)
        stray_stamps = by_stamp.keys() - set(self.stamps_ns.tolist())
        if stray_stamps:
            self.notes += (
                f"{self.name}: {len(stray_stamps)} labels have a stamp that no radar frame has, and are not used",
            )
        return by_stamp

    def _list_sensor_messages(self) -> dict[int, list[tuple[Topic, StoredMessage]]]:
        by_frame = defaultdict(list)
        for topic in topics.SENSORS:
            messages = self._messages(topic)
            if messages:
                for number, stored in zip(self._frame_numbers_of(messages).tolist(), messages, strict=True):
                    by_frame[number].append((topic, stored))
        return by_frame

    def _list_replaced_lenses(self, options: RadarOptions) -> dict[Topic, tuple[str, Lens]]:
        """For each camera_info topic that a rig file replaces, the camera's side and its new lens."""
        if options.rig_file is None:
            return {}
        replaced = {}
        for side in options.rig_file.cameras.by_side():
            topic = topics.camera_info(side)
            messages = self._messages(topic)
            if not messages:
                continue
            own = read_camera_info(self.bag.decoded(messages[0]), f"{topic.name} of {self.name}")
            lens = options.replacement_lens(own, side, self.name)
            if lens:
                replaced[topic] = (side, lens)
        return replaced

    def _frame_numbers_of(self, messages: list[StoredMessage]) -> Int64[np.ndarray, " message"]:
        """The frame that each of a sensor's messages goes with: by stamp, or by arrival if it is on another clock."""
        sensor_stamps_ns = header_stamps_ns(self.bag, messages)
        sensor_arrivals_ns = arrivals_ns(messages)
        frame_arrivals_ns = arrivals_ns(self._frames)
        arrival_order = np.argsort(frame_arrivals_ns, kind="stable")
        numbers = arrival_order[stamps.nearest(frame_arrivals_ns[arrival_order], sensor_arrivals_ns)]

        sensor_age_ns = clocks.usual_age_ns(sensor_stamps_ns, sensor_arrivals_ns)
        radar_age_ns = clocks.usual_age_ns(self.stamps_ns, frame_arrivals_ns)
        has_the_radars_stamps = np.isin(sensor_stamps_ns, self.stamps_ns).mean() > 0.5
        is_on_radar_clock = has_the_radars_stamps or not clocks.is_between_clocks(sensor_age_ns - radar_age_ns)
        if not (is_on_radar_clock and stamps.are_usable(sensor_stamps_ns)):
            return numbers

        # Stamps repeat if the clock started again, so its arrival still says which run a message belongs to.
        runs = self._clock_runs[numbers]
        by_run = np.argsort(runs, kind="stable")
        run_starts = np.flatnonzero(np.diff(runs[by_run])) + 1
        for in_run in np.split(by_run, run_starts):
            run = runs[in_run[0]]
            first, end = np.searchsorted(self._clock_runs, [run, run + 1])
            numbers[in_run] = first + stamps.nearest(self.stamps_ns[first:end], sensor_stamps_ns[in_run])
        return numbers

    def _stored_info(self) -> AnyInfo | None:
        messages = self._messages(topics.INFO)
        if not messages:
            return None
        for stored in messages:
            self._check_version(stored)
        infos = [read_info(self.bag.decoded(stored)) for stored in messages]
        if not all(is_same_radar(info, infos[-1]) for info in infos):
            raise InputError(f"{self.name}: {topics.INFO.name} changes within the bag; record each set-up apart")
        return infos[-1]  # a live radar's period may be known only after its first frames

    def _check_version(self, info_message: StoredMessage) -> None:
        """The version is read from the bytes, since a later version may have fields that we cannot decode."""
        self.bag.header(info_message)  # refuses a message whose header is damaged
        start = offset_after_header(info_message.head, ros1=info_message.ros1, size=VERSION_BYTES)
        version = int.from_bytes(info_message.head[start : start + VERSION_BYTES], "little")
        check_format_version(version or FORMAT_VERSION)

    def _supplied_adc_info(self, options: RadarOptions) -> RadarInfo:
        """For a bag of ADC that does not describe its radar."""
        rig = options.rig
        if rig is None or not (options.calibration or rig.calibration or rig.dca1000):
            raise InputError(f"{self.name} has no {topics.INFO.name}: pass --rig, and --calibration FILE or none")
        if options.profile:
            rig = with_profile(rig, read_profile(options.profile))
        first_frame = self.adc(0)
        rig.radar.check_frame(first_frame.samples, f"frame 0 of {self.name}")
        return calibrated_info(rig, options.calibration)

    def _corrected_adc_info(self, info: RadarInfo, options: RadarOptions) -> RadarInfo:
        """The bag's own chirp always stays. A rig file with as many receivers replaces the rest."""
        if options.profile:
            raise InputError(f"{self.name} holds its own chirp, so it takes no --profile")
        rig = Rig(version=1, radar=info.radar, calibration=info.calibration)
        rig_file = options.rig_file
        if rig_file and len(rig_file.radar.antennas.rx) == len(info.radar.antennas.rx):
            radar = dict(rig_file.radar) | {"chirp": info.radar.chirp}
            fields = {"version": 1, "radar": radar, "calibration": rig_file.calibration or info.calibration}
            rig = validated(Rig, fields, f"--rig contradicts {self.name}")
        elif options.rig:
            on_same_mount = options.rig.radar.model_copy(update={"mount": info.radar.mount})
            difference = on_same_mount.difference(info.radar)
            if difference:
                raise InputError(f"--rig contradicts {self.name}, which describes itself: {difference}")
        return calibrated_info(rig, options.calibration, simulated=info.simulated)

    def _measured_point_info(self, options: RadarOptions) -> PointInfo:
        """For a bag of points that does not describe its radar."""
        step = max(len(self) // FRAMES_PROBED, 1)
        probed = (self.read(number) for number in range(0, len(self), step))
        table = np.concatenate([frame.points.table for frame in probed if isinstance(frame, PointFrame)])
        period_s = stamps.usual_period_s(np.diff(self.stamps_ns))
        radar = options.point_radar(self.name, period_s=period_s, measures_elevation=has_elevation(table))
        return PointInfo(radar=radar)

    def _corrected_point_info(self, info: PointInfo, options: RadarOptions) -> PointInfo:
        own = info.radar
        # A bag may know its tilt and not its height. Its mount is then not used, so the tilt is kept as an option.
        own_tilt_rad = own.mount.rpy_rad[1]
        if not own.height_known and own_tilt_rad != 0 and options.tilt_rad is None and options.rig_file is None:
            options = options.model_copy(update={"tilt_rad": own_tilt_rad})
        period_s = own.frame_period_s
        if isinstance(info, EarlyInfo):  # the recording ended while its period was still a guess
            period_s = stamps.usual_period_s(np.diff(self.stamps_ns)) or period_s
        radar = options.point_radar(
            self.name,
            period_s=period_s,
            mount=own.mount if own.height_known else None,
            measures_elevation=own.measures_elevation,
        )
        return PointInfo(radar=radar, simulated=info.simulated)

    def _transforms(self, stored_info: AnyInfo | None, options: RadarOptions) -> tuple[Transform, ...]:
        """The bag's own. A rig file replaces those that it has, and any rig stands in if the bag has none."""
        transforms = static_transforms(self.bag, self._messages(topics.TF_STATIC))
        takes_the_rigs = options.rig_file is not None or not transforms
        mount = self.info.radar.mount
        if isinstance(self.info, PointInfo):
            if stored_info and stored_info.radar.mount != mount:
                transforms = transforms_at(transforms, self.radar_frame, mount)
            if takes_the_rigs:
                transforms += options.transforms(mount)
        elif takes_the_rigs:
            rig = options.rig or Rig(version=1, radar=self.info.radar)
            transforms += rig.transforms()
        return one_for_each_child(transforms)


def static_transforms(bag: Bag, messages: list[StoredMessage]) -> tuple[Transform, ...]:
    """Every transform in these messages of /tf_static."""
    transforms = []
    for stored in messages:
        transforms += [read_transform(stamped) for stamped in bag.decoded(stored).transforms]
    return tuple(transforms)
