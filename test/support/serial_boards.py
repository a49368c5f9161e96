"""TI's serial packets, written byte by byte as each firmware does, and an emulated board on pseudo-terminals.

    with closing(Board(folder, packets=demo_packets(tables), period_s=0.1)) as board:
        ...  # --source board.location --serial-port board.command_port --profile FILE, FILE holding demo_profile()

A table has a row for each point: x, y, z, velocity and snr_db, in our axes.
"""

import math
import os
import pty
import select
import struct
import termios
import threading
import time
import tty
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])

Table = np.ndarray | Sequence[Sequence[float]]
Tlv = tuple[int, bytes]
"""A part of a packet: its kind, and its data."""


def demo_profile(period_ms: float = 100, tx_mask: int = 7) -> str:
    return f"""% The out-of-box demo
sensorStop
flushCfg
dfeDataOutputMode 1
channelCfg 15 {tx_mask} 0
adcCfg 2 1
adcbufCfg -1 0 1 1 1
profileCfg 0 77 40 6 60 0 0 65 1 256 5000 0 0 30
chirpCfg 0 0 0 0 0 0 0 1
chirpCfg 1 1 0 0 0 0 0 4
chirpCfg 2 2 0 0 0 0 0 2
frameCfg 0 2 16 0 {period_ms} 1 0
guiMonitor -1 1 0 0 0 0 1
lvdsStreamCfg -1 0 0 0
sensorStart
"""


def low_power_profile(period_ms: float = 100) -> str:
    return f"""sensorStop 0
channelCfg 7 3 0
chirpComnCfg 16 0 0 128 4 28 0
chirpTimingCfg 7 24 0 80 59
frameCfg 2 0 300 32 {period_ms} 0
sensorPosition 0 0 1.5 0 10
baudRate 1250000
sensorStart 0 0 0 0
"""


def _columns(table: Table) -> np.ndarray:
    return np.asarray(table, float).reshape(-1, 5).T


def _cartesian(table: Table) -> np.ndarray:
    x, y, z, velocity, _ = _columns(table)
    return np.column_stack([-y, x, z, velocity])


def _spherical(table: Table) -> tuple[np.ndarray, ...]:
    """Range, azimuth to the right, elevation, velocity and strength."""
    x, y, z, velocity, snr = _columns(table)
    return np.sqrt(x**2 + y**2 + z**2), np.arctan2(-y, x), np.arctan2(z, np.hypot(x, y)), velocity, snr


def _floats(*columns: np.ndarray) -> bytes:
    return np.column_stack(columns).astype("<f4").tobytes()


def _integers(layout: str, *columns: np.ndarray) -> bytes:
    return b"".join(struct.pack(layout, *map(round, row)) for row in np.column_stack(columns))


def _side_info(table: Table) -> bytes:
    snr = _columns(table)[4]
    return _integers("<hh", 10 * snr, np.full(len(snr), 500))


def _compressed(table: Table) -> bytes:
    range_m, azimuth, elevation, velocity, snr = _spherical(table)
    units = 0.01, 0.01, 0.00028, 0.00025, 0.04
    scaled = (column / unit for column, unit in zip((elevation, azimuth, velocity, range_m, snr), units, strict=True))
    return struct.pack("<5f", *units) + _integers("<bbhHH", *scaled)


def _body(tlvs: Sequence[Tlv], *, lengths_include_heads: bool = False) -> bytes:
    head_bytes = 8 if lengths_include_heads else 0
    return b"".join(struct.pack("<II", kind, len(data) + head_bytes) + data for kind, data in tlvs)


def standard_packet(
    counter: int,
    detections: int,
    tlvs: Sequence[Tlv],
    version: int = 0x03060000,
    platform: int = 0xA1843,
    subframe: int | None = 0,
) -> bytes:
    """With a subframe of None, the header is the 14xx's."""
    subframe_field = b"" if subframe is None else struct.pack("<i", subframe)
    body = subframe_field + _body(tlvs)
    size = math.ceil((36 + len(body)) / 32) * 32  # padded to a multiple of 32
    header = struct.pack("<7I", version, size, platform, counter % 2**32, 123_456, detections, len(tlvs))
    return (MAGIC + header + body).ljust(size, b"\x0f")


