"""`fix --edits`: a reviewer's verdicts go back into the file, and nothing else changes."""

import json
import shutil
import subprocess
import zipfile

import openpyxl
import pyarrow.parquet as pq
import pytest

import mtgauge
from mtgauge.core.files import Output
from mtgauge.fixing.run import apply_edits
from mtgauge.formats.verdicts import NEEDED, read_verdicts
from tests.fix.helpers import Scores, difference, edited, review, saved
from tests.localisation.apps import APPS
from tests.localisation.test_apps import PAIRED

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.MtgaugeWarning")
TABLES = pytest.mark.parametrize("table", ["verdicts.tsv", "verdicts.xlsx"])


def xliff(*units, attributes=""):
    return (
        f'<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2" {attributes}>\n'
        '<file original="a" source-language="en" target-language="de" datatype="html"><body>\n'
        + "\n".join(units)
        + "\n</body></file></xliff>\n"
    )


def unit(id, source, target, state="needs-review-translation", more=""):
    target = f'  <target state="{state}">{target}</target>\n' if target else ""
    return f'<trans-unit id="{id}"{more}>\n  <source>{source}</source>\n{target}</trans-unit>'


XLIFF = xliff(
    unit(1, "Print your ticket", "Druck dein Tikket"),
    unit(2, 'Choose <g id="1">a seat</g>', 'Wähle <g id="1" ctype="bold">einen Stuhl</g>'),
    unit(3, "Pay now", "Jetzt zahlen"),
    unit(4, "Go back", "Geh Rücken", "translated"),
    unit(5, "%d seats left", "%d Plätze  frei"),
    unit(6, "Help", ""),
    unit(7, "Ferry", "Ferry", more=' translate="no"'),
)
PO = r"""msgid ""
msgstr ""
"Language: de\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\n"
"Content-Type: text/plain; charset=UTF-8\n"

# The user's comment
#, fuzzy, c-format
msgid "%d seat\n"
msgid_plural "%d seats\n"
msgstr[0] "%d Platz\n"
msgstr[1] "%d Platze\n"

msgctxt "menu"
msgid "Open"
msgstr ""
"Off"
"en"

msgctxt "state"
msgid "Open"
msgstr "Offen"
"""


@TABLES
def test_xliff_takes_edits_and_states(tmp_path, table):
    answers = {
        "1": "Drucken & falten Sie Ihre Fahrkarte",
        "2": "<g1>Einen Platz</g1> wählen",
        "3": "good",
        "4": "bad",
        "6": "Hilfe",
    }
    fixed, text = edited(saved(tmp_path, "a.xlf", XLIFF), answers, table)
    assert fixed.outcomes == ["edited", "edited", "approved", "rejected", None, "edited", None]
    gone, came = difference(XLIFF, text)
    assert len(gone) == 4
    assert [line for line in came if line.startswith("<target")] == [
        '<target state="signed-off">Drucken &amp; falten Sie Ihre Fahrkarte</target>',
        '<target state="signed-off"><g id="1" ctype="bold">Einen Platz</g> wählen</target>',
        '<target state="signed-off">Jetzt zahlen</target>',
        '<target state="needs-review-translation">Geh Rücken</target>',
        '<target state="signed-off">Hilfe</target>',
    ]
    assert all(line.startswith(("<target", '<note from="mtgauge')) for line in came)
    assert 'Previous: "Druck dein Tikket"' in text


def test_no_verdict_changes_no_byte(tmp_path):
    for name, text in {"a.xlf": XLIFF, "a.po": PO.replace('"Language: de\\n"\n', "")}.items():
        assert edited(saved(tmp_path, name, text), {}, pair="en-de")[1] == text


