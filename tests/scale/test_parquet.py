"""Parquet in and out, with pyarrow as the oracle."""

import datetime
import json
import random
import sys
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mtgauge
from mtgauge.core.segments import Metric
from mtgauge.report.output import write_results
from mtgauge.scoring.options import Keep
from tests.scale.corpus import corpus, save_tsv

TYPED = {
    "small": pa.array([1, None, -3], pa.int8()),
    "huge": pa.array([2**64 - 1, 0, None], pa.uint64()),
    "ratio": pa.array([0.1, float("inf"), None], pa.float32()),
    "seen": pa.array([1_700_000_000_123_456_789, None, 1], pa.timestamp("ns", "Europe/Berlin")),
    "day": pa.array([datetime.date(2024, 2, 29), None, datetime.date(1, 1, 1)]),
    "took": pa.array([1, 2, None], pa.duration("ns")),
    "price": pa.array([Decimal("1.10"), None, Decimal("-0.05")], pa.decimal128(9, 2)),
    "digest": pa.array([b"\xff\x00", b"ok", None]),
    "domain": pa.array(["news", "news", "law"]).dictionary_encode(),
    "vector": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.float32(), 2)),
    "origin": pa.array([{"url": "a", "at": datetime.datetime(2020, 1, 1)}, None, {"url": None}]),
    "labels": pa.array([[("k", 1)], [], None], pa.map_(pa.string(), pa.int32())),
    "view": pa.array(["a", None, "c" * 20], pa.string_view()),
    "key": pa.array([b"0" * 16, None, b"1" * 16], pa.uuid()),
    "nothing": pa.nulls(3),
}


@pytest.fixture
def typed(tmp_path):
    texts = {"mt": ["Die Fähre", "Wetter", None], "ref": ["Die Fähre", "Die Insel", "Das Auto"]}
    pq.write_table(pa.table(texts | TYPED, metadata={"by": "us"}), tmp_path / "typed.parquet")
    return tmp_path / "typed.parquet"


@pytest.mark.parametrize(("keep", "rows"), [((), 3), (("--keep-above", 50), 1)])
def test_columns_come_back_unchanged(cli, typed, tmp_path, keep, rows):
    assert cli("score", typed, "-m", "chrf", "-o", tmp_path / "out.parquet", *keep).status == 0
    given, written = pq.read_table(typed), pq.read_table(tmp_path / "out.parquet")
    assert written.select(given.column_names).equals(given.slice(0, rows))
    assert written.schema.metadata[b"by"] == b"us"
    assert written["chrf"].to_pylist()[0] == 100
    assert written["flags"].to_pylist() == [[], [], ["empty"]][:rows]


def test_typed_columns_become_valid_json_and_cells(cli, typed, tmp_path):
    out = cli("score", typed, "-m", "chrf", "--format", "jsonl").out
    first, second, _ = (json.loads(line, parse_constant=pytest.fail) for line in out.splitlines())
    assert first["seen"].startswith("2023-11-14 23:13:20.123456789")
    assert (first["huge"], first["price"], first["digest"]) == (2**64 - 1, "1.10", "/wA=")
    assert second["ratio"] == "inf"
    for name in ("out.tsv", "out.xlsx"):
        assert cli("score", typed, "-m", "chrf", "-o", tmp_path / name).status == 0
        assert len(mtgauge.read(tmp_path / name, needs=("translation",))) == 3


@pytest.mark.parametrize("kind", [pa.large_string(), pa.binary(), pa.string_view(), "dictionary"])
def test_text_of_any_type_scores_as_in_a_tsv_file(cli, tmp_path, kind):
    table = corpus(20)
    expected = cli("score", save_tsv(table, tmp_path / "a.tsv"), "-m", "chrf", "--format", "jsonl")
    column = table["translation"]
    column = column.dictionary_encode() if kind == "dictionary" else column.cast(kind)
    pq.write_table(table.set_column(3, "translation", column), tmp_path / "no-extension")
    ran = cli("score", tmp_path / "no-extension", "-m", "chrf", "--format", "jsonl")
    assert [row["chrf"] for row in ran.records] == [row["chrf"] for row in expected.records]


def test_a_folder_is_one_table_and_any_range_of_it_can_be_read(tmp_path):
    from mtgauge.formats.inputs import ReadOptions
    from mtgauge.formats.parquet import ParquetTable
    from mtgauge.formats.tables import Needs

    table, choose = corpus(300), random.Random(0)
    for name, start, length in [("a", 0, 100), ("b", 100, 0), ("c", 100, 200), ("_old", 0, 9)]:
        pq.write_table(table.slice(start, length), tmp_path / f"{name}.parquet", row_group_size=37)
    assert [segment.fields["id"] for segment in mtgauge.read(tmp_path)] == list(range(300))
    whole, wanted = ParquetTable(tmp_path), Needs(("source",), (), ReadOptions())
    for _ in range(30):
        start, stop = sorted(choose.sample(range(301), 2))
        assert [s.fields["id"] for s in whole.read(wanted, start, stop)] == list(range(start, stop))


