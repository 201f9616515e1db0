"""Cuts an input into parts that workers can each read on their own."""

import hashlib
import json
import pickle
from dataclasses import dataclass, fields, replace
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
            # Places are left out of the digest, as they hold the file's name as typed.
            digest.update(json.dumps(list(map(_content, part)), default=str).encode())
            # JSON would lose what a localisation file knows of a segment, and the cells' types.
            shards.staged(number).write_bytes(pickle.dumps(part))
            counts.append(len(part))
        schema = own_schema(segments) if shards.form == "parquet" else None
        like = replace(segments, read=partial(iter, ()), extend=None, batches=None)
        return Staged(like, shards, counts, schema, digest.hexdigest())

    def __len__(self) -> int:
        return len(self.counts)

    def read(self, number: int) -> Input:
        segments = pickle.loads(self.shards.staged(number).read_bytes())
        part = replace(self.like, count=len(segments), read=segments.__iter__)
        return replace(part, batches=partial(as_batches, part, self.schema))


def _content(segment: Segment) -> list[Any]:
    values = (getattr(segment, field.name) for field in fields(segment) if field.compare)
    return [segment.fields, *(sorted(v) if isinstance(v, frozenset) else v for v in values)]
