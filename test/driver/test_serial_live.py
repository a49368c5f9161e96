"""Against an emulated board on pseudo-terminals."""

import termios
from contextlib import closing

import numpy as np
import pytest

from rtpose_core.errors import InputError
from rtpose_driver.sources.live import serial_port
from rtpose_driver.sources.radar_options import RadarOptions
from rtpose_driver.ti.serial import console
from rtpose_driver.ti.serial.frame_clock import FrameClock
from support.boards import taken
from support.serial_boards import (
    Board,
    demo_packets,
    demo_profile,
    low_power_packet,
    low_power_profile,
    standard_packet,
)

TABLES = np.random.default_rng(0).uniform([1, -2, -1, -2, 10], [6, 2, 1, 2, 30], (6, 4, 5))
PACKETS = demo_packets(TABLES)
PERIOD_NS = 10**8


@pytest.fixture
def stream(tmp_path, monkeypatch):
    monkeypatch.setattr(serial_port, "RETRY_S", 0.05)

    def made(board, profile=demo_profile(20), *, configures=True):  # noqa: B008
        (tmp_path / "board.cfg").write_text(profile)
        options = RadarOptions(profile=tmp_path / "board.cfg", serial_port=board.command_port if configures else None)
        return serial_port.SerialStream(board.location, options)

    return made


def test_a_board_is_configured_read_and_stopped_and_its_losses_are_counted(tmp_path, stream):
    with closing(Board(tmp_path, [*PACKETS[:2], PACKETS[2][:70], *PACKETS[4:]], 0.02, prompt=b"CLI:/>")) as board:
        source = stream(board)
        with closing(source.frames()) as frames:
            found = taken(frames, 4)
    assert ([frame.number for frame in found], source.lost) == ([0, 1, 4, 5], 2)
    np.testing.assert_allclose([frame.points.table for frame in found], TABLES[[0, 1, 4, 5]], atol=0.06)
    assert np.diff([frame.header.stamp_ns for frame in found]) == pytest.approx([20e6, 60e6, 20e6], rel=0.01)
    assert board.heard == [*demo_profile(20).splitlines()[1:], "sensorStop"]


def test_a_low_power_board_takes_commands_and_sends_points_on_one_port(tmp_path, stream):
    packets = [low_power_packet(counter, table) for counter, table in enumerate(TABLES)]
    with closing(Board(tmp_path, packets, 0.001, one_port=True)) as board:
        with closing(stream(board, low_power_profile(20)).frames()) as frames:
            np.testing.assert_allclose([frame.points.table for frame in taken(frames, 6)], TABLES, atol=0.13)
        assert board.heard == [*low_power_profile(20).splitlines(), "sensorStop 0"]
        assert "this firmware uses two ports" in stream(board).advice


def test_a_running_board_is_only_listened_to_and_its_baud_rate_is_found(tmp_path, stream, monkeypatch):
    monkeypatch.setattr(serial_port, "SEARCH_S", 0.1)
    with closing(Board(tmp_path, PACKETS * 500, 0.01)) as board:
        board.data_baud = termios.B115200
        board.start()
        with closing(stream(board, configures=False).frames()) as frames:
            assert len(taken(frames, 3)) == 3
    assert board.heard == []


def test_a_board_that_is_unplugged_and_plugged_in_is_configured_again(tmp_path, stream):
    with closing(Board(tmp_path, PACKETS, 0.02)) as board, closing(stream(board).frames()) as frames:
        found = taken(frames, 6)
        board.close()
        assert [next(frames) for _ in range(4)] == [None] * 4
        board.plug()
        found += taken(frames, 6)
    assert [frame.number for frame in found] == list(range(12))
    assert (np.diff([frame.header.stamp_ns for frame in found]) > 0).all()
    assert board.heard.count("sensorStart") == 2


def test_a_board_that_falls_silent_is_configured_again(tmp_path, stream, monkeypatch):
    monkeypatch.setattr(serial_port, "SILENCE_S", 0.3)
    with closing(Board(tmp_path, PACKETS[:2], 0.02)) as board, closing(stream(board).frames()) as frames:
        assert len(taken(frames, 4)) == 4


@pytest.mark.parametrize(
    ("command", "answer", "cause"),
    [
        ("guiMonitor", b"'guiMonitor' is not recognized as a CLI command\nmmwDemo:/>", "refused `guiMonitor"),
        ("sensorStart", b"Exception: ./mss/mmw_cli.c, line 288.\n", r"halted.*channelCfg.*reset button"),
    ],
)
def test_a_board_that_refuses_or_halts_is_named(tmp_path, stream, command, answer, cause):
    with closing(Board(tmp_path, PACKETS)) as board:
        board.answers[command] = answer
        with pytest.raises(InputError, match=cause):
            next(stream(board).frames())


def test_a_mute_board_a_missing_port_and_an_unknown_firmware_are_named(tmp_path, stream, monkeypatch):
    with closing(Board(tmp_path, [standard_packet(n, 0, [(7777, bytes(8))]) for n in range(30)], 0.001)) as board:
        with pytest.raises(InputError, match="unknown firmware"):
            taken(stream(board).frames(), 100)
        monkeypatch.setattr(console, "ANSWER_S", 0.2)
        board.answers["sensorStop"] = b""
        with pytest.raises(InputError, match="did not answer `sensorStop`"):
            next(stream(board).frames())
    with pytest.raises(InputError, match="ttyACM1 cannot be used"):
        next(stream(board).frames())


def stamps(counters, arrivals_ns):
    clock = FrameClock(PERIOD_NS)
    start_ns = 10**18
    stamps_ns = []
    for counter, arrived_ns in zip(counters, arrivals_ns, strict=True):
        (tick,) = clock.ticks([counter], start_ns + int(arrived_ns))
        stamps_ns.append(tick.stamp_ns - start_ns)
    return np.array(stamps_ns)


def test_stamps_do_not_jitter_and_follow_a_drifting_crystal():
    frames = np.arange(20_000)
    taken_ns = frames * PERIOD_NS * (1 + 1e-4)
    stamps_ns = stamps(frames.tolist(), taken_ns + np.random.default_rng(0).uniform(0, 30e6, len(frames)))
    assert (np.diff(stamps_ns[:1000]) == PERIOD_NS).all()
    assert np.abs(np.diff(stamps_ns) - PERIOD_NS).max() <= 1e5
    assert np.abs(stamps_ns - taken_ns).max() < 60e6


def test_stamps_pass_over_a_damaged_counter_and_catch_up_after_a_restart():
    periods = np.array([0, 1, 2, 3, 50, 51])
    assert (stamps([7, 8, 9 + 4096, 10, 1, 2], periods * PERIOD_NS) == periods * PERIOD_NS).all()
