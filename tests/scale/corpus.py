"""Seeded corpora, and ways to wait for a running command."""

import random
import time

import pyarrow as pa

NOUNS = {"ferry": "Fähre", "harbour": "Hafen", "ticket": "Karte", "island": "Insel", "car": "Auto"}


def corpus(count, seed=0):
    """Distinct rows of all qualities, in documents of seven."""
    choose, rows = random.Random(seed), []
    for number in range(count):
        words = choose.choices(list(NOUNS), k=4)
        right = [NOUNS[word] for word in words]
        made = [word if choose.random() < 0.6 else "Wetter" for word in right]
        texts = (f"{' '.join(side)} {number}" for side in (words, made, right))
        row = dict(zip(("source", "translation", "reference"), texts, strict=True))
        rows.append({"id": number, "doc_id": f"d{number // 7}", **row})
    return pa.Table.from_pylist(rows)


def save_tsv(table, path):
    rows = [table.column_names, *(row.values() for row in table.to_pylist())]
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), "utf-8")
    return path


def wait_for(condition, process, seconds=180):
    """The first true value of `condition`, which must come while `process` runs."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert process.poll() is None, f"It ended too soon: {process.communicate()}"
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found
