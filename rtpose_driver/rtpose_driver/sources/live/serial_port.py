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
from rtpose_driver.sources.live import TICK_S, LiveSource
from rtpose_driver.sources.radar_options import PERIOD_TOLERANCE, RadarOptions
from rtpose_driver.ti.profiles.commands import Commands
from rtpose_driver.ti.profiles.point_profile import read_point_profile
from rtpose_driver.ti.serial import console
from rtpose_driver.ti.serial.frame_clock import FrameClock
from rtpose_driver.ti.serial.point_stream import PointStream, Reading

SCHEME = "serial://"
DATA_BAUDS = (921_600, 1_250_000, console.BAUD)
"""Of a board with two ports, of a low-power one after `baudRate`, and of that without it."""
SEARCH_S = 2.0
"""While bytes come and hold no packet, each baud rate is tried for this long."""
SILENCE_S, SILENT_FRAMES = 5.0, 5
RETRY_S = 0.5
PACKETS_JUDGED = 20
POINTS_JUDGED = 100
BACKLOG_BYTES = 2**20

Frames = Generator[PointFrame | None, None, None]


class SerialStream(LiveSource):
    def __init__(self, location: str, options: RadarOptions, serial_port: str | None) -> None:
        """`serial_port` is the board's command port. Without it, the board must be running already."""
        self._data_port = location.removeprefix(SCHEME)
        self._command_port = serial_port
        self._profile = options.profile
        if not self._data_port:
            raise InputError(f"{location} must name the board's data port, as in {SCHEME}/dev/ttyACM1")
        commands = Commands(self._profile) if self._profile and self._profile.suffix.lower() != ".json" else None
        if serial_port and commands is None:
            raise InputError("--serial-port needs --profile with the .cfg file to send")
        self._script = console.Script(commands) if commands else None
        self._bauds = _likely_bauds(commands)

        is_flat = self._profile is not None and read_point_profile(self._profile).measures_elevation is False
        radar = options.point_radar(location, period_s=None, measures_elevation=not is_flat)
        super().__init__(location, options.rig_file, PointInfo(radar=radar))
        self.transforms = options.transforms(radar.mount)
        self._measures_elevation = radar.measures_elevation
        self.advice = "check that this is the board's data port, and that guiMonitor turns the point cloud on"
        if not serial_port:
            self.advice = "start the radar, or pass --profile and --serial-port, and rtpose will"
        elif commands and self._shares_port() and not commands.is_low_power:
            self.advice = f"this firmware uses two ports; --serial-port takes the first, and {SCHEME} the second"
        self._clock = FrameClock(radar.frame_period_ns)
        self._silence_s = max(SILENCE_S, SILENT_FRAMES * radar.frame_period_s)
        self._said: set[str] = set()
        self._flat_points: int | None = 0
        """How many points have come, until one of them has a height."""

    def frames(self) -> Frames:
        """Whatever keeps the board from starting ends the run. Once it has started, it is waited for."""
        has_started = False
        while True:
            with ExitStack() as stack:
                try:
                    port, first_bytes = self._connect(stack)
                except (InputError, *console.PORT_ERRORS) as error:
                    if not has_started:
                        raise
                    self._say_once(f"it is not back yet: {error}")
                else:
                    has_started = True
                    yield from self._listen(port, first_bytes)
            for _ in range(round(RETRY_S / TICK_S)):
                time.sleep(TICK_S)
                yield None

    def _shares_port(self) -> bool:
        if self._command_port is None:
            return False
        return os.path.realpath(self._command_port) == os.path.realpath(self._data_port)

    def _connect(self, stack: ExitStack) -> tuple[serial.Serial, bytes]:
        """The data port, and what came from it with the answer to the last command."""
        data = stack.enter_context(console.opened_port(self._data_port, self._bauds[0]))
        if self._command_port is None or self._script is None:
            return data, b""
        commands = data if self._shares_port() else stack.enter_context(console.opened_port(self._command_port))
        console.configure(commands, self._script)
        data.reset_input_buffer()  # it holds frames of the profile before
        answer = console.send(commands, self._script.start)
        stack.callback(_stop, commands, self._script)
        return data, answer if commands is data else b""

    def _listen(self, port: serial.Serial, data: bytes) -> Frames:
        """Ends when the port is gone, or when a board that we can set up again has fallen silent."""
        stream = PointStream(self.name, self._profile)
        heard_s = time.monotonic()
        noise_since_s: float | None = None
        while True:
            readings = stream.feed(data)
            now_s = time.monotonic()
            if stream.packets >= PACKETS_JUDGED:
                stream.check_firmware()
            if readings:
                heard_s = now_s
            elif self._command_port and now_s > heard_s + self._silence_s:
                note(f"{self.name} is silent, so it is being set up again.")
                return
            if frames := self._stamped(readings, stream):
                yield from frames
            else:
                yield None
            try:
                if data and not stream.packets and not self._shares_port():
                    noise_since_s = noise_since_s or now_s
                    if now_s > noise_since_s + SEARCH_S:
                        self._bauds = [*self._bauds[1:], self._bauds[0]]
                        port.baudrate = self._bauds[0]
                        noise_since_s = None
                data = _all_waiting(port)
            except console.PORT_ERRORS:
                note(f"{self.name} is gone. The run goes on when the board is plugged in again.")
                return

    def _stamped(self, readings: list[Reading], stream: PointStream) -> list[PointFrame]:
        """A damaged packet is counted by the gap that it leaves in the counter."""
        whole = [(counter, points) for counter, points in readings if counter is not None and points is not None]
        ticks = self._clock.ticks([counter for counter, _ in whole], time.time_ns())
        frames = []
        for tick, (_, points) in zip(ticks, whole, strict=True):
            self.lost += tick.lost
            frames.append(PointFrame(Header(tick.stamp_ns), tick.number, RadarPoints.of(points)))
            if self._flat_points is not None and len(points):
                self._flat_points = None if has_elevation(points) else self._flat_points + len(points)
        if frames:
            for remark in (*stream.remarks(), *self._doubts()):
                self._say_once(remark)
        return frames

    def _doubts(self) -> list[str]:
        """Where the board does not behave as it was described."""
        doubts = []
        period_s, measured_s = self.info.radar.frame_period_s, self._clock.measured_period_s()
        if measured_s is not None and abs(measured_s - period_s) > 2 * PERIOD_TOLERANCE * period_s:
            doubts.append(
                f"its frames come {'faster' if measured_s < period_s else 'more slowly'} than every "
                f"{1e3 * period_s:g} ms, so stamps and speeds are wrong; pass --profile with the .cfg that it runs"
            )
        if self._measures_elevation and (self._flat_points or 0) >= POINTS_JUDGED:
            doubts.append(NO_ELEVATION)
        return doubts

    def _say_once(self, remark: str) -> None:
        if remark not in self._said:
            self._said.add(remark)
            note(f"{self.name}: {remark}.")


def _likely_bauds(commands: Commands | None) -> list[int]:
    """The data port's rates, the likeliest first."""
    first = DATA_BAUDS[0]
    if commands and commands.is_low_power:
        first = console.Script(commands).final_baud
    elif commands and "configDataPort" in commands:
        first = console.checked_baud(commands, commands.last("configDataPort", 2)[0])
    return [first, *(baud for baud in DATA_BAUDS if baud != first)]


def _all_waiting(port: serial.Serial) -> bytes:
    """It waits a moment for the first byte. A backlog is taken whole, so that its last frame is a fresh one."""
    data = port.read(1)
    while data and len(data) < BACKLOG_BYTES and (waiting := port.in_waiting):
        data += port.read(waiting)
    return data


def _stop(commands: serial.Serial, script: console.Script) -> None:
    with suppress(InputError, *console.PORT_ERRORS):  # it may be why we are stopping
        console.send(commands, script.stop, wait_s=console.ANSWER_S / 4)
