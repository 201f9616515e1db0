"""`mtgauge serve`."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Group, Parameter

from mtgauge.cli import options
from mtgauge.cli.options import option
from mtgauge.scoring.options import MetricOptions
from mtgauge.server.options import Offer, ServeOptions


@dataclass(frozen=True, kw_only=True)
class Scoring(MetricOptions):
    cache: bool = False
    """Keep scores and a judge's replies in the cache, and reuse them. It has no size limit."""


SERVER = Group("Address and limits", sort_key=1)
USUAL_SERVER, USUAL_SCORING = ServeOptions(), Scoring()


def serve(
    *,
    metrics: options.Metrics = (),
    policy: Annotated[str | None, option()] = None,
    threshold: Annotated[float | None, option()] = None,
    cascade: Annotated[str | None, option()] = None,
    pair: Annotated[str | None, option("--pair", "-l")] = None,
    server: Annotated[ServeOptions, Parameter(name="*", group=SERVER)] = USUAL_SERVER,
    scoring: Annotated[Scoring, Parameter(name="*", group=options.SCORING)] = USUAL_SCORING,
    checks: options.CheckFlags = options.USUAL_CHECKS,
) -> int:
    """Offer scoring and triage over HTTP.

    Args:
        metrics: Metrics or model folders. The policy's, or else gauge. Triage uses the first.
        policy: The file that calibrate wrote.
        threshold: Or the worst score to accept, with no bound on errors.
        cascade: The policy's second metric, if it has moved.
        pair: The language pair of requests that name none.
    """
    from mtgauge.cli import terminal
    from mtgauge.server.run import run_server

    offer = Offer(metrics, policy, threshold, cascade, pair, scoring, checks)
    # A signal is how a server is meant to end, and by then its requests are answered.
    with terminal.reporting("Serving"), suppress(KeyboardInterrupt):
        run_server(offer, server)
    return 0
