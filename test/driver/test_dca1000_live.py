"""Against an emulated card on loopback, and an emulated board on a pseudo-terminal."""

import os
import pty
import select
import socket
import struct
import threading
import time
import tty
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from xwr.capture import defines, types

from rtpose_core.errors import InputError
from rtpose_driver.sources.live import dca1000
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.ti.dca1000 import control
from support.boards import profile, taken, udp_payloads
from support.dca1000_card import START, STOP, Card, on_the_wire, packets

FRAMES = np.random.default_rng(0).integers(-900, 900, (8, 8, 3, 4, 64, 2), np.int16)
BURSTS = list(packets(on_the_wire(frame, 2, "qi") for frame in FRAMES))


@pytest.fixture(autouse=True)
def impatient(rtpose, monkeypatch):
    monkeypatch.setattr(control, "REPLY_S", 0.05)
    monkeypatch.setattr(control, "BOOT_S", 0)
    monkeypatch.setattr(dca1000, "SILENCE_S", 0.3)


def stream(location, port=None, edit=("", ""), **changes):
    Path("board.cfg").write_text(profile(**changes).replace(*edit))
    return SourceSpec(location=location, rig="awr1843boost", profile="board.cfg").live(follow=False, serial_port=port)


def test_the_handshake_is_the_known_one_and_frames_are_stamped_as_they_come():
    with closing(Card(lambda card: card.send(BURSTS, 0.05))) as card:
        started_ns = time.time_ns()
        with closing(stream(card.location).frames()) as frames:
            found = taken(frames, 8)
    np.testing.assert_array_equal([frame.samples for frame in found], FRAMES)
    assert started_ns < found[0].header.stamp_ns < found[-1].header.stamp_ns - 0.2e9 < time.time_ns()
    settings = defines.Log.RAW_MODE, defines.LVDS.TWO_LANE, defines.DataTransfer.CAPTURE, defines.DataCapture.ETH_STREAM
    assert list(dict(card.heard).items()) == [
        (types.Command.SYSTEM_ALIVENESS.value, b""),
        (types.Command.RESET_FPGA.value, b""),
        (types.Command.CONFIG_FPGA.value, bytes([*(setting.value for setting in settings), 3, 30])),
        (types.Command.CONFIG_RECORD.value, struct.pack("<HHH", 1470, 625, 0)),
        (START, b""),
        (STOP, b""),
    ]


def test_the_real_cards_replies_are_matched_to_their_commands(data):
    with socket.socket(type=socket.SOCK_DGRAM) as host, socket.socket(type=socket.SOCK_DGRAM) as card:
        host.bind(("127.0.0.1", 0))
        card.bind(("127.0.0.1", 0))
        for reply in udp_payloads(data / "dca1000" / "test_cmd.pcap"):
            card.sendto(reply, host.getsockname())
        commands = control.Control(control.Address(*card.getsockname()), host)
        read_fpga_version = 14
        assert commands.status(control.Command.START) == 0
        assert commands.status(control.Command.ALIVE) == 0
        assert commands.status(read_fpga_version) == 0x402
        assert commands.status(control.Command.RESET) is None


def test_a_damaged_frame_is_flagged_a_missing_one_is_counted_and_the_next_is_right():
    bursts = [list(burst) for burst in BURSTS]
    del bursts[1][5]
    bursts[2] = bursts[2][::-1] + bursts[2][:3]  # reordered and repeated, which does no harm
    del bursts[3][1:]
    bursts[4].clear()
    del bursts[5][:2]
    with closing(Card(lambda card: card.send(bursts, 0.02))) as card:
        source = stream(card.location)
        with closing(source.frames()) as frames:
            found = taken(frames, 7)
    assert ([frame.number for frame in found if not frame.complete], source.lost) == ([1, 3, 5], 1)
    np.testing.assert_array_equal([frame.samples for frame in found if frame.complete], FRAMES[[0, 2, 6, 7]])


