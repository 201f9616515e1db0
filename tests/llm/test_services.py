"""Where keys go, and the ways of the many services behind one API."""

import logging
import sqlite3
import time
from contextlib import closing

import pytest

import mtgauge
from mtgauge.core.cache import Store, key_of
from mtgauge.core.errors import InputError, MtgaugeError
from mtgauge.models.llm import service
from mtgauge.models.llm.protocol import ServiceError
from mtgauge.models.llm.wire import OPENROUTER
from tests.llm.server import Response, ScriptedServer, choice, completion, error, prompt_of
from tests.llm.test_hosted import KEY, ask, connect, texts

SDK_VARIABLES = {
    "OPENAI_API_KEY": KEY,
    "OPENAI_ORG_ID": "org-secret",
    "OPENAI_PROJECT_ID": "project-secret",
    "OPENAI_CUSTOM_HEADERS": "X-Gateway: gateway-secret",
}


@pytest.mark.parametrize("beside", [None, "this", "another path"])
def test_openais_variables_go_only_to_the_address_set_beside_them(beside, monkeypatch):
    for name, value in SDK_VARIABLES.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-secret")
    with ScriptedServer(lambda _: "ok") as server:
        if beside:
            monkeypatch.setenv("OPENAI_BASE_URL", server.url + ("/" if beside == "this" else "/x"))
        connect(server.url).complete([ask(1)])
    secrets = [value.split()[-1] for value in SDK_VARIABLES.values()]
    assert len(server.all_headers) == 2  # One asks for the list of models.
    for headers in map(str, server.all_headers):
        assert [one in headers for one in secrets] == [beside == "this"] * 4
        assert "azure-secret" not in headers


def test_azure_gets_only_its_own_key(monkeypatch):
    monkeypatch.setattr(service, "AZURE_HOSTS", ("127.0.0.1",))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ScriptedServer(lambda _: "ok") as server, pytest.raises(ServiceError, match="AZURE_OPEN"):
        connect(server.url).complete([ask(1)])
    assert not server.all_headers


def test_credentials_in_an_address_reach_only_its_server(caplog):
    def quote_all(_, path, __):
        return error(400, f"Too long: {path} {server.all_headers[-1]['authorization']} pass/word")

    caplog.set_level(logging.INFO)
    with ScriptedServer(None, routes=quote_all) as server:
        llm = connect(server.url.replace("//", "//me:pass%2Fword@") + "?key=to+ken")
        (reply,) = llm.complete([ask(1)])
        with pytest.raises(InputError, match="%2F"):
            connect(f"{server.url}word@127.0.0.1/v1")
    assert server.all_headers[-1]["authorization"] == "Basic bWU6cGFzcy93b3Jk"
    assert reply.failure.endswith("?key=[key] Basic [key] [key].")
    assert "word" not in llm.signature + caplog.text


@pytest.mark.parametrize(
    "broken",
    [
        choice("Half a", "error"),
        choice("Half a") | {"error": {"message": "The provider went away."}},
        choice("Half a", "insufficient_system_resource"),
        choice("Half a", "abort"),
        choice("Half a a a", "repetition"),
        choice("Half a", "a reason of next year"),
    ],
)
def test_an_interrupted_reply_is_asked_for_again_and_never_stored(broken, own_cache):
    answers = [completion("Whole"), *[completion(broken)] * 3]
    with ScriptedServer(lambda _: answers.pop()) as server:
        assert "interrupted" in connect(server.url, retries=1).complete([ask(1)])[0].failure
        assert texts(connect(server.url).complete([ask(1)])) == ["Whole"]
    assert not any(b"Half" in path.read_bytes() for path in own_cache.glob("store*"))


@pytest.mark.parametrize(
    ("refused", "answer"),
    [
        ("n", Response(400, [{"error": {"message": "Multiple candidates is not enabled"}}])),
        ("logprobs", error(400, "Logprobs are not enabled for this model")),
        ("max_tokens", error(422, "Extra inputs are not permitted")),
        ("seed", error(400, "Bad request")),
        ("n", error(400, "Bad request")),
    ],
)
def test_only_the_parameter_that_a_service_refuses_is_dropped(refused, answer):
    with ScriptedServer(lambda body: answer if refused in body else "ok") as server:
        (reply,) = connect(server.url).complete([ask(1, n=2, temperature=1, logprobs=5)])
    assert len(reply.choices) == 2
    assert server.requests[0].keys() - server.requests[-1].keys() <= {refused, "top_logprobs"}


def test_two_unnamed_parameters_are_found_and_a_hopeless_search_is_made_once():
    def script(body):
        return error(400, "No") if body.keys() & {"top_k", "seed"} else "ok"

    with ScriptedServer(script) as server:
        assert texts(connect(server.url).complete([ask(1, temperature=1)])) == ["ok"]
        server.script, server.requests = lambda _: error(400, "No"), []
        replies = connect(server.url, concurrency=1).complete([*map(ask, range(10))])
    assert all(reply.rejected for reply in replies) and len(server.requests) < 16


