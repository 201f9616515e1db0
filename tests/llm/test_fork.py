"""What a parent process has used still works in its forks."""

import json
import subprocess
import sys

import pytest

from tests.llm.server import ScriptedServer, prompt_of
from tests.llm.tiny import tiny_chat_model

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It forks.")
FORK = """
import json, multiprocessing, sys, mtgauge
judge = mtgauge.Evaluator("judge", **json.loads(sys.argv[1]))
def work(number):
    return mtgauge.score([f"Tor {number}"], [f"Gate {number}"], metrics=judge).scores[0]
first = work(10)
with multiprocessing.get_context("fork").Pool(2) as pool:
    found = pool.map_async(work, range(10, 30), 1).get(120)
print(json.dumps([first, found, [work(number) for number in range(10, 30)]]))
"""


def in_forks(**options):
    """The forks' scores, which are checked against the parent's before and after."""
    command = [sys.executable, "-c", FORK, json.dumps(options)]
    first, found, afterwards = json.loads(subprocess.check_output(command))
    assert found == pytest.approx(afterwards, abs=0.01) and first == afterwards[0]
    return found


def test_each_fork_reads_its_own_replies_and_stores_them():
    with ScriptedServer(lambda body: prompt_of(body).partition("Gate ")[2][:2]) as server:
        assert in_forks(llm="openai:m", base_url=server.url, method="single") == [*range(10, 30)]
    assert len(server.requests) == 20


def test_a_local_model_runs_in_a_fork(tmp_path):
    (prompt := tmp_path / "prompt.txt").write_text("Rate from 0 to 100: {source} = {translation}")
    model = tiny_chat_model(tmp_path / "model", "llama", True)
    how = {"prompt": str(prompt), "least_share": 0, "threads": 2, "cache": False}
    assert None not in in_forks(llm=f"hf:{model}", precision="float32", **how)
