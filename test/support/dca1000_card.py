"""An emulated DCA1000 on loopback, written from the protocol alone."""

import socket
import struct
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import count

import numpy as np

PAYLOAD_BYTES = 1456
START_MARK = 0xA55A
END_MARK = 0xEEAA
START = 5
STOP = 6
UNASKED_STATUS = 10
_HOSTS = count(2)


def on_the_wire(samples: np.ndarray, lanes: int, order: str) -> bytes:
    """Samples with the axes (..., receiver, sample, I and Q), as the card sends them."""
    pairs = samples[..., ::-1] if order == "qi" else samples
    if lanes == 4:
        return np.moveaxis(pairs, -3, -1).astype("<i2").tobytes()
    return pairs.reshape(-1, 2, 2).swapaxes(1, 2).astype("<i2").tobytes()


def packets(frames: Iterable[bytes]) -> Iterator[list[bytes]]:
    """For each frame, the full packets that it lets the card send. A last burst holds the short one that is left."""
    held = b""
    offset = 0
    for frame in frames:
        held += frame
        size = len(held) // PAYLOAD_BYTES * PAYLOAD_BYTES
        yield _burst(held[:size], offset)
        held = held[size:]
        offset += size
    yield _burst(held, offset)


def _burst(data: bytes, first_offset: int) -> list[bytes]:
    burst = []
    for start in range(0, len(data), PAYLOAD_BYTES):
        offset = first_offset + start
        sequence_number = offset // PAYLOAD_BYTES + 1
        header = sequence_number.to_bytes(4, "little") + offset.to_bytes(6, "little")
        burst.append(header + data[start : start + PAYLOAD_BYTES])
    return burst


def _bound_socket(address: str) -> socket.socket:
    bound = socket.socket(type=socket.SOCK_DGRAM)
    bound.bind((address, 0))
    return bound


class Card:
    """Like the real one, it answers from another port than it listens on, and sends its status unasked."""

    def __init__(self, on_start: Callable[["Card"], None] = lambda _: None) -> None:
        """`on_start` runs on a thread of its own, each time that the card is told to record."""
        self.address = f"127.0.0.{next(_HOSTS)}"
        self._commands = _bound_socket(self.address)
        self._sender = _bound_socket(self.address)
        with _bound_socket("127.0.0.1") as probe:
            self._data_port = probe.getsockname()[1]
        self.location = f"dca1000://{self.address}:{self._commands.getsockname()[1]}?data_port={self._data_port}"
        self.heard: list[tuple[int, bytes]] = []
        """Each command's code and payload."""
        self.powered = True
        self.refused = 0
        """The code of a command that it answers with a failure."""
        self._on_start = on_start
        self._closed = False
        self._commands.settimeout(0.05)
        self._threads = [threading.Thread(target=self._serve)]
        self._threads[0].start()

    def _serve(self) -> None:
        while not self._closed:
            try:
                request, host = self._commands.recvfrom(2048)
            except TimeoutError:
                continue
            start, code, size = struct.unpack_from("<HHH", request)
            payload = request[6:-2]
            end = int.from_bytes(request[-2:], "little")
            if not self.powered or start != START_MARK or size != len(payload) or end != END_MARK:
                continue
            self.heard.append((code, payload))
            status = 1 if code == self.refused else 0
            self._sender.sendto(struct.pack("<HHHH", START_MARK, UNASKED_STATUS, 0x100, END_MARK), host)
            self._sender.sendto(struct.pack("<HHHH", START_MARK, code, status, END_MARK), host)
            if code == START:
                self._threads.append(threading.Thread(target=self._on_start, args=[self]))
                self._threads[-1].start()

    def send(self, bursts: Iterable[Iterable[bytes]], period_s: float) -> None:
        started_s = time.monotonic()
        for index, burst in enumerate(bursts):
            if self._closed:
                return
            time.sleep(max(started_s + index * period_s - time.monotonic(), 0))
            for packet in burst:
                self._sender.sendto(packet, ("127.0.0.1", self._data_port))

    def close(self) -> None:
        self._closed = True
        for thread in self._threads:
            thread.join()
        self._commands.close()
        self._sender.close()
