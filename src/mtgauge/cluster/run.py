"""Scoring on Ray. The driver cuts the input into parts, which workers make shards of."""

import hashlib
import json
import logging
import os
import pickle
import secrets
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import accumulate
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from mtgauge.checks.options import CheckOptions
from mtgauge.cluster import tasks
from mtgauge.cluster.shards import Shards
from mtgauge.core.cache import key_of
from mtgauge.core.errors import (
    InputError,
    MtgaugeError,
    Spelling,
    current_spelling,
    option,
    spelling_for_process,
)
from mtgauge.core.files import PathLike
from mtgauge.core.languages import Pair
from mtgauge.core.segments import Progress, Segment
from mtgauge.formats.inputs import Files, Input, ReadOptions
from mtgauge.formats.parquet import ParquetTable, inferred_schema, with_schema
from mtgauge.formats.read import parquet_folder, read_input
from mtgauge.formats.registry import is_parquet
from mtgauge.formats.tables import Needs
from mtgauge.formats.text import InputFile
from mtgauge.formats.write import SUFFIXES
from mtgauge.report.output import write_results
from mtgauge.scoring.evaluator import Evaluator, whole_chunks
from mtgauge.scoring.options import Keep, MetricOptions
from mtgauge.scoring.results import Stream, Totals

FORMATS = ("parquet", "jsonl", "tsv", "csv")
SAMPLED = 1000
"""The rows of a Parquet table that the driver reads, to check them and find their pair."""
SHARDS_A_SLOT = 8
"""Enough that no worker waits long for the last one."""
MOST_CHUNKS = 25
"""A shard is small, since a lost one is done again: 100,000 segments of chrF, 13,000 of gauge."""
MOST_WARNINGS = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ranges:
    """The parts of a Parquet table: ranges of rows, which workers read and check in place."""

    table: ParquetTable
    needs: Needs
    edges: list[int]
    digest: str

    @staticmethod
    def of(table: ParquetTable, needs: Needs, size: int) -> "Ranges":
        edges = [*range(0, len(table), size), len(table)]
        if "document" in needs.roles:
            edges = [0, *accumulate(map(len, whole_chunks(table.read(needs), size, True)))]
        files = [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in table.files]
        return Ranges(table, needs, edges, key_of(files, vars(needs.options)).hex())

    def __len__(self) -> int:
        return len(self.edges) - 1

    def read(self, number: int) -> Input:
        return self.table.read(self.needs, *self.edges[number : number + 2])


@dataclass(frozen=True)
class Staged:
    """The parts of an input that can be read only from its start: copies, kept with the shards."""

    template: Input
    """The input without its segments."""
    shards: Shards
    counts: list[int]
    schema: Any
    digest: str

    @staticmethod
    def of(segments: Input, shards: Shards, size: int, documents: bool) -> "Staged":
        if segments.localisation:
            raise InputError(f"{segments.name} is a localisation file. Score it without Ray.")
        digest, counts = hashlib.sha256(), []
        for number, part in enumerate(whole_chunks(segments, size, documents)):
            # Places are left out of the digest, as they hold the file's name as typed.
            digest.update(json.dumps(list(map(_content, part)), default=str).encode())
            # JSON would lose what a localisation file knows of a segment, and the cells' types.
            shards.staged(number).write_bytes(pickle.dumps(part))
            counts.append(len(part))
        schema = inferred_schema(segments) if shards.form == "parquet" else None
        template = replace(segments, read=partial(iter, ()), original=None)
        return Staged(template, shards, counts, schema, digest.hexdigest())

    def __len__(self) -> int:
        return len(self.counts)

    def read(self, number: int) -> Input:
        segments = pickle.loads(self.shards.staged(number).read_bytes())
        part = replace(self.template, count=len(segments), read=segments.__iter__)
        return with_schema(part, self.schema)


def _content(segment: Segment) -> list[Any]:
    values = (getattr(segment, field.name) for field in fields(segment) if field.compare)
    return [segment.fields, *(sorted(v) if isinstance(v, frozenset) else v for v in values)]


_loaded: dict[str, Evaluator] = {}
"""The models of the job that this process is working on."""


def scoring_signature(evaluator: Evaluator) -> list[Any]:
    """Return what the driver and the workers must agree on, whatever their input."""
    signatures = ([scorer.metric.name, scorer.signature] for scorer in evaluator.scorers)
    return [*signatures, evaluator.checks_signature]


