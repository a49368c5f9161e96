"""The channel calibration that TI's MATLAB example saves, as MAT v5 or v7.3."""

import json
import subprocess
from functools import lru_cache
from pathlib import Path

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import read_limited
from rtpose_core.rig.radar import LIGHT_SPEED_MPS, Calibration, Radar, RadarInfo
from rtpose_core.rig.rig import Rig, load_rig
from rtpose_core.schema import validated
from rtpose_driver.readers.confined import failure_reason, run_confined
from rtpose_driver.ti.cascade import mat_reader

NO_CALIBRATION = "none"
MAX_BYTES = 2**26
USUAL_PADDING = 5
"""TI pads the range FFT by this factor. It is assumed if the file lacks the spectrum, whose length would tell."""


def calibrated_info(rig: Rig, option: str | None, *, simulated: bool = False) -> RadarInfo:
    """The rig's radar, with the calibration that the option `--calibration` names."""
    return RadarInfo(radar=rig.radar, calibration=_named_calibration(option, rig), simulated=simulated)


def _named_calibration(option: str | None, rig: Rig) -> Calibration | None:
    """The option names TI's file, another rig file, or none. Without the option, the rig's own is used."""
    if option is None:
        return rig.calibration
    if option == NO_CALIBRATION:
        return None
    if Path(option).suffix.lower() not in (".yaml", ".yml"):
        return read_calibration(Path(option), rig.radar)
    calibration = load_rig(option).calibration
    if calibration is None:
        raise InputError(f"{option} has no calibration section; name TI's MAT file, or run `rtpose calibrate channels`")
    # Validating the whole rig checks that the calibration has this radar's channels.
    return validated(Rig, dict(rig) | {"calibration": calibration}, option).calibration


def read_calibration(path: Path, radar: Radar) -> Calibration:
    """TI's file gives, for each channel, the range bin and the complex value of a corner reflector's peak."""
    saved = _saved_fields(path)
    peak_bins = saved["peak_bins"]  # MATLAB counts them from 1
    channels = (len(radar.antennas.tx), len(radar.antennas.rx))
    if peak_bins.shape != channels or saved["peaks_real"].shape != channels:
        raise InputError(f"{path} calibrates {saved['peaks_real'].shape} channels, and the rig has {channels}")

    reference = (radar.slot_tx[0], 0)
    fft_size = saved["fft_size"] or USUAL_PADDING * radar.chirp.samples
    with np.errstate(all="ignore"):
        peaks = saved["peaks_real"] + 1j * saved["peaks_imaginary"]
        seconds_per_bin = saved["sample_rate_hz"] / (saved["slope_mhz_per_us"] * 1e12) / fft_size
        is_finite = np.isfinite(peaks * peak_bins * seconds_per_bin).all()
        if not (is_finite and peaks.all() and peak_bins.min() > 1 and seconds_per_bin > 0):
            raise InputError(f"{path} has a zero or NaN entry; calibrate again")
        fields = {
            "phase_rad": np.angle(peaks / peaks[reference]).tolist(),
            "delay_s": ((peak_bins - peak_bins[reference]) * seconds_per_bin).tolist(),
            "reflector_range_m": (peak_bins[reference] - 1) * seconds_per_bin * LIGHT_SPEED_MPS / 2,
        }
    return validated(Calibration, fields, path)


def _saved_fields(path: Path) -> dict[str, np.ndarray]:
    """The values that `mat_reader.read_fields` gives."""
    reader = _run_reader(read_limited(path, MAX_BYTES))
    if reader.returncode == mat_reader.LACKS_A_FIELD:
        wanted = ", ".join(f"{group}.{name}" for group, name in mat_reader.FIELDS)
        raise InputError(f"{path} is not a TI cascade calibration: it must hold {wanted}")
    if reader.returncode != 0:
        raise InputError(f"{path} is not a readable MAT calibration: {failure_reason(reader)}")
    return {name: np.array(value, float) for name, value in json.loads(reader.stdout).items()}


@lru_cache(maxsize=2)
def _run_reader(data: bytes) -> "subprocess.CompletedProcess[bytes]":
    """The result is cached, since every sequence of a download names the same file."""
    return run_confined(mat_reader.__file__, data=data)
