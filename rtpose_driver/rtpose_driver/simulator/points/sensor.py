"""A radar and its firmware as a few numbers, and the kinds of radar that they are drawn from.

The ranges are fitted by eye to real recordings (MARS, RadHAR and an Arbe imaging radar) and to our own front end.
"""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from rtpose_driver.simulator.draws import log_uniform

ROWS = 4
CASCADE_ROWS = (0.0, 1.0, 4.0, 6.0)
TWO_ROWS = (0.0, 1.0, 0.0, 1.0)
UNRESOLVED = 4.0
"""A beam this wide holds every direction, so that a range-Doppler cell gives one point."""
NO_LIMIT = 10_000


class StillEchoes(IntEnum):
    KEPT = 0
    REMOVED = 1
    """The mean over the chirps is subtracted, so that furniture vanishes, and so does a person who stops."""
    SEPARATED = 2
    """They keep the bin of zero speed and are taken out of its neighbours, as our own front end does."""


class Sensor(NamedTuple):
    """Directions are sines: u to the left and w upward. The defaults are the paper's cascade behind our front end."""

    period_s: float = 0.1
    wavelength_m: float = 0.0038
    range_step_m: float = 0.045
    max_range_m: float = 11.5
    doppler_step_mps: float = 0.038
    doppler_bins: int = 192
    """Speeds beyond these wrap around, and get a wrong direction."""
    beam_u: float = 0.04
    """Echoes in one range-Doppler cell become one point unless they are about this far apart."""
    beam_w: float = UNRESOLVED
    rows: tuple[float, float, float, float] = CASCADE_ROWS
    """The heights of the antenna rows, in half wavelengths. Elevation comes from the phases between them."""
    max_u: float = 0.94
    max_w: float = 0.64
    pattern_w: float = 0.7
    """An echo from this far up or down has lost 1/e of its amplitude."""
    snr_db: float = 55.0
    """Of a target of 1 m2 at 4 m."""
    threshold_db: float = 12.0
    dynamic_range_db: float = 55.0
    """An echo this much weaker than the strongest near its range is hidden by it."""
    still_echoes: int = StillEchoes.SEPARATED.value
    range_peaks_only: bool = True
    doppler_skirt: float = 0.3
    """A cell under this share of its neighbour in Doppler is dropped. At 1, only peaks are reported."""
    exact_range: bool = True
    """Whether the range is interpolated between bins."""
    step_u: float = 0.0
    step_w: float = 0.0
    """Directions are rounded to these steps, unless they are 0."""
    noise_u: float = 0.002
    noise_w: float = 0.004
    row_noise: float = 0.0
    """The antenna rows of a moving cell disagree by this share of its amplitude, as a limb speeds up or turns."""
    still_noise_share: float = 0.25
    """Still reflectors get only this share of that noise."""
    stray_share: float = 0.0
    """This share of the moving points get a random direction."""
    false_points: float = 0.0
    """The mean number of points in a frame that come from noise alone."""
    flicker_share: float = 0.0
    """This share of the still reflectors now and then show one Doppler bin away."""
    max_points: int = NO_LIMIT
    range_gain_db: float = 0.0
    """Reported strengths rise by this for each tenfold range."""
    strength_noise_db: float = 0.0
    tells_coherence: bool = True


def _sometimes(rng: np.random.Generator, chance: float, value: float) -> float:
    return value if rng.random() < chance else 0.0


def _period_s(rng: np.random.Generator, usual_share: float) -> float:
    return 0.1 if rng.random() < usual_share else log_uniform(rng, 1 / 30, 1 / 5)


def cascade(rng: np.random.Generator) -> Sensor:
    """TI's four-chip board behind our own front end, with any chirp."""
    sensor = Sensor(
        period_s=_period_s(rng, 0.75),
        beam_u=rng.uniform(0.035, 0.07),
        pattern_w=log_uniform(rng, 0.5, 4.0),
        snr_db=rng.uniform(42, 85),
        dynamic_range_db=rng.uniform(35, 60),
        doppler_skirt=rng.uniform(0.08, 0.32),
        noise_u=log_uniform(rng, 0.0005, 0.004),
        noise_w=log_uniform(rng, 0.0005, 0.008),
        row_noise=_sometimes(rng, 0.6, rng.uniform(0, 0.1)),
        still_noise_share=log_uniform(rng, 0.01, 0.3),
        stray_share=_sometimes(rng, 0.4, log_uniform(rng, 0.003, 0.05)),
        false_points=_sometimes(rng, 0.3, log_uniform(rng, 0.1, 5)),
        flicker_share=_sometimes(rng, 0.25, log_uniform(rng, 0.005, 0.2)),
    )
    if rng.random() < 0.5:
        return sensor
    range_step_m = rng.uniform(0.04, 0.1)
    return sensor._replace(
        range_step_m=range_step_m,
        max_range_m=256 * range_step_m,
        doppler_step_mps=log_uniform(rng, 0.03, 0.15),
        doppler_bins=int(rng.choice([64, 128, 192])),
    )


def single_chip_adc(rng: np.random.Generator) -> Sensor:
    """One chip's ADC behind our own front end."""
    return cascade(rng)._replace(
        wavelength_m=float(rng.choice([0.0038, 0.0048])),
        doppler_step_mps=log_uniform(rng, 0.05, 0.25),
        doppler_bins=int(rng.choice([32, 64, 128])),
        beam_u=rng.uniform(0.35, 1.0),
        rows=TWO_ROWS,
        max_u=0.87,
        snr_db=rng.uniform(40, 75),
        noise_u=log_uniform(rng, 0.003, 0.02),
        noise_w=log_uniform(rng, 0.005, 0.04),
    )


