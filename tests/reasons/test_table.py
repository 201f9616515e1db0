"""The table of checks: what a row promises, and that each check runs once on a segment."""

import subprocess
import sys
import threading
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name

import pytest

import mtgauge
from mtgauge.checks import failures, rules
from mtgauge.checks.rules import CHECKS, Check
from mtgauge.core.segments import Flag, Metric, Score
from mtgauge.scoring.penalties import Penalised
from tests.llm.server import ScriptedServer
from tests.translate.helpers import FERRY, answering, program, through

SOURCES, TRANSLATIONS = list(FERRY), list(FERRY.values())


class Constant(mtgauge.Scorer):
    metric, signature = Metric("constant", frozenset({"source", "translation"})), "constant"

    def score(self, segments):
        return [Score(80.0)] * len(segments)


@contextmanager
def counted_runs():
    """Count the calls of each check's code on each source, by any route and on any thread."""
    codes = {resolve_name(f"mtgauge.checks.{c.function}").__code__: c.function for c in CHECKS}
    runs = Counter()

    def note(frame, event, _):
        if event == "call" and frame.f_code in codes:
            runs[codes[frame.f_code], frame.f_locals["segment"].source] += 1

    sys.setprofile(note)
    threading.setprofile(note)
    try:
        yield runs
    finally:
        sys.setprofile(None)
        threading.setprofile(None)


def once_each():
    return Counter((check.function, source) for check in CHECKS for source in SOURCES)


@pytest.fixture(scope="module", autouse=True)
def loaded():
    """Loading is slow while calls are counted."""
    mtgauge.score(SOURCES, TRANSLATIONS, pair="en-de", metrics=Constant())


def test_scores_and_flags_share_one_run_of_each_check():
    with counted_runs() as runs:
        results = mtgauge.score(
            SOURCES, [SOURCES[0], *TRANSLATIONS[1:]], pair="en-de", metrics=Penalised(Constant())
        )
    assert results.scores == [8] + [80] * 7
    assert [flag.name for flag in results[0].flags] == ["copied"]
    assert runs == once_each()


def test_triage_runs_each_check_once():
    with counted_runs() as runs:
        mtgauge.triage(
            SOURCES, TRANSLATIONS, pair="en-de", metric=Penalised(Constant()), threshold=50
        )
    assert runs == once_each()


def test_a_programs_translations_are_checked_once(tmp_path):
    engine = program(tmp_path, f"{FERRY!r}[line]")
    with counted_runs() as runs:
        mtgauge.translate(SOURCES, pair="en-de", engine=engine)
    assert runs == once_each()


def test_an_llms_translations_are_checked_once():
    with ScriptedServer(answering(FERRY.get)) as server:
        through(server, SOURCES[:1], cache=False)
        with counted_runs() as runs:
            through(server, SOURCES, cache=False)
    assert runs == once_each()


def test_a_function_and_a_row_make_a_check(monkeypatch):
    def shouting(segment):
        return Flag("shouting", "It is in capitals.") if segment.translation.isupper() else None

    monkeypatch.setattr(failures, "shouting", shouting, raising=False)
    row = Check("failures:shouting", ("shouting",), score_share=0.5)
    monkeypatch.setattr(rules, "CHECKS", (*CHECKS, row))
    results = mtgauge.score(["Stop", "Go"], ["HALT", "Los"], metrics=Penalised(Constant()))
    assert [[flag.name for flag in result.flags] for result in results] == [["shouting"], []]
    assert results.scores == [40, 80]


def test_the_help_lists_the_flags_that_can_be_skipped_and_loads_no_check():
    code = (
        "import sys; from mtgauge.cli.main import run; run(['score', '--help']);"
        "print(*sorted(name for name in sys.modules if name.startswith('mtgauge.checks.')))"
    )
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert all(name in out for name in rules.SKIPPABLE) and "no-source" not in out
    assert out.splitlines()[-1] == "mtgauge.checks.options mtgauge.checks.rules"


def test_the_manual_names_every_flag():
    manual = "".join(p.read_text("utf-8") for p in Path(__file__).parents[2].glob("docs/**/*.md"))
    assert [name for check in CHECKS for name in check.flags if f"`{name}`" not in manual] == []
