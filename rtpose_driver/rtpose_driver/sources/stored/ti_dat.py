"""A `.dat` file: the bytes of a TI board's data port, as its visualizers save them."""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float32

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import POINT_COLUMNS
from rtpose_driver.readers.point_checks import has_elevation
from rtpose_driver.sources.point_source import PointSource
from rtpose_driver.sources.radar_options import RadarOptions
from rtpose_driver.sources.source import FIRST_STAMP_NS
from rtpose_driver.ti.profiles.point_profile import read_point_profile
from rtpose_driver.ti.serial.point_stream import DecodedPacket, PointStream, frames_between

MAX_BYTES = 2**31
MAX_PACKETS = 2**21
BLOCK_BYTES = 2**20
NEAR_FRAMES = 256
"""A damaged packet's counter is believed only if it is this close to those of its neighbours."""
MAX_STAMP_S = 2**31 - 1
NO_POINTS = np.empty((0, len(POINT_COLUMNS)), np.float32)


class _Frame(NamedTuple):
    counter: int
    points: Float32[np.ndarray, "point 5"]
    complete: bool


def open_dat(path: Path, options: RadarOptions) -> PointSource:
    """The file holds no times, so a frame's stamp is its counter times the period."""
    profile_beside = path.with_suffix(".cfg")
    if options.profile is None and profile_beside.is_file():
        options = options.model_copy(update={"profile": profile_beside})
    stream = PointStream(str(path), options.profile)
    packets = _read_packets(path, stream)
    stream.check_firmware()
    frames = _frames(packets)
    table = np.concatenate([NO_POINTS, *(frame.points for frame in frames)])

    measures_elevation = has_elevation(table)
    if len(table) == 0 and options.profile:
        measures_elevation = read_point_profile(options.profile).measures_elevation is not False
    radar = options.point_radar(str(path), period_s=None, measures_elevation=measures_elevation)

    steps = _counter_steps([frame.counter for frame in frames])
    # How long a restart took is not known, so it counts as one period.
    periods = np.cumsum([0] + [1 if step is None else step for step in steps])
    if periods[-1] * radar.frame_period_s > MAX_STAMP_S:
        raise InputError(f"{path} is damaged: its frame counters span {periods[-1]:,} frames")
    stamps_ns = FIRST_STAMP_NS + periods * radar.frame_period_ns

    counts = np.array([len(frame.points) for frame in frames])
    incomplete = frozenset(number for number, frame in enumerate(frames) if not frame.complete)
    source = PointSource(str(path), table, counts, stamps_ns, radar, options, incomplete)
    source.damage = _damage(stream, packets, restarts=steps.count(None))
    source.notes += tuple(f"{path}: {remark}" for remark in stream.remarks())
    if len(table) == 0:
        source.notes += (f"{path}: no packet holds a point. If the room was not empty, check the profile's guiMonitor",)
    return source


def _read_packets(path: Path, stream: PointStream) -> list[DecodedPacket]:
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise InputError(f"{path} is {size:,} bytes; the limit for a .dat file is {MAX_BYTES:,}. Split it")
    packets = []
    with path.open("rb") as file:
        for _ in range(0, size, BLOCK_BYTES):
            packets += stream.feed(file.read(BLOCK_BYTES))
            if stream.packet_count > MAX_PACKETS:
                raise InputError(f"{path} holds more than the limit of {MAX_PACKETS:,} packets. Split it")
    return packets + stream.feed(b"", is_last=True)


def _frames(packets: list[DecodedPacket]) -> list[_Frame]:
    """A frame for each whole packet, and an incomplete one for each damaged packet whose counter fits between them."""
    frames: list[_Frame] = []
    for packet, next_counter in zip(packets, _next_whole_counters(packets), strict=True):
        if packet.counter is None:
            continue
        previous_counter = frames[-1].counter if frames else None
        if packet.points is not None:
            frames.append(_Frame(packet.counter, packet.points, complete=True))
        elif _are_near(previous_counter, packet.counter) and _are_near(packet.counter, next_counter):
            frames.append(_Frame(packet.counter, NO_POINTS, complete=False))
    return frames


def _next_whole_counters(packets: list[DecodedPacket]) -> list[int | None]:
    """For each packet, the counter of the next whole packet, or None if there is none."""
    counters: list[int | None] = []
    next_counter = None
    for packet in reversed(packets):
        counters.append(next_counter)
        if packet.points is not None:
            next_counter = packet.counter
    counters.reverse()
    return counters


def _are_near(earlier: int | None, later: int | None) -> bool:
    if earlier is None or later is None:
        return True
    step = frames_between(earlier, later)
    return step is not None and step <= NEAR_FRAMES


def _counter_steps(counters: list[int]) -> list[int | None]:
    """The periods from each frame to the next, and None where the counter started again."""
    mended = counters.copy()
    for index in range(1, len(mended) - 1):
        # If a frame's neighbours are two apart, its counter lies between theirs, even if a bit of it was flipped.
        if frames_between(mended[index - 1], mended[index + 1]) == 2:
            mended[index] = mended[index - 1] + 1
    return [frames_between(earlier, later) for earlier, later in pairwise(mended)]


def _damage(stream: PointStream, packets: list[DecodedPacket], restarts: int) -> tuple[str, ...]:
    damage = []
    broken = sum(1 for packet in packets if packet.points is None)
    if broken:
        damage.append(f"{broken:,} of {len(packets):,} packets are cut short or damaged, and are left out")
    elif stream.skipped_bytes:
        damage.append(f"{stream.skipped_bytes:,} bytes belong to no packet")
    if restarts:
        damage.append(f"its frame counter starts anew {restarts:,} times, and how long each pause took is not known")
    return tuple(damage)
