"""`sample`, and the table of verdicts as `calibrate` and `train` read it."""

import json
from collections import Counter
from dataclasses import fields

import numpy as np
import openpyxl
import pytest
from scipy.stats import chisquare

import mtgauge
from mtgauge.core.files import Output
from mtgauge.core.segments import Segment
from mtgauge.formats.bilingual.content import UnitSegment
from mtgauge.formats.verdicts import COLUMNS, FACTS, MARK, Entry, Ids, read_verdicts, write_workbook
from mtgauge.stats.risk import safe_threshold, usual_sample
from mtgauge.training.labels import rated_segments

PO = """msgid ""
msgstr ""
"Language: {}\\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\\n"
"""
HARD_PO = (
    PO.format("de")
    + """
#, c-format
msgid "%d cabin"
msgid_plural "%d cabins"
msgstr[0] "Eine Kabine"
msgstr[1] "%d Kabinen"

msgctxt "verb"
msgid "Open"
msgstr "Öffnen"

#, max-length:3
msgctxt "state"
msgid "Open"
msgstr "Geöffnet"

#, fuzzy
msgid "Close"
msgstr "Nah"
"""
)
HARD_XLIFF = """<xliff version="1.2"><file original="a" source-language="en" target-language="de">
<body><trans-unit id="1"><source>Press <g id="1">Next</g><x id="2"/>now</source>
<target>Jetzt<x id="2"/><g id="1">Weiter</g> drücken</target><note>=A button</note></trans-unit>
<trans-unit id="1"><source>Pay <g id="1">here</g></source><target>Hier zahlen</target></trans-unit>
<trans-unit id="2" translate="no"><source>Ferry Ltd</source><target>Ferry Ltd</target></trans-unit>
</body></file></xliff>"""


def catalogue(path, language, count):
    path.parent.mkdir(parents=True, exist_ok=True)
    entries = (f'\nmsgid "{path.stem} {n}"\nmsgstr "Text {n}"\n' for n in range(count))
    path.write_text(PO.format(language) + "".join(entries), "utf-8")


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, count in (("de/small", 5), ("de/large", 25), ("fr/small", 4)):
        catalogue(tmp_path / f"job/{name}.po", name[:2], count)
    return "job"


@pytest.fixture
def hard(tmp_path):
    (folder := tmp_path / "hard").mkdir()
    (folder / "a.po").write_text(HARD_PO, "utf-8")
    (folder / "b.xlf").write_text(HARD_XLIFF, "utf-8")
    return folder


def fill(path, cells):
    """Type each row's verdict and edit into a sample's workbook, and save it as Excel would."""
    book = openpyxl.load_workbook(path)
    for row in book.active.iter_rows(min_row=2):
        row[5].value, row[6].value = cells(row[3].value, row[4].value)
    book.save(path)


def test_each_pair_gets_its_own_sample_and_each_segment_the_same_chance(job):
    segments, drawn = mtgauge.read(job), Counter()
    for seed in range(150):
        sample = mtgauge.sample(segments, n=6, seed=seed)
        assert {str(pair): n for pair, n in sample.counts.items()} == {"en-de": 6, "en-fr": 4}
        drawn.update((entry.file, entry.id) for entry in sample[:6])
    assert "10 segments of" in repr(sample)
    assert len(drawn) == 30 and chisquare(list(drawn.values())).pvalue > 0.01
    assert list(mtgauge.sample(job, n=12)[:6]) == list(mtgauge.sample(job, n=6)[:6])


def test_the_command_says_how_many_labels_the_risk_takes(cli, job):
    ran = cli("sample", "job/de", "job/fr/small.po", "-n", 10, "--risk", 0.1, "-o", "s.xlsx")
    assert (ran.status, ran.out) == (0, "")
    assert "en-de: drew 10 of 30" in ran.err and "en-fr: drew 4 of 4" in ran.err
    assert "a risk of 10% takes at least 30 labels" in ran.err


