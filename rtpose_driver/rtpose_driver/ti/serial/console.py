"""The serial command line of TI's firmware."""

import re
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager

import serial

from rtpose_core.errors import InputError
from rtpose_driver.ti.profiles.commands import Commands
from rtpose_driver.ti.serial.packets import MAGIC

BAUD = 115_200
ANSWER_S = 5.0
READ_S = 0.05
PROMPT_S = 0.3
"""How long a prompt may follow its answer. Some firmware prints none once the radar runs."""
CHARACTER_S = 0.001
"""At a higher rate than `BAUD`, the low-power chips drop characters that come sooner."""
START, STOP, CHANGE_BAUD = "sensorStart", "sensorStop", "baudRate"

ACCEPTED = re.compile(rb"Done|Ignored|Skipped")
REFUSED = re.compile(rb"Error|not recognized")
HALTED = re.compile(rb"Exception|ASSERT")
PROMPT = re.compile(rb"\w{0,20}:/>")
PORT_ERRORS = (OSError, termios.error)
"""pyserial's own error is an OSError, and it lets the other through."""
RESET = "press the board's reset button, or unplug it and plug it in again"


class Script:
    """A profile's lines, in the order in which a board must get them."""

    def __init__(self, commands: Commands) -> None:
        self.setup = [line for line in commands.lines if line.split()[0] not in (START, STOP)]
        # Elsewhere, an argument of sensorStart means "with the configuration of last time".
        self.start, self.stop = (f"{START} 0 0 0 0", f"{STOP} 0") if commands.is_low_power else (START, STOP)
        if commands.is_low_power and START in commands:
            self.start = " ".join([START, *commands.words(START)])
        self.final_baud = BAUD
        """The command port's rate once the profile has been sent."""
        for (baud,) in commands.every(CHANGE_BAUD, 1):
            self.final_baud = checked_baud(commands, baud)


def checked_baud(commands: Commands, baud: float) -> int:
    if not 9600 <= baud <= 12_000_000:
        raise commands.fault(f"{baud:g} is no serial port's baud rate")
    return int(baud)


@contextmanager
def opened_port(name: str, baud: int = BAUD) -> Iterator[serial.Serial]:
    """A port that cannot be opened, or that vanishes while it is open, gives an `InputError`."""
    try:
        with serial.Serial(name, baud, timeout=READ_S, write_timeout=ANSWER_S, exclusive=True) as port:
            yield port
    except (*PORT_ERRORS, ValueError) as error:
        raise InputError(
            f"the serial port {name} cannot be used: {error}. Check that the board is plugged in, that no other "
            "program has the port, and on Linux that your user is in the group dialout"
        ) from None


def configure(port: serial.Serial, script: Script) -> None:
    """Stops the radar and sends it the profile, without starting it."""
    _stop(port, script)
    for line in script.setup:
        name, *arguments = line.split()
        if name == CHANGE_BAUD:
            # The board answers at the new rate, before the port can follow.
            _write(port, line)
            time.sleep(PROMPT_S)
            port.baudrate = int(float(arguments[0]))
        else:
            send(port, line)


def _stop(port: serial.Serial, script: Script) -> None:
    """The board may be booting, hold half a line, or still be at the rate that the last run left it at."""
    for baud in (BAUD, script.final_baud, script.final_baud):
        port.baudrate = baud
        try:
            send(port, script.stop, wait_s=ANSWER_S / 4)
        except InputError:
            continue
        return
    port.baudrate = BAUD
    send(port, script.stop, wait_s=ANSWER_S / 4)


def send(port: serial.Serial, line: str, wait_s: float | None = None) -> bytes:
    """Returns all that came in answer. On a port that also carries the data, that may hold the first packets."""
    _write(port, line)
    answer = _answer(port, line, wait_s or ANSWER_S)
    if _is_streaming(line, answer):
        return answer
    text = " ".join(PROMPT.sub(b"", answer).decode("ascii", "replace").split()).removeprefix(line).strip()
    if REFUSED.search(answer) and not HALTED.search(answer):
        raise InputError(
            f"the board on {port.name} refused `{line}`: {text!r:.200}. Check that the profile is for its firmware"
        )
    if ACCEPTED.search(answer) and not HALTED.search(answer):
        return answer
    if line.startswith(START) or HALTED.search(answer):
        raise InputError(
            f"the firmware on {port.name} halted at `{line}`, as it does when channelCfg, adcCfg or lowPower differ "
            f"from the first profile since its last reset: {RESET}. It said {text!r:.200}"
        )
    raise InputError(
        f"the board on {port.name} did not answer `{line}`. Its firmware may have halted, or be asleep: {RESET}. "
        "Otherwise check that this is the first of its two serial ports, and that it is in functional mode"
    )


def _write(port: serial.Serial, line: str) -> None:
    port.reset_input_buffer()
    data = line.encode() + b"\n"
    if port.baudrate == BAUD:
        port.write(data)
        return
    for byte in data:
        port.write(bytes([byte]))
        time.sleep(CHARACTER_S)


def _answer(port: serial.Serial, line: str, wait_s: float) -> bytes:
    """Up to the prompt that follows a verdict. One that comes before any is left over from the line before."""
    answer = b""
    deadline_s = time.monotonic() + wait_s
    while time.monotonic() < deadline_s and not _is_streaming(line, answer):
        answer += port.read(max(port.in_waiting, 1))
        if verdict := ACCEPTED.search(answer) or REFUSED.search(answer) or HALTED.search(answer):
            if PROMPT.search(answer, verdict.end()):
                break
            deadline_s = min(deadline_s, time.monotonic() + PROMPT_S)
    return answer


def _is_streaming(line: str, answer: bytes) -> bool:
    return line.startswith(START) and MAGIC in answer
