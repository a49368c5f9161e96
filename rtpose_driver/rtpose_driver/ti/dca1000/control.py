"""The card's commands, over UDP."""

import socket
import struct
import time
from enum import IntEnum
from typing import NamedTuple

from rtpose_core.errors import InputError

START_MARK, END_MARK = 0xA55A, 0xEEAA
REPLY = struct.Struct("<HHHH")
REPLY_S, TRIES = 0.3, 10
"""After it is configured, the card ignores commands for a moment."""
BOOT_S = 1.0
PACKET_BYTES, PACKET_DELAY_US, TICKS_PER_US = 1470, 5, 125
RAW_MODE, CAPTURE, ETHERNET, SIXTEEN_BITS, TIMER_S = 1, 1, 2, 3, 30
LANE_CODES = {4: 1, 2: 2}


class Command(IntEnum):
    RESET = 1
    RESET_RADAR = 2
    CONFIGURE = 3
    START = 5
    STOP = 6
    ALIVE = 9
    PACKETS = 11


class Address(NamedTuple):
    card: str
    command_port: int = 4096
    data_port: int = 4098


class Control:
    def __init__(self, address: Address, commands: socket.socket) -> None:
        """The socket must not be connected: replies come from another port than commands go to."""
        self._address, self._socket = address, commands

    def status(self, command: Command, payload: bytes = b"", tries: int = 1) -> int | None:
        """0 is success, and None no answer. Status messages that the card sends unasked are passed over."""
        request = struct.pack(f"<HHH{len(payload)}sH", START_MARK, command, len(payload), payload, END_MARK)
        for _ in range(tries):
            deadline_s = time.monotonic() + REPLY_S
            try:
                self._socket.sendto(request, self._address[:2])
                while (left_s := deadline_s - time.monotonic()) > 0:
                    self._socket.settimeout(left_s)
                    reply, (sender, _) = self._socket.recvfrom(2048)
                    if sender == self._address.card and len(reply) == REPLY.size:
                        start, answered, status, end = REPLY.unpack(reply)
                        if (start, answered, end) == (START_MARK, command, END_MARK):
                            return status
            except OSError:  # a timeout, or a cable that is out
                time.sleep(max(deadline_s - time.monotonic(), 0))
        return None

    def reset_radar(self) -> None:
        """Reboots the board in front of the card. A card that does not answer is named by `record`."""
        if self.status(Command.RESET_RADAR) == 0:
            time.sleep(BOOT_S)

    def record(self, lanes: int) -> None:
        """The card counts bytes from here, so the radar must start afterwards."""
        for command, payload in (
            (Command.ALIVE, b""),
            (Command.RESET, b""),
            (Command.CONFIGURE, bytes([RAW_MODE, LANE_CODES[lanes], CAPTURE, ETHERNET, SIXTEEN_BITS, TIMER_S])),
            (Command.PACKETS, struct.pack("<HHH", PACKET_BYTES, PACKET_DELAY_US * TICKS_PER_US, 0)),
            (Command.START, b""),
        ):
            card, status = self._address.card, self.status(command, payload, TRIES)
            if status is None:
                raise InputError(
                    f"no DCA1000 at {card} answers the command {command.name}. Check its power and cable, and that "
                    f"this computer has the address that the card sends to; it has {self._socket.getsockname()[0]}"
                )
            if status:
                raise InputError(f"the DCA1000 at {card} refused the command {command.name}, with status {status}")
