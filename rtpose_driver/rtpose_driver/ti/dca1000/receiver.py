"""The process that takes packets from the data socket and writes whole frames to its standard output.

The card sends up to 60,000 packets a second and never repeats one. A thread would miss some whenever
the network or the recorder held Python's lock.
"""

import contextlib
import os
import queue
import socket
import struct
import sys
import threading
import time

from rtpose_driver.ti.dca1000.assembler import HEADER_BYTES, SEQUENCE_BYTES, Assembled, Assembler, BurstCheck

RECORD = struct.Struct("<QQ?")
"""What is written before each frame's bytes: its number, its stamp, and whether it is complete."""
READY = b"\n"
"""What is written once, before the first record."""
BACKLOG_BYTES = 2**28
MAX_PACKET_BYTES = 2048


def receive(data_socket: socket.socket, card_address: str, frame_bytes: int, silence_s: float) -> None:
    """Run until the process is ended. If the frames cannot be right, say why on standard error and exit."""
    backlog: queue.Queue[Assembled] = queue.Queue(max(BACKLOG_BYTES // frame_bytes, 2))

    def keep(frame: Assembled) -> None:
        with contextlib.suppress(queue.Full):  # the reader counts the loss by the gap in the numbers
            backlog.put_nowait(frame)

    threading.Thread(target=_write_frames, args=[backlog], daemon=True).start()
    _set_kernel_timeout(data_socket, silence_s)
    assembler = Assembler(frame_bytes, keep)
    bursts = BurstCheck(frame_bytes)
    packet = memoryview(bytearray(MAX_PACKET_BYTES))
    while True:
        try:
            size, (sender, _) = data_socket.recvfrom_into(packet)
        except BlockingIOError:  # the timeout
            assembler.silence()
            continue
        if sender != card_address or size <= HEADER_BYTES:
            continue
        now_ns = time.time_ns()
        offset = int.from_bytes(packet[SEQUENCE_BYTES:HEADER_BYTES], "little")
        fault = bursts.fault(offset, now_ns)
        if fault:
            print(fault, file=sys.stderr, flush=True)
            os._exit(1)
        assembler.add(offset, packet[HEADER_BYTES:size], now_ns)


def _set_kernel_timeout(data_socket: socket.socket, timeout_s: float) -> None:
    """Python's own timeout would add a system call to every packet."""
    seconds, microseconds = divmod(round(timeout_s * 1e6), 10**6)
    data_socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", seconds, microseconds))


def _write_frames(backlog: "queue.Queue[Assembled]") -> None:
    os.write(sys.stdout.fileno(), READY)
    while True:
        frame = backlog.get()
        sys.stdout.buffer.writelines([RECORD.pack(frame.number, frame.stamp_ns, frame.complete), frame.data])
        sys.stdout.buffer.flush()


def _end_with_parent() -> None:
    """The parent never writes to our standard input, so this read returns only when the parent is gone."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    descriptor, address, size, seconds = sys.argv[1:]
    receive(socket.socket(fileno=int(descriptor)), address, int(size), float(seconds))
