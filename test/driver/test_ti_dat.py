import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtpose_core.errors import InputError
from rtpose_driver.sources.radar_options import RadarOptions
from rtpose_driver.sources.stored.ti_dat import open_dat
from rtpose_driver.ti.profiles.point_profile import read_point_profile
from rtpose_driver.ti.serial.packets import Packet, PacketFinder
from rtpose_driver.ti.serial.point_stream import PointStream
from support import serial_boards as boards
from support.serial_boards import MAGIC, demo_packet, demo_packets, demo_profile, low_power_profile, standard_packet


def tables(counts, seed=0):
    random = np.random.default_rng(seed)
    found = [random.uniform([1, -2, -1, -7, 10], [6, 2, 1, 7, 30], (count, 5)) for count in counts]
    for table in found:
        table[:, 3] = np.rint(table[:, 3]) * boards.DOPPLER_STEP_MPS
    return found


TABLES = tables([3, 0, 1, 20, 4, 5])
PACKETS = demo_packets(TABLES)
FIRMWARES = {
    "SDK 3": demo_packet,
    "SDK 2, 14xx": boards.old_demo_packet,
    "SDK 2, 16xx": partial(boards.old_demo_packet, platform=0xA1642, subframe=0),
    "SDK 1.0": partial(boards.old_demo_packet, version=0x01000005),
    "low power": boards.low_power_packet,
    "tracking": boards.tracking_packet,
    "spherical": boards.spherical_packet,
    "old tracking": boards.old_tracking_packet,
    **{lab: partial(boards.counting_packet, lab=lab) for lab in ("flat", "flat compressed", "overhead", "long range")},
}


@pytest.fixture
def dat(tmp_path):
    def opened(*packets, profile=demo_profile()):  # noqa: B008
        (tmp_path / "a.dat").write_bytes(b"".join(packets))
        if profile:
            (tmp_path / "a.cfg").write_text(profile)
        return open_dat(tmp_path / "a.dat", RadarOptions())

    return opened


def all_points(source):
    return np.concatenate([frame.points.table for frame in source.complete_frames()])


def whole_packets(found):
    return [packet for packet in found if isinstance(packet, Packet)]


def periods(source):
    return ((source.stamps_ns - source.stamps_ns[0]) / source.info.radar.frame_period_ns).tolist()


def test_the_real_demo_stream_gives_its_known_points(data):
    source = open_dat(data / "serial" / "awr1642_demo.dat", RadarOptions())
    points = all_points(source)
    assert (len(source), len(points), source.damage, source.info.radar.measures_elevation) == (149, 253, (), False)
    assert points[0] == pytest.approx([0.900, -0.172, 0, -0.122, 32.7], abs=1e-3)


def test_the_real_tracking_stream_gives_its_known_points_without_its_cut_packets(data):
    options = RadarOptions(profile=data / "serial" / "iwr6843_people_tracking.cfg")
    source = open_dat(data / "serial" / "iwr6843_people_tracking_DERIVED.dat", options)
    points = all_points(source)
    assert (len(source), len(source.incomplete), source.lost_after().sum(), len(points)) == (1090, 87, 1, 13_709)
    assert points[0] == pytest.approx([0.606, -0.389, -0.239, 0.487, 5.36], abs=1e-3)
    mount = source.info.radar.mount
    assert (mount.xyz_m[2], np.degrees(mount.rpy_rad[1])) == pytest.approx((2, 15))

    # The walker's range grows while its Doppler is positive.
    frames = [frame for frame in source.complete_frames() if len(frame.points.table) > 5]
    range_m = np.array([np.median(np.linalg.norm(frame.points.xyz_m, axis=1)) for frame in frames])
    velocity_mps = np.array([np.median(frame.points.velocity_mps) for frame in frames])
    assert np.median(np.sign(range_m[10:] - range_m[:-10]) * velocity_mps[5:-5]) > 0.1


