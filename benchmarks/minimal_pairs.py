"""Does a right translation score above the same one with one critical error?

The text is NTREX, which no shipped weight was trained on. The first table's kinds of damage are
not among those that training generates; the second table's are.

    python -m benchmarks.minimal_pairs [--model gauge] [--each 200]
"""

import argparse
import random
import re
from itertools import islice

import numpy as np
from scipy.stats import binomtest

import mtgauge
from mtgauge.training.damage import edits
from mtgauge.training.damage.text import Edit, MonolingualCorpus, Text
from recipes.datasets import DATA, ntrex

LANGUAGES = {
    **{"deu": "de", "fra": "fr", "spa": "es", "ron": "ro", "rus": "ru"},
    **{"zho-CN": "zh", "jpn": "ja", "arb": "ar", "hin": "hi"},
}
# Within a group, any word may replace any other.
HELD_OUT = {
    "nationality": [
        "American British French German Russian Chinese Spanish Italian Irish Scottish Mexican"
    ],
    "pronoun's gender": ["He She", "he she", "himself herself"],
    "colour": ["red blue green yellow purple brown pink"],
    "part of the body": [
        "hand foot leg arm shoulder knee eye nose ear neck chest",
        "hands legs arms eyes teeth fingers shoulders",
    ],
    "occupation": [
        "doctor teacher lawyer priest soldier farmer journalist actor singer driver",
        "doctors teachers lawyers soldiers farmers journalists actors scientists drivers",
    ],
}
TAUGHT = {
    "weekday or month": [
        "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
        "January February April June July August September October November December",
    ],
    "unit or currency": [
        "seconds minutes hours days weeks months years decades",
        "miles kilometers meters feet inches",
        "dollars euros pounds",
    ],
}
GENDERED = ("deu", "fra", "rus")
"""The other languages often leave out a pronoun, or its gender."""
TRAINED = (
    *(edits.number, edits.name, edits.negation, edits.antonym, edits.cohyponym),
    *(edits.dropped_phrase, edits.added_phrase, edits.shuffled, edits.untranslated, edits.swapped),
)
FAILURES = (edits.copied, edits.unrelated, edits.half_missing, edits.repeating)


def from_groups(groups):
    def edit(side):
        found = [
            Edit(*word.span(), side.rng.choice([w for w in group.split() if w != word[0]]))
            for group in groups
            for word in re.finditer(rf"\b({'|'.join(group.split())})\b", side.edited.text)
        ]
        return side.rng.choice(found) if found else None

    return edit


def previous_in(texts):
    """What a misaligned corpus holds: fluent, nearly always of the same story, and wrong."""
    return lambda side: texts[texts.index(side.edited) - 1].text


def pairs(damage, texts, languages):
    """(pair, source, right, damaged), into English: each sentence once, from a random language."""
    chance, english = random.Random(0), texts["eng"]
    corpus = MonolingualCorpus(english)
    for index in chance.sample(range(len(english)), len(english)):
        source, right = texts[chance.choice(languages)][index], english[index]
        if len(right.words()) > 5 and (made := damage(edits.Side(right, source, corpus, chance))):
            damaged = made if isinstance(made, str) else made.applied(right.text)
            yield f"{source.language}-en", source.text, right.text, damaged


def table(evaluator, kinds, texts, each):
    print("\n| Damage | Pairs | Right above damaged | Median right | Median damaged |")
    print("|---|---|---|---|---|")
    outcomes = []
    for name, damage in kinds.items():
        languages = GENDERED if "gender" in name else list(LANGUAGES)
        pair, sources, *sides = zip(*islice(pairs(damage, texts, languages), each), strict=True)
        scores = [
            mtgauge.score(sources, side, pair=pair, metrics=evaluator).scores for side in sides
        ]
        outcomes.append(np.array(scores))
        print(row(name, outcomes[-1]), flush=True)
    print(row("All", np.hstack(outcomes)))


def row(name, scores):
    wins, count = int((scores[0] > scores[1]).sum()), scores.shape[1]
    low, high = binomtest(wins, count).proportion_ci()
    right, damaged = np.median(scores, axis=1)
    share = f"{wins / count:.1%} [{low:.0%}, {high:.0%}]"
    return f"| {name} | {count:,} | {share} | {right:.0f} | {damaged:.0f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="gauge")
    parser.add_argument("--each", type=int, default=200)
    arguments = parser.parse_args()
    texts = {
        code: [Text(line, tag) for line in ntrex(DATA, code)]
        for code, tag in {**LANGUAGES, "eng": "en"}.items()
    }
    evaluator = mtgauge.Evaluator(arguments.model)
    table(evaluator, {name: from_groups(g) for name, g in HELD_OUT.items()}, texts, arguments.each)
    trained = {name: from_groups(groups) for name, groups in TAUGHT.items()}
    trained |= {kind.__name__.replace("_", " "): kind for kind in (*TRAINED, *FAILURES)}
    trained["the sentence before"] = previous_in(texts["eng"])
    table(evaluator, trained, texts, arguments.each)


if __name__ == "__main__":
    main()
