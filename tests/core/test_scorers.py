"""The Scorer protocol, users' own metrics, and what a run says and assumes."""

import json
import subprocess
import sys
import threading
from collections import Counter

import pytest

import mtgauge
from mtgauge.checks.rules import checks_for
from mtgauge.formats.lists import as_input
from mtgauge.scoring.document import Windowed
from mtgauge.scoring.penalties import Penalised
from tests.llm.conftest import no_real_service  # noqa: F401
from tests.llm.server import ScriptedServer, completion

ROWS = [
    ("The shop opens at noon every day.", "Der Laden öffnet jeden Tag um zwölf.", 90),
    ("The road is wet after the storm.", "Die Straße ist nach dem Sturm nass.", 95),
    (
        "We sold the old piano last week.",
        "Nous avons vendu le vieux piano la semaine dernière.",
        10,
    ),
    ("Please close the window before you leave.", "Please close the window before you leave.", 5),
    ("The soup needs more salt.", "Die Suppe braucht mehr Salz.", 92),
    ("The children are playing in the garden.", "Die Kinder spielen gerade im Garten.", 88),
]
SOURCES, TRANSLATIONS, HUMAN = map(list, zip(*ROWS, strict=True))
RULES = ["copied", "wrong-language", "repetition"]


def ratio(source, translation):
    return 100 * len(translation) / len(source)


class Ratio(mtgauge.Scorer):
    def __init__(self):
        self.metric = mtgauge.Metric("ratio", frozenset({"source", "translation"}))
        self.signature = "ratio|v:1"

    def score(self, segments):
        return [mtgauge.Score(ratio(s.source, s.translation)) for s in segments]


@pytest.mark.filterwarnings("ignore::mtgauge.MtgaugeWarning")
@pytest.mark.parametrize("own", [ratio, Ratio()])
def test_a_function_or_a_scorer_is_a_metric_everywhere(own):
    expected = list(map(ratio, SOURCES, TRANSLATIONS))
    assert mtgauge.score(SOURCES, TRANSLATIONS, metrics=own).of("ratio") == expected
    rows = mtgauge.compare(SOURCES, [SOURCES, TRANSLATIONS], SOURCES, metrics=["chrf", own])
    assert [row["ratio"]["score"] for row in rows] == pytest.approx([100, sum(expected) / 6])
    found = mtgauge.correlate(SOURCES, TRANSLATIONS, human=expected, metrics=own, resamples=100)
    assert found["ratio"]["pearson"] == pytest.approx(1)
    policy = mtgauge.calibrate(
        SOURCES, TRANSLATIONS, human=HUMAN, bad_below=50, metric=own, risk=0.7
    )
    for how in ({"threshold": 0}, {"policy": policy}):
        assert mtgauge.triage(SOURCES, TRANSLATIONS, metric=own, **how).scores == expected


class Short(Ratio):
    def score(self, segments):
        return []


@pytest.mark.parametrize(
    ("own", "message"),
    [
        (lambda a, b: 1, "Name its parameters"),
        (lambda translation: "good", "must give a number"),
        (lambda translation, reference: 1, "needs a reference"),
        (Short(), "0 scores for 1"),
        (Ratio, "not a metric"),
        (3, "not a metric"),
    ],
)
def test_a_faulty_metric_is_named(own, message):
    with pytest.raises(mtgauge.InputError, match=message):
        mtgauge.score(["a"], ["b"], metrics=own)


def test_nan_is_a_failure():
    (result,) = mtgauge.score(["a"], ["b"], metrics=lambda translation: float("nan"))
    assert result.scores["lambda"].failed


def test_the_signature_is_final_before_the_first_score():
    evaluator = mtgauge.Evaluator("bleu")
    for text, tokenizer in [("渡轮晚点了。", "zh"), ("The ferry is late.", "13a")]:
        run = evaluator.stream(mtgauge.score(None, [text], [[text, text]], metrics="chrf").segments)
        before = run.signatures["bleu"]
        assert f"|tok:{tokenizer}|" in before and before.startswith("nrefs:2") and " " not in before
        assert next(run).score == pytest.approx(100) and run.signatures["bleu"] == before


def test_wrappers_forward_the_check_of_an_input():
    from mtgauge.server.service import Batched, Batcher

    served = Batched(Batcher(Windowed(Ratio(), 4), 1, print), print)
    with pytest.raises(mtgauge.InputError, match="comes back"):
        served.for_input([mtgauge.Segment("a", "b", document=name) for name in "xyx"])


