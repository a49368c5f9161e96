"""The confined process that reads MARS recordings, which are saved as MAT v7.3, and so as HDF5.

It prints the array of each file that it is given, in NumPy's format, and stops at the first that is damaged.
"""

import io
import sys

import numpy as np

COLUMNS = 8
"""Frame counter, points in the frame, x, y, z, Doppler, intensity and Unix time."""
MAX_ROWS = 2**20
"""The longest published recording has 70,000."""


def rows_of(path: str) -> np.ndarray:
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        names = [name for name in file if not name.startswith("#")]
        if len(names) != 1 or not isinstance(file.get(names[0], getlink=True), h5py.HardLink):
            raise ValueError("it should hold one array")
        array = file[names[0]]
        if not isinstance(array, h5py.Dataset) or array.dtype.kind != "f" or array.external or array.is_virtual:
            raise ValueError("it should hold one array of numbers")
        if array.ndim != 2 or array.shape[0] != COLUMNS or not 0 < array.shape[1] <= MAX_ROWS:
            raise ValueError(f"its array has the shape {array.shape}, not {COLUMNS} by at most {MAX_ROWS:,}")
        rows = np.asarray(array[()], float).T
    if not np.isfinite(rows).all():
        raise ValueError("it holds a NaN or an infinite number")
    return rows


if __name__ == "__main__":
    for name in sys.argv[1:]:
        saved = io.BytesIO()
        np.save(saved, rows_of(name))
        sys.stdout.buffer.write(saved.getvalue())
        sys.stdout.buffer.flush()
