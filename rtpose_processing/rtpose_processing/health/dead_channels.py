"""Finds dead channels, names them, and lets the channels that share their positions stand in for them."""

import math

import numpy as np
from jaxtyping import Bool, Float32, Int64

from rtpose_core.compute.parallel import leaf_kernel
from rtpose_core.rig.radar import Radar
from rtpose_processing.health.sample_statistics import FULL_SCALE, Survey, Values, read_only
from rtpose_processing.health.still_echoes import StillEchoes
from rtpose_processing.spectra.aperture import VirtualArray
from rtpose_processing.spectra.small_products import product

STRONGEST_WEIGHT = 1000.0
"""An echo counts by its power over the noise, up to this, so that no single one decides."""
DEAD_SHARE = 0.04
"""A dead antenna hears less than this share of the power that the others do."""
BINS_TO_JUDGE_ONE_CHANNEL = 12
"""Echoes in only a few range bins can cancel in a sound channel."""
LOUD_SIGMAS = 5.0
FLAT_SPECTRUM = 3.0
"""Noise has a mean power under this many times its median."""
MOST_HOLES = 1 / 16
"""The share of a row's positions that may be left without a channel. More bend the angles."""


def dead_channels(
    echoes: StillEchoes, step_sigma: Float32[np.ndarray, " channel"], receivers: int
) -> Bool[np.ndarray, "slot rx"]:
    """Those that miss the echoes which the others hear, and those that give only loud noise."""
    loud = step_sigma > LOUD_SIGMAS * np.sort(step_sigma)[len(step_sigma) // 2]
    if loud.any() and echoes.power.size:
        loud &= echoes.power.mean(axis=1) < FLAT_SPECTRUM * np.median(echoes.power, axis=1)
    dead = loud.reshape(-1, receivers)
    dead |= dead.mean(axis=0) > 0.5  # the noise is the receiver's, though it may stand out in only most slots
    usual = echoes.usual_power(~dead.ravel())
    if not usual.any():
        return dead

    weights = np.minimum(usual / echoes.noise, STRONGEST_WEIGHT)
    heard = product(echoes.power, weights / weights.sum() / np.maximum(usual, echoes.noise))
    heard = heard.reshape(dead.shape)
    dead |= heard.mean(axis=0) < DEAD_SHARE
    dead |= heard.mean(axis=1, keepdims=True) < DEAD_SHARE
    if weights.sum() / weights.max() >= BINS_TO_JUDGE_ONE_CHANNEL:
        dead |= heard < DEAD_SHARE
    return dead


def named(dead: Bool[np.ndarray, "slot rx"], radar: Radar) -> str:
    """By the labels on the board, such as "TX3, RX5 and RX6"."""
    transmitters = np.asarray(dead.all(axis=1))
    receivers = dead.all(axis=0)
    names = [f"TX{label}" for label in sorted(np.array(radar.chirp.tx_order)[transmitters])]
    names += [f"RX{index + 1}" for index in np.flatnonzero(receivers)]
    others = np.argwhere(dead & ~transmitters[:, None] & ~receivers)
    if len(others) == 1:
        names.append(f"the channel from TX{radar.chirp.tx_order[others[0, 0]]} to RX{others[0, 1] + 1}")
    elif len(others):
        names.append(f"{len(others)} single channels")
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def stand_in_gains(
    live: Bool[np.ndarray, " channel"], array: VirtualArray, twins: Int64[np.ndarray, "pair 2"]
) -> Float32[np.ndarray, " channel"] | None:
    """Gains that make each position's mean that of its live channels. None if too much of the array is lost."""
    element = array.element_of_channel
    left = np.bincount(element, live)
    holes = np.add.reduceat(left == 0, array.row_start[:-1], dtype=np.int64)
    if (holes > MOST_HOLES * np.diff(array.row_start)).any():
        return None
    # Twins also tell how often a speed has wrapped.
    if 2 * np.count_nonzero(live[twins].all(axis=1)) < len(twins):
        return None
    return (live * np.bincount(element)[element] / np.maximum(left, 1)[element]).astype(np.float32)


def with_gains(values: Values, gains: Float32[np.ndarray, " channel"]) -> tuple[Values, int]:
    """Also returns the power of two that all values were divided by, to fit in 16 bits."""
    peaks = Survey.of(values).peak.max(axis=0)
    excess = ((peaks + 1.0) * gains).max() / (FULL_SCALE - 1)
    divisor = 1 << math.ceil(math.log2(max(excess, 1)))
    scaled = np.empty_like(values)
    _scale(values, gains / np.float32(divisor), scaled)
    return read_only(scaled), divisor


@leaf_kernel
def _scale(values: np.ndarray, gains: np.ndarray, out: np.ndarray) -> None:
    loops, channels, count = values.shape
    for loop in range(loops):
        for channel in range(channels):
            for n in range(count):
                out[loop, channel, n] = np.rint(np.float32(values[loop, channel, n]) * gains[channel])
