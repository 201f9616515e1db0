"""`score --ray` on a real cluster of two nodes. One process's output is the oracle."""

import json
import signal
import socket
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mtgauge
from mtgauge.cluster.shards import Shards
from tests.scale.corpus import corpus, save_tsv, wait_for
from tests.scale.nodes import kill, running_cluster, workers_writing

pytest.importorskip("ray")


@pytest.fixture(scope="module")
def nodes(session_cache):
    with running_cluster() as running:
        yield running


@pytest.fixture
def on_ray(nodes, spawn):
    def start(*arguments, **how):
        arguments = ("score", *arguments, "--ray", nodes.address)
        return spawn(*arguments, env=nodes.environment, text=True, **how)

    return start


def shards(folder):
    return {path.name: path.stat().st_mtime_ns for path in sorted(folder.glob("part-*"))}


def test_the_shards_are_one_processs_output(cli, on_ray, tmp_path):
    """With gauge, documents, a filter, a path in an option, and text that has to be staged."""
    save_tsv(corpus(40), tmp_path / "in.tsv")
    (tmp_path / "terms.tsv").write_text("en\tde\nferry\tFähre\n", "utf-8")
    how = ("-m", "doc-chrf", "gauge", "-l", "en-de", "--keep-above", 55, "--format", "jsonl")
    alone = cli("score", tmp_path / "in.tsv", *how, "--glossary", tmp_path / "terms.tsv")
    own = ("--glossary", "terms.tsv", "-o", "out", "--shard-rows", 10)
    run = on_ray("in.tsv", *how, *own, cwd=tmp_path)
    out, err = run.communicate()
    assert (run.returncode, out) == (0, ""), err
    written = [(tmp_path / "out" / name).read_text("utf-8") for name in shards(tmp_path / "out")]
    assert len(written) == 3 and "".join(written) == alone.out
    assert 0 < len(alone.records) < 40 and "glossary" in alone.out
    assert sorted(err.splitlines()[2:]) == sorted(alone.err.splitlines()[2:])


