"""Writes the skeletons of `infer` as JSON lines or a bag, and checks any of its outputs. The suffix says which."""

from collections.abc import Iterable
from pathlib import Path

from rtpose_core import topics
from rtpose_core.bags.parts import storage_files
from rtpose_core.bags.reader import Bag
from rtpose_core.bags.writer import atomic_bag, check_bag_output
from rtpose_core.errors import InputError
from rtpose_core.files.outputs import Inputs, atomic_output, check_file_output
from rtpose_core.frames.frames import Estimate
from rtpose_core.labels.label_file import holds_labels, label_line
from rtpose_core.messages.markers import markers_message
from rtpose_core.messages.people import people_message
from rtpose_core.messages.skeletons import skeletons_message
from rtpose_core.people.skeleton import Labels
from rtpose_driver.sources.source import Source
from rtpose_driver.sources.target_frame import TargetFrame

BAG_SUFFIXES = ("", ".mcap")
VIDEO_SUFFIXES = (".mp4", ".gif")


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def check_destination(path: Path, *, force: bool, inputs: Inputs) -> None:
    """Refuses an output that cannot be written, or that would replace an input, a recording or labels."""
    suffix = path.suffix.lower()
    if suffix in BAG_SUFFIXES:
        check_bag_output(path, force=force, inputs=inputs)
        if storage_files(path) and not _holds_only_results(Bag(path)):
            raise InputError(f"{path} is a recording, so --force does not replace it with skeletons")
    elif suffix in (".jsonl", *VIDEO_SUFFIXES):
        check_file_output(path, force=force, inputs=inputs)
        if suffix == ".jsonl" and path.exists() and holds_labels(path):
            raise InputError(f"{path} holds labels, so --force does not replace it with estimates")
    else:
        raise InputError(f"--out {path} must end in .jsonl, .mp4, .gif or .mcap, or have no suffix for a bag folder")


def _holds_only_results(bag: Bag) -> bool:
    results = (topics.SKELETONS.name, topics.PEOPLE.name, topics.SKELETON_MARKERS.name, topics.TF_STATIC.name)
    return all(name.endswith(results) for name in bag.topics)


def target_frame_for(path: Path, source: Source, name: str | None) -> TargetFrame:
    """The frame that the user names for this output, or the radar's own."""
    if name and is_video(path):
        raise InputError(f"{path} is a video, which is drawn around the radar; --target-frame is for .jsonl and bags")
    return TargetFrame(source, name)


def write_estimates(path: Path, source: Source, estimates: Iterable[Estimate], target: TargetFrame) -> None:
    """The estimates are in the radar's frame."""
    if path.suffix.lower() in BAG_SUFFIXES:
        _write_bag(path, source, estimates, target)
    elif target.name == source.radar_frame:
        _write_lines(path, estimates, frame_id=None)
    else:
        _write_lines(path, target.all_placed(estimates), target.name)


def _write_lines(path: Path, estimates: Iterable[Estimate], frame_id: str | None) -> None:
    with atomic_output(path) as scratch, scratch.open("w") as file:
        for estimate in estimates:
            file.write(label_line(estimate.number, estimate.header.stamp_ns, Labels(estimate.people), frame_id))


def _write_bag(path: Path, source: Source, estimates: Iterable[Estimate], target: TargetFrame) -> None:
    """The bag holds only the results. They have the source's stamps, so that it can be played beside the source.

    As in the live graph, `people` is in the target frame, and `skeletons` in the radar's.
    """
    with atomic_bag(path, {}) as writer:
        writer.write_transforms(int(source.stamps_ns[0]), source.transforms)
        for estimate in estimates:
            header = estimate.header
            writer.write(topics.SKELETONS, header.stamp_ns, skeletons_message(header, Labels(estimate.people)))
            placed = target.placed(estimate)
            if placed:
                writer.write(topics.PEOPLE, header.stamp_ns, people_message(placed))
            writer.write(topics.SKELETON_MARKERS, header.stamp_ns, markers_message(header, estimate.people))
