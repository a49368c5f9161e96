"""Writes the skeletons of `infer` as JSON lines, a video or a bag. The output's suffix says which."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from rtpose_core import topics
from rtpose_core.bags.parts import storage_files
from rtpose_core.bags.reader import Bag
from rtpose_core.bags.writer import atomic_bag, check_bag_output
from rtpose_core.errors import InputError
from rtpose_core.files.outputs import Inputs, atomic_output, check_file_output
from rtpose_core.frames.frames import Estimate
from rtpose_core.frames.placed_people import PlacedPeople
from rtpose_core.labels.label_file import holds_labels, label_line
from rtpose_core.messages.markers import Markers
from rtpose_core.messages.people import people_message
from rtpose_core.messages.skeletons import skeletons_message
from rtpose_core.people.skeleton import Labels
from rtpose_driver.sources.source import Source
from rtpose_viz.pictures import animation

BAG_SUFFIXES = ("", ".mcap")


def check_destination(path: Path, source: Source, *, force: bool, inputs: Inputs) -> None:
    """Refuses an output that cannot be written, or that would replace an input, a recording or labels."""
    suffix = path.suffix.lower()
    if suffix in BAG_SUFFIXES:
        check_bag_output(path, force=force, inputs=inputs)
        if storage_files(path) and not _holds_only_results(Bag(path)):
            raise InputError(f"{path} is a recording, so --force does not replace it with skeletons")
    elif suffix in (".jsonl", *animation.SUFFIXES):
        check_file_output(path, force=force, inputs=inputs)
        if suffix == ".jsonl" and path.exists() and holds_labels(path):
            raise InputError(f"{path} holds labels, so --force does not replace it with estimates")
        animation.check_length(path, len(source))
    else:
        raise InputError(f"--out {path} must end in .jsonl, .mp4, .gif or .mcap, or have no suffix for a bag folder")


def _holds_only_results(bag: Bag) -> bool:
    results = (topics.SKELETONS.name, topics.PEOPLE.name, topics.SKELETON_MARKERS.name, topics.TF_STATIC.name)
    return all(name.endswith(results) for name in bag.topics)


def write_estimates(path: Path, source: Source, estimates: Iterable[Estimate]) -> None:
    if path.suffix.lower() in BAG_SUFFIXES:
        _write_bag(path, source, estimates)
    elif path.suffix.lower() in animation.SUFFIXES:
        with_truth = ((estimate, source.labels(estimate.number)) for estimate in estimates)
        animation.write_animation(path, source.info, with_truth)
    else:
        _write_lines(path, estimates)


def _write_lines(path: Path, estimates: Iterable[Estimate]) -> None:
    with atomic_output(path) as scratch, scratch.open("w") as file:
        for estimate in estimates:
            file.write(label_line(estimate.number, estimate.header.stamp_ns, Labels(estimate.people)))


def _write_bag(path: Path, source: Source, estimates: Iterable[Estimate]) -> None:
    """The bag holds only the results. They have the source's stamps, so that it can be played beside the source."""
    markers = Markers(truth=False)
    with atomic_bag(path, {}) as writer:
        writer.write_transforms(int(source.stamps_ns[0]), source.transforms)
        for estimate in estimates:
            header = estimate.header
            writer.write(topics.SKELETONS, header.stamp_ns, skeletons_message(header, Labels(estimate.people)))
            placed = PlacedPeople.of(estimate, source.info.radar.mount, header.frame_id, np.eye(4))
            writer.write(topics.PEOPLE, header.stamp_ns, people_message(placed))
            writer.write(topics.SKELETON_MARKERS, header.stamp_ns, markers.message(header, estimate.people))
