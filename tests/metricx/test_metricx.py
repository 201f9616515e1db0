"""The oracle is transformers' own mT5, on a small random checkpoint, one segment at a time."""

import json
import os
import shutil
from statistics import fmean

import pytest

import mtgauge

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

import safetensors.torch  # noqa: E402
import sentencepiece  # noqa: E402

from tests.metricx import oracle  # noqa: E402

ROWS = [
    ("Die Fähre legt um neun ab.", "The ferry leaves at nine.", "The ferry departs at nine."),
    ("Die Fähre legt um neun ab.", "The ferry leaves at ten.", "The ferry departs at nine."),
    ("Ja.", "Yes.", "Yes."),
    ("Ja.", "No.", "Yes."),
    ("Hunde dürfen nicht hinein.", "", "Dogs are not allowed inside."),
    ("这家商店九点开门。", "The shop opens at nine.", "This shop opens at 9."),
    ("Der Garten ist zu. " * 9, "The garden is closed. " * 8 + "No.", "The garden is shut. " * 9),
]
SOURCES, TRANSLATIONS, REFERENCES = map(list, zip(*ROWS, strict=True))
HYBRID = "source: {0} candidate: {1} reference: {2}"
TOKENIZER = oracle.train_tokenizer([HYBRID.format(*row) for row in ROWS])
encode = sentencepiece.SentencePieceProcessor(model_proto=TOKENIZER).encode


@pytest.fixture(scope="module")
def network():
    network = oracle.random_network()
    oracle.spread_scores(network, [encode(HYBRID.format(*row)) for row in ROWS])
    return network


@pytest.fixture(scope="module")
def model(network, tmp_path_factory):
    return oracle.save(network, tmp_path_factory.mktemp("models") / "metricx-24-tiny", TOKENIZER)


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copytree(model, tmp_path / model.name)


def expected(network, template=HYBRID, rows=ROWS, limit=None):
    scores = [oracle.score(network, encode(template.format(*row))[:limit]) for row in rows]
    return pytest.approx(scores, abs=1e-3)


def scores(model, sources=SOURCES, references=REFERENCES, **options):
    return mtgauge.score(sources, TRANSLATIONS, references, metrics=str(model), **options).scores


@pytest.mark.parametrize("batch_size", [None, 1, 2, 64])
def test_scores_are_those_of_transformers_in_any_batch(network, model, batch_size):
    ours = scores(model, batch_size=batch_size)
    assert ours == expected(network)
    assert len({round(score, 2) for score in ours}) == len(ROWS)


@pytest.mark.parametrize(
    ("name", "sources", "references", "template"),
    [
        ("metricx-24-hybrid-xl-v2p6-bfloat16", SOURCES, None, "source: {0} candidate: {1}"),
        ("MetricX-24", None, REFERENCES, "source:  candidate: {1} reference: {2}"),
        ("metricx-23-large-v2p0", SOURCES, REFERENCES, "candidate: {1} reference: {2}"),
        ("metricx-23-qe-large-v2p0", SOURCES, REFERENCES, "candidate: {1} source: {0}"),
    ],
)
def test_each_version_reads_its_input(
    network, model, tmp_path, name, sources, references, template
):
    (tmp_path / name).symlink_to(model)
    assert scores(tmp_path / name, sources, references) == expected(network, template)


def test_a_name_without_a_version_needs_the_option(network, model, tmp_path):
    (tuned := tmp_path / "tuned").symlink_to(model)
    with pytest.raises(mtgauge.ModelError, match="metricx_version"):
        scores(tuned)
    assert scores(tuned, metricx_version="23") == expected(network, "candidate: {1} reference: {2}")
    with pytest.raises(mtgauge.InputError, match="reference"):
        scores(tuned, references=None, metricx_version="23")


