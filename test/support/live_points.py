"""Plays a recording of points into the live graph, as a TI board or another driver would, beside the offline result.

It also runs as a program, on any recording and model:

    PYTHONPATH=test python -m support.live_points SOURCE --model MODEL [--height M] [--frames N] [--out FOLDER]
"""

import argparse
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from rtpose_core import topics
from rtpose_core.frames.frames import POINT_COLUMNS, Estimate
from rtpose_core.labels.label_file import label_line
from rtpose_core.messages.headers import read_header
from rtpose_core.messages.sensors import cloud_message
from rtpose_core.messages.skeletons import read_labels
from rtpose_core.people.skeleton import Labels
from rtpose_core.topics import Topic
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.runtime.pipeline import Pipeline
from support.graph import Graph
from support.serial_boards import Board, demo_packet, demo_profile

DRIVER = Topic("/ti_mmwave/radar_scan_pcl", topics.POINTS.typename)


def height_and_tilt(source):
    """In metres and degrees."""
    mount = source.info.radar.mount
    return mount.xyz_m[2], np.degrees(mount.rpy_rad[1])


def mount_options(source):
    height_m, tilt_deg = height_and_tilt(source)
    return "--height", height_m, "--tilt", tilt_deg


def offline_estimates(source, model, count):
    pipeline = Pipeline(source.info, model)
    return [pipeline(source.read(number)) for number in range(count)]


def heard_estimates(graph, count):
    """Wait for that many skeleton messages, and take them out of what the graph has heard."""
    graph.until(lambda: len(graph.heard[topics.SKELETONS]) >= count)
    messages = graph.heard.pop(topics.SKELETONS)[:count]
    return [
        Estimate(read_header(message), number, read_labels(message, "skeletons").people)
        for number, message in enumerate(messages)
    ]


def through_serial(graph, folder, source, model, count, *options, slowed=1):
    """The live estimates, and the offline ones of the same bytes. Gaps in the recording stay gaps."""
    radar = source.info.radar
    periods = np.rint(np.diff(source.stamps_ns[:count]) / radar.frame_period_ns).astype(int)
    counters = np.cumsum([1, *periods.clip(min=1)])
    packets = [b""] * counters[-1]
    for number, counter in enumerate(counters):
        packets[counter - 1] = demo_packet(counter, source.read(number).points.table)
    profile = folder / "board.cfg"
    stream = folder / "stream.dat"
    profile.write_text(demo_profile(period_ms=1e3 * radar.frame_period_s))
    stream.write_bytes(b"".join(packets))
    with closing(Board(folder, packets, slowed * radar.frame_period_s)) as board:
        ports = "--source", board.location, "--serial-port", board.command_port, "--profile", profile
        process = graph.bringup(*ports, "--model", model, *mount_options(source), *options)
        live = heard_estimates(graph, count)
        graph.interrupt(process)
    height_m, tilt_deg = height_and_tilt(source)
    saved = SourceSpec.of(stream, None, None, profile=profile, height_m=height_m, tilt_deg=tilt_deg).open()
    return live, offline_estimates(saved, model, count)


def through_topic(graph, source, model, count, *options, reliable=True, slowed=1):
    """The live estimates and the offline ones. No profile is given, so the graph must find the period itself."""
    process = graph.bringup("--source", f"topic://{DRIVER.name}", "--model", model, *mount_options(source), *options)
    driver = graph.publisher(DRIVER, reliable=reliable)
    graph.until(driver.is_heard)
    for frame in map(source.read, range(count)):
        driver.send(cloud_message(replace(frame.header, frame_id="ti_mmwave"), POINT_COLUMNS, frame.points.table))
        time.sleep(slowed * source.info.radar.frame_period_s)
    live = heard_estimates(graph, count)
    graph.interrupt(process)
    return live, offline_estimates(source, model, count)


def largest_difference_m(live, offline):
    """How far any live joint lies from the offline one, along any axis. Each frame must have the same people."""
    differences_m = []
    for live_estimate, offline_estimate in zip(live, offline, strict=True):
        for person, offline_person in zip(live_estimate.people, offline_estimate.people, strict=True):
            assert person.id == offline_person.id
            differences_m.append(np.abs(person.joints - offline_person.joints).max())
    assert differences_m, "nobody was found, so nothing was compared"
    return np.max(differences_m)


def main():
    parser = argparse.ArgumentParser(description="Compare the live graph's skeletons from points with the offline ones")
    parser.add_argument("source")
    parser.add_argument("--model", required=True)
    parser.add_argument("--height", type=float)
    parser.add_argument("--frames", type=int, default=100)
    parser.add_argument("--slowed", type=float, default=1, help="play this many times slower, on a busy machine")
    parser.add_argument("--out", type=Path, help="a folder for serial.jsonl and topic.jsonl, the live skeletons")
    given = parser.parse_args()
    source = SourceSpec.of(given.source, None, None, height_m=given.height).open()
    count = min(given.frames, len(source))
    with closing(Graph()) as graph, tempfile.TemporaryDirectory() as folder:
        graph.listen(topics.SKELETONS)
        results = {
            "serial": through_serial(graph, Path(folder), source, given.model, count, slowed=given.slowed),
            "topic": through_topic(graph, source, given.model, count, slowed=given.slowed),
        }
    for way, (live, offline) in results.items():
        people = sum(len(estimate.people) for estimate in live)
        print(f"{way}: {count} frames, {people} people, at most {largest_difference_m(live, offline):.2g} m apart")
        if given.out:
            lines = (label_line(one.number, int(source.stamps_ns[one.number]), Labels(one.people)) for one in live)
            (given.out / f"{way}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
