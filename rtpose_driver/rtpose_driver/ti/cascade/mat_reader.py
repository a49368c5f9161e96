"""The confined process that reads TI's calibration. It takes a MAT file on its standard input, and prints JSON."""

import io
import json
import sys

import numpy as np

FIELDS = (
    ("calibResult", "RangeMat"),
    ("calibResult", "PeakValMat"),
    ("params", "Slope_MHzperus"),
    ("params", "Sampling_Rate_sps"),
)
MAX_CHANNELS = 64 * 64
LACKS_A_FIELD = 3
"""The exit code for a MAT file that is not a calibration."""
HDF5_MAGIC = b"\x89HDF"
MATLAB_HEADER_BYTES = 512


def _read_v5(data: bytes) -> tuple[list[np.ndarray], int]:
    """The values of `FIELDS`, and the length of the saved spectrum, which is 0 if there is none."""
    import scipy.io

    file = scipy.io.loadmat(io.BytesIO(data), simplify_cells=True, variable_names=["calibResult", "params"])
    values = [file[group][name] for group, name in FIELDS]
    return values, len(file["calibResult"].get("Rx_fft", ()))


def _read_v73(data: bytes) -> tuple[list[np.ndarray], int]:
    """The same for MAT v7.3. That is HDF5, with the axes reversed and complex numbers stored as pairs."""
    import h5py

    values = []
    with h5py.File(io.BytesIO(data), "r") as file:
        for group, name in FIELDS:
            value = file[group][name][()].T
            if value.dtype.names:
                value = value["real"] + 1j * value["imag"]
            values.append(value)
        spectrum = file["calibResult"].get("Rx_fft")
        fft_size = 0 if spectrum is None else spectrum.shape[-1]
    return values, fft_size


def read_fields(data: bytes) -> dict[str, object]:
    """The calibration as plain lists and numbers. Each table has a row for each transmitter."""
    is_hdf5 = data.startswith(HDF5_MAGIC) or data.startswith(HDF5_MAGIC, MATLAB_HEADER_BYTES)
    values, fft_size = _read_v73(data) if is_hdf5 else _read_v5(data)
    peak_bins, peaks, slope, sample_rate = values
    if max(np.size(peak_bins), np.size(peaks)) > MAX_CHANNELS:
        raise ValueError(f"it has more than the limit of {MAX_CHANNELS} channels")
    peaks = np.asarray(peaks, complex)
    return {
        "peak_bins": np.asarray(peak_bins, float).tolist(),
        "peaks_real": peaks.real.tolist(),
        "peaks_imaginary": peaks.imag.tolist(),
        "slope_mhz_per_us": np.asarray(slope, float).item(),
        "sample_rate_hz": np.asarray(sample_rate, float).item(),
        "fft_size": fft_size,
    }


if __name__ == "__main__":
    try:
        print(json.dumps(read_fields(sys.stdin.buffer.read())))
    except KeyError:
        sys.exit(LACKS_A_FIELD)
