"""Writes a whole source as a bag, for `rtpose simulate` and `rtpose import`."""

from pathlib import Path

from rtpose_core import topics
from rtpose_core.bags.writer import BagWriter, atomic_bag, check_bag_output
from rtpose_core.compute.background import use_in_background
from rtpose_core.files.outputs import check_space
from rtpose_core.frames.frames import RigFrame
from rtpose_core.messages.transforms import samples_message
from rtpose_core.progress import note, with_progress
from rtpose_core.rig.radar import RadarInfo
from rtpose_driver.sources.source import Source
from rtpose_driver.sources.stored.bag import BagSource
from rtpose_driver.sources.stored.cloud_bag import CloudBag


def write_bag(source: Source, path: Path, *, force: bool = False, is_copy: bool = False) -> None:
    """Incomplete frames are kept and marked, so that frame numbers stay as they were.

    `is_copy` says that the source is stored, and not simulated. Its ADC is then written while more is being read.
    """
    check_bag_output(path, force=force, inputs=[source.name])
    check_space(path.resolve().parent, len(source) * source.stored_frame_bytes())
    if isinstance(source, BagSource | CloudBag):
        unused_topics = sorted(set(source.bag.topics) - source.used_topics)
        if unused_topics:
            note(f"These topics are not the rig's, and stay behind: {', '.join(unused_topics)}.")
    copies_adc = is_copy and isinstance(source.info, RadarInfo)
    with atomic_bag(path, source.metadata.as_bag_data(), direct=copies_adc) as writer:

        def write(numbered: tuple[int, RigFrame]) -> None:
            number, frame = numbered
            if number == 0:
                writer.write_rig(frame.radar.header, source.info, source.transforms)
            writer.write_frame(frame)

        frames = ((number, source.frame(number)) for number in with_progress(range(len(source)), "Writing"))
        if copies_adc:
            use_in_background(write, frames)
        else:
            for numbered in frames:
                write(numbered)
        if not isinstance(source, BagSource | CloudBag):
            _write_drive(writer, source)


def _write_drive(writer: BagWriter, source: Source) -> None:
    """The odometry and the TF of a simulated rig that drives."""
    for topic, odometry in source.odometry.items():
        for index, log_ns in enumerate(odometry.arrivals_ns.tolist()):
            writer.write(topics.odometry(topic), log_ns, odometry.message(index))
    if source.recorded_tf:
        for index, log_ns in enumerate(source.recorded_tf.arrivals_ns.tolist()):
            writer.write(topics.TF, log_ns, samples_message(source.recorded_tf.moving_samples(index)))
