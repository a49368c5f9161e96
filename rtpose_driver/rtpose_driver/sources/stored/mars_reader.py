"""A script that reads the recordings of the MARS dataset, which are MAT v7.3 files. That format is HDF5.

A damaged file can crash HDF5's reader, so `mars.py` runs this script in a process of its own, with limited time and
memory. It prints the array of each file that it is given, in NumPy's format, and stops at the first that is damaged.
"""

import io
import sys

import numpy as np

COLUMNS = ("frame_counter", "points_in_frame", "x", "y", "z", "doppler", "intensity", "unix_time")
MAX_ROWS = 2**20
"""The longest published recording has 70,000 rows."""


def read_rows(path: str) -> np.ndarray:
    """The file's one array, with a row for each point. Links to other files are refused."""
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        names = [name for name in file if not name.startswith("#")]  # MATLAB's own groups start with #
        if len(names) != 1 or not isinstance(file.get(names[0], getlink=True), h5py.HardLink):
            raise ValueError("it should hold one array")
        array = file[names[0]]
        if not isinstance(array, h5py.Dataset) or array.dtype.kind != "f" or array.external or array.is_virtual:
            raise ValueError("it should hold one array of numbers")
        if array.ndim != 2 or array.shape[0] != len(COLUMNS) or not 0 < array.shape[1] <= MAX_ROWS:
            raise ValueError(f"its array has the shape {array.shape}, not {len(COLUMNS)} by at most {MAX_ROWS:,}")
        rows = np.asarray(array[()], float).T
    if not np.isfinite(rows).all():
        raise ValueError("it holds a NaN or an infinite number")
    return rows


if __name__ == "__main__":
    for name in sys.argv[1:]:
        saved = io.BytesIO()
        np.save(saved, read_rows(name))
        sys.stdout.buffer.write(saved.getvalue())
        sys.stdout.buffer.flush()
