"""The socket, and uvicorn on it."""

import asyncio
import logging
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from mtgauge.errors import InputError
from mtgauge.server.connections import KEEP_ALIVE, Connections, Tracked
from mtgauge.server.options import ServeOptions

log = logging.getLogger(__name__)


def bind(options: ServeOptions) -> socket.socket:
    """It does not listen yet. So a port in use is found at once, and no client waits on a model."""
    host, port = options.host, options.port
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = min(found, key=lambda one: one[0] != socket.AF_INET)
        bound = socket.socket(family, kind, protocol)
        if sys.platform == "win32":  # There, SO_REUSEADDR lets a second server take the port.
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
        else:  # A restart need not wait for the last run's connections to time out.
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(address)
    except (OSError, UnicodeError) as error:
        raise _cannot_listen(options, error) from error
    return bound


def _cannot_listen(options: ServeOptions, error: Exception) -> InputError:
    return InputError(
        f"Cannot listen on {options.host} port {options.port}: {error}. "
        "Choose another --host or --port."
    )


class _Server(uvicorn.Server):
    """uvicorn, on the connections that `Connections` accepts."""

    def __init__(self, config: uvicorn.Config, bound: socket.socket, options: ServeOptions) -> None:
        super().__init__(config)
        self._bound, self._connections = bound, Connections(options)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        def make_protocol(state: dict[str, Any]) -> asyncio.Protocol:
            return HttpToolsProtocol(self.config, self.server_state, state)

        await super().startup([])
        accepting = self._connections.accept(self._bound, make_protocol, self.config.ssl)
        self._accepting = asyncio.create_task(accepting)
        self._watching = asyncio.create_task(self._connections.watch())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._accepting.cancel()
        with suppress(asyncio.CancelledError):
            await self._accepting
        self._connections.stop()
        await super().shutdown([self._bound])
        self._watching.cancel()


def listen(
    app: ASGIApp, bound: socket.socket, options: ServeOptions, ready: Callable[[str], None] | None
) -> None:
    """Serve until SIGTERM or SIGINT, finish the requests under way, and raise that signal again."""
    config = uvicorn.Config(
        Tracked(app),
        loop="asyncio",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,  # A query holds a user's file name.
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE,
        ssl_certfile=options.certificate,
        ssl_keyfile=options.certificate_key,
        headers=[("X-Content-Type-Options", "nosniff"), ("Cache-Control", "no-store")],
    )
    try:
        config.load()
    except OSError as error:
        raise InputError(f"Cannot use the certificate {options.certificate}: {error}.") from error
    try:
        bound.listen(config.backlog)
    except OSError as error:  # Another server took the port while the models loaded.
        raise _cannot_listen(options, error) from error
    host, port = bound.getsockname()[:2]
    url = f"http{'s' * config.is_ssl}://{f'[{host}]' if ':' in host else host}:{port}"
    log.info("Serving on %s", url)
    if ready:
        ready(url)
    _Server(config, bound, options).run()
