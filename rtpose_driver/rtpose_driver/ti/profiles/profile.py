"""What a board was told to send, whichever of TI's tools told it."""

from typing import NamedTuple

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.rig.radar import Antennas, Chirp
from rtpose_core.rig.rig import BUILT_IN_RIGS, PAPER_RIG, Rig, load_rig
from rtpose_core.schema import validated

ALL_RECEIVERS = 0b1111
BOARDS = [name for name in BUILT_IN_RIGS if name != PAPER_RIG]
BAND_TOLERANCE = 0.12
"""Antennas serve this share of their design frequency to either side. The 60 and 77 GHz bands lie further apart."""


class Layout(NamedTuple):
    """One chip's samples. None is what the profile does not say."""

    rx_mask: int
    q_first: bool | None
    interleaved: bool | None
    """Whether receivers alternate sample by sample."""
    image_band: bool = False
    """TI's complex 2x: twice as many samples are sent, and half of their spectrum holds no echoes."""


class Geometry(NamedTuple):
    """What a profile tells of its board's antennas, channel by channel. Empty is what it does not say."""

    positions: tuple[tuple[int, int], ...] = ()
    """Azimuth and elevation, as a rig counts them."""
    signs: tuple[int, ...] = ()
    on_package: bool = False


class Profile(NamedTuple):
    origin: str
    chirp: Chirp
    layout: Layout
    geometry: Geometry = Geometry()


def useful_chirp(sent: Chirp, layout: Layout, origin: object) -> Chirp:
    """The chirp that is left once the image band has been taken out."""
    if not layout.image_band:
        return sent
    halved = {"samples": sent.samples / 2, "sample_rate_hz": sent.sample_rate_hz / 2}
    return validated(Chirp, dict(sent) | halved, f"{origin}, without its image band")


def with_profile(rig: Rig, profile: Profile) -> Rig:
    """A single-chip rig with the profile's chirp, receivers and sample order."""
    origin, chirp, layout, _ = profile
    if rig.dca1000 is None:
        raise InputError(f"{origin} is for a single-chip board, and --rig has no dca1000 section")
    if fault := _misfit(rig, profile):
        fitting = [name for name in BOARDS if not _misfit(load_rig(name), profile)]
        remedy = f"pass --rig {' or '.join(fitting)}" if fitting else "write a rig file with its board's antennas"
        raise InputError(f"{origin} {fault}; {remedy}")
    kept = _receivers_in_use(rig.radar.antennas, layout)
    antennas = dict(rig.radar.antennas) | {"rx": [rig.radar.antennas.rx[index] for index in kept]}
    card = dict(rig.dca1000) | {
        "inverted_rx": [label for label, index in enumerate(kept, 1) if index + 1 in rig.dca1000.inverted_rx],
        "image_band": layout.image_band,
    }
    if layout.q_first is not None:
        card["sample_order"] = "qi" if layout.q_first else "iq"
    radar = dict(rig.radar) | {"chirp": chirp, "antennas": antennas}
    return validated(Rig, dict(rig) | {"radar": radar, "dca1000": card}, origin)


def band_misfit(chirp: Chirp, antennas: Antennas) -> str | None:
    if abs(chirp.start_frequency_hz / antennas.design_frequency_hz - 1) <= BAND_TOLERANCE:
        return None
    return (
        f"starts at {chirp.start_frequency_hz / 1e9:g} GHz, which the rig's board cannot send: "
        f"its antennas are for {antennas.design_frequency_hz / 1e9:g} GHz"
    )


def _receivers_in_use(antennas: Antennas, layout: Layout) -> list[int]:
    """A rig that was printed with this profile lists only those already."""
    everyone = range(len(antennas.rx))
    if layout.rx_mask.bit_count() == len(everyone):
        return list(everyone)
    return [index for index in everyone if layout.rx_mask >> index & 1]


def _misfit(rig: Rig, profile: Profile) -> str | None:
    """Why the rig's board cannot have run this profile."""
    assert rig.dca1000
    antennas, layout, lanes = rig.radar.antennas, profile.layout, rig.dca1000.lanes
    if fault := band_misfit(profile.chirp, antennas):
        return fault
    if layout.interleaved is not None and layout.interleaved != (lanes == 4):
        state = "interleaves" if layout.interleaved else "does not interleave"
        return f"{state} its receivers, which a board with {lanes} lanes cannot send"
    if layout.rx_mask <= 0 or len(_receivers_in_use(antennas, layout)) != layout.rx_mask.bit_count():
        return f"has the receiver mask {layout.rx_mask}, and the rig lists {len(antennas.rx)}"
    if max(profile.chirp.tx_order) > len(antennas.tx):
        return f"uses TX{max(profile.chirp.tx_order)}, and the rig lists {len(antennas.tx)}"
    return _antenna_misfit(rig, profile)


def _antenna_misfit(rig: Rig, profile: Profile) -> str | None:
    assert rig.dca1000
    antennas, (positions, signs, on_package) = rig.radar.antennas, profile.geometry
    if on_package and len(antennas.rx) == 4 and len({elevation for _, elevation in antennas.rx}) == 1:
        return "is for a chip with its antennas on the package (AOP), and the rig's receivers stand in one row"
    if positions and not _fits(rig, profile, positions):
        return "has antGeometry0 and antGeometry1 lines that are not the rig's antennas"
    if len(signs) > 0 and len(antennas.rx) == 4 and rig.calibration is None:
        own = [-1 if label in rig.dca1000.inverted_rx else 1 for label in (1, 2, 3, 4)]
        if len({sign * own[channel % 4] for channel, sign in enumerate(signs)}) > 1:
            return "inverts other receivers than the rig does (antPhaseRot or compRangeBiasAndRxChanPhase)"
    return None


def _fits(rig: Rig, profile: Profile, positions: tuple[tuple[int, int], ...]) -> bool:
    """A profile lists the channels of all transmitters or of those in use, and from an origin of its own."""
    antennas, used = rig.radar.antennas, profile.chirp.tx_order
    theirs = np.array(positions)
    if len(antennas.rx) < 4:  # only the transmitters can be compared
        theirs = theirs[:: 4 if len(theirs) % 4 == 0 else len(antennas.rx)]
    receivers = np.array(antennas.rx if len(antennas.rx) >= 4 else antennas.rx[:1])
    for labels in (range(1, len(antennas.tx) + 1), sorted(used), used):
        ours = (np.array([antennas.tx[label - 1] for label in labels])[:, None] + receivers).reshape(-1, 2)
        if len(ours) <= len(theirs) and (ours - ours[0] == theirs[: len(ours)] - theirs[0]).all():
            return True
    return False
