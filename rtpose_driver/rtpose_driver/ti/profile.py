"""What a board was told to send, whichever of TI's tools told it."""

from typing import NamedTuple

from rtpose_core.errors import InputError
from rtpose_core.radar import Chirp
from rtpose_core.rig import Rig
from rtpose_core.schema import validated

ALL_RECEIVERS = 0b1111


class Layout(NamedTuple):
    """One chip's samples."""

    rx_mask: int
    q_first: bool
    interleaved: bool
    """Whether receivers alternate sample by sample."""


class Profile(NamedTuple):
    origin: str
    chirp: Chirp
    layout: Layout


def with_profile(rig: Rig, profile: Profile) -> Rig:
    """A single-chip rig with the profile's chirp, receivers and sample order."""
    origin, chirp, layout = profile
    if rig.dca1000 is None:
        raise InputError(f"{origin} is for a single-chip board, and --rig has no dca1000 section")
    lanes, receivers = rig.dca1000.lanes, rig.radar.antennas.rx
    if layout.interleaved != (lanes == 4):
        state = "interleaves" if layout.interleaved else "does not interleave"
        raise InputError(f"{origin} {state} its receivers, which a board with {lanes} lanes cannot send; check --rig")
    if layout.rx_mask.bit_count() != len(receivers):
        if not 0 < layout.rx_mask < 2 ** len(receivers):
            raise InputError(f"{origin} has the receiver mask {layout.rx_mask}, and the rig lists {len(receivers)}")
        receivers = tuple(place for bit, place in enumerate(receivers) if layout.rx_mask >> bit & 1)
    radar = dict(rig.radar) | {"chirp": chirp, "antennas": dict(rig.radar.antennas) | {"rx": receivers}}
    card = {"lanes": lanes, "sample_order": "qi" if layout.q_first else "iq"}
    return validated(Rig, dict(rig) | {"radar": radar, "dca1000": card}, origin)
