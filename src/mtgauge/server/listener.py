"""The socket and its connections: how many may be open, and how long each may keep us waiting.

uvicorn accepts connections until it has no file descriptors left, and waits for ever on a client
that sends half a header or reads no answer. So connections are accepted and watched here, and
uvicorn speaks HTTP on them.
"""

import asyncio
import logging
import socket
import ssl
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from mtgauge.core.errors import InputError, option
from mtgauge.server.options import ServeOptions

KEEP_ALIVE = 75
"""Seconds between two requests: more than the minute for which load balancers keep a connection."""
GRACE = 0.5
"""Seconds in which a new connection can send its request, however crowded the server is."""
STOPPING_PATIENCE = 5
"""Seconds for which a server that is stopping waits on a client that reads nothing."""
SPARE_CONNECTIONS = 2048
"""How many may be open beside those of the requests under way."""
UNREAD_BODIES = 16
"""The answers that clients have yet to read may take as much memory as so many largest bodies."""

MakeProtocol = Callable[[dict[str, Any]], asyncio.Protocol]
"""Takes the state that the connection's requests will have in their scopes."""


log = logging.getLogger(__name__)


class Connection:
    """One client's socket, and what the server is waiting for on it."""

    def __init__(self, client: socket.socket, tls: ssl.SSLContext | None) -> None:
        self.socket, self.tls = client, tls
        self.transport: asyncio.WriteTransport | None = None
        self.requests = 0
        """How many are under way."""
        self.answered = False
        self.unread = 0
        """The bytes of answers that the client has yet to take."""
        self.active_at = time.monotonic()
        """When it opened, or last got an answer or read part of one."""

    @property
    def waits_on_client(self) -> bool:
        return self.unread > 0 or not self.requests

    def measure_unread(self, now: float) -> None:
        transport = self.transport
        # A TLS transport that is closing may have let go of its buffer.
        if transport is None or (transport.is_closing() and self.tls):
            unread = 0
        else:
            unread = transport.get_write_buffer_size()
        if unread != self.unread:
            self.unread, self.active_at = unread, now

    def drop(self) -> None:
        """End it at any stage, even in a TLS handshake. Its transport then closes the socket."""
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)


class Tracked:
    """This middleware tells each connection when a request on it starts and ends."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection: Connection = scope["state"]["connection"]
        connection.requests += 1
        try:
            await self._app(scope, receive, send)
        finally:
            connection.requests -= 1
            connection.answered, connection.active_at = True, time.monotonic()


class Connections:
    """The open connections. If there are too many, those that have idled longest are dropped."""

    def __init__(self, options: ServeOptions) -> None:
        self._most = _connection_limit(options.max_requests + SPARE_CONNECTIONS)
        self._most_unread = UNREAD_BODIES * max(options.max_bytes, ServeOptions.max_bytes)
        self._patience = options.body_timeout
        self._open: list[Connection] = []
        self._opening: set[asyncio.Task[None]] = set()
        self._stopping = False

    async def accept(
        self, listening: socket.socket, make_protocol: MakeProtocol, tls: ssl.SSLContext | None
    ) -> None:
        """Accept connections until the task is cancelled."""
        loop = asyncio.get_running_loop()
        listening.setblocking(False)
        while True:
            while len(self._open) >= self._most:
                self._sweep()
                await asyncio.sleep(0.02)
            try:
                client, _ = await loop.sock_accept(listening)
            except OSError:  # The client has left, or other work has taken the descriptors.
                await asyncio.sleep(0.02)
                continue
            self._open.append(connection := Connection(client, tls))
            self._opening.add(task := loop.create_task(_speak(connection, make_protocol)))
            task.add_done_callback(self._opening.discard)

    async def watch(self) -> None:
        """Drop the connections that are overdue, until the task is cancelled."""
        while True:
            await asyncio.sleep(GRACE)
            self._sweep()

    def stop(self) -> None:
        """From now on, wait only briefly on any client."""
        self._stopping = True

    def _sweep(self) -> None:
        now = time.monotonic()
        self._open = [connection for connection in self._open if connection.socket.fileno() >= 0]
        # A tenth of the room is kept free, so that new clients need not wait for it.
        excess = len(self._open) - self._most * 9 // 10
        for connection in self._open:
            connection.measure_unread(now)
        excess_bytes = sum(connection.unread for connection in self._open) - self._most_unread
        waiting = (connection for connection in self._open if connection.waits_on_client)
        for connection in sorted(waiting, key=lambda connection: connection.active_at):
            waited = now - connection.active_at
            in_the_way = excess > 0 or (excess_bytes > 0 and connection.unread > 0)
            if waited > max(GRACE, 0 if in_the_way else self._allowance(connection)):
                connection.drop()
                excess, excess_bytes = excess - 1, excess_bytes - connection.unread

    def _allowance(self, connection: Connection) -> float:
        if self._stopping:
            return min(self._patience, STOPPING_PATIENCE)
        if connection.answered and not connection.unread:
            return KEEP_ALIVE + self._patience
        return self._patience


async def _speak(connection: Connection, make_protocol: MakeProtocol) -> None:
    try:
        connection.transport, _ = await asyncio.get_running_loop().connect_accepted_socket(
            lambda: make_protocol({"connection": connection}), connection.socket, ssl=connection.tls
        )
    except OSError:  # The handshake failed, and the transport has closed the socket.
        return


def _connection_limit(needed: int) -> int:
    """Ask the system for descriptors enough. Some stay free for uploads and a judge's requests."""
    if sys.platform == "win32":
        return needed
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= 2 * needed:
        return needed
    raised = 2 * needed if hard == resource.RLIM_INFINITY else min(hard, 2 * needed)
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
        soft = raised
    return min(needed, soft * 3 // 4)


def bind(options: ServeOptions) -> socket.socket:
    """Return a socket that is bound but does not listen yet.

    So a port in use is found at once, and no client waits for a model to load.
    """
    host, port = options.host, options.port
    try:
        addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = min(
            addresses, key=lambda one: one[0] != socket.AF_INET
        )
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
        f"Choose another {option('host')} or {option('port')}."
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
    scheme = "https" if config.is_ssl else "http"
    url = f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
    log.info("Serving on %s", url)
    if ready:
        ready(url)
    _Server(config, bound, options).run()
