"""Filtering into line-aligned files, and dropping duplicates."""

import gzip
import json
import random
import tracemalloc

import pytest

import mtgauge
from mtgauge.formats.duplicates import repeats

ROWS = [
    ("Ein Hund.", "A dog.", "A dog."),
    ("Zwei\nZeilen.", "Two\u2028lines.", "Two lines."),
    ("Ein  Hund. ", "A dog.", "A dog."),
    ("Eine Katze.", "xyz", "A cat."),
    ("Ein Hund.", "A dog!", "A dog."),
]
FILTER = "-m", "chrf", "--keep-above", 40, "--drop-duplicates", "--format", "lines"


@pytest.fixture
def table(tmp_path):
    rows = (json.dumps(dict(zip(("src", "mt", "ref"), row, strict=True))) for row in ROWS)
    (tmp_path / "corpus.jsonl").write_text("\n".join(rows))
    return tmp_path / "corpus.jsonl"


def test_the_command_and_python_write_the_same_aligned_files(cli, table, tmp_path):
    ran = cli("score", table, "-l", "de-en", *FILTER, "-o", tmp_path / "clean")
    assert ran.status == 0 and "Kept 3 of 5" in ran.err and "over 4 segments" in ran.err
    results = mtgauge.score(mtgauge.read(table, pair="de-en"), metrics="chrf")
    mtgauge.write(results, tmp_path / "py.gz", format="lines", keep_above=40, drop_duplicates=True)
    for suffix, text in {
        "de": "Ein Hund.\nZwei Zeilen.\nEin Hund.\n",
        "en": "A dog.\nTwo lines.\nA dog!\n",
        "ref": "A dog.\nTwo lines.\nA dog.\n",
    }.items():
        assert (tmp_path / f"clean.{suffix}").read_text() == text
        assert gzip.decompress((tmp_path / f"py.{suffix}.gz").read_bytes()).decode() == text


def test_no_input_is_replaced_and_no_side_is_written_alone(cli, tmp_path):
    for name in ("a.de", "corpus.en"):
        (tmp_path / name).write_text("Hallo\n")
    files = "-s", tmp_path / "a.de", "-t", tmp_path / "corpus.en", "-r", tmp_path / "corpus.en"
    ran = cli("score", *files, "-l", "de-en", *FILTER, "-o", tmp_path / "corpus")
    assert "one of the inputs" in ran.err and not (tmp_path / "corpus.de").exists()
    assert "as in -o clean" in cli("score", *files, *FILTER).err


def test_repeats_are_those_that_a_set_finds_in_little_memory():
    draw, seen = random.Random(0), set()
    pairs = [(str(draw.randrange(100)), str(draw.randrange(200))) for _ in range(20_000)]
    expected = [pair in seen or bool(seen.add(pair)) for pair in pairs]
    tracemalloc.start()
    is_repeat = repeats(mtgauge.Segment(*pair) for pair in pairs)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert is_repeat.tolist() == expected and peak < 40 * len(pairs)
