"""`mtgauge.score_on_ray`: the same scores from a Ray cluster, as a folder of shards."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mtgauge.api.arguments import as_names, take
from mtgauge.api.evaluator import Evaluator
from mtgauge.api.keep import Keep
from mtgauge.api.output import SUFFIXES
from mtgauge.api.read import parquet_folder, read
from mtgauge.api.totals import Totals
from mtgauge.errors import InputError, MtgaugeError
from mtgauge.files import PathLike
from mtgauge.formats.columns import Wanted
from mtgauge.formats.inputs import Input, ReadOptions
from mtgauge.formats.read import is_parquet
from mtgauge.formats.shards import Shards
from mtgauge.formats.text import InputFile
from mtgauge.policy.pairs import SEARCHED
from mtgauge.segments import Progress

if TYPE_CHECKING:
    from mtgauge.formats.parquet import ParquetTable

FORMATS = ("parquet", "jsonl", "tsv", "csv")
LINE_FILES = ("source", "translation", "reference", "documents")
SHARDS_A_SLOT = 8
"""Enough that no worker waits long for the last one."""
MOST_CHUNKS = 25
"""A lost shard is work to do again: about 100,000 segments of chrF, or 13,000 of gauge."""
MOST_WARNINGS = 10

log = logging.getLogger(__name__)


def score_on_ray(
    file: PathLike | None = None,
    *,
    address: str,
    output: PathLike,
    metrics: str | Iterable[str] = "gauge",
    format: str | None = None,
    shard_rows: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Totals:
    """Score a file into the folder `output`, which every node must see. A second call resumes.

    `options` are those of `read`, `Evaluator` and `Keep`. Each worker takes `threads` cores, one
    unless given. The shards, in the order of their names, hold the segments in the input's order.
    """
    shards = _shards(output, format)
    if shard_rows is not None and shard_rows < 1:
        raise InputError(f"--shard-rows must be 1 or more, not {shard_rows}.")
    if options.get("token_budget") is not None:
        raise InputError("Workers cannot share a --token-budget. Use it without --ray.")
    keep = take(Keep, options)
    lines = {name: options.pop(name) for name in LINE_FILES if name in options}
    reading = take(ReadOptions, options)
    options["threads"] = options.get("threads") or 1
    evaluator = Evaluator(names := as_names(metrics), **options)

    from mtgauge import cluster  # Its missing extra brings the Parquet one too.
    from mtgauge.api.score_on_ray.job import Job, scoring_signature
    from mtgauge.api.score_on_ray.parts import Ranges, Staged

    wanted = Wanted(evaluator.needs, (), reading)
    whole = _open(file, lines, wanted)
    start = whole if isinstance(whole, Input) else whole.read(wanted, 0, min(len(whole), SEARCHED))
    assumed = evaluator.stream(start).assumed  # This checks the input too.
    gpus = int(evaluator.options.device != "cpu")
    with cluster.connected(address, options["threads"], gpus) as workers, shards.held():
        if not (slots := workers.slots):
            log.warning("No node has what a worker needs: %s. Waiting for one to join.", workers)
        size = shard_rows or shards.plan.get("shard size") or _size(len(whole), slots, evaluator)
        parts = (
            Staged.of(whole, shards, size, "document" in evaluator.needs)
            if isinstance(whole, Input)
            else Ranges.of(whole, wanted, size)
        )
        job = Job(parts, shards, names, options, scoring_signature(evaluator), keep, assumed)
        plan = {"input": parts.digest, "scoring": job.signature, "filter": vars(keep)}
        shards.begin(plan | {"format": shards.form, "shard size": size})
        totals = Totals(evaluator.metrics, keep)
        left = _left(shards, len(parts), totals)
        with closing(workers.run(job, left)) as answers:
            _gather(answers, totals, len(whole), progress)
        shards.finish()
    return totals


def _shards(output: PathLike, asked: str | None) -> Shards:
    if output == "-":
        raise InputError("--ray writes a folder of shards. Name it with -o.")
    suffix = Path(output).suffix.lower()
    form = asked or SUFFIXES.get(suffix, "gzipped" if suffix == ".gz" else "parquet")
    if form not in FORMATS:
        raise InputError(f"Shards cannot be {form}. Choose from {', '.join(FORMATS)}.")
    return Shards(Path(output).absolute(), form)


def _open(
    file: PathLike | None, lines: Mapping[str, Any], wanted: Wanted
) -> "Input | ParquetTable":
    """Parquet is left for the workers to read."""
    from mtgauge.formats.parquet import ParquetTable

    if file not in (None, "-") and not any(lines.values()):
        path = Path(str(file)).absolute()
        if parquet_folder(path) or (path.is_file() and is_parquet(InputFile(path))):
            return ParquetTable(path)
    return read(file, needs=wanted.roles, **lines, **vars(wanted.options))


def _size(segments: int, slots: int, evaluator: Evaluator) -> int:
    chunk = min(metric.chunk_size for metric in evaluator.metrics)
    even = -(-segments // (max(1, slots) * SHARDS_A_SLOT))
    return max(chunk // 2, min(even, chunk * MOST_CHUNKS), 1)


def _left(shards: Shards, count: int, totals: Totals) -> list[int]:
    """The shards to make. Finished ones go into `totals`; one with a failure is tried again."""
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
