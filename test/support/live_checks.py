"""Whether what a live graph published or recorded is right."""

import json
import re
from pathlib import Path

import numpy as np

from rtpose_core.frames.grid import load_grid
from rtpose_core.messages import topics
from rtpose_core.messages.conversions import read_labels
from rtpose_core.messages.tensors import read_tensor
from rtpose_core.messages.typestore import deserialized
from rtpose_driver.sources.opening import SourceSpec
from rtpose_processing.processor import Processor


def survivors(rtpose, original, bag="bag"):
    """What `info` says, once every frame has been compared with the one that was played."""
    facts = json.loads(rtpose("info", bag, "--json").out)
    played, kept = (SourceSpec(location=str(path)).open() for path in (original, bag))
    for number in range(len(kept)):
        np.testing.assert_array_equal(kept.adc(number).samples, played.adc(number % len(played)).samples)
        assert kept.labels(number).people
    rtpose("convert", bag, "dataset")
    assert facts["radar_dropped"] == 0
    return facts


def right_tensors(listener, looping):
    """The frame numbers of the tensors heard, once each has been compared with the offline one."""
    source = SourceSpec(location=looping["source"]).open()
    processor = Processor(source.info, load_grid(looping["grid"]))
    tensors = [read_tensor(deserialized(heard.data, topics.TENSOR)) for heard in listener.heard[topics.TENSOR][:]]
    for tensor in tensors:
        offline = processor(source.adc(tensor.number % len(source))).tensor
        assert tensor.header == offline.header
        np.testing.assert_array_equal(tensor.values, offline.values)
    return [tensor.number for tensor in tensors]


def people_heard(listener, topic=topics.SKELETONS):
    """Pairs of a stamp and its people."""
    return [(h.stamp_ns, read_labels(deserialized(h.data, topic), topic.name).people) for h in listener.heard[topic][:]]


def assert_skeletons_are_near_the_labels(listener):
    truth = dict(people_heard(listener, topics.LABELS))
    pairs = [(people, truth[stamp_ns]) for stamp_ns, people in people_heard(listener) if stamp_ns in truth]
    errors_m = [np.linalg.norm(one.joints - true.joints, axis=1).mean() for people, (true,) in pairs for one in people]
    assert len(errors_m) > 0.7 * len(pairs)
    assert np.percentile(errors_m, 75) < 0.2, np.round(errors_m, 2)


def more(programs, listener, topic, count=5):
    """Waits for that many further messages."""
    wanted = len(listener.heard[topic]) + count
    programs.until(lambda: len(listener.heard[topic]) >= wanted)


def own_segments(process):
    """Those that it holds the lock of."""
    links = (link.resolve() for link in Path(f"/proc/{process.pid}/fd").iterdir())
    return [Path(found[1]) for link in links if (found := re.fullmatch(r"(.*/fastrtps_[0-9a-f]{16})_el", str(link)))]
