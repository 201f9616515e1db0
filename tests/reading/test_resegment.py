"""Translations with one line a document are cut to the reference's segments, or scored whole."""

import json
import random
from itertools import combinations_with_replacement, pairwise

import pytest
import sacrebleu
from rapidfuzz.distance import Indel

import mtgauge
from mtgauge.formats import resegment
from mtgauge.formats.resegment import cut

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.MtgaugeWarning")

PIECES = [
    "Das Museum öffnet um neun,",
    "und Karten werden am Seiteneingang verkauft.",
    "Kinder haben freien Eintritt.",
    "Taschen müssen an der Garderobe abgegeben werden.",
    "Der Garten ist im Winter geschlossen,",
    "und Hunde dürfen nicht hinein.",
]
IDS = ["a", "b", "a", "b", "", "c"]
"""Documents need not be in a row, and a segment with no id is one of its own."""
WHOLE = [f"{PIECES[0]} {PIECES[2]}", f"{PIECES[1]} {PIECES[3]}", *PIECES[4:]]


@pytest.fixture
def case(cases, monkeypatch):
    monkeypatch.chdir(folder := cases / "llm-merges-sentences")
    return {path.name: path.read_text("utf-8").splitlines() for path in folder.iterdir()}


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


@pytest.mark.parametrize(
    ("pieces", "references"),
    [
        (["It rains. We stay in.", "Tea is ready."], ["It rains, so we stay in.", "Tea's ready."]),
        (["It rains.", "", "Tea is ready."], ["It rains.", "Nobody walks by.", "Tea is ready."]),
        (["Storm hits coast", "Dr. Lee left."], ["Storm at the coast", "Doctor Lee has left."]),
        (["Yes, it does.", "No."], ["Yes.", "No."]),
        (["", ""], ["Yes.", "No."]),
        (["Yes.", "", "No."], ["Yes.", "", "No."]),
    ],
)
def test_split_omitted_and_unfinished_sentences(pieces, references):
    assert cut(" ".join(pieces), references) == pieces


def test_a_script_without_spaces():
    pieces = ["博物馆九点开门，", "门票在侧门出售。", "他说：“儿童免费。”", "狗不得入内。"]
    references = ["博物馆九点开馆。", "侧门售票。", "他说：“孩子免费入场。”", "禁止带狗。"]
    assert cut("".join(pieces), references) == pieces


def test_no_word_is_lost_or_split():
    rng = random.Random(0)

    def text(most):
        words = ["a", "bc.", "def", "?", "\n", " ", "é!”", "(x)"]
        return " ".join(rng.choices(words, k=rng.randrange(most)))

    for _ in range(300):
        whole, references = text(30), [text(8) for _ in range(rng.randint(1, 6))]
        pieces = cut(whole, references)
        assert len(pieces) == len(references) and " ".join(pieces).split() == whole.split()


def test_the_cut_has_the_least_distance_of_all_cuts(monkeypatch):
    def distance(pieces, references):
        bigrams = ([list(pairwise(f"{text} ")) for text in side] for side in (pieces, references))
        return sum(map(Indel.distance, *bigrams))

    monkeypatch.setattr(resegment, "MID_SENTENCE_COST", 0)
    rng, vocabulary = random.Random(1), " ".join(PIECES).split()
    for _ in range(50):
        references = [" ".join(rng.sample(vocabulary, 4)) for _ in range(3)]
        words = " ".join(references).split()
        words.insert(rng.randrange(12), rng.choice(vocabulary))
        del words[rng.randrange(13)]
        every = (
            [" ".join(words[start:end]) for start, end in pairwise((0, *cuts, 12))]
            for cuts in combinations_with_replacement(range(13), 2)
        )
        least = min(distance(pieces, references) for pieces in every)
        assert distance(cut(" ".join(words), references), references) == least


def test_compare_takes_one_line_a_document(cli, case):
    ran = cli(
        *(
            "compare",
            "-s",
            "src.en",
            "-r",
            "ref.de",
            "-t",
            "hyp.de",
            "ref.de",
            "--docs",
            "docs.txt",
        ),
        *("-m", "doc-bleu", "chrf", "-l", "en-de", "--format", "json"),
    )
    assert ran.status == 0 and ran.err.count("hyp.de has one line a document") == 1
    row = json.loads(ran.out)[0]
    assert row["doc-bleu"]["score"] == pytest.approx(80.9, abs=0.05)
    assert row["chrf"]["score"] == pytest.approx(
        sacrebleu.corpus_chrf(PIECES, [case["ref.de"]]).score
    )


