"""What a board was told to send, whichever of TI's tools told it, and how that changes a rig."""

from typing import NamedTuple

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.rig.radar import Antennas, Chirp
from rtpose_core.rig.rig import BUILT_IN_RIGS, PAPER_RIG, Rig, load_rig
from rtpose_core.schema import validated

BOARDS = [name for name in BUILT_IN_RIGS if name != PAPER_RIG]
"""The built-in rigs of single-chip boards."""
CHIP_RECEIVERS = 4
ALL_RECEIVERS = 0b1111
MAX_CHIRPS_IN_LOOP = 512
BAND_TOLERANCE = 0.12
"""Antennas work up to this share away from their design frequency. The 60 and 77 GHz bands lie further apart."""

# TI's codes for the ADC's resolution and for its kind of samples.
SIXTEEN_BITS = 2
COMPLEX_1X = 1
COMPLEX_2X = 2


class Layout(NamedTuple):
    """How one chip lays out its samples. None means that the profile does not say."""

    rx_mask: int
    q_first: bool | None
    interleaved: bool | None
    """Whether the receivers alternate sample by sample."""
    image_band: bool = False
    """TI's complex 2x: twice as many samples are sent, and half of their spectrum holds no echoes."""


class Geometry(NamedTuple):
    """What a profile says about its board's antennas. A field is empty if the profile does not say."""

    positions: tuple[tuple[int, int], ...] = ()
    """Each channel's azimuth and elevation, as a rig counts them."""
    signs: tuple[int, ...] = ()
    """-1 for each channel that is inverted, and 1 for the others."""
    on_package: bool = False


class Profile(NamedTuple):
    """What a `.cfg` or an export of mmWave Studio says about raw samples."""

    origin: str
    """The file's name, for messages."""
    chirp: Chirp
    layout: Layout
    geometry: Geometry = Geometry()


def without_image_band(sent: Chirp, layout: Layout, origin: object) -> Chirp:
    """The chirp that is left once the image band, if there is one, has been taken out."""
    if not layout.image_band:
        return sent
    halved = {"samples": sent.samples / 2, "sample_rate_hz": sent.sample_rate_hz / 2}
    return validated(Chirp, dict(sent) | halved, f"{origin}, without its image band")


def with_profile(rig: Rig, profile: Profile) -> Rig:
    """A single-chip rig with the profile's chirp, receivers and sample order."""
    if rig.dca1000 is None:
        raise InputError(f"{profile.origin} is for a single-chip board, and --rig has no dca1000 section")
    mismatch = _board_mismatch(rig, profile)
    if mismatch:
        fitting = [name for name in BOARDS if not _board_mismatch(load_rig(name), profile)]
        remedy = f"pass --rig {' or '.join(fitting)}" if fitting else "write a rig file with its board's antennas"
        raise InputError(f"{profile.origin} {mismatch}; {remedy}")

    layout = profile.layout
    receivers = []
    inverted_labels = []
    for index in _receivers_in_use(rig.radar.antennas, layout):
        receivers.append(rig.radar.antennas.rx[index])
        if index + 1 in rig.dca1000.inverted_rx:  # labels count from 1, among the receivers that a rig lists
            inverted_labels.append(len(receivers))

    card = dict(rig.dca1000) | {"inverted_rx": inverted_labels, "image_band": layout.image_band}
    if layout.q_first is not None:
        card["sample_order"] = "qi" if layout.q_first else "iq"
    antennas = dict(rig.radar.antennas) | {"rx": receivers}
    radar = dict(rig.radar) | {"chirp": profile.chirp, "antennas": antennas}
    return validated(Rig, dict(rig) | {"radar": radar, "dca1000": card}, profile.origin)


def band_mismatch(chirp: Chirp, antennas: Antennas) -> str | None:
    """Why these antennas cannot send the chirp, or None. The text follows the name of the chirp's file."""
    if abs(chirp.start_frequency_hz / antennas.design_frequency_hz - 1) <= BAND_TOLERANCE:
        return None
    return (
        f"starts at {chirp.start_frequency_hz / 1e9:g} GHz, which the rig's board cannot send: "
        f"its antennas are for {antennas.design_frequency_hz / 1e9:g} GHz"
    )


