"""What a `.cfg` profile of TI's mmWave SDK says about the raw samples."""

from pathlib import Path
from typing import Any

from rtpose_core.radar import Chirp
from rtpose_core.schema import validated
from rtpose_driver.ti.commands import Commands
from rtpose_driver.ti.profile import Layout, Profile

MAX_CHIRPS = 512
RAW_ADC = [0, 1, 0]
"""lvdsStreamCfg after its subframe: no header, ADC data, no software data."""


def read_cfg(path: Path, *, must_stream: bool = False) -> Profile:
    commands = Commands(path)
    if must_stream and "lvdsStreamCfg" not in commands and len(commands.last("adcbufCfg", 4, 5)) == 5:
        raise commands.fault("it sends nothing to the capture card; add the line `lvdsStreamCfg -1 0 1 0`")
    layout = _layout(commands)
    return Profile(str(path), validated(Chirp, _chirp_fields(commands), path), layout)


def _layout(commands: Commands) -> Layout:
    bits, sampling = commands.last("adcCfg", 2)
    real, swap, apart, _ = commands.last("adcbufCfg", 4, 5)[-4:]
    if bits != 2 or sampling not in (1, 2) or real:
        raise commands.fault("adcCfg and adcbufCfg must ask for 16-bit complex samples")
    if "lvdsStreamCfg" in commands and commands.last("lvdsStreamCfg", 4)[1:] != RAW_ADC:
        raise commands.fault("lvdsStreamCfg must be `-1 0 1 0`, for raw ADC with no headers")
    return Layout(int(commands.last("channelCfg", 3)[0]), q_first=bool(swap), interleaved=not apart)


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
