"""Finds dead channels, names them, and lets the channels that share their positions stand in for them."""

import math

import numpy as np
from jaxtyping import Bool, Float32, Int64

from rtpose_core.compute.parallel import leaf_kernel
from rtpose_core.rig.radar import Radar
from rtpose_processing.health.sample_statistics import FULL_SCALE, ChirpValues, SampleStatistics, read_only
from rtpose_processing.health.still_echoes import StillEchoes
from rtpose_processing.spectra.aperture import VirtualArray
from rtpose_processing.spectra.small_products import small_product

STRONGEST_WEIGHT = 1000.0
"""An echo counts by its power over the noise, up to this, so that no single one decides."""
DEAD_SHARE = 0.04
"""A dead antenna hears less than this share of the power that the others do."""
BINS_TO_JUDGE_ONE_CHANNEL = 12
"""Echoes in only a few range bins can cancel in a sound channel."""
LOUD_SIGMAS = 5.0
"""A channel is loud if its steps spread this many times as much as those of the median channel."""
FLAT_SPECTRUM = 3.0
"""Noise has a mean power under this many times its median."""
MOST_HOLES = 1 / 16
"""The share of a row's positions that may be left without a channel. More bend the angles."""


def dead_channels(
    echoes: StillEchoes, step_sigma: Float32[np.ndarray, " channel"], receivers: int
) -> Bool[np.ndarray, "slot rx"]:
    """Marks the channels that miss the echoes which the others hear, and those that give only loud noise."""
    median_sigma = np.sort(step_sigma)[len(step_sigma) // 2]
    loud = step_sigma > LOUD_SIGMAS * median_sigma
    if loud.any() and echoes.power.size:
        loud &= echoes.power.mean(axis=1) < FLAT_SPECTRUM * np.median(echoes.power, axis=1)
    dead = loud.reshape(-1, receivers)
    dead |= dead.mean(axis=0) > 0.5  # the noise is the receiver's, though it may stand out in only most slots
    usual = echoes.usual_power(~dead.ravel())
    if not usual.any():
        return dead

    # `heard` is each channel's power as a share of the usual one, averaged over the range bins with echoes.
    weights = np.minimum(usual / echoes.noise, STRONGEST_WEIGHT)
    heard = small_product(echoes.power, weights / weights.sum() / np.maximum(usual, echoes.noise))
    heard = heard.reshape(dead.shape)
    dead |= heard.mean(axis=0) < DEAD_SHARE  # whole receivers
    dead |= heard.mean(axis=1, keepdims=True) < DEAD_SHARE  # whole transmitters
    if weights.sum() / weights.max() >= BINS_TO_JUDGE_ONE_CHANNEL:
        dead |= heard < DEAD_SHARE
    return dead


def channel_names(dead: Bool[np.ndarray, "slot rx"], radar: Radar) -> str:
    """The dead channels in words, by the labels on the board, such as "TX3, RX5 and RX6"."""
    transmitters = np.asarray(dead.all(axis=1))
    receivers = dead.all(axis=0)
    names = [f"TX{label}" for label in sorted(np.array(radar.chirp.tx_order)[transmitters])]
    names += [f"RX{index + 1}" for index in np.flatnonzero(receivers)]
    others = np.argwhere(dead & ~transmitters[:, None] & ~receivers)
    if len(others) == 1:
        slot, rx = others[0]
        names.append(f"the channel from TX{radar.chirp.tx_order[slot]} to RX{rx + 1}")
    elif len(others) > 1:
        names.append(f"{len(others)} single channels")
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def stand_in_gains(
    live: Bool[np.ndarray, " channel"], array: VirtualArray, overlaps: Int64[np.ndarray, "pair 2"]
) -> Float32[np.ndarray, " channel"] | None:
    """Gains that make each position's mean that of its live channels. None if too much of the array is lost."""
    element = array.element_of_channel
    all_in_element = np.bincount(element)
    live_in_element = np.bincount(element[live], minlength=len(all_in_element))
    holes_in_row = np.add.reduceat(live_in_element == 0, array.row_start[:-1], dtype=np.int64)
    if (holes_in_row > MOST_HOLES * np.diff(array.row_start)).any():
        return None
    # Overlapping channels also show how often a speed has wrapped, so half of those pairs must be left.
    if 2 * np.count_nonzero(live[overlaps].all(axis=1)) < len(overlaps):
        return None
    element_gains = all_in_element / np.maximum(live_in_element, 1)
    return np.where(live, element_gains[element], 0).astype(np.float32)


def with_gains(values: ChirpValues, gains: Float32[np.ndarray, " channel"]) -> tuple[ChirpValues, int]:
    """The values times their channels' gains, and the power of two that they were divided by to fit in 16 bits."""
    peaks = SampleStatistics.of(values).peak.max(axis=0)
    excess = ((peaks + 1.0) * gains).max() / (FULL_SCALE - 1)
    divisor = 2 ** math.ceil(math.log2(max(excess, 1)))
    scaled = np.empty_like(values)
    _scale(values, gains / np.float32(divisor), scaled)
    return read_only(scaled), divisor


@leaf_kernel
def _scale(values: ChirpValues, gains: Float32[np.ndarray, " channel"], out: ChirpValues) -> None:
    loops, channels, count = values.shape
    for loop in range(loops):
        for channel in range(channels):
            for index in range(count):
                out[loop, channel, index] = np.rint(np.float32(values[loop, channel, index]) * gains[channel])
