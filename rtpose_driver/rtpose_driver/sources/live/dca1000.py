"""`dca1000://ADDRESS`: a single-chip board behind a DCA1000 capture card, live.

The receiver of the library xwr is not used, because it drops reordered packets and does not survive a restart of the
card. The tests check our sample order, antennas and command codes against xwr.
"""

import errno
import ipaddress
import re
import socket
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from functools import partial

from rtpose_core.compute.background import running_in_background
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import AdcFrame, Header
from rtpose_core.graph.socket_buffers import enlarge_receive_buffer, small_buffer_warning
from rtpose_core.progress import note
from rtpose_driver.sources.live_source import TICK_S, LiveSource, bandwidth_problem
from rtpose_driver.sources.radar_options import RadarOptions
from rtpose_driver.ti.dca1000.board import Board
from rtpose_driver.ti.dca1000.control import SUCCESS, USUAL_COMMAND_PORT, USUAL_DATA_PORT, Address, Command, Control
from rtpose_driver.ti.dca1000.receiver_process import ReceiverProcess, running_receiver
from rtpose_driver.ti.profiles.cfg import read_cfg
from rtpose_driver.ti.profiles.commands import Commands
from rtpose_driver.ti.profiles.profile import Profile
from rtpose_driver.ti.profiles.reading import read_profile
from rtpose_driver.ti.serial import console

SCHEME = "dca1000://"
LOCATION = re.compile(
    r"dca1000://(?P<card>[\d.]+)(:(?P<command_port>\d{1,5}))?/?(\?data_port=(?P<data_port>\d{1,5}))?", re.ASCII
)
PORTS = range(1, 2**16)
LINK_BITS_PER_S = 700e6
SILENCE_S = 1.0
SILENT_FRAMES = 3
"""The card counts as silent after the longer of these two."""


def read_address(location: str) -> Address:
    """From `dca1000://ADDRESS[:COMMAND_PORT][?data_port=PORT]`."""
    error = InputError(f"{location} must be {SCHEME}ADDRESS, with the card's IPv4 address; there is no default")
    match = LOCATION.fullmatch(location)
    if match is None:
        raise error
    try:
        card = ipaddress.IPv4Address(match["card"])
    except ValueError:
        raise error from None
    command_port = int(match["command_port"] or USUAL_COMMAND_PORT)
    data_port = int(match["data_port"] or USUAL_DATA_PORT)
    if card.is_unspecified or card.is_multicast or command_port not in PORTS or data_port not in PORTS:
        raise error
    return Address(str(card), command_port, data_port)