def test_a_card_that_loses_power_is_set_up_again():
    with closing(Card(lambda card: card.send(BURSTS, 0.02))) as card, closing(stream(card.location).frames()) as frames:
        found = taken(frames, 8)
        card.powered = False
        time.sleep(1.3)
        card.powered = True
        found += taken(frames, 8)
    assert [frame.number for frame in found] == list(range(16))
    np.testing.assert_array_equal([frame.samples for frame in found], [*FRAMES, *FRAMES])
    assert [code for code, _ in card.heard].count(control.Command.CONFIGURE) == 2


def test_a_card_that_is_absent_or_refuses_is_named():
    with closing(Card()) as card:
        card.refused = control.Command.CONFIGURE
        with pytest.raises(InputError, match="refused the command CONFIGURE"):
            next(stream(card.location).frames())
        card.powered = False
        with pytest.raises(InputError, match=f"no DCA1000 at {card.address}"):
            next(stream(card.location).frames())


def test_frames_of_another_size_end_the_run():
    bursts = list(packets([bytes(40_000)] * 200))
    with (
        closing(Card(lambda card: card.send(bursts, 0.04))) as card,
        pytest.raises(InputError, match="check the profile"),
        closing(stream(card.location).frames()) as frames,
    ):
        taken(frames, 1000)


@pytest.mark.parametrize("location", ["dca1000://", "dca1000://radar", "dca1000://127.0.0.2:70000"])
def test_there_is_no_default_address(location):
    with pytest.raises(InputError, match="no default"):
        stream(location)


def test_a_chirp_beyond_the_cards_link_is_refused_with_what_would_fit():
    fast = "77 40 6 60 0 0 65 1 256 5000", "77 5 4 25 0 0 65 1 256 12500"
    source = stream("dca1000://127.0.0.2", None, fast, samples=256, loops=64, last_chirp=0, period_ms=2.5)
    with pytest.raises(InputError, match=r"839 Mbit/s.* 32 loops instead of 64"):
        source.prepare_to_play()


def test_offline_commands_say_how_to_record_a_card(rtpose):
    assert "--record" in rtpose.refuses("points", "dca1000://127.0.0.2", "--rig", "awr1843boost", "--out", "p.csv")


class Console:
    """The demo firmware: it echoes a line, answers, and prompts."""

    def __init__(self, log, on_start=lambda: None, refuses=b"nothing"):
        self._ours, self._theirs = pty.openpty()
        tty.setraw(self._theirs)
        self.port = os.ttyname(self._theirs)
        self._open = True
        self._thread = threading.Thread(target=self._serve, args=[log, on_start, refuses])
        self._thread.start()

    def _serve(self, log, on_start, refuses):
        while self._open:
            if select.select([self._ours], [], [], 0.05)[0]:
                line = os.read(self._ours, 1000).strip()
                log.append(line)
                answer = b"Error -1" if line.startswith(refuses) else b"Done"
                if line == b"sensorStop":
                    answer = b"Ignored: Sensor is already stopped\r\n" + answer
                os.write(self._ours, line + b"\n\r" + answer + b"\r\n\rmmwDemo:/>")
                if line == b"sensorStart":
                    on_start()

    def close(self):
        self._open = False
        self._thread.join()
        os.close(self._ours)
        os.close(self._theirs)


def test_the_profile_is_sent_and_the_radar_starts_only_once_the_card_records():
    with (
        closing(Card()) as card,
        closing(Console(card.heard, lambda: card.send(BURSTS, 0.01))) as console,
        closing(stream(card.location, console.port).frames()) as frames,
    ):
        assert len(taken(frames, 8)) == 8
    lines = [entry.decode() for entry in card.heard if isinstance(entry, bytes)]
    assert lines == [*profile().splitlines()[1:], "sensorStop"]
    assert card.heard[0] == (types.Command.RESET_AR_DEV.value, b"")
    assert card.heard.index((START, b"")) + 1 == card.heard.index(b"sensorStart")


def test_a_line_that_the_board_refuses_or_a_missing_port_is_named():
    with closing(Card()) as card, closing(Console([], refuses=b"frameCfg")) as console:
        with pytest.raises(InputError, match=r"refused `frameCfg 0 2 .*Error -1"):
            next(stream(card.location, console.port).frames())
        with pytest.raises(InputError, match="serial port absent cannot be used"):
            next(stream(card.location, "absent").frames())
