"""Test sets in whole documents: WMT22 as the paper used it, and NTREX."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

from recipes.datasets import DATA, lines

NTREX_FILES = {
    "en": "src.eng",
    **{"ar": "ref.arb", "de": "ref.deu", "es": "ref.spa", "fr": "ref.fra", "hi": "ref.hin"},
    **{"ja": "ref.jpn", "ro": "ref.ron", "ru": "ref.rus", "zh": "ref.zho-CN"},
}


@dataclass(frozen=True)
class Parallel:
    pair: str
    sources: list[str]
    references: list[str]
    documents: list[str]

    def split(self, count: int | None, seed: int = 0) -> tuple["Parallel", "Parallel"]:
        """So many documents drawn at random, or all of them, and the rest."""
        ids = list(dict.fromkeys(self.documents))
        drawn = set(random.Random(seed).sample(ids, min(count or len(ids), len(ids))))
        return self._of(drawn), self._of(set(ids) - drawn)

    def _of(self, ids: set[str]) -> "Parallel":
        rows = [row for row, document in enumerate(self.documents) if document in ids]
        sides = (self.sources, self.references, self.documents)
        return Parallel(self.pair, *([side[row] for row in rows] for side in sides))

    def save(self, path: Path) -> Path:
        """As a file that `--pool` reads."""
        rows = zip(self.sources, self.references, self.documents, strict=True)
        records = (dict(zip(("source", "reference", "doc_id"), row, strict=True)) for row in rows)
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path


def ntrex(pair: str, data: Path = DATA) -> Parallel:
    if unknown := [language for language in pair.split("-") if language not in NTREX_FILES]:
        raise SystemExit(f"Add NTREX's file for {unknown[0]} to NTREX_FILES in {__file__}.")
    names = (f"NTREX-128/newstest2019-{NTREX_FILES[language]}.txt" for language in pair.split("-"))
    return Parallel(pair, *(lines(data / "NTREX" / name) for name in (*names, "DOCUMENT_IDS.tsv")))


def wmt(pair: str, data: Path = DATA) -> Parallel:
    folder, short = data / "gpt-MT/evaluation/testset", pair.replace("-", "")
    sides = (folder / f"wmt-testset/{short}/test.{pair}.{language}" for language in pair.split("-"))
    ids = folder / f"wmt-testset-docids/{short}/test.{pair}.docids"
    return Parallel(pair, *map(lines, (*sides, ids)))


def released(system: str, pair: str, data: Path = DATA) -> Path:
    """The file of one of the paper's systems, such as `text-davinci-003/QR/5-shot`."""
    name = f"{system}/{pair.replace('-', '')}/test.{pair}.{pair.split('-')[1]}"
    return data / "gpt-MT/evaluation/system-outputs" / name