@pytest.mark.parametrize("risk", [0.02, 0.05, 0.15])
def test_the_advised_number_of_labels_usually_does(risk):
    chance, size, proved = np.random.default_rng(0), usual_sample(risk, 0.95), []
    for _ in range(300):
        scores = chance.random(size)
        bad = chance.random(size) < np.where(scores > 0.7, risk / 3, 0.5)
        proved.append(safe_threshold(scores, bad, risk, 0.95) is not None)
    assert 0.65 < np.mean(proved) < 0.95, np.mean(proved)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["job", "-o", "s.tsv"], "must end in .html or .xlsx"),
        (["job", "-n", 0, "-o", "s.html"], "-n must be from 1"),
        (["job", "--risk", 5, "-o", "s.html"], "--risk is a share"),
        (["job", "nowhere", "-o", "s.html"], "nowhere"),
        (["job", "-t", "job/de/small.po", "-o", "s.html"], "cannot go with a folder"),
        (["-o", "s.html"], "Give either one file"),
    ],
)
def test_bad_usage(cli, job, arguments, message):
    ran = cli("sample", *arguments)
    assert ran.status == 2 and message in ran.err


def test_a_row_is_scored_and_flagged_as_its_segment_is(hard, tmp_path):
    def seen(results):
        by_texts = {(r.segment.source, r.segment.translation): r for r in results}
        return {texts: r.flags for texts, r in by_texts.items() if not r.segment.skipped}

    mtgauge.sample(hard, output=(path := tmp_path / "s.xlsx"))
    fill(path, lambda source, translation: ("good", None))
    in_files, in_table = (
        seen(mtgauge.score(mtgauge.read(one), metrics=lambda translation: 1.0))
        for one in (hard, path)
    )
    assert in_table == in_files and len(in_table) == 6
    flagged = {translation for (_, translation), flags in in_table.items() if flags}
    assert flagged == {"Geöffnet", "Hier zahlen"}

    sheet = openpyxl.load_workbook(path).active
    header, *rows = sheet.values
    assert header == COLUMNS and sheet.column_dimensions["I"].hidden
    assert sheet.data_validations.dataValidation[0].formula1 == '"good,bad"'
    assert {cell.data_type for row in sheet for cell in row if cell.value} == {"s"}
    assert sorted(row[1] for row in rows) == [
        *("%d cabin[0]", "%d cabin[1]", "1", "1~2", "state|Open", "verb|Open")
    ]
    assert "Jetzt<x2/><g1>Weiter</g1> drücken" in [row[4] for row in rows]


def test_a_row_keeps_all_that_a_file_knows_of_a_segment():
    """A new field of `UnitSegment` that a check reads must go into `FACTS`."""
    added = {field.name for field in fields(UnitSegment)} - {
        field.name for field in fields(Segment)
    }
    assert added - FACTS.keys() == {"file", "line", "missing", "unseen", "approved", "defect"}


def test_calibrate_and_train_read_a_workbook_as_it_is(cli, job):
    def judge(source, translation):
        number = int(source.split()[1])
        return {0: ("Bad ", None), 1: (None, "Besser"), 2: ("?", None)}.get(number, ("OK", None))

    for name in ("de", "fr"):
        mtgauge.sample(f"job/{name}", output=f"{name}.xlsx")
    assert "no verdict yet" in cli("calibrate", "de.xlsx").err
    for name in ("de", "fr"):
        fill(f"{name}.xlsx", judge)
    ran = cli("calibrate", "de.xlsx", "fr.xlsx", "--format", "json")
    pairs = json.loads(ran.out)["pairs"]
    assert {pair: (one["labels"], one["bad"]) for pair, one in pairs.items()} == {
        "en-de": (28, 4),
        "en-fr": (3, 2),
    }
    assert "no random sample" not in ran.err
    assert "is bad but has no edit" in cli("calibrate", "de.xlsx", "--post-edit", "edit").err
    rated = rated_segments([mtgauge.read("fr.xlsx")], None, False)
    assert sorted((row.segment.translation, row.human) for row in rated) == [
        *(("Besser", 1), ("Text 0", 0), ("Text 1", 0), ("Text 3", 1))
    ]
    assert "not a table of verdicts" in cli("train", "job/de/small.po", "-o", "model").err


