"""Small localisation files, and the ways through them that the tests share."""

import shutil
import subprocess

import pytest

import mtgauge
from mtgauge.core.segments import Metric, Score
from mtgauge.formats.write import output_for, write_translations

HEADER = 'msgid ""\nmsgstr ""\n"Language: {}\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n'
RULES = {
    "de": "nplurals=2; plural=(n != 1);",
    "ja": "nplurals=1; plural=0;",
    "ru": "nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 ? 1 : 2);",
    "ar": "nplurals=4; plural=(n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : 3);",
}


def xliff1(body, extra="", languages='source-language="en" target-language="de"'):
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<xliff version="1.2" {extra}\n'
        f' xmlns="urn:oasis:names:tc:xliff:document:1.2">\n<file original="a.txt" {languages}'
        f' datatype="plaintext"><body>\n{body}\n</body></file></xliff>\n'
    )


def xliff2(body, languages='srcLang="en" trgLang="de"'):
    return (
        f'<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" {languages}>\n'
        f'<file id="f1">\n{body}\n</file></xliff>\n'
    )


def tmx(*units, source="en"):
    """Each unit is a list of languages with their text."""
    variants = (
        "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in unit)
        for unit in units
    )
    body = "".join(f"<tu>{own}</tu>\n" for own in variants)
    return f'<tmx version="1.4"><header srclang="{source}"/><body>\n{body}</body></tmx>\n'


def po(body, language="de"):
    return HEADER.format(language) + f'"Plural-Forms: {RULES[language]}\\n"\n\n{body}\n'


def unit1(source, target=None, attributes="", state=""):
    target = "" if target is None else f"<target{state}>{target}</target>"
    return f'<trans-unit id="1" {attributes}><source>{source}</source>{target}</trans-unit>'


def unit2(source, target=None, attributes=""):
    target = "" if target is None else f"<target>{target}</target>"
    return f'<unit id="1"><segment{attributes}><source>{source}</source>{target}</segment></unit>'


class Length:
    """A metric that needs no model."""

    metric = Metric("length", frozenset({"source", "translation"}))
    signature = "length"

    def score(self, segments):
        return [Score(float(len(segment.translation))) for segment in segments]


def scored(path, **reading):
    return mtgauge.score(mtgauge.read(path, **reading), metrics=[Length()], cache=False)


def rows(path, **reading):
    return [(s.source, s.translation, s.skipped) for s in mtgauge.read(path, **reading)]


def annotate(path, output=None, decisions=None, **reading):
    """`decisions` is one for all segments, or a list."""
    results = scored(path, **reading)
    listed = decisions if isinstance(decisions, list) else [decisions] * len(results)
    results[:] = [r.replace(decision=d) for r, d in zip(results, listed, strict=True)]
    mtgauge.write(results, output or path)
    return (output or path).read_bytes()


def fill(path, translate=str.swapcase, output=None, **reading):
    """Returns the sources that were asked for, and what was refused."""
    segments = mtgauge.read(path, needs=("source",), **reading)
    sources = [segment.source for segment in segments.localisation.untranslated]
    written = output_for(segments, output or path, segments.format.name)[0]
    return sources, write_translations(map(translate, sources), segments, written)


def msgfmt(path, *options):
    """gettext's own verdict."""
    if not shutil.which("msgfmt"):
        pytest.skip("gettext is not installed.")
    command = ["msgfmt", *options, "-o", str(path.with_suffix(".mo")), str(path)]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0
