"""`import --with`: joins a capture to the bag of other sensors that was recorded beside it."""

from pathlib import Path

from rtpose_core.bags.parts import storage_files
from rtpose_core.bags.reader import Bag
from rtpose_core.errors import InputError
from rtpose_core.progress import note
from rtpose_core.rig.rig import Rig
from rtpose_dataset.calibration.movers import radar_movers
from rtpose_dataset.calibration.timing import capture_clock, described_fit, fit_sensor
from rtpose_driver.sensors.streams import Stream, bag_streams
from rtpose_driver.sources.joined import Joined
from rtpose_driver.sources.radar_options import rig_at
from rtpose_driver.sources.source import Source


def rig_streams(path: Path, rig: Rig) -> dict[str, Stream]:
    """A bag's LiDAR and cameras, by sensor. The rig must know where each of them sits."""
    if not (path.exists() and storage_files(path)):
        raise InputError(f"{path} is not a bag, so it has no LiDAR or camera; a capture needs --with OTHER_BAG")
    bag = Bag(path)
    streams = bag_streams(bag, rig)
    for text in bag.damage:
        note(f"{path}: {text}.")
    if not streams:
        raise InputError(f"{path} has no LiDAR or camera. Topics found: {', '.join(sorted(bag.topics)) or 'none'}")
    for name, stream in streams.items():
        if name not in rig.sensors():
            raise InputError(
                f"{path} has {stream.topic}, and --rig does not say where a {stream.sensor} sensor sits; "
                "add its section, as in `rtpose rig rtpose`"
            )
    return streams


def joined(capture: Source, other: Path, rig: Rig) -> Joined:
    """One source with the frames of both. Their clocks are fitted, unless the rig file has a fit for this capture."""
    streams = rig_streams(other, rig)
    rig = rig_at(rig, capture.info.radar.mount)
    if rig.clock and rig.clock.capture == capture.fingerprint:
        return Joined(capture, streams, rig, rig.clock)
    stream = next(iter(streams.values()))
    fit = fit_sensor(radar_movers(capture, rig.radar.mount.matrix), stream, rig)
    note(f"{described_fit(stream.topic, fit)}.")
    return Joined(capture, streams, rig, capture_clock(capture, fit))
