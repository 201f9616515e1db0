import json
import math

import numpy as np
import pytest
from sacrebleu.metrics import BLEU

import mtgauge
from benchmarks.traits import planted_systems
from mtgauge.comparing.traits import inserts_mark
from mtgauge.models import alignment

SOURCES = [
    "Der alte Richter verkaufte am Montag seine Geige an einen Bauern aus dem Nachbardorf.",
    "Meine Schwester liest jeden Abend ein Buch über die Geschichte der römischen Städte.",
    "Die Fähre verlässt den Hafen um sieben Uhr, wenn das Wetter gut bleibt.",
    "Unser Lehrer hat zwei Fahrräder und ein kleines Boot für die Kinder repariert.",
]
TRANSLATIONS = [
    "The old judge sold his violin on Monday to a farmer from the next village.",
    "My sister reads a book every evening about the history of the Roman cities.",
    "The ferry leaves the harbour at seven o'clock if the weather stays good.",
    "Our teacher has repaired two bicycles and a small boat for the children.",
]


@pytest.fixture(scope="module")
def aligner():
    return alignment.Aligner(1)


def test_short_output_is_explained(cli, cases, monkeypatch):
    monkeypatch.chdir(cases / "short-output-unexplained")
    given = ["compare", "-r", "ref.en", "-t", "good.en", "broken.en", "-m", "bleu"]
    plain = cli(*given)
    assert ["93.1/96.0/100.0/100.0", "0.779", "0.800", "144", "180"] in [
        line.split()[1:] for line in plain.out.splitlines()
    ]
    assert "broken.en, at least 5 are too-short" in plain.err and "good.en" not in plain.err
    _, broken = json.loads(cli(*given, "--format", "json").out)
    texts = [(cases / "short-output-unexplained" / n).read_text() for n in ("broken.en", "ref.en")]
    peer = BLEU().corpus_score(texts[0].splitlines(), [texts[1].splitlines()])
    assert list(broken) == ["system", "bleu"]
    assert list(broken["bleu"].values())[-5:] == [
        *(peer.precisions, peer.bp, peer.ratio, peer.sys_len, peer.ref_len)
    ]
    good, broken = json.loads(cli(*given, "--explain", "--format", "json").out)
    assert (good["flags"], broken["flags"]) == ({"too-short": 0}, {"too-short": 5})
    assert (
        not good["findings"]
        and '5 of its 20 translations are just "English:".' in broken["findings"]
    )
    assert "by -24.3 bleu, and by +0.0 on the 15 segments" in broken["findings"][-1]
    for form in ("table", "markdown", "latex"):
        printed = cli(*given, "--explain", "--format", form).out
        assert "too-short" in printed and "0.779" in printed and "English:" in printed
    assert "too-short" not in cli(*given, "--skip-check", "too-short").err


def test_traits_rise_with_planted_faults():
    systems = planted_systems(TRANSLATIONS)
    rows = mtgauge.compare(SOURCES, systems, TRANSLATIONS, pair="de-en", explain=True, threads=1)
    traits = {row["system"]: row["traits"] for row in rows}
    for fault, trait in {
        "omission": "unaligned_source",
        "addition": "unaligned_translation",
        "reordering": "non_monotonicity",
    }.items():
        names = ("intact", f"{fault} 10%", f"{fault} 30%")
        intact, little, much = (traits[name][trait]["score"] for name in names)
        assert intact < little < much and much > intact + 8


def test_words_are_aligned_across_scripts_and_word_orders(aligner):
    pairs = [
        ("Der Hund hat gestern den Briefträger gebissen.", "Yesterday the dog bit the postman."),
        ("😀 我买了三本书。", "I bought three books."),
        ("Der Hund schläft.", ""),
    ]
    german, chinese, empty = aligned = aligner.align(pairs)

    def linked(one, texts):
        return {
            (texts[0][slice(*one.source[i])], texts[1][slice(*one.translation[j])])
            for i, j in one.links
        }

    assert linked(german, pairs[0]) >= {
        ("Hund", "dog"),
        ("gestern", "Yesterday"),
        ("gebissen", "bit"),
    }
    assert linked(chinese, pairs[1]) >= {("买", "bought"), ("三", "three"), ("书", "books")}
    assert empty.unaligned() == (empty.source, [])
    assert aligned == [aligner.align([pair])[0] for pair in pairs]


def test_a_long_text_is_aligned_to_its_end(aligner, monkeypatch):
    pair = (
        " ".join(SOURCES[1:] * 6 + SOURCES[:1]),
        " ".join(TRANSLATIONS[1:] * 6 + TRANSLATIONS[:1]),
    )
    (whole,) = aligner.align([pair])
    assert any(pair[0][slice(*whole.source[i])] == "Bauern" for i, _ in whole.links)
    monkeypatch.setattr(alignment, "BLOCK", 50)
    assert aligner.align([pair]) == [whole]


@pytest.mark.parametrize(
    ("source", "translation", "inserts"),
    [
        ("Guten Tag", "Hello.", True),
        ("Guten Tag", 'He said "hello!" ', True),
        ("Guten Tag", "Hello", False),
        ("„Guten Tag.“", "Hello.", False),
        ("你好。", "Hello.", False),
        ("Hello", "नमस्ते।", True),
        ("Nr. 5", "No. 5", False),
        ("", "Hello.", False),
    ],
)
def test_inserted_punctuation(source, translation, inserts):
    assert inserts_mark(source, translation) is inserts


def test_perplexity_is_what_transformers_gives():
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    fluent = [TRANSLATIONS[0], "It rains.", ""]
    systems = {"fluent": fluent, "garbled": [" ".join(line.split()[::-1]) for line in fluent]}
    with pytest.warns(mtgauge.MtgaugeWarning, match="need the sources"):
        rows = mtgauge.compare(None, systems, fluent, metrics="chrf", language_model=name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    ids = [torch.tensor([[tokenizer.bos_token_id, *tokenizer.encode(t)]]) for t in fluent[:2]]
    with torch.inference_mode():
        losses = [model(one, labels=one).loss.item() for one in ids]
    expected = math.exp(np.average(losses, weights=[one.shape[1] - 1 for one in ids]))
    ours, garbled = (row["traits"]["perplexity"]["score"] for row in rows)
    assert ours == pytest.approx(expected, rel=1e-4) and garbled > 2 * ours
    with pytest.raises(mtgauge.InputError, match="runs here"):
        mtgauge.compare(SOURCES, systems["fluent"] + [""], SOURCES, language_model="openai:any")


def test_score_sums_up_each_system_by_itself(cli, cases, monkeypatch):
    from mtgauge.scoring.results import Totals

    monkeypatch.chdir(cases / "short-output-unexplained")
    ran = cli("score", "-s", "ref.en", "-r", "ref.en", "-t", "good.en", "broken.en", "-m", "bleu")
    lines = [line.split()[:3] for line in ran.err.splitlines()]
    assert ["good.en", "20", "100.0"] in lines and ["broken.en", "20", "75.0"] in lines
    assert "87.5" not in ran.err and "5 too-short" in ran.err
    segments = mtgauge.read(translation=["good.en", "broken.en"], reference="ref.en", needs=())
    results = mtgauge.score(segments, metrics="bleu")
    assert results.systems["broken.en"].mean("bleu") == pytest.approx(75)
    shards = Totals(results.metrics)
    for _ in range(2):
        shards.add(json.loads(json.dumps(results.totals.as_json())))
    assert shards.systems["broken.en"].counts["segments"] == 40
