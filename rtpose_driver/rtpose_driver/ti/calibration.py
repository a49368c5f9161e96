"""The channel calibration that TI's MATLAB example saves, as MAT v5 or v7.3."""

import zlib
from pathlib import Path

import h5py
import numpy as np
import scipy.io

from rtpose_core.errors import InputError
from rtpose_core.radar import LIGHT_SPEED_MPS, Calibration, Radar
from rtpose_core.rig import Rig, load_rig
from rtpose_core.schema import validated

NO_CALIBRATION = "none"
MAX_BYTES = 2**26
USUAL_PADDING = 5
"""TI pads the range FFT by this factor. It matters only if the spectrum, whose length tells, was not saved."""
FIELDS = (
    ("calibResult", "RangeMat"),
    ("calibResult", "PeakValMat"),
    ("params", "Slope_MHzperus"),
    ("params", "Sampling_Rate_sps"),
)


def named_calibration(option: str | None, rig: Rig) -> Calibration | None:
    """What `--calibration` names: TI's file, another rig file's, or none. Without the option, the rig's own."""
    if option is None:
        return rig.calibration
    if option == NO_CALIBRATION:
        return None
    if Path(option).suffix.lower() not in (".yaml", ".yml"):
        return read_calibration(Path(option), rig.radar)
    if (calibration := load_rig(option).calibration) is None:
        raise InputError(f"{option} has no calibration section; name TI's MAT file, or run `rtpose calibrate channels`")
    return validated(Rig, dict(rig) | {"calibration": calibration}, option).calibration


def read_calibration(path: Path, radar: Radar) -> Calibration:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"{path} is {size:,} bytes; the limit for a calibration is {MAX_BYTES:,}")
    try:
        (bins, peaks, slope, rate), fft_size = _v73(path) if h5py.is_hdf5(path) else _v5(path)
        bins, peaks = (np.asarray(bins, float), np.asarray(peaks, complex))  # stored unsigned, differences would wrap
        seconds_per_bin = np.asarray(rate, float).item() / (np.asarray(slope, float).item() * 1e12)
    except KeyError:
        wanted = ", ".join(".".join(field) for field in FIELDS)
        raise InputError(f"{path} is not a TI cascade calibration: it must hold {wanted}") from None
    except (
        ValueError,
        TypeError,
        OSError,
        IndexError,
        ZeroDivisionError,
        zlib.error,
        scipy.io.matlab.MatReadError,
    ) as error:
        raise InputError(f"{path} is not a readable MAT calibration: {error}") from None

    channels = len(radar.antennas.tx), len(radar.antennas.rx)
    if bins.shape != channels or peaks.shape != channels:
        raise InputError(f"{path} calibrates {peaks.shape} channels, and the rig has {channels}")
    if not (
        np.isfinite(peaks * bins * seconds_per_bin).all() and peaks.all() and bins.min() > 1 and seconds_per_bin > 0
    ):
        raise InputError(f"{path} has a zero or NaN entry; calibrate again")
    seconds_per_bin /= fft_size or USUAL_PADDING * radar.chirp.samples
    reference = radar.slot_tx[0], 0
    return Calibration(
        phase_rad=np.angle(peaks / peaks[reference]).tolist(),
        delay_s=((bins - bins[reference]) * seconds_per_bin).tolist(),
        reflector_range_m=(bins[reference] - 1) * seconds_per_bin * LIGHT_SPEED_MPS / 2,
    )


def _v5(path: Path) -> tuple[list[np.ndarray], int]:
    file = scipy.io.loadmat(path, simplify_cells=True, variable_names=["calibResult", "params"], appendmat=False)
    return [file[group][name] for group, name in FIELDS], len(file["calibResult"].get("Rx_fft", ()))


def _v73(path: Path) -> tuple[list[np.ndarray], int]:
    """HDF5, with the axes reversed and complex numbers as pairs."""

    def array(dataset: h5py.Dataset) -> np.ndarray:
        if dataset.nbytes > MAX_BYTES:
            raise ValueError(f"{dataset.name} is over the limit of {MAX_BYTES:,} bytes")
        values = dataset[()].T
        return values["real"] + 1j * values["imag"] if values.dtype.names else values

    with h5py.File(path, "r") as file:
        spectrum = file["calibResult"].get("Rx_fft")
        return [array(file[group][name]) for group, name in FIELDS], 0 if spectrum is None else spectrum.shape[-1]
