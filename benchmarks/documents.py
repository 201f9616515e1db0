"""Saves rows of a source and a translation in each format that holds them, for benchmarks."""

import csv
import json
import re
from functools import partial
from pathlib import Path
from xml.sax.saxutils import escape

from benchmarks.app_formats import FORMATS, cues

SYNTAX = re.compile(r"""[<>&"'\\{}:#%@]""")
"""An app's strings lose these characters, which each format would escape in its own way."""


def write_table(path, rows):
    if path.suffix in (".csv", ".tsv"):
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter="," if path.suffix == ".csv" else "\t")
            writer.writerows([rows[0], *(row.values() for row in rows)])
    elif path.suffix == ".jsonl":
        path.write_text("".join(f"{json.dumps(r, ensure_ascii=False)}\n" for r in rows), "utf-8")
    else:
        import pandas

        frame = pandas.DataFrame(rows)
        (frame.to_excel if path.suffix == ".xlsx" else frame.to_parquet)(path, index=False)


def quoted(text):
    return json.dumps(text, ensure_ascii=False)


BILINGUAL = {
    ".xlf": (
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2"><file original="a" '
        'datatype="plaintext" source-language="en" target-language="ru"><body>\n',
        '<trans-unit id="{}"><source>{}</source><target>{}</target></trans-unit>\n',
        "</body></file></xliff>\n",
        escape,
    ),
    ".tmx": (
        '<tmx version="1.4"><header srclang="en"/><body>\n',
        '<tu tuid="{}"><tuv xml:lang="en"><seg>{}</seg></tuv>'
        '<tuv xml:lang="ru"><seg>{}</seg></tuv></tu>\n',
        "</body></tmx>\n",
        escape,
    ),
    ".ts": (
        '<TS version="2.1" language="ru" sourcelanguage="en"><context><name>A</name>\n',
        '<message id="{}"><source>{}</source><translation>{}</translation></message>\n',
        "</context></TS>\n",
        escape,
    ),
    ".po": (
        'msgid ""\nmsgstr "Language: ru\\nContent-Type: text/plain; charset=UTF-8\\n"\n\n',
        "#: app.c:{}\nmsgid {}\nmsgstr {}\n\n",
        "",
        quoted,
    ),
}
"""What stands before the units, each unit, what stands after them, and how a text is spelled."""


def write_bilingual(path, rows):
    head, unit, foot, spell = BILINGUAL[path.suffix]
    units = (
        unit.format(n, spell(r["source"]), spell(r["translation"])) for n, r in enumerate(rows)
    )
    path.write_text(head + "".join(units) + foot, "utf-8")


def write_string_catalog(path, rows):
    def entry(row):
        unit = {"state": "translated", "value": row["translation"]}
        return {"localizations": {"ru": {"stringUnit": unit}}}

    strings = {row["source"]: entry(row) for row in rows}
    catalog = {"sourceLanguage": "en", "strings": strings, "version": "1.0"}
    path.write_text(json.dumps(catalog, indent=2, ensure_ascii=False), "utf-8")


def write_pair(spell, path, rows):
    """Write the translations, and beside them the sources as `en` with the same extension."""
    for side, file in (("source", path.with_stem("en")), ("translation", path)):
        texts = {f"key{n}": SYNTAX.sub("", row[side]) for n, row in enumerate(rows)}
        file.write_text(spell(texts), "utf-8")


PAIRED = {f".{suffix}": spell for suffix, (spell, _) in FORMATS.items()} | {
    ".vtt": lambda texts: (
        "WEBVTT\n\n" + cues(texts).replace(",000 -->", ".000 -->").replace(",000\n", ".000\n")
    ),
    ".txt": lambda texts: "".join(f"{text}\n" for text in texts.values()),
}
"""The formats in which each language has a file of its own."""
WRITERS = {
    **dict.fromkeys((".csv", ".tsv", ".jsonl", ".xlsx", ".parquet"), write_table),
    **dict.fromkeys(BILINGUAL, write_bilingual),
    ".xcstrings": write_string_catalog,
    **{suffix: partial(write_pair, spell) for suffix, spell in PAIRED.items()},
}


def save(name, rows):
    """Write the rows in the extension's format. Any but a table is English to Russian."""
    WRITERS[Path(name).suffix](Path(name), rows)
