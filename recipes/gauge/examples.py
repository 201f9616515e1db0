"""The training examples of the built-in models, with every leaked row left out."""

import random
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations, islice
from pathlib import Path

import numpy as np
import regex

from mtgauge.training.damage import Good, Text, generate
from mtgauge.training.examples import Example, ranks
from recipes import datasets
from recipes.datasets import INDIC, MLQE, MLQE_UNSEEN, MQM, WMT23_MQM, Rated

PENALTIES = {"minor": 1, "major": 5, "critical": 10}
# The critical-error sets of en-cs and en-ja stay out, so that those pairs measure transfer.
CRITICAL = ("en-de", "en-zh")


def key(text: str) -> str:
    """The same for a sentence however it is tokenised or punctuated."""
    return regex.sub(r"[^\p{L}\p{M}\p{N}]", "", text).casefold()


def held_out(data: Path) -> set[str]:
    """The source of every dev and test row of every pair."""
    splits = [datasets.indic(data, pair, "dev") for pair in INDIC]
    splits += [datasets.wmt23_test(data, pair) for pair in (*INDIC, "en-mr", *WMT23_MQM)]
    splits += [datasets.mlqe(data, pair, split) for pair in MLQE for split in ("dev", "test")]
    splits += [datasets.mlqe_test21(data, pair) for pair in (*MLQE, *MLQE_UNSEEN)]
    splits += [datasets.mqm_dev(data, pair) for pair in MQM]
    splits += [datasets.critical_errors(data, p, "dev") for p in (*CRITICAL, "en-cs", "en-ja")]
    return {key(row.source) for rows in splits for row in rows}


def detokenised(text: str) -> str:
    text = " ".join(text.split())
    text = regex.sub(
        r" (?=[.,;:!?%)\]”，。、；：）]|['’](?:s|t|re|ve|ll|d|m)\b)|(?<=[(\[„$（]) ", "", text
    )
    text = regex.sub(r'" ([^"]*) "', r'"\1"', text)
    return regex.sub(r"(?<=[\p{Han}，。、]) | (?=\p{Han})", "", text)


def on_word_edges(row: Rated) -> bool:
    """False where offsets are shifted, as some in the MQM files are."""
    text = row.translation
    edges = (text[at - 1 : at + 1] for span in row.spans for at in (span.start, span.end))
    inside = all(0 <= span.start < span.end <= len(text) for span in row.spans)
    return inside and not any(len(edge) == 2 and edge.isalpha() for edge in edges)


