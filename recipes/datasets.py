"""Readers of the public sets of human judgements.

`data` is a folder of clones of WMT-QE-Task/wmt-qe-2023-data, WMT-QE-Task/wmt-qe-2022-data and
sheffieldnlp/mlqe-pe, of facebookresearch/LASER for its Tatoeba sentences, and for the benchmarks of
MicrosoftTranslator/NTREX and microsoft/gpt-MT.
"""

import csv
import io
import os
import tarfile
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from babel.messages.mofile import read_mo

from mtgauge.core.segments import Span

DATA = Path(os.environ.get("MTGAUGE_SHARED", "../shared")) / "data"
INDIC = ("en-gu", "en-hi", "en-ta", "en-te")
MLQE = ("en-de", "en-zh", "et-en", "ne-en", "ro-en", "ru-en", "si-en")
MLQE_UNSEEN = ("en-cs", "en-ja", "km-en", "ps-en")
MQM = ("en-de", "en-ru", "zh-en")
WMT23_MQM = ("en-de", "zh-en", "he-en")


@dataclass
class Rated:
    """A pair with what its raters said. `z` is None for a hallucination in the WMT23 test."""

    source: str
    translation: str
    z: float | None = None
    mean: float | None = None
    spans: tuple[Span, ...] | None = None
    source_spans: tuple[Span, ...] | None = None
    words: tuple[tuple[int, int], ...] = ()
    post_edit: str | None = None
    edit_rate: float | None = None
    rater: str = ""
    system: str = ""
    document: str = ""
    line: int = 0
    pair: str | None = None
    """Where a set holds both directions."""


def lines(path: Path) -> list[str]:
    return path.read_text("utf-8").removesuffix("\n").split("\n")


def records(path: Path, delimiter: str) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def archived(path: Path, *endings: str) -> list[list[str]]:
    with tarfile.open(path) as archive:
        members = [next(m for m in archive if m.name.endswith(ending)) for ending in endings]
        return [archive.extractfile(m).read().decode().split("\n")[:-1] for m in members]


def _assessed(rows) -> list[Rated]:
    return [
        Rated(r["original"], r["translation"], float(r["z_mean"]), float(r["mean"])) for r in rows
    ]


def indic(data: Path, pair: str, split: str) -> list[Rated]:
    name = f"{split}.{pair.replace('-', '')}.df.short.tsv"
    return _assessed(records(data / "wmt-qe-2023-data/task_1" / pair / name, "\t"))


def wmt23_test(data: Path, pair: str) -> list[Rated]:
    root = data / "wmt-qe-2023-data"
    stem = root / f"test_data_2023/task1_sentence_level/{pair}/test.{pair.replace('-', '')}.final"
    sources, translations = lines(Path(f"{stem}.src")), lines(Path(f"{stem}.mt"))
    rows = [Rated(*texts) for texts in zip(sources, translations, strict=True)]
    for gold in records(root / "gold_labels/hallucinations_gold_T1s_header.tsv", "\t"):
        if gold["lp"] == pair and gold["score"] != "hallucination":
            rows[int(gold["sid"])].z = float(gold["score"])
    return rows


def _tagged(text: str, tokenised: str, tags: list[str]):
    """Where the tokens stand in the untokenised text, and the spans of those tagged BAD."""
    tokens = tokenised.split()
    if len(tokens) != len(tags) or "".join(tokens) != "".join(text.split()):
        return (), None
    places = iter(index for index, character in enumerate(text) if not character.isspace())
    covered = [[next(places) for _ in token] for token in tokens]
    words = tuple((characters[0], characters[-1] + 1) for characters in covered)
    bad = (word for word, tag in zip(words, tags, strict=True) if tag == "BAD")
    return words, tuple(Span(*word, severity="unknown") for word in bad)


