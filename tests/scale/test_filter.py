"""Keeping only some segments."""

import pyarrow.parquet as pq
import pytest

import mtgauge
from tests.scale.corpus import corpus, save_tsv


@pytest.mark.parametrize("suffix", ["tsv", "csv", "jsonl", "xlsx", "parquet", "tsv.gz"])
def test_the_kept_rows_are_those_between_the_bounds(cli, tmp_path, suffix):
    given, out = tmp_path / f"in.{suffix}", tmp_path / f"out.{suffix}"
    cli("score", save_tsv(corpus(60), tmp_path / "a.tsv"), "-m", "bleu", "-o", given)
    results = mtgauge.score(mtgauge.read(given), metrics="chrf")
    expected = [result.segment.source for result in results if 50 < result.score < 100]
    assert 100 in results.scores and 0 < len(expected) < 50
    ran = cli("score", given, "-m", "chrf", "--keep-above", 50, "--keep-below", 100, "-o", out)
    assert [segment.source for segment in mtgauge.read(out)] == expected
    assert f"Kept {len(expected)} of 60" in ran.err and "over 60 segments" in ran.err
    mtgauge.write(results, out, keep_above=50, keep_below=100)
    assert [segment.source for segment in mtgauge.read(out)] == expected


def test_flagged_segments_can_be_dropped(cli, example):
    command = ("score", example, "-m", "chrf", "--format", "jsonl")
    every, kept = cli(*command).records, cli(*command, "--drop-flagged").records
    assert kept == [row for row in every if not row["flags"]] != every


def test_a_segment_with_no_score_is_not_kept(cli, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"mt": "a", "ref": []}\n{"mt": "b", "ref": ["a"]}\n')
    ran = cli("score", tmp_path / "in.jsonl", "-m", "chrf", "--keep-below", 5, "--format", "jsonl")
    assert (ran.status, [row["mt"] for row in ran.records]) == (1, ["b"])


def test_keeping_nothing_gives_an_empty_table(cli, example, tmp_path):
    cli("score", example, "-m", "chrf", "--keep-above", 100, "-o", tmp_path / "out.parquet")
    table = pq.read_table(tmp_path / "out.parquet")
    assert len(table) == 0 and table.schema.field("chrf").type == "double"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--keep-above", "nan"), "take a number"),
        (("--keep-above", 70, "--keep-below", 30), "both above 70 and below 30"),
        (("--keep-above", 70, "--format", "wmt"), "cannot be left out"),
        (("--drop-flagged", "--format", "html"), "cannot be left out"),
        (("--shard-rows", 5), "goes with --ray"),
    ],
)
def test_senseless_options_are_refused(cli, example, arguments, message):
    ran = cli("score", example, "-m", "chrf", *arguments)
    assert (ran.status, ran.out) == (2, "") and message in ran.err