def test_an_edit_is_learned_without_its_tags(hard, tmp_path):
    mtgauge.sample(hard / "b.xlf", output=(path := tmp_path / "s.xlsx"))
    edits = {"Hier zahlen": (None, "<g1>Hier</g1> bezahlen")}
    fill(path, lambda source, translation: edits.get(translation, ("good", None)))
    rated = rated_segments([mtgauge.read(path)], "verdict", False)
    assert ("Pay here", "Hier bezahlen") in [
        (r.segment.source, r.segment.translation) for r in rated
    ]
    policy = mtgauge.calibrate(mtgauge.read(path), post_edits="edit", scores=[1, 2], bad_above=0.4)
    assert [(one.labels, one.bad) for one in policy.pairs.values()] == [(2, 1)]


def test_verdicts_on_part_of_a_scored_page_are_no_sample(job):
    segments = mtgauge.read("job/de/small.po")
    ids = Ids(segments)
    rows = [Entry(segments.name, ids.next(s), s).row(drawn=False) for s in segments]
    rows[0]["verdict"] = "good"
    write_workbook(rows, Output("v.xlsx"))
    with pytest.warns(mtgauge.MtgaugeWarning, match="4 of its segments have none"):
        mtgauge.calibrate(mtgauge.read("v.xlsx"), scores=range(5))


@pytest.mark.parametrize(
    ("mark", "verdict", "facts", "message"),
    [
        (MARK, "maybe", "", "line 2: the verdict 'maybe' is not good or bad"),
        (MARK, "good", '{"limits":7}', "line 2: the column mtgauge-verdicts-1 is damaged"),
        (MARK, "good", "[", "is damaged"),
        ("mtgauge-verdicts-2", "good", "", "a newer mtgauge"),
    ],
)
def test_a_damaged_table_is_refused(tmp_path, mark, verdict, facts, message):
    rows = [[*COLUMNS[:-1], mark], ["a.po", "1", "en-de", "Yes", "Ja", verdict, "", "", facts]]
    (path := tmp_path / "v.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    with pytest.raises(mtgauge.InputError, match=message):
        list(read_verdicts(mtgauge.read(path)))


def test_a_larger_sample_keeps_the_workbooks_verdicts(cli, tmp_path):
    rows = "".join(f"Cabin {n}\tKabine {n}\n" for n in range(20))
    job, path = tmp_path / "job.tsv", tmp_path / "sample.xlsx"
    job.write_text(f"source\ttranslation\n{rows}")
    command = ("sample", job, "-l", "en-de", "-o", path)
    assert cli(*command, "-n", "3").status == 0
    book = openpyxl.load_workbook(path)
    book.active["F2"], book.active["G4"] = "good", "'-a' Koje"
    book.save(path)
    assert cli(*command, "-n", "5").status == 0
    work = [(row.verdict, row.edit) for row in read_verdicts(mtgauge.read(path))]
    assert work == [("good", ""), ("", ""), ("bad", "'-a' Koje"), ("", ""), ("", "")]
    before = path.read_bytes()
    assert cli(*command, "-n", "2").status == 2 and path.read_bytes() == before


@pytest.mark.parametrize("columns", [7, 9])
@pytest.mark.parametrize("suffix", [".xlsx", ".tsv"])
def test_a_page_saved_again_by_a_spreadsheet_loses_its_apostrophes(suffix, columns, tmp_path):
    row = ["de.po", "'- One", "en-de", "'- One", "'- Ein", "bad", "'- Eins", "", ""]
    path, table = tmp_path / f"verdicts{suffix}", [COLUMNS[:columns], row[:columns]]
    if suffix == ".tsv":
        path.write_text("".join("\t".join(cells) + "\n" for cells in table))
    else:
        book = openpyxl.Workbook()
        for cells in table:
            book.active.append(cells)
        book.save(path)
    (read,) = read_verdicts(mtgauge.read(path))
    assert (read.id, read.source, read.edit) == ("- One", "- One", "- Eins")
