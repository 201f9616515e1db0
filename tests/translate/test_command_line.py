"""Files in and out, and what is refused."""

import csv
import json
import subprocess
import sys

import pytest

import mtgauge
from tests.llm.server import ScriptedServer, error, prompt_of
from tests.translate.helpers import FERRY, answering, marked, program, write_lines

XLIFF = """<?xml version="1.0"?>
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file original="a" source-language="en" target-language="de" datatype="html"><body>
<trans-unit id="1"><source>Press <g id="1">the button</g> now<x id="2"/></source></trans-unit>
<trans-unit id="2"><source>Done</source><target>Fertig</target></trans-unit>
<trans-unit id="3" translate="no"><source>Brand</source></trans-unit>
</body></file></xliff>"""
PO = r"""msgid ""
msgstr ""
"Language: pl\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=3; "
"plural=(n==1 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2);\n"

msgctxt "a verb"
msgid "Open\n"
msgstr ""

#, c-format
msgid "%d file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""
msgstr[2] ""
"""


@pytest.fixture
def upper(tmp_path):
    return program(tmp_path, "line.upper()")


def test_xliff_is_filled_with_its_codes(cli, tmp_path, upper):
    file, out = write_lines(tmp_path / "a.xlf", [XLIFF]), tmp_path / "b.xlf"
    assert cli("translate", file, "--engine", upper, "-o", out).status == 0
    assert 'PRESS <g id="1">THE BUTTON</g> NOW<x id="2"/></target>' in out.read_text()
    assert [one.translation for one in mtgauge.read(out)] == ["PRESS THE BUTTON NOW", "Fertig", ""]
    again = cli("translate", out, "--engine", upper)
    assert (again.status, again.out) == (0, out.read_text())
    (record,) = cli("translate", file, "--engine", upper, "--format", "jsonl").records
    assert record["id"] == "1" and record["translation"].startswith("PRESS <g1>")


def test_po_contexts_and_plural_forms_reach_the_prompt(tmp_path):
    file, out = write_lines(tmp_path / "pl.po", [PO]), tmp_path / "out.po"
    with ScriptedServer(answering(marked)) as server:
        how = {"engine": "openai:m", "base_url": server.url, "concurrency": 1}
        mtgauge.translate(mtgauge.read(file), output=out, **how)
    prompts = list(map(prompt_of, server.requests))
    assert "a verb" in prompts[0] and "2, 3, 4" in prompts[2] and "5, 6" in prompts[3]
    filled = [one.translation for one in mtgauge.read(out)]
    assert filled == ["[de] Open\n", "[de] %d file", "[de] %d files", "[de] %d files"]


def test_a_table_comes_back_with_its_own_columns(cli, tmp_path, upper):
    table = write_lines(tmp_path / "a.csv", ["key;source;lp", 'k1;"one\ntwo";en-de', "k2;un;fr-de"])
    assert cli("translate", table, "--engine", upper, "-o", tmp_path / "b.csv").status == 0
    with (tmp_path / "b.csv").open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter=";"))
    assert [(row["key"], row["translation"]) for row in rows] == [("k1", "ONE\nTWO"), ("k2", "UN")]
    assert "engine.py" not in rows[0]["engine"]
    assert cli("translate", table, "--engine", upper, "--format", "text").out == "ONE TWO\nUN\n"


def test_lines_pass_from_standard_input_to_standard_output(spawn, upper):
    process = spawn("translate", "-s", "-", "-l", "en-de", "--engine", upper)
    assert process.communicate("\ufeffgrün\r\n\r\ntwo".encode())[0].decode() == "GRÜN\n\nTWO\n"