def test_a_judges_rules_can_be_off_and_its_signature_says_what_it_saw():
    with ScriptedServer(lambda body: completion("80")) as server:
        how = {"llm": "openai:m", "base_url": server.url, "method": "single", "pair": "en-de"}
        ruled = mtgauge.score(SOURCES, TRANSLATIONS, metrics="judge", **how)
        own = mtgauge.score(SOURCES, TRANSLATIONS, metrics="judge", skip_check=RULES, **how)
        shown = mtgauge.score(SOURCES, TRANSLATIONS, TRANSLATIONS, metrics="judge", **how)
        (row,) = mtgauge.compare(SOURCES, TRANSLATIONS, metrics="judge", **how)
    assert ruled.scores == [80, 80, 8, 8, 80, 80] and own.scores == [80] * 6
    assert own.signatures["judge"].endswith("|rules:3|no-copied|no-repetition|no-wrong-language")
    assert "refs:unused" in ruled.signatures["judge"] and "refs:shown" in shown.signatures["judge"]
    assert row["judge"]["signature"] == ruled.signatures["judge"]


def test_correlate_measures_a_judge_without_the_rules(cli, tmp_path):
    rows = zip(SOURCES, TRANSLATIONS, (90, 95, 10, 5, 92, 85), strict=True)
    table = tmp_path / "rated.tsv"
    table.write_text("src\tmt\thuman\n" + "".join(f"{s}\t{t}\t{h}\n" for s, t, h in rows), "utf-8")
    off = [word for name in RULES for word in ("--skip-check", name)]
    with ScriptedServer(lambda body: completion("80")) as server:
        judge = "-m", "judge", "--llm", "openai:m", "--base-url", server.url, "--method", "single"
        command = "correlate", table, "-l", "en-de", "--human", "human", *judge, "--format", "json"
        ruled, own = (json.loads(cli(*command, *more).out)["judge"] for more in ([], off))
    assert ruled["pearson"] > 0.9 and own["pearson"] is None


def test_a_blank_reference_lowers_no_mean(caplog):
    done = mtgauge.score(None, ["A door.", "A key."], ["A door.", " "], metrics="chrf")
    assert done.scores == [100, None] and "reference is empty" in caplog.text


def test_each_check_runs_once_a_segment():
    rules = {check.find.__code__: check.flags[0] for check in checks_for(*RULES)}
    calls = Counter()

    def count(frame, event, _):
        if event == "call" and frame.f_code in rules:
            calls[rules[frame.f_code]] += 1

    evaluator = mtgauge.Evaluator([Penalised(Ratio())])
    threading.setprofile(count)
    sys.setprofile(count)
    try:
        mtgauge.score(SOURCES[:2], TRANSLATIONS[:2], metrics=evaluator, pair="en-de")
    finally:
        sys.setprofile(None)
        threading.setprofile(None)
    assert calls == dict.fromkeys(RULES, 2)


def test_with_no_pair_named_it_is_taken_from_the_text(cli, tmp_path):
    table = tmp_path / "in.tsv"
    table.write_text("src\tmt\tqe\n" + "".join(f"{s}\t{t}\t96\n" for s, t, _ in ROWS), "utf-8")
    ran = cli("triage", table, "--scores", "qe", "--threshold", 70, "--format", "jsonl")
    assert [row["decision"] for row in ran.records][1:3] == ["accept", "review"]
    assert "reads as en-de" in ran.err
    with pytest.warns(mtgauge.MtgaugeWarning, match="reads as en-de"):
        assert mtgauge.score(SOURCES, TRANSLATIONS, metrics=ratio).flags[2] == ["wrong-language"]
    assert all(
        "copied" in flags for flags in mtgauge.score(SOURCES[:4], SOURCES[:4], metrics=ratio).flags
    )


def test_an_assumed_pair_does_not_hold_for_an_answer_in_a_chat():
    sources = [*SOURCES[:3], *SOURCES[4:], TRANSLATIONS[0]]
    translations = [*TRANSLATIONS[:3], *TRANSLATIONS[4:], SOURCES[0]]
    metric = Penalised(Ratio())
    done = mtgauge.score(sources, translations, metrics=metric)
    assert (done.flags[2], done.flags[-1]) == (["wrong-language"], []) and done.scores[-1] > 50
    named = mtgauge.score(sources, translations, metrics=metric, pair="en-de")
    assert named.flags[-1] == ["wrong-language"] and named.scores[-1] < 50


