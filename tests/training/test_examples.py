import random
from itertools import islice

import mtgauge
from benchmarks.minimal_pairs import HELD_OUT
from mtgauge.core.segments import Segment
from mtgauge.training.damage import Good, Text, edits, generate
from mtgauge.training.damage.text import MonolingualCorpus
from mtgauge.training.damage.words import ANTONYMS, COHYPONYMS
from mtgauge.training.labels import RatedSegment, split
from recipes import datasets
from recipes.gauge.examples import Material, key
from recipes.gauge.interfaces import LOCALES
from recipes.gauge.quantities import quantities


def test_damage_is_seeded_and_always_changes_something(example):
    goods = [Good(Text(s.source, "en"), Text(s.references[0], "de")) for s in mtgauge.read(example)]
    examples = list(islice(generate(goods, seed=1), 2000))
    assert examples == list(islice(generate(goods, seed=1), 2000))
    for made in examples:
        texts = made.source, made.translation
        assert not made.better or texts != (made.better.source, made.better.translation)
        for text, spans in zip(texts, (made.source_spans, made.spans), strict=True):
            assert all(0 <= span.start <= span.end <= len(text) for span in spans or ())
    assert {"", goods[0].source.text} <= {made.translation for made in examples}


def test_no_source_is_both_trained_on_and_held_out():
    rows = [RatedSegment(Segment(f"source {n % 40}", f"system {n}"), n, "all") for n in range(200)]
    kept, held = ({row.segment.source for row in part} for part in split(rows, 0.25, seed=0))
    assert (len(kept), len(held), kept & held) == (30, 10, set())


def test_the_recipe_leaves_out_leaked_rows(shared):
    data, pair = shared / "data", "en-hi"
    measured = datasets.indic(data, pair, "dev") + datasets.wmt23_test(data, pair)
    measured += datasets.mlqe(data, "en-de", "test")
    sources = {key(row.source) for row in measured}
    assert sources & {key(row.source) for row in datasets.indic(data, pair, "train")}
    material = Material(data)
    used = material.indic + material.mlqe + material.mqm + material.post_edits + material.critical
    assert not sources & {key(example.source) for example in used}
    assert not sources & {key(good.source.text) for good in material.goods}


def edits_of(kind, text, others):
    own, chance = Text(text, "en"), random.Random(0)
    side = edits.Side(
        own, own, MonolingualCorpus([own, *(Text(one, "en") for one in others)]), chance
    )
    return {edit.applied(text) for _ in range(3000) if (edit := kind(side))}


def test_a_cohyponym_is_a_word_of_the_corpus_that_fits_the_place():
    assert edits_of(edits.cohyponym, "Ferries take an hour", ["a week", "many hours"]) == set()
    assert edits_of(edits.cohyponym, "Weeks went by", ["a day", "many hours"]) == {"Hours went by"}
    assert edits_of(edits.antonym, "Next", ["the previous page"]) == {"Previous"}


def test_no_listed_word_is_of_a_kind_that_the_benchmark_holds_out():
    held = {word for groups in HELD_OUT.values() for group in groups for word in group.split()}
    for lists in (COHYPONYMS["en"], ANTONYMS["en"]):
        assert not [word for word in held if held.intersection(lists.get(word, ()))]


def test_a_quantity_is_wrong_only_in_its_marked_phrase(example):
    goods = [Good(Text(s.source, "en"), Text(s.references[0], "de")) for s in mtgauge.read(example)]
    for made in islice(quantities(goods, LOCALES, seed=0), 300):
        (span,), right = made.spans, made.better
        assert made.source == right.source
        assert made.translation != right.translation
        assert right.translation.startswith(made.translation[: span.start])
        assert right.translation.endswith(made.translation[span.end :])
