"""Tensors and points as files, written a frame at a time."""

import math
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from rtpose_core.compute.background import use_in_background
from rtpose_core.files.large_npz import LargeArray, array_header
from rtpose_core.files.outputs import atomic_output, check_space
from rtpose_core.frames.frames import CLOUD_COLUMNS, POINT_COLUMNS, RadarPoints, RadarTensor, SparseTensor
from rtpose_core.frames.grid import Cloud

NPZ_VERSION = 1


def write_tensors(path: Path, tensors: Iterator[RadarTensor], count: int) -> None:
    """Writes exactly `count` tensors as an .npz file, each one while the next is being made.

    The values are float16. If a scale has to be applied, which float16 could not hold exactly, they are float32.
    Clouds wait in a temporary file, since an archive takes one array at a time.
    """
    first = next(tensors)
    dtype = np.dtype(np.float16 if first.scale == 1 else np.float32)
    shape = (count, *first.values.shape)
    grid = first.grid
    velocities_mps = first.velocities_mps
    # Nothing may hold on to the first tensor once it is written, so that its memory can serve a later one.
    tensors = chain(iter([first]), tensors)
    del first
    check_space(path.resolve().parent, math.prod(shape) * dtype.itemsize)
    numbers: list[int] = []
    stamps_s: list[float] = []
    point_counts: list[int] = []
    with atomic_output(path) as scratch, tempfile.TemporaryFile(dir=scratch.parent) as clouds:

        def write(tensor: RadarTensor) -> None:
            array.append(tensor.values if tensor.scale == 1 else np.multiply(tensor.values, tensor.scale, dtype=dtype))
            numbers.append(tensor.number)
            stamps_s.append(tensor.header.stamp_ns / 1e9)
            if isinstance(tensor, SparseTensor):
                clouds.write(tensor.cloud.tobytes())
                point_counts.append(len(tensor.cloud))

        with LargeArray(scratch, "tensor", dtype, shape) as array:
            use_in_background(write, tensors)
        small_arrays = {
            "z": grid.z.centres_m,
            "y": grid.y.centres_m,
            "x": grid.x.centres_m,
            "velocity": velocities_mps,
            "frame": numbers,
            "stamp": stamps_s,
            "version": NPZ_VERSION,
        }
        with array.archive() as archive:
            if isinstance(grid.recipe, Cloud):
                small_arrays["cloud_count"] = point_counts
                clouds.seek(0)
                with archive.open("cloud.npy", "w", force_zip64=True) as member:
                    member.write(array_header(np.dtype(np.float32), (sum(point_counts), len(CLOUD_COLUMNS))))
                    shutil.copyfileobj(clouds, member)
            for name, values in small_arrays.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, np.asarray(values))


def write_points(path: Path, frames: Iterable[tuple[int, int, RadarPoints]], *, with_stamps: bool = True) -> None:
    """Writes a CSV file from each frame's number, stamp in nanoseconds and points. Places are kept to 0.1 mm."""
    columns = ["frame", *POINT_COLUMNS]
    if with_stamps:
        columns.append("stamp")
    with atomic_output(path) as scratch, scratch.open("w") as file:
        file.write(",".join(columns) + "\n")
        for number, stamp_ns, points in frames:
            row_format = f"{number},%.4f,%.4f,%.4f,%.4f,%.2f"
            if with_stamps:
                row_format += f",{_seconds_text(stamp_ns)}"
            # One formatting operation for the whole frame is much quicker than one for each row.
            table = points.table
            frame_format = f"{row_format}\n" * len(table)
            file.write(frame_format % tuple(table.ravel().tolist()))


def _seconds_text(stamp_ns: int) -> str:
    """Rounded to a microsecond, in integers, since a float would lose digits of a date."""
    seconds, microseconds = divmod((stamp_ns + 500) // 1000, 10**6)
    return f"{seconds}.{microseconds:06d}"
