"""`dca1000://ADDRESS`: a single-chip board, live."""

import contextlib
import errno
import ipaddress
import re
import select
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Generator
from pathlib import Path

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import AdcFrame, Header
from rtpose_core.progress import note
from rtpose_core.rig.rig import Rig
from rtpose_driver.sources.live import TICK_S, LiveSource, bandwidth_problem
from rtpose_driver.ti.dca1000 import receiver
from rtpose_driver.ti.dca1000.board import Board, read_profile
from rtpose_driver.ti.dca1000.control import Address, Command, Control
from rtpose_driver.ti.profiles.cfg import read_cfg
from rtpose_driver.ti.profiles.commands import Commands
from rtpose_driver.ti.serial import console

SCHEME = "dca1000://"
LOCATION = re.compile(r"dca1000://([\d.]+)(?::(\d{1,5}))?/?(?:\?data_port=(\d{1,5}))?", re.ASCII)
LINK_BITS_PER_S = 700e6
BUFFER_BYTES, LEAST_BUFFER_BYTES = 2**26, 2**22
BUFFER_FIX = f"sudo sysctl -w net.core.rmem_max={BUFFER_BYTES}"
SILENCE_S, SILENT_FRAMES = 1.0, 3


def read_address(location: str) -> Address:
    with contextlib.suppress(ValueError):
        if match := LOCATION.fullmatch(location):
            card, usual = ipaddress.IPv4Address(match[1]), Address("")
            ports = int(match[2] or usual.command_port), int(match[3] or usual.data_port)
            if not (card.is_unspecified or card.is_multicast) and all(0 < port < 2**16 for port in ports):
                return Address(str(card), *ports)
    raise InputError(f"{location} must be {SCHEME}ADDRESS, with the card's IPv4 address; there is no default")


def receive_buffer_bytes(data: socket.socket) -> int:
    """Ask for a large buffer, and return what the system grants."""
    with contextlib.suppress(OSError):  # macOS refuses where Linux silently grants less
        data.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
    return data.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)


class Dca1000Stream(LiveSource):
    def __init__(
        self, location: str, rig: Rig | None, calibration: str | None, profile: Path | None, port: str | None
    ) -> None:
        self._address, self._port = read_address(location), port
        if port and not (profile and profile.suffix.lower() != ".json"):
            raise InputError("--serial-port needs --profile with the .cfg file to send")
        found = None if profile is None else read_cfg(profile, must_stream=True) if port else read_profile(profile)
        self._script = console.Script(Commands(profile)) if port and profile else None
        self._board = Board(location, rig, found, calibration, "pass --profile with the board's .cfg file")
        super().__init__(location, self._board.rig, self._board.info)
        self.advice = "check the LVDS cable and the card's switches" if port else "start the radar now"
        self._silence_s = max(SILENCE_S, SILENT_FRAMES * self._board.info.radar.frame_period_s)
        self._heard_s = 0.0

    def prepare_to_play(self) -> None:
        radar = self._board.info.radar
        useful_bits_per_s = LINK_BITS_PER_S * radar.frame_bytes / self._board.frame_bytes
        if problem := bandwidth_problem(radar, useful_bits_per_s, "the card sends"):
            raise InputError(problem)

    def frames(self) -> Generator[AdcFrame | None, None, None]:
        with contextlib.ExitStack() as stack:
            commands, data = self._sockets(stack)
            process, control, stop = self._receiver(stack, data), Control(self._address, commands), threading.Event()
            stack.callback(self._stop, control)
            self._start(control)
            (watchdog := threading.Thread(target=self._watch, args=[control, stop], daemon=True)).start()
            stack.callback(watchdog.join)
            stack.callback(stop.set)
            assert process.stdout
            expected = 0
            while True:
                if not select.select([process.stdout], [], [], TICK_S)[0]:
                    yield None
                    continue
                number, stamp_ns, complete = receiver.RECORD.unpack(self._read(process, receiver.RECORD.size))
                samples = self._board.samples(self._read(process, self._board.frame_bytes))
                self.lost, expected, self._heard_s = self.lost + number - expected, number + 1, time.monotonic()
                yield AdcFrame(Header(stamp_ns), number, samples, complete)

    def _sockets(self, stack: contextlib.ExitStack) -> tuple[socket.socket, socket.socket]:
        """Bound only to the interface that leads to the card."""
        card, command_port, data_port = self._address
        route, commands, data = (stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(3))
        try:
            route.connect((card, command_port))  # this sends nothing
            host = route.getsockname()[0]
            commands.bind((host, 0 if host == card else command_port))  # an emulator on this host holds that port
            data.bind((host, data_port))
        except OSError as error:
            busy = error.errno == errno.EADDRINUSE
            advice = "end the other program that listens to the card" if busy else "check this computer's address"
            raise InputError(f"{self.name}: {error.strerror}; {advice}") from None
        if (granted := receive_buffer_bytes(data)) < LEAST_BUFFER_BYTES:
            note(f"The socket's buffer is only {granted:,} bytes, so packets may be lost. Run `{BUFFER_FIX}`.")
        return commands, data

    def _receiver(self, stack: contextlib.ExitStack, data: socket.socket) -> "subprocess.Popen[bytes]":
        arguments = data.fileno(), self._address.card, self._board.frame_bytes, self._silence_s
        # In a session of its own, Ctrl-C leaves its end to us.
        process = subprocess.Popen(
            [sys.executable, "-m", receiver.__name__, *map(str, arguments)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[data.fileno()],
            start_new_session=True,
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        self._read(process, len(receiver.READY))
        return process

    def _read(self, process: "subprocess.Popen[bytes]", size: int) -> bytes:
        assert process.stdout
        assert process.stderr
        parts = []
        while size:
            if not (part := process.stdout.read(size)):
                raise InputError(f"{self.name}: {process.stderr.read().decode().strip() or 'the receiver was killed'}")
            parts.append(part)
            size -= len(part)
        return b"".join(parts)

    def _start(self, control: Control) -> None:
        lanes = self._board.card.lanes
        if self._port and self._script:
            # The firmware halts if channelCfg, adcCfg or lowPower differ from the first profile since its reset.
            control.reset_radar()
            with console.opened_port(self._port) as port:
                console.configure(port, self._script)
                control.record(lanes)
                console.send(port, self._script.start)
        else:
            control.record(lanes)
        self._heard_s = time.monotonic()

    def _stop(self, control: Control) -> None:
        if self._port and self._script:
            # The port may be why we are stopping.
            with contextlib.suppress(InputError), console.opened_port(self._port) as port:
                console.send(port, self._script.stop)
        control.status(Command.STOP)

    def _watch(self, control: Control, stop: threading.Event) -> None:
        """Sets a silent card up again. That restarts its count, so it is the last resort if the radar is not ours."""
        was_gone = False
        while not stop.wait(self._silence_s):
            if time.monotonic() - self._heard_s < 2 * self._silence_s:
                was_gone = False
            elif control.status(Command.ALIVE) is None:
                was_gone = True
            elif was_gone or self._port or control.status(Command.START):
                if stop.wait(self._silence_s) or time.monotonic() - self._heard_s < self._silence_s:
                    continue
                note(f"{self.name} is silent, so it is being set up again.")
                try:
                    self._start(control)
                    was_gone = False
                except InputError as error:
                    note(f"That failed, and will be tried again: {error}.")
