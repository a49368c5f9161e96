"""`bringup --view` on an emulated serial board."""

import signal
from contextlib import closing
from pathlib import Path

import pytest

from support.browser import CHROMIUM, NO_BROWSER, announced, chromium, new_page
from support.live_view import legend, wait_for_text, wait_until_live, wait_until_not_live
from support.point_files import tables
from support.serial_boards import Board, demo_packets, demo_profile


@pytest.mark.skipif(not CHROMIUM, reason=NO_BROWSER)
def test_a_board_with_no_height_that_loses_frames_is_unplugged_and_comes_back(programs):
    packets = demo_packets(tables(3000))
    packets[5:8] = [b""] * 3
    Path("board.cfg").write_text(demo_profile())
    with closing(Board(Path(), packets)) as board, chromium() as browser:
        ports = "--source", board.location, "--serial-port", board.command_port, "--profile", "board.cfg"
        process = programs.bringup(*ports, "--view", "--port", 0)
        page = new_page(browser)
        page.goto(announced(process))
        wait_for_text(page, "#notice", "pass --height")
        wait_for_text(page, "#health", "3 frames were lost by the radar")
        wait_for_text(page, "#health", "The radar's height is not known")
        assert "Receding echo" in legend(page)

        board.close()
        wait_until_not_live(page, "No radar", "its cable")
        board.plug()
        wait_until_live(page)

        process.send_signal(signal.SIGSTOP)
        wait_until_not_live(page, "Stopped", "has not answered")
        page.wait_for_timeout(6000)  # the tab gives up its request, and must ask again
        process.send_signal(signal.SIGCONT)
        wait_until_live(page)
        programs.interrupt(process)