@dataclass(frozen=True)
class Job:
    """What a worker does: it scores one part of the input into one shard."""

    parts: Ranges | Staged
    shards: Shards
    metrics: Sequence[str]
    scoring: MetricOptions
    checks: CheckOptions
    signature: list[Any]
    keep: Keep
    assumed: Pair | None
    """The pair that the driver found in the text. A shard alone might read as another."""
    folder: Path = field(default_factory=Path.cwd)
    """Where the paths in the options start."""
    spelling: Spelling = field(default_factory=current_spelling)
    """How the driver's caller names options, which a worker's messages follow."""
    name: str = field(default_factory=secrets.token_hex)

    def __call__(self, number: int) -> str:
        """Return JSON: the `warnings` and the `totals`, or the `error`."""
        try:
            with _warnings() as warnings, spelling_for_process(self.spelling):
                totals = self._score(number)
        except (MtgaugeError, OSError) as error:
            return json.dumps({"error": str(error)})
        return json.dumps({"totals": totals, "warnings": [w.getMessage() for w in warnings]})

    def _score(self, number: int) -> dict[str, Any]:
        evaluator, shards = self._evaluator(), self.shards
        segments, scorers = evaluator.prepare(self.parts.read(number), self.assumed)
        run = Stream(
            evaluator.results(segments, scorers, self.assumed), segments, scorers, self.keep
        )
        write_results(run, shards.shard(number), shards.form, self.keep)
        shards.save_receipt(number, run.totals.as_json())
        return run.totals.as_json()

    def _evaluator(self) -> Evaluator:
        if self.name not in _loaded:
            if not self.shards.is_begun:
                raise InputError(
                    f"A worker cannot see {self.shards.folder}. "
                    "Put the input and the output on a file system that all nodes share."
                )
            with suppress(OSError):
                os.chdir(self.folder)
            evaluator = Evaluator(self.metrics, self.scoring, self.checks)
            if (signature := scoring_signature(evaluator)) != self.signature:
                raise InputError(
                    f"A worker would score with {signature}, and not {self.signature}. "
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


@dataclass(frozen=True)
class ClusterOptions:
    """The cluster's address, and the folder, format and size of the shards."""

    address: str
    output: PathLike
    format: str | None
    shard_rows: int | None


def score_on_cluster(
    cluster: ClusterOptions,
    file: PathLike | None,
    files: Files,
    reading: ReadOptions,
    metrics: Sequence[str],
    scoring: MetricOptions,
    checks: CheckOptions,
    keep: Keep,
    progress: Progress | None,
) -> Totals:
    """Score the shards that the folder lacks, and return the totals of all of them."""
    shards, size = _shards(cluster.output, cluster.format), cluster.shard_rows
    if size is not None and size < 1:
        raise InputError(f"{option('shard_rows')} must be 1 or more, not {size}.")
    if scoring.token_budget is not None:
        raise InputError(f"Workers cannot share a {option('token_budget')}. Use it without Ray.")
    if keep.drop_duplicates:
        raise InputError(
            f"Workers cannot see each other's segments. Use {option('drop_duplicates', True)} "
            "without Ray, before or after this run."
        )
    cores, gpus = scoring.threads or 1, int(scoring.device != "cpu")
    scoring = replace(scoring, threads=cores)
    evaluator = Evaluator(metrics, scoring, checks)

    needs = Needs(evaluator.needs, (), reading)
    whole = _open(file, files, needs)
    start = whole if isinstance(whole, Input) else whole.read(needs, 0, min(len(whole), SAMPLED))
    assumed = evaluator.assumed_pair(start)
    evaluator.results(*evaluator.prepare(start, assumed), assumed)  # It refuses what would fail.
    with tasks.connected(cluster.address, cores, gpus) as workers, shards.held():
        if not (slots := workers.slots):
            log.warning("No node has what a worker needs: %s. Waiting for one to join.", workers)
        size = size or shards.plan.get("shard size") or _size(len(whole), slots, evaluator)
        parts = (
            Staged.of(whole, shards, size, "document" in evaluator.needs)
            if isinstance(whole, Input)
            else Ranges.of(whole, needs, size)
        )
        signature = scoring_signature(evaluator)
        job = Job(parts, shards, metrics, scoring, checks, signature, keep, assumed)
        bounds = {name: value for name, value in vars(keep).items() if name != "drop_duplicates"}
        plan = {"input": parts.digest, "scoring": signature, "filter": bounds}
        shards.begin(plan | {"format": shards.form, "shard size": size})
        totals = Totals(evaluator.metrics, keep)
        left = _left(shards, len(parts), totals)
        with closing(workers.run(job, left)) as answers:
            _gather(answers, totals, len(whole), progress)
        shards.finish()
    return totals


def _shards(output: PathLike, asked: str | None) -> Shards:
    if output == "-":
        raise InputError(
            f"A run on Ray writes a folder of shards. Name it with {option('output')}."
        )
    suffix = Path(output).suffix.lower()
    form = asked or SUFFIXES.get(suffix, "gzipped" if suffix == ".gz" else "parquet")
    if form not in FORMATS:
        raise InputError(f"Shards cannot be {form}. Choose from {', '.join(FORMATS)}.")
    return Shards(Path(output).absolute(), form)


def _open(file: PathLike | None, files: Files, needs: Needs) -> Input | ParquetTable:
    """Read the input, unless it is Parquet, which is left for the workers to read."""
    if file not in (None, "-") and not files.paths:
        path = Path(str(file)).absolute()
        if parquet_folder(path) or (path.is_file() and is_parquet(InputFile(path))):
            return ParquetTable(path)
    return read_input(file, files, needs.options, needs.roles)


def _size(segments: int, slots: int, evaluator: Evaluator) -> int:
    chunk = min(metric.chunk_size for metric in evaluator.metrics)
    even = -(-segments // (max(1, slots) * SHARDS_A_SLOT))
    return max(chunk // 2, min(even, chunk * MOST_CHUNKS), 1)


def _left(shards: Shards, count: int, totals: Totals) -> list[int]:
    """Return the shards to make, with those that had a failure. The rest go into `totals`."""
    left = []
    for number in range(count):
        if (receipt := shards.receipt(number)) and not receipt["counts"]["failed"]:
            totals.add(receipt)
        else:
            left.append(number)
    if len(left) < count:
        log.info("%s of %s shards are there already.", f"{count - len(left):,}", f"{count:,}")
    return left


def _gather(
    answers: Iterator[tuple[int, str]], totals: Totals, count: int, progress: Progress | None
) -> None:
    warned: set[str] = set()
    if progress:
        progress(totals.counts["segments"], count)
    for number, text in answers:
        answer = json.loads(text)
        if "error" in answer:
            raise MtgaugeError(f"Shard {number}: {answer['error']}")
        totals.add(answer["totals"])
        for warning in answer["warnings"]:
            if warning not in warned and len(warned) < MOST_WARNINGS:
                warned.add(warning)
                log.warning("%s", warning)
        if progress:
            progress(totals.counts["segments"], count)