def test_the_aliases_use_the_hubs_cache(network, model, tmp_path, monkeypatch):
    """As on the Hub, the tokenizer is in another repository than the model."""
    files = {
        "metricx-24-hybrid-large-v2p6": ["config.json", "pytorch_model.bin"],
        "mt5-xl": ["spiece.model"],
    }
    for repository, names in files.items():
        root = tmp_path / f"models--google--{repository}"
        (snapshot := root / "snapshots" / ("0" * 40)).mkdir(parents=True)
        (root / "refs").mkdir()
        (root / "refs/main").write_text(snapshot.name)
        for name in names:
            (snapshot / name).symlink_to(model / name)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert scores("metricx") == expected(network)
    assert scores("metricx-qe") == expected(network, "source: {0} candidate: {1}")
    assert scores(next(tmp_path.glob("*metricx*/snapshots/*"))) == expected(network)


def test_references_are_averaged_and_blank_ones_left_out(network, model):
    source, translation, reference = ROWS[0]
    references = [[reference, "Yes."], [reference, " "], [" ", ""], ["", ""]]
    results = mtgauge.score([source] * 3 + [""], [translation] * 4, references, metrics=str(model))
    bare = f"source: {source} candidate: {translation}"
    first, second, neither = (
        oracle.score(network, encode(bare + end))
        for end in (f" reference: {reference}", " reference: Yes.", "")
    )
    assert results.scores == pytest.approx([fmean([first, second]), first, neither, None], abs=1e-3)


def test_translations_alone_are_refused(model):
    with pytest.raises(mtgauge.InputError, match="sources, references or both"):
        scores(model, None, None)


@pytest.mark.parametrize(("version", "limit"), [("24", 1535), ("23-qe", 1023)])
def test_long_text_is_read_to_its_end_or_marked(network, model, tmp_path, version, limit):
    (path := tmp_path / f"metricx-{version}").symlink_to(model)
    text = "The garden is closed. " * (1600 // len(encode("The garden is closed.")))
    rows = [("Ja.", text + end) for end in ("Yes.", "Dogs are not allowed inside.")]
    sides = list(zip(*rows, strict=True))
    with pytest.warns(mtgauge.MtgaugeWarning, match="too long"):
        cut = mtgauge.score(*sides, metrics=str(path), metricx_truncate=True)
    template = "source: {0} candidate: {1}" if version == "24" else "candidate: {1} source: {0}"
    assert cut.scores[:1] == expected(network, template, rows[:1], limit)
    assert cut.scores[0] == cut.scores[1]
    whole = mtgauge.score(*sides, metrics=str(path))
    assert whole.scores[0] != whole.scores[1]
    marks = [one.scores[model.name].details["truncated"] for one in (*cut, *whole)]
    assert marks == [True, True, False, False]


def test_scores_are_clipped(network, copy):
    weights = network.state_dict()
    for factor, clipped in ((100, 25), (-1, 0)):
        head = {"lm_head.weight": factor * weights["lm_head.weight"]}
        torch.save(weights | head, copy / "pytorch_model.bin")
        assert scores(copy, cache=False) == [clipped] * len(ROWS)


def test_shards_and_a_tokenizer_as_transformers_saves_them(network, model, tmp_path):
    """Its configuration then says that the output matrix is tied, though it is not."""
    network.save_pretrained(folder := tmp_path / model.name, max_shard_size="5MB")
    tokenizer = transformers.T5Tokenizer.from_pretrained(model, extra_ids=0)
    tokenizer.save_pretrained(base := tmp_path / "mt5-xl")
    inputs = tokenizer([HYBRID.format(*row) for row in ROWS]).input_ids
    theirs = [oracle.score(network, ids[:-1]) for ids in inputs]
    assert scores(folder, base=[base]) == pytest.approx(theirs, abs=1e-3)
    next(folder.glob("model-*.safetensors")).unlink()
    with pytest.raises(mtgauge.ModelError, match="all the shards"):
        scores(folder, base=[base])


def test_a_tied_output_matrix_is_scaled(network, copy):
    weights = {key: w.clone() for key, w in network.state_dict().items() if "embed_" not in key}
    row = weights.pop("lm_head.weight")[oracle.SCORE_TOKEN]
    weights["shared.weight"][oracle.SCORE_TOKEN] = row * len(row) ** 0.5
    safetensors.torch.save_file(weights, copy / "model.safetensors")
    with pytest.raises(mtgauge.ModelError, match="lacks lm_head"):
        scores(copy)
    config = json.loads((copy / "config.json").read_text()) | {"tie_word_embeddings": True}
    (copy / "config.json").write_text(json.dumps(config))
    assert scores(copy) == expected(network)


def test_bfloat16_is_close_and_independent_of_other_segments(model, monkeypatch):
    monkeypatch.setattr("mtgauge.models.devices.fastest_type", lambda _: torch.bfloat16)
    fast = scores(model, precision="fast", cache=False)
    assert fast != scores(model) and fast == pytest.approx(scores(model), abs=0.5)
    alone = mtgauge.score(*zip(ROWS[2]), metrics=str(model), precision="fast", cache=False)
    assert alone.scores[0] == pytest.approx(fast[2], abs=0.05)


@pytest.mark.parametrize("file", ["pytorch_model.bin", "model.safetensors", "spiece.model"])
def test_a_damaged_file_is_named(copy, file):
    (copy / file).write_bytes(b"not a model")
    with pytest.raises(mtgauge.ModelError, match=f"{file}.* damaged"):
        scores(copy)


def test_a_checkpoint_runs_no_code(copy, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"shared.weight": MakesAFolder()}, copy / "pytorch_model.bin")
    with pytest.raises(mtgauge.ModelError, match="could run code"):
        scores(copy)
    assert not (tmp_path / "ran").exists()


