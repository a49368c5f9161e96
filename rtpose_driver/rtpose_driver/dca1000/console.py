"""The serial command line of the demo firmware in TI's mmWave SDK."""

import serial

from rtpose_core.errors import InputError

BAUD = 115_200
PROMPT = b"mmwDemo:/>"
ANSWER_S = 5.0
START, STOP = "sensorStart", "sensorStop"


def send(port: str, lines: list[str]) -> None:
    """Each line waits for the answer to the one before it."""
    try:
        with serial.Serial(port, BAUD, timeout=ANSWER_S, write_timeout=ANSWER_S, exclusive=True) as console:
            for line in lines:
                console.reset_input_buffer()
                console.write(line.encode() + b"\n")
                answer = console.read_until(PROMPT)
                if answer.strip() == PROMPT:  # left over from before
                    answer = console.read_until(PROMPT)
                _check(port, line, answer)
    except serial.SerialException as error:
        raise InputError(
            f"the serial port {port} cannot be used: {error}. On Linux, your user must be in the group dialout"
        ) from None


def _check(port: str, line: str, answer: bytes) -> None:
    if not answer.endswith(PROMPT):
        raise InputError(
            f"the board on {port} did not answer `{line}`. Use the first of its two serial ports, and check that it "
            "runs the mmWave SDK's demo in functional mode"
        )
    words = " ".join(answer.removesuffix(PROMPT).decode("ascii", "replace").split()).removeprefix(line).strip()
    if "Error" in words or not ("Done" in words or "Ignored" in words):
        raise InputError(f"the board on {port} refused `{line}`: {words!r:.200}")
