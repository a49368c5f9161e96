"""The card's commands, over UDP."""

import socket
import struct
import time
from enum import IntEnum
from typing import NamedTuple

from rtpose_core.errors import InputError

USUAL_COMMAND_PORT = 4096
USUAL_DATA_PORT = 4098

START_MARK = 0xA55A
END_MARK = 0xEEAA
REPLY = struct.Struct("<HHHH")
"""The start mark, the command that is answered, its status, and the end mark."""
MAX_REPLY_BYTES = 2048
SUCCESS = 0
REPLY_S = 0.3
TRIES = 10
"""After it is configured, the card ignores commands for a moment, so each is sent again until it is answered."""
BOOT_S = 1.0

# The arguments of CONFIGURE.
RAW_MODE = 1
LANE_CODES = {4: 1, 2: 2}
CAPTURE = 1
ETHERNET = 2
SIXTEEN_BITS = 3
TIMER_S = 30

# The arguments of PACKETS.
PACKET_BYTES = 1470
PACKET_DELAY_US = 5
TICKS_PER_US = 125


class Command(IntEnum):
    """The codes of the card's commands."""

    RESET = 1
    RESET_RADAR = 2
    CONFIGURE = 3
    START = 5
    STOP = 6
    ALIVE = 9
    PACKETS = 11


class Address(NamedTuple):
    """The card's IPv4 address, the port at which it takes commands, and our port to which it sends samples."""

    card: str
    command_port: int = USUAL_COMMAND_PORT
    data_port: int = USUAL_DATA_PORT


class Control:
    """Sends commands to one card."""

    def __init__(self, address: Address, command_socket: socket.socket) -> None:
        """The socket must not be connected, because replies come from another port than commands go to."""
        self._address = address
        self._socket = command_socket

    def status(self, command: Command, payload: bytes = b"", tries: int = 1) -> int | None:
        """Send a command, and return the status with which the card answers, or None if it does not answer."""
        request = struct.pack("<HHH", START_MARK, command, len(payload)) + payload + struct.pack("<H", END_MARK)
        for _ in range(tries):
            deadline_s = time.monotonic() + REPLY_S
            try:
                self._socket.sendto(request, (self._address.card, self._address.command_port))
                return self._await_reply(command, deadline_s)
            except OSError:  # a timeout, or a cable that is out
                time.sleep(max(deadline_s - time.monotonic(), 0))
        return None

    def reset_radar(self) -> None:
        """Reboot the board in front of the card. If the card does not answer, `record` will report that."""
        if self.status(Command.RESET_RADAR) == SUCCESS:
            time.sleep(BOOT_S)

    def record(self, lanes: int) -> None:
        """Set the card up and start it. It counts bytes from this moment, so the radar must start afterwards."""
        self._require(Command.ALIVE)
        self._require(Command.RESET)
        self._require(Command.CONFIGURE, bytes([RAW_MODE, LANE_CODES[lanes], CAPTURE, ETHERNET, SIXTEEN_BITS, TIMER_S]))
        self._require(Command.PACKETS, struct.pack("<HHH", PACKET_BYTES, PACKET_DELAY_US * TICKS_PER_US, 0))
        self._require(Command.START)

    def _require(self, command: Command, payload: bytes = b"") -> None:
        """Send a command that must succeed."""
        card = self._address.card
        status = self.status(command, payload, TRIES)
        if status is None:
            raise InputError(
                f"no DCA1000 at {card} answers the command {command.name}. Check its power and cable, and that "
                f"this computer has the address that the card sends to; it has {self._socket.getsockname()[0]}"
            )
        if status != SUCCESS:
            raise InputError(f"the DCA1000 at {card} refused the command {command.name}, with status {status}")

    def _await_reply(self, command: Command, deadline_s: float) -> int:
        """The status in the reply to this command. Messages that the card sends unasked are passed over."""
        while True:
            left_s = deadline_s - time.monotonic()
            if left_s <= 0:
                raise TimeoutError
            self._socket.settimeout(left_s)
            reply, (sender, _) = self._socket.recvfrom(MAX_REPLY_BYTES)
            if sender == self._address.card and len(reply) == REPLY.size:
                start, answered, status, end = REPLY.unpack(reply)
                if start == START_MARK and answered == command and end == END_MARK:
                    return status
