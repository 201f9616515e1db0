"""`mtgauge.serve`: scoring and triage over HTTP."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from mtgauge.core.errors import needs_extra
from mtgauge.core.files import PathLike
from mtgauge.core.languages import parse_pair
from mtgauge.core.options import take
from mtgauge.server.options import ServeOptions

if TYPE_CHECKING:
    from mtgauge.triaging.policy import Policy

log = logging.getLogger(__name__)


def serve(
    metrics: str | Iterable[str] = (),
    *,
    policy: "Policy | PathLike | None" = None,
    threshold: float | None = None,
    cascade: str | None = None,
    pair: str | None = None,
    cache: bool = False,
    ready: Callable[[str], None] | None = None,
    **options: Any,
) -> None:
    """Load the models, and answer requests until SIGTERM or Ctrl-C.

    `metrics` are the policy's, or else gauge, unless given, and triage goes by the first. `pair`
    is for requests that name none. `ready` is called with the URL once it can be called.
    `options` are those of `ServeOptions` and of `Evaluator`.
    """
    settings = take(ServeOptions, options)
    token = settings.token()
    if pair:
        parse_pair(pair)
    with needs_extra("serve", "The service"):
        from mtgauge.server.admission import Queue
        from mtgauge.server.answers import Answers
        from mtgauge.server.app import make_app
        from mtgauge.server.listener import bind, listen
        from mtgauge.server.memory import steady_memory
        from mtgauge.server.monitor import Monitor
        from mtgauge.server.service import Service
        from mtgauge.server.visit import passing_warnings_on

    with (
        steady_memory(),
        bind(settings) as bound,
        ThreadPoolExecutor(settings.max_requests) as threads,
    ):
        queue = Queue(settings)
        monitor = Monitor(queue)
        service = Service(monitor, metrics, policy, threshold, cascade, cache=cache, **options)
        for name, signature in service.signatures.items():
            log.info("Loaded %s: %s", name, signature)
        app = make_app(Answers(service, queue, settings, pair), monitor, threads, token)
        with passing_warnings_on():
            listen(app, bound, settings, ready)
