import json
import random

import pytest

from mtgauge.scoring.judge.distribution import NumberSearch
from mtgauge.scoring.judge.parsing import find_errors, find_score, mqm_score

SCORES = {
    "0": 0,
    "100.": 100,
    "**85**": 85,
    "87,5": 87.5,
    "85%": 85,
    '{"score": 85}': 85,
    '```json\n{"score": 85, "errors": 2}\n```': 85,
    "<score>85</score>": 85,
    "Score (0-100): 85": 85,
    "**Score:**\n85": 85,
    "Score: 85 - 2 words are wrong": None,
    "85\n\n1. It is fluent.\n2. It is adequate.": 85,
    "85 - mostly right": 85,
    "85. The translation is good.": 85,
    "I would rate this translation a 92 out of 100.": 92,
    "The score for this translation is 40.": 40,
    "From 0 (useless) to 100 (perfect), my rating is 12.": 12,
    "It is not perfect, so I give it 70.": 70,
    "Adequacy score: 90\nFluency score: 70\nOverall score: 80": 80,
    "Adequacy: 90/100\nFluency: 70/100": None,
    "The ferry leaves at 7.": None,
    "1. The translation is fluent.": None,
    "Score: 8/10": None,
    "Score: 4 out of 5": None,
    "On a scale of 1 to 10, I give it 8.": None,
    "Score: 70-80": None,
    "Score: 1,000": None,
    "Score: 1e5": None,
    "Score: -5": None,
    "−5": None,
    "100.5": None,
    "I cannot give a score of 100 without the source.": None,
    "I can't rate it 100.": None,
    "I need a score from 0 to 100.": None,
    "Please give a score between 0 and 100.": None,
    "nan": None,
    "": None,
}


@pytest.mark.parametrize(("reply", "expected"), SCORES.items())
def test_scores(reply, expected):
    found = find_score(reply)
    assert (found and found.value) == expected
    assert not found or float(reply[found.start : found.end].replace(",", ".")) == expected


def test_the_reply_parsing_case(cases):
    lines = (cases / "judge-reply-parsing/replies.jsonl").read_text("utf-8").splitlines()
    read = {}
    for record in map(json.loads, lines):
        if record["method"] == "score":
            read[record["name"]] = (found := find_score(record["content"])) and found.value
        else:
            errors = find_errors(record["content"])
            read[record["name"]] = errors and [error.severity for error in errors]
    assert read == {
        **{"decimal": 87.5, "out-of": 72, "with-range": 64},
        **dict.fromkeys(("negative", "too-high", "no-score", "refusal")),
        **{"bold-headings": ["major"], "same-line": ["major"], "quoted-no-error": ["critical"]},
    }


@pytest.mark.parametrize(
    ("reply", "penalty"),
    [
        ("Critical: none. Major: none. Minor: none.", 0),
        ("No errors found.", 0),
        ("Critical:\n- None\n\nMajor:\n- None\n\nMinor:\n- None\n\nIt is a good translation.", 0),
        ('Here they are:\n### Major errors\n1. style: “cat”\n2. **terminology** - "dog"', 10),
        ('Critical: other - "a"\nMajor: other - "b"\nMinor: none', 25),
        ("Critical: none\nMajor: accuracy/omission\nMinor: none", 5),
        ('Critical: none\nMajor: none\nMinor:\nstyle - "Major: none"', 1),
        ("Critical: none", None),
        ("Critical:\nMajor:\nMinor:", None),
        ("Critical: none\nMajor: I cannot tell.\nMinor: none", None),
        ("Critical: none\nMajor: none\nMinor: none\n- the verb is wrong", None),
        ("Critical: none\nMajor: none\nThe verb is wrong.\nMinor: none", None),
        ('accuracy/mistranslation - "cat"\nCritical: none\nMajor: none\nMinor: none', None),
    ],
)
def test_error_lists(reply, penalty):
    errors = find_errors(reply)
    assert (None if errors is None else -mqm_score(errors, "").details["mqm"]) == penalty


def test_errors_are_placed():
    text = 'The theme of the "show" is the sea.'
    reply = 'Minor:\nstyle - "the"\nstyle - "the"\nother - "\\"show\\""\nother - "absent"\n'
    score = mqm_score(find_errors(reply + 'accuracy/omission - "sea"'), text)
    assert [(span.start, span.end) for span in score.spans] == [(13, 16), (17, 23), (27, 30)]
    assert (score.value, score.details["mqm"]) == (80, -5)


def test_any_reply_gives_a_score_in_range_or_none():
    chance = random.Random(0)
    pieces = [
        *("Score", "Major:", "Minor:", "Critical:", "none", "style", "out of", "100", "85", "7"),
        *' \n\n:-/."\\*,(',
    ]
    scored = listed = 0
    for _ in range(5000):
        reply = "".join(chance.choices(pieces, k=chance.randint(1, 10)))
        if found := find_score(reply):
            scored += 1
            assert 0 <= found.value <= 100
        if (errors := find_errors(reply)) is not None:
            listed += 1
            assert errors or "none" in reply
            assert 0 <= mqm_score(errors, reply).value <= 100
    assert scored > 50
    assert listed > 5


def test_the_walk_recovers_any_distribution_however_it_is_spelled():
    chance = random.Random(0)
    for _ in range(50):
        values = chance.sample([*range(101), 140, 850, 1000], 12)
        weights = {value: chance.random() / 12 for value in values}
        spelled = {v: chance.choice([(str(v),), tuple(str(v))]) for v in values}

        def reach(node, weights=weights, spelled=spelled):
            own = (weights[v] for v in weights if spelled[v][: len(node)] == node)
            return sum(own) if node else 1

        search, tokens = (
            NumberSearch(1e-12, 1e-12),
            {token for path in spelled.values() for token in path},
        )
        while search.open:
            search.step({n: {t: reach((*n, t)) / reach(n) for t in tokens} for n in search.open})
        expected = {value: weights.get(value, 0) for value in range(101)}
        assert {value: search.probabilities[value] for value in range(101)} == pytest.approx(
            expected
        )
