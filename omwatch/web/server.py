"""Listening on the loopback address."""

from __future__ import annotations

import errno
import os
import socket
from typing import Self

import uvicorn

from omwatch.errors import Refused
from omwatch.web import routes
from omwatch.web.access import Access, secret_root
from omwatch.web.site import Site

_LOOPBACK = "127.0.0.1"
_CLOSING_SECONDS = 2


class WebServer:
    """A server that listens from the moment it is made, so its address may be given out before it serves."""

    def __init__(self, site: Site, port: int) -> None:
        try:
            self._socket = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            cause = f"Cannot listen on port {port}: {os.strerror(error.errno or errno.EIO)}."
            raise Refused(
                "port", cause, "Name another with --port, or leave that out to get a free one."
            ) from None
        # Accepted sockets inherit it. Without it, each reply's body would wait for the ACK of its headers.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._access = Access(
            routes.application(site), _LOOPBACK, self._socket.getsockname()[1], secret_root(site.paths)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    @property
    def url(self) -> str:
        return self._access.url

    def url_for_one_visit(self) -> str:
        return self._access.url_for_one_visit()

    def serve(self) -> None:
        """Until a signal. Nothing is logged, since an address can hold the token or a query."""
        settings = uvicorn.Config(
            self._access,
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="critical",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_CLOSING_SECONDS,
        )
        uvicorn.Server(settings).run([self._socket])