@pytest.mark.parametrize(
    ("id", "edit", "then", "said"),
    [
        ("5", "Plätze frei", {}, "%d"),
        ("2", "Einen Platz wählen", {}, "lacks </g1>, <g1>"),
        ("7", "Fähre", {}, "locked"),
        ("6", "good", {}, "empty"),
        ("3", "Zahlen", {"Pay now": "Pay later"}, "source has changed"),
        ("3", "Zahlen", {"Jetzt zahlen": "Sofort zahlen"}, "translation has changed"),
        ("3", "Zahlen", {'id="3"': 'id="33"'}, "no segment '3'"),
        ("3", "Zahlen", {"Jetzt z": '<mrk mtype="x-sdl-comment">Jetzt</mrk> z'}, "comments"),
    ],
)
def test_an_edit_that_does_not_fit_is_reported_and_not_applied(cli, tmp_path, id, edit, then, said):
    path = saved(tmp_path, "a.xlf", XLIFF)
    table = review(mtgauge.read(path), tmp_path / "v.tsv", {id: edit})
    text = XLIFF.replace(*next(iter(then.items()), ("", "")))
    saved(tmp_path, "a.xlf", text)
    ran = cli("fix", path, "--edits", table, "-o", path, "--changes", tmp_path / "c.jsonl")
    assert (ran.status, path.read_text("utf-8")) == (1, text)
    change = json.loads((tmp_path / "c.jsonl").read_text("utf-8"))
    assert change["outcome"] == "refused" and said in change["reason"]
    assert "Not applied: 1" in ran.err


def test_a_second_run_and_a_later_triage_undo_nothing(tmp_path):
    for name, text, id in (("a.xlf", XLIFF, "1"), ("a.po", PO, "menu|Open")):
        path = saved(tmp_path, name, text)
        table = review(mtgauge.read(path), tmp_path / "v.tsv", {id: "Öffnen"})
        mtgauge.fix(path, edits=table, output=path)
        once = path.read_bytes()
        assert "approved" in mtgauge.fix(path, edits=table, output=path).outcomes
        assert path.read_bytes() == once
        mtgauge.write(mtgauge.triage(mtgauge.read(path), metric=Scores({}), threshold=99), path)
        assert [s.approved for s in mtgauge.read(path) if s.translation == "Öffnen"] == [True]
        assert "Previous: " in path.read_text("utf-8")


@TABLES
def test_po_takes_edits_by_context_and_plural_form(tmp_path, table):
    answers = {"menu|Open": 'Öffnen "…"', "%d seat\n[0]": "good", "%d seat\n[1]": "%d Plätze"}
    _, text = edited(saved(tmp_path, "a.po", PO), answers, table)
    gone, came = difference(PO, text)
    assert gone == ["#, fuzzy, c-format", r'msgstr[1] "%d Platze\n"', 'msgstr ""', '"Off"', '"en"']
    assert [line for line in came if not line.startswith("# mtgauge")] == [
        "#, c-format",
        r'msgstr[1] "%d Plätze\n"',
        r'msgstr "Öffnen \"…\""',
    ]
    if msgfmt := shutil.which("msgfmt"):
        command = [msgfmt, "--check-format", "-o", "-", tmp_path / "out-a.po"]
        subprocess.run(command, check=True, capture_output=True)


def test_a_plural_stays_fuzzy_until_each_form_has_passed(tmp_path):
    path = saved(tmp_path, "a.po", PO)
    assert "#, fuzzy" in edited(path, {"%d seat\n[1]": "%d Plätze"})[1]
    saved(tmp_path, "a.po", PO.replace("fuzzy, ", ""))
    metric = Scores({"%d Platz\n": 90, "Offen": 90})
    mtgauge.write(mtgauge.triage(mtgauge.read(path), metric=metric, threshold=70), path)
    assert "#, fuzzy" in path.read_text("utf-8")
    assert "#, fuzzy" not in edited(path, {"%d seat\n[1]": "%d Plätze"})[1]


@TABLES
def test_json_changes_only_in_its_edited_values(tmp_path, table):
    source = saved(tmp_path, "en.json", '{"menu": {"save": "Save {name}", "quit": "Quit"}}')
    text = '{\r\n\t"menu": {"quit":"Beend\\u0065n",  "save": "Rette {name}"},\r\n\t"old": 1.50\r\n}'
    answers = {"menu.save": '"{name}" speichern', "menu.quit": "good"}
    _, written = edited(saved(tmp_path, "de.json", text), answers, table, source=source)
    assert written == text.replace("Rette {name}", r"\"{name}\" speichern")


