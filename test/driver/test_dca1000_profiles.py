"""Which profile describes a `.bin` file, whether it fits, and which files belong to the capture."""

import json
from pathlib import Path

import numpy as np
import pytest

from rtpose_core.errors import InputError
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.ti.profiles.cfg import read_cfg
from support.boards import profile
from support.dca1000_card import on_the_wire
from support.physics import C, digitised
from support.serial_boards import low_power_profile

NOISE = np.random.default_rng(0).integers(-900, 900, (8, 8, 3, 4, 64, 2), np.int16)
NOISE_BYTES = on_the_wire(NOISE, 2, "qi")
ANTENNAS = {
    "iwr6843aop": ("-1 -1 0 0 -3 -3 -2 -2 -1 -1 0 0", "-1 0 -1 0 -3 -2 -3 -2 -3 -2 -3 -2", "1 -1 1 -1 " * 3),
    "iwr6843ods": ("0 0 -1 -1 -2 -2 -3 -3 -2 -2 -3 -3", "0 -1 -1 0 0 -1 -1 0 -2 -3 -3 -2", "1 -1 -1 1 " * 3),
    "iwr6843isk": ("0 -1 -2 -3 -2 -3 -4 -5 -4 -5 -6 -7", "-1 -1 -1 -1 0 0 0 0 -1 -1 -1 -1", "1 " * 12),
}
"""As the profiles of TI's people tracking give them."""


def opened(name="a.bin", rig="awr1843boost", **options):
    return SourceSpec(location=name, rig=rig, **options).open()


def points(rtpose, capture, rig):
    rtpose("points", capture, "--rig", rig, "--out", "p.csv", "--force")
    return np.loadtxt("p.csv", delimiter=",", skiprows=1, ndmin=2)[:, 1:5]


def direction(point):
    """Range, and azimuth and elevation in degrees."""
    range_m = np.linalg.norm(point[:3])
    return [range_m, np.degrees(np.arctan2(point[1], point[0])), np.degrees(np.arcsin(point[2] / range_m))]


def test_a_real_street_has_its_cyclist_on_the_left_and_its_walker_on_the_right(rtpose, data):
    found = points(rtpose, data / "dca1000" / "street_DERIVED.bin", "awr1843boost")
    for x, y, speed in ((2.61, 1.71, 1.33), (3.32, -1.45, 1.08), (18.4, 3.98, -6.39)):
        alike = found[np.abs(found[:, 3] - speed) < 0.15][:10]  # the strongest
        assert np.hypot(alike[:, 0] - x, alike[:, 1] - y).min() < 0.1
        assert np.hypot(alike[:, 0] - x, alike[:, 1] + y).min() > 0.5


@pytest.mark.parametrize(
    ("case", "rig", "expected"),
    [
        ("aop-antennas-ignored", "iwr6843aop", [3, 20, 0]),
        ("band-mismatch", "iwr6843isk", [3, 30, 0]),
        ("complex2x-cfg", "iwr6843isk", [1.5, 0, 0]),
        ("studio-plain-json-name", "awr1843boost", [1.5, 0, 0]),
    ],
)
def test_the_public_cases_give_their_one_target(rtpose, data, case, rig, expected):
    found = points(rtpose, data / "cases" / case / "capture.bin", rig)
    assert direction(found[0]) == pytest.approx(expected, abs=1)
    assert np.linalg.norm(found[:, :3], axis=1) == pytest.approx(expected[0], abs=0.1)


