"""The socket, and uvicorn on it."""

import logging
import socket
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp

from mtgauge.errors import InputError
from mtgauge.server.options import ServeOptions

log = logging.getLogger(__name__)


def bind(options: ServeOptions) -> socket.socket:
    """It does not listen yet. So a port in use is found at once, and no client waits on a model."""
    host, port = options.host, options.port
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = min(found, key=lambda one: one[0] != socket.AF_INET)
        bound = socket.socket(family, kind, protocol)
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(address)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot listen on {host} port {port}: {error}. Choose another --host or --port."
        ) from error
    return bound


def listen(
    app: ASGIApp, bound: socket.socket, options: ServeOptions, ready: Callable[[str], None] | None
) -> None:
    """Serve until SIGTERM or SIGINT, finish the requests under way, and raise that signal again."""
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,  # A query holds a user's file name.
        proxy_headers=False,
        server_header=False,
        # Longer than the minute for which load balancers keep an idle connection.
        timeout_keep_alive=75,
        ssl_certfile=options.certificate,
        ssl_keyfile=options.certificate_key,
        headers=[("X-Content-Type-Options", "nosniff"), ("Cache-Control", "no-store")],
    )
    try:
        config.load()
    except OSError as error:
        raise InputError(f"Cannot use the certificate {options.certificate}: {error}.") from error
    bound.listen(config.backlog)
    host, port = bound.getsockname()[:2]
    url = f"http{'s' * config.is_ssl}://{f'[{host}]' if ':' in host else host}:{port}"
    log.info("Serving on %s", url)
    if ready:
        ready(url)
    uvicorn.Server(config).run([bound])