def mlqe(data: Path, pair: str, split: str) -> list[Rated]:
    """Direct assessments joined with the same rows' post-edits and word tags."""
    root, name = data / "mlqe-pe/data", f"{split}/{pair}-{split}.tar.gz"
    (table,) = archived(root / "direct-assessments" / name, ".tsv")
    rows = _assessed(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    endings = (".src", ".mt", ".pe", ".hter", ".tags", ".source_tags")
    edited = zip(rows, *archived(root / "post-editing" / name, *endings), strict=True)
    for row, source, translation, post_edit, rate, tags, source_tags in edited:
        row.post_edit, row.edit_rate = post_edit, float(rate)
        # The gaps between words have tags too, in the even places.
        row.words, row.spans = _tagged(row.translation, translation, tags.split()[1::2])
        _, row.source_spans = _tagged(row.source, source, source_tags.split())
    return rows


def mlqe_test21(data: Path, pair: str) -> list[Rated]:
    folder = data / "mlqe-pe/data/test21_goldlabels" / ("zero-shot" if pair in MLQE_UNSEEN else "")
    endings = ("21.src", "21.mt", "21.da", "wordlevel_mt.tags")
    *columns, tag_lines = archived(folder / f"{pair}-test21.tar.gz", *endings)
    rows = [Rated(s, t, float(z)) for s, t, z in zip(*columns, strict=True)]
    tagged = [[] for _ in rows]
    for *_, index, _, token, tag in (line.split("\t") for line in tag_lines):
        if token != "<EOS>":
            tagged[int(index)].append((token, tag))
    for row, words in zip(rows, tagged, strict=True):
        tokens, tags = zip(*words, strict=True)
        row.words, row.spans = _tagged(row.translation, " ".join(tokens), list(tags))
    return rows


def mqm_spans(data: Path, pair: str, domain: str) -> list[Rated]:
    """The 2021 error annotations of `news` or `ted`, one row a rater and system."""
    name = f"2021_{'TED_' if domain == 'ted' else ''}{pair}_processed.tsv"
    rows = []
    for line in lines(data / "wmt-qe-2023-data/task_2/train" / name):
        # Read line by line: some files quote and some do not, and an open quote swallows rows.
        cells = next(csv.reader([line], delimiter="\t")) if pair == "en-ru" else line.split("\t")
        if len(cells) != 9 or cells[0] == "mt_system":
            continue
        rater, source, translation, starts, ends, errors = cells[3:]
        marked = zip(starts.split(), ends.split(), errors.split(), strict=False)
        tag = len("<v>") if pair == "en-ru" else 0  # These files' ends count the opening tag.
        spans = tuple(Span(int(a), int(b) - tag, e) for a, b, e in marked if e != "no-error")
        rows.append(Rated(source, translation, spans=spans, rater=rater, system=cells[0]))
    return rows


def mqm_dev(data: Path, pair: str) -> list[Rated]:
    path = data / f"wmt-qe-2022-data/train-dev_data/task1_mqm/dev/{pair}/{pair}-mqm.2022_dev.csv"
    return [Rated(r["src"], r["mt"], float(r["z_score"])) for r in records(path, ",")]


def mqm_references(data: Path, pair: str) -> list[tuple[str, str]]:
    folder = data / "wmt-qe-2022-data/train-dev_data/task1_mqm/train" / pair
    rows = (row for path in sorted(folder.glob("*.csv")) for row in records(path, ","))
    return list(dict.fromkeys((row["src"], row["ref"]) for row in rows))


def critical_errors(data: Path, pair: str, split: str) -> list[Rated]:
    """`z` is the share of three raters who saw no critical error. The translation is tokenised."""
    path = data / f"mlqe-pe/data/catastrophic_errors/{pair.replace('-', '')}_majority_{split}.tsv"
    rows = (line.split("\t") for line in lines(path))
    return [Rated(s, t, votes.count("0") / 3) for _, s, t, votes, _ in rows]


def ntrex(data: Path, language: str) -> list[str]:
    kind = "src" if language == "eng" else "ref"
    return [s.strip() for s in lines(data / f"NTREX/NTREX-128/newstest2019-{kind}.{language}.txt")]


def wmt23_spans(data: Path, pair: str) -> list[Rated]:
    """The test's gold error spans, without the hallucinations and the errors of omission."""
    tests, rows = wmt23_test(data, pair), []
    for gold in records(
        data / "wmt-qe-2023-data/gold_labels/hallucinations_gold_T2_header.tsv", "\t"
    ):
        if gold["lp"] == pair and "hallucination" not in (gold["error"], gold["start_id"]):
            marked = zip(gold["start_id"].split(), gold["end_id"].split(), strict=True)
            spans = tuple(
                Span(int(a), int(b)) for a, b in marked if a.isdecimal() and b.isdecimal()
            )
            rows.append(Rated(tests[int(gold["sid"])].source, gold["mt"], spans=spans))
    return rows


def catalogues(wheel: Path) -> dict[str, dict[str, str]]:
    """Each locale's translations of the English messages in a Python package's wheel."""
    found = defaultdict(dict)
    with zipfile.ZipFile(wheel) as archive:
        for name in (name for name in archive.namelist() if name.endswith(".mo")):
            messages = read_mo(io.BytesIO(archive.read(name)))
            found[name.split("/")[-3]] |= {
                m.id: m.string for m in messages if m.id and m.string and not m.pluralizable
            }
    return found
