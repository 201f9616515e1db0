"""Windows, prompts and the paper's own figures."""

import json
import random
import re

import pytest

import mtgauge
from recipes.datasets import lines
from recipes.hendy.__main__ import main as recipe
from recipes.hendy.data import released, wmt
from tests.llm.server import ScriptedServer, prompt_of
from tests.translate.helpers import FERRY, answering, asked, marked, numbered, through, write_lines

TABLE_5 = {"de-en": [1984, 1055, 607, 401, 310, 274], "en-de": [2037, 1058, 579, 349, 235, 187]}


@pytest.mark.parametrize("pair", TABLE_5)
def test_the_requests_of_table_5(shared, pair):
    test = wmt(pair, shared / "data")
    with ScriptedServer(answering(marked)) as server:
        plans = [
            through(server, test.sources, pair, documents=test.documents, window=w, dry_run=True)
            for w in (1, 2, 4, 8, 16, 32)
        ]
    assert [plan["requests"] for plan in plans] == TABLE_5[pair]
    assert not server.requests


def test_the_released_outputs_stay_aligned_when_a_fifth_of_the_replies_are_not(shared):
    test, faults = wmt("de-en", shared / "data"), []
    outputs = lines(released("text-davinci-003/QR/5-shot", "de-en", shared / "data"))
    table = {
        source.strip(): text.strip() for source, text in zip(test.sources, outputs, strict=True)
    }

    def script(body):
        if "yes or no" in prompt_of(body):
            return "Yes."
        texts, chance = [table[text] for text in asked(body)[0]], random.Random(prompt_of(body))
        if len(texts) == 1 or chance.random() > 0.2:
            return answering(table.get)(body)
        at, listed = chance.randrange(len(texts) - 1), numbered(texts).split("\n")
        before, after = slice(at), slice(at + 2, None)
        ways = [
            numbered([*texts[before], f"{texts[at]} {texts[at + 1]}", *texts[after]]),
            "\n".join([*listed[before], f"{listed[at]} {texts[at + 1]}", *listed[after]]),
            numbered([*texts[before], *texts[at + 1 :]]),
            "\n".join([*listed[before], *listed[at + 1 :]]),
            "\n".join(chance.sample(listed, len(listed))),
        ]
        faults.append(chance.randrange(len(ways)))
        return ways[faults[-1]]

    with ScriptedServer(script) as server:
        done = through(server, test.sources, "de-en", documents=test.documents, window=16)
    assert [text and text.strip() for text in done.texts] == [
        table[s.strip()] for s in test.sources
    ]
    assert len(done) == 1984 and all(done.texts)
    assert len(faults) > 50 and len(set(faults)) == 5


def test_windows_cross_no_document_and_skip_blank_lines():
    sources = ["a1", "a2", " ", "a3", "a4", "b1", "b\n2", "b3", "a5"]
    with ScriptedServer(answering(marked)) as server:
        done = through(server, sources, documents=list("aaaaabbba"), window=3, concurrency=1)
    windows = [asked(body)[0] for body in server.requests]
    assert windows == [["a1", "a2", "a3"], ["a4"], ["b1"], ["b\n2"], ["b3"], ["a5"]]
    assert done.texts == [marked(text) if text != " " else " " for text in sources]


def test_a_prompt_has_the_style_and_only_the_terms_of_its_text(tmp_path):
    terms = write_lines(tmp_path / "terms.csv", ["en,de", "ferry,Autofähre", "bridge,Brücke"])
    with ScriptedServer(answering(FERRY.get)) as server:
        done = through(server, list(FERRY)[:1], "en:de-CH", glossary=terms, style="Be formal.")
    prompt = prompt_of(server.requests[0])
    assert "Be formal." in prompt and "German (Switzerland)" in prompt
    assert '"ferry" as "Autofähre"' in prompt and "bridge" not in prompt
    assert done[0].flags[0].name == "glossary"


def test_a_budget_stops_a_run_and_the_next_goes_on(cli, tmp_path):
    with ScriptedServer(answering(FERRY.get)) as server:
        command = ["translate", write_lines(tmp_path / "news.en", FERRY), "-l", "en-de"]
        command += ["--engine", "openai:m", "--base-url", server.url, "--concurrency", 1]
        ran = cli(*command, "--token-budget", 300)
        assert ran.status == 1 and "budget" in ran.err
        left = json.loads(cli(*command, "--dry-run").out)
        assert 0 < left["requests"] == 8 - len(server.requests) < 8
        ran = cli(*command)
    assert (ran.status, ran.out.splitlines()) == (0, list(FERRY.values()))
    assert len(server.requests) == 8
    assert f"Usage: {left['requests']} request" in ran.err


def test_a_real_server_translates(llama_server):
    done = mtgauge.translate(
        ["Merci beaucoup.", "Le chat est noir."],
        pair="fr-en",
        engine="openai:smollm2",
        base_url=llama_server,
    )
    assert "cat" in done[1].text and done.usage.completion_tokens > 0


def test_the_recipe_prints_the_papers_tables(shared, capsys):
    with ScriptedServer(answering(marked)) as server:
        more = (
            "--test ntrex --pairs en-de --documents 1 --pool-filter rules --metrics chrf doc-bleu"
        )
        recipe(
            ["openai:m", "--base-url", server.url, "--data", str(shared / "data"), *more.split()]
        )
    out = capsys.readouterr().out
    assert re.findall(r"## (\w+)", out) == ["Strategies", "Windows", "Documents"]
    assert len(re.findall(r"(?m)^\| [\w =-]+ \| [\d.*]+ \| [\d.*]+ \| \d+ \| 0 \|$", out)) == 18
