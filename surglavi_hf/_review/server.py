"""Listening on loopback."""

import os
import socket
from contextlib import suppress

from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._review.app import make_app
from surglavi_hf._review.site import Site

HOST, USUAL_PORT = "127.0.0.1", 8765


class _Handler(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Addresses hold search words and the names of videos, so they are not printed."""


def open_server(site: Site, port: int | None) -> BaseWSGIServer:
    """With no port, the usual one or else any that is free."""
    # Werkzeug would end the process over a port that is taken, so it is handed a socket that is already bound.
    with _listen(port) as listener:
        return make_server(HOST, 0, make_app(site), threaded=True, request_handler=_Handler, fd=listener.fileno())


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((HOST, USUAL_PORT))
    try:
        return socket.create_server((HOST, port or 0))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise SurgLaViError(f"Port {port} cannot be used: {cause}. Choose another with --port.") from error