def test_a_service_that_refuses_all_leaves_nothing_written(cli, tmp_path):
    source, out = write_lines(tmp_path / "src", ["one"]), write_lines(tmp_path / "out.de", ["old"])
    with ScriptedServer(lambda _: error(401, "Wrong key.")) as server:
        command = ["translate", "-s", source, "-l", "en-de", "--engine", "openai:m"]
        for more in (["-o", out], ["--format", "tsv"]):
            ran = cli(*command, "--base-url", server.url, *more)
            assert (ran.status, ran.out, out.read_text()) == (2, "", "old\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--engine command:cat", "as in -l en-de"),
        ("-l en-de --engine gpt", "names no engine"),
        ("-l en-de --engine command:no-such-program", "not a program"),
        ("-l en-de --engine memory:none.tmx", "does not exist"),
        ("-l en-de --engine command:cat --route best", "--fallback"),
        ("-l en-de --engine command:cat --fallback command:cat -m bleu", "needs a reference"),
        ("-l en-de --engine command:cat --best-of 3", "can sample"),
        ("-l en-de --engine command:cat --shots 3", "--pool"),
        ("-l en-de --engine command:cat --examples best", "document-first"),
        ("-l en-de --engine command:cat --window 0", "--window must be"),
        ("-l en-de --engine command:cat -o out.xlf", "Only one XLIFF"),
    ],
)
def test_bad_usage_is_named(cli, tmp_path, arguments, message):
    ran = cli("translate", "-s", write_lines(tmp_path / "src", ["one"]), *arguments.split())
    assert (ran.status, ran.out) == (2, "") and message in ran.err


def test_the_help_loads_nothing_heavy():
    code = "import sys, mtgauge.cli.translate; print({'numpy', 'openai'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_plain_text_with_no_pair_is_told_so(cli, example):
    ran = cli("translate", example.with_suffix(".en"), "--engine", "command:cat")
    assert ran.status == 2 and "-l en-de" in ran.err


def test_the_command_and_the_function_give_the_same_results(cli, tmp_path):
    sources = [*FERRY, "", "Order 25 copies.", "Nobody knows this."]
    drafts = [*list(FERRY.values())[:4], *[""] * 5, "Bestelle 52 Stück.", ""]
    lines = write_lines(tmp_path / "src", sources)
    engine = f"file:{write_lines(tmp_path / 'mt', drafts)}"
    with ScriptedServer(answering(lambda text: FERRY.get(text, ""))) as server:
        options = {"engine": engine, "fallback": "openai:m", "route": "missing", "window": 2}
        options |= {"base_url": server.url, "style": "Be formal."}
        flags = [word for k, v in options.items() for word in (f"--{k.replace('_', '-')}", v)]
        command = ("translate", "-s", lines, "-l", "en-de", "--no-cache", *flags)
        segments = mtgauge.read(source=lines, pair="en-de", needs=["source"])
        plan = mtgauge.translate(segments, cache=False, dry_run=True, **options)
        assert json.loads(cli(*command, "--dry-run").out) == plan

        ran = cli(*command, "-o", tmp_path / "command.jsonl")
        sent, server.requests[:] = sorted(map(prompt_of, server.requests)), []
        with pytest.warns(mtgauge.MtgaugeWarning, match="1 of the translations need review"):
            done = mtgauge.translate(
                segments, cache=False, output=tmp_path / "function.jsonl", **options
            )
    assert sent == sorted(map(prompt_of, server.requests))
    assert (tmp_path / "command.jsonl").read_bytes() == (tmp_path / "function.jsonl").read_bytes()
    assert done.texts == [*FERRY.values(), "", "Bestelle 52 Stück.", None]
    assert ran.status == 1 and "Translated 8 of 10" in ran.err and str(done.usage) in ran.err


def test_a_translator_of_ones_own_needs_only_public_names():
    class Shouting(mtgauge.Translator):
        def translate(self, sources):
            for source in sources:
                assert isinstance(source, mtgauge.Source) and source.pair.target == "de"
                yield mtgauge.Translation(source.text.upper(), "shouting")

    done = mtgauge.translate(["one", " ", "two"], pair="en-de", engine=Shouting())
    assert (done.texts, done.engines) == (["ONE", " ", "TWO"], ["shouting", None, "shouting"])
