"""The files that go with an input: scores, post-edits, labels and glossaries."""

import pytest

import mtgauge
from mtgauge import InputError
from mtgauge.formats.ratings import numbers
from mtgauge.formats.terms import read_terms
from mtgauge.formats.text import InputFile
from mtgauge.triaging.labels import judgements
from mtgauge.triaging.options import BoundOptions


@pytest.fixture
def saved(tmp_path):
    def save(name, text, encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    return save


@pytest.fixture
def table(saved):
    return saved("in.tsv", "src\tmt\tref\nferry\tFähre\tFähre\nferry\tBoot\tFähre\n", "cp1252")


def test_the_encoding_serves_post_edits(saved, table):
    edits = saved("edits.txt", "Fähre\nFähre\n", "cp1252")
    bad, _ = judgements(mtgauge.read(table, encoding="cp1252"), None, edits, BoundOptions())
    assert list(bad) == [0, 1]


@pytest.mark.parametrize("command", [["score"], ["triage", "--threshold", 50]])
def test_the_encoding_serves_the_glossary(cli, saved, table, command):
    terms = saved("terms.csv", "ferry,Fähre\n", "cp1252")
    how = ("-m", "chrf", "--glossary", terms, "--encoding", "cp1252", "--format", "jsonl")
    assert [row["flags"] for row in cli(*command, table, *how).records] == [[], ["glossary"]]


def test_the_encoding_serves_labels(cli, saved, table):
    labels = saved("labels.txt", "Küche\nKüche\n", "cp1252")
    ran = cli("compare", table, "--by", labels, "--encoding", "cp1252", "--format", "markdown")
    assert ran.status == 0 and "Küche" in ran.out


@pytest.mark.parametrize("row", ['"en-de"\t"gold"\t"1"\t"0.5"', "en-de\tgold\t1\t0.5\t"])
def test_a_gold_file_as_a_spreadsheet_saves_it(saved, table, row):
    gold = saved("gold.tsv", f"lp\tname\tid\tscore\nen-de\tgold\t0\t1\n{row}\n\n")
    assert list(numbers(mtgauge.read(table, encoding="cp1252"), gold)) == [1, 0.5]


def test_a_broken_row_of_a_gold_file_is_no_missing_score(saved, table):
    gold = saved("gold.tsv", "en-de\tgold\t1\t1\nen-de\tgold 0\t0.5\n")
    with pytest.raises(InputError, match="line 2 is not a row of WMT's gold file"):
        numbers(mtgauge.read(table, encoding="cp1252"), gold)


def test_a_bar_in_a_glossary_is_never_the_separator(saved):
    terms = read_terms(InputFile(saved("terms.csv", "ferry,Fähre|Trajekt\nport,Hafen|Port\n")))
    assert terms.concepts[0] == {"source": ["ferry"], "translation": ["Fähre", "Trajekt"]}


def test_an_output_replaces_only_a_file_that_can_take_it(cli, saved):
    lines, table = saved("mt.txt", "a\n"), saved("in.tsv", "mt\tref\na\ta\n")
    for arguments in (
        ["-t", lines, "-r", lines, "-o", lines],
        [table, "-o", table, "--keep-below", 5],
        [table, "-o", table, "--format", "html"],
    ):
        ran = cli("score", *arguments, "-m", "chrf")
        assert ran.status == 2 and "is one of the inputs" in ran.err
    assert (lines.read_text(), table.read_text()) == ("a\n", "mt\tref\na\ta\n")
    assert cli("score", table, "-m", "chrf", "-o", table).status == 0
