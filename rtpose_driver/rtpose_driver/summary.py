"""What is in a source and what is wrong with it, for `rtpose info`."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Int64

from rtpose_core.bags.reader import Bag
from rtpose_core.people.skeleton import Status
from rtpose_core.progress import note, with_progress
from rtpose_core.rig.radar import PointInfo, PointRadar, RadarInfo
from rtpose_driver.metadata import FrameSpans
from rtpose_driver.sources.kinds import SIMULATOR, opens_as_bag
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.sources.source import Source
from rtpose_driver.sources.stored import mars
from rtpose_driver.sources.stored.any_bag import radar_topics, several_radars
from rtpose_driver.sources.stored.bag import BagSource
from rtpose_driver.sources.stored.cloud_bag import CloudBag
from rtpose_driver.ti.cascade.calibration import NO_CALIBRATION

GAPS_LISTED = 100

Facts = dict[str, Any]
"""A JSON object. Its keys are printed in their order."""
AdcCheck = Callable[[Source], Facts]


def summary(spec: SourceSpec, check_adc: AdcCheck | None = None) -> Facts:
    """The facts about a source. For this, a bag needs no radar in it, a capture no calibration, and points no height.

    `check_adc` adds facts about the samples themselves, which only the signal processing can judge.
    """
    path = Path(spec.location)
    if spec.location == SIMULATOR:
        return _source_facts(spec.open(), check_adc=None)
    if mars.recordings(path):
        return _mars_clone_facts(spec)
    if opens_as_bag(path):
        return _bag_facts(spec, check_adc)
    calibration = spec.calibration if spec.names_calibration() else NO_CALIBRATION
    lenient_spec = spec.model_copy(update={"calibration": calibration, "needs_period": False})
    return _source_facts(lenient_spec.open(), check_adc)


def _bag_facts(spec: SourceSpec, check_adc: AdcCheck | None) -> Facts:
    path = Path(spec.location)
    bag = Bag(path, check_all=True)
    radars = radar_topics(bag)
    if len(radars) == 1 or spec.points_topic:
        return _source_facts(spec.open(bag), check_adc)
    if radars:
        note(f"{several_radars(bag, radars)}.")
    return {"source": str(path), "radar_frames": 0, "radar_dropped": 0, **_bag_contents(bag), "damage": bag.damage}


def _source_facts(source: Source, check_adc: AdcCheck | None) -> Facts:
    info = source.info
    lost = source.lost_after()
    facts: Facts = {
        "source": source.name,
        "simulated": info.simulated,
        "radar_gives": "points" if isinstance(info, PointInfo) else "adc",
        "radar_frames": len(source),
        "radar_dropped": int(lost.sum()),
        "radar_incomplete": len(source.incomplete),
        "duration_s": _duration_s(source) if source.is_timed else None,
    }
    if isinstance(info, PointInfo):
        facts |= _point_facts(source, info.radar)
    else:
        facts |= _adc_facts(source, info)
        if check_adc:
            facts |= check_adc(source)
    facts |= _mount_facts(source)
    before_gaps = np.flatnonzero(lost)[:GAPS_LISTED]
    facts["gaps"] = [{"after_frame": int(number), "lost": int(lost[number])} for number in before_gaps]
    facts["labels"] = _label_counts(source)
    facts["sensors"] = _sensor_facts(source)
    if isinstance(source, BagSource | CloudBag):
        facts |= _bag_contents(source.bag)
    facts["notes"] = list(source.notes)
    facts["damage"] = list(source.damage)
    return facts


def _mars_clone_facts(clone: SourceSpec) -> Facts:
    sources = [spec.open() for spec in with_progress(clone.members(), "Reading", unit="recording")]
    labels: Counter[str] = Counter()
    subjects: set[str] = set()
    notes: list[str] = []
    for source in sources:
        labels.update(_label_counts(source))
        subjects.update(source.metadata.subjects)
        notes += source.notes
    frames = sum(len(source) for source in sources)
    validation = sum(_frame_count(source.metadata.validation_frames) for source in sources)
    test = sum(_frame_count(source.metadata.test_frames) for source in sources)
    return {
        "source": clone.location,
        "simulated": False,
        "radar_gives": "points",
        "recordings": len(sources),
        "radar_frames": frames,
        "radar_dropped": 0,
        "radar_rate_hz": round(1 / sources[0].info.radar.frame_period_s, 2),
        "duration_s": round(sum(_duration_s(source) for source in sources), 3),
        **_mount_facts(sources[0]),
        "subjects": sorted(subjects),
        "split": {"train": frames - validation - test, "validation": validation, "test": test},
        "labels": dict(labels),
        "notes": list(dict.fromkeys(notes)),  # without repeats
        "damage": [],
    }


def _adc_facts(source: Source, info: RadarInfo) -> Facts:
    chirp = info.radar.chirp
    return {
        "radar_rate_hz": _rate_hz(source.stamps_ns),
        "calibrated": info.calibration is not None,
        "range_resolution_m": round(chirp.range_resolution_m, 4),
        "max_range_m": round(chirp.max_range_m, 2),
        "velocity_resolution_mps": round(chirp.velocity_resolution_mps, 4),
        "max_speed_mps": round(chirp.max_speed_mps, 3),
    }


def _point_facts(source: Source, radar: PointRadar) -> Facts:
    counts = source.point_counts()[source.complete_numbers]
    return {
        "radar_rate_hz": round(1 / radar.frame_period_s, 2) if source.is_timed else None,
        "points": int(counts.sum()),
        "median_points": int(np.median(counts)),
        "empty_frames": int((counts == 0).sum()),
        "measures_elevation": radar.measures_elevation,
    }


def _mount_facts(source: Source) -> Facts:
    radar = source.info.radar
    is_height_unknown = isinstance(radar, PointRadar) and not radar.height_known
    return {
        "height_m": None if is_height_unknown else round(radar.mount.xyz_m[2], 3),
        "tilt_deg": round(math.degrees(radar.mount.rpy_rad[1]), 2),
    }


def _sensor_facts(source: Source) -> Facts:
    """By topic. The skew is the time from each radar frame to the nearest of the sensor's messages for it."""
    stamps_ns = defaultdict(list)
    skews_ns = defaultdict(list)
    for number, radar_ns in enumerate(source.stamps_ns.tolist()):
        frame_skews_ns = defaultdict(list)
        for reading in source.readings(number):
            stamps_ns[reading.topic.name].append(reading.header.stamp_ns)
            frame_skews_ns[reading.topic.name].append(reading.header.stamp_ns - radar_ns)
        for topic, candidates_ns in frame_skews_ns.items():
            skews_ns[topic].append(min(candidates_ns, key=abs))

    facts = {}
    for topic, topic_stamps_ns in stamps_ns.items():
        facts[topic] = {
            "messages": len(topic_stamps_ns),
            "rate_hz": _rate_hz(np.array(topic_stamps_ns)),
            "median_skew_ms": round(float(np.median(skews_ns[topic])) / 1e6, 2),
            "worst_skew_ms": round(max(skews_ns[topic], key=abs) / 1e6, 2),
        }
    return facts


def _bag_contents(bag: Bag) -> Facts:
    topics = {}
    for topic, messages in sorted(bag.topics.items()):
        topics[topic] = {"type": messages[0].typename, "messages": len(messages)}
    return {"messages": bag.message_count, "topics": topics}


def _label_counts(source: Source) -> dict[str, int]:
    """How many frames have labels of each status."""
    counts = {"unlabelled": 0} | {status.name.lower(): 0 for status in Status}
    for number in range(len(source)):
        labels = source.labels(number)
        status_name = labels.status.name.lower() if labels else "unlabelled"
        counts[status_name] += 1
    return counts


def _frame_count(spans: FrameSpans) -> int:
    return sum(end - first for first, end in spans)


def _duration_s(source: Source) -> float:
    return round(float(np.ptp(source.stamps_ns)) / 1e9 + source.info.radar.frame_period_s, 3)


def _rate_hz(stamps_ns: Int64[np.ndarray, " message"]) -> float | None:
    """None if the stamps never rise."""
    steps_ns = np.diff(stamps_ns)
    rising_ns = steps_ns[steps_ns > 0]
    if len(rising_ns) == 0:
        return None
    return round(1e9 / float(np.median(rising_ns)), 2)
