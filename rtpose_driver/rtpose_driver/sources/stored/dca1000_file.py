"""A `.bin` file of a DCA1000: the card's payloads, back to back."""

import struct
from pathlib import Path

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import AdcFrame, Header
from rtpose_core.progress import tracked
from rtpose_core.rig.rig import Rig, load_rig
from rtpose_driver.sources.source import FIRST_STAMP_NS, Source
from rtpose_driver.ti.dca1000.assembler import PAYLOAD_BYTES
from rtpose_driver.ti.dca1000.board import Board, as_complex, read_profile
from rtpose_driver.ti.dca1000.framing import miscount
from rtpose_driver.ti.dca1000.parts import Parts, capture_stems
from rtpose_driver.ti.profiles.profile import BOARDS, Profile, with_profile
from rtpose_driver.ti.profiles.studio import exports_in
from rtpose_driver.ti.zeros import has_hole

SUFFIX = ".bin"
PACKET_HEADER = struct.pack("<II6x", 1, PAYLOAD_BYTES)
FRAMES_JUDGED, BYTES_JUDGED = 16, 2**24


class Dca1000File(Source):
    """The file holds no times, so frames are stamped a period apart."""

    def __init__(self, path: Path, rig: Rig | None, calibration: str | None, profile: Path | None = None) -> None:
        self.name = str(path)
        chosen = read_profile(profile) if profile else self._profile_beside(path, rig)
        self._board = board = Board(self.name, rig, chosen, calibration, "pass --profile, or put its .cfg beside it")
        self.info = board.info
        self.transforms = board.rig.transforms()
        if profile and chosen and rig and _has_own_chirp(rig) and (difference := _difference(rig, chosen)):
            self.notes += (f"{path}: --profile replaces the rig's chirp: {difference}",)

        self._parts = Parts(path, board)
        size = board.frame_bytes
        frames, rest = divmod(self._parts.size, size)
        if not frames:
            raise InputError(f"{path} is {rest:,} bytes, too short for one frame of {size:,}; check the chirp")
        if self._parts.read(0, len(PACKET_HEADER)).tobytes() == PACKET_HEADER:
            raise InputError(f"{path} still has its packet headers; run mmWave Studio's PostProc on it first")
        self.damage = tuple(self._parts.damage)
        if rest and not self.damage:
            self.damage = (f"it ends {rest:,} bytes into a frame of {size:,}: it is cut, or has another chirp",)
        self.stamps_ns = FIRST_STAMP_NS + np.arange(frames) * board.info.radar.frame_period_ns
        self.incomplete = frozenset(n for n in tracked(range(frames), "Checking") if not self._is_whole(n))
        if len(self.incomplete) == frames:
            raise InputError(f"{path}: every frame holds runs of zeros, where packets were lost or nothing was sent")
        if fault := self._miscount():
            origin = chosen.origin if chosen else "--rig"
            raise InputError(f"{path} does not fit the chirp of {origin}: {fault}. Pass --profile with its own")

    def read(self, number: int) -> AdcFrame:
        size = self._board.frame_bytes
        samples = self._board.samples(self._parts.read(number * size, (number + 1) * size))
        return AdcFrame(Header(int(self.stamps_ns[number])), number, samples, number not in self.incomplete)

    def _is_whole(self, number: int) -> bool:
        """The recorder writes zeros for a lost packet."""
        span = number * self._board.frame_bytes, (number + 1) * self._board.frame_bytes
        return self._parts.holds(*span) and not has_hole(self._parts.read(*span))

    def _miscount(self) -> str | None:
        """Judged on the first frames, since counts are known to agree only at the capture's start."""
        size = self._board.frame_bytes
        frames = min(FRAMES_JUDGED, max(BYTES_JUDGED // size, 1), min(self.incomplete, default=len(self)))
        if frames == 0:
            return None
        chirps = as_complex(self._board.chirps(self._parts.read(0, frames * size)))
        return miscount(chirps, self._board.sent_shape[0], in_turn=self._board.card.lanes == 2)

    def _profile_beside(self, path: Path, rig: Rig | None) -> Profile | None:
        """The one with the capture's name. Failing that the rig's own chirp, or what the folder's all agree on."""
        cfgs = [file for file in path.parent.glob("[!.]*") if file.suffix.lower() == ".cfg" and file.is_file()]
        files = sorted([*cfgs, *exports_in(path.parent)])
        for stem in capture_stems(path):
            if named := [file for file in files if stem in (file.stem, file.stem.removesuffix(".mmwave"))]:
                return self._own_profile(path, rig, _agreed(path, named))
        if not files:
            return None
        if rig and rig.dca1000 and rig.dca1000.sample_order:
            self.notes += (f"{path}: taking the rig's chirp, and not {files[0].name}, which has another name",)
            return None
        profile = _agreed(path, files)
        if rig and _has_own_chirp(rig) and (difference := _difference(rig, profile)):
            raise InputError(
                f"{profile.origin} may not belong to {path}, and differs from --rig: {difference}. "
                "Pass it as --profile, or set dca1000.sample_order in the rig to use the rig's chirp"
            )
        self.notes += (f"{path}: taking the chirp of {files[0].name}, which lies beside it; --profile names another",)
        return profile

    def _own_profile(self, path: Path, rig: Rig | None, profile: Profile) -> Profile:
        if rig and rig.dca1000 and _has_own_chirp(rig) and (difference := _difference(rig, profile)):
            if rig.dca1000.sample_order:
                raise InputError(
                    f"{profile.origin} and --rig disagree about {path}: {difference}. "
                    "Pass the profile as --profile if it is right, or move it away if the rig is"
                )
            self.notes += (f"{path}: its own profile replaces the rig's chirp: {difference}",)
        return profile


def _agreed(path: Path, files: list[Path]) -> Profile:
    profiles = [read_profile(file) for file in files]
    if len({(profile.chirp, profile.layout) for profile in profiles}) > 1:
        names = ", ".join(file.name for file in files)
        raise InputError(f"{path} lies beside different profiles ({names}); name its own with --profile")
    return profiles[0]


def _has_own_chirp(rig: Rig) -> bool:
    """The built-in rigs' chirps are only examples, in their copies too."""
    if rig.dca1000 is None:
        return False
    return bool(rig.dca1000.sample_order) or all(load_rig(name).radar.chirp != rig.radar.chirp for name in BOARDS)


def _difference(rig: Rig, profile: Profile) -> str | None:
    """What the profile would change, as "name is X, not Y"."""
    changed = with_profile(rig, profile)
    assert rig.dca1000
    assert changed.dca1000
    if difference := changed.radar.difference(rig.radar):
        return difference
    if not np.isclose(changed.radar.frame_period_s, rig.radar.frame_period_s, rtol=2e-3):
        return f"chirp.frame_period_s is {changed.radar.frame_period_s:g}, not {rig.radar.frame_period_s:g}"
    for name in ("sample_order", "image_band"):
        ours, theirs = getattr(changed.dca1000, name), getattr(rig.dca1000, name)
        if theirs is not None and ours != theirs:
            return f"dca1000.{name} is {ours}, not {theirs}"
    return None
