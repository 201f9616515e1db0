"""Readers of the campaigns in which people rated several systems' translations of each source.

`data` also holds clones of wmt-conference/wmt24-news-systems, wmt-conference/ErrorSpanAnnotation,
WMT-Chat-task/chat-task-2024-results, amazon-science/bio-mqm-dataset and AI4Bharat/IndicMT-Eval.
Each reader gives one row a judgement, whose `mean` is its score: higher is better.
"""

import csv
import json
import random
import zlib
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from mtgauge.core.segments import Span
from mtgauge.formats.campaign import Campaign
from mtgauge.stats import agreement
from recipes.datasets import Rated, lines, records

ESA = {"en-cs": "ces", "en-hi": "hin", "en-ja": "jpn", "en-zh": "zho"}
CHAT = {"de": "deu", "fr": "fra", "ko": "kor", "nl": "nld", "pt": "por"}
# The labels of en-eu and it-en look like noise, and en-it and en-pt have no split.
BIO = (
    "de-en",
    "en-de",
    "en-es",
    "en-fr",
    "en-ru",
    "en-zh",
    "es-en",
    "fr-en",
    "pt-en",
    "ru-en",
    "zh-en",
)
# Marathi stays out, since it measures transfer.
INDIC_MT = {"en-gu": "Guj", "en-hi": "Hin", "en-ml": "Mal", "en-ta": "Tam"}
WMT23 = "ErrorSpanAnnotation/data/mt-metrics-eval-v2/wmt23"


def is_held_out(document: str) -> bool:
    """True for a quarter of the documents of WMT24 and the chat task, the same in every pair."""
    return zlib.crc32(document.encode()) % 4 == 0


def standardise(rows: list[Rated], values: Iterable[float]) -> np.ndarray:
    """Each row's value as a z-score among those of its rater."""
    values, raters = np.fromiter(values, float), np.array([row.rater for row in rows])
    for rater in set(raters):
        own = values[raters == rater]
        values[raters == rater] = (own - own.mean()) / (own.std() or 1)
    return values


def by_source(rows: Iterable[Rated]) -> list[list[Rated]]:
    sources = defaultdict(list)
    for row in rows:
        sources[row.document, row.line, row.source].append(row)
    return list(sources.values())


def as_grid(rows: list[Rated], values: Iterable[float | str | None]) -> np.ndarray:
    """The rows' values as [sources, systems]: the mean where there are several, else NaN."""
    sources, systems, cells = {}, {}, defaultdict(list)
    for row, value in zip(rows, values, strict=True):
        source = sources.setdefault((row.document, row.line, row.source), len(sources))
        cells[source, systems.setdefault(row.system, len(systems))].append(value)
    grid = np.full((len(sources), len(systems)), np.nan)
    for place, found in cells.items():
        grid[place] = np.array(found, float).mean()
    return grid


def sample(rows: list[Rated], sources: int | None, systems: int | None) -> list[Rated]:
    """The rows of so many sources, and for each of them so many outputs, drawn at random."""
    generator, groups = random.Random(0), by_source(rows)
    groups = generator.sample(groups, len(groups))[:sources]
    return [row for group in groups for row in generator.sample(group, len(group))[:systems]]


def span_f1(rows: list[Rated], marked: Iterable[Iterable[Span]]) -> tuple[float, float]:
    """Over all characters, beside the F1 of marking every one."""
    counts = [
        agreement.span_counts(row.spans or (), spans, len(row.translation))
        for row, spans in zip(rows, marked, strict=True)
    ]
    return tuple(agreement.span_f1(np.sum(counts, axis=0)).tolist())


def wmt24(data: Path, pair: str) -> list[Rated]:
    """Error span annotation (ESA) of paragraphs, with each rater's last word on each."""
    root, latest = data / "wmt24-news-systems", {}
    for path in sorted(root.glob("humeval/*.csv")):
        with path.open(encoding="utf-8", newline="") as file:
            for cells in csv.reader(file):
                real = cells[3] == "TGT" and "#" not in cells[7] and "-tutorial" not in cells[7]
                earlier = latest.get(item := tuple(cells[:3]), cells)
                if real and cells[5] == ESA[pair] and float(cells[-1]) >= float(earlier[-1]):
                    latest[item] = cells
    texts, rows = cache(lambda name: lines(root / "txt" / name)), []
    for rater, system, line, *_, score, document, _, marks, _, _ in latest.values():
        reference = f"references/{pair}.refA.txt"
        output = reference if system == "refA" else f"system-outputs/{pair}/{system}.txt"
        source, translation = (texts(name)[int(line)] for name in (f"sources/{pair}.txt", output))
        spans = tuple(
            Span(mark["start_i"], min(mark["end_i"] + 1, len(translation)), mark["severity"])
            for mark in json.loads(marks)
            if isinstance(mark["start_i"], int) and isinstance(mark["end_i"], int)
        )
        labels = {"rater": rater, "system": system, "document": document}
        rows.append(Rated(source, translation, mean=float(score), spans=spans, **labels))
    return rows


