"""Writes a whole source as a bag, for `rtpose simulate` and `rtpose import`."""

from pathlib import Path

from rtpose_core.bags.writer import atomic_bag, check_bag_output
from rtpose_core.files.outputs import check_space
from rtpose_core.progress import note, with_progress
from rtpose_driver.sources.source import Source
from rtpose_driver.sources.stored.bag import BagSource
from rtpose_driver.sources.stored.cloud_bag import CloudBag


def write_bag(source: Source, path: Path, *, force: bool = False) -> None:
    """Incomplete frames are kept and marked, so that frame numbers stay as they were."""
    check_bag_output(path, force=force, inputs=[source.name])
    check_space(path.resolve().parent, len(source) * source.stored_frame_bytes())
    if isinstance(source, BagSource | CloudBag):
        unused_topics = sorted(set(source.bag.topics) - source.used_topics)
        if unused_topics:
            note(f"These topics are not the rig's, and stay behind: {', '.join(unused_topics)}.")
    with atomic_bag(path, source.metadata.as_bag_data()) as writer:
        for number in with_progress(range(len(source)), "Writing"):
            frame = source.frame(number)
            if number == 0:
                writer.write_rig(frame.radar.header, source.info, source.transforms)
            writer.write_frame(frame)
