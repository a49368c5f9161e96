"""Which profile describes a `.bin` file: the one that the user names, one that lies beside it, or the rig itself."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.rig.rig import Rig, load_rig
from rtpose_driver.ti.dca1000.parts import capture_stems
from rtpose_driver.ti.profiles.profile import BOARDS, Profile, with_profile
from rtpose_driver.ti.profiles.reading import read_profile
from rtpose_driver.ti.profiles.studio import exports_in

PERIOD_TOLERANCE = 2e-3


class ProfileChoice(NamedTuple):
    """The profile to use, which is None if the rig's own chirp is used, and what to tell the user about that."""

    profile: Profile | None
    remark: str | None = None


def choose_profile(capture: Path, rig: Rig | None, named: Path | None) -> ProfileChoice:
    """The first that exists of: the `named` profile, one with the capture's name, a complete rig, any in the folder."""
    if named:
        profile = read_profile(named)
        difference = _difference_from_rig(rig, profile)
        return ProfileChoice(profile, f"--profile replaces the rig's chirp: {difference}" if difference else None)

    files = _profiles_in(capture.parent)
    for stem in capture_stems(capture):
        with_same_name = [file for file in files if stem in (file.stem, file.stem.removesuffix(".mmwave"))]
        if with_same_name:
            return _own_profile(capture, rig, with_same_name)
    if not files:
        return ProfileChoice(None)
    if _is_complete(rig):
        return ProfileChoice(None, f"taking the rig's chirp, and not {files[0].name}, which has another name")
    return _profile_of_another_name(capture, rig, files)


def _profiles_in(folder: Path) -> list[Path]:
    cfg_files = [file for file in folder.glob("[!.]*") if file.suffix.lower() == ".cfg" and file.is_file()]
    return sorted([*cfg_files, *exports_in(folder)])


def _own_profile(capture: Path, rig: Rig | None, files: list[Path]) -> ProfileChoice:
    profile = _common_profile(capture, files)
    difference = _difference_from_rig(rig, profile)
    if difference is None:
        return ProfileChoice(profile)
    if _is_complete(rig):
        raise InputError(
            f"{profile.origin} and --rig disagree about {capture}: {difference}. "
            "Pass the profile as --profile if it is right, or move it away if the rig is"
        )
    return ProfileChoice(profile, f"its own profile replaces the rig's chirp: {difference}")


def _profile_of_another_name(capture: Path, rig: Rig | None, files: list[Path]) -> ProfileChoice:
    profile = _common_profile(capture, files)
    difference = _difference_from_rig(rig, profile)
    if difference:
        raise InputError(
            f"{profile.origin} may not belong to {capture}, and differs from --rig: {difference}. "
            "Pass it as --profile, or set dca1000.sample_order in the rig to use the rig's chirp"
        )
    return ProfileChoice(profile, f"taking the chirp of {files[0].name}, which lies beside it; --profile names another")


def _common_profile(capture: Path, files: list[Path]) -> Profile:
    """The profile that all these files agree on."""
    profiles = [read_profile(file) for file in files]
    if len({(profile.chirp, profile.layout) for profile in profiles}) > 1:
        names = ", ".join(file.name for file in files)
        raise InputError(f"{capture} lies beside different profiles ({names}); name its own with --profile")
    return profiles[0]


def _is_complete(rig: Rig | None) -> bool:
    """Whether the rig gives the sample order, and so needs no profile."""
    return rig is not None and rig.dca1000 is not None and rig.dca1000.sample_order is not None


def _has_own_chirp(rig: Rig) -> bool:
    """The chirp of a built-in rig is only an example, and so it is in a copy of one."""
    return _is_complete(rig) or all(load_rig(name).radar.chirp != rig.radar.chirp for name in BOARDS)


def _difference_from_rig(rig: Rig | None, profile: Profile) -> str | None:
    """The first thing that the profile would change in a chirp that the user chose, as "name is X, not Y"."""
    if rig is None or rig.dca1000 is None or not _has_own_chirp(rig):
        return None
    changed = with_profile(rig, profile)
    assert changed.dca1000
    difference = changed.radar.difference(rig.radar)
    if difference:
        return difference
    if not np.isclose(changed.radar.frame_period_s, rig.radar.frame_period_s, rtol=PERIOD_TOLERANCE):
        return f"chirp.frame_period_s is {changed.radar.frame_period_s:g}, not {rig.radar.frame_period_s:g}"
    if rig.dca1000.sample_order not in (None, changed.dca1000.sample_order):
        return f"dca1000.sample_order is {changed.dca1000.sample_order}, not {rig.dca1000.sample_order}"
    if changed.dca1000.image_band != rig.dca1000.image_band:
        return f"dca1000.image_band is {changed.dca1000.image_band}, not {rig.dca1000.image_band}"
    return None
