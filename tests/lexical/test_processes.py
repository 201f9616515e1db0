"""Forks, kills, memory and a cache that cannot be written."""

import subprocess
import sys
import tracemalloc

import pytest

import mtgauge

START = """
import multiprocessing, sys, mtgauge
from mtgauge.scoring.lexical import counting
counting.WORTH_PROCESSES = 0
lines = [f"{n} " + "x" * 2000 for n in range(30)]
def work(_):
    return mtgauge.compare(None, lines, lines, metrics="ter", threads=2)[0]["ter"]["score"]
work(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map_async(work, [1]).get(60), flush=True)
print(len(multiprocessing.active_children()), flush=True)
sys.stdin.read()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It forks.")
def test_ter_runs_in_a_fork_and_its_workers_end_with_a_killed_parent():
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", START], text=True, **pipes) as run:
        score, workers = run.stdout.readline(), run.stdout.readline()
        run.kill()
        assert (score, workers) == ("[0.0]\n", "2\n")
        # The workers share the pipe, which ends only when the last of them has gone.
        assert run.communicate(timeout=30)[0] == ""


def test_many_systems_take_memory_for_their_scores_alone():
    """Each resample's n-gram counts for 60 systems would take 300 MB."""
    references = [f"Das Tor {n} ist 3 offen." for n in range(20)]
    systems = [[f"Das Tor {n} ist {n * k % 7} offen." for n in range(20)] for k in range(60)]
    mtgauge.compare(None, systems[:2], references)
    tracemalloc.start()
    try:
        assert len(mtgauge.compare(None, systems, references)) == 60
        assert tracemalloc.get_traced_memory()[1] < 60e6
    finally:
        tracemalloc.stop()


def test_lexical_metrics_need_no_cache(cli, example, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path / "file" / "cache"))
    assert cli("score", example, "-l", "en-de", "-m", "chrf", "bleu", "ter").status == 0
