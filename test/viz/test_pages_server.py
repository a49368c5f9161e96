"""The pages' server, and the sensors' data that they show, with no browser."""

import socket
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection

import pytest

from rtpose.workflows.annotate import open_recording
from rtpose_core.errors import InputError
from rtpose_core.rig.transforms import LIDAR
from rtpose_driver.sources.opening import SourceSpec
from rtpose_viz.pages import server as serving
from rtpose_viz.pages.live.page import STATIC
from rtpose_viz.pages.sensor_data import SensorData
from rtpose_viz.pages.server import PageServer, json_reply

OWN_ORIGIN = {"Origin": "http://127.0.0.1:{port}"}


@pytest.fixture(scope="module")
def server():
    get = {"/data": lambda request: json_reply(request.query), "/fault": lambda request: 1 / 0}
    post = {"/data": lambda request: json_reply(request.body.decode())}
    with closing(PageServer(STATIC, 0, get, post)) as server:
        yield server


def answer(server, path, headers, method="GET", body=None):
    """The response, with its body in `content`."""
    with closing(HTTPConnection(serving.HOST, server.port)) as connection:
        filled = {name: value.format(port=server.port) for name, value in headers.items()}
        connection.request(method, path, body, filled)
        response = connection.getresponse()
        response.content = response.read()
        return response


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        (OWN_ORIGIN, True),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, True),  # through a tunnel
        ({"Origin": "https://site.example"}, False),
        ({"Origin": "http://127.0.0.1:1"}, False),
        ({"Origin": "null"}, False),
        ({"Host": "site.example:{port}", "Origin": "http://site.example:{port}"}, False),
        ({"Host": "localhost.site.example"}, False),
        ({"Host": "localhost:1; script-src *"}, False),
    ],
)
def test_only_the_pages_own_origin_gets_the_page_or_its_data(server, headers, allowed):
    responses = answer(server, "/", headers), answer(server, "/data", headers), answer(server, "/data", headers, "POST")
    assert {response.status for response in responses} == {200 if allowed else 403}


def test_another_site_may_link_to_the_page_and_do_nothing_else(server):
    from_a_link = {"Sec-Fetch-Site": "cross-site"}
    assert answer(server, "/", from_a_link).status == 200
    assert answer(server, "/data", from_a_link).status == 403
    assert answer(server, "/data", {}, "POST").status == 403


def test_it_listens_on_loopback_and_forbids_other_sources_and_frames(server):
    assert server.socket.getsockname()[0] == "127.0.0.1"
    policy = answer(server, "/", {}).getheader("Content-Security-Policy")
    assert policy.startswith("default-src 'self';")
    assert policy.endswith("frame-ancestors 'none'")


def test_a_bad_request_or_a_fault_gets_an_error_and_the_server_goes_on(server):
    assert answer(server, "/../page.py", {}).status == 404
    assert answer(server, "/data", OWN_ORIGIN | {"Content-Length": str(2**40)}, "POST").status == 400
    assert b"ZeroDivisionError" in answer(server, "/fault", {}).content
    assert answer(server, "/data?a=1", {}).content == b'{"a":"1"}'
    assert answer(server, "/data", OWN_ORIGIN, "POST", b"edit").content == b'"edit"'


def test_a_chosen_port_that_is_busy_is_refused_and_the_default_gives_way(rtpose, small_bag, monkeypatch):
    with socket.create_server((serving.HOST, 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}: address already in use" in rtpose.refuses("review", small_bag, "--port", port)
        monkeypatch.setattr(serving, "DEFAULT_VIEW_PORT", port)
        with closing(PageServer(STATIC, port, {})) as server:
            assert server.port > port


def test_a_damaged_or_uncalibrated_sensor_is_named_and_hides_no_other(small_bag):
    def damaged(header):
        raise InputError("the chunk is damaged")

    sensors = open_recording(SourceSpec(location=str(small_bag))).sensors(0)
    lidar, left, right = sensors[LIDAR], sensors["left"], sensors["right"]
    assert SensorData.of(sensors).problems == []
    assert SensorData.of({}).problems == []
    for name, changed, cause, cameras in (
        (LIDAR, lidar._replace(pose=None), "The LiDAR cannot be shown: nothing says where", 2),
        ("left", left._replace(reading=replace(left.reading, build=damaged)), "shown: the chunk", 1),
        ("left", left._replace(lens=None), "No skeletons on the left camera: it has no calibration", 2),
        ("right", right._replace(lens=right.lens.model_copy(update={"width_px": 288})), "is for 288 x 108", 2),
    ):
        data = SensorData.of(sensors | {name: changed})
        assert [cause in problem for problem in data.problems] == [True]
        assert (len(data.cameras), data.cloud is None) == (cameras, name == LIDAR)
