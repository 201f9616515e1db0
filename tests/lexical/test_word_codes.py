"""BLEU keeps its table of tokenized words from one part of a corpus to the next."""

import random
from itertools import product
from string import punctuation

import pytest
import sacrebleu

import mtgauge
from mtgauge.scoring.lexical import ngrams
from mtgauge.scoring.lexical.bleu import Bleu
from mtgauge.scoring.options import LexicalOptions

SHAPES = "a{}", "{}a", "a{}b", "7{}", "{}7", "7{}7"


def test_each_short_word_is_split_as_13a_splits_it():
    bleu = Bleu(LexicalOptions(), "13a", effective_order=False)
    words = ["".join(word) for size in range(1, 5) for word in product("a7’'-.,\"(", repeat=size)]
    for word in words + [shape.format(mark) for mark in punctuation for shape in SHAPES]:
        assert bleu._split_word(word) == bleu.sacrebleu.tokenizer(word).split(), word


@pytest.mark.parametrize("kept", [30, 200_000])
def test_threads_that_share_or_replace_the_table_give_sacrebleus_score(monkeypatch, kept):
    monkeypatch.setattr(ngrams, "KEPT_WORDS", kept)
    monkeypatch.setattr(Bleu, "part_size", 500)
    draw = random.Random(0)
    words = [f"{stem}{mark}" for stem in ("a", "7", "a7", "é", "") for mark in ["", *'.,?!:;")-']]
    ours, theirs = ([" ".join(draw.choices(words, k=20)) for _ in range(300)] for _ in "ab")
    (row,) = mtgauge.compare(None, {"a": ours}, theirs, metrics="bleu", threads=4)
    assert row["bleu"]["score"] == sacrebleu.corpus_bleu(ours, [theirs]).score
