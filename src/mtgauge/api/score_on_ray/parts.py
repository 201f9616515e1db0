"""Cuts an input into parts that workers can each read on their own."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

from mtgauge.api.evaluator import whole_chunks
from mtgauge.errors import InputError
from mtgauge.formats.columns import Wanted
from mtgauge.formats.inputs import Input
from mtgauge.formats.parquet import ParquetTable
from mtgauge.formats.parquet_output import as_batches, own_schema
from mtgauge.formats.shards import Shards
from mtgauge.languages import Pair
from mtgauge.segments import Segment
from mtgauge.store import key_of


@dataclass(frozen=True)
class Ranges:
    """Of a Parquet table, which workers read and check where it lies."""

    table: ParquetTable
    wanted: Wanted
    edges: list[int]
    digest: str

    @staticmethod
    def of(table: ParquetTable, wanted: Wanted, size: int) -> "Ranges":
        edges = [*range(0, len(table), size), len(table)]
        if "document" in wanted.roles:
            edges = [0, *accumulate(map(len, whole_chunks(table.read(wanted), size, True)))]
        files = [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in table.files]
        return Ranges(table, wanted, edges, key_of(files, vars(wanted.options)).hex())

    def __len__(self) -> int:
        return len(self.edges) - 1

    def read(self, number: int) -> Input:
        return self.table.read(self.wanted, *self.edges[number : number + 2])


@dataclass(frozen=True)
class Staged:
    """Of any other input, which can be read only from its start: copies, beside the shards."""

    like: Input
    shards: Shards
    counts: list[int]
    schema: Any
    digest: str

    @staticmethod
    def of(segments: Input, shards: Shards, size: int, documents: bool) -> "Staged":
        if segments.native:
            raise InputError(f"{segments.name} is a localisation file. Score it without --ray.")
        digest, counts = hashlib.sha256(), []
        for number, part in enumerate(whole_chunks(segments, size, documents)):
            text = json.dumps(list(map(_packed, part)), ensure_ascii=False, default=str).encode()
            digest.update(text)  # Places are left out, as they hold the file's name as typed.
            places = json.dumps([segment.place for segment in part]).encode()
            shards.staged(number).write_bytes(b"%b\n%b\n" % (text, places))
            counts.append(len(part))
        schema = own_schema(segments) if shards.form == "parquet" else None
        like = replace(segments, read=partial(iter, ()), extend_workbook=None, batches=None)
        return Staged(like, shards, counts, schema, digest.hexdigest())

    def __len__(self) -> int:
        return len(self.counts)

    def read(self, number: int) -> Input:
        lines = self.shards.staged(number).read_bytes().splitlines()
        segments = list(_unpacked(*map(json.loads, lines)))
        part = replace(self.like, count=len(segments), read=segments.__iter__)
        return replace(part, batches=partial(as_batches, part, self.schema))


def _packed(s: Segment) -> tuple[Any, ...]:
    return s.source, s.translation, s.references, s.pair, s.document, s.fields


def _unpacked(rows: Iterable[list[Any]], places: Iterable[str]) -> Iterator[Segment]:
    for row, place in zip(rows, places, strict=True):
        source, translation, references, pair, document, fields = row
        pair = pair and Pair(*pair)
        yield Segment(source, translation, tuple(references), pair, document, fields, place)
