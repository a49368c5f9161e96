"""A source as a bag: `simulate` and `import`."""

from pathlib import Path

from rtpose_core.bags.writer import check_bag_output, whole_bag
from rtpose_core.files.outputs import check_space
from rtpose_core.progress import note, tracked
from rtpose_driver.sources.bag import BagSource
from rtpose_driver.sources.cloud_bag import CloudBag
from rtpose_driver.sources.source import Source


def write_bag(source: Source, path: Path, *, force: bool = False) -> None:
    """Incomplete frames are kept and marked, so that frame numbers stay as they were."""
    check_bag_output(path, force=force, inputs=[source.name])
    check_space(path.resolve().parent, len(source) * source.stored_frame_bytes())
    if isinstance(source, BagSource | CloudBag) and (others := sorted(set(source.bag.topics) - source.used_topics)):
        note(f"These topics are not the rig's, and stay behind: {', '.join(others)}.")
    with whole_bag(path, source.metadata.as_bag_data()) as writer:
        for number in tracked(range(len(source)), "Writing"):
            frame = source.frame(number)
            if number == 0:
                writer.write_rig(frame.radar.header, source.info, source.transforms)
            writer.write_frame(frame)
