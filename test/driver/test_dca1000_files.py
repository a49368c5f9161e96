import json
from pathlib import Path

import numpy as np
import pytest
from xwr.rsp import iq_from_iiqq
from xwr.rsp.numpy import AWR1843Boost

from rtpose_core.rig.rig import load_rig
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.ti.profiles.cfg import read_cfg
from rtpose_driver.ti.profiles.profile import BOARDS
from rtpose_processing.spectra.range_doppler import RangeDoppler
from support.boards import card_packets, profile
from support.dca1000_card import on_the_wire
from support.physics import C, digitised

FRAMES = np.random.default_rng(0).integers(-900, 900, (5, 8, 3, 4, 64, 2), np.int16)


def opened(data, rig="awr1843boost", name="adc_data.bin", **changes):
    Path("board.cfg").write_text(profile(**changes))
    Path(name).write_bytes(data)
    return SourceSpec(location=name, rig=rig).open()


def test_real_profiles_give_their_chirps(data):
    _, chirp, layout, _ = read_cfg(data / "dca1000" / "xWR1843_profile_3D.cfg", must_stream=True)
    assert (chirp.tx_order, chirp.samples, chirp.loops, layout) == ((1, 3, 2), 64, 32, (15, True, False, False))
    # As TI's Visualizer states them in the file's own comments, the speed for the sweep's start.
    at_77_ghz = chirp.max_speed_mps * C / 77e9 / chirp.wavelength_m
    assert (chirp.range_resolution_m, at_77_ghz) == pytest.approx((0.047, 0.32), rel=0.01)
    chirp = read_cfg(data / "dca1000" / "1843_doppler_v0.cfg").chirp
    assert (chirp.tx_order, chirp.frame_period_s, chirp.slope_hz_per_s) == ((1, 3), 0.033, 100e12)


@pytest.mark.parametrize(("swap", "known_sample", "peak"), [(1, [223, 120], 59), (0, [120, 223], 197)])
def test_a_real_cards_packets_give_the_known_sample_and_range(rtpose, data, swap, known_sample, peak):
    stream = b"".join(packet[10:] for packet in card_packets(data / "dca1000" / "test_one_frame.pcap"))
    source = opened(stream, swap=swap, samples=256, loops=4, last_chirp=0)
    samples = source.adc(0).samples
    assert samples.reshape(-1, 2)[4065].tolist() == known_sample
    power_by_range = (np.abs(RangeDoppler(source.info)(samples)) ** 2).sum(axis=(0, 2))
    assert 4 + power_by_range[4:-4].argmax() == peak  # leaving out the bins at both ends


def test_a_real_frame_shows_its_mover_at_two_metres(rtpose, data):
    frame = np.load(data / "dca1000" / "simple_frame_1.npy")
    samples = np.stack([frame.real, frame.imag], axis=-1).astype(np.uint16).view(np.int16)
    text = profile(rx=1, swap=0, loops=128, last_chirp=0).replace(
        "77 40 6 60 0 0 65 1 64 5000", "77.4201 30 6 62 0 0 60 1 128 2500"
    )
    Path("frame.cfg").write_text(text)
    Path("frame.bin").write_bytes(on_the_wire(samples, 2, "iq"))
    source = SourceSpec(location="frame.bin", rig="awr1843boost").open()
    power = np.abs(RangeDoppler(source.info)(source.adc(0).samples)[0])
    power[:, 62:67] = 0
    assert np.unravel_index(power.argmax(), power.shape) == (41, 56)

    rtpose("points", "frame.bin", "--rig", "awr1843boost", "--out", "p.csv")
    points = np.loadtxt("p.csv", delimiter=",", skiprows=1)
    speed = source.info.radar.chirp.velocities_mps[56]
    assert points[np.abs(points[:, 4]) > 0.2][0, 1:5] == pytest.approx([2.0, 0, 0, speed], abs=0.03)


@pytest.mark.parametrize("swap", [0, 1])
def test_two_lanes_are_read_as_xwr_reads_them(rtpose, swap):
    theirs = iq_from_iiqq(FRAMES[0].reshape(8, 3, 4, -1), sample_swap=not swap)
    np.testing.assert_array_equal(opened(FRAMES.tobytes(), swap=swap).adc(0).samples @ [1, 1j], theirs)


@pytest.mark.parametrize("swap", [0, 1])
def test_four_lanes_hold_one_part_of_all_receivers_and_then_the_other(rtpose, swap):
    words = np.arange(1, FRAMES[0].size + 1, dtype="<i2")
    first = opened(words.tobytes(), "awr1443boost", swap=swap, apart=0).adc(0).samples[0, 0, :, :2]
    if swap:
        first = first[..., ::-1]
    assert first.tolist() == [[[rx + 1, rx + 5], [rx + 9, rx + 13]] for rx in range(4)]


def test_the_boosts_antennas_are_those_of_xwr():
    antennas = load_rig("awr1843boost").radar.antennas
    channels = np.arange(1, 13, dtype=np.complex64).reshape(1, 1, 3, 4, 1)
    azimuth, elevation = (np.array(antennas.tx)[:, None] + np.array(antennas.rx)).reshape(-1, 2).T
    assert AWR1843Boost().mimo_virtual_array(channels)[0, 0, elevation, azimuth, 0].tolist() == list(range(1, 13))


