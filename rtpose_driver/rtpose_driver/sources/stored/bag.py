"""A bag of our topics, whoever recorded it and under whichever namespace."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from jaxtyping import Int64

from rtpose_core.bags.reader import Bag
from rtpose_core.bags.storage import Stored
from rtpose_core.errors import InputError
from rtpose_core.frames import stamps
from rtpose_core.frames.frames import Header, PointFrame, RadarFrame, Reading
from rtpose_core.messages import topics
from rtpose_core.messages.conversions import (
    FORMAT_VERSION,
    check_format_version,
    read_frame,
    read_header,
    read_info,
    read_labels,
    word_after_header,
)
from rtpose_core.messages.sensors import lens_reading, read_transform
from rtpose_core.messages.topics import Topic
from rtpose_core.people.skeleton import Labels
from rtpose_core.rig.early_info import EarlyInfo, is_same_radar
from rtpose_core.rig.lens import Lens, read_camera_info
from rtpose_core.rig.radar import AnyInfo, PointInfo, RadarInfo
from rtpose_core.rig.rig import Rig
from rtpose_core.rig.transforms import Transform
from rtpose_core.schema import parse_json, validated
from rtpose_driver.readers.point_checks import has_elevation
from rtpose_driver.sensors.channel import WAIT_NS
from rtpose_driver.sources.radar_options import RadarOptions, transforms_at
from rtpose_driver.sources.source import BAG_METADATA_KEY, Metadata, Source
from rtpose_driver.ti.cascade.calibration import calibrated_info
from rtpose_driver.ti.dca1000.board import read_profile
from rtpose_driver.ti.profiles.profile import with_profile

FRAME_TYPES = {topic.typename: topic for topic in (topics.ADC, topics.DETECTIONS)}
FRAMES_PROBED = 100


def radar_topics(bag: Bag) -> list[str]:
    return [name for name, messages in bag.topics.items() if messages[0].typename in FRAME_TYPES]


def bag_metadata(bag: Bag) -> Metadata:
    origin = f"{bag.path}, {BAG_METADATA_KEY}"
    return validated(Metadata, parse_json(str(bag.custom_data.get(BAG_METADATA_KEY, "{}")), origin), origin)


class BagSource(Source):
    """Frames are in the order of their stamps. Where the clock starts again, the later frames follow."""

    has_ros_stamps = True

    def __init__(self, bag: Bag, topic: str, options: RadarOptions, calibration: str | None) -> None:
        """A built-in rig supplies what the bag does not say. A rig file also replaces all that was measured."""
        self.bag = bag
        self.name = str(bag.path)
        self.damage = tuple(bag.damage)
        self.metadata = bag_metadata(bag)
        self.used_topics = {topic}
        kind = FRAME_TYPES[bag.topics[topic][0].typename]
        self._namespace = topic.removesuffix(kind.name)
        self._list_frames(topic)

        stored_info = self._stored_info()
        if stored_info and isinstance(stored_info, PointInfo) != (kind == topics.DETECTIONS):
            raise InputError(f"{self.name}: {topics.INFO.name} describes another kind of radar than {topic} holds")
        if isinstance(stored_info, RadarInfo):
            self.info = self._corrected_adc_info(stored_info, options, calibration)
        elif kind == topics.ADC:
            self.info = self._supplied_adc_info(options, calibration)
        else:
            self.info = self._point_info(stored_info, options)
        self.transforms = self._transforms(stored_info, options)

        self._labels: dict[int, list[Stored]] = defaultdict(list)
        for stored in self._messages(topics.LABELS):
            self._labels[bag.header(stored)[0].stamp_ns].append(stored)
        if strays := len(self._labels.keys() - set(self.stamps_ns.tolist())):
            self.notes += (f"{self.name}: {strays} labels have a stamp that no radar frame has, and are not used",)
        self._readings: dict[int, list[tuple[Topic, Stored]]] = defaultdict(list)
        for sensor in topics.SENSORS:
            if messages := self._messages(sensor):
                for number, stored in zip(self._frames_of(messages).tolist(), messages, strict=True):
                    self._readings[number].append((sensor, stored))
        self._rig_lenses = self._lenses_replaced(options)

    def _lenses_replaced(self, options: RadarOptions) -> dict[Topic, tuple[str, Lens]]:
        """By camera_info topic, the camera's side and the rig file's lens for it."""
        replaced = {}
        for side in options.rig_file.cameras.by_side() if options.rig_file else ():
            topic = topics.camera_info(side)
            if messages := self._messages(topic):
                own = read_camera_info(self.bag.decoded(messages[0]), f"{topic.name} of {self.name}")
                if lens := options.lens_in_place_of(own, side, self.name):
                    replaced[topic] = (side, lens)
        return replaced

    def _list_frames(self, topic: str) -> None:
        heads = [self.bag.header(stored) for stored in self.bag.topics[topic]]
        stamps_ns = np.array([header.stamp_ns for header, _, _ in heads], np.int64)
        if stamps_ns.min() < 0:
            raise InputError(f"{self.name}: frame {stamps_ns.argmin()} on {topic} has a negative stamp")
        counters = np.array([counter % 2**62 for _, counter, _ in heads], np.int64)
        self._runs = stamps.clock_runs(stamps_ns, counters)
        order = np.lexsort((stamps_ns, self._runs))
        self._frames = [self.bag.topics[topic][index] for index in order]
        self.stamps_ns = stamps_ns[order]
        self._counters = counters[order]
        self.radar_frame = heads[0][0].frame_id
        self.incomplete = frozenset(number for number, index in enumerate(order) if not heads[index][2])
        if len(self.incomplete) == len(self):
            raise InputError(f"{self.name}: every frame on {topic} is marked incomplete")

    def _frames_of(self, messages: list[Stored]) -> Int64[np.ndarray, " message"]:
        """The frame that each of a sensor's messages goes with: by stamp, unless the two are on different clocks."""
        own_stamps_ns = np.array([self.bag.header(stored)[0].stamp_ns for stored in messages], np.int64)
        own_arrivals_ns = np.array([stored.log_ns for stored in messages], np.int64)
        arrivals_ns = np.array([stored.log_ns for stored in self._frames], np.int64)
        order = np.argsort(arrivals_ns, kind="stable")
        numbers = order[stamps.nearest(arrivals_ns[order], own_arrivals_ns)]

        lag_ns = np.median(own_arrivals_ns - own_stamps_ns) - np.median(arrivals_ns - self.stamps_ns)
        are_equal = np.isin(own_stamps_ns, self.stamps_ns).mean() > 0.5
        if not (stamps.tell_time(own_stamps_ns) and (are_equal or abs(lag_ns) <= WAIT_NS)):
            return numbers
        # Stamps repeat when the clock starts again, so arrival still says which run a message is of.
        runs = self._runs[numbers]
        by_run = np.argsort(runs, kind="stable")
        for members in np.split(by_run, np.flatnonzero(np.diff(runs[by_run])) + 1):
            first, end = np.searchsorted(self._runs, [runs[members[0]], runs[members[0]] + 1])
            numbers[members] = first + stamps.nearest(self.stamps_ns[first:end], own_stamps_ns[members])
        return numbers

    def _messages(self, topic: Topic) -> list[Stored]:
        for name in (self._namespace + topic.name, topic.name):
            if (found := self.bag.topics.get(name)) and found[0].typename == topic.typename:
                self.used_topics.add(name)
                return found
        return []

    def _stored_info(self) -> AnyInfo | None:
        for stored in self._messages(topics.INFO):
            # Before the rest is decoded, since a later version may have other fields.
            self.bag.header(stored)
            at = word_after_header(stored.head, ros1=stored.ros1, size=2)
            check_format_version(int.from_bytes(stored.head[at : at + 2], "little") or FORMAT_VERSION)
        infos = [read_info(self.bag.decoded(stored)) for stored in self._messages(topics.INFO)]
        if not all(is_same_radar(info, infos[-1]) for info in infos):
            raise InputError(f"{self.name}: {topics.INFO.name} changes within the bag; record each set-up apart")
        return infos[-1] if infos else None  # a live radar's period may be known only after its first frames

    def _supplied_adc_info(self, options: RadarOptions, calibration: str | None) -> RadarInfo:
        rig = options.rig
        if not (rig and (calibration or rig.calibration or rig.dca1000)):
            raise InputError(f"{self.name} has no {topics.INFO.name}: pass --rig, and --calibration FILE or none")
        if options.profile:
            rig = with_profile(rig, read_profile(options.profile))
        rig.radar.check_frame(self.adc(0).samples, f"frame 0 of {self.name}")
        return calibrated_info(rig, calibration)

    def _corrected_adc_info(self, info: RadarInfo, options: RadarOptions, calibration: str | None) -> RadarInfo:
        if options.profile:
            raise InputError(f"{self.name} holds its own chirp, so it takes no --profile")
        rig = options.rig
        own = Rig(version=1, radar=info.radar, calibration=info.calibration)
        if rig and options.rig_file and rig.radar.frame_shape[2] == info.radar.frame_shape[2]:
            radar = dict(rig.radar) | {"chirp": info.radar.chirp}
            fields = {"version": 1, "radar": radar, "calibration": rig.calibration or info.calibration}
            own = validated(Rig, fields, f"--rig contradicts {self.name}")
        elif rig and (difference := rig.radar.model_copy(update={"mount": info.radar.mount}).difference(info.radar)):
            raise InputError(f"--rig contradicts {self.name}, which describes itself: {difference}")
        return calibrated_info(own, calibration, simulated=info.simulated)

    def _point_info(self, info: PointInfo | None, options: RadarOptions) -> PointInfo:
        if info is None:
            probed = (self.read(number) for number in range(0, len(self), max(len(self) // FRAMES_PROBED, 1)))
            table = np.concatenate([frame.points.table for frame in probed if isinstance(frame, PointFrame)])
            period_s = stamps.usual_period_s(np.diff(self.stamps_ns))
            radar = options.point_radar(self.name, period_s=period_s, measures_elevation=has_elevation(table))
            return PointInfo(radar=radar)
        own = info.radar
        own_tilt_rad = own.mount.rpy_rad[1]
        if not own.height_known and own_tilt_rad and options.tilt_rad is None and options.rig_file is None:
            options = options.model_copy(update={"tilt_rad": own_tilt_rad})
        measured_s = stamps.usual_period_s(np.diff(self.stamps_ns)) if isinstance(info, EarlyInfo) else None
        radar = options.point_radar(
            self.name,
            period_s=measured_s or own.frame_period_s,
            mount=own.mount if own.height_known else None,
            measures_elevation=own.measures_elevation,
        )
        return PointInfo(radar=radar, simulated=info.simulated)

    def _transforms(self, stored_info: AnyInfo | None, options: RadarOptions) -> tuple[Transform, ...]:
        joints = [part for stored in self._messages(topics.TF_STATIC) for part in self.bag.decoded(stored).transforms]
        transforms = tuple(map(read_transform, joints))
        mount = self.info.radar.mount
        if isinstance(self.info, PointInfo):
            if stored_info and stored_info.radar.mount != mount:
                transforms = transforms_at(transforms, self.radar_frame, mount)
            if options.rig_file or not transforms:
                transforms += options.transforms(mount)
        elif options.rig_file or not transforms:
            transforms += (options.rig or Rig(version=1, radar=self.info.radar)).transforms()
        return tuple({transform.child: transform for transform in transforms}.values())

    def read(self, number: int) -> RadarFrame:
        return replace(read_frame(self.bag.decoded(self._frames[number])), number=number)

    def own_labels(self, number: int) -> Labels | None:
        if not (same_stamp := self._labels.get(int(self.stamps_ns[number]))):
            return None
        stored = min(same_stamp, key=lambda stored: abs(stored.log_ns - self._frames[number].log_ns))
        message = self.bag.decoded(stored)
        origin = f"{self.name}, labels of frame {number}"
        return self.label_target().in_radar_frame(read_labels(message, origin), read_header(message).frame_id, origin)

    def readings(self, number: int) -> tuple[Reading, ...]:
        readings = []
        for topic, stored in self._readings.get(number, ()):
            header = self.bag.header(stored)[0]
            build: Callable[[Header], Any] = partial(self.bag.restamped, stored)
            if topic in self._rig_lenses:
                side, lens = self._rig_lenses[topic]
                build = lens_reading(side, header.stamp_ns, lens).build
            readings.append(Reading(topic, header, build, stored.log_ns - self._frames[number].log_ns))
        return tuple(readings)

    def lost_after(self) -> Int64[np.ndarray, " frame-1"]:
        return np.maximum(super().lost_after(), np.diff(self._counters) - 1)
