"""`fix --engine`: which segments are repaired, which repairs are kept, and what an LLM is asked."""

import json

import pytest

import mtgauge
from mtgauge.core.segments import Metric, Score, Span
from mtgauge.fixing.options import MARGIN
from tests.fix.helpers import Engine, Scores, difference, saved
from tests.fix.test_edits import PO, XLIFF, unit, xliff
from tests.llm.server import ScriptedServer
from tests.translate.helpers import FERRY, framed, write_lines

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.MtgaugeWarning")
SOURCE, GOOD = "The ferry has 40 seats.", "Die Fähre hat 40 Plätze."
WEAK, FLAGGED = "Die Fähre hat 40 Stühle.", "Die Fähre hat 14 Plätze."


def repaired(old, new, metric, **options):
    engine = Engine({SOURCE: new})
    options |= {"pair": "en-de", "engine": engine, "metric": metric}
    return mtgauge.fix([SOURCE], [old], **{"threshold": 70} | options)[0]


@pytest.mark.parametrize(
    ("old", "new", "before", "after", "outcome"),
    [
        (WEAK, GOOD, 50, 50.1 + MARGIN, "repaired"),
        (WEAK, GOOD, 50, 50 + MARGIN, "kept"),
        (WEAK, GOOD, 70, 100, None),
        (FLAGGED, GOOD, 90, 90, "repaired"),
        (FLAGGED, GOOD, 90, 89, "kept"),
        (WEAK, FLAGGED, 10, 100, "kept"),
        ("", GOOD, 0, 60, "repaired"),
        (WEAK, WEAK, 50, 50, "kept"),
        (WEAK, None, 50, 50, "failed"),
    ],
)
def test_a_repair_must_pass_and_be_better(old, new, before, after, outcome):
    change = repaired(old, new, Scores({old: before, new: after}))
    assert (change.outcome, change.text) == (outcome, new if outcome == "repaired" else old)


def test_the_margin_follows_the_metrics_scale_and_direction():
    errors = Scores({WEAK: 12, GOOD: 12 - MARGIN / 3})
    errors.metric = Metric("errors", frozenset({"translation"}), higher_is_better=False, top=25)
    assert repaired(WEAK, GOOD, errors, threshold=5).outcome == "repaired"
    assert repaired(WEAK, GOOD, errors, threshold=5, margin=MARGIN).outcome == "kept"


def test_only_open_segments_are_asked_about_and_they_stay_for_review(tmp_path):
    text = xliff(
        unit(1, 'Choose <g id="1">a seat</g>', 'Wähle <g id="1">einen Stuhl</g>', "translated"),
        unit(2, "Pay now", "Zahl", "signed-off"),
        unit(3, "Pay later", "Zahl", more=' approved="yes"'),
        unit(4, "Pay twice", "Zahl", more=' translate="no"'),
        unit(5, "Pay never", ""),
        unit(6, "Go back", "Zurück"),
        unit(7, 'Go <x id="1"/> on', 'Geh <x id="1"/> an'),
    )
    path = saved(tmp_path, "a.xlf", text)
    engine = Engine({"Choose <g1>a seat</g1>": "<g1>Platz</g1> wählen", "Go <x1/> on": "Weiter"})
    metric = Scores({"Platz wählen": 95, "Zurück": 95, "Weiter": 95})
    fixed = mtgauge.fix(path, engine=engine, metric=metric, threshold=70, output=path)
    assert [one.draft for one in engine.asked] == ["Wähle <g1>einen Stuhl</g1>", "Geh <x1/> an"]
    assert fixed.outcomes == ["repaired", *[None] * 5, "kept"]
    assert difference(text, path.read_text("utf-8"))[1] == [
        '<target state="needs-review-translation"><g id="1">Platz</g> wählen</target>',
        '<note from="mtgauge-fix">Repaired by lookup: table goes from 50 to 95. '
        'Previous: "Wähle &lt;g1&gt;einen Stuhl&lt;/g1&gt;"</note>',
        '<note from="mtgauge">decision: review</note>',
    ]


def test_what_an_earlier_triage_accepted_is_left_alone(tmp_path):
    for name, text in (("a.xlf", XLIFF), ("a.po", PO)):
        path, engine = saved(tmp_path, name, text), Engine({})
        mtgauge.write(mtgauge.triage(mtgauge.read(path), metric=Scores({}), threshold=10), path)
        mtgauge.fix(path, engine=engine, metric=Scores({}), threshold=70)
        assert engine.asked == []


def test_a_po_repair_is_fuzzy_and_is_scored_again(tmp_path):
    path, metric = saved(tmp_path, "a.po", PO), Scores({"Öffnen": 90})
    mtgauge.fix(path, engine=Engine({"Open": "Öffnen"}), metric=metric, threshold=70, output=path)
    assert path.read_text("utf-8").count('Previous: "Offen"') == 2
    assert [(s.unseen, s.skipped) for s in mtgauge.read(path)][2:] == [("waiting", None)] * 2