def demo_packet(counter: int, table: Table, *, side_info: bool = True, **header: int) -> bytes:
    """The out-of-box demo of SDK 3."""
    tlvs = [(1, _floats(_cartesian(table)))] if len(table) else []
    if len(table) and side_info:
        tlvs.append((7, _side_info(table)))
    return standard_packet(counter, len(table), [*tlvs, (6, bytes(24))], **header)


def demo_packets(tables: Iterable[Table], first: int = 1) -> list[bytes]:
    return [demo_packet(counter, table) for counter, table in enumerate(tables, first)]


DOPPLER_STEP_MPS = 299_792_458 / (77e9 + 65e12 * (6e-6 + 128 / 5e6)) / (2 * 16 * 3 * 100e-6)
"""The speed between two Doppler bins of `demo_profile`."""


def old_demo_packet(
    counter: int, table: Table, version: int = 0x02010004, platform: int = 0xA1443, subframe: int | None = None
) -> bytes:
    """The out-of-box demo of SDK 1 and 2, which sends Doppler bins of `demo_profile`."""
    values = _cartesian(table)
    snr = _columns(table)[4]
    bins = np.rint(values[:, 3] / DOPPLER_STEP_MPS)
    if version >> 16 == 0x0100:  # SDK 1.0 sends them unsigned
        bins %= 16
    points = _integers("<HhH3h", np.ones(len(table)), bins, 10 ** (snr / 10), values[:, :3] * 2**9)
    tlvs = [(1, struct.pack("<HH", len(table), 9) + points)] if len(table) else []
    return standard_packet(counter, len(table), tlvs, version, platform, subframe)


def low_power_packet(counter: int, table: Table) -> bytes:
    values = _cartesian(table)
    snr = _columns(table)[4]
    points = _integers("<4h2B", values[:, :3] / 0.0005, values[:, 3] / 0.0002, snr / 0.25, np.full(len(table), 60))
    tlvs = [(301, struct.pack("<4f2H", 0.0005, 0.0002, 0.25, 1, len(table), 0) + points)] if len(table) else []
    return standard_packet(counter, len(table), [*tlvs, (306, bytes(24))], 0x05050002, 0xA6432, -1)


def tracking_packet(counter: int, table: Table) -> bytes:
    """The current people tracking firmware."""
    tlvs = [(1020, _compressed(table))] if len(table) else []
    return standard_packet(counter, len(table), [*tlvs, (1021, bytes(4))], 0x03050004, 0xA6843)


def spherical_packet(counter: int, table: Table) -> bytes:
    """The current firmware for long-range people detection."""
    tlvs = [(1000, _floats(*_spherical(table)[:4])), (7, _side_info(table))] if len(table) else []
    return standard_packet(counter, len(table), tlvs, 0x03050004, 0xA6843)


def old_tracking_packet(counter: int, table: Table) -> bytes:
    """3D people counting, with the header of 48 bytes."""
    tlvs = [(6, _compressed(table))] if len(table) else []
    body = _body(tlvs, lengths_include_heads=True)
    fields = 0x03050004, 48 + len(body), 0xA6843, counter % 2**32, 0, 0, 12_000, 11, 1_600, len(tlvs), 0x150C
    return MAGIC + struct.pack("<9I2H", *fields) + body


def counting_packet(counter: int, table: Table, lab: str) -> bytes:
    """TI's example firmwares, or labs, that have the header of 52 bytes."""
    range_m, azimuth, elevation, velocity, snr = _spherical(table)
    steps = np.degrees(azimuth), velocity / 0.05, range_m / 0.002, snr / 0.125
    tlvs = {
        "flat": [(6, _floats(range_m, azimuth, velocity, snr))],
        "overhead": [(6, _floats(range_m, azimuth, elevation, velocity, snr))],
        "flat compressed": [(6, struct.pack("<4f", 1, 0.05, 0.002, 0.125) + _integers("<bbHH", *steps))],
        "long range": [(6, _floats(range_m, azimuth, elevation, velocity)), (9, _side_info(table))],
    }[lab]
    tlvs = tlvs if len(table) else []
    body = _body(tlvs, lengths_include_heads=lab != "long range")
    fields = 0x02000004, 0xA1642, 987_654, 52 + len(body), counter % 2**32, 0, 70, 9_000, 11, 1_600, len(tlvs), 0x150C
    return MAGIC + struct.pack("<10I2H", *fields) + body


