"""A viser server that only its own page, on this machine, can talk to."""

import contextlib
import io
import logging
import os
import socket
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

import viser
import websockets.asyncio.server

from rtpose_core.errors import InputError
from rtpose_core.graph.parameters import Parameters

HOST = "127.0.0.1"
DEFAULT_PORT, SPARE_PORTS = Parameters.model_fields["view_port"].default, 20
NAMES = (HOST, "localhost")
POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval' ws://{host}; frame-ancestors 'none'"
"""Nothing from elsewhere, and not inside another site's frame."""


def open_server(title: str, port: int) -> viser.ViserServer:
    """Port 0 is any free one.

    viser takes a websocket from any site's page, and has no setting for that. So the function that it serves with is
    wrapped for the moment in which it starts.
    """
    port, serve, guarded = _free_port(port), websockets.asyncio.server.serve, []

    def guarded_serve(*arguments: Any, process_request: Callable[..., Any], **options: Any) -> Any:
        guarded.append(True)
        return serve(*arguments, process_request=_only_from_own_page(process_request), **options)

    logging.getLogger("websockets.server").setLevel(logging.CRITICAL)  # a browser's spare connections count as errors
    websockets.asyncio.server.serve = guarded_serve  # type: ignore[assignment, misc]
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            server = viser.ViserServer(HOST, port, label=title, verbose=False)
    finally:
        websockets.asyncio.server.serve = serve  # type: ignore[misc]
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
    for port in range(wanted, wanted + 1 + SPARE_PORTS * (wanted == DEFAULT_PORT)):
        try:
            socket.create_server((HOST, port)).close()
        except OSError as error:
            reason = os.strerror(error.errno or 0).lower()
        else:
            return port
    raise InputError(f"cannot serve the page on port {wanted}: {reason}. Choose another port, or 0 for any free one")


def _only_from_own_page(respond: Callable[..., Any]) -> Callable[..., Any]:
    def checked(connection: Any, request: Any) -> Any:
        """The host's name stops DNS rebinding. Its port may be any, so that an SSH tunnel works."""
        host, origins = ",".join(request.headers.get_all("Host")), request.headers.get_all("Origin")
        name, _, port = host.partition(":")
        if name not in NAMES or not (port or "80").isdecimal() or any(origin != f"http://{host}" for origin in origins):
            return connection.respond(HTTPStatus.FORBIDDEN, "Only this machine's own page may connect.\n")
        if response := respond(connection, request):
            response.headers["Content-Security-Policy"] = POLICY.format(host=host)
        return response

    return checked