@pytest.mark.parametrize("firmware", FIRMWARES)
@given(counts=st.lists(st.integers(0, 12), min_size=1, max_size=3), seed=st.integers(0, 99))
def test_every_firmwares_points_come_back_in_order(tmp_path_factory, firmware, counts, seed):
    profile = tmp_path_factory.getbasetemp() / "round_trip.cfg"
    profile.write_text(demo_profile())
    sent = tables(counts, seed)
    if firmware.startswith("flat"):
        sent = [table * [1, 1, 0, 1, 1] for table in sent]
    stream = b"".join(FIRMWARES[firmware](counter, table) for counter, table in enumerate(sent))
    readings = PointStream("test", profile).feed(stream, is_last=True)
    assert [reading.counter for reading in readings] == list(range(len(sent)))
    for reading, table in zip(readings, sent, strict=True):
        np.testing.assert_allclose(reading.points[:, :4], table[:, :4], atol=0.06)
        np.testing.assert_allclose(reading.points[:, 4], table[:, 4], atol=0.25)


@pytest.mark.parametrize("firmware", ["SDK 3", "SDK 2, 14xx", "old tracking", "overhead"])
def test_a_packet_cut_at_any_byte_costs_only_itself(firmware):
    packets = [FIRMWARES[firmware](counter, table) for counter, table in enumerate(tables([2, 9, 0, 0, 1, 3]))]
    for kept in range(len(packets[1])):
        found = PacketFinder().feed(b"".join([packets[0], packets[1][:kept], *packets[2:]]), is_last=True)
        assert [packet.counter for packet in whole_packets(found)] == [0, 2, 3, 4, 5], kept


@given(
    st.lists(st.sampled_from([*PACKETS, PACKETS[3][:100], PACKETS[0][:-3], MAGIC]) | st.binary()), st.integers(1, 99)
)
def test_the_same_packets_are_found_however_the_bytes_are_split(pieces, size):
    stream = b"".join(pieces)
    finder = PacketFinder()
    found = [packet for at in range(0, len(stream), size) for packet in finder.feed(stream[at : at + size])]
    found += finder.feed(b"", is_last=True)
    at_once = PacketFinder().feed(stream, is_last=True)
    assert whole_packets(found) == whole_packets(at_once)


@given(st.integers(0, len(PACKETS[3]) - 1), st.integers(0, 7))
def test_a_flipped_bit_spoils_no_other_packet(at, bit):
    damaged = bytearray(PACKETS[3])
    damaged[at] ^= 1 << bit
    stream = b"".join([*PACKETS[:3], damaged, *PACKETS[4:]])
    readings = PointStream("test", None).feed(stream, is_last=True)
    for reading, table in zip([*readings[:3], *readings[-2:]], [*TABLES[:3], *TABLES[4:]], strict=True):
        np.testing.assert_allclose(reading.points, table, atol=0.06)


def test_cut_and_missing_packets_are_counted_and_time_goes_on(dat):
    source = dat(b"noise" + MAGIC[:5], *PACKETS[:2], PACKETS[3][:200], PACKETS[4], PACKETS[5][:60])
    assert (periods(source), source.incomplete, source.lost_after().sum()) == ([0, 1, 3, 4, 5], {2, 4}, 1)
    assert "2 of 5 packets are cut" in source.damage[0]
    assert len(source.read(1).points.table) == 0


def test_a_magic_word_inside_a_packet_is_data(dat):
    packet = standard_packet(1, 0, [(2, bytes(20) + MAGIC + bytes(60))])
    source = dat(packet, *PACKETS[1:])
    assert (len(source), source.damage) == (6, ())