@pytest.mark.parametrize("name", PAIRED)
def test_each_app_format_takes_an_edit(tmp_path, name):
    source, target = APPS[name].save(tmp_path)
    segments, before = mtgauge.read(target, source=source), target.read_text("utf-8")
    first, _, last = (segment.key for segment in segments)
    table = review(segments, tmp_path / "v.tsv", {first: "Sichern", last: "good"})
    assert mtgauge.fix(segments, edits=table, output=target).outcomes == [
        "edited",
        None,
        "approved",
    ]
    old, new = (text.replace('"', "") for text in (before, target.read_text("utf-8")))
    assert new.split() == old.replace("Speichern", "Sichern").split()


TRADOS = xliff(
    '<trans-unit id="1"><source>One. Two.</source>'
    '<seg-source><mrk mtype="seg" mid="1">One.</mrk> <mrk mtype="seg" mid="2">Two.</mrk>'
    '</seg-source><target><mrk mtype="seg" mid="1">Eins.</mrk> <mrk mtype="seg" mid="2">Zwo.</mrk>'
    '</target><sdl:seg-defs><sdl:seg id="1" conf="Draft"/><sdl:seg id="2" conf="Draft"/>'
    "</sdl:seg-defs></trans-unit>",
    attributes='xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0"',
)
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"
trgLang="de"><file id="f"><unit id="1"><notes><note>Theirs</note></notes>
<segment><source>One.</source><target>Eins.</target></segment>
<segment state="translated"><source>Two.</source><target>Zwo.</target></segment>
</unit></file></xliff>"""
TMX = """<tmx version="1.4"><header srclang="en"/><body>
<tu tuid="1"><tuv xml:lang="en"><seg>One.</seg></tuv><tuv xml:lang="de"><seg>Eins.</seg></tuv></tu>
<tu tuid="2"><tuv xml:lang="en"><seg>Two.</seg></tuv><tuv xml:lang="de"><seg>Zwo.</seg></tuv></tu>
</body></tmx>"""
QT = """<TS version="2.1" language="de"><context><name>M</name>
<message><source>One.</source><translation>Eins.</translation></message>
<message><source>Two.</source><translation type="unfinished">Zwo.</translation></message>
</context></TS>"""
CATALOG = json.dumps(
    {
        "sourceLanguage": "en",
        "strings": {
            key: {"localizations": {"de": {"stringUnit": {"state": state, "value": value}}}}
            for key, state, value in [
                ("One.", "translated", "Eins."),
                ("Two.", "needs_review", "Zwo."),
            ]
        },
    }
)


@pytest.mark.parametrize("answer", ["Zwei.", "good", "bad"])
@pytest.mark.parametrize(
    ("name", "text", "id", "approved"),
    [
        ("a.sdlxliff", TRADOS, "1#2", 'id="2" conf="ApprovedTranslation"'),
        ("a.xlf", XLIFF_2, "1#2", 'state="reviewed"'),
        ("a.tmx", TMX, "2", '<prop type="x-mtgauge-state">approved</prop>'),
        ("a.ts", QT, "M|Two.", "<translation>Zw"),
        ("a.xcstrings", CATALOG, "Two.", '"translated", "value": "Zw'),
    ],
    ids=["trados", "xliff-2", "tmx", "qt", "xcstrings"],
)
def test_each_format_gets_its_own_state(tmp_path, name, text, id, approved, answer):
    _, written = edited(path := saved(tmp_path, name, text), {id: answer})
    old, new = (list(mtgauge.read(p)) for p in (path, tmp_path / f"out-{name}"))
    assert (new[0].translation, new[0].unseen) == ("Eins.", old[0].unseen)
    assert new[1].translation == ("Zwei." if answer == "Zwei." else "Zwo.")
    assert (approved in written) == (answer != "bad") == (new[1].unseen is None)


def test_a_text_table_keeps_its_title_encoding_and_other_rows(tmp_path):
    text = 'Job 7\r\nid;src;mt\r\n"a";One;"Eins"\r\n\r\nb;Two;"Zwo\nZwö"\r\n'
    path = saved(tmp_path, "a.csv", text, "cp1252")
    table = review(mtgauge.read(path, encoding="cp1252"), tmp_path / "v.xlsx", {"b": "=Zwei; 2"})
    mtgauge.fix(mtgauge.read(path, encoding="cp1252"), edits=table, output=path)
    assert path.read_bytes().decode("cp1252") == (
        'Job 7\r\nid;src;mt;fix;previous\r\n"a";One;"Eins";;\r\n\r\n'
        'b;Two;"\'=Zwei; 2";approved;"Zwo\nZwö"\r\n'
    )


def test_a_table_with_no_quoting_takes_no_line_break(tmp_path):
    fixed, text = edited(saved(tmp_path, "a.tsv", "src\tmt\nOne\tEins\n"), {"1": "Ei\nns"})
    assert (fixed.outcomes, text) == (["refused"], "src\tmt\tfix\tprevious\nOne\tEins\t\t\n")


def test_json_lines_keep_their_spelling(tmp_path):
    line = '{"x":{"mt":"kept"},"n":1.50, "mt" : "Zwo","src":"Tw\\u006f"}\n'
    _, text = edited(saved(tmp_path, "a.jsonl", line), {"1": "Zwei"})
    added = ', "fix": "approved", "previous": "Zwo"}\n'
    assert text == line.replace("Zwo", "Zwei").removesuffix("}\n") + added


def test_a_workbook_changes_only_in_its_sheet(tmp_path):
    book = openpyxl.Workbook()
    for row in [("src", "mt", "n"), ("One", "Ains", 1), ("Two", None, "=1+1"), ("Six", None)]:
        book.active.append(row)
    book.active["B2"].font = openpyxl.styles.Font(bold=True)
    book.save(path := tmp_path / "a.xlsx")
    answers = {"1": "Eins", "2": "=Zwei", "3": "Sechs"}
    table = review(mtgauge.read(path), tmp_path / "v.tsv", answers)
    mtgauge.fix(path, edits=table, output=(output := tmp_path / "b.xlsx"))
    sheet = openpyxl.load_workbook(output).active
    assert list(sheet.values)[1:] == [
        ("One", "Eins", 1, "approved", "Ains"),
        ("Two", "=Zwei", "=1+1", "approved", None),
        ("Six", "Sechs", None, "approved", None),
    ]
    assert sheet["B2"].font.bold and sheet["B3"].data_type == "s"
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(output) as new:
        assert sum(old.read(name) != new.read(name) for name in old.namelist()) == 1


def test_parquet_keeps_its_types(tmp_path):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    columns = {"src": ["One", "Two"], "mt": ["Eins", "Zwo"], "n": pa.array([1, 2], pa.int8())}
    pq.write_table(pa.table(columns), path := tmp_path / "a.parquet")
    table = review(mtgauge.read(path), tmp_path / "v.tsv", {"2": "Zwei"})
    mtgauge.fix(path, edits=table, output=tmp_path / "b.parquet")
    written = pq.read_table(tmp_path / "b.parquet")
    assert written["mt"].to_pylist() == ["Eins", "Zwei"] and written["n"].type == pa.int8()
    assert written["previous"].to_pylist() == [None, "Zwo"]


def test_a_copy_of_a_folder_takes_each_files_verdicts(cli, tmp_path):
    for folder in ("mt", "triaged"):
        for name in ("app", "site"):
            saved(tmp_path, f"{folder}/{name}/de.xlf", XLIFF)
    table = review(mtgauge.read(tmp_path / "mt/site/de.xlf"), tmp_path / "v.tsv", {"3": "Zahlen"})
    other = review(mtgauge.read(tmp_path / "mt/app/de.xlf"), tmp_path / "w.tsv", {})
    table.write_bytes(table.read_bytes() + other.read_bytes().partition(b"\n")[2])
    ran = cli("fix", tmp_path / "triaged", "--edits", table, "-o", tmp_path / "final")
    assert ran.status == 0, ran.err
    assert (tmp_path / "final/app/de.xlf").read_text("utf-8") == XLIFF
    assert ">Zahlen<" in (tmp_path / "final/site/de.xlf").read_text("utf-8")


def test_a_verdict_goes_to_one_file_only(cli, tmp_path):
    path = saved(tmp_path, "mt/de.xlf", XLIFF)
    table = review(mtgauge.read(path), tmp_path / "v.tsv", {"3": "Zahlen"})
    for name in ("triaged/de.xlf", "triaged/app/de.xlf", "moved/a/de.xlf", "moved/b/de.xlf"):
        saved(tmp_path, name, XLIFF)
    assert cli("fix", tmp_path / "triaged", "--edits", table, "-o", tmp_path / "final").status == 0
    assert (tmp_path / "final/app/de.xlf").read_text("utf-8") == XLIFF
    assert ">Zahlen<" in (tmp_path / "final/de.xlf").read_text("utf-8")
    with pytest.raises(mtgauge.InputError, match="cannot be placed"):
        mtgauge.fix(tmp_path / "moved", edits=table)


def test_a_bare_name_finds_its_file_by_language(tmp_path):
    for language in ("de", "fr"):
        header = f'msgid ""\nmsgstr "Language: {language}\\n"\n\n'
        saved(tmp_path, f"mt/{language}/app.po", header + 'msgid "Tea"\nmsgstr "T"\n')
    rows = "app.po\tTea\ten-fr\tTea\tT\t\tThé\napp.po\tTea\ten-de\tTea\tT\t\tTee\n"
    table = saved(tmp_path, "v.tsv", "\t".join(NEEDED) + "\n" + rows)
    assert mtgauge.fix(tmp_path / "mt", edits=table).texts == ["Tee", "Thé"]


def test_a_table_that_was_handled_badly_is_named(cli, tmp_path):
    path = saved(tmp_path, "a.tsv", "src\tmt\nDoor\tTor\n")
    table = review(mtgauge.read(path), tmp_path / "v.tsv", {})
    retyped = table.read_text("utf-8-sig").replace("Tor", "Tür")
    for encoding, said in ("utf-8", "only in the column 'edit'"), ("cp1252", "saved as a workbook"):
        table.write_text(retyped, encoding)
        assert said in " ".join(cli("fix", path, "--edits", table).err.split())


def test_another_languages_verdicts_are_not_applied(tmp_path):
    path = saved(tmp_path, "a.xlf", XLIFF)
    table = review(mtgauge.read(path), tmp_path / "v.tsv", {"3": "good"})
    saved(tmp_path, "a.xlf", XLIFF.replace('"de"', '"nl"'))
    verdicts = read_verdicts(mtgauge.read(table))
    report = apply_edits(mtgauge.read(path), verdicts, Output(tmp_path / "upload"))
    assert "no segment '3' in en-de" in report.problems[0]
    assert (tmp_path / "upload").read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("a.xlf", "Give either --edits"),
        ("a.xlf --edits v.tsv --threshold 70", "--threshold has no effect"),
        ("a.xlf --edits review.html", "is the page"),
        ("a.xlf --edits a.xlf", "not a table of verdicts"),
        ("a.xlf --edits v.tsv -o b.po", "written back as XLIFF"),
        ("a.xlf --edits v.tsv --changes v.tsv", "one of the inputs"),
        ("a.tsv --edits v.tsv -o v.tsv", "one of the inputs"),
        ("a.tsv --edits v.tsv -o b.tsv --changes b.tsv", "two files"),
        ("a.xlf a.tsv --edits v.tsv", "Name a folder"),
    ],
)
def test_bad_calls_are_refused(cli, tmp_path, monkeypatch, arguments, said):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path, "a.tsv", "src\tmt\nOne\tEins\n")
    review(mtgauge.read(saved(tmp_path, "a.xlf", XLIFF)), tmp_path / "v.tsv", {"3": "good"})
    ran = cli("fix", *arguments.split())
    assert ran.status == 2 and said in " ".join(ran.err.split())


def test_the_result_shows_its_counts_and_no_change_is_an_empty_table(tmp_path):
    path = saved(tmp_path, "a.tsv", "src\tmt\nHello\tHallo\n")
    assert repr(edited(path, {"1": "good"})[0]) == "<Fixed: 1 segment, 1 approved>"
    segments, changes = mtgauge.read(path), tmp_path / "changes.parquet"
    mtgauge.fix(segments, edits=review(segments, tmp_path / "none.tsv", {}), changes=changes)
    table = pq.read_table(changes)
    assert table.num_rows == 0 and "outcome" in table.column_names
