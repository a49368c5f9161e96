"""`*.mmwave.json`: the chirp of a capture, as mmWave Studio exports it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import MAX_CONFIG_BYTES, read_json, read_text
from rtpose_core.rig.radar import Chirp
from rtpose_core.schema import validated
from rtpose_driver.ti.profiles.profile import (
    ALL_RECEIVERS,
    COMPLEX_1X,
    COMPLEX_2X,
    MAX_CHIRPS_IN_LOOP,
    SIXTEEN_BITS,
    Layout,
    Profile,
    without_image_band,
)

TX_PER_CHIP = 3
CASCADE_LAYOUT = Layout(ALL_RECEIVERS, q_first=False, interleaved=True)
VARIATIONS = ("startFreqVar_MHz", "freqSlopeVar_KHz_usec", "idleTimeVar_usec", "adcStartTimeVar_usec")

T = TypeVar("T")
Section = dict[str, Any]
"""A JSON object of the export, not yet checked."""


class PartialExportError(InputError):
    """The file leaves out a part of the chirp. Other tools that write Studio's format often do."""


def is_json(profile: Path) -> bool:
    """Whether a profile is to be read as an export of Studio, and not as a `.cfg`."""
    return profile.suffix.lower() == ".json"


def exports_in(folder: Path) -> list[Path]:
    """The exports of Studio that lie in a folder."""
    # Hidden files are skipped, because macOS leaves a `._name` beside each file that it copies to another disk.
    return [file for file in sorted(folder.glob("[!.]*")) if _is_export(file)]


def _is_export(file: Path) -> bool:
    """Studio lets people name an export freely, so a JSON file with another name is judged by its contents."""
    if not is_json(file) or not file.is_file():
        return False
    if file.name.lower().endswith(".mmwave.json"):
        return True
    return file.stat().st_size <= MAX_CONFIG_BYTES and '"mmWaveDevices"' in read_text(file)


def read_studio(path: Path, chips: int) -> Profile:
    """The export must describe this many chips: 1, or 4 for the cascade board."""
    with _devices_of(path) as devices:
        fields = _chirp_fields(devices)
        if sorted(devices) != list(range(chips)):
            raise ValueError(f"it describes the chips {sorted(devices)}, and this capture is of {chips}")
        layouts = [_layout(device) for device in devices.values()]
        if chips > 1 and set(layouts) != {CASCADE_LAYOUT}:
            raise ValueError(
                "a cascade capture can be read only with rxChannelEn 0xF, b2AdcOutFmt 1, iqSwapSel 0 and chInterleave 0"
            )
    layout = layouts[0]
    sent_chirp = validated(Chirp, fields, path)
    return Profile(str(path), without_image_band(sent_chirp, layout, path), layout)


def read_frame_period_s(path: Path) -> float:
    with _devices_of(path) as devices:
        return _frame_period_s(devices)


@contextmanager
def _devices_of(path: Path) -> Iterator[dict[int, Section]]:
    """Each chip's settings, by its number. An error that is raised while they are read becomes an `InputError`."""
    document = read_json(path)
    try:
        yield {_number(int, device, "mmWaveDeviceId"): device for device in document["mmWaveDevices"]}
    except KeyError as error:
        raise PartialExportError(f"{path} lacks {error}; export it again from mmWave Studio") from None
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: {error}") from None
    except (TypeError, AttributeError) as error:
        raise InputError(f"{path} is not laid out as mmWave Studio exports it: {error}") from None


def _frame_settings(devices: dict[int, Section]) -> Section:
    return devices[0]["rfConfig"]["rlFrameCfg_t"]


def _frame_period_s(devices: dict[int, Section]) -> float:
    return _number(float, _frame_settings(devices), "framePeriodicity_msec") / 1e3


def _chirp_fields(devices: dict[int, Section]) -> dict[str, object]:
    """The fields of a `Chirp`. Anything but plain TDM is refused."""
    frame = _frame_settings(devices)
    indices = range(_number(int, frame, "chirpStartIdx"), _number(int, frame, "chirpEndIdx") + 1)
    if not 0 < len(indices) <= MAX_CHIRPS_IN_LOOP:
        raise ValueError(f"a loop has {len(indices)} chirps; expected 1 to {MAX_CHIRPS_IN_LOOP}")
    tx_order = []
    ramps = []
    for index in indices:
        senders = []
        for chip, device in devices.items():
            chirp = _chirp_settings(device["rfConfig"], index)
            senders += _enabled_transmitters(chip, chirp)
            ramps.append(_ramp_fields(device["rfConfig"], chirp))
        if len(senders) != 1:
            raise ValueError(
                f"chirp {index} is not TDM: it enables the transmitters {senders}, and exactly one must send"
            )
        tx_order.append(senders[0])
    if any(ramp != ramps[0] for ramp in ramps):
        raise ValueError("its chirps do not share one profile, as TDM needs")
    return {
        **ramps[0],
        "loops": _number(int, frame, "numLoops"),
        "frame_period_s": _frame_period_s(devices),
        "tx_order": tx_order,
    }


