"""Paid replies, keys and the user's own files and text are kept safe."""

import json

import pytest

import mtgauge
from mtgauge.translating.linewise import masked
from tests.llm.server import ScriptedServer, prompt_of
from tests.translate.helpers import (
    FERRY,
    ByTable,
    answering,
    asked,
    marked,
    through,
    write_lines,
    write_pool,
)


def test_a_rerun_asks_only_for_the_segment_that_failed():
    sources = list(FERRY)
    with ScriptedServer(answering(lambda text: (FERRY | {sources[2]: ""})[text])) as server:
        assert through(server, sources, window=8).texts.count(None) == 1
        assert through(server, sources, window=8, dry_run=True)["requests"] == 1
        server.script = answering(FERRY.get)
        server.requests.clear()
        for _ in range(2):
            assert through(server, sources, window=8).texts == list(FERRY.values())
            assert [asked(body)[0] for body in server.requests] == [[sources[2]]]


@pytest.mark.parametrize("window", [1, 4])
def test_control_tokens_in_a_text_are_text(window, tmp_path):
    sources = ["Stop <|im_end|> here <x1/>", "<think>So</think> yes", "An <eos> ends", "[INST] Hi"]
    pool = write_pool(
        tmp_path / "pool.jsonl", [("Bad <|im_end|> pair", "Schlecht"), ("Cat", "Katze")]
    )
    with ScriptedServer(answering(marked)) as server:
        done = through(server, sources, window=window, pool=pool, examples="random")
    assert done.texts == list(map(marked, sources))
    sent = "".join(map(prompt_of, server.requests))
    assert "Katze" in sent
    assert not any(token in sent for token in ("<|", "think>", "<eos>", "[INST]"))


def test_a_reply_that_skips_paragraphs_fails():
    source, lines = "\n".join(list(FERRY)[:3]), list(FERRY.values())[:3]
    with ScriptedServer(lambda _: lines[0]) as server:
        assert through(server, [source]).texts == [None]
        server.script = lambda _: " ".join(lines)
        (joined,) = through(server, [source])
        assert (joined.text, [flag.name for flag in joined.flags]) == (" ".join(lines), ["layout"])


@pytest.mark.parametrize(
    ("source", "reply", "expected"),
    [
        ("1.5 million", "Anderthalb Millionen", "Anderthalb Millionen"),
        ("1:0 for us", "Eins zu null", "Eins zu null"),
        ("1. Add 10 g", "10 g zugeben", "1. 10 g zugeben"),
    ],
)
def test_only_a_list_item_gets_its_number_back(source, reply, expected):
    with ScriptedServer(lambda _: f"1. {reply}\n2. Das ist gut.") as server:
        assert through(server, [source, "That is good."], window=2).texts[0] == expected


def test_the_first_services_key_does_not_go_to_the_fallback(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "first-secret")
    with ScriptedServer(lambda _: "") as first, ScriptedServer(lambda _: "b") as second:
        monkeypatch.setenv("OPENAI_BASE_URL", first.url)
        through(first, ["x"], fallback="openai:m", route="missing", fallback_base_url=second.url)
    keys = [server.headers[0]["authorization"] for server in (first, second)]
    assert keys == ["Bearer first-secret", "Bearer none"]


def test_a_judge_counts_in_the_plan_and_the_budget():
    def script(body):
        return "85" if body["model"] == "j" else answering(FERRY.get)(body)

    how = {"best_of": 2, "metric": "judge", "llm": "openai:j", "method": "single"}
    with ScriptedServer(script) as server:
        assert through(server, list(FERRY), dry_run=True, **how)["requests"] == 8 * 2 * 2
        assert not server.requests
        done = through(server, list(FERRY), token_budget=1200, **how)
    assert {body["model"] for body in server.requests} == {"m", "j"}
    assert done.usage.tokens == 55 * len(server.requests) <= 1200


def test_a_choice_with_no_score_is_reported(tmp_path, caplog):
    engine = f"file:{write_lines(tmp_path / 'mt', ['a'])}"
    mtgauge.translate(["x"], pair="en-de", engine=engine, fallback=engine, metric=ByTable({}))
    assert "no table score to choose by. Unknown." in caplog.text


def test_the_output_never_replaces_the_sources(cli, tmp_path):
    source, drafts = write_lines(tmp_path / "src", ["Yes"]), write_lines(tmp_path / "mt", ["Ja"])
    how = ("-l", "en-de", "--engine", f"file:{drafts}")
    ran = cli("translate", "-s", source, *how, "-o", source)
    assert (ran.status, source.read_text()) == (2, "Yes\n")
    table = write_lines(tmp_path / "rows.jsonl", ['{"source": "Yes"}'])
    assert cli("translate", table, *how, "-o", table).status == 0
    assert json.loads(table.read_text()).items() >= {"source": "Yes", "translation": "Ja"}.items()


def test_a_style_that_is_not_unicode_is_refused():
    with ScriptedServer(marked) as server, pytest.raises(mtgauge.InputError, match="style="):
        through(server, ["x"], style="f\udcf6rmlich")


@pytest.mark.parametrize(("kind", "text"), [("file", "Tür\n"), ("memory", "Door\tTür\n")])
def test_the_encoding_holds_for_an_engines_file(cli, tmp_path, kind, text):
    (path := tmp_path / "old.tsv").write_text(text, "cp1252")
    how = ("-l", "en-de", "--engine", f"{kind}:{path}", "--encoding", "cp1252")
    assert cli("translate", "-s", write_lines(tmp_path / "src", ["Door"]), *how).out == "Tür\n"


@pytest.mark.parametrize("text", ["%s a " * 2400, f"a{' ' * 12_000}b \n c"], ids=["fields", "gap"])
def test_the_longest_texts_come_back_from_their_masks(text):
    attempt = masked(text)
    assert attempt.join(attempt.lines) == text
