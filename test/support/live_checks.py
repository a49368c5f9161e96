"""Whether what a live graph published or recorded is right."""

import json
import re
from pathlib import Path

import numpy as np

from rtpose_core import topics
from rtpose_core.frames.grid import load_grid
from rtpose_core.messages.skeletons import read_labels
from rtpose_core.messages.tensors import read_tensor
from rtpose_core.messages.typestore import deserialized
from rtpose_driver.sources.opening import SourceSpec
from rtpose_processing.processor import Processor


def survivors(rtpose, original, bag="bag"):
    """Check each recorded frame against the one that was played, and return what `info` says of the bag."""
    facts = json.loads(rtpose("info", bag, "--json").out)
    played = SourceSpec(location=str(original)).open()
    kept = SourceSpec(location=str(bag)).open()
    for number in range(len(kept)):
        np.testing.assert_array_equal(kept.adc(number).samples, played.adc(number % len(played)).samples)
        assert kept.labels(number).people
    rtpose("convert", bag, "dataset")
    assert facts["radar_dropped"] == 0
    return facts


def right_tensors(listener, looping):
    """Check each tensor that was heard against the offline one, and return their frame numbers."""
    source = SourceSpec(location=looping["source"]).open()
    processor = Processor(source.info, load_grid(looping["grid"]))
    tensors = [read_tensor(deserialized(heard.data, topics.TENSOR)) for heard in listener.heard[topics.TENSOR][:]]
    for tensor in tensors:
        offline = processor(source.adc(tensor.number % len(source))).tensor
        assert tensor.header == offline.header
        np.testing.assert_array_equal(tensor.values, offline.values)
    return [tensor.number for tensor in tensors]


def people_heard(listener, topic=topics.SKELETONS):
    """For each message, its stamp and its people."""
    frames = []
    for heard in listener.heard[topic].copy():
        labels = read_labels(deserialized(heard.data, topic), topic.name)
        frames.append((heard.stamp_ns, labels.people))
    return frames


def assert_skeletons_are_near_the_labels(listener):
    """The scene must have one person."""
    truth = dict(people_heard(listener, topics.LABELS))
    labelled_frames = [(stamp_ns, people) for stamp_ns, people in people_heard(listener) if stamp_ns in truth]
    errors_m = []
    for stamp_ns, people in labelled_frames:
        (true_person,) = truth[stamp_ns]
        errors_m += [np.linalg.norm(person.joints - true_person.joints, axis=1).mean() for person in people]
    assert len(errors_m) > 0.7 * len(labelled_frames)
    assert np.percentile(errors_m, 75) < 0.2, np.round(errors_m, 2)


def wait_for_more(programs, listener, topic, count=5):
    """Wait for that many further messages."""
    wanted = len(listener.heard[topic]) + count
    programs.until(lambda: len(listener.heard[topic]) >= wanted)


def own_segments(process):
    """The shared-memory segments whose lock files a process has open."""
    segments = []
    for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
        match = re.fullmatch(r"(.*/fastrtps_[0-9a-f]{16})_el", str(descriptor.resolve()))
        if match:
            segments.append(Path(match[1]))
    return segments