def demo_firmware(rng: np.random.Generator) -> Sensor:
    """TI's out-of-box demo: a few dozen points, coarse Doppler, and elevations that wrap."""
    removes_still = rng.random() < 0.55
    return Sensor(
        period_s=_period_s(rng, 0.45) if removes_still or rng.random() < 0.6 else 1 / 30,
        wavelength_m=float(rng.choice([0.0038, 0.0048])),
        range_step_m=rng.uniform(0.035, 0.05) if rng.random() < 0.7 else rng.uniform(0.05, 0.12),
        max_range_m=rng.uniform(7, 14),
        doppler_step_mps=log_uniform(rng, 0.1, 0.7) if rng.random() < 0.5 else rng.uniform(0.25, 0.65),
        doppler_bins=int(rng.choice([16, 16, 32])),
        beam_u=UNRESOLVED if rng.random() < 0.6 else rng.uniform(0.4, 1.0),
        rows=TWO_ROWS,
        max_u=rng.uniform(0.8, 1.0),
        max_w=1.0 if rng.random() < 0.7 else rng.uniform(0.5, 0.9),
        pattern_w=log_uniform(rng, 0.14, 0.9),
        snr_db=rng.uniform(44, 76),
        dynamic_range_db=rng.uniform(15, 42),
        still_echoes=(StillEchoes.REMOVED if removes_still else StillEchoes.KEPT).value,
        range_peaks_only=rng.random() < 0.3,
        doppler_skirt=0.0 if removes_still and rng.random() < 0.7 else 1.0,
        exact_range=False,
        step_u=2 / 64,
        noise_u=log_uniform(rng, 0.008, 0.04),
        noise_w=log_uniform(rng, 0.006, 0.07),
        still_noise_share=log_uniform(rng, 0.01, 0.3),
        stray_share=log_uniform(rng, 0.003, 0.15),
        false_points=_sometimes(rng, 0.5, log_uniform(rng, 0.05, 3)),
        flicker_share=_sometimes(rng, 0.5, log_uniform(rng, 0.005, 0.2)),
        max_points=int(log_uniform(rng, 30, 200)),
        range_gain_db=_sometimes(rng, 0.6, rng.uniform(0, 40)),
        strength_noise_db=rng.uniform(0, 3),
        tells_coherence=False,
    )


def tracking_firmware(rng: np.random.Generator) -> Sensor:
    """TI's people tracking: moving echoes only, found in range and azimuth, with fine Doppler."""
    return demo_firmware(rng)._replace(
        period_s=log_uniform(rng, 0.04, 0.12),
        range_step_m=rng.uniform(0.05, 0.12),
        doppler_step_mps=log_uniform(rng, 0.05, 0.16),
        doppler_bins=int(rng.choice([64, 96, 128])),
        beam_u=log_uniform(rng, 0.08, 0.6),
        max_w=rng.uniform(0.35, 0.9),
        dynamic_range_db=rng.uniform(10, 30),
        still_echoes=StillEchoes.REMOVED.value,
        doppler_skirt=float(rng.choice([0.3, 1.0])),
        step_u=0.013,
        step_w=_sometimes(rng, 0.7, 0.026),
        stray_share=log_uniform(rng, 0.002, 0.04),
    )


def imaging_radar(rng: np.random.Generator) -> Sensor:
    """An automotive radar that resolves elevation too, and reports the cells of a fixed grid."""
    beam_u = rng.uniform(0.015, 0.06)
    beam_w = rng.uniform(0.025, 0.1)
    return Sensor(
        period_s=log_uniform(rng, 0.04, 0.12),
        range_step_m=rng.uniform(0.06, 0.2),
        max_range_m=16.0,
        doppler_step_mps=log_uniform(rng, 0.05, 0.2),
        doppler_bins=256,
        beam_u=beam_u,
        beam_w=beam_w,
        max_u=rng.uniform(0.7, 0.9),
        max_w=rng.uniform(0.22, 0.55),
        pattern_w=log_uniform(rng, 0.2, 0.8),
        snr_db=rng.uniform(35, 65),
        dynamic_range_db=rng.uniform(15, 40),
        still_echoes=StillEchoes.KEPT.value,
        range_peaks_only=rng.random() < 0.4,
        doppler_skirt=float(rng.choice([0.3, 1.0])),
        exact_range=False,
        step_u=beam_u / 2,
        step_w=beam_w / 2,
        noise_u=beam_u * rng.uniform(0.1, 0.5),
        noise_w=beam_w * rng.uniform(0.1, 0.5),
        still_noise_share=log_uniform(rng, 0.02, 0.6),
        stray_share=log_uniform(rng, 0.001, 0.02),
        false_points=log_uniform(rng, 0.1, 10),
        flicker_share=_sometimes(rng, 0.6, log_uniform(rng, 0.01, 0.3)),
        range_gain_db=_sometimes(rng, 0.7, rng.uniform(20, 60)),
        strength_noise_db=rng.uniform(0, 3),
        tells_coherence=False,
    )


KINDS: dict[Callable[[np.random.Generator], Sensor], float] = {
    cascade: 0.46,
    single_chip_adc: 0.07,
    demo_firmware: 0.31,
    tracking_firmware: 0.1,
    imaging_radar: 0.06,
}
"""Each kind of radar, with its share of the training scenes."""


def any_sensor(rng: np.random.Generator) -> Sensor:
    """A radar of any kind."""
    kinds = list(KINDS)
    return kinds[rng.choice(len(kinds), p=list(KINDS.values()))](rng)
