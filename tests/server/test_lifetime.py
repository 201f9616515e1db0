"""The start, a full queue and the end."""

import json
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

import mtgauge
from tests.llm.server import error
from tests.triage import samples

WAITING = 'mtgauge_waiting{unit="%s"}'


def ships(*numbers):
    return [
        {"source": f"The ship {n} sails.", "translation": f"Schiff {n} fährt."} for n in numbers
    ]


def test_a_full_queue_gives_429_and_sigterm_finishes_the_rest(judged, own_cache):
    server = judged("-m", "judge", "--max-requests", 4, "--max-segments", 10)

    def ask(*numbers):
        return server.post("/v1/score", json={"segments": ships(*numbers)})

    server.free.clear()
    with ThreadPoolExecutor(4) as clients:
        wanted = [list(range(10)), list(range(10, 20)), [71], [72]]
        asked = [clients.submit(ask, *numbers) for numbers in wanted[:2]]
        server.wait_for(WAITING % "segments", 20)
        assert "Too many segments" in ask(*range(5)).json()["detail"]
        asked += [clients.submit(ask, *numbers) for numbers in wanted[2:]]
        server.wait_for(WAITING % "segments", 22)
        refused = ask(1)
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert server.get("/health").status_code == 200
        assert server.measure('mtgauge_requests_total{path="/v1/score",status="429"}') == 2

        server.process.send_signal(signal.SIGTERM)
        with pytest.raises(httpx2.TransportError):
            for _ in range(1000):
                server.get("/health")
                time.sleep(0.01)
        server.free.set()
        assert [[r["judge"] for r in a.result().json()["results"]] for a in asked] == wanted
    assert server.process.wait(30) == 0
    assert "Traceback" not in server.log
    assert not list(own_cache.glob("store*")), "Nothing is stored unless --cache is given."


def test_work_ends_when_its_client_leaves_and_a_broken_judge_gives_503(judged):
    server = judged("-m", "judge")
    before, body = len(server.llm.requests), json.dumps({"segments": ships(*range(200))}).encode()
    server.free.clear()
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        head = "POST /v1/score HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        server.wait_for(WAITING % "segments", 200)
    server.get("/health")
    server.free.set()
    server.wait_for(WAITING % "requests", 0)
    assert len(server.llm.requests) - before <= 64

    server.llm.script = lambda _: error(401, "The key has expired.")
    answer = server.post("/v1/score", json={"segments": ships(1)})
    assert answer.status_code == 503 and server.llm.url not in answer.text
    assert "A request failed" in server.log


def test_a_policy_with_a_cascade_decides_as_python_does(judged, tmp_path, cli):
    rows = [
        {
            "source": f"The ship {row['human']} sails on day {day}.",
            "translation": f"Das Schiff {row['human']} fährt am Tag {day}.",
            "reference": f"Das Schiff {row['human']} fährt am Tag {day}."
            + "!" * int(120 - row["qe"]),
        }
        for day, row in enumerate(samples.rows(300))
    ]
    sides = [samples.column(rows, side) for side in rows[0]]
    human = samples.column(samples.rows(300), "human")
    judge = {"llm": "openai:m", "base_url": judged.llm.url, "method": "single"}
    terms = {"bad_below": 70, "risk": 0.1, "metric": "chrf", "cascade": "judge", "pair": "en-de"}
    policy = mtgauge.calibrate(*sides, human=human, **terms, **judge)
    policy.save(path := tmp_path / "policy.json")
    expected = mtgauge.triage(*(side[:60] for side in sides), policy=policy, **judge)

    server = judged("--policy", path)
    answer = server.post("/v1/triage", json={"segments": rows[:60]}).json()
    assert [r["decision"] for r in answer["results"]] == expected.decisions
    assert {"accept", "review"} == set(expected.decisions)
    assert 0 < sum("judge" in r for r in answer["results"]) < 60
    assert answer["statement"] == expected.statement
    other = server.post("/v1/triage", json={"segments": rows[:1], "pair": "en-fr"})
    assert other.status_code == 422 and "not for en-fr" in other.text
    assert list(server.post("/v1/score", json={"segments": rows[:1]}).json()["signatures"]) == [
        "chrf"
    ]

    flags = ("--llm", "openai:m", "--base-url", judged.llm.url, "--port", 0)
    ran = cli("serve", "--policy", path, "-m", "bleu", *flags)
    assert ran.status == 2 and "The policy was calibrated with" in ran.err


def test_a_port_in_use_is_named(server, cli):
    ran = cli("serve", "--port", server.port)
    assert ran.status == 2 and "Choose another --host or --port" in ran.err
