"""Where `infer` puts its skeletons, by the output's suffix."""

from collections.abc import Iterable
from pathlib import Path

from rtpose_core.bags.reader import Bag, storage_files
from rtpose_core.bags.writer import check_bag_output, whole_bag
from rtpose_core.errors import InputError
from rtpose_core.files.label_file import holds_labels, label_line
from rtpose_core.files.outputs import Inputs, check_file_output, whole
from rtpose_core.frames.frames import Estimate
from rtpose_core.messages import topics
from rtpose_core.messages.conversions import skeletons_message
from rtpose_core.messages.markers import Markers
from rtpose_core.people.skeleton import Labels
from rtpose_driver.sources.source import Source
from rtpose_viz.pictures import animation

BAG_SUFFIXES = ("", ".mcap")


def check_destination(path: Path, source: Source, *, force: bool, inputs: Inputs) -> None:
    if path.suffix.lower() in BAG_SUFFIXES:
        check_bag_output(path, force=force, inputs=inputs)
        if storage_files(path) and not _holds_only_results(Bag(path)):
            raise InputError(f"{path} is a recording, so --force does not replace it with skeletons")
    elif path.suffix.lower() in (".jsonl", *animation.SUFFIXES):
        check_file_output(path, force=force, inputs=inputs)
        if path.suffix.lower() == ".jsonl" and path.exists() and holds_labels(path):
            raise InputError(f"{path} holds labels, so --force does not replace it with estimates")
        animation.check_length(path, len(source))
    else:
        raise InputError(f"--out {path} must end in .jsonl, .mp4, .gif or .mcap, or have no suffix for a bag folder")


def _holds_only_results(bag: Bag) -> bool:
    results = (topics.SKELETONS.name, topics.SKELETON_MARKERS.name, topics.TF_STATIC.name)
    return all(name.endswith(results) for name in bag.topics)


def write_estimates(path: Path, source: Source, estimates: Iterable[Estimate]) -> None:
    if path.suffix.lower() in BAG_SUFFIXES:
        _write_bag(path, source, estimates)
    elif path.suffix.lower() in animation.SUFFIXES:
        animation.write_animation(path, source.info, ((e, source.labels(e.number)) for e in estimates))
    else:
        with whole(path) as scratch, scratch.open("w") as file:
            file.writelines(label_line(e.number, e.header.stamp_ns, Labels(e.people)) for e in estimates)


def _write_bag(path: Path, source: Source, estimates: Iterable[Estimate]) -> None:
    """Results only, with the source's stamps, so that it plays beside the source."""
    markers = Markers(truth=False)
    with whole_bag(path, {}) as writer:
        writer.write_transforms(int(source.stamps_ns[0]), source.transforms)
        for estimate in estimates:
            header = estimate.header
            writer.write(topics.SKELETONS, header.stamp_ns, skeletons_message(header, Labels(estimate.people)))
            writer.write(topics.SKELETON_MARKERS, header.stamp_ns, markers.message(header, estimate.people))
