"""The one error that users are meant to read, and how a program ends on it."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """A file, message or option cannot be used. The text names the cause and, if there is one, the remedy."""


@contextmanager
def exit_on_input_error(interrupted: int = 130) -> Iterator[None]:
    """One message and exit 1, with no traceback. SIGTERM unwinds as Ctrl-C does, so scratch files are removed."""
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
