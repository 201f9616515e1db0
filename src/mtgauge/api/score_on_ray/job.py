"""What a worker does: score one part of the input into one shard."""

import json
import logging
import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from mtgauge.api.evaluator import Evaluator, explaining
from mtgauge.api.keep import Keep
from mtgauge.api.output import write_results
from mtgauge.api.score_on_ray.parts import Ranges, Staged
from mtgauge.api.totals import Totals
from mtgauge.errors import InputError, MtgaugeError
from mtgauge.formats.shards import Shards
from mtgauge.languages import Pair
from mtgauge.policy.pairs import assuming

_loaded: dict[str, Evaluator] = {}
"""The models of the job that this process is working on."""


def scoring_signature(evaluator: Evaluator) -> list[Any]:
    """Return what the driver and the workers must agree on, whatever their input."""
    signatures = ([scorer.metric.name, scorer.signature] for scorer in evaluator.scorers)
    return [*signatures, evaluator.checks_signature]


@dataclass(frozen=True)
class Job:
    parts: Ranges | Staged
    shards: Shards
    metrics: Sequence[str]
    options: Mapping[str, Any]
    signature: list[Any]
    keep: Keep
    assumed: Pair | None
    """The pair that the driver found in the text. A shard alone might read as another."""
    folder: Path = field(default_factory=Path.cwd)
    """Where the paths in the options start."""
    name: str = field(default_factory=secrets.token_hex)

    def __call__(self, number: int) -> str:
        """Returns JSON: the `warnings` and the `totals`, or the `error`."""
        try:
            with _warnings() as warnings:
                totals = self._score(number)
        except (MtgaugeError, OSError) as error:
            return json.dumps({"error": str(error)})
        return json.dumps({"totals": totals, "warnings": [w.getMessage() for w in warnings]})

    def _score(self, number: int) -> dict[str, Any]:
        evaluator, shards = self._evaluator(), self.shards
        segments, totals = self.parts.read(number), Totals(evaluator.metrics, self.keep)
        stream = evaluator.stream(assuming(segments, self.assumed), find_pair=False)
        results = totals.watch(explaining(stream, self.assumed))
        write_results(
            results, segments, evaluator, shards.shard(number), shards.form, keep=self.keep
        )
        totals.signatures = stream.signatures
        shards.sign(number, totals.as_json())
        return totals.as_json()

    def _evaluator(self) -> Evaluator:
        if self.name not in _loaded:
            if not self.shards.is_begun:
                raise InputError(
                    f"A worker cannot see {self.shards.folder}. "
                    "Put the input and the output on a file system that all nodes share."
                )
            with suppress(OSError):
                os.chdir(self.folder)
            evaluator = Evaluator(self.metrics, **self.options)
            if (own := scoring_signature(evaluator)) != self.signature:
                raise InputError(
                    f"A worker would score with {own}, and not {self.signature}. "
                    "Install the same mtgauge and models on every node."
                )
            _loaded.clear()
            _loaded[self.name] = evaluator
        return _loaded[self.name]


@contextmanager
def _warnings() -> Iterator[list[logging.LogRecord]]:
    log, handler = logging.getLogger("mtgauge"), BufferingHandler(1000)
    handler.setLevel(logging.WARNING)
    log.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        log.removeHandler(handler)
