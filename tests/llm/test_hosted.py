import json
import logging
import random
import socket
import time
from itertools import count

import pytest

from mtgauge.core.cache import Store
from mtgauge.core.errors import InputError
from mtgauge.models.llm.protocol import Message, Request, ServiceError
from mtgauge.models.llm.spec import make_llm, parse_spec
from mtgauge.models.llm.wire import FIRST_PARTY
from mtgauge.models.options import LLMOptions, ModelOptions
from tests.llm.server import DROP, Response, ScriptedServer, choice, completion, error, prompt_of

KEY = "sk-test-0123456789abcdef"


def connect(url, model="m", **options):
    assert "127.0.0.1:" in url
    return make_llm(f"openai:{model}", LLMOptions(base_url=url, **options), ModelOptions(), Store())


def ask(text, **how):
    return Request((Message("user", str(text)),), **how)


def texts(replies):
    return [reply.failure or reply.choices[0].text for reply in replies]


def test_replies_come_in_order_within_the_bound_and_are_asked_for_once():
    requests = [ask(n % 40) for n in range(60)]
    with ScriptedServer(prompt_of, latency=0.02) as server:
        for _ in range(2):
            llm = connect(server.url, concurrency=5)
            assert texts(llm.complete(requests)) == [str(n % 40) for n in range(60)]
    assert len(server.requests) == 40
    assert 1 < server.peak <= 5
    assert (llm.usage.requests, llm.usage.stored) == (0, 40)


def test_stale_cache_case(cases):
    with ScriptedServer(lambda _: "ok") as server:
        for line in (cases / "stale-cache/requests.jsonl").read_text("utf-8").splitlines():
            record = json.loads(line)
            llm, temperature = connect(server.url, record.pop("model")), record.pop("temperature")
            llm.complete([ask(record, temperature=temperature)])
    assert (len(server.requests), llm.usage.stored) == (7, 1)


def test_another_server_with_the_same_model_name_is_asked_anew():
    with ScriptedServer(lambda _: "a") as first, ScriptedServer(lambda _: "b") as second:
        replies = [connect(server.url).complete([ask(1)])[0] for server in (first, second)]
    assert texts(replies) == ["a", "b"]


def test_a_stored_reply_that_is_turned_down_is_asked_for_again():
    answers = iter(["bad", "good"])

    def accept(_, reply):
        return reply.choices[0].text == "good"

    with ScriptedServer(lambda _: next(answers)) as server:
        runs = [texts(connect(server.url).complete([ask(1)], accept)) for _ in range(3)]
    assert runs == [["bad"], ["good"], ["good"]]


@pytest.mark.parametrize("limit", ["ignores", "refuses", 4])
def test_choices_are_counted(limit):
    def script(body):
        n = body.get("n")
        if limit == "refuses" and n:
            return error(400, "Unsupported parameter: 'n' is not supported.", param="n")
        if limit == 4 and (n or 1) > 4:
            return error(400, "n_cmpl cannot be greater than the number of slots")
        return completion(*(str(body["seed"] + i) for i in range(n if limit == 4 and n else 1)))

    with ScriptedServer(script) as server:
        (reply,) = connect(server.url).complete([ask(1, n=10, temperature=1)])
    assert [one.text for one in reply.choices] == [str(seed) for seed in range(10)]
    assert len(server.answered) == (3 if limit == 4 else 10)


def test_choices_that_came_before_a_failure_are_kept():
    calls = count()
    with ScriptedServer(lambda _: error(500) if next(calls) == 3 else completion("x")) as server:
        first, second = (connect(server.url, retries=0).complete([ask(1, n=5)]) for _ in range(2))
    assert first[0].failure
    assert len(second[0].choices) == len(server.answered) == 5


def test_a_service_teaches_its_parameters(caplog):
    def script(body):
        if "max_tokens" in body:
            return error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if body["top_logprobs"] > 5:
            return error(400, "Invalid value for 'top_logprobs': must be at most 5.")
        for name in body.keys() & {"top_k", "temperature"}:
            return Response(422, {"detail": f"Unexpected fields in the request: {{'{name}'}}"})
        return "ok"

    with ScriptedServer(script) as server:
        llm = connect(server.url, concurrency=1)
        replies = llm.complete([ask(n, temperature=1, logprobs=20) for n in range(3)])
    assert texts(replies) == ["ok"] * 3
    assert len(server.requests) == 4 + 3
    assert "takes no temperature" in caplog.text


def test_a_complaint_that_quotes_the_request_teaches_nothing():
    def script(body):
        return error(400, f"Too long: {body}") if prompt_of(body) == "long" else "ok"

    with ScriptedServer(script) as server:
        connect(server.url, concurrency=1, reasoning_effort="none").complete([ask("long"), ask(1)])
    assert {"temperature", "seed", "reasoning_effort"} <= server.requests[-1].keys()


def test_openai_and_azure_get_only_their_own_parameters():
    body = FIRST_PARTY.body(ask(1, temperature=1), 0)
    assert set(body) == {
        "messages",
        "max_completion_tokens",
        "temperature",
        "top_p",
        "seed",
        "store",
    }
    assert body["store"] is False


def test_a_third_of_requests_failing_changes_nothing():
    chance = random.Random(0)
    faults = [
        *(error(500), error(503), error(429, code="rate_limit_exceeded"), DROP),
        *(Response(200, {"error": {"message": "Overloaded"}}), Response(200, b"<html>")),
    ]

    def script(body):
        lucky = len(server.requests) == 1 or chance.random() > 1 / 3
        return prompt_of(body) if lucky else chance.choice(faults)

    with ScriptedServer(script) as server:
        llm = connect(server.url, retries=20)
        llm.complete([ask(0)])
        assert texts(llm.complete([ask(n) for n in range(90)])) == [str(n) for n in range(90)]
    assert len(server.answered) == 90
    assert llm.usage.retries == len(server.requests) - 90 > 20