def chat(data: Path, language: str) -> list[Rated]:
    """Turns of customer service, from English and into it."""
    root, turns, rows = data / "chat-task-2024-results", defaultdict(list), []
    for turn in records(root / f"all_submissions/en-{language}-scores.csv", ","):
        turns[turn["doc_id"]].append(turn)
    for rating in records(root / f"human_eval/docsqm2{CHAT[language]}_ann.csv", ","):
        if rating["tgt"] == "TGT" and rating["is_doc"] == "False":
            document, number, system = rating["model_app"].split(".", 2)
            turn = turns[document][int(number)]
            texts = turn["source"], turn[system + "+it" * (system == "submission_unbabel")]
            labels = {"rater": rating["ann"], "system": system, "document": document}
            labels["pair"] = f"{turn['source_language']}:{turn['target_language']}"
            rows.append(Rated(*texts, mean=float(rating["score"]), **labels))
    return rows


def bio_mqm(data: Path, pair: str) -> list[Rated]:
    """Medical abstracts: the documents that the set's authors offer for training ("dev")."""
    root, rows = data / "bio-mqm-dataset/data", []
    splits = json.loads((root / "doc_id_splits.json").read_bytes())
    documents = splits[pair.replace("pt-", "br-")]["dev"]
    for path in sorted(
        root.glob(f"v2/target/main_phase/round_two/{pair.replace('-', '2')}/*.json")
    ):
        for item in (i for i in json.loads(path.read_bytes()) if i["DOC_ID"] in documents):
            marks = [mark for mark in item["target_errors"] if _penalty(mark)]
            spans = tuple(
                Span(mark["startIndex"], mark["endIndex"] + 1, mark["severity"].lower())
                for mark in marks
            )
            found = [item["target"][span.start : span.end] for span in spans]
            row = Rated(item["source"], item["target"], document=item["DOC_ID"])
            row.mean = -sum(map(_penalty, marks + item["source_errors"]))
            row.spans = spans if found == [mark["term"] for mark in marks] else None
            row.rater, row.system = item["Annotator_ID"], path.stem
            rows.append(row)
    return rows


def _penalty(mark: dict) -> float:
    if mark["severity"] == "Neutral" or mark["error_category"] == "Source":
        return 0
    if mark["severity"] == "Minor":
        return 0.1 if mark["error_subcategory"] == "Punctuation" else 1
    return 5


def indic_mt(data: Path, pair: str) -> list[Rated]:
    """The training split. Its raters scored from 0 to 25, which is scaled to 100."""
    path = data / f"IndicMT-Eval/Dataset/Indic MT Eval/{INDIC_MT[pair]}_train.jsonl"
    return [
        Rated(r["src"], r["translation"], mean=100 * float(r["da_norm_score"]))
        for r in map(json.loads, lines(path))
        if r["da_norm_score"]
    ]


def wmt23_scores(data: Path, pair: str, metric: str) -> dict[str, np.ndarray]:
    """Each system's scores from a metric of the WMT23 metrics task, such as `CometKiwi-src`."""
    campaign = Campaign(data / WMT23, pair)
    return campaign.scores(campaign.metrics[metric])


def wmt23_mqm(data: Path, pair: str, split: str) -> list[Rated]:
    """The machines' rated outputs. For measuring only.

    Even documents are `dev` and odd ones `test`. Only en-de has spans.
    """
    campaign, rows = Campaign(data / WMT23, pair), []
    documents, spans = campaign.documents, campaign.spans("mqm")
    chosen = set(list(dict.fromkeys(documents))[("dev", "test").index(split) :: 2])
    for system, scores in campaign.scores(campaign.kinds["mqm"]).items():
        if system in campaign.references:
            continue
        for line, translation in enumerate(campaign.translations(system)):
            if not np.isnan(scores[line]) and documents[line] in chosen:
                row = Rated(campaign.sources[line], translation, mean=float(scores[line]))
                row.system, row.document, row.line = system, documents[line], line
                row.spans = spans[system][line] if spans else None
                rows.append(row)
    return rows