def test_azure_may_want_the_older_name_of_the_length_limit(monkeypatch):
    monkeypatch.setattr(service, "AZURE_HOSTS", ("127.0.0.1",))
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    detail = [{"type": "extra_forbidden", "loc": ["body", "max_completion_tokens"]}]
    refusal = Response(422, {"detail": detail})
    with ScriptedServer(lambda body: "ok" if "max_tokens" in body else refusal) as server:
        assert texts(connect(server.url).complete([ask(1)])) == ["ok"]
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (Response(400, [{"error": {"message": "API key not valid."}}]), "api_key_env="),
        (error(400, "Your credit balance is too low."), "quota is spent"),
        (error(403, "Forbidden"), "api_key_env="),
    ],
)
def test_a_fault_of_the_account_stops_the_run_whatever_its_status(answer, advice):
    with ScriptedServer(lambda _: answer) as server, pytest.raises(ServiceError, match=advice):
        connect(server.url, concurrency=1).complete([*map(ask, range(9))])
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (error(403, "The model requires moderation. Your input was flagged."), "filtered"),
        (error(400, "Could not finish the message because max_tokens"), "reasoning_tokens="),
        (completion(choice("Once upon", "content_filter: RECITATION")), "filtered"),
        (completion("50", prompt_tokens=2048), "only part of the prompt"),
    ],
)
def test_a_fault_of_one_prompt_costs_only_that_prompt(answer, reason):
    long = " ".join(f"harbour{n}" for n in range(1800))
    with ScriptedServer(lambda body: "ok" if prompt_of(body) == "1" else answer) as server:
        bad, good = connect(server.url, concurrency=1).complete([ask(long), ask(1)])
    assert reason in (bad.failure or bad.choices[0].problem)
    assert (texts([good]), len(server.requests)) == (["ok"], 2)


def test_a_wait_in_the_body_is_kept():
    limit = Response(429, [{"error": {"message": "Slow", "details": [{"retryDelay": "0.3s"}]}}])
    times = []
    with ScriptedServer(
        lambda _: times.append(time.monotonic()) or (times[1:] and "ok") or limit
    ) as server:
        assert texts(connect(server.url).complete([ask(1)])) == ["ok"]
    assert times[1] - times[0] >= 0.3


def test_probabilities_that_are_no_distribution_are_not_used():
    answer = choice("85", tokens=[("85", {"85": 1.0})])
    answer["logprobs"]["content"][0]["top_logprobs"].append({"token": "80", "logprob": -9999})
    with ScriptedServer(lambda _: completion(answer)) as server:
        judge = mtgauge.Evaluator("judge", llm="openai:m", base_url=server.url)
        assert "method:mean" in judge.signatures["judge"]


def test_openrouter_is_asked_for_a_provider_that_gives_probabilities():
    assert OPENROUTER.body(ask(1, logprobs=5), 0)["provider"] == {"require_parameters": True}
    assert "provider" not in OPENROUTER.body(ask(1), 0)


@pytest.mark.parametrize("damage", ['[{"choi', "7", '{"a": 1}', "[null, {}]", b"\xff\x00"])
def test_a_damaged_stored_reply_is_asked_for_again(damage, own_cache):
    with ScriptedServer(lambda _: "ok") as server:
        connect(server.url).complete([ask(1)])
        with closing(sqlite3.connect(own_cache / "store.sqlite")) as database, database:
            database.execute("UPDATE entries SET value = ?", [damage])
        assert texts(connect(server.url).complete([ask(1)])) == ["ok"]
    assert len(server.requests) == 2


def test_a_reply_is_found_under_the_key_of_the_first_release():
    sent = {"messages": [["user", "1"]], "n": 1, "max_tokens": 256, "temperature": 0.0}
    sent |= {"seed": 0, "logprobs": None, "prefill": ""}
    with ScriptedServer(None) as server:
        model = f"openai:m@{server.url.removeprefix('http://')}"
        Store().put({key_of("reply", 1, model, sent): [completion("paid for")]})
        assert texts(connect(server.url).complete([ask(1)])) == ["paid for"]


@pytest.mark.parametrize("exists", [False, True])
def test_only_its_owner_can_read_the_store(exists, tmp_path):
    if exists:
        (tmp_path / "store.sqlite").touch(0o644)
    store = Store(tmp_path / "store.sqlite")
    store.put({b"key": "private"})
    files = [path for path in tmp_path.glob("store*") if path.suffix != ".lock"]
    assert [path.stat().st_mode & 0o077 for path in files] == [0, 0, 0]


def test_the_store_is_opened_only_when_needed_and_says_what_to_do(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path / "file/cache"))
    assert mtgauge.score(None, ["a b"], ["a b"], metrics="chrf").scores == [100]
    with pytest.raises(MtgaugeError, match="MTGAUGE_CACHE"):
        Store().get([b"key"])
