"""The judge through the command line, against scripted services."""

import json
import random
import time
import zlib
from itertools import cycle

import pytest

import mtgauge
from tests.llm.server import ScriptedServer, choice, completion, error, prompt_of

ROWS = [(f"Das ist der Satz Nummer {n}.", f"This is sentence number {n}.", n) for n in range(60)]
DIGITS = {
    "": {"8": 0.5, "1": 0.3, "The": 0.2},
    "8": {"5": 0.8, "": 0.2},
    "1": {"0": 1.0},
    "10": {"0": 1.0},
}


def steady(body):
    """The same score for the same request, with `n` ignored."""
    return completion(str(zlib.crc32(f"{prompt_of(body)}{body['seed']}".encode()) % 101))


def digit_model(continues, trims=False):
    """Answers 85 with a chance of 0.4, 100 with 0.3 and 8 with 0.1."""

    def script(body):
        last = body["messages"][-1]
        start = last["content"] if last["role"] == "assistant" else ""
        if body["max_tokens"] > 1:
            whole = choice("85", tokens=[("8", DIGITS[""]), ("5", DIGITS["8"])])
            return completion(*[whole] * body.get("n", 1))
        top = DIGITS.get(start.removeprefix("Score: "), {"": 1.0})
        top = {" ": 1.0} if trims and start.endswith(" ") else top
        first = choice(next(iter(top)), "length", tokens=[(next(iter(top)), top)])
        return completion(first, prompt_tokens=50 + len(start) + 5 * (not continues))

    return script


@pytest.fixture
def one(table):
    return table(ROWS[:1], "one.tsv")


def test_whole_number_tokens_take_one_request(judge, one):
    top = {" 80": 0.45, " 90": 0.3, "80": 0.15, " high": 0.05, " 140": 0.05}
    places = [("Score", {"Score": 0.9, "10": 0.1}), (":", {":": 1}), (" 80", top)]
    with ScriptedServer(lambda _: completion(choice("Score: 80", tokens=places))) as server:
        ran = judge(server, file=one)
    (record,) = ran.records
    assert record["judge"] == pytest.approx((80 * 0.6 + 90 * 0.3) / 0.9, abs=1e-3)
    assert record["judge_share"] == 0.9
    assert record["judge_spread"] == pytest.approx(10 * (2 / 9) ** 0.5, abs=1e-3)
    assert "method:exact(top)" in ran.err
    assert "2 requests, 100 tokens in" in ran.err


@pytest.mark.parametrize("trims", [False, True])
def test_digit_tokens_are_walked(judge, one, trims):
    with ScriptedServer(digit_model(continues=True, trims=trims)) as server:
        ran = judge(server, file=one)
    assert ran.records[0]["judge"] == pytest.approx((85 * 0.4 + 100 * 0.3 + 8 * 0.1) / 0.8)
    assert "method:exact(prefill" in ran.err


def test_a_method_that_the_service_lacks_is_an_error_and_auto_falls_back(judge, one):
    with ScriptedServer(digit_model(continues=False)) as server:
        refused, chosen = judge(server, "--method", "exact", file=one), judge(server, file=one)
    assert (refused.status, refused.out) == (2, "")
    assert "--method prob" in refused.err
    assert (chosen.records[0]["judge"], "method:prob(n=20" in chosen.err) == (85, True)
    with ScriptedServer(steady) as server:
        assert "needs log-probabilities" in judge(server, "--method", "prob", file=one).err
        assert "method:mean(n=20" in judge(server, file=one).err
    assert len(server.requests) == 1 + 20


def test_mean_drops_bad_samples_and_prob_counts_each_value_once(judge, one):
    first = {"8": 0.6, "4": 0.2, "No": 0.2}
    high = choice("80", tokens=[("8", first), ("0", {"0": 0.5}), ("", {"": 1})])
    low = choice("4", tokens=[("4", first), ("", {"": 0.5, "0": 0.5})])
    samples = [high, high, high, low, choice("No", tokens=[("No", first)])]
    with ScriptedServer(lambda body: completion(*samples[: body.get("n", 1)])) as server:
        mean, prob, single = (
            judge(server, "--method", method, "--samples", 5, file=one).records[0]
            for method in ("mean", "prob", "single")
        )
    assert (mean["judge"], mean["judge_share"], single["judge"]) == (61, 0.8, 80)
    assert prob["judge"] == pytest.approx((80 * 0.3 + 4 * 0.1) / 0.4)


def test_too_few_valid_samples_are_no_score(judge, one):
    with ScriptedServer(lambda _: completion("100", *["I'm sorry."] * 19)) as server:
        ran = judge(server, "--method", "mean", file=one)
    assert (ran.status, ran.records[0]["judge"], ran.records[0]["judge_share"]) == (1, None, 0.05)


