from itertools import islice

import mtgauge
from mtgauge.segments import Segment
from mtgauge.training.damage import Good, Text, generate
from mtgauge.training.labelled import Labelled, split
from recipes import datasets
from recipes.gauge.examples import Material, key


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
    rows = [Labelled(Segment(f"source {n % 40}", f"system {n}"), n, "all") for n in range(200)]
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
