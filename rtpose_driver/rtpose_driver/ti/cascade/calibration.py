"""The channel calibration that TI's MATLAB example saves, as MAT v5 or v7.3."""

import json
import subprocess
from functools import lru_cache
from pathlib import Path

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.rig.radar import LIGHT_SPEED_MPS, Calibration, Radar, RadarInfo
from rtpose_core.rig.rig import Rig, load_rig
from rtpose_core.schema import read_limited, validated
from rtpose_driver.readers.confined import failure, run_confined
from rtpose_driver.ti.cascade import mat_reader

NO_CALIBRATION = "none"
MAX_BYTES = 2**26
USUAL_PADDING = 5
"""TI pads the range FFT by this factor. It matters only if the spectrum, whose length tells, was not saved."""


def calibrated_info(rig: Rig, option: str | None, *, simulated: bool = False) -> RadarInfo:
    return RadarInfo(radar=rig.radar, calibration=_named(option, rig), simulated=simulated)


def _named(option: str | None, rig: Rig) -> Calibration | None:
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
    reader = _read(read_limited(path, MAX_BYTES))
    if reader.returncode == mat_reader.LACKS_A_FIELD:
        wanted = ", ".join(map(".".join, mat_reader.FIELDS))
        raise InputError(f"{path} is not a TI cascade calibration: it must hold {wanted}")
    if reader.returncode:
        raise InputError(f"{path} is not a readable MAT calibration: {failure(reader)}")
    bins, real, imaginary, slope, rate, fft_size = (np.array(part, float) for part in json.loads(reader.stdout))

    channels = len(radar.antennas.tx), len(radar.antennas.rx)
    if bins.shape != channels or real.shape != channels:
        raise InputError(f"{path} calibrates {real.shape} channels, and the rig has {channels}")
    with np.errstate(all="ignore"):
        peaks, reference = real + 1j * imaginary, (radar.slot_tx[0], 0)
        seconds_per_bin = rate / (slope * 1e12) / (fft_size or USUAL_PADDING * radar.chirp.samples)
        if not (
            np.isfinite(peaks * bins * seconds_per_bin).all() and peaks.all() and bins.min() > 1 and seconds_per_bin > 0
        ):
            raise InputError(f"{path} has a zero or NaN entry; calibrate again")
        fields = {
            "phase_rad": np.angle(peaks / peaks[reference]).tolist(),
            "delay_s": ((bins - bins[reference]) * seconds_per_bin).tolist(),
            "reflector_range_m": (bins[reference] - 1) * seconds_per_bin * LIGHT_SPEED_MPS / 2,
        }
    return validated(Calibration, fields, path)


@lru_cache(maxsize=2)
def _read(data: bytes) -> "subprocess.CompletedProcess[bytes]":
    """Remembered, since every sequence of a download names the same file."""
    return run_confined(mat_reader.__file__, data=data)
