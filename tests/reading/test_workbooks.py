import json

import openpyxl
import pytest

import mtgauge
from mtgauge.formats import workbook, workbook_output
from tests.scale.test_interruptions import room


@pytest.fixture
def saved(tmp_path):
    def save(rows, merged=(), **cells):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cell, value in cells.items():
            book.active[cell] = value
        for cell_range in merged:
            book.active.merge_cells(cell_range)
        book.save(tmp_path / "in.xlsx")
        return tmp_path / "in.xlsx"

    return save


def test_a_merged_cell_stands_in_each_of_its_rows(saved):
    rows = [["Title"], ["doc", "src", "mt"], ["d", "a", "1"], [None, None, "2"], [], ["e", None, 3]]
    path = saved(rows, ["A1:C1", "A3:A5", "B3:B5"])
    found = [(s.document, s.source, s.translation) for s in mtgauge.read(path)]
    assert found == [("d", "a", "1"), ("d", "a", "2"), ("e", "", "3")]


def test_merged_cells_have_a_limit(saved, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_MERGED", 1)
    with pytest.raises(mtgauge.InputError, match="merges over 1 cells"):
        mtgauge.read(saved([["src", "mt"], *[["a", "b"]] * 3], ["A2:A4"]))


def test_headings_merged_over_two_rows(cli, saved, tmp_path):
    rows = [["mt", "ref", "Ratings"], [None, None, "fluency", "adequacy"], ["ab", "ab", 1, 2]]
    path = saved(rows, ["A1:A2", "B1:B2", "C1:D1"])
    (segment,) = mtgauge.read(path, needs=["translation"], columns=["adequacy"])
    assert segment.fields == {"mt": "ab", "ref": "ab", "fluency": 1, "adequacy": 2}
    assert cli("score", path, "-m", "chrf", "-o", tmp_path / "out.xlsx").status == 0
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.value for cell in sheet["E"]] == ["chrf", None, 100]
    assert len(sheet.merged_cells.ranges) == 3


def test_a_stray_cell_adds_one_column(saved):
    path = saved([["src", "mt"], ["a", "b"]], XFA2="stray")
    assert [list(s.fields.values()) for s in mtgauge.read(path)] == [["a", "b", "stray"]]


def test_a_long_id_keeps_its_digits(cli, tmp_path):
    (tmp_path / "in.jsonl").write_text(json.dumps({"id": 2**60 + 1, "mt": "a", "ref": "a"}))
    cli("score", tmp_path / "in.jsonl", "-m", "chrf", "-o", tmp_path / "out.xlsx")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"].value == str(2**60 + 1)


@pytest.mark.parametrize(
    ("rows", "said"),
    [("a,a\n" * 3, "has 3 segments. A sheet holds"), (f"a,a\n{'a' * 32_768},a", "line 3 is too")],
    ids=["rows", "cell"],
)
def test_what_excel_cannot_hold_is_refused_before_scoring(cli, tmp_path, monkeypatch, rows, said):
    monkeypatch.setattr(workbook_output, "MAX_ROWS", 3)
    monkeypatch.setattr(mtgauge.Evaluator, "_scored", lambda *_: map(pytest.fail, ["Scored."]))
    (tmp_path / "in.csv").write_text("mt,ref\n" + rows)
    ran = cli("score", tmp_path / "in.csv", "-m", "chrf", "-o", tmp_path / "out.xlsx")
    assert ran.status == 2 and said in ran.err


@pytest.mark.parametrize("size", [1000, 4000])
@pytest.mark.parametrize("lxml", ["True", "False"])
def test_a_full_disk_is_told_once(spawn, saved, tmp_path, monkeypatch, size, lxml):
    """The sheet does not fit, or it does and the whole workbook does not."""
    monkeypatch.setenv("OPENPYXL_LXML", lxml)
    path = saved([["mt", "ref"], *[["a" * 50, "b" * 50]] * (200 if size == 1000 else 2)])
    with room(size):
        run = spawn("score", path, "-m", "chrf", "--no-cache", "-o", path, text=True)
    assert run.communicate()[1].splitlines()[1:] == [
        f"mtgauge: Cannot write {path}: File too large. Make room, and run again."
    ]


def test_a_column_with_a_blank_heading_can_be_named(saved):
    path = saved([[None, None, "mt"], ["a", "b", "c"]])
    assert [segment.source for segment in mtgauge.read(path, source_column="_2")] == ["b"]
