"""Starts the receiver in a process of its own, and reads the frames that it writes."""

import select
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from rtpose_core.errors import InputError
from rtpose_driver.ti.dca1000 import receiver


class ReceivedFrame(NamedTuple):
    """A frame's bytes, as the card sent them."""

    number: int
    stamp_ns: int
    complete: bool
    data: bytes


class ReceiverProcess:
    """Our end of the pipes to a running receiver. `running_receiver` makes one."""

    def __init__(self, process: "subprocess.Popen[bytes]", frame_bytes: int, source_name: str) -> None:
        assert process.stdout
        assert process.stderr
        self._output = process.stdout
        self._errors = process.stderr
        self._frame_bytes = frame_bytes
        self._source_name = source_name

    def wait_until_ready(self) -> None:
        self._read(len(receiver.READY))

    def next_frame(self, timeout_s: float) -> ReceivedFrame | None:
        """The next frame, or None if none comes in this time."""
        readable, _, _ = select.select([self._output], [], [], timeout_s)
        if not readable:
            return None
        number, stamp_ns, complete = receiver.RECORD.unpack(self._read(receiver.RECORD.size))
        return ReceivedFrame(number, stamp_ns, complete, self._read(self._frame_bytes))

    def _read(self, size: int) -> bytes:
        parts = []
        while size > 0:
            part = self._output.read(size)
            if not part:
                reason = self._errors.read().decode().strip() or "the receiver was killed"
                raise InputError(f"{self._source_name}: {reason}")
            parts.append(part)
            size -= len(part)
        return b"".join(parts)


@contextmanager
def running_receiver(
    data_socket: socket.socket, card_address: str, frame_bytes: int, silence_s: float, source_name: str
) -> Iterator[ReceiverProcess]:
    """A receiver that is ready for the card's first packet. It is killed when the context ends."""
    arguments = [str(data_socket.fileno()), card_address, str(frame_bytes), str(silence_s)]
    with subprocess.Popen(
        [sys.executable, "-m", receiver.__name__, *arguments],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        pass_fds=[data_socket.fileno()],
        start_new_session=True,  # so that Ctrl-C does not reach it, and we decide when it ends
    ) as process:
        try:
            running = ReceiverProcess(process, frame_bytes, source_name)
            running.wait_until_ready()
            yield running
        finally:
            process.kill()
