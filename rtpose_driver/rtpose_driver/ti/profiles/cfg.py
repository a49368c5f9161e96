"""What a `.cfg` profile of TI's mmWave SDK says about the raw samples."""

import re
from pathlib import Path
from typing import NamedTuple

from rtpose_core.rig.radar import Chirp
from rtpose_core.schema import validated
from rtpose_driver.ti.profiles.commands import Commands
from rtpose_driver.ti.profiles.profile import (
    COMPLEX_1X,
    COMPLEX_2X,
    MAX_CHIRPS_IN_LOOP,
    SIXTEEN_BITS,
    Geometry,
    Layout,
    Profile,
    without_image_band,
)

LVDS_RAW_ADC = [0, 1, 0]
"""The arguments of lvdsStreamCfg after its subframe: no header, ADC data, and no software data."""
LVDS_OFF = [0, 0, 0]
STREAMING_FIRMWARE_RAW_ADC = ["disable", "ADC", "disable"]
"""TI's LVDS streaming firmware takes that setting as words, in the command setProfileCfg."""
CHANNEL_COUNTS = range(1, 17)
ON_PACKAGE = re.compile(r"^%\s*Platform:.*AOP", re.MULTILINE | re.IGNORECASE)
"""The comment that TI's Visualizer writes for a chip with its antennas on the package."""


class ChirpCfg(NamedTuple):
    """The arguments of a chirpCfg line."""

    first_chirp: float
    last_chirp: float
    profile_id: float
    start_frequency_variation: float
    slope_variation: float
    idle_time_variation: float
    adc_start_variation: float
    tx_mask: float

    @property
    def varies_its_profile(self) -> bool:
        return any(
            (self.start_frequency_variation, self.slope_variation, self.idle_time_variation, self.adc_start_variation)
        )


class ProfileCfg(NamedTuple):
    """The arguments of a profileCfg line."""

    profile_id: float
    start_frequency_ghz: float
    idle_time_us: float
    adc_start_time_us: float
    ramp_end_time_us: float
    tx_power: float
    tx_phase: float
    slope_mhz_per_us: float
    tx_start_time_us: float
    samples: float
    sample_rate_ksps: float
    first_high_pass: float
    second_high_pass: float
    rx_gain: float


class FrameCfg(NamedTuple):
    """The arguments of the frameCfg line that we use."""

    first_chirp: float
    last_chirp: float
    loops: float
    period_ms: float


def read_cfg(path: Path, *, must_stream: bool = False) -> Profile:
    """With `must_stream`, a profile that sends nothing to the capture card is refused."""
    commands = Commands(path)
    if commands.is_low_power:
        raise commands.error(
            "it is a low-power SDK profile (xWRL6432, xWRL1432), and those chips' raw samples are not read. "
            "It serves for that board's points: pass it as --profile with serial://PORT or a .dat file"
        )
    streams = _streams_raw_adc(commands)
    if must_stream and not streams:
        raise commands.error(
            "it sends nothing to the capture card; put in the line `lvdsStreamCfg -1 0 1 0`. Firmware that does not "
            "know that command cannot stream: use mmWave Studio, or read the board's points with serial://PORT"
        )
    layout = _layout(commands)
    sent_chirp = chirp_with_tx_order(commands, _tx_order(commands))
    return Profile(str(path), without_image_band(sent_chirp, layout, path), layout, _geometry(commands))


def frame_cfg(commands: Commands) -> FrameCfg:
    # Some firmware has an eighth argument in the middle, so the period is counted from the end.
    arguments = commands.last("frameCfg", 7, 8)
    return FrameCfg(first_chirp=arguments[0], last_chirp=arguments[1], loops=arguments[2], period_ms=arguments[-3])


def loop_chirps(commands: Commands) -> list[ChirpCfg]:
    """The chirpCfg line that applies to each chirp of a loop."""
    first, last, _, _ = frame_cfg(commands)
    if not 0 <= first <= last < MAX_CHIRPS_IN_LOOP:
        raise commands.error(
            f"frameCfg has the chirps {first:g} to {last:g}; expected some of 0 to {MAX_CHIRPS_IN_LOOP - 1}"
        )
    lines = [ChirpCfg(*arguments) for arguments in commands.every("chirpCfg", 8)]
    chirps = []
    for index in range(int(first), int(last) + 1):
        # The board takes commands in order, so a later line replaces an earlier one.
        chirp = next((line for line in reversed(lines) if line.first_chirp <= index <= line.last_chirp), None)
        if chirp is None:
            raise commands.error(f"chirp {index} is in frameCfg but has no chirpCfg")
        chirps.append(chirp)
    return chirps


