"""`*.mmwave.json`: the chirp of a capture, as mmWave Studio exports it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from rtpose_core.errors import InputError
from rtpose_core.rig.radar import Chirp
from rtpose_core.schema import MAX_CONFIG_BYTES, read_json, read_text, validated
from rtpose_driver.ti.profiles.profile import ALL_RECEIVERS, Layout, Profile, useful_chirp

TX_PER_CHIP = 3
CASCADE_LAYOUT = Layout(ALL_RECEIVERS, q_first=False, interleaved=True)
MAX_CHIRPS_IN_LOOP = 512
VARIATIONS = ("startFreqVar_MHz", "freqSlopeVar_KHz_usec", "idleTimeVar_usec", "adcStartTimeVar_usec")

T = TypeVar("T")


class PartialExportError(InputError):
    """The file leaves out a part of the chirp, as those that other tools write in Studio's format do."""


def exports_in(folder: Path) -> list[Path]:
    """Studio lets people name an export freely, so plain JSON files are told by their contents."""
    exports = []
    # macOS leaves a `._name` beside each file that it copies to another file system.
    for file in sorted(folder.glob("[!.]*")):
        if file.suffix.lower() != ".json" or not file.is_file():
            continue
        if file.name.lower().endswith(".mmwave.json") or (
            file.stat().st_size <= MAX_CONFIG_BYTES and '"mmWaveDevices"' in read_text(file)
        ):
            exports.append(file)
    return exports


def read_studio(path: Path, chips: int) -> Profile:
    with _devices(path) as devices:
        fields = _chirp_fields(devices)
        if sorted(devices) != list(range(chips)):
            raise ValueError(f"it describes the chips {sorted(devices)}, and this capture is of {chips}")
        layouts = [_layout(device) for device in devices.values()]
        if chips > 1 and set(layouts) != {CASCADE_LAYOUT}:
            raise ValueError(
                "a cascade capture can be read only with rxChannelEn 0xF, b2AdcOutFmt 1, iqSwapSel 0 and chInterleave 0"
            )
    return Profile(str(path), useful_chirp(validated(Chirp, fields, path), layouts[0], path), layouts[0])


def read_frame_period_s(path: Path) -> float:
    with _devices(path) as devices:
        return _frame_period_s(devices)


@contextmanager
def _devices(path: Path) -> Iterator[dict[int, Any]]:
    """Each chip's settings. Whatever goes wrong while they are read is blamed on the file."""
    document = read_json(path)
    try:
        yield {_number(int, device, "mmWaveDeviceId"): device for device in document["mmWaveDevices"]}
    except KeyError as error:
        raise PartialExportError(f"{path} lacks {error}; export it again from mmWave Studio") from None
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: {error}") from None
    except (TypeError, AttributeError) as error:
        raise InputError(f"{path} is not laid out as mmWave Studio exports it: {error}") from None


def _frame_period_s(devices: dict[int, Any]) -> float:
    return _number(float, devices[0]["rfConfig"]["rlFrameCfg_t"], "framePeriodicity_msec") / 1e3


def _chirp_fields(devices: dict[int, Any]) -> dict[str, Any]:
    frame = devices[0]["rfConfig"]["rlFrameCfg_t"]
    indices = range(_number(int, frame, "chirpStartIdx"), _number(int, frame, "chirpEndIdx") + 1)
    if not 0 < len(indices) <= MAX_CHIRPS_IN_LOOP:
        raise ValueError(f"a loop has {len(indices)} chirps; expected 1 to {MAX_CHIRPS_IN_LOOP}")
    tx_order, profiles = [], []
    for index in indices:
        senders = []
        for chip, device in devices.items():
            chirp = _chirp(device["rfConfig"], index)
            senders += [
                TX_PER_CHIP * chip + bit + 1 for bit in range(TX_PER_CHIP) if _mask(chirp["txEnable"]) >> bit & 1
            ]
            profiles.append(_profile(device["rfConfig"], chirp))
        if len(senders) != 1:
            raise ValueError(
                f"chirp {index} is not TDM: it enables the transmitters {senders}, and exactly one must send"
            )
        tx_order += senders
    if any(profile != profiles[0] for profile in profiles):
        raise ValueError("its chirps do not share one profile, as TDM needs")
    timing = {"loops": _number(int, frame, "numLoops"), "frame_period_s": _frame_period_s(devices)}
    return profiles[0] | timing | {"tx_order": tx_order}


def _chirp(config: Any, index: int) -> Any:
    # The device takes these as commands in order, so a later one replaces an earlier one.
    for chirp in (entry["rlChirpCfg_t"] for entry in reversed(config["rlChirps"])):
        if _number(int, chirp, "chirpStartIdx") <= index <= _number(int, chirp, "chirpEndIdx"):
            if varied := [name for name in VARIATIONS if name in chirp and _number(float, chirp, name)]:
                raise ValueError(f"chirp {index} is not plain TDM: it sets {varied[0]}")
            return chirp
    raise ValueError(f"chirp {index} is in the frame but not in rlChirps")


def _profile(config: Any, chirp: Any) -> dict[str, Any]:
    profiles = {entry["rlProfileCfg_t"]["profileId"]: entry["rlProfileCfg_t"] for entry in config["rlProfiles"]}
    if (profile := profiles.get(chirp["profileId"])) is None:
        raise ValueError(f"profile {chirp['profileId']} is used but not in rlProfiles")
    return {
        "start_frequency_hz": _number(float, profile, "startFreqConst_GHz") * 1e9,
        "slope_hz_per_s": _number(float, profile, "freqSlopeConst_MHz_usec") * 1e12,
        "sample_rate_hz": _number(float, profile, "digOutSampleRate") * 1e3,
        "samples": _number(int, profile, "numAdcSamples"),
        "idle_time_s": _number(float, profile, "idleTimeConst_usec") / 1e6,
        "adc_start_time_s": _number(float, profile, "adcStartTimeConst_usec") / 1e6,
        "ramp_end_time_s": _number(float, profile, "rampEndTime_usec") / 1e6,
    }


def _layout(device: Any) -> Layout:
    """A setting that is absent has its usual value."""
    config, data = device["rfConfig"], _setting(device, "rawDataCaptureConfig", "rlDevDataFmtCfg_t", usual={})
    adc = _setting(config, "rlAdcOutCfg_t", "fmt", usual={})
    bits, sampling = _mask(_setting(adc, "b2AdcBits", usual=2)), _mask(_setting(adc, "b2AdcOutFmt", usual=1))
    if bits != 2 or sampling not in (1, 2):
        raise ValueError(
            f"b2AdcBits is {bits} and b2AdcOutFmt {sampling}; only 16-bit complex samples (2, and 1 or 2) can be read"
        )
    return Layout(
        _mask(_setting(config, "rlChanCfg_t", "rxChannelEn", usual=ALL_RECEIVERS)),
        q_first=bool(_mask(_setting(data, "iqSwapSel", usual=0))),
        interleaved=not _mask(_setting(data, "chInterleave", usual=0)),
        image_band=sampling == 2,
    )


def _number(kind: type[T], section: Any, name: str) -> T:
    try:
        return validated(kind, section[name], name)
    except InputError as error:
        raise ValueError(error) from None


def _setting(section: Any, *names: str, usual: Any) -> Any:
    for name in names:
        if name not in section:
            return usual
        section = section[name]
    return section


def _mask(value: str | int) -> int:
    return int(value, 16) if isinstance(value, str) else int(value)
