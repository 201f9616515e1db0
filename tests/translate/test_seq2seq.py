"""Encoder-decoders: the real t5-small, and a tiny model of each other family.

Each tiny model learns a few sentences through its own tokenizer in transformers, and so gives
them back only if it is told its languages in the way that transformers tells it.
"""

import json

import pytest

import mtgauge
from mtgauge import InputError
from mtgauge.core.text import split_sentences
from mtgauge.translating.seq2seq.files import Seq2SeqFiles
from tests.translate.helpers import ByTable

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
sentencepiece = pytest.importorskip("sentencepiece")

T5 = "hf:google-t5/t5-small"
WORDS = {"en": ["the cat", "a dog"], "de": ["die katze", "ein hund"], "fr": ["le chat", "un chien"]}
CODES = {
    "marian": {"de": ">>deu<<", "fr": ">>fra<<"},
    "m2m": {"en": "en", "de": "de", "fr": "fr"},
    "nllb": {"en": "eng_Latn", "de": "deu_Latn", "fr": "fra_Latn"},
    "mbart": {"en": "en_XX", "de": "de_DE", "fr": "fr_XX"},
}
CODES["unconvertible"] = CODES["nllb"]


def texts(sources, pair="en-de", engine=T5, **options):
    return mtgauge.translate(sources, pair=pair, engine=engine, **options).texts


def test_t5_gives_what_generate_gives():
    sources = ["The house is wonderful.", "I like to read books in the evening."]
    tokenizer = transformers.AutoTokenizer.from_pretrained(T5[3:])
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(T5[3:], use_kernels=False)
    prompts = [f"translate English to French: {text}" for text in sources]
    ids = model.generate(
        **tokenizer(prompts, padding=True, return_tensors="pt"), num_beams=4, max_length=50
    )
    assert texts(sources, "en-fr") == tokenizer.batch_decode(ids, skip_special_tokens=True)


def test_t5_refuses_a_pair_that_it_would_answer_in_german():
    with pytest.raises(InputError, match="en-de, en-fr, en-ro, not en-es"):
        texts(["Hello."], "en-es")
    assert "maison" in texts(["The house."], "en-es", prefix="translate English to French:")[0]


def test_a_long_text_and_placeholders_come_through_whole():
    long = " ".join(f"The ship has {number} windows." for number in range(110, 134))
    done = texts([long, "Hello {name}, you have <b>%d</b> new messages."], beam=1)
    assert all(str(number) in done[0] for number in range(110, 134))
    assert all(part in done[1] for part in ("{name}", "<b>", "%d", "</b>", "Nachrichten"))


def test_samples_are_offered_to_the_metric():
    class Longest(ByTable):
        def score(self, segments):
            self.values |= {segment.translation: len(segment.translation) for segment in segments}
            return super().score(segments)

    metric = Longest({})
    (text,) = texts(["We had better leave before the rain starts."], best_of=6, metric=metric)
    assert len(metric.values) > 1 and len(text) == max(metric.values.values())


def tokenizer_of(family, folder):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(text for side in WORDS.values() for text in side),
        model_prefix=folder / "pieces",
        model_type="char",
        minloglevel=2,
    )
    model = str(folder / "pieces.model")
    pieces = [line.split("\t")[0] for line in (folder / "pieces.vocab").read_text().splitlines()][
        3:
    ]
    listed = ["<s>", "<pad>", "</s>", "<unk>", *pieces]
    if family == "marian":
        listed = ["</s>", "<unk>", *pieces, *CODES[family].values(), "<pad>"]
    vocabulary = {token: index for index, token in enumerate(listed)}
    (path := folder / "tokens.json").write_text(json.dumps(vocabulary))
    if family == "marian":
        return transformers.MarianTokenizer(model, model, str(path), source_lang="en")
    if family == "m2m":
        return transformers.M2M100Tokenizer(str(path), model)
    if family == "mbart":
        return transformers.MBart50Tokenizer(vocab=[(token, -1.0) for token in listed])
    codes = list(CODES[family].values())
    return transformers.NllbTokenizer(vocab=vocabulary, merges=[], extra_special_tokens=codes)