class Board:
    """It sends its packets a period apart from each `sensorStart`, or from `start()`, and then falls silent.

    Its ports are links in `folder`, which keep their names when it is unplugged and plugged in, as udev's do.
    """

    def __init__(
        self,
        folder: str | Path,
        packets: Sequence[bytes],
        period_s: float = 0.1,
        *,
        one_port: bool = False,
        prompt: bytes = b"mmwDemo:/>",
    ) -> None:
        self.packets = packets
        self.period_s = period_s
        self._prompt = prompt
        self.command_port = str(Path(folder).absolute() / "ttyACM0")
        self.data_port = self.command_port if one_port else str(Path(folder).absolute() / "ttyACM1")
        self.location = f"serial://{self.data_port}"
        self.heard: list[str] = []
        self.answers: dict[str, bytes] = {}
        """For a command's name, what it says in place of Done."""
        self.data_baud: int | None = None
        """If it is set, a port at any other of the rates that termios names receives noise."""
        self.finished = threading.Event()
        self.plug()

    def plug(self) -> None:
        self._ends = {}
        for name in {self.command_port, self.data_port}:
            ours, theirs = pty.openpty()
            self._ends[name] = (ours, theirs)
            tty.setraw(theirs)
            os.set_blocking(ours, False)
            Path(name).symlink_to(os.ttyname(theirs))
        self._due_s: float | None = None
        self._next = 0
        self._is_plugged = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def start(self) -> None:
        self.finished.clear()
        self._next = 0
        self._due_s = time.monotonic() + self.period_s

    def close(self) -> None:
        """Unplugs it."""
        if self._is_plugged:
            self._is_plugged = False
            self._thread.join()
            for name, ends in self._ends.items():
                Path(name).unlink()
                for end in ends:
                    os.close(end)

    def _serve(self) -> None:
        commands, _ = self._ends[self.command_port]
        typed = b""
        while self._is_plugged:
            wait_s = 0.02 if self._due_s is None else min(max(self._due_s - time.monotonic(), 0), 0.02)
            if select.select([commands], [], [], wait_s)[0]:
                *lines, typed = (typed + os.read(commands, 1000)).split(b"\n")
                for line in lines:
                    self._obey(line.strip())
            if self._due_s is not None and time.monotonic() >= self._due_s:
                self._send_packet(self._due_s)

    def _obey(self, line: bytes) -> None:
        self.heard.append(line.decode())
        name = line.decode().partition(" ")[0]
        if name == "sensorStop":
            self._due_s = None
        elif name == "sensorStart" and name not in self.answers:
            self.start()
        answer = self.answers.get(name, b"Done\r\n\n" + self._prompt)
        self._write(self.command_port, line + b"\r\n" + answer)

    def _send_packet(self, due_s: float) -> None:
        if self._next == len(self.packets):
            self._due_s = None
            self.finished.set()
            return
        packet = self.packets[self._next]
        if self.data_baud and self._baud_of_reader() != self.data_baud:
            packet = b"\xf8" * len(packet)
        self._write(self.data_port, packet)
        self._next += 1
        self._due_s = due_s + self.period_s

    def _baud_of_reader(self) -> int:
        _, theirs = self._ends[self.data_port]
        *_, input_speed, _, _ = termios.tcgetattr(theirs)
        return input_speed

    def _write(self, port: str, data: bytes) -> None:
        """What nobody reads for a while is lost, as on a real port."""
        ours = self._ends[port][0]
        while data and select.select([], [ours], [], 0.2)[1]:
            written = os.write(ours, data)
            data = data[written:]
