"""A radar's primary values, and every resolution and limit that follows from them."""

import math
from typing import Annotated, Self

import numpy as np
from jaxtyping import Bool, Float64
from pydantic import Field, PositiveFloat, model_validator

from rtpose_core.errors import InputError
from rtpose_core.rig.transforms import Mount
from rtpose_core.schema import Frozen

LIGHT_SPEED_MPS = 299_792_458.0
MAX_FRAME_BYTES = 2**28
SAMPLE_BYTES = 4
"""An I and a Q of 16 bits each."""
SAME_VALUE_TOLERANCE = 2e-3
"""Devices round their settings, so those of a capture never quite equal the requested ones."""

Position = Annotated[int, Field(ge=0, le=255)]
Phase = Annotated[float, Field(ge=-1e6, le=1e6)]
Delay = Annotated[float, Field(ge=-1, le=1)]
Positions = Annotated[tuple[tuple[Position, Position], ...], Field(min_length=1, max_length=64)]


class Chirp(Frozen):
    """An FMCW waveform. A frame has `loops` loops, and in each loop the transmitters send one chirp each, in turn."""

    start_frequency_hz: float = Field(ge=1e9, le=1e12)
    slope_hz_per_s: float = Field(ge=1e10, le=1e16)
    sample_rate_hz: float = Field(ge=1e5, le=1e9)
    samples: int = Field(ge=16, le=4096)
    idle_time_s: float = Field(ge=0)
    adc_start_time_s: float = Field(ge=0)
    ramp_end_time_s: PositiveFloat
    loops: int = Field(ge=4, le=1024)
    tx_order: tuple[Annotated[int, Field(ge=1)], ...] = Field(min_length=1, max_length=64)
    """The transmitters in the order of their turns, by their labels on the board, which start at 1."""
    frame_period_s: float = Field(gt=0, le=10)

    @model_validator(mode="after")
    def _fits_its_timing(self) -> Self:
        sampling_end_s = self.adc_start_time_s + self.samples / self.sample_rate_hz
        if sampling_end_s > self.ramp_end_time_s * 1.001:
            raise ValueError(
                f"sampling ends at {sampling_end_s:.4g} s, after ramp_end_time_s ({self.ramp_end_time_s:.4g})"
            )
        if self.active_time_s > self.frame_period_s * 1.001:
            raise ValueError(
                f"the chirps take {self.active_time_s:.4g} s, over frame_period_s ({self.frame_period_s:.4g})"
            )
        if len(set(self.tx_order)) < len(self.tx_order):
            raise ValueError(f"tx_order {list(self.tx_order)} is not TDM: a transmitter has two turns")
        return self

    @property
    def frame_period_ns(self) -> int:
        return round(self.frame_period_s * 1e9)

    @property
    def chirp_period_s(self) -> float:
        return self.idle_time_s + self.ramp_end_time_s

    @property
    def loop_period_s(self) -> float:
        return self.chirp_period_s * len(self.tx_order)

    @property
    def active_time_s(self) -> float:
        """How long the chirps of one frame take."""
        return self.loop_period_s * self.loops

    @property
    def wavelength_m(self) -> float:
        """The wavelength at the middle sample, which sets the phase of a range bin."""
        middle_s = self.adc_start_time_s + self.samples / self.sample_rate_hz / 2
        return LIGHT_SPEED_MPS / (self.start_frequency_hz + self.slope_hz_per_s * middle_s)

    @property
    def max_range_m(self) -> float:
        return LIGHT_SPEED_MPS * self.sample_rate_hz / (2 * self.slope_hz_per_s)

    @property
    def range_resolution_m(self) -> float:
        return self.max_range_m / self.samples

    @property
    def max_speed_mps(self) -> float:
        """The alias limit. A faster target wraps around to the other end of the Doppler bins."""
        return self.wavelength_m / (4 * self.loop_period_s)

    @property
    def velocity_resolution_mps(self) -> float:
        return 2 * self.max_speed_mps / self.loops

    @property
    def velocities_mps(self) -> Float64[np.ndarray, " doppler"]:
        """The velocity of each Doppler bin."""
        return (np.arange(self.loops) - self.loops // 2) * self.velocity_resolution_mps


class Antennas(Frozen):
    """The antenna array. Positions are (azimuth, elevation) in half wavelengths at the design frequency."""

    design_frequency_hz: float = Field(ge=1e9, le=1e12)
    tx: Positions
    rx: Positions
    upside_down: bool = False
    max_azimuth_rad: float = Field(gt=0, le=math.pi / 2)
    max_elevation_rad: float = Field(gt=0, le=math.pi / 2)

    @property
    def pitch_m(self) -> float:
        """Metres along +y for a step in azimuth, and along -z for a step in elevation."""
        half_wavelength_m = LIGHT_SPEED_MPS / self.design_frequency_hz / 2
        return -half_wavelength_m if self.upside_down else half_wavelength_m

    @property
    def tx_xyz_m(self) -> Float64[np.ndarray, "tx 3"]:
        return self._centred(self.tx)

    @property
    def rx_xyz_m(self) -> Float64[np.ndarray, "rx 3"]:
        return self._centred(self.rx)

    def sees(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> Bool[np.ndarray, "..."]:
        """Whether points of the radar's frame lie in the field of view."""
        # Squared sines are compared, which is quicker than finding each point's angles.
        ground_range_m2 = x * x + y * y
        within_azimuth = y * y <= math.sin(self.max_azimuth_rad) ** 2 * ground_range_m2
        within_elevation = z * z <= math.sin(self.max_elevation_rad) ** 2 * (ground_range_m2 + z * z)
        return (x > 0) & within_azimuth & within_elevation

    def _centred(self, positions: Positions) -> Float64[np.ndarray, "antenna 3"]:
        """The positions in metres, measured from the middle of these antennas."""
        steps = np.array(positions, dtype=float)
        middle = (steps.min(axis=0) + steps.max(axis=0)) / 2
        azimuth, elevation = (steps - middle).T
        return np.stack([np.zeros_like(azimuth), azimuth, -elevation], axis=1) * self.pitch_m


class Radar(Frozen):
    """A radar that gives raw ADC samples."""

    chirp: Chirp
    antennas: Antennas
    mount: Mount

    @model_validator(mode="after")
    def _chirp_suits_antennas(self) -> Self:
        if max(self.chirp.tx_order) > len(self.antennas.tx):
            raise ValueError(
                f"tx_order uses TX{max(self.chirp.tx_order)}, but antennas.tx lists {len(self.antennas.tx)}"
            )
        if self.frame_bytes > MAX_FRAME_BYTES:
            raise ValueError(f"a frame would be {self.frame_bytes:,} bytes; the limit is {MAX_FRAME_BYTES:,}")
        return self

    @property
    def frame_period_s(self) -> float:
        return self.chirp.frame_period_s

    @property
    def frame_period_ns(self) -> int:
        return self.chirp.frame_period_ns

    @property
    def measures_elevation(self) -> bool:
        """Whether the antennas that the chirp uses lie in more than one row."""
        tx_rows = {self.antennas.tx[index][1] for index in self.slot_tx}
        rx_rows = {row for _, row in self.antennas.rx}
        return len(tx_rows) > 1 or len(rx_rows) > 1

    @property
    def frame_shape(self) -> tuple[int, int, int, int]:
        """Loops, slots, receivers, samples. A slot is one transmitter's turn in a loop."""
        return self.chirp.loops, len(self.chirp.tx_order), len(self.antennas.rx), self.chirp.samples

    @property
    def frame_bytes(self) -> int:
        return math.prod(self.frame_shape) * SAMPLE_BYTES

    @property
    def slot_tx(self) -> list[int]:
        """For each slot, its transmitter's row in tables that are ordered by label."""
        return [label - 1 for label in self.chirp.tx_order]

    def check_frame(self, samples: np.ndarray, origin: object = "an ADC frame") -> None:
        """Refuse samples whose shape or type is not this radar's."""
        shape = (*self.frame_shape, 2)
        if samples.shape != shape or samples.dtype != np.int16:
            raise InputError(
                f"{origin} is {samples.dtype} {samples.shape}, but the radar gives int16 {shape}; check the rig's chirp"
            )

    def difference(self, other: "Radar") -> str | None:
        """The first field that makes the two radars see a scene differently, as "name is X, not Y".

        The frame period, and where on the floor the rig stands, change nothing within a frame.
        """
        for part in ("chirp", "antennas"):
            for name, ours in getattr(self, part):
                theirs = getattr(getattr(other, part), name)
                if name != "frame_period_s" and not _is_same(ours, theirs):
                    return f"{part}.{name} is {_shown(ours)}, not {_shown(theirs)}"
        return self.mount.difference(other.mount)


class PointRadar(Frozen):
    """A radar that finds its points itself, so that neither its chirp nor its antennas are needed."""

    frame_period_s: float = Field(gt=0, le=10)
    mount: Mount = Mount(xyz_m=(0, 0, 0))
    height_known: bool
    """If not, the mount's height is 0 and means nothing. Points can be read, and skeletons cannot be made."""
    measures_elevation: bool = True
    period_known: bool = Field(default=True, exclude=True)
    """If not, the period and the stamps only keep the frames in order. Only `info` and `points` open such a source."""

    @property
    def frame_period_ns(self) -> int:
        return round(self.frame_period_s * 1e9)


AnyRadar = Radar | PointRadar


def check_height_known(radar: AnyRadar, source: object) -> None:
    """Refuse a radar of points whose height nobody has given. `source` names it in the error."""
    if isinstance(radar, PointRadar) and not radar.height_known:
        raise InputError(
            f"the radar's height is not known for {source}, and points are levelled by it: "
            "pass --height with its metres above the floor, and --tilt with the degrees that it looks down"
        )


def _is_same(ours: object, theirs: object) -> bool:
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=SAME_VALUE_TOLERANCE)
    return ours == theirs


def _shown(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


class Calibration(Frozen):
    """One board's channel errors, as (transmitter by label, receiver) tables.

    A channel's signal is the ideal one times exp(j (phase + 2 pi slope delay t)), with t from the first sample.
    """

    phase_rad: tuple[tuple[Phase, ...], ...]
    delay_s: tuple[tuple[Delay, ...], ...]
    reflector_range_m: float | None = Field(default=None, ge=1e-3, le=1e9)
    """The phases include the wavefront's curvature at this range. None is the far field."""

    def check_suits(self, antennas: Antennas) -> None:
        """Raises `ValueError`, as pydantic's validators must, unless there is an entry for each channel."""
        transmitters = len(antennas.tx)
        receivers = len(antennas.rx)
        for table in (self.phase_rad, self.delay_s):
            if len(table) != transmitters or any(len(row) != receivers for row in table):
                raise ValueError(f"the calibration does not have the rig's {transmitters} x {receivers} channels")


class RadarInfo(Frozen):
    """Everything needed to turn a source's ADC frames into geometry."""

    radar: Radar
    calibration: Calibration | None
    simulated: bool

    @model_validator(mode="after")
    def _calibration_suits_antennas(self) -> Self:
        if self.calibration:
            self.calibration.check_suits(self.radar.antennas)
        return self

    def channel_errors(self) -> Float64[np.ndarray, "slot rx sample"]:
        """The phase, in radians, that the board adds to each sample."""
        chirp = self.radar.chirp
        if self.calibration is None:
            return np.zeros(self.radar.frame_shape[1:])
        phase = np.array(self.calibration.phase_rad)[self.radar.slot_tx, :, None]
        delay = np.array(self.calibration.delay_s)[self.radar.slot_tx, :, None]
        return phase + 2 * np.pi * chirp.slope_hz_per_s * delay * np.arange(chirp.samples) / chirp.sample_rate_hz


class PointInfo(Frozen):
    """What is known of a source of points."""

    radar: PointRadar
    simulated: bool = False


AnyInfo = RadarInfo | PointInfo
