"""The CSV file that `rtpose points` writes, or one with the same columns from any other program."""

from pathlib import Path

import numpy as np
from jaxtyping import Float32, Float64, Int64

from rtpose_core.errors import InputError
from rtpose_core.frames import stamps
from rtpose_core.frames.frames import POINT_COLUMNS
from rtpose_driver.readers.csv_table import CsvTable
from rtpose_driver.readers.point_checks import DEFAULT_SNR_DB, NO_STRENGTH, has_elevation, no_velocity
from rtpose_driver.sources.point_source import PointSource
from rtpose_driver.sources.radar_options import RadarOptions
from rtpose_driver.sources.source import FIRST_STAMP_NS

NEEDED_COLUMNS = ("frame", "x", "y", "velocity")
OPTIONAL_COLUMNS = ("z", "snr_db", "stamp")
MAX_EMPTY_FRAMES = 10**6
"""This is about a day at 10 Hz. Without a limit, one large frame number would ask for all memory."""
MAX_STAMP_S = 2**31 - 1
MAX_PERIOD_S = 2.0
"""Stamps that are further apart than this are in a smaller unit than seconds."""

Column = Float64[np.ndarray, " point"]


def open_csv(path: Path, options: RadarOptions) -> PointSource:
    """Each row is a point. A frame number that has no rows is a frame without points."""
    columns = _read_columns(path)
    table = _point_table(columns)
    counts = _point_counts(path, columns["frame"])
    # `numbers` and `stamps_ns` are of the frames that have points.
    numbers = np.flatnonzero(counts)
    stamps_ns = None
    period_s = None
    if "stamp" in columns:
        stamps_ns = _own_stamps_ns(path, counts, columns["stamp"])
        period_s = _period_s(path, numbers, stamps_ns)
    radar = options.point_radar(str(path), period_s=period_s, measures_elevation=has_elevation(table))
    if stamps_ns is None:
        stamps_ns = FIRST_STAMP_NS + numbers * radar.frame_period_ns

    all_stamps_ns = stamps.made_distinct(_with_empty_frames(numbers, stamps_ns, radar.frame_period_ns))
    delay_ns = max(-int(all_stamps_ns[0]), 0)
    if int(all_stamps_ns[-1]) + delay_ns > MAX_STAMP_S * 10**9:
        raise InputError(f"{path} spans more time than a stamp can hold; count its frames and stamps from 0")

    source = PointSource(str(path), table, counts, all_stamps_ns + delay_ns, radar, options)
    if "snr_db" not in columns:
        source.notes += (f"{path}: {NO_STRENGTH}",)
    if delay_ns:
        source.notes += (f"{path}: frame 0 would come before time 0, so {delay_ns / 1e9:g} s is added to each stamp",)
    return source


def _read_columns(path: Path) -> dict[str, Column]:
    """The columns that we use and the file has, with the rows in the order of their frames."""
    file = CsvTable(path, known_column="frame")
    if "velocity" not in file.names and {"x", "y", "z"} <= set(file.names):
        raise no_velocity(path, file.names)
    names = [*NEEDED_COLUMNS, *(name for name in OPTIONAL_COLUMNS if name in file.names)]
    rows = file.columns(names)
    if len(rows) == 0:
        raise InputError(f"{path} has no points, only a header")
    frames = rows[:, names.index("frame")]
    if (np.diff(frames) < 0).any():
        rows = rows[np.argsort(frames, kind="stable")]
    return dict(zip(names, rows.T, strict=True))


def _point_table(columns: dict[str, Column]) -> Float32[np.ndarray, "point 5"]:
    point_count = len(columns["frame"])
    with_defaults = {"z": np.zeros(point_count), "snr_db": np.full(point_count, DEFAULT_SNR_DB), **columns}
    with np.errstate(over="ignore"):  # a value that is too large becomes infinite, which `PointSource` refuses
        return np.column_stack([with_defaults[name].astype(np.float32) for name in POINT_COLUMNS])


def _point_counts(path: Path, frames: Column) -> Int64[np.ndarray, " frame"]:
    """How many points each frame has, from each point's frame number."""
    wrong_numbers = frames[(frames < 0) | (frames % 1 != 0)]
    if len(wrong_numbers) > 0:
        raise InputError(f"{path}: frame is {wrong_numbers[0]:g}, and must be a whole number from 0")
    frames_with_points = 1 + np.count_nonzero(np.diff(frames))
    if frames[-1] + 1 - frames_with_points > MAX_EMPTY_FRAMES:
        raise InputError(
            f"{path} reaches frame {frames[-1]:.12g} and has rows for {frames_with_points:,}. A number without rows "
            f"is an empty frame, and the limit for those is {MAX_EMPTY_FRAMES:,}; count the frames from 0"
        )
    return np.bincount(frames.astype(np.int64))


def _own_stamps_ns(
    path: Path, counts: Int64[np.ndarray, " frame"], stamps_s: Column
) -> Int64[np.ndarray, " frame_with_points"]:
    """The earliest stamp among each frame's rows, since some programs stamp each point as it arrives."""
    if np.abs(stamps_s).max() > MAX_STAMP_S:
        raise InputError(f"{path}: a stamp is {np.abs(stamps_s).max():g}; stamps must be in seconds")
    numbers = np.flatnonzero(counts)
    first_rows = (np.cumsum(counts) - counts)[numbers]
    earliest_s = np.minimum.reduceat(stamps_s, first_rows)
    latest_s = np.maximum.reduceat(stamps_s, first_rows)
    next_goes_back = earliest_s[1:] < latest_s[:-1]
    if next_goes_back.any():
        before = next_goes_back.argmax()
        after = before + 1
        raise InputError(
            f"{path}: frame {numbers[after]} has the stamp {earliest_s[after]:.6f}, and frame {numbers[before]} has "
            f"{latest_s[before]:.6f}. Stamps must rise with the frames; keep one recording in a file"
        )
    # A float64 holds the time since 1970 to a microsecond, and no finer.
    stamps_ns = np.rint(earliest_s * 1e6).astype(np.int64) * 1000
    if not stamps.are_usable(stamps_ns):
        raise InputError(
            f"{path}: most frames have the stamp of the one before; write stamps with more decimals, "
            "or remove the column and pass --profile or --rig"
        )
    return stamps_ns


def _period_s(
    path: Path, numbers: Int64[np.ndarray, " frame_with_points"], stamps_ns: Int64[np.ndarray, " frame_with_points"]
) -> float | None:
    period_s = stamps.usual_period_s(np.diff(stamps_ns) // np.diff(numbers))
    if period_s is not None and period_s > MAX_PERIOD_S:
        raise InputError(f"{path}: its stamps rise by {period_s:g} a frame; they must be in seconds")
    return period_s


def _with_empty_frames(
    numbers: Int64[np.ndarray, " frame_with_points"], stamps_ns: Int64[np.ndarray, " frame_with_points"], period_ns: int
) -> Int64[np.ndarray, " frame"]:
    """Every frame's stamp. Empty frames lie evenly between their neighbours, or a period apart at the start."""
    all_numbers = np.arange(numbers[-1] + 1)
    first = numbers[0]
    # Counting from the first stamp keeps the values small enough for floats to hold them exactly.
    since_first_ns = np.interp(all_numbers, numbers, stamps_ns - stamps_ns[0])
    since_first_ns[:first] = (all_numbers[:first] - first) * period_ns
    return stamps_ns[0] + np.rint(since_first_ns).astype(np.int64)
