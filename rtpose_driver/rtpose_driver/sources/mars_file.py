"""The one array of a MARS recording, which is saved as MAT v7.3, and so as HDF5."""

from pathlib import Path

import numpy as np
from jaxtyping import Float64

from rtpose_core.errors import InputError

COLUMNS = 8
"""Frame counter, points in the frame, x, y, z, Doppler, intensity and Unix time."""
MAX_ROWS = 2**20
"""The longest published recording has 70,000."""


def read_rows(path: Path) -> Float64[np.ndarray, "point 8"]:
    import h5py

    try:
        with h5py.File(path, "r") as file:
            names = [name for name in file if not name.startswith("#")]
            if len(names) != 1 or not isinstance(file.get(names[0], getlink=True), h5py.HardLink):
                raise ValueError("it should hold one array")
            array = file[names[0]]
            if not isinstance(array, h5py.Dataset) or array.dtype.kind != "f" or array.external or array.is_virtual:
                raise ValueError("it should hold one array of numbers")
            if array.ndim != 2 or array.shape[0] != COLUMNS or not 0 < array.shape[1] <= MAX_ROWS:
                raise ValueError(f"its array has the shape {array.shape}, not {COLUMNS} by at most {MAX_ROWS:,}")
            if array.chunks and np.prod(array.chunks, dtype=float) > COLUMNS * MAX_ROWS:
                raise ValueError("its array is stored in chunks that are larger than it may be")
            with np.errstate(all="ignore"):
                rows = np.asarray(array[()], float).T
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, AttributeError) as error:
        raise InputError(f"{path} is not a MARS recording in MAT v7.3 ({error}); restore it from the clone") from None
    if not np.isfinite(rows).all():
        raise InputError(f"{path} holds a NaN or an infinite number; restore it from the clone")
    return rows
