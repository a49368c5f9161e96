"""What a `.cfg` profile of TI's mmWave SDK says about the raw samples."""

import re
from pathlib import Path
from typing import Any

from rtpose_core.rig.radar import Chirp
from rtpose_core.schema import validated
from rtpose_driver.ti.profiles.commands import Commands
from rtpose_driver.ti.profiles.profile import Geometry, Layout, Profile, useful_chirp

MAX_CHIRPS = 512
RAW_ADC = [0, 1, 0]
"""lvdsStreamCfg after its subframe: no header, ADC data, no software data."""
LVDS_OFF = [0, 0, 0]
RAW_ADC_WORDS = ["disable", "ADC", "disable"]
"""The same for TI's LVDS streaming firmware, whose command for it is setProfileCfg."""
COMPLEX_1X, COMPLEX_2X = 1, 2
CHANNEL_COUNTS = range(1, 17)
ON_PACKAGE = re.compile(r"^%\s*Platform:.*AOP", re.MULTILINE | re.IGNORECASE)
"""A comment that TI's Visualizer writes."""


def read_cfg(path: Path, *, must_stream: bool = False) -> Profile:
    commands = Commands(path)
    if commands.is_low_power:
        raise commands.fault(
            "it is a low-power SDK profile (xWRL6432, xWRL1432), and those chips' raw samples are not read. "
            "It serves for that board's points: pass it as --profile with serial://PORT or a .dat file"
        )
    if not _streams(commands) and must_stream:
        raise commands.fault(
            "it sends nothing to the capture card; put in the line `lvdsStreamCfg -1 0 1 0`. Firmware that does not "
            "know that command cannot stream: use mmWave Studio, or read the board's points with serial://PORT"
        )
    layout = _layout(commands)
    chirp = useful_chirp(validated(Chirp, _chirp_fields(commands), path), layout, path)
    return Profile(str(path), chirp, layout, _geometry(commands))


def _streams(commands: Commands) -> bool:
    """Whether it sends raw ADC over LVDS. If it sends anything else there, it is refused."""
    if "setProfileCfg" in commands:
        if commands.words("setProfileCfg") != RAW_ADC_WORDS:
            raise commands.fault("setProfileCfg must be `disable ADC disable`, for raw ADC with no headers")
        return True
    if "lvdsStreamCfg" not in commands:
        return False
    setting = commands.last("lvdsStreamCfg", 3, 4)[-3:]
    if setting not in (RAW_ADC, LVDS_OFF):
        raise commands.fault("lvdsStreamCfg must be `-1 0 1 0`, for raw ADC with no headers")
    return setting == RAW_ADC


def _layout(commands: Commands) -> Layout:
    bits, sampling = commands.last("adcCfg", 2)
    if bits != 2 or sampling not in (COMPLEX_1X, COMPLEX_2X):
        raise commands.fault("adcCfg must ask for 16-bit complex samples")
    rx_mask = int(commands.last("channelCfg", 3)[0])
    if "adcbufCfg" not in commands:
        return Layout(rx_mask, q_first=None, interleaved=None, image_band=sampling == COMPLEX_2X)
    real, swap, apart, _ = commands.last("adcbufCfg", 4, 5)[-4:]
    if real:
        raise commands.fault("adcbufCfg must ask for complex samples")
    return Layout(rx_mask, q_first=bool(swap), interleaved=not apart, image_band=sampling == COMPLEX_2X)


def _geometry(commands: Commands) -> Geometry:
    positions: tuple[tuple[int, int], ...] = ()
    if "antGeometry0" in commands:
        azimuths = commands.last("antGeometry0", *CHANNEL_COUNTS)
        elevations = commands.last("antGeometry1", len(azimuths))
        # TI counts both ways against a rig.
        positions = tuple((-round(across), -round(up)) for across, up in zip(azimuths, elevations, strict=True))
    return Geometry(positions, _signs(commands), on_package=bool(ON_PACKAGE.search(commands.text)))


def _signs(commands: Commands) -> tuple[int, ...]:
    if "antPhaseRot" in commands:
        return tuple(-1 if factor < 0 else 1 for factor in commands.last("antPhaseRot", *CHANNEL_COUNTS))
    # The demo has no such command, so its profiles put the signs in place of a calibration. All 1 is its default.
    if "compRangeBiasAndRxChanPhase" in commands:
        count = len(commands.words("compRangeBiasAndRxChanPhase"))
        _, *factors = commands.last("compRangeBiasAndRxChanPhase", count)
        if set(factors[::2]) == {1, -1} and not any(factors[1::2]):
            return tuple(map(int, factors[::2]))
    return ()


def loop_chirps(commands: Commands) -> list[list[float]]:
    """The chirpCfg line of each chirp in a loop."""
    first, last = commands.last("frameCfg", 7, 8)[:2]
    if not 0 <= first <= last < MAX_CHIRPS:
        raise commands.fault(f"frameCfg has the chirps {first:g} to {last:g}; expected some of 0 to {MAX_CHIRPS - 1}")
    # The board takes commands in order, so a later one replaces an earlier one.
    latest_first = commands.every("chirpCfg", 8)[::-1]
    chirps = []
    for index in range(int(first), int(last) + 1):
        chirp = next((line for line in latest_first if line[0] <= index <= line[1]), None)
        if chirp is None:
            raise commands.fault(f"chirp {index} is in frameCfg but has no chirpCfg")
        chirps.append(chirp)
    return chirps


def timing_fields(commands: Commands) -> dict[str, Any]:
    """The fields of a `Chirp`, but for its transmitters."""
    _, _, loops, *_, period_ms, _, _ = commands.last("frameCfg", 7, 8)
    used = {chirp[2] for chirp in loop_chirps(commands)}
    profiles = {line[0]: line for line in commands.every("profileCfg", 14) if line[0] in used}
    if len(used) > 1 or not profiles:
        raise commands.fault("the chirps of a frame must share one profileCfg")
    _, start_ghz, idle_us, adc_start_us, ramp_us, _, _, slope, _, samples, rate_ksps, *_ = profiles[used.pop()]
    return {
        "start_frequency_hz": start_ghz * 1e9, "slope_hz_per_s": slope * 1e12, "sample_rate_hz": rate_ksps * 1e3,
        "samples": samples, "idle_time_s": idle_us / 1e6, "adc_start_time_s": adc_start_us / 1e6,
        "ramp_end_time_s": ramp_us / 1e6, "loops": loops, "frame_period_s": period_ms / 1e3,
    }  # fmt: skip


def _chirp_fields(commands: Commands) -> dict[str, Any]:
    if "dfeDataOutputMode" in commands and commands.last("dfeDataOutputMode", 1) != [1]:
        raise commands.fault("dfeDataOutputMode must be 1; subframes and continuous waves cannot be read")
    if "bpmCfg" in commands and commands.last("bpmCfg", 4)[1]:
        raise commands.fault("bpmCfg makes two transmitters send at once, which is not TDM")
    tx_order = []
    for index, (_, _, _, *variations, mask) in enumerate(loop_chirps(commands)):
        if any(variations) or mask < 0 or int(mask).bit_count() != 1:
            raise commands.fault(
                f"chirp {index} of a loop is not plain TDM: exactly one transmitter must send, with no variation"
            )
        tx_order.append(int(mask).bit_length())
    return timing_fields(commands) | {"tx_order": tx_order}
