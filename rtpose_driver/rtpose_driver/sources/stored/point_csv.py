"""The CSV file that `rtpose points` writes, or one with the same columns from any other program."""

from pathlib import Path

import numpy as np
from jaxtyping import Float64, Int64

from rtpose_core.errors import InputError
from rtpose_core.frames import stamps
from rtpose_core.frames.frames import POINT_COLUMNS
from rtpose_driver.readers.csv_table import CsvTable
from rtpose_driver.readers.point_checks import DEFAULT_SNR_DB, NO_STRENGTH, has_elevation, no_velocity
from rtpose_driver.sources.points import PointSource
from rtpose_driver.sources.radar_options import RadarOptions
from rtpose_driver.sources.source import FIRST_STAMP_NS

SUFFIX = ".csv"
MAX_EMPTY_FRAMES = 10**6
"""A day at 10 Hz. Without a limit, one large frame number would ask for all memory."""
MAX_STAMP_S = 2**31 - 1
MAX_PERIOD_S = 2.0
"""Stamps that are further apart than this are in a smaller unit than seconds."""


def open_csv(path: Path, options: RadarOptions) -> PointSource:
    file = CsvTable(path, "frame")
    if "velocity" not in file.names and {"x", "y", "z"} <= set(file.names):
        raise no_velocity(path, file.names)
    names = ["frame", "x", "y", "velocity"] + [name for name in ("z", "snr_db", "stamp") if name in file.names]
    rows = file.columns(names)
    if len(rows) == 0:
        raise InputError(f"{path} has no points, only a header")
    if (np.diff(rows[:, 0]) < 0).any():
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
    columns = {"z": np.zeros(len(rows)), "snr_db": np.full(len(rows), DEFAULT_SNR_DB)}
    columns |= zip(names, rows.T, strict=True)
    with np.errstate(over="ignore"):
        table = np.column_stack([columns[name].astype(np.float32) for name in POINT_COLUMNS])

    counts = _counts(path, columns["frame"])
    stamps_ns = _own_stamps_ns(path, counts, columns["stamp"]) if "stamp" in columns else None
    numbers = np.flatnonzero(counts)
    period_s = None if stamps_ns is None else _period_s(path, numbers, stamps_ns)
    radar = options.point_radar(str(path), period_s=period_s, measures_elevation=has_elevation(table))
    if stamps_ns is None:
        stamps_ns = FIRST_STAMP_NS + numbers * radar.frame_period_ns
    all_stamps_ns = stamps.made_distinct(_with_empty_frames(numbers, stamps_ns, radar.frame_period_ns))
    delay_ns = max(-int(all_stamps_ns[0]), 0)
    if int(all_stamps_ns[-1]) + delay_ns > MAX_STAMP_S * 10**9:
        raise InputError(f"{path} spans more time than a stamp can hold; count its frames and stamps from 0")

    source = PointSource(str(path), table, counts, all_stamps_ns + delay_ns, radar)
    if "snr_db" not in names:
        source.notes += (f"{path}: {NO_STRENGTH}",)
    if delay_ns:
        source.notes += (f"{path}: frame 0 would come before time 0, so {delay_ns / 1e9:g} s is added to each stamp",)
    return source


def _counts(path: Path, frames: Float64[np.ndarray, " point"]) -> Int64[np.ndarray, " frame"]:
    odd = frames[(frames < 0) | (frames % 1 != 0)]
    if len(odd):
        raise InputError(f"{path}: frame is {odd[0]:g}, and must be a whole number from 0")
    with_points = 1 + np.count_nonzero(np.diff(frames))
    if frames[-1] + 1 - with_points > MAX_EMPTY_FRAMES:
        raise InputError(
            f"{path} reaches frame {frames[-1]:.12g} and has rows for {with_points:,}. A number without rows is an "
            f"empty frame, and the limit for those is {MAX_EMPTY_FRAMES:,}; count the frames from 0"
        )
    return np.bincount(frames.astype(np.int64))


def _own_stamps_ns(
    path: Path, counts: Int64[np.ndarray, " frame"], stamps_s: Float64[np.ndarray, " point"]
) -> Int64[np.ndarray, " frame_with_points"]:
    """The earliest of each frame's rows, since some programs stamp each point as it arrives."""
    if np.abs(stamps_s).max() > MAX_STAMP_S:
        raise InputError(f"{path}: a stamp is {np.abs(stamps_s).max():g}; stamps must be in seconds")
    numbers = np.flatnonzero(counts)
    starts = (np.cumsum(counts) - counts)[numbers]
    earliest_s = np.minimum.reduceat(stamps_s, starts)
    latest_s = np.maximum.reduceat(stamps_s, starts)
    (faults,) = np.nonzero(earliest_s[1:] < latest_s[:-1])
    if len(faults):
        at = faults[0]
        raise InputError(
            f"{path}: frame {numbers[at + 1]} has the stamp {earliest_s[at + 1]:.6f}, and frame {numbers[at]} has "
            f"{latest_s[at]:.6f}. Stamps must rise with the frames; keep one recording in a file"
        )
    # A float64 holds the time since 1970 to a microsecond, and no finer.
    stamps_ns = np.rint(earliest_s * 1e6).astype(np.int64) * 1000
    if not stamps.tell_time(stamps_ns):
        raise InputError(
            f"{path}: most frames have the stamp of the one before; write stamps with more decimals, "
            "or remove the column and pass --profile or --rig"
        )
    return stamps_ns


def _period_s(path: Path, numbers: Int64[np.ndarray, " frame"], stamps_ns: Int64[np.ndarray, " frame"]) -> float | None:
    period_s = stamps.usual_period_s(np.diff(stamps_ns) // np.diff(numbers))
    if period_s is not None and period_s > MAX_PERIOD_S:
        raise InputError(f"{path}: its stamps rise by {period_s:g} a frame; they must be in seconds")
    return period_s


def _with_empty_frames(
    numbers: Int64[np.ndarray, " frame_with_points"], stamps_ns: Int64[np.ndarray, " frame_with_points"], period_ns: int
) -> Int64[np.ndarray, " frame"]:
    """Empty frames are spread evenly between their neighbours, and a period apart before the first point."""
    every = np.arange(numbers[-1] + 1)
    since_first_ns = np.interp(every, numbers, stamps_ns - stamps_ns[0])
    since_first_ns[: numbers[0]] = (every[: numbers[0]] - numbers[0]) * period_ns
    return stamps_ns[0] + np.rint(since_first_ns).astype(np.int64)
