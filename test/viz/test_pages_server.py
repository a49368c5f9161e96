"""The pages' server, and what they draw, with no browser."""

import importlib.util
import socket
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pytest

from rtpose.workflows.annotate import open_recording
from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.transforms import LIDAR
from rtpose_driver.sources.opening import SourceSpec
from rtpose_viz.pages import server as serving
from rtpose_viz.pages.review.frame_cache import FrameCache
from rtpose_viz.pages.sensor_data import JOINT_COLOURS, SensorData

UPGRADE = {
    "Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}  # fmt: skip


@pytest.fixture(scope="module")
def server():
    server = serving.open_server("test", 0)
    yield server
    serving.close_server(server)


@pytest.fixture(scope="module")
def recording(small_bag):
    return open_recording(SourceSpec(location=str(small_bag)))


def answer(server, headers):
    with closing(HTTPConnection(serving.HOST, server.get_port())) as connection:
        filled = {name: value.format(port=server.get_port()) for name, value in headers.items()}
        connection.request("GET", "/", headers=filled)
        return connection.getresponse()


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({"Origin": "http://127.0.0.1:{port}"}, True),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, True),  # through a tunnel
        ({"Origin": "https://site.example"}, False),
        ({"Origin": "http://127.0.0.1:1"}, False),
        ({"Origin": "null"}, False),
        ({"Host": "site.example:{port}", "Origin": "http://site.example:{port}"}, False),
        ({"Host": "localhost.site.example"}, False),
        ({"Host": "localhost:1; script-src *"}, False),
    ],
)
def test_only_the_pages_own_origin_gets_the_page_or_its_websocket(server, headers, allowed):
    statuses = answer(server, headers).status, answer(server, headers | UPGRADE).status
    assert statuses == ((200, 101) if allowed else (403, 403))


def test_it_listens_on_loopback_and_forbids_other_sources_and_frames(server):
    assert server.get_host() == "127.0.0.1"
    policy = answer(server, {}).getheader("Content-Security-Policy")
    assert policy.startswith("default-src 'self' ")
    assert policy.endswith(f"ws://127.0.0.1:{server.get_port()}; frame-ancestors 'none'")


def test_a_chosen_port_that_is_busy_is_refused_and_the_default_gives_way(rtpose, small_bag, monkeypatch):
    with socket.create_server((serving.HOST, 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}: address already in use" in rtpose.refuses("review", small_bag, "--port", port)
        monkeypatch.setattr(serving, "DEFAULT_VIEW_PORT", port)
        server = serving.open_server("test", port)
        assert server.get_port() > port
        serving.close_server(server)


def test_review_refuses_what_it_could_not_read_or_save(rtpose, small_bag, monkeypatch):
    Path("bad.jsonl").write_text('{"frame": 99, "people": []}\n')
    assert "frame 99 is past" in rtpose.refuses("review", small_bag, "--labels", "bad.jsonl")
    assert "does not exist" in rtpose.refuses("review", small_bag, "--labels", "gone/a.jsonl")
    assert "nothing" in rtpose.refuses("review", "nothing")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "viser, from the view extra" in rtpose.refuses("review", small_bag)


def test_a_missing_damaged_or_uncalibrated_sensor_is_named_and_hides_no_other(recording):
    def damaged(header):
        raise InputError("the chunk is damaged")

    sensors = recording.sensors(0)
    lidar, left, right = sensors[LIDAR], sensors["left"], sensors["right"]
    assert SensorData.of(sensors).problems == []
    assert SensorData.of({}).problems == ["No LiDAR.", "No left camera.", "No right camera."]
    for name, changed, cause, cameras in (
        (LIDAR, lidar._replace(pose=None), "No LiDAR: nothing says where", 2),
        ("left", left._replace(reading=replace(left.reading, build=damaged)), "No left camera: the chunk", 1),
        ("left", left._replace(lens=None), "No skeletons on the left camera: it has no calibration", 2),
        ("right", right._replace(lens=right.lens.model_copy(update={"width_px": 288})), "is for 288 x 108", 2),
    ):
        data = SensorData.of(sensors | {name: changed})
        assert [cause in problem for problem in data.problems] == [True]
        assert (len(data.cameras), data.cloud is None) == (cameras, name == LIDAR)


def test_joints_fall_on_the_body_in_the_whole_picture_and_in_a_close_up(recording):
    view = SensorData.of(recording.sensors(0)).cameras["left"]
    (walker,) = recording.source.own_labels(0).people
    marked = np.zeros_like(view.picture)
    lens, to_camera = view.calibration
    column, row = np.rint(lens.project(to_camera[:3] @ [*walker.joints[Joint.HEAD], 1])).astype(int)
    marked[row, column] = 255
    heights = []
    for close_up in (None, walker):
        plain, drawn = (replace(view, picture=marked).with_people(people, close_up) for people in ([], [walker]))
        head = np.argwhere(plain[..., 0] == plain.max()).mean(axis=0)
        white = np.argwhere((drawn == JOINT_COLOURS[Joint.HEAD]).all(axis=2) & (drawn != plain).any(axis=2))
        assert np.linalg.norm(white - head, axis=1).min() < 0.5 * np.sqrt((plain[..., 0] > 64).sum())
        heights.append(np.ptp(np.nonzero((drawn != plain).any(axis=2))[0]))
    assert heights[1] > 1.5 * heights[0]


def test_the_cache_reads_a_frame_once_and_keeps_only_those_last_wanted():
    read = []

    def read_frame(number):
        read.append(number)
        return -number

    with closing(FrameCache(read_frame)) as cache:
        assert [cache.want(numbers).result() for numbers in ([1], [2, 1], [1], [2])] == [-1, -2, -1, -2]
    assert read == [1, 2, 2]
