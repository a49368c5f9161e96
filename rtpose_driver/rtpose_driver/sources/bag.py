"""A bag of our topics, whoever recorded it and under whichever namespace."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
from jaxtyping import Int64

from rtpose_core import topics
from rtpose_core.bags.reader import Bag
from rtpose_core.bags.storage import Stored
from rtpose_core.errors import InputError
from rtpose_core.frames import AdcFrame, Reading
from rtpose_core.messages import (
    FORMAT_VERSION,
    check_format_version,
    read_adc,
    read_info,
    read_labels,
    word_after_header,
)
from rtpose_core.radar import RadarInfo
from rtpose_core.rig import Rig
from rtpose_core.schema import parse_json, validated
from rtpose_core.sensor_messages import read_transform
from rtpose_core.skeleton import Labels
from rtpose_core.topics import Topic
from rtpose_driver.sources.source import BAG_METADATA_KEY, Metadata, Source
from rtpose_driver.ti.calibration import calibrated_info


def radar_topics(bag: Bag) -> list[str]:
    return [name for name, messages in bag.topics.items() if messages[0].typename == topics.ADC.typename]


def bag_metadata(bag: Bag) -> Metadata:
    origin = f"{bag.path}, {BAG_METADATA_KEY}"
    return validated(Metadata, parse_json(str(bag.custom_data.get(BAG_METADATA_KEY, "{}")), origin), origin)


class BagSource(Source):
    has_ros_stamps = True

    def __init__(self, bag: Bag, rig: Rig | None, calibration: str | None, *, corrects: bool = False) -> None:
        """`rig` supplies what the bag does not say. If it `corrects`, it also replaces all that was measured."""
        self.bag, self.name, self.damage = bag, str(bag.path), tuple(bag.damage)
        names = radar_topics(bag)
        if len(names) != 1:
            found = ", ".join(sorted(names or bag.topics)) or "none"
            raise InputError(f"{bag.path} must have one {topics.ADC.typename} topic. Topics found: {found}")
        self._namespace, self._adc = names[0].removesuffix(topics.ADC.name), bag.topics[names[0]]
        self.used_topics = {names[0]}
        heads = [bag.header(stored) for stored in self._adc]
        self.stamps_ns = np.array([header.stamp_ns for header, _, _ in heads], np.int64)
        if self.stamps_ns.min() < 0:
            raise InputError(f"{bag.path}: frame {self.stamps_ns.argmin()} on {names[0]} has a negative stamp")
        self.radar_frame = heads[0][0].frame_id
        self._counters = np.array([counter % 2**62 for _, counter, _ in heads], np.int64)
        self.incomplete = frozenset(number for number, (_, _, complete) in enumerate(heads) if not complete)
        if len(self.incomplete) == len(self):
            raise InputError(f"{bag.path}: every frame on {names[0]} is marked incomplete")

        self.info = self._info(rig, calibration, corrects)
        joints = [part for stored in self._messages(topics.TF_STATIC) for part in bag.decoded(stored).transforms]
        transforms = [read_transform(joint) for joint in joints]
        if corrects or not transforms:
            transforms += (rig or Rig(version=1, radar=self.info.radar)).transforms()
        self.transforms = tuple({transform.child: transform for transform in transforms}.values())
        self.metadata = bag_metadata(bag)

        self._labels: dict[int, list[Stored]] = defaultdict(list)
        for stored in self._messages(topics.LABELS):
            self._labels[bag.header(stored)[0].stamp_ns].append(stored)
        self._readings: dict[int, list[tuple[Topic, Stored]]] = defaultdict(list)
        arrivals_ns = np.array([stored.log_ns for stored in self._adc])
        order = np.argsort(arrivals_ns, kind="stable")
        halfway_ns = arrivals_ns[order][:-1] + np.diff(arrivals_ns[order]) // 2
        for topic in topics.SENSORS:
            for stored in self._messages(topic):
                self._readings[order[np.searchsorted(halfway_ns, stored.log_ns)]].append((topic, stored))

    def _messages(self, topic: Topic) -> list[Stored]:
        for name in (self._namespace + topic.name, topic.name):
            if (found := self.bag.topics.get(name)) and found[0].typename == topic.typename:
                self.used_topics.add(name)
                return found
        return []

    def _info(self, rig: Rig | None, calibration: str | None, corrects: bool) -> RadarInfo:
        for stored in self._messages(topics.INFO):
            # Before the rest is decoded, since a later version may have other fields.
            self.bag.header(stored)
            at = word_after_header(stored.head, ros1=stored.ros1, size=2)
            check_format_version(int.from_bytes(stored.head[at : at + 2], "little") or FORMAT_VERSION)
        infos = {read_info(self.bag.decoded(stored)) for stored in self._messages(topics.INFO)}
        if len(infos) > 1:
            raise InputError(f"{self.name}: {topics.INFO.name} changes within the bag; record each set-up apart")
        if not infos:
            if not (rig and (calibration or rig.calibration or rig.dca1000)):
                raise InputError(f"{self.name} has no {topics.INFO.name}: pass --rig, and --calibration FILE or none")
            rig.radar.check_frame(self.adc(0).samples, f"frame 0 of {self.name}")
            return calibrated_info(rig, calibration)
        info = infos.pop()
        own = Rig(version=1, radar=info.radar, calibration=info.calibration)
        if rig and corrects and rig.radar.frame_shape[2] == info.radar.frame_shape[2]:
            radar = dict(rig.radar) | {"chirp": info.radar.chirp}
            fields = {"version": 1, "radar": radar, "calibration": rig.calibration or info.calibration}
            own = validated(Rig, fields, f"--rig contradicts {self.name}")
        elif rig and (difference := rig.radar.model_copy(update={"mount": info.radar.mount}).difference(info.radar)):
            raise InputError(f"--rig contradicts {self.name}, which describes itself: {difference}")
        return calibrated_info(own, calibration, simulated=info.simulated)

    def read(self, number: int) -> AdcFrame:
        return replace(read_adc(self.bag.decoded(self._adc[number])), number=number)

    def own_labels(self, number: int) -> Labels | None:
        if not (same_stamp := self._labels.get(int(self.stamps_ns[number]))):
            return None
        stored = min(same_stamp, key=lambda stored: abs(stored.log_ns - self._adc[number].log_ns))
        return read_labels(self.bag.decoded(stored), f"{self.name}, labels of frame {number}")

    def readings(self, number: int) -> tuple[Reading, ...]:
        return tuple(
            Reading(
                topic,
                self.bag.header(stored)[0],
                partial(self.bag.restamped, stored),
                stored.log_ns - self._adc[number].log_ns,
            )
            for topic, stored in self._readings.get(number, ())
        )

    def lost_after(self) -> Int64[np.ndarray, " frame-1"]:
        return np.maximum(super().lost_after(), np.diff(self._counters) - 1)