def test_no_pair_is_assumed_for_a_table_that_goes_on_in_another():
    rows = [ROWS[0], ROWS[1], ROWS[5]] * 350 + [ROWS[2]] * 250
    sources, translations, _ = zip(*rows, strict=True)
    with pytest.warns(mtgauge.MtgaugeWarning, match="en-de and other pairs"):
        assert not any(mtgauge.score(sources, translations, metrics=ratio).flags)


def test_warnings_reach_python_and_come_once_on_the_command_line(cli, cases, recwarn):
    folder = cases / "shifted-and-short"
    ran = cli("compare", folder, "-m", "bleu")
    assert (ran.err.count("misaligned"), ran.err.count("is left out"), len(recwarn)) == (1, 1, 0)
    for _ in range(2):
        with pytest.warns(mtgauge.MtgaugeWarning) as said:
            found = mtgauge.compare(folder, metrics="bleu")
        assert [str(one.message) for one in said] == found.warnings and len(said) == 2
        assert {one.filename for one in said} == {__file__}


def test_a_warning_is_not_doubled_where_logging_shows_it():
    script = (
        "import logging, mtgauge; log = logging.getLogger('mtgauge.part'); log.warning('first');"
        "logging.basicConfig(); log.warning('second')"
    )
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert said.splitlines() == ["<string>:1: MtgaugeWarning: first", "WARNING:mtgauge.part:second"]


def test_a_padded_document_is_scored_as_the_paragraph_that_it_is(cases):
    source, padded = (
        (cases / "llm-merges-sentences" / name).read_text("utf-8").splitlines()
        for name in ("src.en", "hyp-padded.de")
    )
    with pytest.warns(mtgauge.MtgaugeWarning, match="blank lines: 5"):
        (row,) = mtgauge.compare(source, padded, metrics=Windowed(Ratio(), 4), documents=["a"] * 6)
    assert row["doc-ratio"]["score"] == pytest.approx(ratio(" ".join(source), padded[0]))


def test_no_window_cuts_through_merged_sentences():
    merged = ["", "a b", "c d e", "", "", "f", "g"]
    metric = Windowed(Ratio(), 2)
    assert mtgauge.score(list("abcdefg"), merged, metrics=metric, documents=[1] * 7).mean == 100


def test_a_submission_has_no_gaps(cli, tmp_path):
    table, out = tmp_path / "in.tsv", tmp_path / "submission.txt"
    table.write_text("src\tmt\n" + "".join(f"{s}\t{t}\n" for s, t, _ in ROWS), "utf-8")
    how = ("-l", "en-de", "-m", "judge", "--llm", "openai:m", "--method", "single", "--no-cache")

    def submit(script):
        with ScriptedServer(script) as server:
            return cli("score", table, *how, "--base-url", server.url, "--format", "wmt", "-o", out)

    ran = submit(lambda body: completion("No idea." if "soup" in str(body) else "80"))
    assert ran.status == 2 and "line 6" in ran.err and not out.exists()
    assert "size is not known" in submit(lambda body: completion("80")).err
    assert out.read_text().splitlines()[:4] == ["-1", "-1", "1", "en-de\tjudge\t0\t80.0"]


def test_triage_accepts_no_segment_that_was_read_in_part():
    def cutting(translation):
        return mtgauge.Score(90, details={"truncated": len(translation) > 1})

    decided = mtgauge.triage(None, ["a", "ab"], metric=cutting, threshold=50)
    assert decided.decisions == ["accept", "review"] and "only its start" in decided[1].reason


def test_no_model_is_asked_about_a_separator():
    metric = Penalised(Ratio())
    assert mtgauge.score([",", "…"], ["\u00a0", "…"], metrics=metric).scores == [None, 100]


def test_a_scorer_of_ones_own_is_never_asked_ahead_or_from_another_thread():
    calls = []

    class Paid(mtgauge.Scorer):
        metric = mtgauge.Metric("paid", frozenset({"translation"}), chunk_size=1)
        signature, concurrency = "paid", 8

        def score(self, segments):
            calls.append(threading.current_thread())
            return [1] * len(segments)

    segments = as_input(None, list("abcdef"))
    run = mtgauge.Evaluator(Paid()).stream(segments, flags=False)
    next(run)
    assert len(calls) == 1
    assert len(list(run)) == 5 and set(calls) == {threading.current_thread()}
