"""From a frame's echoes to the points that firmware reports.

Echoes that share a cell of range, Doppler and beam add up with their phases. So a cell's direction wanders and its
elevation can be metres wrong, for the same reason as in a real radar.
"""

import numpy as np
from jaxtyping import Float32, Float64

from rtpose_core.compute.parallel import kernel
from rtpose_driver.simulator.points.sensor import ROWS, UNRESOLVED, Sensor, StillEchoes

# The columns of an echo. Its amplitude is in units of the noise.
RANGE, U, W, SPEED, AMPLITUDE, PHASE = range(6)
ECHO_COLUMNS = 6
POINT_COLUMNS = 6
"""x, y, z, velocity, strength in dB, and coherence."""

# What a cell sums. The first ten are complex numbers as pairs: each antenna row, then the first row times u.
GLINT = 2 * ROWS
POWER, POWER_U, POWER_W, POWER_RANGE, POWER_ALIASED = range(GLINT + 2, GLINT + 7)
SUMS = 16

MAX_CELLS, SLOTS = 8192, 32768
# A cell's key holds its range bin, Doppler bin and two beams, each in its own bits.
RANGE_KEY, DOPPLER_KEY, BEAM_KEY = 2**30, 2**20, 2**10
MASKING_M = 0.35
"""A strong echo hides weak ones about this far away in range."""
PHASES, ELEVATIONS, WINDOW_STEPS = 1024, 64, 64
KEPT, REMOVED, SEPARATED = (mode.value for mode in StillEchoes)

_COS = np.cos(2 * np.pi * np.arange(PHASES) / PHASES).astype(np.float32)
_SIN = np.sin(2 * np.pi * np.arange(PHASES) / PHASES).astype(np.float32)
_BINS_AWAY = np.arange(3 * WINDOW_STEPS + 2) / WINDOW_STEPS
_SINC = np.sinc(_BINS_AWAY)
_HANN = _SINC + (np.sinc(_BINS_AWAY - 1) + np.sinc(_BINS_AWAY + 1)) / 2


class Cells:
    """The sums of one frame's cells, in a hash table that is used again for each frame."""

    def __init__(self, sensor: Sensor) -> None:
        self._sensor = sensor
        self._slots = np.full(SLOTS, -1, np.int32)
        self._keys = np.empty((MAX_CELLS, 2), np.int64)
        self._sums = np.empty((MAX_CELLS, SUMS), np.float32)
        phases = np.pi * np.outer(sensor.rows, np.linspace(-1, 1, ELEVATIONS, endpoint=False))
        self._steering = np.stack([np.cos(phases), np.sin(phases)]).astype(np.float32)

    def points(
        self, echoes: Float64[np.ndarray, "echo 6"], noise: Float32[np.ndarray, " sample"]
    ) -> Float32[np.ndarray, "point 6"]:
        """In the radar's frame. `noise` holds standard normal numbers, 16 for each cell that there could be."""
        return _points(self._sensor, echoes, noise, self._slots, self._keys, self._sums, self._steering)


@kernel
def _points(
    sensor: Sensor,
    echoes: np.ndarray,
    noise: np.ndarray,
    slots: np.ndarray,
    keys: np.ndarray,
    sums: np.ndarray,
    steering: np.ndarray,
) -> np.ndarray:
    count = _sum_echoes(sensor, echoes, slots, keys, sums)
    power = np.empty(count, np.float32)
    for cell in range(count):
        is_still = keys[cell, 0] % RANGE_KEY // DOPPLER_KEY == sensor.doppler_bins // 2
        spread = 0.7 if is_still else np.sqrt(0.5 + sensor.row_noise**2 * sums[cell, POWER])
        for column in range(GLINT):
            sums[cell, column] += spread * noise[SUMS * cell + column]
        power[cell] = sums[cell, 0] ** 2 + sums[cell, 1] ** 2

    chosen = _detected(sensor, slots, keys, power)
    points = np.empty((len(chosen), POINT_COLUMNS), np.float32)
    beams = np.empty(ELEVATIONS, np.float32)
    found = 0
    for cell in chosen:
        cell_noise = noise[SUMS * cell + GLINT :]
        if _locate(sensor, keys[cell, 0], sums[cell], cell_noise, steering, beams, points[found]):
            found += 1
    for cell in range(count):
        slots[keys[cell, 1]] = -1
    return points[:found]


@kernel
def _slot_of(slots: np.ndarray, keys: np.ndarray, key: int) -> int:
    """The slot that holds this key's cell, or the free one that it would take."""
    slot = ((key * 0x2545F4914F6CDD1D) >> 40) & (SLOTS - 1)
    while slots[slot] >= 0 and keys[slots[slot], 0] != key:
        slot = (slot + 1) & (SLOTS - 1)
    return slot


@kernel
def _looked_up(table: np.ndarray, bins_away: float) -> float:
    place = min(abs(bins_away), 3.0) * WINDOW_STEPS
    below = int(place)
    return table[below] + (place - below) * (table[below + 1] - table[below])