def chirp_with_tx_order(commands: Commands, tx_order: list[int]) -> Chirp:
    """The chirp that has the profile's timing and these transmitters."""
    frame = frame_cfg(commands)
    profile = _profile_in_use(commands)
    fields = {
        "start_frequency_hz": profile.start_frequency_ghz * 1e9,
        "slope_hz_per_s": profile.slope_mhz_per_us * 1e12,
        "sample_rate_hz": profile.sample_rate_ksps * 1e3,
        "samples": profile.samples,
        "idle_time_s": profile.idle_time_us / 1e6,
        "adc_start_time_s": profile.adc_start_time_us / 1e6,
        "ramp_end_time_s": profile.ramp_end_time_us / 1e6,
        "loops": frame.loops,
        "frame_period_s": frame.period_ms / 1e3,
        "tx_order": tx_order,
    }
    return validated(Chirp, fields, commands.path)


def _profile_in_use(commands: Commands) -> ProfileCfg:
    used_ids = {chirp.profile_id for chirp in loop_chirps(commands)}
    profiles = [ProfileCfg(*arguments) for arguments in commands.every("profileCfg", 14)]
    used_profiles = [profile for profile in profiles if profile.profile_id in used_ids]
    if len(used_ids) > 1 or not used_profiles:
        raise commands.error("the chirps of a frame must share one profileCfg")
    return used_profiles[-1]


def _tx_order(commands: Commands) -> list[int]:
    """The transmitter of each chirp in a loop, counted from 1. Anything but plain TDM is refused."""
    if "dfeDataOutputMode" in commands and commands.last("dfeDataOutputMode", 1) != [1]:
        raise commands.error("dfeDataOutputMode must be 1; subframes and continuous waves cannot be read")
    if "bpmCfg" in commands:
        _, is_enabled, _, _ = commands.last("bpmCfg", 4)
        if is_enabled:
            raise commands.error("bpmCfg makes two transmitters send at once, which is not TDM")
    tx_order = []
    for index, chirp in enumerate(loop_chirps(commands)):
        if chirp.varies_its_profile or chirp.tx_mask < 0 or int(chirp.tx_mask).bit_count() != 1:
            raise commands.error(
                f"chirp {index} of a loop is not plain TDM: exactly one transmitter must send, with no variation"
            )
        tx_order.append(int(chirp.tx_mask).bit_length())
    return tx_order


def _streams_raw_adc(commands: Commands) -> bool:
    """Whether the profile sends raw ADC over LVDS. One that sends anything else there is refused."""
    if "setProfileCfg" in commands:
        if commands.words("setProfileCfg") != STREAMING_FIRMWARE_RAW_ADC:
            raise commands.error("setProfileCfg must be `disable ADC disable`, for raw ADC with no headers")
        return True
    if "lvdsStreamCfg" not in commands:
        return False
    setting = commands.last("lvdsStreamCfg", 3, 4)[-3:]  # some firmware puts a subframe first
    if setting not in (LVDS_RAW_ADC, LVDS_OFF):
        raise commands.error("lvdsStreamCfg must be `-1 0 1 0`, for raw ADC with no headers")
    return setting == LVDS_RAW_ADC


def _layout(commands: Commands) -> Layout:
    bits, sampling = commands.last("adcCfg", 2)
    if bits != SIXTEEN_BITS or sampling not in (COMPLEX_1X, COMPLEX_2X):
        raise commands.error("adcCfg must ask for 16-bit complex samples")
    image_band = sampling == COMPLEX_2X
    rx_mask = int(commands.last("channelCfg", 3)[0])
    if "adcbufCfg" not in commands:
        return Layout(rx_mask, q_first=None, interleaved=None, image_band=image_band)
    is_real, q_first, not_interleaved, _ = commands.last("adcbufCfg", 4, 5)[-4:]  # some firmware puts a subframe first
    if is_real:
        raise commands.error("adcbufCfg must ask for complex samples")
    return Layout(rx_mask, q_first=bool(q_first), interleaved=not not_interleaved, image_band=image_band)


def _geometry(commands: Commands) -> Geometry:
    positions: tuple[tuple[int, int], ...] = ()
    if "antGeometry0" in commands:
        azimuths = commands.last("antGeometry0", *CHANNEL_COUNTS)
        elevations = commands.last("antGeometry1", len(azimuths))
        # On both axes, TI counts in the opposite direction to a rig file.
        positions = tuple((-round(across), -round(up)) for across, up in zip(azimuths, elevations, strict=True))
    return Geometry(positions, _channel_signs(commands), on_package=bool(ON_PACKAGE.search(commands.text)))


def _channel_signs(commands: Commands) -> tuple[int, ...]:
    """-1 for each channel that is inverted and 1 for the others, or nothing if the profile does not say."""
    if "antPhaseRot" in commands:
        return tuple(-1 if factor < 0 else 1 for factor in commands.last("antPhaseRot", *CHANNEL_COUNTS))
    # The demo lacks that command, so its profiles give the signs as a calibration: a range bias, and then a complex
    # factor for each channel. Factors that are all 1 are only the default, and say nothing.
    name = "compRangeBiasAndRxChanPhase"
    if name in commands:
        _, *factors = commands.last(name, len(commands.words(name)))
        real_parts = factors[0::2]
        imaginary_parts = factors[1::2]
        if set(real_parts) == {1, -1} and not any(imaginary_parts):
            return tuple(int(part) for part in real_parts)
    return ()