def test_refusals_and_faults_from_python(nodes, tmp_path):
    """One connection serves all the calls, as it takes seconds to make."""
    (tmp_path / "cases.py").write_text(CASES)
    command = [sys.executable, tmp_path / "cases.py", nodes.address]
    pq.write_table(corpus(30), tmp_path / "in.parquet")
    long = corpus(30).to_pydict()
    long["translation"][25] = "a" * 100_001
    pq.write_table(pa.table(long), tmp_path / "long.parquet")
    rows = [{"mt": "a", "ref": ["a"] * (n != 4), "x": n if n < 5 else 0.5} for n in range(6)]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    ran = subprocess.run(command, cwd=tmp_path, env=nodes.environment, capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()
    said = json.loads(ran.stdout)
    assert said["first"] == said["again"] == {"segments": 30, "failed": 0}
    assert "differs in its scoring" in said["metric"] and "differs in its filter" in said["filter"]
    assert "differs in its input" in said["touched"]
    assert "long.parquet row 26 holds 100,001 characters" in said["long"]
    assert said["failure"] == {"segments": 6, "failed": 1} and said["retried"] == [1]
    assert pq.read_table(tmp_path / "json")["x"].to_pylist() == [0, 1, 2, 3, 4, 0.5]


CASES = """
import json, os, pathlib, sys
import ray, mtgauge

def run(file="in.parquet", output="out", metrics="chrf", **more):
    try:
        totals = mtgauge.score_on_ray(file, address="auto", output=output, metrics=metrics, **more)
    except mtgauge.MtgaugeError as error:
        return str(error)
    return {name: totals.counts[name] for name in ("segments", "failed")}

def times():
    return [path.stat().st_mtime_ns for path in sorted(pathlib.Path("json").glob("part-*"))]

ray.init(sys.argv[1], log_to_driver=False)
said = {"first": run(shard_rows=20), "again": run()}
said |= {"metric": run(metrics="bleu"), "filter": run(keep_above=1)}
os.utime("in.parquet")
said |= {"touched": run(), "long": run("long.parquet", "long", shard_rows=20)}
said["failure"], before = run("in.jsonl", "json", shard_rows=3), times()
run("in.jsonl", "json")
said["retried"] = [number for number, time in enumerate(times()) if time != before[number]]
print(json.dumps(said))
"""


def test_every_row_comes_once_whatever_is_killed(cli, nodes, on_ray, tmp_path):
    """The command, twice; then a worker; then a node. It leaves one node, so it is the last."""
    given, out = tmp_path / "in.parquet", tmp_path / "out"
    pq.write_table(corpus(24_000), given, row_group_size=2500)
    cli("score", given, "-m", "chrf", "-o", tmp_path / "alone.parquet")
    command, kept = (given, "-m", "chrf", "-o", out, "--shard-rows", 500), {}
    for stop, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        with on_ray(*command) as run:
            wait_for(lambda known=kept: len(shards(out)) > len(known) + 4, run)
            kept = {n: t for n, t in shards(out).items() if _is_signed(out, n)}
            run.send_signal(stop)
            assert "Traceback" not in run.communicate()[1] and run.returncode == status
        assert all(len(pq.read_table(out / name)) == 500 for name in shards(out))
        assert "unfinished" in cli("score", out, "-m", "chrf").err

    with on_ray(*command) as run:
        known = len(shards(out))
        wait_for(lambda: len(shards(out)) > known + 2, run)
        head, second = nodes.raylets
        kill(*wait_for(lambda: workers_writing(out, head), run))
        wait_for(lambda: workers_writing(out, second), run)
        kill(*second.children(), second)
        err = run.communicate()[1]
    assert run.returncode == 0 and "there already" in err and "over 24,000 segments" in err, err
    assert pq.read_table(out).equals(pq.read_table(tmp_path / "alone.parquet"))
    assert kept.items() <= shards(out).items() and not list(out.glob(".*"))
    assert len(mtgauge.read(out)) == 24_000


def _is_signed(folder, name):
    return Shards(folder, "parquet").receipt(int(name[5:11])) is not None


def test_bad_usage_is_refused_before_any_cluster_is_joined(cli, example, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address, out = f"127.0.0.1:{closed.getsockname()[1]}", tmp_path / "out"
        for arguments, message in [
            ((address, "-o", out), "No Ray cluster answers"),
            ((f"ray://{address}", "-o", out), "HOST:PORT"),
            ((address,), "Name it with -o"),
            ((address, "-o", out, "--format", "xlsx"), "Shards cannot be xlsx"),
            ((address, "-o", out, "--shard-rows", 0), "1 or more"),
            ((address, "-o", out, "--token-budget", 5), "cannot share"),
        ]:
            ran = cli("score", example, "-m", "chrf", "--ray", *arguments)
            assert (ran.status, out.exists()) == (2, False) and message in ran.err


def test_a_folder_is_not_shared_with_other_data_or_another_run(tmp_path):
    folder = Shards(tmp_path / "out", "tsv")
    with folder.held(), pytest.raises(mtgauge.InputError, match="Another run"), folder.held():
        pass
    with pytest.raises(mtgauge.InputError, match="other data"), Shards(tmp_path, "tsv").held():
        pass


def test_staging_keeps_the_states_and_codes_of_several_xliff_files(tmp_path):
    from mtgauge.cluster.run import Staged

    for name in "ab":
        (tmp_path / f"{name}.xlf").write_text(
            '<xliff version="1.2"><file source-language="en" target-language="de"><body>'
            '<trans-unit id="1" translate="no"><source>Ferry</source><target>Fähre</target>'
            '</trans-unit><trans-unit id="2"><source>Go <x id="1"/> on</source>'
            "<target>Weiter</target></trans-unit></body></file></xliff>",
            "utf-8",
        )
    whole = mtgauge.read(translation=[tmp_path / "a.xlf", tmp_path / "b.xlf"])
    shards = Shards(tmp_path / "out", "jsonl")
    with shards.held():
        staged = Staged.of(whole, shards, 10, False).read(0)
    results = mtgauge.score(staged, metrics=lambda translation: 1)
    assert (results.scores, results.flags) == ([None, 1] * 2, [[], ["tag"]] * 2)
