"""Training and development sets of direct assessments, as tables that mtgauge reads."""

import json
import random
from pathlib import Path

from recipes import datasets


def _rows(data: Path, pair: str, split: str) -> list[datasets.Rated]:
    return (datasets.indic if pair in datasets.INDIC else datasets.mlqe)(data, pair, split)


def _sample(rows: list, count: int | None) -> list:
    return rows if count is None or count >= len(rows) else random.Random(0).sample(rows, count)


def write_tables(
    data: Path, pairs: list[str], work: Path, train_rows: int | None, dev_rows: int | None
) -> tuple[Path, Path]:
    """So many rows a pair. Training rows whose source is in the development set are dropped."""
    tables = {"train": [], "dev": []}
    for pair in pairs:
        dev = _rows(data, pair, "dev")
        seen = {row.source for row in dev}
        train = [row for row in _rows(data, pair, "train") if row.source not in seen]
        for name, rows in (("train", _sample(train, train_rows)), ("dev", _sample(dev, dev_rows))):
            tables[name] += [
                {"lp": pair, "src": r.source, "mt": r.translation, "mean": r.mean, "z_mean": r.z}
                for r in rows
            ]
    work.mkdir(parents=True, exist_ok=True)
    for name, records in tables.items():
        (work / f"{name}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
    return work / "train.jsonl", work / "dev.jsonl"