@pytest.mark.parametrize("board", ANTENNAS)
def test_a_profiles_antennas_name_their_rig_and_place_a_target(rtpose, board):
    lines = zip(("antGeometry0", "antGeometry1", "antPhaseRot"), ANTENNAS[board], strict=True)
    text = profile(loops=16).replace("0 77 40", "0 60 40") + "".join(f"{name} {values}\n" for name, values in lines)
    Path("a.cfg").write_text(text)
    # TI's steps go to the right and up, and its channels by transmitter. The profile sends TX1, TX3, TX2.
    right, up, sign = (np.array(values.split(), float).reshape(3, 4)[[0, 2, 1]] for values in ANTENNAS[board])
    place = np.array([3.0, 1.0, 0.7])
    nearer_m = C / 60e9 / 2 * (up * place[2] - right * place[1]) / np.linalg.norm(place)
    delay_s = (2 * np.linalg.norm(place) - nearer_m)[..., None] / C
    chirps = 200 * sign[..., None] * np.exp(2j * np.pi * delay_s * (60e9 + 65e12 * (6e-6 + np.arange(64) / 5e6)))
    Path("a.bin").write_bytes(on_the_wire(digitised(np.tile(chirps, (16, 1, 1, 1))), 2, "qi"))
    assert points(rtpose, "a.bin", board)[0, :3] == pytest.approx(place, abs=0.08)
    for other in set(ANTENNAS) - {board}:
        assert f"pass --rig {board}" in rtpose.refuses("info", "a.bin", "--rig", other)


def test_the_image_band_is_left_out(rtpose):
    Path("a.cfg").write_text(profile(samples=128).replace("adcCfg 2 1", "adcCfg 2 2"))
    tones = 300 * np.exp(2j * np.pi * np.outer(np.arange(128), [20.3, -25.6]) / 128).sum(axis=1)
    Path("a.bin").write_bytes(on_the_wire(digitised(np.tile(tones, (8, 3, 4, 1))), 2, "qi"))
    span_m = C * 5e6 / (2 * 65e12)
    assert points(rtpose, "a.bin", "awr1843boost")[:, 0] == pytest.approx(20.3 / 128 * span_m, abs=0.1)
    Path("rig.yaml").write_text(rtpose("rig", "awr1843boost", "--profile", "a.cfg").out)
    Path("a.cfg").unlink()
    assert opened(rig="rig.yaml").info.radar.chirp.max_range_m == pytest.approx(span_m / 2)
    assert len(opened(rig="rig.yaml")) == 1


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.cfg", profile().replace("0 77 40", "0 60 40"), "60 GHz, which the rig's board cannot send"),
        ("a.cfg", "% Platform:xWR18xx_AOP\n" + profile(), "on the package"),
        ("a.cfg", profile() + "compRangeBiasAndRxChanPhase 0" + " 1 0 -1 0" * 6, "inverts other receivers"),
        ("a.cfg", low_power_profile(), "low-power SDK profile"),
        ("a.lua", "ar1.FrameConfig(0, 0, 10, 16, 100, 0, 0, 1)", "Lua is not read"),
    ],
)
def test_a_profile_of_another_board_or_tool_is_named(rtpose, name, text, cause):
    Path(name).write_text(text)
    assert cause in rtpose.refuses("rig", "awr1843boost", "--profile", name)


@pytest.mark.parametrize("line", ["lvdsStreamCfg -1 0 0 0", ""])
@pytest.mark.parametrize("buffer", ["adcbufCfg -1 0", "adcbufCfg 0"])
def test_only_a_live_capture_needs_lvds(rtpose, line, buffer):
    Path("a.cfg").write_text(profile().replace("lvdsStreamCfg -1 0 1 0", line).replace("adcbufCfg -1 0", buffer))
    rtpose("rig", "awr1843boost", "--profile", "a.cfg")
    with pytest.raises(InputError, match="sends nothing to the capture card"):
        read_cfg(Path("a.cfg"), must_stream=True)


def test_the_streaming_firmwares_profile_needs_the_sample_order_from_the_rig(rtpose):
    text = profile().replace("adcbufCfg -1 0 1 1 1", "testFmkCfg 0 0 0 1")
    Path("a.cfg").write_text(text.replace("lvdsStreamCfg -1 0 1 0", "setProfileCfg disable ADC disable"))
    Path("a.bin").write_bytes(NOISE_BYTES)
    assert "dca1000.sample_order" in rtpose.refuses("info", "a.bin", "--rig", "awr1843boost")
    rig = rtpose("rig", "awr1843boost", "--profile", "a.cfg").out
    Path("rig.yaml").write_text(rig.replace("sample_order:", "sample_order: qi #"))
    np.testing.assert_array_equal(opened(rig="rig.yaml").adc(1).samples, NOISE[1])


