"""Tensors and points as files, written a frame at a time."""

import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from rtpose_core.files.outputs import check_space, whole
from rtpose_core.frames.frames import POINT_COLUMNS, RadarPoints, RadarTensor

NPZ_VERSION = 1


def write_tensors(path: Path, tensors: Iterator[RadarTensor], count: int) -> None:
    """float16, unless a scale has to be applied, which float16 could not hold exactly."""
    first = next(tensors)
    dtype = np.dtype(np.float16 if first.scale == 1 else np.float32)
    check_space(path.resolve().parent, count * first.values.size * dtype.itemsize)
    numbers, stamps_s = [], []
    with whole(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        with archive.open("tensor.npy", "w", force_zip64=True) as member:
            header = {"descr": dtype.str, "fortran_order": False, "shape": (count, *first.values.shape)}
            np.lib.format.write_array_header_1_0(member, header)
            for tensor in chain([first], tensors):
                values = tensor.values if tensor.scale == 1 else np.multiply(tensor.values, tensor.scale, dtype=dtype)
                member.write(values.reshape(-1).view(np.uint8).data)
                numbers.append(tensor.number)
                stamps_s.append(tensor.header.stamp_ns / 1e9)
        axes = {name: getattr(first.grid, name).centres_m for name in "zyx"}
        rest = {"velocity": first.velocities_mps, "frame": numbers, "stamp": stamps_s, "version": NPZ_VERSION}
        for name, array in (axes | rest).items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, np.asarray(array))


def write_points(path: Path, frames: Iterable[tuple[int, int, RadarPoints]], *, with_stamps: bool = True) -> None:
    """From each frame's number, stamp in nanoseconds and points. Places are kept to 0.1 mm, and time to 1 us."""
    with whole(path) as scratch, scratch.open("w") as file:
        file.write(",".join(["frame", *POINT_COLUMNS]) + (",stamp\n" if with_stamps else "\n"))
        for number, stamp_ns, points in frames:
            seconds, microseconds = divmod((stamp_ns + 500) // 1000, 10**6)
            stamp = f",{seconds}.{microseconds:06d}" if with_stamps else ""
            row = f"{number},%.4f,%.4f,%.4f,%.4f,%.2f{stamp}\n"
            table = points.table
            file.write(row * len(table) % tuple(table.ravel().tolist()))