def test_triage_accepts_low_scores(model):
    values = scores(model, references=None)[:4]
    threshold = sorted(values)[1]
    decided = mtgauge.triage(SOURCES[:4], TRANSLATIONS[:4], metric=str(model), threshold=threshold)
    assert decided.decisions == ["accept" if value <= threshold else "review" for value in values]


def test_compare_ranks_the_lower_score_first(cli, model, tmp_path):
    for name, texts in {"src": SOURCES, "a": TRANSLATIONS, "b": REFERENCES}.items():
        (tmp_path / name).write_text("\n".join(texts) + "\n", "utf-8")
    given = ("compare", "-s", tmp_path / "src", "-t", tmp_path / "a", tmp_path / "b", "-m", model)
    rows = json.loads(cli(*given, "--format", "json").out)
    best, other = sorted((row[model.name] for row in rows), key=lambda cell: cell["score"])
    assert best["rank"] == 1 and best["score"] < other["score"]
    assert f"{best['score']:.2f}" in cli(*given).out


def test_the_command_gives_the_same_scores(cli, network, model, tmp_path):
    table = tmp_path / "in.tsv"
    table.write_text(
        "".join("\t".join(row) + "\n" for row in [("src", "mt", "ref"), *ROWS]), "utf-8"
    )
    ran = cli("score", table, "-m", model, "--format", "jsonl")
    assert [record[model.name] for record in ran.records] == expected(network)


@pytest.mark.parametrize("mbr", [False, True])
def test_rerank_chooses_the_fewest_errors(mbr, model):
    pool = [text for text in TRANSLATIONS if text.strip()][:3]
    (choice,) = mtgauge.rerank(SOURCES[:1], [pool], metric=str(model), mbr=mbr)
    references = [pool] * len(pool) if mbr else None  # Several references give their mean.
    each = mtgauge.score(SOURCES[:1] * len(pool), pool, references, metrics=str(model)).scores
    assert choice.scores == pytest.approx(each, abs=1e-4) and choice.score == min(choice.scores)


def test_the_signature_says_whether_references_were_read(model):
    def signature(references):
        results = mtgauge.score(SOURCES, TRANSLATIONS, references, metrics=str(model))
        return results.signatures[model.name].rpartition("|")[2]

    given = None, REFERENCES, ["", *REFERENCES[1:]]
    assert list(map(signature, given)) == ["nrefs:0", "nrefs:1", "nrefs:var"]
    asked = {"human": [9, 1, 9, 1, 1, 9, 1], "bad_below": 5, "metric": str(model)}
    policy = mtgauge.calibrate(SOURCES, TRANSLATIONS, pair="de-en", **asked)
    run = {"pair": "de-en", "policy": policy, "metric": str(model)}
    assert len(mtgauge.triage(SOURCES, TRANSLATIONS, **run)) == len(ROWS)
    with pytest.raises(mtgauge.InputError, match=r"calibrated with .*nrefs:0"):
        mtgauge.triage(SOURCES, TRANSLATIONS, REFERENCES, **run)
