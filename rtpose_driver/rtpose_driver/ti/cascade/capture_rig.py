"""The rig and the calibration with which a cascade capture is read."""

from pathlib import Path

from rtpose_core.errors import InputError
from rtpose_core.progress import note
from rtpose_core.rig.radar import Chirp, Radar, RadarInfo
from rtpose_core.rig.rig import PAPER_RIG, Rig, load_rig
from rtpose_core.schema import validated
from rtpose_driver.ti.cascade.calibration import NO_CALIBRATION, calibrated_info
from rtpose_driver.ti.cascade.files import CHIPS, RX_PER_CHIP
from rtpose_driver.ti.profiles.profile import band_mismatch
from rtpose_driver.ti.profiles.studio import PartialExportError, exports_in, is_json, read_studio

RECEIVERS = len(CHIPS) * RX_PER_CHIP


def capture_info(folder: Path, rig: Rig, calibration: str | None) -> RadarInfo:
    """The radar with its calibration. The user must name one, or say that there is none."""
    if calibration is None and rig.calibration is None:
        raise InputError(
            f"{folder} is a real cascade capture, and its angles mean nothing without the board's calibration: pass "
            "--calibration FILE.mat, a --rig file from `rtpose calibrate channels`, "
            f"or --calibration {NO_CALIBRATION} for ideal channels"
        )
    return calibrated_info(rig, calibration)


def capture_rig(folder: Path, given: Rig | None, profile: Path | None) -> Rig:
    """The given rig or the paper's. Its chirp is replaced by that of the profile, or of an export in the folder."""
    exports = _exports_by_chirp(folder, profile, has_rig=given is not None)
    if len(exports) > 1:
        names = ", ".join(file.name for file in exports.values())
        raise InputError(f"{folder} has different chirps in {names}; name its own with --profile")
    if given is None and not exports:
        raise InputError(
            f"the chirp of {folder} is unknown: put its *.mmwave.json beside the data, "
            f"or pass --rig FILE (--rig {PAPER_RIG} for the paper's)"
        )
    rig = given or Rig(version=1, radar=load_rig(PAPER_RIG).radar)
    if len(rig.radar.antennas.rx) != RECEIVERS:
        raise InputError(f"--rig has {len(rig.radar.antennas.rx)} receivers; a cascade capture has {RECEIVERS}")
    if not exports:
        return rig

    chirp, export = exports.popitem()
    radar = validated(Radar, dict(rig.radar) | {"chirp": chirp}, export)
    mismatch = band_mismatch(radar.chirp, radar.antennas)
    if mismatch:
        raise InputError(f"{export} {mismatch}; pass --rig with the board's own antennas")
    difference = radar.difference(rig.radar)
    if given and difference:
        note(f"Using the chirp of {export.name} instead of the rig's: {difference}.")
    return rig.model_copy(update={"radar": radar})


def _exports_by_chirp(folder: Path, profile: Path | None, *, has_rig: bool) -> dict[Chirp, Path]:
    """The chirps that the capture may have, each with the export of mmWave Studio that gives it."""
    if profile:
        if not is_json(profile):
            raise InputError(
                f"--profile {profile} is not a JSON export of mmWave Studio, which a cascade capture needs"
            )
        return {read_studio(profile, len(CHIPS)).chirp: profile}
    exports = {}
    for file in exports_in(folder):
        try:
            exports[read_studio(file, len(CHIPS)).chirp] = file
        except PartialExportError:
            if not has_rig:
                raise
            note(f"{file} does not hold a whole chirp, so it is passed over, and --rig gives the chirp.")
    return exports