def test_a_mover_from_the_fmcw_equation_is_found_left_and_high(rtpose):
    """TX2 is above the others, and the receivers count to the left."""
    place = np.array([3.0, 1.2, 0.6])
    pitch = C / 78.9e9 / 2
    tx = pitch * np.array([[0, 0, 0], [0, 4, 0], [0, 2, 1]])
    rx = pitch * np.outer(np.arange(4), [0, 1, 0])
    chirp_times_s = 100e-6 * np.arange(32 * 3).reshape(32, 3, 1)
    moved = place * (1 + 0.8 * chirp_times_s / np.linalg.norm(place))
    delay = (np.linalg.norm(moved - tx, axis=-1)[..., None] + np.linalg.norm(moved[:, :, None] - rx, axis=-1)) / C
    signal = 200 * np.exp(2j * np.pi * delay[..., None] * (77e9 + 65e12 * (6e-6 + np.arange(256) / 5e6)))
    opened(on_the_wire(digitised(signal), 2, "qi"), samples=256, loops=32)
    rtpose("points", "adc_data.bin", "--rig", "awr1843boost", "--out", "p.csv")
    assert np.loadtxt("p.csv", delimiter=",", skiprows=1, ndmin=2)[0, 1:5] == pytest.approx([*place, 0.8], abs=0.1)
    rtpose("tensor", "adc_data.bin", "--rig", "awr1843boost", "--out", "t.npz")
    file = np.load("t.npz")
    _, _, _, y, x = np.unravel_index(file["tensor"].view(np.uint16).argmax(), file["tensor"].shape)
    assert np.arctan2(file["y"][y], file["x"][x]) == pytest.approx(np.arctan2(1.2, 3.0), abs=0.06)


@pytest.mark.parametrize("board", BOARDS)
def test_every_board_sees_the_simulated_walker(rtpose, board):
    rtpose("simulate", "bag", "--rig", board, "--seconds", 0.1, "--seed", 3)
    rtpose("points", "bag", "--out", "p.csv")
    points = np.loadtxt("p.csv", delimiter=",", skiprows=1)
    pelvis = SourceSpec(location="bag").open().labels(0).people[0].joints[0]
    strongest_moving = points[np.abs(points[:, 4]) > 0.1][:30]
    assert np.median(strongest_moving[:, 1:3], axis=0) == pytest.approx(pelvis[:2], abs=0.3)


def test_a_single_chip_board_trains_and_infers(rtpose):
    rtpose("simulate", "bag", "--rig", "awr1843boost", "--seconds", 0.5, "--seed", 3)
    Path("config.yaml").write_text("schedule: {augment: false, batch: 2}")
    rtpose("train", "bag", "--out", "run", "--steps", 60, "--config", "config.yaml")
    assert json.loads(rtpose("evaluate", "bag", "--model", "run", "--json").out)["recall"] == 1


def test_a_recorders_parts_are_joined_and_a_lost_packet_is_flagged(rtpose):
    stream = bytearray(on_the_wire(FRAMES, 2, "qi"))
    stream[40 * 1456 : 41 * 1456] = bytes(1456)
    Path("adc_Raw_1.bin").write_bytes(stream[30_000:-100])
    source = opened(stream[:30_000], name="adc_Raw_0.bin")
    assert (len(source), source.incomplete) == (4, {2})
    assert "it is cut" in source.damage[0]
    np.testing.assert_array_equal([frame.samples for frame in source.complete_frames()], FRAMES[[0, 1, 3]])
    assert "name adc_Raw_0.bin" in rtpose.refuses("info", "adc_Raw_1.bin", "--rig", "awr1843boost")


def test_a_rig_printed_with_a_profile_needs_no_cfg_beside_the_capture(rtpose):
    wanted = opened(on_the_wire(FRAMES, 2, "qi"), rx=6)
    Path("rig.yaml").write_text(rtpose("rig", "awr1843boost", "--profile", "board.cfg").out)
    assert "--profile" in rtpose.refuses("info", "adc_data.bin", "--rig", "board.cfg")
    Path("board.cfg").unlink()
    assert "chirp and sample order" in rtpose.refuses("info", "adc_data.bin", "--rig", "awr1843boost")
    assert "awr1843boost" in rtpose.refuses("info", "adc_data.bin")
    found = SourceSpec(location="adc_data.bin", rig="rig.yaml").open()
    assert (found.info, found.info.radar.antennas.rx) == (wanted.info, ((1, 0), (2, 0)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_profile_reads_the_same_however_it_is_saved(tmp_path, encoding):
    (tmp_path / "a.cfg").write_text(profile())
    messy = profile().replace("a comment", "± 5 µs").replace(" 7 0", "\t7  0 % all\n")
    (tmp_path / "b.cfg").write_text(messy, encoding=encoding, newline="\r\n")
    assert read_cfg(tmp_path / "b.cfg")[1:] == read_cfg(tmp_path / "a.cfg")[1:]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0 0 0 4", "0 0 0 5", "not plain TDM"),
        ("adcCfg 2 1", "adcCfg 2 0", "complex"),
        ("-1 0 1 0", "-1 1 1 0", "no headers"),
        ("frameCfg 0 2", "frameCfg 0 3", "chirp 3"),
        ("profileCfg 0 77", "profileCfg 0 77,5", "plain numbers"),
        ("-1 0 1 1 1", "-1 0 1 0 1", "interleaves"),
        ("channelCfg", "chanelCfg", "no channelCfg line"),
    ],
)
def test_a_profile_that_cannot_be_read_is_refused_by_its_cause(rtpose, old, new, cause):
    Path("board.cfg").write_text(profile().replace(old, new))
    assert cause in rtpose.refuses("rig", "awr1843boost", "--profile", "board.cfg")