def _receivers_in_use(antennas: Antennas, layout: Layout) -> list[int]:
    """The indices of the rig's receivers that the profile turns on."""
    indices = range(len(antennas.rx))
    if layout.rx_mask.bit_count() == len(indices):  # a rig that was printed with this profile lists no others
        return list(indices)
    return [index for index in indices if layout.rx_mask & (1 << index)]


def _board_mismatch(rig: Rig, profile: Profile) -> str | None:
    """Why the rig's board cannot have run this profile, or None."""
    assert rig.dca1000
    antennas = rig.radar.antennas
    layout = profile.layout
    lanes = rig.dca1000.lanes
    wrong_band = band_mismatch(profile.chirp, antennas)
    if wrong_band:
        return wrong_band
    board_interleaves = lanes == 4
    if layout.interleaved is not None and layout.interleaved != board_interleaves:
        verb = "interleaves" if layout.interleaved else "does not interleave"
        return f"{verb} its receivers, which a board with {lanes} lanes cannot send"
    if layout.rx_mask <= 0 or len(_receivers_in_use(antennas, layout)) != layout.rx_mask.bit_count():
        return f"has the receiver mask {layout.rx_mask}, and the rig lists {len(antennas.rx)}"
    if max(profile.chirp.tx_order) > len(antennas.tx):
        return f"uses TX{max(profile.chirp.tx_order)}, and the rig lists {len(antennas.tx)}"
    return _antenna_mismatch(rig, profile)


def _antenna_mismatch(rig: Rig, profile: Profile) -> str | None:
    assert rig.dca1000
    antennas = rig.radar.antennas
    geometry = profile.geometry
    lists_all_receivers = len(antennas.rx) == CHIP_RECEIVERS
    receiver_rows = {elevation for _, elevation in antennas.rx}
    if geometry.on_package and lists_all_receivers and len(receiver_rows) == 1:
        return "is for a chip with its antennas on the package (AOP), and the rig's receivers stand in one row"
    if geometry.positions and not _positions_fit(antennas, profile):
        return "has antGeometry0 and antGeometry1 lines that are not the rig's antennas"
    # A calibration would correct any sign.
    if lists_all_receivers and rig.calibration is None and not _signs_fit(geometry.signs, rig.dca1000.inverted_rx):
        return "inverts other receivers than the rig does (antPhaseRot or compRangeBiasAndRxChanPhase)"
    return None


def _signs_fit(channel_signs: tuple[int, ...], inverted_labels: tuple[int, ...]) -> bool:
    """Whether the profile inverts the rig's inverted receivers, or exactly the others, which comes to the same."""
    agreements = set()
    for channel, sign in enumerate(channel_signs):
        label = channel % CHIP_RECEIVERS + 1
        rig_sign = -1 if label in inverted_labels else 1
        agreements.add(sign == rig_sign)
    return len(agreements) <= 1


def _positions_fit(antennas: Antennas, profile: Profile) -> bool:
    """A profile lists the channels of all transmitters or of those in use, and counts from an origin of its own."""
    theirs = np.array(profile.geometry.positions)
    receivers = np.array(antennas.rx)
    if len(receivers) < CHIP_RECEIVERS:
        # Only the transmitters can be compared, so one channel of each is kept.
        channels_per_tx = CHIP_RECEIVERS if len(theirs) % CHIP_RECEIVERS == 0 else len(receivers)
        theirs = theirs[::channels_per_tx]
        receivers = receivers[:1]

    all_labels = range(1, len(antennas.tx) + 1)
    used_labels = profile.chirp.tx_order
    for labels in (all_labels, sorted(used_labels), used_labels):
        transmitters = np.array([antennas.tx[label - 1] for label in labels])
        ours = (transmitters[:, None] + receivers).reshape(-1, 2)
        if len(ours) <= len(theirs) and (ours - ours[0] == theirs[: len(ours)] - theirs[0]).all():
            return True
    return False
