"""The serial command line of TI's firmware."""

import os
import re
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import serial

from rtpose_core.errors import InputError
from rtpose_driver.ti.profiles.commands import Commands
from rtpose_driver.ti.profiles.studio import is_json
from rtpose_driver.ti.serial.packets import MAGIC

BAUD = 115_200
ANSWER_S = 5.0
READ_S = 0.05
PROMPT_S = 0.3
"""How long a prompt may follow its answer. Some firmware prints none once the radar runs."""
CHARACTER_S = 0.001
"""At a higher rate than `BAUD`, the low-power chips drop characters that come sooner."""
MIN_BAUD = 9600
MAX_BAUD = 12_000_000

START = "sensorStart"
STOP = "sensorStop"
CHANGE_BAUD = "baudRate"

ACCEPTED = re.compile(rb"Done|Ignored|Skipped")
REFUSED = re.compile(rb"Error|not recognized")
HALTED = re.compile(rb"Exception|ASSERT")
PROMPT = re.compile(rb"\w{0,20}:/>")
PORT_ERRORS = (OSError, termios.error)
"""pyserial's own error is an OSError. It also lets the errors of termios through."""
RESET_ADVICE = "press the board's reset button, or unplug it and plug it in again"


class Script:
    """A profile's lines, in the order in which a board must get them."""

    def __init__(self, commands: Commands) -> None:
        self.setup = [line for line in commands.lines if line.split()[0] not in (START, STOP)]
        if commands.is_low_power:
            start_arguments = commands.words(START) if START in commands else ["0", "0", "0", "0"]
            self.start = " ".join([START, *start_arguments])
            self.stop = f"{STOP} 0"
        else:
            # For this firmware an argument of sensorStart means "keep the last configuration", so none is sent.
            self.start = START
            self.stop = STOP
        self.final_baud = BAUD
        """The command port's rate once the profile has been sent."""
        for (baud,) in commands.every(CHANGE_BAUD, 1):
            self.final_baud = checked_baud(commands, baud)


def cfg_to_send(profile: Path | None) -> Path:
    """The profile for a board whose command port was given. Only a `.cfg` can be sent."""
    if profile is None or is_json(profile):
        raise InputError("--serial-port needs --profile with the .cfg file to send")
    return profile


def checked_baud(commands: Commands, baud: float) -> int:
    if not MIN_BAUD <= baud <= MAX_BAUD:
        raise commands.error(f"{baud:g} is no serial port's baud rate")
    return int(baud)


@contextmanager
def opened_port(name: str, baud: int = BAUD) -> Iterator[serial.Serial]:
    """A port that cannot be opened, or that vanishes while it is open, gives an `InputError`."""
    try:
        with serial.Serial(name, baud, timeout=READ_S, write_timeout=ANSWER_S, exclusive=True) as port:
            yield port
    except (*PORT_ERRORS, ValueError) as error:
        number = getattr(error, "errno", None)
        cause = os.strerror(number) if number else error  # pyserial's own text names the port twice more
        raise InputError(
            f"the serial port {name} cannot be used: {cause}. Check that the board is plugged in, that no other "
            "program has the port, and on Linux that your user is in the group dialout"
        ) from None


def configure(port: serial.Serial, script: Script) -> None:
    """Stop the radar and send it the profile, without starting it."""
    _stop_at_any_baud(port, script)
    for line in script.setup:
        name, *arguments = line.split()
        if name == CHANGE_BAUD:
            # The board answers at the new rate, before the port can follow.
            _write(port, line)
            time.sleep(PROMPT_S)
            port.baudrate = int(float(arguments[0]))
        else:
            send(port, line)


def stop(port: serial.Serial, script: Script) -> None:
    """Stop the radar. A board that is well does that quickly, so the wait for its answer is short."""
    send(port, script.stop, wait_s=ANSWER_S / 4)


def _stop_at_any_baud(port: serial.Serial, script: Script) -> None:
    """The board may be booting, hold half a line, or still be at the rate that the last run left it at."""
    for baud in (BAUD, script.final_baud, script.final_baud):
        port.baudrate = baud
        with suppress(InputError):
            stop(port, script)
            return
    port.baudrate = BAUD
    stop(port, script)


def send(port: serial.Serial, line: str, wait_s: float | None = None) -> bytes:
    """Send a command that must be accepted, and return all that came in answer.

    On a port that also carries the data, the answer may hold the first packets.
    """
    _write(port, line)
    answer = _read_answer(port, line, wait_s or ANSWER_S)
    if _is_streaming(line, answer):
        return answer
    if ACCEPTED.search(answer) and not REFUSED.search(answer) and not HALTED.search(answer):
        return answer
    raise _failure(port, line, answer)


def _failure(port: serial.Serial, line: str, answer: bytes) -> InputError:
    words = PROMPT.sub(b"", answer).decode("ascii", "replace").split()
    text = " ".join(words).removeprefix(line).strip()  # the board echoes the line first
    has_halted = HALTED.search(answer) is not None
    if REFUSED.search(answer) and not has_halted:
        return InputError(
            f"the board on {port.name} refused `{line}`: {text!r:.200}. Check that the profile is for its firmware"
        )
    if has_halted or line.startswith(START):
        return InputError(
            f"the firmware on {port.name} halted at `{line}`, as it does when channelCfg, adcCfg or lowPower differ "
            f"from the first profile since its last reset: {RESET_ADVICE}. It said {text!r:.200}"
        )
    return InputError(
        f"the board on {port.name} did not answer `{line}`. Its firmware may have halted, or be asleep: "
        f"{RESET_ADVICE}. Otherwise check that this is the first of its two serial ports, and that it is in "
        "functional mode"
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


def _read_answer(port: serial.Serial, line: str, wait_s: float) -> bytes:
    """Read up to the prompt that follows the result. A prompt before the result is left over from the last line."""
    answer = b""
    deadline_s = time.monotonic() + wait_s
    while time.monotonic() < deadline_s and not _is_streaming(line, answer):
        answer += port.read(max(port.in_waiting, 1))
        result = ACCEPTED.search(answer) or REFUSED.search(answer) or HALTED.search(answer)
        if result:
            if PROMPT.search(answer, result.end()):
                break
            deadline_s = min(deadline_s, time.monotonic() + PROMPT_S)
    return answer


def _is_streaming(line: str, answer: bytes) -> bool:
    return line.startswith(START) and MAGIC in answer
