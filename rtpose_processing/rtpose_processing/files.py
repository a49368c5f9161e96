"""Tensors and points as files, written a frame at a time."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from rtpose_core.files.outputs import atomic_output, check_space
from rtpose_core.frames.frames import CLOUD_COLUMNS, POINT_COLUMNS, RadarPoints, RadarTensor, SparseTensor
from rtpose_core.frames.grid import Cloud

NPZ_VERSION = 1


def write_tensors(path: Path, tensors: Iterator[RadarTensor], count: int) -> None:
    """Writes exactly `count` tensors as an .npz file, with only one of them in memory at a time.

    The values are float16. If a scale has to be applied, which float16 could not hold exactly, they are float32.
    Clouds wait in a temporary file, since an archive takes one array at a time.
    """
    first = next(tensors)
    dtype = np.dtype(np.float16 if first.scale == 1 else np.float32)
    check_space(path.resolve().parent, count * first.values.size * dtype.itemsize)
    numbers = []
    stamps_s = []
    point_counts = []
    with (
        atomic_output(path) as scratch,
        zipfile.ZipFile(scratch, "w") as archive,
        tempfile.TemporaryFile(dir=scratch.parent) as clouds,
    ):
        with _begin_array(archive, "tensor", dtype, (count, *first.values.shape)) as member:
            for tensor in chain([first], tensors):
                values = tensor.values if tensor.scale == 1 else np.multiply(tensor.values, tensor.scale, dtype=dtype)
                member.write(values.reshape(-1).view(np.uint8).data)
                numbers.append(tensor.number)
                stamps_s.append(tensor.header.stamp_ns / 1e9)
                if isinstance(tensor, SparseTensor):
                    clouds.write(tensor.cloud.tobytes())
                    point_counts.append(len(tensor.cloud))
        small_arrays = {
            "z": first.grid.z.centres_m,
            "y": first.grid.y.centres_m,
            "x": first.grid.x.centres_m,
            "velocity": first.velocities_mps,
            "frame": numbers,
            "stamp": stamps_s,
            "version": NPZ_VERSION,
        }
        if isinstance(first.grid.recipe, Cloud):
            small_arrays["cloud_count"] = point_counts
            clouds.seek(0)
            shape = (sum(point_counts), len(CLOUD_COLUMNS))
            with _begin_array(archive, "cloud", np.dtype(np.float32), shape) as member:
                shutil.copyfileobj(clouds, member)
        for name, array in small_arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, np.asarray(array))


def _begin_array(archive: zipfile.ZipFile, name: str, dtype: np.dtype, shape: tuple[int, ...]) -> IO[bytes]:
    """Opens a new array in an .npz file. The caller writes its bytes, and closes it."""
    member = archive.open(f"{name}.npy", "w", force_zip64=True)
    np.lib.format.write_array_header_1_0(member, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    return member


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