def test_types_hold_every_value_of_a_json_file(cli, tmp_path):
    usual = {"mt": "a", "ref": ["a", "b"], "n": 1, "x": 1, "mixed": 1, "big": 2**60 + 1}
    last = usual | {"x": 0.5, "mixed": {"k": 1}, "late": True}
    lines = [json.dumps(row) + "\n" for row in [*[usual] * 5000, last]]
    (tmp_path / "in.jsonl").write_text("".join(lines))
    cli("score", tmp_path / "in.jsonl", "-m", "chrf", "-o", tmp_path / "out.parquet")
    written = pq.read_table(tmp_path / "out.parquet").to_pylist()[-1]
    assert written == last | {"mixed": '{"k": 1}', "chrf": 100, "flags": [], "notes": None}


def test_triage_and_translate_keep_the_types_too(cli, tmp_path):
    table, given, out = corpus(9), tmp_path / "in.parquet", tmp_path / "out.parquet"
    pq.write_table(table, given)
    assert cli("triage", given, "--scores", "id", "--threshold", 8, "-o", out).status == 0
    assert pq.read_table(out)["decision"].to_pylist() == ["review"] * 8 + ["accept"]
    assert cli("translate", given, "-l", "en-de", "--engine", "command:rev", "-o", out).status == 0
    assert pq.read_table(out).select(table.column_names).equals(table)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("cut", "Cannot read"),
        ("flipped", "Cannot read"),
        ("latin-1", "UTF8"),
        ("empty", "no segments"),
        ("columns", "no translation or reference column"),
        ("mixed", "other columns or types"),
        ("long", "row 2 holds 100,001 characters"),
    ],
)
def test_bad_parquet_is_refused(cli, tmp_path, fault, message):
    path, table = tmp_path / "in" / "a.parquet", corpus(50)
    path.parent.mkdir()
    tables = {
        "latin-1": pa.table({"mt": ["Fähre".encode("latin-1")], "ref": ["Fähre"]}),
        "empty": table.slice(0, 0),
        "columns": table.select(["id"]),
        "long": pa.table({"mt": ["a", "a" * 100_001], "ref": ["a", "a"]}),
    }
    pq.write_table(tables.get(fault, table), path, write_page_checksum=True)
    data = path.read_bytes()
    if fault == "mixed":
        pq.write_table(table.drop_columns("id"), path.with_name("b.parquet"))
    elif fault in ("cut", "flipped"):
        path.write_bytes(data[:-20] if fault == "cut" else data[:99] + b"\xff\xff" + data[101:])
    ran = cli("score", path.parent, "-m", "chrf", "-o", tmp_path / "out.parquet")
    assert (ran.status, [path.name for path in tmp_path.iterdir()]) == (2, ["in"])
    assert message in ran.err


def test_parquet_needs_a_file_and_its_extra(cli, example, tmp_path, monkeypatch):
    assert "-o" in cli("score", example, "-m", "chrf", "--format", "parquet").err
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    for name in ("parquet", "parquet_output"):
        monkeypatch.delitem(sys.modules, f"mtgauge.formats.{name}", raising=False)
    ran = cli("score", example, "-m", "chrf", "-o", tmp_path / "out.parquet")
    assert ran.status == 2 and ".[parquet]" in ran.err


def test_a_file_with_no_extension_stays_what_it_is_when_written_over(cli, tmp_path):
    table, po = tmp_path / "table", tmp_path / "job"
    pq.write_table(corpus(3), table)
    assert cli("score", table, "-m", "chrf", "-o", table).status == 0
    assert "chrf" in pq.read_table(table).column_names
    (tmp_path / "link").hardlink_to(table)  # As another letter case is, on macOS.
    assert cli("score", table, "-m", "bleu", "-o", tmp_path / "link").status == 0
    assert "bleu" in pq.read_table(tmp_path / "link").column_names
    po.write_text('msgid "Car"\nmsgstr "Auto"\n')
    (tmp_path / "ref").write_text("Auto\n")
    assert cli("score", po, "-r", tmp_path / "ref", "-m", "chrf", "-o", po).status == 0
    assert 'msgstr "Auto"' in po.read_text()


def test_added_columns_have_their_types_whatever_the_first_rows_hold(cli, tmp_path):
    """Shards are one table only if their types agree, and a filter may leave one with no row."""

    class Cut:
        metric, signature = Metric("cut", frozenset({"translation"}), details=("truncated",)), "cut"

        def score(self, segments):
            return [mtgauge.Score(1, details={"truncated": False}) for _ in segments]

    path = tmp_path / "out.parquet"
    write_results(mtgauge.score(["a"], ["b"], metrics=[Cut()]), path, "parquet", Keep(keep_above=2))
    assert pq.read_schema(path).field("cut_truncated").type == pa.bool_()
    (tmp_path / "in.tsv").write_text("src\tmt\nHello\tHallo\nHello\tMoin\n")
    assert cli("rerank", tmp_path / "in.tsv", "--mbr", "-o", path).status == 0
    assert pq.read_schema(path).field("candidate").type == pa.int64()