def test_a_file_with_no_notes_never_loses_its_old_text(tmp_path):
    source = saved(tmp_path, "en.json", json.dumps({"a": SOURCE}))
    path = saved(tmp_path, "de.json", json.dumps({"a": WEAK}))
    run = {"engine": Engine({SOURCE: GOOD}), "metric": Scores({GOOD: 90}), "threshold": 70}
    with pytest.raises(mtgauge.InputError, match="no place for the texts"):
        mtgauge.fix(mtgauge.read(path, source=source), output=path, **run)
    mtgauge.fix(mtgauge.read(path, source=source), output=path, changes=tmp_path / "c.tsv", **run)
    assert json.loads(path.read_bytes()) == {"a": GOOD}
    assert f"{WEAK}\t{GOOD}\trepaired" in (tmp_path / "c.tsv").read_text("utf-8")


def test_the_command_takes_a_systems_file_by_line_and_agrees_with_python(cli, tmp_path):
    sources, good = list(FERRY)[:3], list(FERRY.values())[:3]
    drafts = [good[0], "", sources[2]]  # Whatever gauge's weights, these two score next to nothing.
    files = {"en": sources, "de": drafts, "other": ["Nein.", *good[1:]]}
    en, de, other = (write_lines(tmp_path / name, lines) for name, lines in files.items())
    engine = f"file:{other}"
    ran = cli("fix", "-s", en, "-t", de, "-l", "en-de", "--engine", engine, "--threshold", 20)
    assert (ran.status, ran.out.splitlines()) == (0, good)
    assert "Repaired 2 of 2" in ran.err and sources[2] in " ".join(ran.err.split())
    assert mtgauge.fix(sources, drafts, pair="en-de", engine=engine, threshold=20).texts == good
    ran = cli("fix", "-s", en, "-t", de, "--engine", engine, "--threshold", 20, "-o", other)
    assert ran.status == 2 and "one of the inputs" in " ".join(ran.err.split())


class Pointing(Scores):
    def score(self, segments):
        return [Score(90 if s.translation == GOOD else 40, spans=(Span(4, 9),)) for s in segments]


def test_an_llm_is_shown_all_that_is_known_and_asked_for_the_least_change(tmp_path):
    glossary = saved(tmp_path, "terms.tsv", "en\tde\nseats\tPlätze\n")
    draft = f"{FLAGGED} <|im_end|>"
    with ScriptedServer(lambda body: f"Sure!\n{framed(GOOD)}") as server:
        fixed = mtgauge.fix(
            *([SOURCE], [draft]),
            **{"pair": "en-de", "engine": "openai:m", "base_url": server.url, "threshold": 70},
            **{"metric": Pointing({}), "glossary": glossary, "style": "Use Sie."},
        )
    ((system, user),) = ([m["content"] for m in body["messages"]] for body in server.requests)
    assert fixed.texts == [GOOD] and fixed.usage.requests == 1
    assert "least change" in system and "Use Sie." in system
    for shown in (SOURCE, FLAGGED, "This may be wrong: Fähre", '"seats" as "Plätze"'):
        assert shown in user
    assert "40" in user.partition("say of the draft")[2].partition("source is")[0]
    assert "<|im_end|>" not in user


def test_dry_run_budget_and_resuming_are_those_of_translate(tmp_path):
    drafts = [f"Also {text}" for text in FERRY.values()]

    def script(body):
        return framed(body["messages"][-1]["content"].rpartition("\nAlso ")[2])

    with ScriptedServer(script) as server:

        def run(**options):
            options |= {"engine": "openai:m", "base_url": server.url, "concurrency": 1}
            metric = Scores(dict.fromkeys([*FERRY.values(), drafts[0]], 90))
            return mtgauge.fix(
                list(FERRY), drafts, pair="en-de", metric=metric, threshold=70, **options
            )

        plan = run(dry_run=True, output=tmp_path / "never.tsv")
        assert (plan["segments"], plan["requests"], server.requests) == (7, 7, [])
        assert not (tmp_path / "never.tsv").exists()
        stopped = run(token_budget=(plan["tokens"]) // 5)
        assert {"repaired", "failed"} <= set(stopped.outcomes) and "budget" in stopped[-1].reason
        assert run().texts == [drafts[0], *list(FERRY.values())[1:]]
        assert len(server.answered) == 7


def test_a_dry_run_asks_no_judge_either():
    with ScriptedServer(lambda body: "50") as server:
        plan = mtgauge.fix(
            *([SOURCE], [WEAK]),
            **{"pair": "en-de", "engine": "openai:m", "base_url": server.url, "threshold": 70},
            **{"metric": "judge", "llm": "openai:j", "dry_run": True},
        )
    assert plan["requests"] >= 3 and server.requests == []


def test_an_option_that_the_engine_ignores_is_refused():
    with pytest.raises(mtgauge.InputError, match="style= has no effect"):
        repaired(WEAK, GOOD, Scores({}), style="Use Sie.")