@pytest.mark.parametrize(
    ("counters", "expected", "restarted"),
    [
        ([2**32 - 2, 2**32 - 1, 0, 2], [0, 1, 2, 4], False),
        ([7, 8, 1, 2], [0, 1, 2, 3], True),
        ([7, 8 + 512, 9, 10], [0, 1, 2, 3], False),
    ],
)
def test_a_counter_may_wrap_restart_or_have_a_wrong_bit(dat, counters, expected, restarted):
    source = dat(*(demo_packet(counter, TABLES[0]) for counter in counters))
    assert (periods(source), bool(source.damage)) == (expected, restarted)


@pytest.mark.parametrize(
    ("packet", "cause"),
    [
        (b"text", "no packet of a TI board"),
        (MAGIC + bytes(range(100)), "unknown firmware"),
        (standard_packet(1, 0, [(7777, bytes(16))]), "TLV types: 7777"),
        (standard_packet(1, 5, [(2, bytes(512))]), "guiMonitor"),
    ],
)
def test_a_stream_without_points_is_refused_by_its_cause(dat, packet, cause):
    with pytest.raises(InputError, match=cause):
        dat(packet * 3)


def test_what_only_a_profile_tells_is_asked_for(dat):
    with pytest.raises(InputError, match=r"time between its frames.*--profile"):
        dat(*PACKETS, profile=None)
    with pytest.raises(InputError, match=r"Doppler bins.*--profile"):
        dat(boards.old_demo_packet(1, TABLES[0]), profile=None)


def test_what_is_assumed_is_said(dat):
    packets = [demo_packet(1, TABLES[0], side_info=False, version=0x09000000, subframe=index) for index in (0, 1)]
    source = dat(*packets)
    assert all_points(source)[:, 4].tolist() == [15] * 3
    said = " ".join(source.notes)
    assert all(words in said for words in ("SDK 9.0", "snr_db of 15", "subframes"))


def test_each_kind_of_profile_gives_its_period_and_mount(tmp_path):
    def read(text, name="a.cfg"):
        (tmp_path / name).write_text(text)
        return read_point_profile(tmp_path / name)

    low_power = read(low_power_profile(250))
    assert (low_power.frame_period_s, low_power.mount.xyz_m) == (0.25, (0, 0, 1.5))
    assert (low_power.mount.matrix @ [1, 0, 0, 0])[2] == pytest.approx(-np.sin(np.radians(10)))
    assert read(demo_profile(tx_mask=5) + "sensorPosition 0 0 0").model_dump() == {
        "frame_period_s": 0.1,
        "mount": None,
        "measures_elevation": False,
    }
    subframes = "subFrameCfg 0 0 0 1 64 30 0 1 1 30\nsubFrameCfg 1 0 1 1 64 50 0 1 1 50"
    assert read(f"dfeDataOutputMode 3\nadvFrameCfg 2 0 0 1 0\n{subframes}").frame_period_s == 0.08
    device = {"mmWaveDeviceId": 0, "rfConfig": {"rlFrameCfg_t": {"framePeriodicity_msec": 40}}}
    assert read(json.dumps({"mmWaveDevices": [device]}), "a.json").frame_period_s == 0.04
    with pytest.raises(InputError, match="frame_period_s"):
        read(demo_profile(period_ms=0))


def test_a_named_profile_replaces_the_one_beside_the_file(dat, tmp_path):
    dat(*PACKETS)
    Path(tmp_path / "other.cfg").write_text(demo_profile(period_ms=50))
    assert open_dat(tmp_path / "a.dat", RadarOptions(profile=tmp_path / "other.cfg")).info.radar.frame_period_s == 0.05


def test_points_are_listed_without_a_profile_and_get_no_made_up_times(rtpose, data):
    stream = data / "serial" / "iwr6843_people_tracking_DERIVED.dat"
    assert "no time is given" in rtpose("points", stream, "--out", "points.csv").err
    lines = Path("points.csv").read_text().splitlines()
    assert (lines[0], len(lines) - 1) == ("frame,x,y,z,velocity,snr_db", 13_709)
    assert "radar_rate_hz: none" in rtpose("info", stream).out
    assert "--profile" in rtpose.refuses("import", stream, "bag")
