"""What the sync node and `import --with` decide, without ROS."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtpose_core.bags.reader import Bag
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header
from rtpose_core.messages.sensors import image_message
from rtpose_driver.readers.pcd import read_pcd
from rtpose_driver.sensors import clouds, images
from rtpose_driver.sensors.channel import Channel, Offer
from rtpose_driver.sensors.streams import bag_streams
from support.vendors import LAYOUTS, STORE, jpeg_message, livox_message, write_vendor_bag

MS = 10**6
NOW = 1_798_000_000 * 10**9
POINTS = np.array([[4.0, -1.5, 0.25, 30], [2.0, 0, 0, 255]], np.float32)


@pytest.mark.parametrize(("layout", "step"), list(zip(LAYOUTS, (18, 26, None), strict=True)))
def test_a_real_livox_cloud_comes_through_each_drivers_layout(data, tmp_path, layout, step):
    points = read_pcd(data / "lidar" / "mlcc_scene2_1_10.pcd")[:2000]
    points[:, 3] = points[:, 3].round()
    message = livox_message(NOW, points, layout)
    assert getattr(message, "point_step", None) == step
    bag = write_vendor_bag(tmp_path / "bag", [("/livox/lidar", NOW, message)])
    np.testing.assert_array_equal(bag_streams(Bag(bag), None)["lidar"].points(0), points)


@given(st.text("abc", max_size=12), st.booleans())
def test_custom_messages_are_read_whatever_their_alignment(frame_id, ros1):
    message = livox_message(NOW, POINTS, "CustomMsg", frame_id)
    if ros1:
        sequence_number = bytes(4)  # only ROS 1's header has one
        data = sequence_number + STORE.serialize_ros1(message, message.__msgtype__)
    else:
        data = bytes(STORE.serialize_cdr(message, message.__msgtype__))
    np.testing.assert_array_equal(clouds.returns(clouds.custom_records(data, "t", ros1=ros1), "t"), POINTS)
    with pytest.raises(InputError, match="on t is damaged"):
        clouds.custom_records(data[:-10], "t", ros1=ros1)


def test_a_cloud_that_promises_too_much_or_has_no_x_is_refused():
    message = livox_message(NOW, POINTS, LAYOUTS[0])
    message.fields[0].name = "range"
    with pytest.raises(InputError, match="needs x, y and z"):
        clouds.returns(clouds.cloud_records(message, "t"), "t")
    message.width = 2**31
    with pytest.raises(InputError, match="more points than it holds"):
        clouds.cloud_records(message, "t")


def test_a_real_cameras_ros1_bag_gives_its_picture_and_lens(data):
    (stream,) = bag_streams(Bag(data / "bags" / "aruco_images.bag"), None).values()
    assert stream.pixels(0).shape == (stream.lens.height_px, stream.lens.width_px, 3)
    assert any(stream.lens.distortion)


@pytest.mark.parametrize(
    ("encoding", "pattern"),
    [("rgb8", [[[200, 0, 0]]]), ("bgra8", [[[0, 0, 200, 9]]]), ("bayer_rggb8", [[[200], [0]], [[0], [0]]])],
)
def test_red_is_red_in_each_encoding_with_padded_rows(encoding, pattern):
    message = image_message(Header(0), np.zeros((8, 8, 3), np.uint8), encoding)
    rows = np.tile(np.array(pattern, np.uint8), (8, 8, 1))[:8, :8].reshape(8, -1)
    message.data = np.pad(rows, ((0, 0), (0, 5))).ravel()
    message.step = rows.shape[1] + 5
    assert images.pixels(message, "t")[4, 4].tolist() == [0, 0, 200]


def camera(offset_s=0.0):
    channel = Channel("/cam", (images.RAW,), offset_s, 0.1, NOW)
    channel.offer = Offer(images.RAW, reliable=True)
    return channel


def run(channel, messages, frames_ms):
    """`messages` are (arrival in ms, stamp in ns). Returns, for each match, its stamp and its arrival, in ms."""
    matched = []
    for ms in range(max(frames_ms) + 1500):
        if ms - 50 in frames_ms:
            channel.add_frame(NOW + (ms - 50) * MS)
        for arrival, stamp_ns in messages:
            if arrival == ms:
                channel.add_message(stamp_ns, NOW + ms * MS, arrival)
        matched += [((stamp_ns - NOW) // MS, item) for stamp_ns, item in channel.matches(NOW + ms * MS)]
    return matched


def at_30_hz(until_ms, clock=lambda ms: NOW + ms * MS):
    """Images from 5 ms on, which each arrive 20 ms after they were taken."""
    taken_ms = [round(5 + number * 100 / 3) for number in range(until_ms * 3 // 100)]
    return [(ms + 20, clock(ms)) for ms in taken_ms]


def test_a_30_hz_camera_gives_each_radar_frame_its_nearest_image_with_its_own_stamp():
    channel = camera()
    assert [stamp for stamp, _ in run(channel, at_30_hz(600), [100, 225, 330, 460])] == [105, 238, 338, 472]
    problem, values = channel.status(NOW + 700 * MS)
    assert (problem, values["matched"], values["unmatched_radar_frames"], values["worst_skew_ms"]) == ("", 4, 0, 13)


def test_a_sensors_offset_moves_its_stamps_and_changes_the_choice():
    assert run(camera(-0.04), at_30_hz(400), [100, 200]) == [(98, 158), (198, 258)]


def test_radar_frames_without_a_message_are_counted_and_told_once():
    channel = camera()
    with_a_gap = [(arrival, stamp_ns) for arrival, stamp_ns in at_30_hz(600) if not 160 < arrival < 390]
    assert len(run(channel, with_a_gap, [100, 200, 300, 400])) == 2
    assert channel.status(NOW + 700 * MS)[0] == "/cam had no message for 2 radar frames"
    assert channel.status(NOW + 800 * MS)[0] == ""


@pytest.mark.parametrize("clock", [lambda ms: (1234_000 + ms) * MS, lambda _: 0], ids=["since power-on", "no stamps"])
def test_a_sensor_on_another_clock_is_named_and_timed_by_its_arrival(clock):
    channel = camera(-0.02)
    assert [stamp for stamp, _ in run(channel, at_30_hz(400, clock), [100, 200])] == [105, 205]
    assert "/cam is on another clock" in channel.status(NOW + 500 * MS)[0]


def test_time_going_backwards_does_not_block_matching():
    channel = camera()
    assert len(run(channel, at_30_hz(900), [100, 500, 800, 950])) == 3
    channel.add_message(NOW + 5000 * MS, NOW + 5000 * MS, "left over")
    assert [stamp for stamp, _ in run(channel, at_30_hz(400), [100, 200])] == [105, 205]


@pytest.mark.parametrize(
    ("offer", "cause"),
    [
        (None, "/cam has been silent for 4 s: nobody publishes it"),
        (Offer(images.RAW, reliable=True), "its publisher sends nothing"),
        (Offer(images.RAW, reliable=False), "QoS is best effort"),
        (Offer("std_msgs/msg/String", reliable=True), "/cam is a std_msgs/msg/String"),
    ],
)
def test_a_silent_topic_is_named_with_its_cause(offer, cause):
    channel = camera()
    channel.offer = offer
    assert cause in channel.status(NOW + 4000 * MS)[0]


def test_in_a_bag_a_lidar_that_counts_from_power_on_joins_the_cameras_clock(tmp_path, capsys):
    picture = np.zeros((16, 16, 3), np.uint8)
    messages = []
    for ms in range(0, 1000, 100):
        delay_ms = 0 if ms % 300 == 0 else 3
        late_ns = NOW + (ms + delay_ms) * MS
        messages += [("/livox/lidar", late_ns, livox_message((77_000 + ms) * MS, POINTS, LAYOUTS[0]))]
        messages += [
            (f"/{side}/image/compressed", late_ns, jpeg_message(NOW + ms * MS, picture)) for side in ("right", "left")
        ]
    streams = bag_streams(Bag(write_vendor_bag(tmp_path / "bag", messages)), None)
    assert [stream.topic for stream in streams.values()] == [
        "/livox/lidar",
        "/left/image/compressed",
        "/right/image/compressed",
    ]
    np.testing.assert_array_equal(streams["lidar"].stamps_ns, streams["left"].stamps_ns)
    assert "/livox/lidar is on another clock" in capsys.readouterr().err


def test_two_cameras_that_cannot_be_told_apart_are_not_guessed(tmp_path):
    messages = [(f"/cam{n}/image", NOW, jpeg_message(NOW, np.zeros((16, 16, 3), np.uint8))) for n in (0, 1)]
    with pytest.raises(InputError, match="/cam0/image and /cam1/image"):
        bag_streams(Bag(write_vendor_bag(tmp_path / "bag", messages)), None)
