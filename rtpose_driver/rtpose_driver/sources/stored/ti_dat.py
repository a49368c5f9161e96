"""A `.dat` file: the bytes of a TI board's data port, as its visualizers save them."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import POINT_COLUMNS
from rtpose_driver.readers.point_checks import has_elevation
from rtpose_driver.sources.points import PointSource
from rtpose_driver.sources.radar_options import RadarOptions
from rtpose_driver.sources.source import FIRST_STAMP_NS
from rtpose_driver.ti.profiles.point_profile import read_point_profile
from rtpose_driver.ti.serial.point_stream import PointStream, Reading, frames_between

SUFFIX = ".dat"
MAX_BYTES = 2**31
MAX_PACKETS = 2**21
BLOCK_BYTES = 2**20
NEAR_FRAMES = 256
"""A damaged packet's counter is believed only this close to those of its neighbours."""
LAST_STAMP_S = 2**31 - 1


def open_dat(path: Path, options: RadarOptions) -> PointSource:
    """The file holds no times, so a frame's stamp is its counter times the period."""
    if options.profile is None and (beside := path.with_suffix(".cfg")).is_file():
        options = options.model_copy(update={"profile": beside})
    stream = PointStream(str(path), options.profile)
    readings = _read(path, stream)
    stream.check_firmware()
    frames = _frames(readings)
    steps = _steps([counter for counter, _ in frames])

    tables = [points for _, points in frames if points is not None]
    table = np.concatenate([np.empty((0, len(POINT_COLUMNS)), np.float32), *tables])
    measures_elevation = has_elevation(table)
    if not len(table) and options.profile:
        measures_elevation = read_point_profile(options.profile).measures_elevation is not False
    radar = options.point_radar(str(path), period_s=None, measures_elevation=measures_elevation)
    periods = np.cumsum([0, *(step or 1 for step in steps)])
    if periods[-1] * radar.frame_period_s > LAST_STAMP_S:
        raise InputError(f"{path} is damaged: its frame counters span {periods[-1]:,} frames")
    source = PointSource(
        str(path),
        table,
        np.array([0 if points is None else len(points) for _, points in frames]),
        FIRST_STAMP_NS + periods * radar.frame_period_ns,
        radar,
        frozenset(number for number, (_, points) in enumerate(frames) if points is None),
    )
    source.damage = _damage(stream, readings, steps.count(None))
    source.notes += tuple(f"{path}: {remark}" for remark in stream.remarks())
    if not len(table):
        source.notes += (f"{path}: no packet holds a point. If the room was not empty, check the profile's guiMonitor",)
    return source


def _read(path: Path, stream: PointStream) -> list[Reading]:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"{path} is {size:,} bytes; the limit for a .dat file is {MAX_BYTES:,}. Split it")
    readings = []
    with path.open("rb") as file:
        for _ in range(0, size, BLOCK_BYTES):
            readings += stream.feed(file.read(BLOCK_BYTES))
            if stream.packets > MAX_PACKETS:
                raise InputError(f"{path} holds more than the limit of {MAX_PACKETS:,} packets. Split it")
    return readings + stream.feed(b"", is_last=True)


def _frames(readings: list[Reading]) -> list[tuple[int, np.ndarray | None]]:
    """Whole packets, and the damaged ones whose counters fit between them. The others leave a gap."""
    next_whole: list[int | None] = []
    following = None
    for counter, points in reversed(readings):
        next_whole.append(following)
        if points is not None:
            following = counter

    frames: list[tuple[int, np.ndarray | None]] = []
    for (counter, points), after in zip(readings, reversed(next_whole), strict=True):
        before = frames[-1][0] if frames else None
        if counter is not None and (points is not None or (_is_near(before, counter) and _is_near(counter, after))):
            frames.append((counter, points))
    return frames


def _is_near(earlier: int | None, later: int | None) -> bool:
    if earlier is None or later is None:
        return True
    step = frames_between(earlier, later)
    return step is not None and step <= NEAR_FRAMES


def _steps(counters: list[int]) -> list[int | None]:
    """The periods from each frame to the next, and None at a restart."""
    for index in range(1, len(counters) - 1):
        # One frame between two that are two apart has the counter between them, whatever its bits say.
        if frames_between(counters[index - 1], counters[index + 1]) == 2:
            counters[index] = counters[index - 1] + 1
    return [frames_between(earlier, later) for earlier, later in pairwise(counters)]


def _damage(stream: PointStream, readings: list[Reading], restarts: int) -> tuple[str, ...]:
    damage = []
    if broken := sum(points is None for _, points in readings):
        damage.append(f"{broken:,} of {len(readings):,} packets are cut short or damaged, and are left out")
    elif stream.skipped_bytes:
        damage.append(f"{stream.skipped_bytes:,} bytes belong to no packet")
    if restarts:
        damage.append(f"its frame counter starts anew {restarts:,} times, and how long each pause took is not known")
    return tuple(damage)
