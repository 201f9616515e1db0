"""The run of `serve`: scoring and triage over HTTP."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from mtgauge.core.errors import needs_extra
from mtgauge.core.languages import parse_pair
from mtgauge.server.options import Offer, ServeOptions

log = logging.getLogger(__name__)


def run_server(
    offer: Offer, options: ServeOptions, ready: Callable[[str], None] | None = None
) -> None:
    """Load the models, call `ready` with the URL, and answer requests until SIGTERM or Ctrl-C."""
    token = options.token()
    if offer.pair:
        parse_pair(offer.pair)
    with needs_extra("serve", "The service"):
        from mtgauge.server.admission import Queue
        from mtgauge.server.answers import Answers
        from mtgauge.server.app import make_app
        from mtgauge.server.clients import warnings_to_clients
        from mtgauge.server.listener import bind, listen
        from mtgauge.server.memory import steady_memory
        from mtgauge.server.monitor import Monitor
        from mtgauge.server.service import Service

    with steady_memory(), bind(options) as bound, ThreadPoolExecutor(options.max_requests) as pool:
        queue = Queue(options)
        monitor = Monitor(queue)
        service = Service(offer, monitor)
        for name, signature in service.signatures.items():
            log.info("Loaded %s: %s", name, signature)
        app = make_app(Answers(service, queue, options, offer.pair), monitor, pool, token)
        with warnings_to_clients():
            listen(app, bound, options, ready)
