"""What a user's file holds is read as it was meant, and comes back as it was."""

import csv
import datetime
import gzip
import io
import json
import random
import zipfile
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sacrebleu

import mtgauge
from mtgauge import InputError

SAMPLES = Path(__file__).parent / "samples"
NUMBERS = '"id": 0.12345678901234567890123, "big": 1e999, "in": [1.50, {"n": 1E2}]'


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(path, **options):
    return mtgauge.read(path, needs=["translation"], **options)


def score(path, output, **options):
    mtgauge.write(mtgauge.score(read(path, **options), metrics="chrf"), output)


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(path, changed):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in changed.items():
            archive.writestr(name, content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_table_written_over_itself_keeps_all_it_had(encoding, end):
    lines = ["Fähre; PO 4711", "", "mt;ref;note{}", '"ä\nb";"ä\nb"{}', ";;", "", '"c";c;=A1{}', ""]
    text = end.join(lines)
    Path("job.csv").write_bytes(text.format("", "", "").encode(encoding))
    score("job.csv", "job.csv", encoding="cp1252" if encoding == "cp1252" else None)
    expected = text.format(";chrf;flags;notes", ";;100.0;;", ";100.0;;")
    assert Path("job.csv").read_bytes() == expected.encode(encoding)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("mt, ref\na, a", "mt, ref, chrf, flags, notes\na, a, 100.0, , "),
        ("mt,ref\na,a,,\n", "mt,ref,,,chrf,flags,notes\na,a,,,100.0,,\n"),
        (
            f'\n{{"mt":"a","ref":"a",{NUMBERS}}}\r\n\n',
            f'\n{{"mt":"a","ref":"a",{NUMBERS}, "chrf": 100.0, "flags": []}}\r\n\n',
        ),
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_stays_what_it_is_whatever_its_name(before, after, pack):
    Path("rows.txt").write_bytes(pack(before.encode()))
    score("rows.txt", "rows.txt")
    unpack = bytes if pack is bytes else gzip.decompress
    assert unpack(Path("rows.txt").read_bytes()) == after.encode()


def test_what_the_encoding_cannot_hold_is_refused(cli):
    Path("job.csv").write_bytes(before := "src,id\nFähre,1\n".encode("cp1252"))
    Path("mt").write_text("フェリー\n", "utf-8-sig")
    how = ("-l", "de-ja", "--encoding", "cp1252", "--engine", "file:mt")
    ran = cli("translate", "job.csv", *how, "-o", "job.csv")
    assert ran.status == 2 and "cannot hold 'フェリー'" in ran.err
    assert Path("job.csv").read_bytes() == before


def test_a_json_list_is_not_turned_into_another_format(cli):
    Path("rows.txt").write_text('[{"mt": "a", "ref": "a"}]')
    ran = cli("score", "rows.txt", "-m", "chrf", "-o", "rows.txt")
    assert ran.status == 2 and "would be overwritten" in ran.err


@pytest.mark.parametrize("around", ["{}", "[{}]"])
def test_json_numbers_keep_their_digits(around):
    Path("in.json").write_text(around.format(f'{{"mt": "a", "ref": "a", {NUMBERS}}}'))
    score("in.json", "out.jsonl")
    assert NUMBERS in Path("out.jsonl").read_text()
    for name in ("out.tsv", "out.csv", "out.xlsx", "out.parquet"):
        score("in.json", name)
        (segment,) = read(name)
        found = [segment.fields[key] for key in ("id", "big", "in")]
        assert found == ["0.12345678901234567890123", "1e999", '[1.50, {"n": 1E2}]']


@pytest.mark.filterwarnings("ignore:Data Validation")
def test_a_workbook_keeps_every_other_part_and_its_formulas_results():
    for name in ("book.xlsx", "formula.xlsx"):
        Path(name).write_bytes((SAMPLES / name).read_bytes())
        score(name, name)
        before, after = parts(SAMPLES / name), parts(name)
        assert list(before) == list(after)
        (sheet,) = (part for part in before if before[part] != after[part])
        assert before[sheet].partition(b"</sheetData>")[2] in after[sheet]
        for old, new in zip(read(SAMPLES / name), read(name), strict=True):
            assert old.fields.items() < new.fields.items() and new.fields["chrf"] is not None
        shown = openpyxl.load_workbook(name, read_only=True)
        assert any("chrf" in row for one in shown for row in one.values)


def test_cells_go_into_a_sheet_with_prefixes_no_places_and_empty_styled_cells():
    book = openpyxl.Workbook()
    book.active["A1"].number_format = "0.0"
    book.save("in.xlsx")
    cell = '<x:c t="inlineStr"><x:is><x:t>{}</x:t></x:is></x:c>'.format
    rows = f"<x:row>{cell('mt')}{cell('ref')}</x:row><x:row>{cell('a') * 2}"
    rows += '<x:c s="1"/><x:c r="H2" s="1"></x:c></x:row>'
    space = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    sheet = f'<x:worksheet xmlns:x="{space}"><x:sheetData>{rows}</x:sheetData></x:worksheet>'
    repack("in.xlsx", parts("in.xlsx") | {"xl/worksheets/sheet1.xml": sheet})
    score("in.xlsx", "in.xlsx")
    written = openpyxl.load_workbook("in.xlsx").active
    assert [written[place].value for place in ("C1", "A2", "C2")] == ["chrf", "a", 100]
    assert written["C2"].number_format == written["H2"].number_format == "0.0"


def test_macros_stay_in_place_and_out_of_an_xlsx(cli):
    plain, kinds = parts(SAMPLES / "formula.xlsx"), "[Content_Types].xml"
    constants = openpyxl.xml.constants
    listed = plain[kinds].replace(constants.XLSX.encode(), constants.XLSM.encode())
    repack("in.xlsm", plain | {kinds: listed, "xl/vbaProject.bin": b"macros"})
    for name in ("out.xlsx", "in.xlsm"):
        assert cli("score", "in.xlsm", "-m", "chrf", "--format", "xlsx", "-o", name).status == 0
    assert parts("in.xlsm")["xl/vbaProject.bin"] == b"macros"
    assert list(parts("out.xlsx")) == list(plain) and b"macro" not in parts("out.xlsx")[kinds]
    assert len(read("out.xlsx")) == len(read("in.xlsm"))


def test_escapes_in_excels_shared_strings():
    constants, kinds = openpyxl.xml.constants, "[Content_Types].xml"
    stored, space = parts(SAMPLES / "formula.xlsx"), f'xmlns="{constants.SHEET_MAIN_NS}"'
    listed = f'<Override PartName="/xl/s.xml" ContentType="{constants.SHARED_STRINGS}"/></Types>'
    texts = ("mt", "x_x005F_x0041_y x005F_ _xD83D__xDE00_")
    rows = "".join(f'<row><c t="s"><v>{index}</v></c></row>' for index in range(2))
    changed = {
        kinds: stored[kinds].decode().replace("</Types>", listed),
        "xl/s.xml": f"<sst {space}>{''.join(f'<si><t>{text}</t></si>' for text in texts)}</sst>",
        "xl/worksheets/sheet1.xml": f"<worksheet {space}><sheetData>{rows}</sheetData></worksheet>",
    }
    repack("in.xlsx", stored | changed)
    assert next(iter(read("in.xlsx"))).translation == "x_x0041_y x005F_ 😀"


def test_dates_in_a_new_workbook_stay_dates():

    times = [datetime.datetime(2024, 3, 5, 8, 30), datetime.time(8, 30), datetime.timedelta(2)]
    book = openpyxl.Workbook()
    book.active.append(["mt", "ref", "a", "b", "c", "d"])
    book.active.append(["a", "a", *times, True])
    book.save("in.xlsx")
    mtgauge.write(mtgauge.score(read("in.xlsx"), metrics="chrf"), "out.xlsx", keep_above=0)
    assert list(next(iter(read("out.xlsx"))).fields.values())[2:6] == [*times, True]


def test_results_do_not_go_past_excels_last_column(cli):
    book = openpyxl.Workbook()
    book.active.append(["mt", "ref"])
    book.active.append({"A": "a", "B": "a", "XFD": 1})
    book.save("in.xlsx")
    Path("in.csv").write_text(f"mt,ref,{','.join(f'c{n}' for n in range(16_382))}\na,a\n")
    for name in ("in.xlsx", "in.csv"):
        ran = cli("score", name, "-m", "chrf", "-o", "out.xlsx")
        assert ran.status == 2 and "16,384 columns at most" in ran.err


@pytest.mark.filterwarnings("ignore:out.tsv has")
@pytest.mark.parametrize("suffix", ["xlsx", "csv", "tsv", "jsonl"])
def test_any_text_reads_back_the_same(suffix):
    pieces = [*"=+-@'\"\t\r\n ,;_<&1é😀\x01\uffff\ufffe", "_x0041", "_x0041_", "x005F_", "\r\n"]
    generator = random.Random(13)
    texts = ["".join(generator.choices(pieces, k=generator.randint(1, 5))) for _ in range(500)]
    rows = (json.dumps({"mt": text, "ref": "a"}) for text in texts)
    Path("in.jsonl").write_text("\n".join(rows))
    score("in.jsonl", f"out.{suffix}")
    assert [segment.translation for segment in read(f"out.{suffix}")] == texts


def test_csv_cells_of_ours_cannot_run_and_the_users_own_stay():
    def first_cells(name):
        return [row[0] for row in csv.reader(io.StringIO(Path(name).read_text()))]

    texts = ["=1+1", "-- Wahl --", "@A1", "+1+1", "'=1", "-1.5", "+3%", "'tis"]
    rows = (json.dumps({"=mt": text, "ref": "a"}) for text in texts)
    Path("in.jsonl").write_text("\n".join(rows))
    score("in.jsonl", "out.csv", translation_column="=mt")
    assert first_cells("out.csv") == ["'=mt", *(f"'{text}" for text in texts[:5]), *texts[5:]]
    Path("own.csv").write_text("mt,ref\n=1+1,a\n'=1+1,a\n")
    score("own.csv", "again.csv")
    assert first_cells("again.csv") == ["mt", "=1+1", "'=1+1"]


def test_the_keys_in_a_parquet_folders_names_are_columns():
    table = {"mt": ["a", "b"], "ref": ["a", "b"], "lp": ["en-de", None], "n": [float("inf"), 1.0]}
    pq.write_to_dataset(pa.table(table), "corpus", partition_cols=["lp"])
    for name in ("out.parquet", "out.jsonl"):
        score("corpus", name)
        found = {(one.fields["lp"], one.fields["n"], one.pair) for one in read(name)}
        assert found == {("en-de", "inf", ("en", "de")), (None, 1.0, None)}


def test_a_lone_cr_is_white_space(cli):
    mine = ["The museum opens\rat nine.", "Bags stay here.", "Tours take an hour."]
    theirs = ["The museum opens at nine.", "Bags must stay here.", "Tours take\rone hour."]
    for name, lines in (("mt", mine), ("ref", theirs)):
        Path(name).write_bytes("\n".join(lines).encode())
    row = cli("compare", "-t", "mt", "-r", "ref", "--format", "json").out
    expected = sacrebleu.corpus_bleu(mine, [theirs]).score
    assert json.loads(row)[0]["bleu"]["score"] == pytest.approx(expected)
    for gap in "\t,":
        rows = ["mt" + gap + "ref", *map(gap.join, zip(mine, theirs, strict=True))]
        Path("table").write_bytes("\r\n".join(rows).encode())
        assert [segment.translation for segment in read("table")] == mine


@pytest.mark.parametrize("last", ["Dritte.", "Ja, die dritte.", "Ja, nun; die dritte."])
def test_a_csv_file_of_one_column(last):
    Path("texts.csv").write_text(f'source\n"Erste\nzweite."\n{last}\n')
    segments = mtgauge.read("texts.csv", needs=["source"])
    assert [segment.source for segment in segments] == ["Erste\nzweite.", last]


def test_a_column_in_another_script_is_not_the_translation():
    Path("in.csv").write_text("en,zh-TW,zh-Hans\nferry,渡輪,渡轮\n", "utf-8")
    assert [segment.translation for segment in read("in.csv", pair="en:zh-CN")] == ["渡轮"]


def test_a_row_of_totals_has_no_score(cli):
    Path("in.csv").write_text("id,source,translation,reference,n\n1,a,b,b,9\nTotal,,,,9\n")
    ran = cli("score", "in.csv", "-m", "chrf", "--format", "jsonl")
    assert [row["chrf"] for row in ran.records] == [100, None] and ran.status == 0
    assert "mean 100.0 over 1 segment" in ran.err and "Warning" not in ran.err


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0", "is a picture"),
        ("a.xlf", b"\xff\xd8\xff\xe0\0\x10JFIF", "is a picture"),
        ("a.pdf", b"%PDF-1.7\n", "is a PDF document"),
        ("a.rtf", rb"{\rtf1\ansi}", "is an RTF document"),
        ("a.html", b"<!DOCTYPE html><html>", "begins with <html>"),
        ("a.wav", b"RIFF\xff\0\0\0WAVE", "is not text"),
        ("a.csv", "src,mt\na,b\n".encode("utf-16-le"), 'encoding="utf-16le"'),
        ("a.docx", {"[Content_Types].xml": "", "word/document.xml": ""}, "is a Word document"),
        ("a.ods", {"content.xml": ""}, "is an OpenDocument file"),
        ("a.xlf", b"", "it is empty"),
        ("a.tmx", b"\xef\xbb\xbf\r\n", "it is empty"),
    ],
)
def test_a_file_of_another_kind_is_called_what_it_is(name, content, said):
    repack(name, content) if isinstance(content, dict) else Path(name).write_bytes(content)
    with pytest.raises(InputError, match=said):
        mtgauge.read(name)