@kernel
def _doppler_gain(still_echoes: int, doppler_bin: int, speed_bins: float) -> float:
    """What an echo of that speed leaves in a bin, through a Hann window and the handling of still echoes."""
    gain = _looked_up(_HANN, doppler_bin - speed_bins)
    if still_echoes == REMOVED:
        return gain - _looked_up(_SINC, speed_bins) * _looked_up(_HANN, doppler_bin)
    if still_echoes == SEPARATED and abs(doppler_bin) == 1:
        return gain - 0.5 * _looked_up(_HANN, speed_bins)
    return gain


@kernel
def _sum_echoes(sensor: Sensor, echoes: np.ndarray, slots: np.ndarray, keys: np.ndarray, sums: np.ndarray) -> int:
    """Add each echo to the cells that it reaches, and return how many cells there are."""
    count = 0
    terms = np.zeros(SUMS, np.float32)
    range_reach = 0 if sensor.range_peaks_only and not sensor.exact_range else 1
    half = sensor.doppler_bins // 2
    for index in range(len(echoes)):
        echo = echoes[index]
        speed_bins = echo[SPEED] / sensor.doppler_step_mps
        range_bins = echo[RANGE] / sensor.range_step_m
        _fill_terms(sensor, echo, abs(speed_bins) > half, terms)
        beam_key = int((echo[U] + 1) / sensor.beam_u) * BEAM_KEY + int((echo[W] + 1) / sensor.beam_w)
        nearest_doppler = round(speed_bins)
        doppler_reach = 0 if speed_bins == 0 else 1
        for doppler in range(nearest_doppler - doppler_reach, nearest_doppler + doppler_reach + 1):
            doppler_gain = _doppler_gain(sensor.still_echoes, doppler, speed_bins)
            if doppler_gain**2 < 0.5 * sensor.doppler_skirt and (nearest_doppler or sensor.still_echoes == KEPT):
                continue
            doppler_key = (doppler + half) % sensor.doppler_bins * DOPPLER_KEY
            for range_bin in range(round(range_bins) - range_reach, round(range_bins) + range_reach + 1):
                gain = np.float32(doppler_gain * _looked_up(_HANN, range_bin - range_bins))
                if abs(gain) * echo[AMPLITUDE] < 0.5 or range_bin < 1 or count == MAX_CELLS:
                    continue
                key = range_bin * RANGE_KEY + doppler_key + beam_key
                slot = _slot_of(slots, keys, key)
                if slots[slot] < 0:
                    slots[slot] = count
                    keys[count, 0] = key
                    keys[count, 1] = slot
                    sums[count] = 0
                    count += 1
                cell = slots[slot]
                for column in range(POWER):
                    sums[cell, column] += gain * terms[column]
                for column in range(POWER, SUMS):
                    sums[cell, column] += gain * gain * terms[column]
    return count


@kernel
def _fill_terms(sensor: Sensor, echo: np.ndarray, aliased: bool, terms: np.ndarray) -> None:
    amplitude = echo[AMPLITUDE]
    turns = 2 * echo[RANGE] / sensor.wavelength_m + echo[PHASE]
    for row in range(ROWS):
        phase = int((turns + sensor.rows[row] * echo[W] / 2) * PHASES) & (PHASES - 1)
        terms[2 * row] = amplitude * _COS[phase]
        terms[2 * row + 1] = amplitude * _SIN[phase]
    terms[GLINT] = terms[0] * echo[U]
    terms[GLINT + 1] = terms[1] * echo[U]
    terms[POWER] = amplitude**2
    terms[POWER_U] = amplitude**2 * echo[U]
    terms[POWER_W] = amplitude**2 * echo[W]
    terms[POWER_RANGE] = amplitude**2 * echo[RANGE]
    terms[POWER_ALIASED] = amplitude**2 if aliased else 0.0


@kernel
def _neighbour_power(slots: np.ndarray, keys: np.ndarray, power: np.ndarray, key: int, step: int) -> float:
    """The stronger of the two cells that lie one step away."""
    strongest = 0.0
    for other in (key - step, key + step):
        cell = slots[_slot_of(slots, keys, other)]
        if cell >= 0:
            strongest = max(strongest, power[cell])
    return strongest