def tiny_model(family, folder):
    tokenizer, codes, inputs, labels = tokenizer_of(family, folder), CODES[family], [], []
    for target in ("de", "fr"):
        sources = [f"{codes[target]} {text}" for text in WORDS["en"]]
        if family != "marian":
            tokenizer.src_lang, tokenizer.tgt_lang, sources = (
                codes["en"],
                codes[target],
                WORDS["en"],
            )
        encoded = tokenizer(sources, text_target=WORDS[target])
        inputs, labels = inputs + encoded["input_ids"], labels + encoded["labels"]
    pad, end = tokenizer.pad_token_id, tokenizer.eos_token_id
    kinds = {"marian": "marian", "mbart": "mbart", "unconvertible": "plbart"}
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    config = transformers.AutoConfig.for_model(
        kinds.get(family, "m2m_100"),
        **{f"{side}_{n}": size for side in ("encoder", "decoder") for n, size in sizes.items()},
        **{"d_model": 32, "max_position_embeddings": 64, "init_std": 0.1},
        vocab_size=max(len(tokenizer), *(max(row) + 1 for row in labels)) + 108 * (family == "m2m"),
        **{"pad_token_id": pad, "eos_token_id": end, "forced_eos_token_id": end},
        decoder_start_token_id=pad if family == "marian" else end,
    )
    config.normalize_before, config.tokenizer_class = True, type(tokenizer).__name__
    torch.manual_seed(0)
    model = transformers.AutoModelForSeq2SeqLM.from_config(config).eval()
    batch = tokenizer.pad({"input_ids": inputs}, return_tensors="pt")
    labels = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, labels)), True, -100)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(80):
        optimizer.zero_grad()
        model(**batch, labels=labels).loss.backward()
        optimizer.step()
        if family == "marian":  # Its decoder starts from a vector of zeros.
            model.get_input_embeddings().weight.data[pad] = 0
    model.save_pretrained(folder / "model")
    tokenizer.save_pretrained(folder / "model")
    return f"hf:{folder / 'model'}"


@pytest.fixture
def one_thread():
    """On a busy machine, threads that wait for each other slow a tiny model a hundredfold."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.mark.filterwarnings("ignore:Recommended")
@pytest.mark.parametrize("family", CODES)
def test_each_family_is_told_its_languages(family, tmp_path, monkeypatch, one_thread):
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path / "cache"))
    engine = tiny_model(family, tmp_path)
    assert texts(WORDS["en"], "en-de", engine) == WORDS["de"]
    assert texts(WORDS["en"], "en-GB:fr-CA", engine) == WORDS["fr"]
    with pytest.raises(InputError, match="does not know Klingon"):
        texts(WORDS["en"], "en-tlh", engine)
    if family == "marian":
        with pytest.raises(InputError, match="not fr-de"):
            texts(WORDS["fr"], "fr-de", engine)
    for prepared in (tmp_path / "cache/runtimes").glob("*-int8-1/model.bin"):
        prepared.unlink()
    assert texts(WORDS["en"], "en-de", engine) == WORDS["de"]  # From the store.


@pytest.mark.parametrize(
    "sentences",
    [
        ["Prof. Lee met Mrs. Day at the U.S. Army base in 2019.", "“Really?”", "He left."],
        ["Am 3. Mai kam z. B. Regen, bzw. Schnee und Hagel.", "Dann Sonne."],
        ["渡轮七点出发。", "他说：「好。」然后走了！"],
    ],
)
def test_text_is_cut_between_sentences_only(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_no_load_starts_the_conversion_service(monkeypatch):
    monkeypatch.setenv("DISABLE_SAFETENSORS_CONVERSION", "0")
    with Seq2SeqFiles("m", None, {}, "").loading():
        assert transformers.utils.import_utils.is_env_variable_true(
            "DISABLE_SAFETENSORS_CONVERSION"
        )
