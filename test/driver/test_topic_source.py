"""Other drivers' radar messages, from their bytes to frames. test/live has the subscription."""

import math
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import POINT_COLUMNS, Header
from rtpose_core.messages.headers import header_message
from rtpose_core.messages.sensors import cloud_message
from rtpose_core.messages.typestore import RADAR_SCAN, make, serialized
from rtpose_core.rig.early_info import EarlyInfo
from rtpose_driver.sensors.radar_clouds import radar_points, wrong_type
from rtpose_driver.sources.opening import SourceSpec

TABLE = np.random.default_rng(0).uniform([1, -1, -1, -2, 5], [4, 1, 1, 2, 30], (20, 5)).astype(np.float32)
NOW_NS = 1_800_000_000 * 10**9
PERIOD_NS = 50_000_000


def cloud(stamp_ns=1, table=TABLE, names=POINT_COLUMNS):
    return cloud_message(Header(stamp_ns, "ti_mmwave"), names, table)


def played(messages):
    """The stream and its frames, from messages that arrive at 20 Hz."""
    stream = SourceSpec(location="topic://radar/cloud", height_m=1).live(follow=False, serial_port=None)
    for number, message in enumerate(messages):
        stream.receive(message.__msgtype__, bytes(serialized(message)), NOW_NS + number * PERIOD_NS)
    return stream, list(islice(stream.frames(), len(messages)))


@pytest.mark.parametrize(
    "names",
    [
        ("x", "y", "z", "intensity", "velocity"),
        ("x", "y", "z", "snr_db", "v_doppler_mps"),
        ("x", "y", "z", "Power", "Doppler"),
    ],
)
def test_fields_are_found_by_the_names_that_drivers_give_them(names):
    np.testing.assert_array_equal(radar_points(cloud(1, TABLE[:, [0, 1, 2, 4, 3]], names), "t").table, TABLE)


def test_a_radar_scan_has_azimuth_to_the_left_and_elevation_up():
    echo = {"range": 2.0, "azimuth": math.pi / 6, "elevation": math.pi / 3, "doppler_velocity": 0.5, "amplitude": 12.0}
    returns = [make("radar_msgs/msg/RadarReturn", **fields) for fields in (echo, echo | {"range": math.inf})]
    _, (frame,) = played([make(RADAR_SCAN, header=header_message(Header(7)), returns=returns)])
    np.testing.assert_allclose(frame.points.table, [[3**0.5 / 2, 0.5, 3**0.5, 0.5, 12]], rtol=1e-6)


@pytest.mark.parametrize("first_ns", [0, 5 * 10**9])
def test_the_drivers_stamps_are_kept_and_give_the_period_although_it_skips_frames(first_ns):
    stamps_ns = [first_ns + 40_000_000 * number for number in (0, 1, 2, 14, 15, 16, 25, *range(27, 38))]
    assert isinstance(played([cloud(stamp_ns) for stamp_ns in stamps_ns[:11]])[0].info, EarlyInfo)
    stream, frames = played([cloud(stamp_ns) for stamp_ns in stamps_ns])
    assert [frame.header.stamp_ns for frame in frames] == stamps_ns
    assert not isinstance(stream.info, EarlyInfo)
    assert stream.info.radar.frame_period_s == 0.04


def test_stamps_that_come_in_bursts_give_the_period_after_a_hundred():
    stream, _ = played([cloud(10**9 + number // 2 * 200_000_000 + number % 2 * 1000) for number in range(101)])
    assert not isinstance(stream.info, EarlyInfo)
    assert stream.info.radar.frame_period_s == 0.1


def test_a_driver_that_sets_no_stamps_is_timed_by_arrival(capsys):
    stream, frames = played([cloud(0)] * 11)
    assert [frame.header.stamp_ns for frame in frames] == [NOW_NS + number * PERIOD_NS for number in range(11)]
    assert stream.info.radar.frame_period_ns == PERIOD_NS
    assert capsys.readouterr().err.count("timed by their arrival") == 1


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (cloud(1, TABLE[:, :4], ("x", "y", "z", "intensity")), "no velocity, only x, y, z, intensity"),
        (cloud(1, TABLE * [1000, 1000, 1000, 1, 1]), "millimetres"),
        (cloud(1, TABLE[:, :2], ("range", "velocity")), "needs x and y"),
    ],
)
def test_a_cloud_that_cannot_give_right_skeletons_is_refused_at_its_first_points(message, cause):
    with pytest.raises(InputError, match=cause):
        played([cloud(0, TABLE[:0, :0], ()), message])


def test_a_flat_radar_and_missing_strengths_are_said_once(capsys):
    stream, _ = played([cloud(n, TABLE[:, [0, 1, 3]], ("x", "y", "velocity")) for n in range(1, 4)])
    printed = capsys.readouterr().err
    assert (printed.count("no elevation"), printed.count("no strength")) == (1, 1)
    assert not stream.info.radar.measures_elevation


def test_tis_message_for_each_point_is_told_from_the_standard_scan():
    assert "radar_scan_pcl" in str(wrong_type("/radar_scan", "ti_mmwave_rospkg_msgs/msg/RadarScan"))


def test_messages_that_never_came_leave_a_gap_and_are_counted():
    stream, _ = played([cloud(1)])
    stream.receive(cloud().__msgtype__, bytes(serialized(cloud(2))), NOW_NS, missed=3)
    assert (next(stream.frames()).number, stream.lost) == (4, 3)


@given(st.integers(12, 200), st.binary(min_size=1, max_size=4))
def test_a_damaged_message_in_a_running_stream_costs_at_most_its_own_frame(place, noise):
    stream, _ = played([cloud(1, np.tile(TABLE, (10, 1)))])
    data = bytearray(serialized(cloud(2)))
    data[place : place + len(noise)] = noise
    for message in (data, serialized(cloud(3))):
        stream.receive(cloud().__msgtype__, bytes(message), NOW_NS)
    damaged, after = islice(stream.frames(), 2)
    assert np.isfinite(damaged.points.table).all()
    np.testing.assert_array_equal(after.points.table, TABLE)
