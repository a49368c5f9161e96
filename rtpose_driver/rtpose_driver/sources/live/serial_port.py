"""`serial://PORT`: the data port of a TI board that finds its own points, live."""

import os
import time
from collections.abc import Generator
from contextlib import ExitStack, suppress

import serial

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header, PointFrame, RadarPoints
from rtpose_core.progress import note
from rtpose_core.rig.radar import PointInfo
from rtpose_driver.readers.point_checks import NO_ELEVATION, has_elevation
from rtpose_driver.sources.live_source import TICK_S, LiveSource
from rtpose_driver.sources.radar_options import PERIOD_TOLERANCE, RadarOptions
from rtpose_driver.ti.profiles.commands import Commands
from rtpose_driver.ti.profiles.point_profile import read_point_profile
from rtpose_driver.ti.profiles.studio import is_json
from rtpose_driver.ti.serial import console
from rtpose_driver.ti.serial.frame_clock import FrameClock
from rtpose_driver.ti.serial.point_stream import DecodedPacket, PointStream

SCHEME = "serial://"
DATA_BAUDS = (921_600, 1_250_000, console.BAUD)
"""The usual rates: of a board with two ports, of a low-power board after `baudRate`, and of one without that."""
SEARCH_S = 2.0
"""While bytes come and hold no packet, each baud rate is tried for this long."""
SILENCE_S = 5.0
SILENT_FRAMES = 5
"""The board counts as silent after the longer of these two."""
RETRY_S = 0.5
PACKETS_JUDGED = 20
POINTS_JUDGED = 100
BACKLOG_BYTES = 2**20

Frames = Generator[PointFrame | None, None, None]


