"""A viser server that only its own page, on this machine, can talk to."""

import contextlib
import io
import logging
import os
import socket
from collections.abc import Callable, Iterator
from functools import partial
from http import HTTPStatus
from typing import Any

import viser
import websockets.asyncio.server
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from rtpose_core.errors import InputError
from rtpose_core.graph.parameters import DEFAULT_VIEW_PORT

HOST = "127.0.0.1"
HOST_NAMES = (HOST, "localhost")
SPARE_PORTS = 20
CONTENT_POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval' ws://{host}; frame-ancestors 'none'"
"""The page may load nothing from elsewhere, and no other site may show it in a frame."""

RequestHandler = Callable[[ServerConnection, Request], Response | None]
"""It answers a request for a file, and returns None to let a websocket connect."""


def open_server(title: str, port: int) -> viser.ViserServer:
    """Start serving an empty page. Port 0 is any free one."""
    port = _free_port(port)
    logging.getLogger("websockets.server").setLevel(logging.CRITICAL)  # a browser's spare connections count as errors
    with _guarding_new_servers() as guarded, contextlib.redirect_stdout(io.StringIO()):
        server = viser.ViserServer(HOST, port, label=title, verbose=False)
    if not guarded:
        close_server(server)
        raise InputError(f"viser {viser.__version__} cannot be closed to other sites; install viser 1.1")
    server.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)
    return server


def close_server(server: viser.ViserServer) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        server.stop()


def address(server: viser.ViserServer) -> str:
    return f"http://{HOST}:{server.get_port()}"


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


@contextlib.contextmanager
def _guarding_new_servers() -> Iterator[list[RequestHandler]]:
    """Put `_only_from_own_page` in front of each websocket server that starts meanwhile. Yields the handlers guarded.

    viser 1.1.1 answers a websocket request with another site's Origin and Host with 101, so any page in the user's
    browser could watch the cameras and edit labels. Its public interface cannot stop that: it passes no options on
    to `websockets`, and its callbacks see no headers. A proxy in front would leave viser's own port open.
    """
    serve = websockets.asyncio.server.serve
    guarded: list[RequestHandler] = []

    def guarded_serve(*arguments: Any, **options: Any) -> object:
        handler = options.get("process_request")
        if handler is not None:
            options["process_request"] = partial(_only_from_own_page, handler)
            guarded.append(handler)
        return serve(*arguments, **options)

    websockets.asyncio.server.serve = guarded_serve  # type: ignore[assignment, misc]
    try:
        yield guarded
    finally:
        websockets.asyncio.server.serve = serve  # type: ignore[misc]


def _only_from_own_page(handler: RequestHandler, connection: ServerConnection, request: Request) -> Response | None:
    """Checking the host's name stops DNS rebinding. Its port may be any, so that an SSH tunnel works."""
    host = ",".join(request.headers.get_all("Host"))
    name, _, port = host.partition(":")
    is_this_machine = name in HOST_NAMES and (not port or port.isdecimal())
    is_own_page = all(origin == f"http://{host}" for origin in request.headers.get_all("Origin"))
    if not (is_this_machine and is_own_page):
        return connection.respond(HTTPStatus.FORBIDDEN, "Only this machine's own page may connect.\n")
    response = handler(connection, request)
    if response is not None:
        response.headers["Content-Security-Policy"] = CONTENT_POLICY.format(host=host)
    return response