def test_the_profile_that_was_named_wins_and_a_strangers_never_beats_the_rig(rtpose):
    def slope(**options):
        return opened(**options).info.radar.chirp.slope_hz_per_s / 1e12

    Path("a.bin").write_bytes(NOISE_BYTES)
    Path("cf.json").write_text(json.dumps({"DCA1000Config": {}}))
    Path("mine.txt").write_text(profile())
    Path("rig.yaml").write_text(rtpose("rig", "awr1843boost", "--profile", "mine.txt").out)
    Path("other.cfg").write_text(profile().replace(" 65 ", " 32.5 "))
    assert slope() == 32.5
    assert slope(rig="rig.yaml") == 65
    assert slope(profile="mine.txt") == 65
    assert "other.cfg" in opened(rig="rig.yaml").notes[0]
    Path("other.cfg").rename("a.cfg")
    assert "disagree" in rtpose.refuses("info", "a.bin", "--rig", "rig.yaml")
    assert slope(profile="mine.txt") == 65
    assert slope(rig="rig.yaml", profile="a.cfg") == 32.5


@pytest.fixture(scope="module")
def walk():
    source = SourceSpec(rig="awr1843boost", scene=SceneOptions(seconds=0.6, seed=3)).open()
    return np.array([source.adc(number).samples for number in range(6)])


@pytest.mark.parametrize(
    ("loops", "samples", "cause"),
    [(32, 256, "64 loops"), (128, 256, "64 loops"), (64, 128, "256 samples"), (32, 512, "256 samples")],
)
def test_a_wrong_count_that_divides_the_file_is_found_in_the_samples(rtpose, walk, loops, samples, cause):
    Path("a.bin").write_bytes(on_the_wire(walk, 2, "qi"))
    Path("a.cfg").write_text(profile(loops=64, samples=256))
    assert len(opened()) == 6
    Path("a.cfg").write_text(profile(loops=loops, samples=samples).replace(" 5000 ", " 10000 "))
    assert cause in rtpose.refuses("info", "a.bin", "--rig", "awr1843boost")


def split(data, size, name):
    for index, start in enumerate(range(0, len(data), size)):
        Path(name.format(index)).write_bytes(data[start : start + size])


def test_studios_numbered_files_are_one_capture_and_other_numbered_files_are_not(rtpose):
    Path("board.cfg").write_text(profile())
    split(NOISE_BYTES, 50 * 1456, "adc_data_{}.bin")
    np.testing.assert_array_equal([frame.samples for frame in opened("adc_data_0.bin").complete_frames()], NOISE)
    assert "name adc_data_0.bin" in rtpose.refuses("info", "adc_data_1.bin", "--rig", "awr1843boost")
    split(NOISE_BYTES, 4 * NOISE[0].nbytes, "walk_{}.bin")
    assert (len(opened("walk_0.bin")), len(opened("walk_1.bin"))) == (4, 4)


@pytest.mark.parametrize("kept_bytes", [None, 0, 1456])
def test_frames_after_a_short_or_missing_part_keep_their_places(rtpose, kept_bytes):
    Path("a.cfg").write_text(profile())
    split(NOISE_BYTES, 30 * 1456, "a_Raw_{}.bin")
    part = Path("a_Raw_1.bin")
    if kept_bytes is None:
        part.unlink()
    else:
        part.write_bytes(part.read_bytes()[:kept_bytes])
    source = opened("a_Raw_0.bin")
    assert (source.complete_numbers, len(source.damage)) == ([0, 4, 5, 6, 7], 1)
    np.testing.assert_array_equal([frame.samples for frame in source.complete_frames()], NOISE[[0, 4, 5, 6, 7]])


def test_what_follows_a_part_of_unknown_length_is_left_out(rtpose, walk):
    Path("a.cfg").write_text(profile(loops=64, samples=256))
    data = on_the_wire(walk, 2, "qi")
    Path("a_Raw_0.bin").write_bytes(data[:2_000_000])
    Path("a_Raw_1.bin").write_bytes(data[2_000_000:])
    assert (len(opened("a_Raw_0.bin")), opened("a_Raw_0.bin").damage) == (6, ())
    Path("a_Raw_0.bin").write_bytes(data[: 2_000_000 - 1456])
    source = opened("a_Raw_0.bin")
    assert len(source) == 2
    assert "a_Raw_0.bin is cut short" in source.damage[0]
