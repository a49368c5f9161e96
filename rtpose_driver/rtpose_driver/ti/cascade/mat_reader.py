"""The process that takes TI's calibration as a MAT file on its standard input, and prints its fields as JSON."""

import io
import json
import sys
from typing import Any

import numpy as np

FIELDS = (
    ("calibResult", "RangeMat"),
    ("calibResult", "PeakValMat"),
    ("params", "Slope_MHzperus"),
    ("params", "Sampling_Rate_sps"),
)
MAX_CHANNELS = 64 * 64
LACKS_A_FIELD = 3
"""An exit code."""


def _v5(data: bytes) -> tuple[list[Any], int]:
    import scipy.io

    file = scipy.io.loadmat(io.BytesIO(data), simplify_cells=True, variable_names=["calibResult", "params"])
    return [file[group][name] for group, name in FIELDS], len(file["calibResult"].get("Rx_fft", ()))


def _v73(data: bytes) -> tuple[list[Any], int]:
    """HDF5, with the axes reversed and complex numbers as pairs."""
    import h5py

    with h5py.File(io.BytesIO(data), "r") as file:
        arrays, spectrum = [file[group][name][()].T for group, name in FIELDS], file["calibResult"].get("Rx_fft")
        fft_size = 0 if spectrum is None else spectrum.shape[-1]
    return [part["real"] + 1j * part["imag"] if part.dtype.names else part for part in arrays], fft_size


def fields(data: bytes) -> list[Any]:
    (bins, peaks, slope, rate), fft_size = (_v73 if b"\x89HDF" in (data[:4], data[512:516]) else _v5)(data)
    if max(np.size(bins), np.size(peaks)) > MAX_CHANNELS:
        raise ValueError(f"it has more than the limit of {MAX_CHANNELS} channels")
    peaks = np.asarray(peaks, complex)
    tables = [np.asarray(table, float).tolist() for table in (bins, peaks.real, peaks.imag)]
    return [*tables, np.asarray(slope, float).item(), np.asarray(rate, float).item(), fft_size]


if __name__ == "__main__":
    try:
        print(json.dumps(fields(sys.stdin.buffer.read())))
    except KeyError:
        sys.exit(LACKS_A_FIELD)
