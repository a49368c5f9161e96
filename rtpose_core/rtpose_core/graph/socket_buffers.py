"""How large a UDP socket's buffer must be, for a DCA1000 and for DDS, and how the user can raise the limit.

Launch files import this module, so it uses only the standard library.
"""

import contextlib
import socket
from pathlib import Path

LIMIT_FILE = Path("/proc/sys/net/core/rmem_max")
WANTED_BUFFER_BYTES = 2**26
LEAST_BUFFER_BYTES = 2**22
"""With a smaller buffer, a burst of packets overflows it."""
BUFFER_FIX = f"sudo sysctl -w net.core.rmem_max={WANTED_BUFFER_BYTES} net.core.wmem_max={WANTED_BUFFER_BYTES}"


def system_limit_bytes(limit_file: Path = LIMIT_FILE) -> int:
    """The largest receive buffer that Linux allows. A system that does not tell is assumed to allow enough."""
    if not limit_file.is_file():
        return LEAST_BUFFER_BYTES
    return int(limit_file.read_text())


def enlarge_receive_buffer(receiver: socket.socket) -> int:
    """Ask for a large buffer, and return how many bytes the system grants."""
    with contextlib.suppress(OSError):  # macOS refuses where Linux silently grants less
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, WANTED_BUFFER_BYTES)
    return receiver.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)


def small_buffer_warning(buffer_bytes: int) -> str | None:
    """What to tell the user if a buffer of this size is too small, or else None."""
    if buffer_bytes >= LEAST_BUFFER_BYTES:
        return None
    return f"A socket's buffer is only {buffer_bytes:,} bytes, so UDP packets may be late or lost. Run `{BUFFER_FIX}`."
