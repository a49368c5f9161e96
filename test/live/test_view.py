import json
import re
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

from rtpose.graph.report import LiveReport
from rtpose_core.frames.frames import AdcFrame, Header, RigFrame
from support.browser import CHROMIUM, NO_BROWSER, announced, chromium, new_page
from support.people import labels


@pytest.mark.skipif(not CHROMIUM, reason=NO_BROWSER)
def test_the_live_page_shows_skeletons_sensors_and_rate_and_loads_nothing_from_elsewhere(graph):
    process = graph.bringup("--seconds", 0.5, "--rate", 0.4, "--view", "--port", 0, "--report", "report.json")
    with chromium() as browser:
        page = new_page(browser)
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        address = announced(process)
        page.goto(address)
        for text in (", simulated", "right camera", "radar, from above", re.compile(r"\d Hz, latency \d+ ms")):
            page.get_by_text(text).wait_for()
        picture = page.locator("img[src^='blob:']").first
        page.wait_for_function(
            "old => document.querySelector(`img[src^='blob:']`).src !== old", arg=picture.get_attribute("src")
        )
        assert page.get_by_text(re.compile("No LiDAR|No skeletons|has stopped")).count() == 0
        process.send_signal(signal.SIGINT)
        graph.ended(process)
    assert {url for url in requests if not url.startswith(("blob:", "data:"))} == {address + "/"}
    assert json.loads(Path("report.json").read_text())["frames_out"] > 1


def test_a_radar_that_falls_silent_is_not_shown_at_its_last_rate(monkeypatch):
    report = LiveReport()
    now_s = 0.0
    monkeypatch.setattr("rtpose.graph.report.time", SimpleNamespace(monotonic=lambda: now_s))
    assert report.recent_summary() == "Waiting for the radar."
    for number in range(3):
        frame = AdcFrame(Header(0), number, None)
        report.frame_in(RigFrame(frame, labels(), ()))
        now_s += 0.1
        report.frame_out(frame)
    assert report.recent_summary() == "10.0 Hz, latency 100 ms. 3 of 3 frames."
    now_s += 5
    assert report.recent_summary().startswith("No frame for 5 s")
