import csv
import io
import json
import random
import zipfile

import openpyxl
import pytest

import mtgauge
from mtgauge import InputError
from recipes import datasets

CLEAN = [("Ja, bitte", "Yes, please"), ("Nein", "No")]


def pairs(path, **options):
    return [(s.source, s.translation) for s in mtgauge.read(path, **options)]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_text(text, "utf-8", newline="")
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "text",
    [
        'src,mt\r\n"Ja, bitte","Yes, please"\r\nNein,No',
        "sep=;\nSource Text ;TARGET\nJa, bitte;Yes, please\n;\nNein;No\n\n",
        "Q1, new\n\nid\tOriginal\tTranslation\t\n1\tJa, bitte\tYes, please\t\n2\tNein\tNo\t\n",
        'src, mt\n"Ja, bitte", "Yes, please"\nNein, No\n',
        '"src"\t"mt"\n"Ja, bitte"\t"Yes, please"\n"Nein"\t"No"\n',
        'src\tmt\n"Ja, bitte"\t"Yes, please"\nNein\tNo\n',
        "target|mt|source\nx|Yes, please|Ja, bitte\nx|No|Nein\n",
    ],
)
def test_a_table_as_people_save_it(saved, text):
    assert pairs(saved(text)) == CLEAN


def test_columns_by_name_number_or_language(saved):
    body = "Ja, bitte\tYes, please\nNein\tNo\n"
    assert pairs(saved("a\tb\n" + body), source_column="A", translation_column="b") == CLEAN
    assert pairs(saved(body), header=False, source_column="1", translation_column="2") == CLEAN
    assert pairs(saved("de-DE\tEN\n" + body), pair="de-en") == CLEAN


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "has no segments"),
        ("src,mt\n", "has no segments"),
        ("src,output\na,b\n", r"no translation column. It has: 'src', 'output'.*translation_col"),
        ("src,source,mt\na,b,c\n", "more than one source column"),
        ("src,mt\na,b,c\n", "line 2 has 3 cells"),
        ("src,mt\na,b\nc\n", "line 3 has no 'mt'"),
        ('src,mt\na,"b\nc,d\n', "line 2 has a quotation mark"),
        pytest.param("src,mt" + "," * 16_383, "more than 16,384 columns", id="wide"),
        ("src,mt,lp\na,b,German\n", "line 2, column lp"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(saved, text, said):
    with pytest.raises(InputError, match=said):
        mtgauge.read(saved(text))


def test_an_archive_is_not_taken_for_text_in_another_encoding(saved):
    with pytest.raises(InputError, match="Unpack it first"):
        mtgauge.read(saved("", "table.csv.xz"))


def test_quotation_marks_in_tsv(cases, caplog):
    plain = pairs(cases / "tsv-quotes/plain.tsv")
    assert len(plain) == 4
    assert plain[0][1].startswith('"The ferry')
    assert "4 rows if its quotation marks are text and 2 if" in caplog.text
    assert len(pairs(cases / "tsv-quotes/plain.tsv", quoting="csv")) == 2
    (first, _) = pairs(cases / "tsv-quotes/quoted.tsv")
    assert first[1] == '"Wait here," said the driver of the night bus.'


def test_a_quoted_word_in_a_plain_tsv_keeps_its_marks(saved):
    assert pairs(saved('src\tmt\n"Nein"\t"No"\n')) == [('"Nein"', '"No"')]


@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
def test_what_a_csv_writer_wrote_is_read_back(saved, delimiter, caplog):
    chance = random.Random(delimiter)
    for _ in range(150):
        pieces = ["a", "é", " ", '"', ",", ";", "\t", "\n", "'"]
        rows = [
            tuple("x" + "".join(chance.choices(pieces, k=chance.randint(0, 4))) for _ in range(2))
            for _ in range(chance.randint(1, 4))
        ]
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows([("src", "mt"), *rows])
        caplog.clear()
        if pairs(saved(text.getvalue())) != rows:
            # Some TSV files fit both readings, and then the choice is never silent.
            assert (delimiter, 'quoting="csv" gives the other' in caplog.text) == ("\t", True)


def test_the_public_sets_are_read_as_they_are(shared, saved):
    data = shared / "data"
    expected = [(r.source, r.translation) for r in datasets.indic(data, "en-te", "train")]
    assert pairs(data / "wmt-qe-2023-data/task_1/en-te/train.ente.df.short.tsv") == expected
    archive = data / "mlqe-pe/data/direct-assessments/train/ne-en-train.tar.gz"
    (lines,) = datasets.archived(archive, ".tsv")
    expected = [tuple(line.split("\t")[1:3]) for line in lines[1:]]
    assert pairs(saved("\n".join(lines), "train.tsv")) == expected


def test_json(saved):
    records = [{"src": source, "mt": mt, "ref": ["a", "b"]} for source, mt in CLEAN]
    lines = saved("\n\n".join(map(json.dumps, records)), "t.jsonl")
    assert pairs(lines) == pairs(saved(json.dumps(records, indent=1), "t.json")) == CLEAN
    assert next(iter(mtgauge.read(lines))).references == ("a", "b")


@pytest.mark.parametrize("bad", ['{"src": ', "[1]", '{"src": "\\ud800", "mt": ""}', "[" * 99_999])
def test_bad_json_names_its_line(saved, bad):
    with pytest.raises(InputError, match="line 2"):
        mtgauge.read(saved('{"src": "a", "mt": "b"}\n' + bad, "t.jsonl"))


@pytest.mark.parametrize("name", ["pairs.csv", "pairs.xlsx"])
@pytest.mark.parametrize("form", ["csv", "tsv", "jsonl", "xlsx", "tsv.gz"])
def test_text_that_looks_missing_comes_back_as_it_was(cli, cases, tmp_path, name, form):
    given, out = cases / "text-that-looks-missing" / name, tmp_path / f"out.{form}"
    assert cli("score", given, "-m", "chrf", "-o", out).status == 0
    rows = [segment.fields for segment in mtgauge.read(out)]
    assert [row["mt"] for row in rows[:5]] == ["None", "N/A", "null", "1.50", "TRUE"]
    assert (rows[0]["id"], float(rows[0]["chrf"]), len(rows)) == ("001", 100, 6)


def test_a_users_column_is_never_overwritten(cli, saved):
    ran = cli("score", saved("mt,ref,chrf\nab,ab,mine\n"), "-m", "chrf", "--format", "jsonl")
    assert ran.records == [{"mt": "ab", "ref": "ab", "chrf": "mine", "chrf_2": 100, "flags": []}]


def test_no_text_becomes_a_formula(cli, saved, tmp_path):
    cli("score", saved("mt,ref\n=1+1,#N/A\n"), "-m", "chrf", "-o", tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active[2][:2]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=1+1", "s"), ("#N/A", "s")]


def test_a_workbook_keeps_all_else(cli, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in (["March"], [], [None, "MT", "Ref", "Size"], [None, "ab", "ab", "=LEN(B4)"]):
        sheet.append(row)
    sheet["B4"].font = openpyxl.styles.Font(bold=True)
    book.save(tmp_path / "in.xlsx")
    cli("score", tmp_path / "in.xlsx", "-m", "chrf", "-o", tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    sheet = book["Data"]
    assert book.sheetnames == ["Sheet", "Data"]
    assert [sheet[at].value for at in ("A1", "D4", "E3", "E4")] == [
        "March",
        "=LEN(B4)",
        "chrf",
        100,
    ]
    assert sheet["B4"].font.bold


def test_a_blank_cell_is_no_second_reference(saved):
    table = mtgauge.read(saved("mt,ref1,ref2\na b c x,a b c d,\na b c x,,a b c d\n"), needs=())
    assert mtgauge.score(table, metrics="ter").scores == [25, 25]


def test_a_repeated_name_is_not_settled_silently(saved):
    with pytest.raises(InputError, match="more than one translation column"):
        mtgauge.read(saved("Source,Target,Target\na,b,c\n"))


def test_a_column_of_ids_is_not_indonesian(saved):
    assert pairs(saved("ID,en,id-ID\n1,No,Tidak\n"), pair="en-id") == [("No", "Tidak")]
    assert pairs(saved("id,en\nTidak,No\n"), pair="en-id") == [("No", "Tidak")]


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_heading_may_run_over_two_lines(saved, delimiter):
    text = 'src,mt,"Your\nnote",id\na,b,c,1\n'.replace(",", delimiter)
    (segment,) = mtgauge.read(saved(text))
    assert segment.fields == {"src": "a", "mt": "b", "Your\nnote": "c", "id": "1"}


@pytest.mark.parametrize("first", ['"Ja', '"Ja," sagte er', '"Ja"'])
def test_a_tsv_with_no_header_may_open_with_a_quotation(saved, first):
    path = saved(f"{first}\tYes\nNein\tNo\n", "t.tsv")
    found = pairs(path, header=False, source_column=1, translation_column=2)
    assert found == [(first, "Yes"), ("Nein", "No")]


@pytest.mark.parametrize("delimiter", ";\t")
def test_no_header_and_every_cell_enclosed(saved, delimiter):
    path = saved("".join(f'"{source}"{delimiter}"{mt}"\n' for source, mt in CLEAN))
    assert pairs(path, header=False, source_column=1, translation_column=2) == CLEAN


def test_no_header_and_commas_between_semicolons(saved):
    path = saved("Ja, bitte;Yes, please\n" * 2)
    assert pairs(path, header=False, source_column=1, translation_column=2) == CLEAN[:1] * 2


def test_a_formula_with_no_stored_result_is_not_an_empty_translation(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    for row in (["src", "mt", "size"], [], ["a", None, "=LEN(A3)"]):
        book.active.append(row)
    book.save(path)
    assert pairs(path) == [("a", "")]
    book.active["B3"] = "=UPPER(A3)"
    book.save(path)
    with pytest.raises(InputError, match="cell B3 has a formula but not its result"):
        mtgauge.read(path)

    # As a spreadsheet program saves a result that is empty text.
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(b'<c r="B3"', b'<c r="B3" t="str"'))
    assert pairs(path) == [("a", "")]
