"""Ctrl-C, SIGKILL and a full disk: nothing is damaged, and the same command then completes."""

import gc
import resource
import signal
import sqlite3
import zlib
from contextlib import closing, contextmanager

import pytest

from tests.llm.server import ScriptedServer, prompt_of
from tests.scale.corpus import corpus, save_tsv, wait_for
from tests.translate.helpers import framed

ROWS = 60
EARLIER = b"what an earlier run wrote"
JUDGE = "-m judge --llm openai:m --method single"
COMMANDS = {
    "score": f"in.tsv {JUDGE} -o out.parquet",
    "triage": f"in.tsv {JUDGE} --threshold 50 -o out.tsv",
    "translate": "-s source.txt --engine openai:m -o out.tsv",
    "compare": f"-s source.txt -t translation.txt reference.txt {JUDGE} -o out.json",
    "calibrate": f"in.tsv {JUDGE} --human id --bad-below 10 --risk 0.3 -o out.json",
    "correlate": f"in.tsv {JUDGE} --human id --format json",
}


@contextmanager
def room(size):
    """No file can grow past `size`, in this process and in those that it starts."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def check_store(cache):
    with closing(sqlite3.connect(cache / "store.sqlite")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_stopped_command_goes_on(name, cli, spawn, own_cache, tmp_path, monkeypatch):
    """An LLM stands for all slow work, since its server shows how far the command has got."""
    monkeypatch.chdir(tmp_path)
    table = corpus(ROWS)
    save_tsv(table, tmp_path / "in.tsv")
    for side in ("source", "translation", "reference"):
        (tmp_path / f"{side}.txt").write_text("\n".join(table[side].to_pylist()), "utf-8")
    command = [name, *COMMANDS[name].split(), "-l", "en-de", "--concurrency", 2]
    out = tmp_path / next((word for word in command if str(word).startswith("out.")), "unused")
    out.write_bytes(EARLIER)
    files = set(tmp_path.iterdir())

    def script(body):
        number = zlib.crc32(prompt_of(body).encode()) % 100
        return framed(f"Sie fährt um {number} Uhr.") if name == "translate" else str(number)

    with ScriptedServer(script, latency=0.02) as server:
        command += ["--base-url", server.url]
        with room(80_000):
            full = cli(*command)
        assert full.status == 2 and "Cannot use the cache" in full.err
        for stop, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
            with spawn(*command) as run:
                enough = len(server.answered) + 8
                wait_for(lambda enough=enough: len(server.answered) >= enough, run)
                run.send_signal(stop)
                assert b"Traceback" not in run.communicate()[1] and run.returncode == status
            assert out.read_bytes() == EARLIER
            assert stop == signal.SIGKILL or set(tmp_path.iterdir()) == files
            check_store(own_cache)

        server.latency, before = 0, len(server.answered)
        resumed, written = cli(*command), out.read_bytes()
        paid = len(server.answered) - before
        clean = cli(*command, "--no-cache")
    assert (resumed.status, resumed.out, written) == (0, clean.out, out.read_bytes())
    assert paid < len(server.answered) - before - paid - 8
    assert not [path for path in set(tmp_path.iterdir()) - files if path.stat().st_size]


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("suffix", ["tsv", "jsonl.gz", "xlsx", "parquet", "html"])
def test_a_full_disk_leaves_the_earlier_output(suffix, cli, tmp_path):
    out = tmp_path / f"out.{suffix}"
    command = ("score", save_tsv(corpus(500), tmp_path / "in.tsv"), "-m", "chrf", "-o", out)
    out.write_bytes(EARLIER)
    with room(4000):
        full = cli(*command, "--no-cache")
    gc.collect()
    assert full.status == 2 and "File too large" in full.err
    assert out.read_bytes() == EARLIER and len(list(tmp_path.iterdir())) == 2
    assert cli(*command).status == 0 and out.stat().st_size > 4000