class SerialStream(LiveSource):
    """Given the board's command port, it configures and starts the board. Without it, the board must be running."""

    def __init__(self, location: str, options: RadarOptions) -> None:
        self._data_port = location.removeprefix(SCHEME)
        self._command_port = options.serial_port
        self._profile = options.profile
        if not self._data_port:
            raise InputError(f"{location} must name the board's data port, as in {SCHEME}/dev/ttyACM1")
        commands = None
        if self._command_port:
            commands = Commands(console.cfg_to_send(self._profile))
        elif self._profile and not is_json(self._profile):
            commands = Commands(self._profile)
        self._script = console.Script(commands) if commands else None
        self._bauds = _likely_bauds(commands)

        is_flat = self._profile is not None and read_point_profile(self._profile).measures_elevation is False
        radar = options.point_radar(location, period_s=None, measures_elevation=not is_flat)
        super().__init__(location, options.rig_file, PointInfo(radar=radar))
        self.transforms = options.transforms(radar.mount)
        self.advice = self._advice(commands)
        self._clock = FrameClock(radar.frame_period_ns)
        self._silence_s = max(SILENCE_S, SILENT_FRAMES * radar.frame_period_s)
        self._awaits_elevation = radar.measures_elevation
        """Whether the points should have a height, and none has had one so far."""
        self._flat_points = 0

    def frames(self) -> Frames:
        """Whatever keeps the board from starting ends the run. Once it has started, it is waited for if it goes."""
        has_started = False
        while True:
            with ExitStack() as stack:
                try:
                    port, first_bytes = self._connect(stack)
                except (InputError, *console.PORT_ERRORS) as error:
                    if not has_started:
                        raise
                    self.note_once(f"it is not back yet: {error}")
                else:
                    has_started = True
                    yield from self._listen(port, first_bytes)
            for _ in range(round(RETRY_S / TICK_S)):
                time.sleep(TICK_S)
                yield None

    def _advice(self, commands: Commands | None) -> str:
        if not self._command_port:
            return "start the radar, or pass --profile and --serial-port, and rtpose will"
        if commands and self._has_one_port() and not commands.is_low_power:
            return f"this firmware uses two ports; --serial-port takes the first, and {SCHEME} the second"
        return "if none comes, check that this is the data port, and that guiMonitor turns the point cloud on"

    def _has_one_port(self) -> bool:
        """Whether commands and data share a port, as on the low-power boards."""
        if self._command_port is None:
            return False
        return os.path.realpath(self._command_port) == os.path.realpath(self._data_port)

    def _connect(self, stack: ExitStack) -> tuple[serial.Serial, bytes]:
        """The data port, and the bytes that came from it with the answer to the last command."""
        data_port = stack.enter_context(console.opened_port(self._data_port, self._bauds[0]))
        if self._command_port is None or self._script is None:
            return data_port, b""
        has_one_port = self._has_one_port()
        command_port = data_port if has_one_port else stack.enter_context(console.opened_port(self._command_port))
        console.configure(command_port, self._script)
        data_port.reset_input_buffer()  # it holds frames of the profile before
        answer = console.send(command_port, self._script.start)
        stack.callback(_try_to_stop, command_port, self._script)
        first_bytes = answer if has_one_port else b""
        return data_port, first_bytes

    def _listen(self, port: serial.Serial, data: bytes) -> Frames:
        """Ends when the port is gone, or when a board that we can set up again has fallen silent."""
        stream = PointStream(self.name, self._profile)
        last_heard_s = time.monotonic()
        noise_since_s: float | None = None
        while True:
            packets = stream.feed(data)
            now_s = time.monotonic()
            if stream.packet_count >= PACKETS_JUDGED:
                stream.check_firmware()
            if packets:
                last_heard_s = now_s
            elif self._command_port and now_s > last_heard_s + self._silence_s:
                note(f"{self.name} is silent, so it is being set up again.")
                return

            frames = self._stamped_frames(packets)
            if frames:
                self._note_doubts(stream)
                yield from frames
            else:
                yield None

            try:
                is_noise = bool(data) and stream.packet_count == 0
                if is_noise and not self._has_one_port():
                    if noise_since_s is None:
                        noise_since_s = now_s
                    elif now_s > noise_since_s + SEARCH_S:
                        self._try_next_baud(port)
                        noise_since_s = None
                data = _read_waiting_bytes(port)
            except console.PORT_ERRORS:
                note(f"{self.name} is gone. The run goes on when the board is plugged in again.")
                return

    def _try_next_baud(self, port: serial.Serial) -> None:
        self._bauds.append(self._bauds.pop(0))
        port.baudrate = self._bauds[0]

    def _stamped_frames(self, packets: list[DecodedPacket]) -> list[PointFrame]:
        """A damaged packet is left out, and is counted as lost by the gap that it leaves in the counter."""
        counters = []
        tables = []
        for packet in packets:
            if packet.counter is not None and packet.points is not None:
                counters.append(packet.counter)
                tables.append(packet.points)
        frames = []
        for tick, table in zip(self._clock.ticks(counters, time.time_ns()), tables, strict=True):
            self.lost += tick.lost
            frames.append(PointFrame(Header(tick.stamp_ns), tick.number, RadarPoints.of(table)))
            if self._awaits_elevation and len(table) > 0:
                self._awaits_elevation = not has_elevation(table)
                self._flat_points += len(table)
        return frames

    def _note_doubts(self, stream: PointStream) -> None:
        """Tell the user what was assumed, and where the board does not behave as it was described."""
        for remark in stream.remarks():
            self.note_once(remark)
        period_s = self.info.radar.frame_period_s
        measured_s = self._clock.measured_period_s()
        if measured_s is not None and abs(measured_s - period_s) > 2 * PERIOD_TOLERANCE * period_s:
            pace = "faster" if measured_s < period_s else "more slowly"
            self.note_once(
                f"its frames come {pace} than every {1e3 * period_s:g} ms, so stamps and speeds are wrong; "
                "pass --profile with the .cfg that it runs"
            )
        if self._awaits_elevation and self._flat_points >= POINTS_JUDGED:
            self.note_once(NO_ELEVATION)


def _likely_bauds(commands: Commands | None) -> list[int]:
    """The rates that the data port may have, the likeliest first."""
    likeliest = DATA_BAUDS[0]
    if commands and commands.is_low_power:
        likeliest = console.Script(commands).final_baud
    elif commands and "configDataPort" in commands:
        baud, _ = commands.last("configDataPort", 2)
        likeliest = console.checked_baud(commands, baud)
    return [likeliest, *(baud for baud in DATA_BAUDS if baud != likeliest)]


def _read_waiting_bytes(port: serial.Serial) -> bytes:
    """It waits a moment for the first byte. A backlog is taken whole, so that its last frame is a fresh one."""
    data = port.read(1)
    while data and len(data) < BACKLOG_BYTES:
        waiting = port.in_waiting
        if waiting == 0:
            break
        data += port.read(waiting)
    return data


def _try_to_stop(command_port: serial.Serial, script: console.Script) -> None:
    """A failure is passed over, since a lost port may be the reason why we are stopping."""
    with suppress(InputError, *console.PORT_ERRORS):
        console.stop(command_port, script)