def _chirp_settings(rf_config: Section, index: int) -> Section:
    # The device takes these as commands in order, so a later one replaces an earlier one.
    for entry in reversed(rf_config["rlChirps"]):
        chirp = entry["rlChirpCfg_t"]
        if _number(int, chirp, "chirpStartIdx") <= index <= _number(int, chirp, "chirpEndIdx"):
            for name in VARIATIONS:
                if name in chirp and _number(float, chirp, name) != 0:
                    raise ValueError(f"chirp {index} is not plain TDM: it sets {name}")
            return chirp
    raise ValueError(f"chirp {index} is in the frame but not in rlChirps")


def _enabled_transmitters(chip: int, chirp: Section) -> list[int]:
    """Their labels, which count from 1 over all chips."""
    mask = _integer(chirp["txEnable"])
    return [TX_PER_CHIP * chip + bit + 1 for bit in range(TX_PER_CHIP) if mask & (1 << bit)]


def _ramp_fields(rf_config: Section, chirp: Section) -> dict[str, float]:
    """The fields of a `Chirp` that come from the profile that this chirp uses."""
    profiles = {entry["rlProfileCfg_t"]["profileId"]: entry["rlProfileCfg_t"] for entry in rf_config["rlProfiles"]}
    if chirp["profileId"] not in profiles:
        raise ValueError(f"profile {chirp['profileId']} is used but not in rlProfiles")
    profile = profiles[chirp["profileId"]]
    return {
        "start_frequency_hz": _number(float, profile, "startFreqConst_GHz") * 1e9,
        "slope_hz_per_s": _number(float, profile, "freqSlopeConst_MHz_usec") * 1e12,
        "sample_rate_hz": _number(float, profile, "digOutSampleRate") * 1e3,
        "samples": _number(int, profile, "numAdcSamples"),
        "idle_time_s": _number(float, profile, "idleTimeConst_usec") / 1e6,
        "adc_start_time_s": _number(float, profile, "adcStartTimeConst_usec") / 1e6,
        "ramp_end_time_s": _number(float, profile, "rampEndTime_usec") / 1e6,
    }


def _layout(device: Section) -> Layout:
    adc_format = ("rfConfig", "rlAdcOutCfg_t", "fmt")
    data_format = ("rawDataCaptureConfig", "rlDevDataFmtCfg_t")
    bits = _setting(device, *adc_format, "b2AdcBits", default=SIXTEEN_BITS)
    sampling = _setting(device, *adc_format, "b2AdcOutFmt", default=COMPLEX_1X)
    if bits != SIXTEEN_BITS or sampling not in (COMPLEX_1X, COMPLEX_2X):
        raise ValueError(
            f"b2AdcBits is {bits} and b2AdcOutFmt {sampling}; only 16-bit complex samples (2, and 1 or 2) can be read"
        )
    return Layout(
        rx_mask=_setting(device, "rfConfig", "rlChanCfg_t", "rxChannelEn", default=ALL_RECEIVERS),
        q_first=_setting(device, *data_format, "iqSwapSel", default=0) != 0,
        interleaved=_setting(device, *data_format, "chInterleave", default=0) == 0,
        image_band=sampling == COMPLEX_2X,
    )


def _number(kind: type[T], section: Section, name: str) -> T:
    try:
        return validated(kind, section[name], name)
    except InputError as error:
        raise ValueError(error) from None  # `_devices_of` adds the file's name


def _setting(section: Section, *keys: str, default: int) -> int:
    """The integer that these keys lead to, one inside the other, or the default if any of them is absent."""
    *outer_keys, last_key = keys
    for key in outer_keys:
        if key not in section:
            return default
        section = section[key]
    return _integer(section[last_key]) if last_key in section else default


def _integer(value: str | int) -> int:
    """Studio writes masks as hexadecimal text."""
    return int(value, 16) if isinstance(value, str) else int(value)
