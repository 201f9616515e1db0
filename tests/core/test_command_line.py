import gzip
import json
import subprocess
import sys

import pytest


def test_no_help_loads_anything_heavy():
    script = (
        "import sys; from mtgauge.cli.main import COMMANDS, run\n"
        "for name in COMMANDS: assert run([name, '--help']) == 0\n"
        "print({'numpy', 'torch', 'openai', 'scipy', 'fastapi'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.endswith("set()\n")


@pytest.mark.parametrize(
    ("command", "unused"),
    [
        ("compare --format json", "rich regex scipy yaml rapidfuzz mtgauge.formats.xml"),
        ("score -m chrf", "rich scipy yaml rapidfuzz"),
        ("correlate --human n -m chrf", "scipy.stats"),
    ],
)
def test_a_small_run_loads_only_what_it_uses(tmp_path, command, unused):
    (tmp_path / "a.tsv").write_text("mt\tref\tn\nab\tab\t3\nac\tad\t2\nx\ty\t1\n")
    name, *options = command.split()
    script = (
        "import sys; from mtgauge.cli.main import run\n"
        f"assert run({[name, str(tmp_path / 'a.tsv'), *options]}) == 0\n"
        f"print(set({unused.split()}) & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("set()\n")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["score"], "Give either one file"),
        (["score", "absent.tsv"], "absent.tsv does not exist"),
        (["score", "EXAMPLE", "-m", "gague"], "not a metric"),
        (["score", "EXAMPLE", "-l", "german"], "does not name one language pair"),
        (["score", "EXAMPLE", "--threads", "0"], "--threads must be from 1"),
        (["score", "EXAMPLE", "-o", "absent/out.tsv"], "does not exist"),
        (["score", "EXAMPLE", "--format", "wmt"], "-l en-de"),
        (["score", "-t", "EXAMPLE"], "gauge needs a source"),
        (["score", "EXAMPLE", "--nonsense"], "--nonsense"),
    ],
)
def test_bad_usage_exits_with_2_and_writes_nothing(cli, example, arguments, said):
    ran = cli(*(example if argument == "EXAMPLE" else argument for argument in arguments))
    assert (ran.status, ran.out) == (2, "")
    assert said in ran.err


def test_gzipped_standard_input_in_an_ascii_locale(spawn, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("PYTHONUTF8", "0")
    process = spawn("score", "-", "-m", "chrf", "--format", "jsonl")
    out, _ = process.communicate(gzip.compress("mt\tref\n猫がいる\t猫がいる\n".encode()))
    assert json.loads(out) == {"mt": "猫がいる", "ref": "猫がいる", "chrf": 100, "flags": []}


def test_text_cannot_steer_the_terminal(cli, tmp_path):
    (tmp_path / "t.tsv").write_text("mt\tref\n[bold]a[/bold] \x1b]0;title\x07\tb\n")
    shown = cli("score", tmp_path / "t.tsv", "-m", "chrf", "--format", "table").out
    assert "[bold]a[/bold]" in shown
    assert "\x1b" not in shown