def test_a_rate_limit_holds_back_every_thread():
    times = []

    def script(_):
        times.append(time.monotonic())
        return error(429, headers={"retry-after-ms": "300"}) if len(times) <= 4 else "ok"

    with ScriptedServer(script) as server:
        assert set(texts(connect(server.url, concurrency=4).complete([*map(ask, range(12))]))) == {
            "ok"
        }
    assert times[4] - times[0] >= 0.3


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (error(401, f"Incorrect API key provided: {KEY}"), "OPENAI_API_KEY"),
        (error(429, type="insufficient_quota"), "quota is spent"),
        (error(429, code="project_spend_limit_exceeded"), "quota is spent"),
        (error(429, headers={"retry-after": "86400"}), "86,400 s"),
        (error(404, code="model_not_found"), "model's name"),
    ],
)
def test_a_hopeless_fault_stops_the_run_at_once(answer, advice, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ScriptedServer(lambda _: answer) as server, pytest.raises(ServiceError) as raised:
        connect(server.url, concurrency=3).complete([ask(n) for n in range(50)])
    assert advice in str(raised.value)
    assert KEY not in str(raised.value)
    assert len(server.requests) <= 3


def test_no_secret_reaches_the_store_a_log_or_the_signature(own_cache, monkeypatch, caplog):
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    caplog.set_level(logging.DEBUG, "mtgauge")
    with ScriptedServer(lambda _: f"You sent {KEY}") as server:
        llm = connect(server.url, api_key_env="MY_KEY")
        replies = llm.complete([ask(1)])
        assert "hunter2" not in connect(server.url.replace("//", "//me:hunter2@")).signature
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"
    stored = b"".join(path.read_bytes() for path in own_cache.glob("store*"))
    assert b"You sent" in stored
    assert KEY not in f"{stored}{replies}{llm.signature}{caplog.text}"


def test_a_closed_port_is_named():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        llm = connect(f"http://127.0.0.1:{bound.getsockname()[1]}/v1")
        with pytest.raises(ServiceError, match="that the server is up"):
            llm.complete([ask(1)])


def test_an_outage_ends_the_run_early():
    with ScriptedServer(lambda _: error(502)) as server:
        replies = connect(server.url, retries=1, concurrency=2).complete([*map(ask, range(200))])
    assert all(reply.failure for reply in replies)
    assert len(server.requests) < 40


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (error(400, code="content_filter"), "filtered the prompt"),
        (error(400, "The prompt exceeds the context size"), "400: The prompt exceeds"),
        ({"choices": [7]}, "not a chat completion"),
        (completion("50", prompt_tokens=4096), "only part of the prompt"),
        (completion(choice(None, "content_filter")), "filtered the reply"),
        (completion(choice(None, refusal="No.")), "refused"),
        (completion(choice("8", "length")), "cut off"),
        (completion(choice("<think>Hm", "length")), "reasoning_tokens="),
        (completion(choice(None)), "empty"),
    ],
)
def test_one_bad_request_leaves_the_others(answer, reason):
    with ScriptedServer(lambda body: "ok" if prompt_of(body) == "1" else answer) as server:
        good, bad = connect(server.url).complete([ask(1), ask("word " * 5000)])
    assert good.choices[0].problem is None
    assert reason in (bad.failure or bad.choices[0].problem)
    assert len(server.requests) == 2


def test_a_slow_reply_times_out():
    with ScriptedServer(lambda _: "late", latency=0.5) as server:
        (reply,) = connect(server.url, timeout=0.05, retries=0).complete([ask(1)])
    assert "timed out" in reply.failure


def test_the_budget_is_kept_and_a_rerun_goes_on():
    requests = [ask(n, max_tokens=60) for n in range(20)]
    with ScriptedServer(lambda _: "ok") as server:
        llm = connect(server.url, token_budget=600)
        assert llm.estimate(requests).requests == 20
        assert not server.requests
        done = texts(llm.complete(requests)).count("ok")
        assert 600 - 70 < llm.usage.tokens == 55 * done <= 600
        assert llm.estimate(requests).stored == done
        assert set(texts(connect(server.url).complete(requests))) == {"ok"}
    assert len(server.requests) == 20


def test_specs_and_addresses():
    assert parse_spec("openai:qwen3:8b") == ("openai", "qwen3:8b")
    for spec in ("gpt-4o", "openai:", "ollama:x"):
        with pytest.raises(InputError, match="names no LLM"):
            parse_spec(spec)
    for url in ("127.0.0.1:80/v1", "http://127.0.0.1:port"):
        with pytest.raises(InputError, match="base_url="):
            connect(url)


def test_choices_that_came_before_a_malformed_reply_are_kept():
    calls = count()
    with ScriptedServer(lambda _: completion(7 if next(calls) == 3 else "x")) as server:
        first, second = (connect(server.url).complete([ask(1, n=5)])[0] for _ in range(2))
    assert first.failure
    assert (len(second.choices), len(server.requests)) == (5, 6)


def test_a_model_that_only_reasons_is_not_paid_for_the_whole_run():
    with ScriptedServer(lambda _: completion(choice(None, "length"))) as server:
        replies = connect(server.url, concurrency=2).complete([*map(ask, range(100))])
    assert len(server.requests) < 20
    assert "reasoning_tokens=" in replies[-1].failure


def test_a_query_in_the_address_follows_the_path():
    with ScriptedServer(None, routes=lambda _, path, __: completion(path)) as server:
        replies = connect(f"{server.url}/?api-version=1").complete([ask(1)])
    assert texts(replies) == ["/v1/chat/completions?api-version=1"]
