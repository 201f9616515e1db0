"""Fixtures for every test. No test touches the user's own cache."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from mtgauge.cli.main import run

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def runtimes(request):
    """Built runtime models, kept between test runs: each takes seconds to build."""
    return request.config.cache.mkdir("runtimes")


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory, runtimes):
    """The cache of fixtures that outlive a test."""
    with pytest.MonkeyPatch.context() as patch:
        yield _use_cache(tmp_path_factory.mktemp("cache"), runtimes, patch)


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, runtimes, monkeypatch):
    """Each test starts with an empty store."""
    return _use_cache(tmp_path_factory.mktemp("cache"), runtimes, monkeypatch)


def _use_cache(folder, runtimes, patch):
    (folder / "runtimes").symlink_to(runtimes)
    patch.setenv("MTGAUGE_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def cases():
    """Small inputs of the kinds that break other tools; each `expected.md` has the right result."""
    return ROOT / "tests/cases"


@pytest.fixture(scope="session")
def example():
    return ROOT / "examples/ferry.tsv"


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("MTGAUGE_SHARED", ROOT.parent / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip(f"The public data is not in {folder}; MTGAUGE_SHARED names its folder.")
    return folder


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process."""

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Ran(status, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def spawn():
    """Starts the command line as a process of its own, with its streams piped."""

    def start(*arguments, **how):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-m", "mtgauge", *map(str, arguments)]
        return subprocess.Popen(command, **pipes | how)

    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield start
    signal.signal(signal.SIGINT, before)
