"""The live page in a browser. The tests hand it frames as the graph's nodes would."""

import time
from dataclasses import replace

import numpy as np
import pytest

from rtpose_core.frames.data_health import DataHealth, Fault, Finding
from rtpose_core.frames.frames import DenseTensor, Estimate, RadarPoints, SparseTensor, no_cloud
from rtpose_core.frames.grid import CLOUD, CROP
from rtpose_core.people.skeleton import Joint, Person
from rtpose_core.rig.transforms import transformed
from rtpose_driver.sensors.surroundings import Surroundings
from rtpose_driver.sources.opening import SourceSpec
from rtpose_viz.pages.live.page import LivePage
from rtpose_viz.pages.live.status import RunStatus
from rtpose_viz.pages.packing import person_rgb
from support.browser import CHROMIUM, NO_BROWSER, chromium, new_page
from support.live_view import is_faded, legend, painted, panels, wait_for_text, wait_until_live, wait_until_not_live
from support.people import STANDING, person

pytestmark = pytest.mark.skipif(not CHROMIUM, reason=NO_BROWSER)
SLOW_RADAR = RunStatus(period_s=1000, frames=1)
"""Its frames stay live for as long as a test takes."""


class Run:
    """A live page of a recording, and the graph's side of it."""

    def __init__(self, source):
        self.source = source
        self.status = SLOW_RADAR
        self.number = 0
        self.serve(port=0)

    def serve(self, port):
        surroundings = Surroundings(self.source.transforms, self.source.radar_frame)
        self.view = LivePage(self.source, surroundings, port, lambda: self.status)

    def send(self, *people, points=(), with_sensors=False, dense=None):
        frame = self.source.frame(0)
        frame = replace(frame, radar=replace(frame.radar, number=self.number))
        header = frame.radar.header
        self.view.add_frame(frame if with_sensors else replace(frame, labels=None, readings=()))
        if dense is None:
            tensor = SparseTensor.of_cloud(header, self.number, CLOUD, no_cloud(), np.eye(4))
            self.view.add_radar(tensor, RadarPoints.of(np.array(points)))
        else:
            self.view.add_radar(DenseTensor(header, self.number, CROP, np.zeros(1), dense, scale=1), None)
        self.view.add_result(Estimate(header, self.number, people))
        self.number += 1


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def tab(browser):
    return new_page(browser)


@pytest.fixture
def page(tab):
    """One tab serves all tests, since a new one takes half a second. No script may fail in it."""
    errors = []
    tab.on("pageerror", lambda error: errors.append(error.stack))
    tab.set_viewport_size({"width": 1280, "height": 800})
    yield tab
    tab.goto("about:blank")
    assert errors == []


@pytest.fixture
def run(small_bag):
    run = Run(SourceSpec(location=str(small_bag)).open())
    yield run
    run.view.close("The test has ended.")


def test_a_late_tab_shows_the_last_frame_and_the_next_run_replaces_it(page, run):
    run.send(person(x=2, person_id=1))
    run.send(person(x=3, y=4, person_id=2))
    run.status = RunStatus(period_s=0.1, rate_hz=10, latency_ms=20)
    time.sleep(1)
    page.goto(run.view.address)
    wait_until_not_live(page, "No radar", "No frame has come for")
    assert page.locator("#people td").all_inner_texts() == ["2", "standing", "5.0 m", "", "unknown"]
    assert len(painted(page, person_rgb(2))) > 0
    assert len(painted(page, person_rgb(1))) == 0

    run.view.close("The run has failed: the disk is full")
    wait_until_not_live(page, "Stopped", "the disk is full")
    run.serve(port=int(run.view.address.rpartition(":")[2]))
    run.status = SLOW_RADAR
    wait_for_text(page, "#state", "Starting")
    assert len(painted(page, person_rgb(2))) == 0
    run.number = 1  # the number of the frame that the tab showed last
    run.send(person(person_id=3))
    wait_for_text(page, "#people td:first-child", "3")
    assert not is_faded(page)


