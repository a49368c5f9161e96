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

from rtpose_driver.ti.dca1000.assembler import HEADER_BYTES, Assembled, Assembler, BurstCheck

RECORD = struct.Struct("<QQ?")
"""Number, stamp and completeness. The frame's bytes follow."""
READY = b"\n"
"""It comes once, before the first record."""
BACKLOG_BYTES = 2**28
MAX_PACKET_BYTES = 2048


def receive(data: socket.socket, card: str, frame_bytes: int, silence_s: float) -> None:
    backlog: queue.Queue[Assembled] = queue.Queue(max(BACKLOG_BYTES // frame_bytes, 2))

    def keep(frame: Assembled) -> None:
        with contextlib.suppress(queue.Full):  # the gap in the numbers counts it
            backlog.put_nowait(frame)

    threading.Thread(target=_write, args=[backlog], daemon=True).start()
    assembler, bursts, packet = Assembler(frame_bytes, keep), BurstCheck(frame_bytes), bytearray(MAX_PACKET_BYTES)
    view = memoryview(packet)
    # The kernel's own timeout: Python's would add a system call to every packet.
    data.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", *divmod(round(silence_s * 1e6), 10**6)))
    while True:
        try:
            size, (sender, _) = data.recvfrom_into(packet)
        except BlockingIOError:
            assembler.silence()
            continue
        if sender == card and size > HEADER_BYTES:
            offset, now_ns = int.from_bytes(view[4:HEADER_BYTES], "little"), time.time_ns()
            if fault := bursts.fault(offset, now_ns):
                print(fault, file=sys.stderr, flush=True)
                os._exit(1)
            assembler.add(offset, view[HEADER_BYTES:size], now_ns)


def _write(backlog: "queue.Queue[Assembled]") -> None:
    os.write(sys.stdout.fileno(), READY)
    while frame := backlog.get():
        sys.stdout.buffer.writelines([RECORD.pack(*frame[:3]), frame.data])
        sys.stdout.buffer.flush()


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    descriptor, address, size, seconds = sys.argv[1:]
    receive(socket.socket(fileno=int(descriptor)), address, int(size), float(seconds))