class Dca1000Stream(LiveSource):
    """It always sets the card up. With a serial port it also starts the radar, which otherwise the user must do."""

    def __init__(self, location: str, options: RadarOptions) -> None:
        self._address = read_address(location)
        self._serial_port = options.serial_port
        self._script: console.Script | None = None
        profile: Profile | None
        if self._serial_port:
            cfg_path = console.cfg_to_send(options.profile)
            profile = read_cfg(cfg_path, must_stream=True)
            self._script = console.Script(Commands(cfg_path))
            self.advice = "check the LVDS cable and the card's switches"
        else:
            profile = read_profile(options.profile) if options.profile else None
            self.advice = "start the radar now"
        profile_advice = "pass --profile with the board's .cfg file"
        self._board = Board(location, options.rig, profile, options.calibration, profile_advice)
        super().__init__(location, self._board.rig, self._board.info)
        self._silence_s = max(SILENCE_S, SILENT_FRAMES * self.info.radar.frame_period_s)
        self._last_heard_s = 0.0

    def prepare_to_play(self) -> None:
        radar = self._board.info.radar
        # An image band takes half of the link, and is thrown away.
        useful_bits_per_s = LINK_BITS_PER_S * radar.frame_bytes / self._board.frame_bytes
        problem = bandwidth_problem(radar, useful_bits_per_s, "the card sends")
        if problem:
            raise InputError(problem)

    def frames(self) -> Generator[AdcFrame | None, None, None]:
        with ExitStack() as stack:
            command_socket, data_socket = self._open_sockets(stack)
            receiver = stack.enter_context(
                running_receiver(data_socket, self._address.card, self._board.frame_bytes, self._silence_s, self.name)
            )
            control = Control(self._address, command_socket)
            stack.callback(self._stop, control)
            self._start(control)
            stack.enter_context(running_in_background(partial(self._watch, control)))
            yield from self._received_frames(receiver)

    def _received_frames(self, receiver: ReceiverProcess) -> Iterator[AdcFrame | None]:
        expected_number = 0
        while True:
            frame = receiver.next_frame(timeout_s=TICK_S)
            if frame is None:
                yield None
                continue
            self._last_heard_s = time.monotonic()
            self.lost += frame.number - expected_number
            expected_number = frame.number + 1
            yield AdcFrame(Header(frame.stamp_ns), frame.number, self._board.samples(frame.data), frame.complete)

    def _open_sockets(self, stack: ExitStack) -> tuple[socket.socket, socket.socket]:
        """The sockets for commands and for data. They are bound only to the interface that leads to the card."""
        card, command_port, data_port = self._address
        command_socket = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        data_socket = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        try:
            with socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.connect((card, command_port))  # this sends nothing, and only chooses the interface
                host, _ = probe.getsockname()
            # An emulated card on this host holds the command port itself, so then any free one is taken.
            command_socket.bind((host, 0 if host == card else command_port))
            data_socket.bind((host, data_port))
        except OSError as error:
            is_taken = error.errno == errno.EADDRINUSE
            advice = "end the other program that listens to the card" if is_taken else "check this computer's address"
            raise InputError(f"{self.name}: {error.strerror}; {advice}") from None
        warning = small_buffer_warning(enlarge_receive_buffer(data_socket))
        if warning:
            note(warning)
        return command_socket, data_socket

    def _start(self, control: Control) -> None:
        lanes = self._board.card.lanes
        if self._serial_port and self._script:
            # The firmware halts if channelCfg, adcCfg or lowPower differ from the first profile since its reset.
            control.reset_radar()
            with console.opened_port(self._serial_port) as port:
                console.configure(port, self._script)
                control.record(lanes)
                console.send(port, self._script.start)
        else:
            control.record(lanes)
        self._last_heard_s = time.monotonic()

    def _stop(self, control: Control) -> None:
        if self._serial_port and self._script:
            # A failure is passed over, since a lost port may be the reason why we are stopping.
            with suppress(InputError), console.opened_port(self._serial_port) as port:
                console.send(port, self._script.stop)
        control.status(Command.STOP)

    def _watch(self, control: Control, stop: threading.Event) -> None:
        """Set a silent card up again, until `stop` is set.

        That restarts the card's count of bytes. So if the user runs the radar, who may only have paused it, this is
        done only after the card was unreachable, or if it refuses to go on recording.
        """
        was_unreachable = False
        while not stop.wait(self._silence_s):
            if self._silent_for_s() < 2 * self._silence_s:
                was_unreachable = False
            elif control.status(Command.ALIVE) is None:
                was_unreachable = True
            elif was_unreachable or self._serial_port or _refuses_to_record(control):
                # Frames get one more chance to come back by themselves.
                if stop.wait(self._silence_s) or self._silent_for_s() < self._silence_s:
                    continue
                note(f"{self.name} is silent, so it is being set up again.")
                try:
                    self._start(control)
                    was_unreachable = False
                except InputError as error:
                    note(f"That failed, and will be tried again: {error}.")

    def _silent_for_s(self) -> float:
        return time.monotonic() - self._last_heard_s


def _refuses_to_record(control: Control) -> bool:
    return control.status(Command.START) not in (SUCCESS, None)
