import csv
import re
import threading

import pytest

from tests.llm.server import ScriptedServer, prompt_of
from tests.report.conftest import browser, firefox  # noqa: F401
from tests.server.running import Running

TOKEN = "a-token-of-enough-length"


@pytest.fixture(scope="package")
def server(session_cache):
    limits = ("--max-bytes", 100_000, "--max-segments", 200, "--max-characters", 2000)
    with Running("-m", "gauge", "chrf", "bleu", *limits, "--body-timeout", 1) as running:
        yield running


@pytest.fixture(scope="package")
def locked(session_cache):
    arguments = ("-m", "chrf", "--threshold", 50, "-l", "en-de")
    with Running(*arguments, env={"MTGAUGE_TOKEN": TOKEN}) as running:
        yield running


@pytest.fixture(scope="package")
def rows(example):
    with example.open(encoding="utf-8") as file:
        records = list(csv.DictReader(file, delimiter="\t"))
    return [{key: r[key] for key in ("id", "source", "translation", "reference")} for r in records]


@pytest.fixture
def judged():
    """Starts a server whose judge gives "ship N" the score N, once `server.free` is set."""
    free, started = threading.Event(), []

    def script(body):
        free.wait(60)
        return [*re.findall(r"ship (\d+)", prompt_of(body)), "50"][0]

    def start(*arguments):
        judge = ("--llm", "openai:m", "--base-url", llm.url, "--method", "single")
        started.append(running := Running(*arguments, *judge))
        running.free, running.llm = free, llm
        return running

    with ScriptedServer(script) as llm:
        start.llm = llm
        free.set()
        yield start
        free.set()
        for running in started:
            running.__exit__()
