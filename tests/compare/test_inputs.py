"""Every way of giving the same systems gives the same table."""

import csv
import json
import random
from xml.sax.saxutils import escape

import pytest

import mtgauge
from tests.compare import made

SOURCES, REFERENCES = made.references(12, seed=1), [f"{r} <&>" for r in made.references(12)]
SYSTEMS = {"a": made.damaged(REFERENCES, 0.3), "b/2": made.damaged(REFERENCES, 0.1)}


def scores(rows):
    return {row["system"]: row["bleu"]["score"] for row in rows if "by" not in row}


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = scores(mtgauge.compare(SOURCES, SYSTEMS, REFERENCES))

    def compared(arguments, status=0):
        ran = cli("compare", *arguments.split(), "--format", "json")
        assert ran.status == status, ran.err
        assert status == 2 or scores(json.loads(ran.out)) == expected
        return ran

    return compared


def table(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def test_a_row_for_each_system_in_any_order(run, tmp_path):
    rows = [
        [name, SOURCES[i], lines[i], REFERENCES[i], "xy"[i % 2]]
        for name, lines in SYSTEMS.items()
        for i in range(12)
    ]
    random.Random(0).shuffle(rows)
    header = ["System", "src", "mt", "ref", "Domain"]
    table(tmp_path / "long.csv", [header, *rows])
    assert '"group": "y"' in run("long.csv --by domain").out
    assert len(mtgauge.compare(mtgauge.read("long.csv"), by="domain")) == 6
    assert len(mtgauge.compare("long.csv", systems="b/*")) == 1
    table(tmp_path / "more.csv", [header, *rows, ["c", SOURCES[0], "x", REFERENCES[0], "x"]])
    assert "c has no row" in run("more.csv", status=1).err


def test_a_column_for_each_system(run, tmp_path):
    rows = zip(SOURCES, REFERENCES, *SYSTEMS.values(), strict=True)
    table(tmp_path / "wide.csv", [["source", "reference", *SYSTEMS], *rows])
    run("wide.csv --systems a b/2")
    assert "--systems" in run("wide.csv", status=2).err
    assert "'c'" in run("wide.csv --systems a c", status=2).err


def test_the_papers_folders(run, tmp_path):
    made.write(tmp_path / "e/testset/wmt/deen/test.de-en.de", SOURCES)
    made.write(tmp_path / "e/testset/wmt/deen/test.de-en.en", REFERENCES)
    made.write(tmp_path / "e/testset/ids/deen/test.de-en.docids", "aaabbbcccddd")
    for name, lines in SYSTEMS.items():
        made.write(tmp_path / f"e/system-outputs/{name}/deen/test.de-en.en", lines)
    assert "of documents" in run("e -m bleu doc-bleu").out
    made.write(tmp_path / "e/system-outputs/short/deen/test.de-en.en", REFERENCES[1:])
    assert "11 lines" in run("e", status=1).err
    assert "no test set for en-de" in run("e -l en-de", status=2).err
    assert "one source file" in run("e/system-outputs", status=2).err


def test_wmts_text_folders(run, tmp_path):
    made.write(tmp_path / "txt/sources/news2022.de-en.src.de", SOURCES)
    made.write(tmp_path / "txt/references/news2022.de-en.ref.A.en", REFERENCES)
    made.write(tmp_path / "txt/system-outputs/news2022.de-en.hyp.a.en", SYSTEMS["a"])
    made.write(tmp_path / "mine", SYSTEMS["b/2"])
    run("txt -t mine --names b/2")


def xml(path, sides, extra=""):
    """`sides` maps an element's opening to its lines. Each lists its segments backwards."""

    def side(opening, lines, start):
        segments = (f'<seg id="{n + 1}">{escape(lines[start + n])}</seg>' for n in (2, 1, 0))
        return f"<{opening}><p>{''.join(segments)}</p></{opening[:3]}>"

    documents = (
        f'<doc id="d{start}" domain="{"news" if start else "chat"}">'
        + "".join(side(*one, start) for one in {'src lang="de"': SOURCES, **sides}.items())
        + "</doc>"
        for start in range(0, 12, 3)
    )
    path.write_text(f"<dataset><collection>{''.join(documents)}{extra}</collection></dataset>")


def test_wmt_xml(run, cli, tmp_path):
    reference = {'ref lang="en" translator="A"': REFERENCES}
    outputs = {f'hyp system="{name}" lang="en"': lines for name, lines in SYSTEMS.items()}
    suite = '<doc id="t" testsuite="x"><src lang="de"><p><seg id="1">x</seg></p></src></doc>'
    xml(
        tmp_path / "all.xml", reference | outputs | {'ref lang="en" translator="B"': SOURCES}, suite
    )
    assert '"group": "chat"' in run("all.xml --reference-column A --by domain").out
    assert "nrefs:2" in cli("compare", "all.xml").err
    records = cli("score", "all.xml", "-m", "chrf", "doc-chrf", "--format", "jsonl").records
    assert [(r["system"], r["document"]) for r in records[11:13]] == [("a", "d9"), ("b/2", "d0")]

    xml(tmp_path / "ref.xml", reference)
    xml(tmp_path / "a.xml", {'hyp system="a" language="en"': SYSTEMS["a"]})
    made.write(tmp_path / "b", [SYSTEMS["b/2"][i // 3 * 3 + 2 - i % 3] for i in range(12)])
    run("-r ref.xml -t a.xml b --names unused b/2")
    assert "Add some with -t" in run("ref.xml", status=2).err


def test_a_partial_system_is_refused_with_the_id(cli, cases):
    path = cases / "wmt-xml-missing-segments/test.xml"
    ran = cli("compare", path, "--format", "json")
    assert ran.status == 1 and list(scores(json.loads(ran.out))) == ["full"]
    assert "partial lacks segment 1 of document d2" in ran.err
    named = cli("compare", path, "--systems", "full", "partial")
    assert (named.status, named.out) == (2, "") and "segment 1 of document d2" in named.err


def test_po_files(run, tmp_path):
    for name, lines in zip("ab", SYSTEMS.values(), strict=True):
        entries = (f'msgid "{s}"\nmsgstr "{t}"\n' for s, t in zip(SOURCES, lines, strict=True))
        made.write(tmp_path / f"{name}.po", entries)
    made.write(tmp_path / "ref", REFERENCES)
    run("-t a.po b.po -r ref --names a b/2 -l de-en")
    entries = (f'msgid "{s}"\nmsgstr "{r}"\n' for s, r in zip(SOURCES, REFERENCES, strict=True))
    made.write(tmp_path / "reviewed.po", entries)
    run("-t a.po b.po -r reviewed.po --names a b/2 -l de-en")


def test_an_output_beside_the_source_is_no_reference(run, tmp_path):
    made.write(tmp_path / "flat/test.de-en.de", SOURCES)
    made.write(tmp_path / "flat/test.de-en.en", REFERENCES)
    made.write(tmp_path / "flat/gpt.de-en.en", SYSTEMS["a"])
    (row,) = mtgauge.compare("flat")
    assert row["system"] == "gpt.de-en.en" and "nrefs:1" in row["bleu"]["signature"]
