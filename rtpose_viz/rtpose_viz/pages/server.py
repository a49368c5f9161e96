"""A small web server that only its own page, on this machine, can talk to."""

import json
import os
import socket
import socketserver
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl

from rtpose_core.errors import InputError
from rtpose_core.graph.parameters import DEFAULT_VIEW_PORT

HOST = "127.0.0.1"
HOST_NAMES = (HOST, "localhost")
SPARE_PORTS = 20
MAX_BODY_BYTES = 2**16
STOP_CHECK_S = 0.2
SHARED_FILES = Path(__file__).parent / "static"
CONTENT_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
HEADERS = {
    # The page may load nothing from elsewhere, and no other site may show it, or anything that it is sent.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Request(NamedTuple):
    """What a route is told. Only a POST has a body."""

    query: Mapping[str, str]
    body: bytes = b""


class Reply(NamedTuple):
    """What a route answers."""

    body: bytes
    content_type: str
    status: HTTPStatus = HTTPStatus.OK


Route = Callable[[Request], Reply]
"""Each request has a thread of its own, so a route may wait. The text of an error that it raises goes to the page."""


def json_reply(content: object) -> Reply:
    return Reply(json.dumps(content, separators=(",", ":"), allow_nan=False).encode(), "application/json")


def text_reply(text: str, status: HTTPStatus) -> Reply:
    return Reply(text.encode(errors="replace"), "text/plain; charset=utf-8", status)


class PageServer(socketserver.ThreadingTCPServer):
    """Serves a page's files and its routes, from the moment that it is made until it is closed."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 32

    def __init__(self, folder: Path, port: int, get: Mapping[str, Route], post: Mapping[str, Route] = {}) -> None:
        """`folder` holds index.html. Its files, and those that all pages share, are served as /NAME.

        Port 0 is any free one. `get` and `post` give the route of each path.
        """
        super().__init__((HOST, _free_port(port)), _Handler)
        self.port: int = self.server_address[1]
        self.address = f"http://{HOST}:{self.port}"
        self.routes = {"GET": get, "POST": post}
        self.files = _read_files(SHARED_FILES) | _read_files(folder)
        self.files["/"] = self.files["/index.html"]
        self.connections: set[socket.socket] = set()
        threading.Thread(target=self.serve_forever, args=[STOP_CHECK_S], name="page", daemon=True).start()

    def close(self) -> None:
        """A reply that is under way is still sent."""
        self.shutdown()
        self.server_close()
        for connection in self.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RD)


def _read_files(folder: Path) -> dict[str, Reply]:
    """They are read once, so no path in a request ever reaches the disk."""
    paths = [path for path in folder.iterdir() if path.suffix in CONTENT_TYPES]
    return {f"/{path.name}": Reply(path.read_bytes(), CONTENT_TYPES[path.suffix]) for path in paths}


def _free_port(wanted: int) -> int:
    """The default gives way to the next free one. Any other was chosen for a reason, such as a tunnel."""
    last = wanted + SPARE_PORTS if wanted == DEFAULT_VIEW_PORT else wanted
    for port in range(wanted, last + 1):
        try:
            socket.create_server((HOST, port)).close()
        except OSError as error:
            reason = os.strerror(error.errno or 0).lower()
        else:
            return port
    raise InputError(f"cannot serve the page on port {wanted}: {reason}. Choose another port, or 0 for any free one")


class _Handler(BaseHTTPRequestHandler):
    """One connection, which a browser keeps open for many requests."""

    server: PageServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            with suppress(ConnectionError):  # the tab was closed
                super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def log_message(self, format: str, *args: object) -> None:  # noqa: A002
        """The terminal is kept for the command's own messages."""

    def do_GET(self) -> None:
        self._send(self._reply())

    def do_POST(self) -> None:
        self._send(self._reply())

    def _reply(self) -> Reply:
        path, _, query = self.path.partition("?")
        is_file = self.command == "GET" and path in self.server.files
        if not self._is_own_origin() or (self._is_from_another_site() and not is_file):
            return text_reply("Only this machine's own page may connect.", HTTPStatus.FORBIDDEN)
        if is_file:
            return self.server.files[path]
        route = self.server.routes[self.command].get(path)
        if route is None:
            return text_reply("There is no such page.", HTTPStatus.NOT_FOUND)
        try:
            return route(Request(dict(parse_qsl(query)), self._body()))
        except InputError as error:
            return text_reply(str(error), HTTPStatus.BAD_REQUEST)
        except Exception as error:  # a fault in a page must not end the program that it shows
            return text_reply(f"{type(error).__name__}: {error}", HTTPStatus.INTERNAL_SERVER_ERROR)

    def _is_own_origin(self) -> bool:
        """Checking the host's name stops DNS rebinding. Its port may be any, so that an SSH tunnel works."""
        host = ",".join(self.headers.get_all("Host", []))
        name, _, port = host.partition(":")
        is_this_machine = name in HOST_NAMES and (not port or port.isdecimal())
        origins = self.headers.get_all("Origin", [])
        if self.command == "POST" and not origins:
            return False
        return is_this_machine and all(origin == f"http://{host}" for origin in origins)

    def _is_from_another_site(self) -> bool:
        """A link or a picture on another site has no Origin, but the browser marks it so. It may only open the page."""
        return self.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
            raise InputError(f"a request may have at most {MAX_BODY_BYTES:,} bytes")
        return self.rfile.read(int(length))

    def _send(self, reply: Reply) -> None:
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(reply.body)))
        for name, value in HEADERS.items():
            self.send_header(name, value)
        has_unread_body = "Content-Length" in self.headers and self.path in self.server.files
        if reply.status != HTTPStatus.OK or has_unread_body:
            self.send_header("Connection", "close")  # or a body that was not read would pass for the next request
        self.end_headers()
        self.wfile.write(reply.body)
