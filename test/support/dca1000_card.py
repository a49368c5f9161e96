"""A DCA1000 on loopback, written from the protocol alone. The tests use it too."""

import socket
import struct
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import count

import numpy as np

PAYLOAD_BYTES = 1456
START, STOP = 5, 6
_HOSTS = count(2)


def on_the_wire(samples: np.ndarray, lanes: int, order: str) -> bytes:
    """(..., receiver, sample, I and Q) as the card sends it."""
    pairs = samples[..., :: -1 if order == "qi" else 1]
    if lanes == 4:
        return np.moveaxis(pairs, -3, -1).astype("<i2").tobytes()
    return pairs.reshape(-1, 2, 2).swapaxes(1, 2).astype("<i2").tobytes()


def packets(frames: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Those that each frame lets the card send, and at last the short one that is left."""
    held, sent = b"", 0

    def packed(data: bytes) -> list[bytes]:
        return [
            struct.pack("<IIH", (sent + at) // PAYLOAD_BYTES + 1, (sent + at) % 2**32, (sent + at) >> 32)
            + data[at : at + PAYLOAD_BYTES]
            for at in range(0, len(data), PAYLOAD_BYTES)
        ]

    for frame in frames:
        held += frame
        size = len(held) // PAYLOAD_BYTES * PAYLOAD_BYTES
        yield packed(held[:size])
        held, sent = held[size:], sent + size
    yield packed(held)


class Card:
    """As the real one, it answers from another port than it listens on, and sends status unasked."""

    def __init__(self, on_start: Callable[["Card"], None] = lambda _: None) -> None:
        self.address = f"127.0.0.{next(_HOSTS)}"
        self._commands, self._out, probe = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(3))
        for one, address in ((self._commands, self.address), (self._out, self.address), (probe, "127.0.0.1")):
            one.bind((address, 0))
        self._data_port = probe.getsockname()[1]
        probe.close()
        self.location = f"dca1000://{self.address}:{self._commands.getsockname()[1]}?data_port={self._data_port}"
        self.heard: list[tuple[int, bytes]] = []
        self.powered, self.refused, self._on_start, self._closed = True, 0, on_start, False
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
            if self.powered and (start, size, request[-2:]) == (0xA55A, len(request) - 8, b"\xaa\xee"):
                self.heard.append((code, request[6:-2]))
                self._out.sendto(struct.pack("<HHHH", 0xA55A, 10, 0x100, 0xEEAA), host)
                self._out.sendto(struct.pack("<HHHH", 0xA55A, code, code == self.refused, 0xEEAA), host)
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
                self._out.sendto(packet, ("127.0.0.1", self._data_port))

    def close(self) -> None:
        self._closed = True
        for thread in self._threads:
            thread.join()
        self._commands.close()
        self._out.close()
