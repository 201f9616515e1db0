"""`triage` on a whole job, with no policy, and its report."""

import json
import re
import shutil
from pathlib import Path

import pytest

import mtgauge
from benchmarks.default_threshold import DOCS, table
from mtgauge.triaging import default
from tests.conftest import ROOT
from tests.triage.test_sample import catalogue


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/localisation/mt", tmp_path / "mt")
    monkeypatch.chdir(tmp_path)


def by_length(translation):
    return len(translation)


def tree(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_day_one_states_its_threshold_and_what_that_let_through(cli, example):
    ran = cli("triage", example, "--format", "jsonl")
    assert ran.out == cli("triage", example, "--threshold", 70, "--format", "jsonl").out
    assert "default threshold of 70" in ran.err and "promises nothing" in ran.err
    assert mtgauge.triage(mtgauge.read(example)).statement in ran.err
    assert table(default.measured()) in DOCS.read_text("utf-8")
    assert json.loads(default.MEASURED.read_text("utf-8"))["threshold"] == default.THRESHOLD


def test_each_file_comes_back_as_if_it_were_triaged_alone():
    options = {"metric": by_length, "threshold": 35}
    Path("mt/terms.csv").write_text("en,de\nferry,Fähre\n", "utf-8")
    Path("mt/package.json").write_text('{"name": "app"}')
    catalogue(Path("mt/.old/help.po"), "de", 2)
    catalogue(Path("mt/empty.po"), "de", 0)
    with pytest.warns(mtgauge.MtgaugeWarning, match="de.json have no place for results"):
        mtgauge.write(mtgauge.triage(mtgauge.read("mt"), **options), "out")
    written = tree("out")
    assert sorted(written) == ["help.po", "locales/de.json", "locales/en.json", "website.xlf"]
    for name in ("help.po", "website.xlf"):
        mtgauge.write(mtgauge.triage(mtgauge.read(f"mt/{name}"), **options), name)
        assert written[name] == Path(name).read_bytes() != Path("mt", name).read_bytes()
    assert tree("out/locales") == tree("mt/locales")


def test_tables_of_two_unnamed_pairs_in_place_and_into_their_own_folder(cli):
    texts = {
        "de": [
            "Die Fähre legt um neun Uhr ab.",
            "Das Meer ist heute sehr ruhig.",
            "Wir wünschen eine gute Reise.",
        ],
        "fr": [
            "Le ferry part à neuf heures.",
            "La mer est très calme aujourd'hui.",
            "Nous vous souhaitons un bon voyage.",
        ],
    }
    sources = [
        "The ferry leaves at nine.",
        "The sea is very calm today.",
        "We wish you a good journey.",
    ]
    Path("job").mkdir()
    for name, translations in texts.items():
        rows = (
            f"{a}\t{b}\t{n}\n" for n, (a, b) in enumerate(zip(sources, translations, strict=True))
        )
        Path(f"job/{name}.tsv").write_text("source\tmt\tq\n" + "".join(rows), "utf-8")
    run = ("triage", "job", "--scores", "q", "--threshold", 1)
    assert "job/out is inside job" in cli(*run, "-o", "job/out", "--report", "r.json").err
    for output in ("job/out", "job/de.tsv"):
        assert "is one of the inputs" in cli(*run, "-o", output).err
    report = json.loads(Path("r.json").read_text())
    assert [(one["lp"], one["segments"]) for one in report["languages"]] == [
        ("en-de", 3),
        ("en-fr", 3),
    ]
    triaged = tree("job/out")
    assert triaged["fr.tsv"].startswith(b"source\tmt\tq\t")
    shutil.rmtree("job/out")
    paths = [record["path"] for record in cli(*run, "--format", "jsonl").records]
    assert paths == [str(Path("job/de.tsv"))] * 3 + [str(Path("job/fr.tsv"))] * 3
    assert cli(*run, "-o", "job").status == 0 and tree("job") == triaged


def test_a_named_pair_chooses_among_an_apps_languages():
    shutil.copy("mt/locales/de.json", "mt/locales/fr.json")
    assert sorted(map(str, mtgauge.read("mt/locales").pairs)) == ["en-de", "en-fr"]
    assert list(map(str, mtgauge.read("mt/locales", pair="en-fr").pairs)) == ["en-fr"]
    assert len(mtgauge.read(["mt/locales/de.json", "mt/help.po", "mt/../mt/help.po"])) == 60


def test_the_report_adds_up_and_its_page_holds_no_text():
    catalogue(Path("mt/fr.po"), "fr", 3)
    segments = mtgauge.read("mt")
    results = mtgauge.triage(segments, metric=by_length, threshold=40, report="report.json")
    report = json.loads(Path("report.json").read_text("utf-8"))
    assert (report.pop("format"), report.pop("version")) == ("mtgauge-report", 1)
    assert report == results.report
    for name in ("bands", "files", "languages", "rows"):
        assert sum(row["segments"] for row in report[name]) == 103
        assert sum(row["words"] for row in report[name]) == results.totals.words.total()
    assert report["total"]["accept"]["words"] == results.totals.words["accept"]
    band = next(row for row in report["bands"] if row["band"] == "40 to 50")
    assert band["segments"] == sum(40 <= len(s.translation) < 50 for s in segments)
    (french,) = (row for row in report["rows"] if row["lp"] == "en-fr")
    assert list(french.values())[2:] == ["0 to 10", "review", 3, 6]

    mtgauge.triage(segments, metric=by_length, threshold=40, report="report.html")
    mtgauge.write(results, "review.html")
    alone, review = (Path(name).read_text("utf-8") for name in ("report.html", "review.html"))
    tables = re.findall(r"(?s)<table>.*?</table>", alone)
    assert len(tables) == 3 and all(one in review for one in tables)
    assert "Fähre" in review and "Fähre" not in alone


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mt", "-o", "all.po"], "Only one PO file"),
        (["mt", "-o", "out", "--format", "tsv"], "takes each file in its own format"),
        (["mt", "-o", "mt/help.po"], "is one of the inputs"),
        (["mt", "--report", "mt/locales/en.json"], "is one of the inputs"),
        (["mt", "--report", "report.pdf"], "must end in .json or .html"),
        (["mt", "--report", "a.html", "-o", "a.html"], "Name different files"),
        (["empty"], "holds no translations"),
    ],
)
def test_bad_usage_changes_nothing(cli, arguments, message):
    Path("empty").mkdir()
    before = tree(".")
    ran = cli("triage", *arguments)
    assert ran.status == 2 and message in ran.err
    assert tree(".") == before
