"""`bringup --view` in a browser. test/viz/test_pages_live.py tries the page's other states, without ROS."""

import signal

import pytest

from rtpose_core.compute.background import running_in_background
from rtpose_core.frames.frames import Header
from rtpose_core.messages.sensors import cloud_message
from support.browser import CHROMIUM, NO_BROWSER, announced, chromium, new_page
from support.live_points import DRIVER
from support.live_view import is_faded, panels, wait_for_text, wait_until_live, wait_until_not_live
from support.point_files import tables

pytestmark = pytest.mark.skipif(not CHROMIUM, reason=NO_BROWSER)


def sending_flat_points(driver):
    """Another driver's radar, which turns out to measure no elevation."""
    (table,) = tables(1, points=20)
    table[:, 2] = 0

    def send(stop):
        while not stop.wait(0.1):
            header = Header((1 + driver.sent) * 10**8, "ti_mmwave")
            driver.send(cloud_message(header, ("x", "y", "z", "velocity", "intensity"), table))

    return running_in_background(send)


def test_a_tab_tells_the_truth_through_two_runs(graph, small_bag):
    """It is one test, because each start of the graph takes seconds."""
    with chromium() as browser:
        # A bag waits for its first browser.
        process = graph.bringup("--source", small_bag, "--loop", "--view", "--port", 0)
        address = announced(process)
        line = next(line for line in process.stderr if "waiting for a browser" in line or "playing" in line)
        assert "waiting for a browser" in line
        page = new_page(browser)
        page.goto(address)
        wait_until_live(page)
        wait_for_text(page, "#pace", "Hz, latency")
        wait_for_text(page, "#people tbody", "standing")
        wait_for_text(page, "aside", "No fault was found")
        page.locator("#right-camera").wait_for()

        # Ctrl-C
        graph.interrupt(process)
        wait_until_not_live(page, "Stopped", "The run has ended")

        # The tab picks up the next run, and forgets the first.
        port = address.rpartition(":")[2]
        process = graph.bringup("--source", f"topic://{DRIVER.name}", "--height", 1, "--view", "--port", port)
        wait_until_not_live(page, "No radar", f"Start the driver that publishes {DRIVER.name}")
        assert panels(page) == []

        # The default model cannot serve this radar, and that is not the same as an empty room.
        driver = graph.publisher(DRIVER)
        graph.until(driver.is_heard)
        with sending_flat_points(driver):
            wait_for_text(page, "#notice", "it measures no elevation")
            wait_until_live(page)
            assert page.locator("#notice strong").inner_text() == "No model"
            assert panels(page) == ["Data", "From above"]
            assert not is_faded(page)

        # A silent radar
        wait_until_not_live(page, "No radar", "No frame has come for")

        # A hang, and a kill
        process.send_signal(signal.SIGSTOP)
        wait_until_not_live(page, "Stopped", "has not answered")
        process.send_signal(signal.SIGCONT)
        with sending_flat_points(driver):
            wait_until_live(page)
            graph.kill(process)
            wait_until_not_live(page, "Stopped", "no longer running")
