"""What is in a source and what is wrong with it: `info`."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from rtpose_core.bags.reader import Bag, storage_files
from rtpose_core.people.skeleton import Status
from rtpose_core.progress import note, tracked
from rtpose_core.rig.radar import PointInfo, PointRadar, RadarInfo
from rtpose_driver.sources import mars
from rtpose_driver.sources.bag import BagSource, radar_topics
from rtpose_driver.sources.cascade import file_numbers
from rtpose_driver.sources.cloud_bag import CloudBag, cloud_topics
from rtpose_driver.sources.opening import SIMULATOR, SourceSpec
from rtpose_driver.sources.source import Source
from rtpose_driver.ti.cascade.calibration import NO_CALIBRATION

GAPS_LISTED = 100

AdcCheck = Callable[[Source], dict[str, Any]]


def summary(spec: SourceSpec, check_adc: AdcCheck | None = None) -> dict[str, Any]:
    """A bag needs no radar in it, a capture no calibration, and points no height, to be described.

    `check_adc` adds facts about the samples themselves, which only the signal processing can judge.
    """
    path = Path(spec.location)
    if spec.location == SIMULATOR:
        return _of_source(spec.open())
    if mars.recordings(path):
        return _of_clone(spec)
    if file_numbers(path) or not storage_files(path):
        if not spec.names_calibration():
            spec = spec.model_copy(update={"calibration": NO_CALIBRATION})
        return _of_source(spec.model_copy(update={"needs_period": False}).open(), check_adc)
    bag = Bag(path, check_all=True)
    radars = radar_topics(bag) or cloud_topics(bag)
    if len(radars) == 1 or spec.points_topic:
        return _of_source(spec.open(bag), check_adc)
    if radars:
        note(f"{path} has several radars: {', '.join(sorted(radars))}. Choose one with --points-topic.")
    return {"source": str(path), "radar_frames": 0, "radar_dropped": 0, **_contents(bag), "damage": bag.damage}


def _of_source(source: Source, check_adc: AdcCheck | None = None) -> dict[str, Any]:
    info = source.info
    lost = source.lost_after()
    return {
        "source": source.name,
        "simulated": info.simulated,
        "radar_gives": "points" if isinstance(info, PointInfo) else "adc",
        "radar_frames": len(source),
        "radar_dropped": int(lost.sum()),
        "radar_incomplete": len(source.incomplete),
        "duration_s": _duration_s(source) if source.is_timed else None,
        **(_of_points(source, info.radar) if isinstance(info, PointInfo) else _of_adc(source, info)),
        **(check_adc(source) if check_adc and isinstance(info, RadarInfo) else {}),
        **_mount(source),
        "gaps": [{"after_frame": int(n), "lost": int(lost[n])} for n in np.flatnonzero(lost)[:GAPS_LISTED]],
        "labels": _label_counts(source),
        "sensors": _sensors(source),
        **(_contents(source.bag) if isinstance(source, BagSource | CloudBag) else {}),
        "notes": list(source.notes),
        "damage": list(source.damage),
    }


def _of_clone(clone: SourceSpec) -> dict[str, Any]:
    sources = [spec.open() for spec in tracked(clone.members(), "Reading", unit="recording")]
    labels: Counter[str] = Counter()
    for source in sources:
        labels.update(_label_counts(source))
    frames = sum(map(len, sources))
    validation = sum(end - first for source in sources for first, end in source.metadata.validation_frames)
    test = sum(end - first for source in sources for first, end in source.metadata.test_frames)
    return {
        "source": clone.location,
        "simulated": False,
        "radar_gives": "points",
        "recordings": len(sources),
        "radar_frames": frames,
        "radar_dropped": 0,
        "radar_rate_hz": round(1 / sources[0].info.radar.frame_period_s, 2),
        "duration_s": round(sum(map(_duration_s, sources)), 3),
        **_mount(sources[0]),
        "subjects": sorted({subject for source in sources for subject in source.metadata.subjects}),
        "split": {"train": frames - validation - test, "validation": validation, "test": test},
        "labels": dict(labels),
        "notes": list(dict.fromkeys(text for source in sources for text in source.notes)),
        "damage": [],
    }


def _of_adc(source: Source, info: RadarInfo) -> dict[str, Any]:
    chirp = info.radar.chirp
    return {
        "radar_rate_hz": _rate_hz(source.stamps_ns),
        "calibrated": info.calibration is not None,
        "range_resolution_m": round(chirp.range_resolution_m, 4),
        "max_range_m": round(chirp.max_range_m, 2),
        "velocity_resolution_mps": round(chirp.velocity_resolution_mps, 4),
        "max_speed_mps": round(chirp.max_speed_mps, 3),
    }


def _of_points(source: Source, radar: PointRadar) -> dict[str, Any]:
    counts = source.point_counts()[source.complete_numbers]
    return {
        "radar_rate_hz": round(1 / radar.frame_period_s, 2) if source.is_timed else None,
        "points": int(counts.sum()),
        "median_points": int(np.median(counts)),
        "empty_frames": int((counts == 0).sum()),
        "measures_elevation": radar.measures_elevation,
    }


def _mount(source: Source) -> dict[str, Any]:
    radar = source.info.radar
    is_unknown = isinstance(radar, PointRadar) and not radar.height_known
    return {
        "height_m": None if is_unknown else round(radar.mount.xyz_m[2], 3),
        "tilt_deg": round(math.degrees(radar.mount.rpy_rad[1]), 2),
    }


def _duration_s(source: Source) -> float:
    return round(float(np.ptp(source.stamps_ns)) / 1e9 + source.info.radar.frame_period_s, 3)


def _label_counts(source: Source) -> dict[str, int]:
    counts = dict.fromkeys(["unlabelled", *(status.name.lower() for status in Status)], 0)
    for number in range(len(source)):
        labels = source.labels(number)
        counts[labels.status.name.lower() if labels else "unlabelled"] += 1
    return counts


def _contents(bag: Bag) -> dict[str, Any]:
    topics = {name: {"type": found[0].typename, "messages": len(found)} for name, found in sorted(bag.topics.items())}
    return {"messages": bag.message_count, "topics": topics}


def _sensors(source: Source) -> dict[str, Any]:
    """Skew is from each radar frame to the sensor's nearest message."""
    stamps_ns, skews_ns = defaultdict(list), defaultdict(list)
    for number, radar_ns in enumerate(source.stamps_ns.tolist()):
        offsets_ns = defaultdict(list)
        for reading in source.readings(number):
            stamps_ns[reading.topic.name].append(reading.header.stamp_ns)
            offsets_ns[reading.topic.name].append(reading.header.stamp_ns - radar_ns)
        for name, offsets in offsets_ns.items():
            skews_ns[name].append(min(offsets, key=abs))
    return {
        name: {
            "messages": len(stamps),
            "rate_hz": _rate_hz(np.array(stamps)),
            "median_skew_ms": round(float(np.median(skews_ns[name])) / 1e6, 2),
            "worst_skew_ms": round(max(skews_ns[name], key=abs) / 1e6, 2),
        }
        for name, stamps in stamps_ns.items()
    }


def _rate_hz(stamps_ns: np.ndarray) -> float | None:
    steps_ns = np.diff(stamps_ns)
    return round(1e9 / float(np.median(steps_ns[steps_ns > 0])), 2) if (steps_ns > 0).any() else None
