"""Commands hold a chunk of segments at a time. benchmarks/scale.py measures their memory."""

import gc
from itertools import count

import pyarrow.parquet as pq
import pytest

from mtgauge.core.segments import Segment
from mtgauge.translating.linewise import Command
from tests.scale.corpus import corpus, save_tsv

ROWS, MOST = 13_000, 9000


@pytest.mark.parametrize(
    "command",
    [
        "score in.parquet -m chrf -o out.parquet",
        "triage in.tsv --scores id --threshold 5 -o out.jsonl",
        "translate in.tsv -l en-de --engine command:cat -o out.tsv",
    ],
)
def test_segments_are_not_kept(cli, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = corpus(ROWS)
    pq.write_table(table, "in.parquet")
    save_tsv(table, tmp_path / "in.tsv")
    made, alive = count(), []

    def count_alive(_):
        if not next(made) % (ROWS // 4):
            alive.append(sum(type(thing) is Segment for thing in gc.get_objects()))

    gc.collect()
    monkeypatch.setattr(Segment, "__post_init__", count_alive)
    monkeypatch.setattr(Command, "chunk_size", 4096)
    assert cli(*command.split()).status == 0
    assert len(alive) >= 8 and max(alive) - alive[0] < MOST
