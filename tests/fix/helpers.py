"""A reviewer, an engine and a metric whose answers a test chooses."""

import csv
import difflib

import mtgauge
from mtgauge.core.files import Output
from mtgauge.core.segments import Metric, Score
from mtgauge.formats.verdicts import COLUMNS, Entry, Ids, write_workbook


def review(segments, path, answers):
    """Save a table of verdicts. `answers` maps an id to good, bad, or an edit."""
    ids = Ids(segments)
    rows = [Entry(segments.name, ids.next(segment), segment).row(False) for segment in segments]
    assert answers.keys() <= {row["id"] for row in rows}, [row["id"] for row in rows]
    for row in rows:
        answer = answers.get(row["id"], "")
        row["verdict" if answer in ("good", "bad") else "edit"] = answer
    if path.suffix == ".xlsx":
        write_workbook(rows, Output(path))
    else:
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.DictWriter(file, COLUMNS, delimiter="\t")
            writer.writeheader()
            writer.writerows(rows)
    return path


def saved(folder, name, text, encoding="utf-8"):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def edited(path, answers, table="verdicts.tsv", **reading):
    """Return the run's result, and the text of the file that it wrote."""
    segments = mtgauge.read(path, **reading)
    output = path.with_name(f"out-{path.name}")
    fixed = mtgauge.fix(
        segments, edits=review(segments, path.with_name(table), answers), output=output
    )
    return fixed, output.read_bytes().decode()


def difference(old, new):
    """The lines that went, and those that came."""
    lines = list(difflib.ndiff(old.splitlines(), new.splitlines()))
    return [[line[2:].strip() for line in lines if line[0] == sign] for sign in "-+"]


class Scores:
    """A metric that looks its scores up, and gives any other text 50."""

    metric, signature = Metric("table", frozenset({"source", "translation"})), "table"

    def __init__(self, values):
        self.values = values

    def score(self, segments):
        return [Score(self.values.get(segment.translation, 50)) for segment in segments]


class Engine:
    """It looks each source up, and notes what it was asked."""

    def __init__(self, texts):
        self.texts, self.asked = texts, []

    def translate(self, sources):
        for source in sources:
            self.asked.append(source)
            yield mtgauge.Translation(self.texts.get(source.text), "lookup", "It is unknown.")