class Material:
    """Examples from each kind of human judgement, and the good pairs that damage starts from."""

    def __init__(self, data: Path) -> None:
        self._held_out = held_out(data)
        self.goods: list[Good] = []
        self.indic, self.mlqe, self.post_edits, self.mqm, self.critical = [], [], [], [], []
        for pair in INDIC:
            self.indic += self._assessed(pair, self._clean(datasets.indic(data, pair, "train")))
        for pair in MLQE:
            rows = self._clean(datasets.mlqe(data, pair, "train"))
            self.mlqe += self._assessed(pair, rows)
            self.post_edits += self._post_edited(pair, rows)
        for pair in MQM:
            for domain in ("news", "ted"):
                self.mqm += self._annotated(pair, domain, datasets.mqm_spans(data, pair, domain))
            for row in self._clean(
                [Rated(*texts) for texts in datasets.mqm_references(data, pair)]
            ):
                self._keep(pair, row.source, row.translation)
        for pair in CRITICAL:
            self.critical += self._critical(datasets.critical_errors(data, pair, "train"))
        self._pivot()

    def _clean(self, rows: list[Rated]) -> list[Rated]:
        unique = {(row.source, row.translation): row for row in rows}
        return [row for row in unique.values() if key(row.source) not in self._held_out]

    def _keep(self, pair: str, source: str, translation: str) -> None:
        if key(source) != key(translation):
            self.goods.append(Good(*map(Text, (source, translation), pair.split("-"))))

    def _assessed(self, pair: str, rows: list[Rated]) -> list[Example]:
        """The order is that of the standardised scores, and the scale that of the raw ones."""
        places = ranks([row.z for row in rows])
        scores = np.quantile([row.mean for row in rows], places)
        examples = []
        for row, place, score in zip(rows, places.tolist(), scores.tolist(), strict=True):
            texts = row.source, row.translation
            examples.append(Example(*texts, score, score, pair, place, row.spans, row.source_spans))
            if row.post_edit is None and place > 0.7:
                self._keep(pair, *texts)
        return examples

    def _post_edited(self, pair: str, rows: list[Rated]) -> list[Example]:
        examples = []
        for row in rows:
            if row.edit_rate == 0 and row.mean >= 80:
                self._keep(pair, row.source, row.translation)
            elif row.edit_rate > 0:
                edited = Example(row.source, detokenised(row.post_edit), low=78, spans=())
                self._keep(pair, row.source, edited.translation)
                if row.edit_rate >= 0.15:
                    examples.append(
                        Example(row.source, row.translation, spans=row.spans, better=edited)
                    )
        return examples

    def _annotated(self, pair: str, domain: str, rows: list[Rated]) -> list[Example]:
        """As WMT does: the penalty per word, standardised per rater, averaged per translation."""
        by_rater, verdicts = defaultdict(list), defaultdict(list)
        for row in rows:
            penalty = sum(PENALTIES[span.severity] for span in row.spans)
            row.mean = 40 + 52 * 0.9 ** (penalty * (25 / (len(row.translation.split()) + 5)) ** 0.5)
            by_rater[row.rater].append(
                (row, -((penalty / (len(row.translation.split()) + 1)) ** 0.5))
            )
        for rated in by_rater.values():
            values = np.array([value for _, value in rated])
            for (row, _), z in zip(
                rated, (values - values.mean()) / (values.std() or 1), strict=True
            ):
                verdicts[row.source, row.translation].append((z, row.mean))
        rows = self._clean(rows)
        means = [np.mean(verdicts[row.source, row.translation], axis=0).tolist() for row in rows]
        examples, clean = [], defaultdict(list)
        for row, (_, score), place in zip(
            rows, means, ranks([z for z, _ in means]).tolist(), strict=True
        ):
            # MQM has no 0-100 scale of its own, so it only bounds the score loosely.
            bounds = score - 10, min(score + 12, 100)
            group = f"{pair} {domain}"
            spans = row.spans if on_word_edges(row) else None
            examples.append(Example(row.source, row.translation, *bounds, group, place, spans))
            if score > 91:
                clean[row.source].append(row.translation)
        for source, translations in clean.items():
            for translation in translations[:2]:
                self._keep(pair, source, translation)
        return examples

    def _critical(self, rows: list[Rated]) -> list[Example]:
        bounds = {0: (0, 40), 1: (0, 55), 3: (60, 100)}
        rows = [row for row in self._clean(rows) if round(row.z * 3) in bounds]
        return [
            Example(row.source, detokenised(row.translation), *bounds[round(row.z * 3)])
            for row in rows
        ]

    def _pivot(self) -> None:
        """Two translations of one English sentence make a pair with no English in it."""
        versions = defaultdict(dict)
        for source, translation in self.goods:
            if source.language == "en":
                versions[source.text][translation.language] = translation
        for texts in versions.values():
            self.goods += [Good(*two) for two in combinations(texts.values(), 2)]


@dataclass(frozen=True)
class Mix:
    """How much of each kind one pass holds: a share of the rated rows, a count of the generated."""

    indic: float = 1.0
    mlqe: float = 0.7
    mqm: float = 0.4
    post_edits: float = 0.1
    critical: float = 0.2
    generated: int = 20_000


def passes(material: Material, mix: Mix, count: int, seed: int) -> list[list[Example]]:
    """Each pass goes on through the rated rows where the last stopped, and has fresh damage."""
    result = [[] for _ in range(count)]
    for kind in ("indic", "mlqe", "mqm", "post_edits", "critical"):
        rows = random.Random(seed).sample(getattr(material, kind), len(getattr(material, kind)))
        size = int(len(rows) * getattr(mix, kind))
        for index, one in enumerate(result):
            one += (rows[at % len(rows)] for at in range(index * size, (index + 1) * size))
    damaged = generate(material.goods, seed)
    for one in result:
        one += islice(damaged, mix.generated)
    return result
