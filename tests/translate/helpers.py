"""A loopback model that reads our prompts and answers from a table."""

import json
import re
import shlex
import sys

import mtgauge
from mtgauge.core.segments import Metric, Score

FERRY = {
    "The ferry leaves at seven every morning.": "Die Fähre legt jeden Morgen um sieben ab.",
    "Please put the empty crates next to the door.": "Bitte stell die leeren Kisten neben die Tür.",
    "The café at the harbour stays closed in winter.": "Das Café am Hafen bleibt im Winter zu.",
    "Our neighbour repairs old bicycles.": "Unsere Nachbarin repariert alte Fahrräder.",
    "The train to the coast is often late.": "Der Zug an die Küste hat oft Verspätung.",
    "My brother bakes bread on Sundays.": "Mein Bruder backt sonntags Brot.",
    "The library opens again next week.": "Die Bibliothek öffnet nächste Woche wieder.",
    "We painted the kitchen yellow.": "Wir haben die Küche gelb gestrichen.",
}


def asked(body):
    """The texts of a request, and whether they are numbered."""
    text = re.split(r"(?m)^Translate from .*:\n", body["messages"][-1]["content"], maxsplit=1)[1]
    if "numbered lines" not in body["messages"][0]["content"]:
        return [text], False
    return [line.partition(". ")[2] for line in text.split("\n")], True


def numbered(lines):
    return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))


def framed(text):
    return f"<translation>{text}</translation>"


def answering(translate):
    """A script for `ScriptedServer` that translates each text with a function."""

    def script(body):
        texts, has_numbers = asked(body)
        return numbered(map(translate, texts)) if has_numbers else framed(translate(texts[0]))

    return script


def marked(text):
    return f"[de] {text}"


def shown_examples(body):
    """The sources of a request's examples."""
    turns = [m for m in body["messages"][:-1] if m["role"] == "user"]
    return [t for turn in turns for t in asked({"messages": [body["messages"][0], turn]})[0]]


def through(server, sources, pair="en-de", engine="openai:m", **options):
    return mtgauge.translate(sources, pair=pair, engine=engine, base_url=server.url, **options)


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def write_pool(path, pairs, documents=None):
    rows = [{"source": source, "translation": target} for source, target in pairs]
    for row, document in zip(rows, documents or (), strict=False):
        row["doc_id"] = document
    return write_lines(path, map(json.dumps, rows))


def program(folder, code):
    """The SPEC of a Python program that prints `code`'s value for each `line`."""
    script = folder / "an engine.py"
    script.write_text(
        f"import re, sys\nfor line in sys.stdin:\n    line = line[:-1]\n    print({code})"
    )
    return f"command:{shlex.join([sys.executable, '-S', '-X', 'utf8', str(script)])}"


class ByTable:
    """A metric that looks its scores up."""

    metric, signature = Metric("table", frozenset({"source", "translation"})), "table"

    def __init__(self, values):
        self.values = values

    def score(self, segments):
        return [Score(self.values.get(segment.translation), "Unknown.") for segment in segments]