@pytest.mark.parametrize("how", [("--method", "single"), ("--judge-style", "errors")])
def test_bad_replies_are_missing_scores(judge, table, how):
    good = "75" if "single" in how else 'Critical: none\nMajor: style - "number"\nMinor: none'
    answers = cycle(
        [
            good,
            "I'm sorry, but I can't help with that.",
            completion(choice(None, refusal="No.")),
            completion(choice(good, "content_filter")),
            completion(choice(good, "length")),
            error(400, code="content_filter"),
        ]
    )
    with ScriptedServer(lambda _: next(answers)) as server:
        ran = judge(server, *how, "--concurrency", 1, file=table(ROWS[:6]))
    first, *rest = ran.records
    assert (ran.status, first["judge"]) == (1, 75 if "single" in how else 80)
    assert all(record["judge"] is None and record["judge_reason"] for record in rest)
    assert "over 1 segment, and 5 missing" in ran.err
    if "errors" in how:
        (span,) = first["judge_spans"]
        assert span == {
            "text": "number",
            "start": 17,
            "end": 23,
            "severity": "major",
            "category": "style",
        }


def test_a_dry_run_sends_nothing_and_knows_what_is_stored(judge, table):
    file, mean = table([*ROWS[:5], ROWS[0], ("Leer", "", 0)]), ("--method", "mean")
    with ScriptedServer(lambda _: "70") as server:
        unknown = judge(server, "--dry-run", "--auto-cot", file=file)
        before = json.loads(judge(server, *mean, "--dry-run", file=file).out)
        assert not server.requests
        judge(server, *mean, file=file)
        after = json.loads(judge(server, *mean, "--dry-run", file=file).out)
    assert json.loads(unknown.out)["requests"] == 5 + 2
    assert before["requests"] == len(server.requests) == after["stored"] == 5
    assert before["prompt_tokens"] > 5 * 60
    assert after["requests"] == after["tokens"] == 0


def test_a_dry_run_takes_the_method_from_the_stored_trial(judge, table):
    file = table(ROWS[:2])
    with ScriptedServer(digit_model(continues=True)) as server:
        judge(server, file=file)
        sent = len(server.requests)
        plan = json.loads(judge(server, "--dry-run", file=file).out)
    assert (plan["requests"], plan["stored"], len(server.requests)) == (0, 2, sent)


def test_a_spent_budget_writes_what_was_scored(judge, table):
    with ScriptedServer(steady) as server:
        ran = judge(server, "--method", "single", "--token-budget", 600, file=table(ROWS))
    assert ran.status == 1
    assert (
        0 < sum(record["judge"] is not None for record in ran.records) == len(server.requests) < 12
    )
    assert "budget of 600 tokens is spent" in ran.err


def test_a_killed_run_on_a_failing_server_ends_as_a_clean_one(judge, spawn, table):
    chance, file, failing = random.Random(1), table(ROWS[:20]), True
    how = ("--method", "mean", "--samples", 4, "--concurrency", 4)

    def script(body):
        return error(500) if failing and chance.random() < 1 / 3 else steady(body)

    with ScriptedServer(script, latency=0.01) as server:
        service = ("-m", "judge", "--llm", "openai:m", "--base-url", server.url)
        with spawn("score", file, *service, *how) as process:
            point = chance.randint(20, 60)
            while len(server.answered) < point and process.poll() is None:
                time.sleep(0.001)
            process.kill()
        assert process.returncode == -9
        resumed, paid = judge(server, *how, file=file), len(server.answered)
        failing = False
        clean = judge(server, *how, "--no-cache", file=file)
    assert (resumed.status, resumed.out) == (0, clean.out)
    assert 80 <= paid <= 80 + 4  # Only replies that were on their way at the kill are lost.


def test_correlate_and_compare_take_the_judge(cli, table, tmp_path):
    def script(body):
        return prompt_of(body).rpartition("number ")[2].partition(".")[0]

    for name, column in (("src", 0), ("a", 1), ("b", 1)):
        lines = [row[column] for row in (ROWS[10:20] if name == "b" else ROWS[:10])]
        (tmp_path / name).write_text("\n".join(lines))
    with ScriptedServer(script) as server:
        how = ("-m", "judge", "--llm", "openai:m", "--base-url", server.url, "--format", "json")
        agreed = cli("correlate", table(ROWS[:10]), "--human", "mean", "--resamples", 100, *how)
        compared = cli(
            "compare", "-s", tmp_path / "src", "-t", tmp_path / "a", tmp_path / "b", *how
        )
    assert json.loads(agreed.out)["judge"]["spearman"] == pytest.approx(1)
    assert [system["judge"]["score"] for system in json.loads(compared.out)] == [4.5, 14.5]


def test_the_judge_needs_a_model():
    with pytest.raises(mtgauge.MtgaugeError, match="llm="):
        mtgauge.score(["a"], ["b"], metrics="judge")