def test_it_shows_posture_sigma_and_only_the_layers_that_exist(page, run):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    run.source.name = "<b>walk</b>"
    lying = Person(7, 0.9, STANDING[:, ::-1] + [3, 0, -0.9], velocity=np.array([0.3, 0.4, 0]), sigma=np.full(15, 0.08))
    run.send(lying, points=[[3, 1, 0, 0.5, 20], [np.nan, 0, 0, -1, 20]])
    page.goto(run.view.address)
    wait_until_live(page)
    assert page.title() == "rtpose"
    assert page.locator("#source").inner_text() == "<b>walk</b>, simulated"
    assert page.locator("#people td").all_inner_texts() == ["7", "lying", "3.0 m", "0.5 m/s", "±8 cm"]
    assert legend(page) == ["Expected error (sigma)", "Receding echo", "The radar"]
    assert panels(page) == ["People", "Data", "From above"]

    (walker,) = run.source.labels(0).people
    run.send(walker, points=[[3, 1, 0, 0, 20]], with_sensors=True)
    page.locator("#left-camera").wait_for()
    assert {"True pose (label)", "Still echo, such as a wall", "LiDAR"} < set(legend(page))
    assert all(url.startswith((run.view.address, "data:")) for url in requests)

    # The skeleton on a camera's picture reaches down to where the lens puts the ankles.
    camera = Surroundings(run.source.transforms, run.source.radar_frame).at(0, run.source.readings(0))["left"]
    ankles = transformed(np.linalg.inv(camera.pose), walker.joints[[Joint.LEFT_ANKLE, Joint.RIGHT_ANKLE]])
    shares = camera.lens.project(ankles) / (camera.lens.width_px, camera.lens.height_px)
    drawn = painted(page, person_rgb(walker.id), "#left-camera canvas")
    assert all(np.linalg.norm(drawn - share, axis=1).min() < 0.01 for share in shares)


@pytest.mark.parametrize("width_px", [640, 1600])
def test_everyone_is_in_view_whether_near_or_far(page, run, width_px):
    page.set_viewport_size({"width": width_px, "height": 800})
    run.send(person(x=2))
    page.goto(run.view.address)
    wait_until_live(page)
    places = [(0.8, 0.9), (3, -4), (9, 5), (11, -1)]
    run.send(*(person(x, y, person_id=index) for index, (x, y) in enumerate(places)))
    page.locator("#people tbody tr").nth(3).wait_for()
    page.wait_for_timeout(600)  # the view moves for half a second
    for index in range(len(places)):
        pixels = painted(page, person_rgb(index))
        assert np.ptp(pixels[:, 1]) > 0.08
        assert ((pixels > 0.002) & (pixels < 0.998)).all()
    assert page.evaluate("document.documentElement.scrollWidth") == width_px


def test_it_says_what_is_absent_and_why(page, run):
    run.status = SLOW_RADAR._replace(frames=50, lost=3, too_slow=1)
    run.send()
    page.goto(run.view.address)
    wait_for_text(page, "#notice", "Nobody here")
    assert page.locator("#health li").all_inner_texts() == [
        "50 frames so far.",
        "No fault was found in the ADC.",
        "3 frames were lost by the radar.",
        "1 frame was dropped because rtpose was too slow.",
        "There are no points, because the radar detects nothing.",
    ]

    run.status = SLOW_RADAR._replace(why_no_model="There are no skeletons, because of this.")
    run.send(dense=np.ones((1, *CROP.shape), np.float16))
    wait_for_text(page, "#health", "There are no points on this grid")
    assert page.locator("#notice").inner_text().split("\n") == ["No model", "There are no skeletons, because of this."]
    assert panels(page) == ["Data", "From above"]


def test_frames_that_give_no_result_fade_the_last_people(page, run):
    frame = replace(run.source.frame(1), readings=())

    def send_frames_until(title, cause, *, repaired):
        health = DataHealth((Finding(Fault.DEAD_CHANNELS, "TX1 is silent", repaired),))
        tensor = SparseTensor.of_cloud(frame.radar.header, 1, CLOUD, no_cloud(), np.eye(4), health)
        deadline_s = time.monotonic() + 60
        while title not in page.locator("#state").inner_text() and time.monotonic() < deadline_s:
            run.view.add_frame(frame)
            run.view.add_radar(tensor, None)
            time.sleep(0.05)
        wait_until_not_live(page, title, cause)

    run.status = RunStatus(period_s=0.1)
    run.send(person())
    page.goto(run.view.address)
    send_frames_until("Bad data", "TX1 is silent; check the board's power", repaired=False)
    wait_for_text(page, "#health", "withheld for bad data")
    send_frames_until("Stalled", "no result has", repaired=True)
    wait_for_text(page, "#health", "being repaired, because TX1 is silent")
    run.status = run.status._replace(is_paused=True)
    send_frames_until("Paused", "not active", repaired=True)
