"""The one error that users are meant to read, and how a program ends on it."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

KEPT_CHARACTERS = 1000


def printable(text: str) -> str:
    """The text with its control characters escaped, so that a quote from a file cannot control the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


class InputError(Exception):
    """A file, message or option cannot be used. The text names the cause and, if there is one, the remedy."""

    def __str__(self) -> str:
        """The text may quote a damaged file, so it is shortened and made printable."""
        text = super().__str__()
        if len(text) > 2 * KEPT_CHARACTERS:
            text = f"{text[:KEPT_CHARACTERS]} ... {text[-KEPT_CHARACTERS:]}"
        return printable(text)


class WithheldError(InputError):
    """The radar's data is too bad for skeletons. That says nothing about who is in the room."""


@contextmanager
def exit_on_input_error(interrupted: int = 130) -> Iterator[None]:
    """Turns bad input into one message and exit code 1, with no traceback.

    Ctrl-C exits with the code `interrupted`. SIGTERM is treated as Ctrl-C, so that scratch files are removed.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except InputError as error:
        sys.exit(f"error: {error}")
    except BrokenPipeError:
        sys.exit(1)
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(interrupted)
