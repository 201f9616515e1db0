"""A teacher that sees the reference and every other system's output, for outputs nobody rated.

An output is likely good where it agrees with the reference and with what most systems wrote, as in
minimum Bayes risk decoding, and where its system does so in general.
"""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from recipes.campaigns import by_source
from recipes.datasets import Rated, lines, records

REFERENCE = "reference"
REFERENCE_SHARE = 0.3


def wmt24_outputs(data: Path, pair: str) -> list[Rated]:
    root = data / "wmt24-news-systems/txt"
    sources = lines(root / f"sources/{pair}.txt")
    documents = [line.split()[1] for line in lines(root / f"documents/{pair}.docs")]
    files = {path.stem: path for path in sorted(root.glob(f"system-outputs/{pair}/*.txt"))}
    files[REFERENCE] = root / f"references/{pair}.refA.txt"
    return [
        Rated(source, translation, system=system, document=document)
        for system, path in files.items()
        for source, document, translation in zip(sources, documents, lines(path), strict=True)
        if translation.strip() and document != "canary"
    ]


def chat_outputs(data: Path, language: str) -> list[Rated]:
    path = data / f"chat-task-2024-results/all_submissions/en-{language}-scores.csv"
    return [
        Rated(turn["source"], text, system=system, document=turn["doc_id"])
        for turn in records(path, ",")
        for system, text in turn.items()
        if text
        and (system == REFERENCE or (system[:11] == "submission_" and "comet" not in system))
    ]


def taught(rows: list[Rated]) -> list[Rated]:
    """The machines' outputs, each with the teacher's merit as its `z`."""
    outputs, by_system = [], defaultdict(list)
    for group in by_source(rows):
        reference = next((row for row in group if row.system == REFERENCE), None)
        group = [row for row in group if row.system != REFERENCE]
        if reference and len(group) > 3:
            agreement = _agreement([row.translation for row in group], reference.translation)
            # The floor keeps outputs that hardly differ from being spread apart.
            merits = (agreement - np.median(agreement)) / (agreement.std() + 0.04)
            for row, merit in zip(group, merits.tolist(), strict=True):
                row.z = merit
                by_system[row.system].append(merit)
            outputs += group
    general = {system: float(np.mean(merits)) for system, merits in by_system.items()}
    for row in outputs:
        row.z += general[row.system]
    return outputs


def _agreement(translations: list[str], reference: str) -> np.ndarray:
    """Each translation's F-score on character n-grams, against the reference and the others."""
    counts, expected, total = [*map(_ngrams, translations)], _ngrams(reference), Counter()
    for one in counts:
        total.update(one)
    others, found = len(counts) - 1, []
    for one in counts:
        shared = sum(min(n, (total[ngram] - n) / others) for ngram, n in one.items())
        with_others = 2 * shared / (one.total() + (total.total() - one.total()) / others)
        with_reference = 2 * (one & expected).total() / (one.total() + expected.total())
        found.append(REFERENCE_SHARE * with_reference + (1 - REFERENCE_SHARE) * with_others)
    return np.array(found)


def _ngrams(text: str) -> Counter[str]:
    """A Chinese or Japanese character says as much as two or three letters."""
    sizes = (1, 2) if len(text.encode()) > 2 * len(text) and text.count(" ") < 3 else (3, 5)
    text = f"  {text}  "
    return Counter(text[at : at + size] for size in sizes for at in range(len(text) - size + 1))
