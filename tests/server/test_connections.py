"""Clients that keep the server waiting."""

import json
import resource
import signal
import socket
import sys
import time
from contextlib import ExitStack

import pytest

from mtgauge.server import listener
from mtgauge.server.options import ServeOptions
from tests.server.running import Running

HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"


def connect(server, sent=b""):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(30)
    client.connect(("127.0.0.1", server.port))
    client.sendall(sent)
    return client


def request_for_a_large_answer():
    """Each result repeats its id, so the answer outgrows the system's buffers."""
    segment = {"id": "\U0001f6a2" * 1000, "translation": "a", "reference": "a"}
    body = json.dumps({"segments": [segment] * 1900}, ensure_ascii=False).encode()
    head = b"POST /v1/score HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return b"%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body)


def test_health_answers_with_more_idle_connections_than_descriptors():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
    with Running("-m", "chrf", descriptors=1024) as server, ExitStack() as held:
        for _ in range(1100):
            held.enter_context(connect(server))
        assert server.get("/health", timeout=20).status_code == 200
        table = b"source\ttranslation\treference\na\tb\tb\n"
        assert server.post("/v1/file?format=tsv", content=table).status_code == 200
        assert len(server.log) < 1000


def test_a_late_header_ends_its_connection_but_a_pause_between_requests_does_not():
    with Running("-m", "chrf", "--body-timeout", 1) as server, connect(server, HEALTH) as used:
        with connect(server) as silent, connect(server, HEALTH[:20]) as halting:
            assert silent.recv(1) == halting.recv(1) == b""
        used.sendall(HEALTH.replace(b"\r\n\r\n", b"\r\nConnection: close\r\n\r\n"))
        assert used.makefile("rb").read().count(b"200 OK") == 2


@pytest.mark.parametrize("pipelined", [b"", HEALTH], ids=["alone", "pipelined"])
def test_sigterm_waits_for_a_client_that_reads_and_not_for_one_that_does_not(pipelined):
    request = request_for_a_large_answer()
    with (
        Running("-m", "chrf") as server,
        connect(server, request + pipelined),
        connect(server, request) as reader,
    ):
        server.wait_for('mtgauge_requests_total{path="/v1/score",status="200"}', 2)
        server.process.send_signal(signal.SIGTERM)
        time.sleep(1)
        answer = reader.makefile("rb").read().partition(b"\r\n\r\n")[2]
        assert len(json.loads(answer)["results"]) == 1900
        assert server.process.wait(25) == 0
        assert "Traceback" not in server.log


def test_on_windows_the_port_is_not_shared(monkeypatch):
    # Another system lacks Windows's option, so a harmless one stands in for it.
    monkeypatch.setattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_KEEPALIVE, raising=False)
    monkeypatch.setattr(sys, "platform", "win32")
    with listener.bind(ServeOptions(port=0)) as bound:
        assert bound.getsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE)
        assert not bound.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR)