@kernel
def _detected(sensor: Sensor, slots: np.ndarray, keys: np.ndarray, power: np.ndarray) -> np.ndarray:
    """The cells that stand out from the noise and from their neighbours."""
    still_bin = sensor.doppler_bins // 2
    strongest = np.zeros((2, int(sensor.max_range_m / MASKING_M) + 4), np.float32)
    for cell in range(len(power)):
        still = int(keys[cell, 0] % RANGE_KEY // DOPPLER_KEY == still_bin and sensor.still_echoes != REMOVED)
        block = int(keys[cell, 0] // RANGE_KEY * sensor.range_step_m / MASKING_M + 0.5)
        for near in (block, block + 1):
            strongest[still, near] = max(strongest[still, near], power[cell])

    threshold = 10 ** (sensor.threshold_db / 10)
    masked_share = 10 ** (-sensor.dynamic_range_db / 10)
    passed = np.zeros(len(power), np.bool_)
    for cell in range(len(power)):
        key = keys[cell, 0]
        bins_from_still = key % RANGE_KEY // DOPPLER_KEY - still_bin
        still = int(bins_from_still == 0 and sensor.still_echoes != REMOVED)
        block = int(key // RANGE_KEY * sensor.range_step_m / MASKING_M) + 1
        least = max(threshold, masked_share * strongest[still, block])
        if power[cell] < least:
            continue
        beside_still = sensor.still_echoes == SEPARATED and abs(bins_from_still) == 1
        if sensor.doppler_skirt > 0 and not beside_still:
            least = max(least, sensor.doppler_skirt * _neighbour_power(slots, keys, power, key, DOPPLER_KEY))
        if sensor.range_peaks_only:
            least = max(least, 0.3 * _neighbour_power(slots, keys, power, key, RANGE_KEY))
        if sensor.beam_u < UNRESOLVED and sensor.beam_w == UNRESOLVED:
            least = max(least, 0.3 * _neighbour_power(slots, keys, power, key, BEAM_KEY))
        passed[cell] = power[cell] >= least

    chosen = np.flatnonzero(passed)
    if len(chosen) > sensor.max_points:
        return chosen[np.argsort(-power[chosen])[: sensor.max_points]]
    return chosen


@kernel
def _elevation(sums: np.ndarray, steering: np.ndarray, beams: np.ndarray) -> tuple[float, float]:
    """The w that fits the rows' phases best, and the share of their power that one echo from there explains."""
    for beam in range(ELEVATIONS):
        real = np.float32(0)
        imaginary = np.float32(0)
        for row in range(ROWS):
            real += sums[2 * row] * steering[0, row, beam] + sums[2 * row + 1] * steering[1, row, beam]
            imaginary += sums[2 * row + 1] * steering[0, row, beam] - sums[2 * row] * steering[1, row, beam]
        beams[beam] = real * real + imaginary * imaginary
    best = 0
    for beam in range(ELEVATIONS):
        if beams[beam] > beams[best]:
            best = beam
    before = beams[best - 1]
    after = beams[(best + 1) % ELEVATIONS]
    offset = 0.5 * (after - before) / (2 * beams[best] - before - after + 1e-9)
    total = 0.0
    for column in range(GLINT):
        total += sums[column] ** 2
    peak = beams[best] + 0.25 * (after - before) * offset
    return 2 * (best + offset) / ELEVATIONS - 1, min(peak / (ROWS * total), 1.0)


@kernel
def _locate(
    sensor: Sensor,
    key: int,
    sums: np.ndarray,
    noise: np.ndarray,
    steering: np.ndarray,
    beams: np.ndarray,
    point: np.ndarray,
) -> bool:
    """Write a cell's point, and say whether it lies in the field of view."""
    power = sums[0] ** 2 + sums[1] ** 2
    doppler_bin = key % RANGE_KEY // DOPPLER_KEY - sensor.doppler_bins // 2
    range_m = sums[POWER_RANGE] / sums[POWER] if sensor.exact_range else key // RANGE_KEY * sensor.range_step_m

    # Echoes that nearly cancel push the direction outside of themselves. This is known as glint.
    u = sums[POWER_U] / sums[POWER]
    real = sums[GLINT] - u * sums[0]
    imaginary = sums[GLINT + 1] - u * sums[1]
    widest = min(sensor.beam_u, 0.3)
    u += min(max((real * sums[0] + imaginary * sums[1]) / (power + 0.1 * sums[POWER]), -widest), widest)
    w, coherence = (
        _elevation(sums, steering, beams) if sensor.beam_w == UNRESOLVED else (sums[POWER_W] / sums[POWER], 1.0)
    )
    steadiness = sensor.still_noise_share if doppler_bin == 0 and sensor.still_echoes != REMOVED else 1.0
    u += noise[0] * (steadiness * sensor.noise_u + 0.4 * widest / np.sqrt(power))
    w += noise[1] * steadiness * sensor.noise_w

    # The transmitters take turns, so a wrong speed gives a wrong direction.
    aliased = sums[POWER_ALIASED] > sums[POWER] / 2
    chance = (noise[2] * 1000) % 1
    if aliased or (doppler_bin != 0 and chance < sensor.stray_share):
        u += noise[3] * (0.5 if noise[4] > 0.5 else 0.05)
        w += noise[5] * 0.6
    u = (u + 1) % 2 - 1
    w = (w + 1) % 2 - 1
    if sensor.step_u > 0:
        u = np.rint(u / sensor.step_u) * sensor.step_u
    if sensor.step_w > 0:
        w = np.rint(w / sensor.step_w) * sensor.step_w

    point[0] = range_m * np.sqrt(max(1 - u * u - w * w, 0.0))
    point[1] = range_m * u
    point[2] = range_m * w
    point[3] = doppler_bin * sensor.doppler_step_mps
    point[4] = 10 * np.log10(power) + sensor.range_gain_db * np.log10(range_m / 4) + sensor.strength_noise_db * noise[6]
    point[5] = coherence if sensor.tells_coherence else 1.0
    return abs(u) <= sensor.max_u and abs(w) <= sensor.max_w
