"""Checks a frame of ADC before anything is made from it, and repairs what it can."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int16

from rtpose_core.frames.data_health import DataHealth, Fault, Finding
from rtpose_core.rig.radar import RadarInfo
from rtpose_processing.health.antenna_agreement import (
    LEAST_OVERLAPS,
    OverlapAgreement,
    WavefrontAgreement,
    overlapping_channels,
)
from rtpose_processing.health.bad_samples import burst_values, clipped_values
from rtpose_processing.health.dead_channels import channel_names, dead_channels, stand_in_gains, with_gains
from rtpose_processing.health.noise_floor import NoiseFloor
from rtpose_processing.health.sample_repair import MOST_UNKNOWNS, repair_samples
from rtpose_processing.health.sample_statistics import FULL_SCALE, ChirpValues, SampleStatistics, read_only
from rtpose_processing.health.still_echoes import StillEchoes, StillEchoFinder
from rtpose_processing.spectra.aperture import VirtualArray
from rtpose_processing.spectra.range_doppler import hann

MOST_CLIPPED = 0.04
MOST_IN_BURSTS = 0.10
MOST_IN_LONG_GAPS = 0.04
"""Shares of a frame's values that can be repaired. A long gap is too long for the rest of its chirp to predict."""
MOST_FLOOR_RISE_DB = 15.0


class Screened(NamedTuple):
    """A frame of ADC after its check."""

    samples: Int16[np.ndarray, "loop slot rx sample 2"]
    """The frame's own, unless something was repaired."""
    health: DataHealth
    divisor: int = 1
    """Repaired samples may not fit in 16 bits, so all of them were divided by this power of two."""


class Screener:
    """Checks and repairs the frames of one radar. It keeps nothing between frames, and never writes to one."""

    def __init__(self, info: RadarInfo, *, averages_overlaps: bool = True) -> None:
        """Without `averages_overlaps`, as on the upstream grid, no channel can stand in for a dead one."""
        self._info = info
        self._averages_overlaps = averages_overlaps
        self._array = VirtualArray.of(info.radar)
        self._overlaps = overlapping_channels(self._array)
        self._still_echoes = StillEchoFinder(info)
        measure = OverlapAgreement if len(self._overlaps) >= LEAST_OVERLAPS else WavefrontAgreement
        self._measure = measure(info, self._array, self._still_echoes.ranges_m)
        self._window = hann(info.radar.chirp.samples).astype(np.float32)

    def __call__(self, samples: Int16[np.ndarray, "loop slot rx sample 2"]) -> Screened:
        radar = self._info.radar
        radar.check_frame(samples)
        loops, slots, receivers, _ = radar.frame_shape
        values = read_only(np.ascontiguousarray(samples).reshape(loops, slots * receivers, -1))
        statistics = SampleStatistics.of(values)
        loops_are_equal = not statistics.largest_step.any()
        if loops_are_equal and not np.ptp(samples[0], axis=2).any():  # each chirp is a constant
            silence = Finding(Fault.DEAD_CHANNELS, "no channel gives a signal", repaired=False)
            return Screened(samples, DataHealth((silence,)))

        values, divisor, findings = _with_samples_repaired(values, statistics, receivers)
        if not all(finding.repaired for finding in findings):  # such samples say nothing about their channels
            return Screened(samples, DataHealth(tuple(findings)))

        floor = NoiseFloor.of(values, self._window)
        echoes = self._still_echoes(values, floor.usual)
        dead = dead_channels(echoes, statistics.step_sigma, receivers)
        live = ~dead.ravel()
        agreement = None
        rise_db = floor.rise_db(live)
        if rise_db > MOST_FLOOR_RISE_DB:
            findings = [finding for finding in findings if finding.fault != Fault.INTERFERENCE]
            cause = f"interference raises the noise by {rise_db:.0f} dB"
            findings.append(Finding(Fault.INTERFERENCE, cause, repaired=False))
        else:
            agreement = self._agreement(values, echoes, live)
        if agreement is not None and agreement < self._measure.LEAST:
            findings.append(self._disagreement(agreement))

        if dead.any():
            gains = stand_in_gains(live, self._array, self._overlaps) if self._averages_overlaps else None
            cause = f"no echo comes from {channel_names(dead, radar)}"
            findings.append(Finding(Fault.DEAD_CHANNELS, cause, repaired=gains is not None))
            if gains is not None:
                values, further_divisor = with_gains(values, gains)
                divisor *= further_divisor
        return Screened(values.reshape(samples.shape), DataHealth(tuple(findings), agreement), divisor)

    def _agreement(self, values: ChirpValues, echoes: StillEchoes, live: Bool[np.ndarray, " channel"]) -> float | None:
        if isinstance(self._measure, OverlapAgreement):
            return self._measure(echoes, live)
        if not live.all():
            return None
        return self._measure(echoes, one_loop=self._still_echoes(values[:1], chirp_noise=0))

    def _disagreement(self, agreement: float) -> Finding:
        blame = "the calibration does not suit this board" if self._info.calibration else "there is no calibration"
        cause = f"{blame}: the antennas' phases agree to only {agreement:.2f} of 1, and {self._measure.LEAST} is needed"
        return Finding(Fault.CALIBRATION, cause, repaired=False)


def compile_repairs() -> None:
    """Runs the repair kernels once, so that the first bad frame does not hold up a live stream."""
    values = np.zeros((8, 2, 64), np.int16)
    values[1, 0, 8] = FULL_SCALE - 1
    _with_samples_repaired(read_only(values), SampleStatistics.of(values), receivers=2)
    with_gains(values, np.ones(2, np.float32))


def _with_samples_repaired(
    values: ChirpValues, statistics: SampleStatistics, receivers: int
) -> tuple[ChirpValues, int, list[Finding]]:
    """The values without clipping and bursts, the number that they were divided by, and what was found.

    The values come back as they are if none of them are bad, or too many.
    """
    clipped = clipped_values(values, statistics)
    bursts = burst_values(values, statistics, receivers)
    if clipped is None and bursts is None:
        return values, 1, []
    if clipped is None:
        clipped = np.zeros(values.shape, np.bool_)
    if bursts is None:
        bursts = np.zeros(values.shape, np.bool_)

    clipped_share = np.count_nonzero(clipped) / values.size
    burst_share = np.count_nonzero(bursts) / values.size
    unknowns = (clipped | bursts).sum(axis=-1, dtype=np.int32)
    long_gap_share = unknowns[unknowns > MOST_UNKNOWNS].sum() / values.size
    can_repair = bool(
        clipped_share <= MOST_CLIPPED and burst_share <= MOST_IN_BURSTS and long_gap_share <= MOST_IN_LONG_GAPS
    )
    findings = []
    if clipped_share > 0:
        findings.append(Finding(Fault.CLIPPING, f"the ADC clips {_percent(clipped_share)} of its samples", can_repair))
    if burst_share > 0:
        cause = f"bursts of interference hit {_percent(burst_share)} of the samples"
        findings.append(Finding(Fault.INTERFERENCE, cause, can_repair))
    if not can_repair:
        return values, 1, findings

    # A repaired value is larger than the clipped one, so near full scale all values are halved to make room.
    if clipped_share > 0 and statistics.peak.max() >= FULL_SCALE // 2:
        divisor = 2
        repaired = values >> 1
    else:
        divisor = 1
        repaired = values.copy()
    repair_samples(repaired, clipped, bursts)
    return read_only(repaired), divisor, findings


def _percent(share: float) -> str:
    """With two significant digits, and never in scientific notation."""
    number = np.format_float_positional(100 * share, precision=2, fractional=False, trim="-")
    return f"{number}%"
