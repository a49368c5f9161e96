"""Reads a single-chip board's profile, whichever of TI's two formats it has."""

from pathlib import Path

from rtpose_driver.ti.profiles.cfg import read_cfg
from rtpose_driver.ti.profiles.profile import Profile
from rtpose_driver.ti.profiles.studio import is_json, read_studio


def read_profile(path: Path) -> Profile:
    """From an export of mmWave Studio if the file is JSON, and else from a `.cfg`."""
    if is_json(path):
        return read_studio(path, chips=1)
    return read_cfg(path)