def test_score_gives_each_segment_its_piece(cli, case):
    files = ("-s", "src.en", "-r", "ref.de", "-t", "hyp.de", "--docs", "docs.txt")
    ran = cli("score", *files, "-m", "chrf", "--format", "jsonl")
    assert [record["translation"] for record in ran.records] == PIECES
    with pytest.warns(mtgauge.MtgaugeWarning, match="one line a document"):
        results = mtgauge.score(None, iter(WHOLE), case["ref.de"], metrics="chrf", documents=IDS)
    assert results.scores == pytest.approx([record["chrf"] for record in ran.records], abs=1e-3)


def test_without_references_each_document_is_one_segment(cli, case, tmp_path):
    sources = case["src.en"]
    files = ("-s", "src.en", "-t", "hyp.de", "ref.de", "--docs", "docs.txt", "-l", "en-de")
    ran = cli("score", *files, "-m", "gauge", "doc-gauge", "--format", "jsonl")
    assert "each document is scored as one segment" in ran.err
    assert [(r["source"], r["translation"]) for r in ran.records] == [
        (" ".join(sources), " ".join(case[name])) for name in ("hyp.de", "ref.de")
    ]
    assert all(r["doc-gauge"] == pytest.approx(r["gauge"], abs=0.01) for r in ran.records)

    def length(source, translation):
        return len(source) + len(translation)

    alone = mtgauge.score(sources, WHOLE, metrics=length, documents=IDS)
    assert alone[0].segment.source == f"{sources[0]} {sources[2]}"
    systems = {"whole": WHOLE, "lines": PIECES}
    rows = mtgauge.compare(sources, systems, metrics=length, documents=IDS)
    assert [row["length"]["score"] for row in rows] == pytest.approx([alone.mean] * 2)


def test_a_folder_a_table_and_lists_agree(cli, case, tmp_path):
    sources, references = case["src.en"], case["ref.de"]
    write(tmp_path / "set/test.en-de.en", sources)
    write(tmp_path / "set/test.en-de.de", references)
    write(tmp_path / "set/test.en-de.docids", IDS)
    whole = write(tmp_path / "set/system-outputs/llm/test.en-de.de", WHOLE)
    rows = [("src", "ref", "doc_id"), *zip(sources, references, IDS, strict=True)]
    table = write(tmp_path / "set.tsv", map("\t".join, rows))
    expected = pytest.approx(sacrebleu.corpus_chrf(PIECES, [references]).score)
    for given in ([tmp_path / "set"], [table, "-t", whole]):
        ran = cli("compare", *given, "-m", "chrf", "--format", "json")
        assert json.loads(ran.out)[0]["chrf"]["score"] == expected
    (row,) = mtgauge.compare(sources, {"llm": WHOLE}, references, metrics="chrf", documents=IDS)
    assert row["chrf"]["score"] == expected


def test_correlate_rates_the_pieces(cli, case, tmp_path):
    human = write(tmp_path / "human.txt", [70, 60, 99, 95, 80, 65])
    given = ("correlate", "-r", "ref.de", "--docs", "docs.txt", "--human", human, "-m", "chrf")
    outputs = []
    for lines in (case["hyp.de"], PIECES):
        outputs.append(cli(*given, "--format", "json", "-t", write(tmp_path / "hyp.de", lines)).out)
    assert "spearman" in outputs[0] and outputs[0] == outputs[1]


@pytest.mark.parametrize("command", ["score", "compare"])
def test_any_other_number_of_lines_is_refused(cli, case, tmp_path, command):
    given = (command, "-r", "ref.de", "-m", "chrf", "-t")
    ran = cli(*given, write(tmp_path / "two.de", PIECES[:2]), "--docs", "docs.txt")
    assert ran.status == 2 and "has 2 lines" in ran.err and "a document: 1 line" in ran.err
    assert cli(*given, "hyp.de").status == 2
    with pytest.raises(mtgauge.InputError, match="one a document: 4"):
        getattr(mtgauge, command)(None, PIECES[:2], PIECES, metrics="chrf", documents=IDS)


def test_a_document_past_the_limit_is_refused():
    with pytest.raises(mtgauge.InputError, match=r"Document 1 .* limit"):
        mtgauge.score(None, ["a"], ["word " * 15_000] * 2, metrics="chrf", documents=[1, 1])
