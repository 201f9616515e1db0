"""Cleaning a translation memory: kept units stay byte for byte, and dropped ones say why."""

import random
from collections import defaultdict

import pytest

import mtgauge
from mtgauge.core.segments import Segment
from mtgauge.formats.duplicates import Conflicts
from tests.fix.helpers import Scores, saved

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.MtgaugeWarning")


def memory(*units):
    body = "".join(f"\r\n  {unit}" for unit in units)
    return f'<tmx version="1.4"><header srclang="en"/><body>{body}\r\n</body></tmx>\r\n'


def unit(id, **texts):
    variants = (f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in texts.items())
    return f"<tu tuid='{id}' creationid=\"anna\">{''.join(variants)}</tu>"


def test_a_misaligned_unit_and_a_duplicate_go_and_a_conflict_is_told(cases, tmp_path):
    path = cases / "tmx-cannot-be-filtered/in.tmx"
    metric = Scores({"Das Bordrestaurant ist geschlossen": 3})
    clean, dropped = tmp_path / "clean.tmx", tmp_path / "dropped.tmx"
    with pytest.warns(mtgauge.MtgaugeWarning, match=r"id 1 \(line 3\) and id 3 \(line 5\)"):
        results = mtgauge.score(mtgauge.read(path), metrics=metric)
        mtgauge.write(results, clean, keep_above=40, drop_duplicates=True, dropped=dropped)
    lines = path.read_bytes().splitlines(keepends=True)
    assert clean.read_bytes() == b"".join(lines[i] for i in (0, 1, 2, 4, 6))
    assert [segment.fields["id"] for segment in mtgauge.read(dropped)] == ["2", "4"]
    text = dropped.read_text("utf-8")
    assert '"x-mtgauge-dropped">duplicate' in text and "table: 3 is not above 40." in text


def test_the_rules_alone_clean_a_memory_in_its_own_encoding(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bold = '<bpt i="1">&lt;b&gt;</bpt>{}<ept i="1">&lt;/b&gt;</ept>'.format
    units = [
        unit(1, en=bold("Pay now"), de="Jetzt zahlen"),
        unit(2, en=bold("Pay now"), de=bold("Jetzt zahlen")),  # It is no duplicate of the first.
        unit(3, en="Gate 12", de="Tor 21"),
        unit(4, en="Gate 12", de="Tor 12"),  # Its conflict goes with the third.
        unit(5, en="Close", de="Schließen"),
        unit(6, en="Close", de="Schließen"),
        unit(7, en="Close", de="Nah"),
    ]
    saved(tmp_path, "in.tmx", memory(*units), "utf-16")
    filters = ("-m", "rules", "--drop-flagged", "--drop-duplicates")
    aside = ("--dropped", "dropped.jsonl", "--conflicts", "conflicts.tsv")
    ran = cli("score", "in.tmx", *filters, "-o", "clean.tmx", *aside)
    assert ran.status == 0 and "Kept 4 of 7" in ran.err
    kept = memory(*(units[i] for i in (1, 3, 4, 6)))
    assert (tmp_path / "clean.tmx").read_bytes() == kept.encode("utf-16")
    reasons = {s.fields["id"]: s.fields["dropped"] for s in mtgauge.read("dropped.jsonl")}
    named = {id: reason.partition(":")[0] for id, reason in reasons.items()}
    assert named == {"1": "tag", "3": "number", "6": "duplicate"}
    conflicts = [(s.fields["id"], s.fields["conflict"]) for s in mtgauge.read("conflicts.tsv")]
    assert conflicts == [("5", "1"), ("7", "1")]


def test_languages_that_were_not_judged_stay(tmp_path):
    others = [unit(2, en="Gate 3", fr="Porte 3"), unit(3, fr="Quai", de="Kai")]
    text = memory(unit(1, en="Gate 12", de="Tor 21", fr="Porte 12"), *others)
    segments = mtgauge.read(saved(tmp_path, "in.tmx", text), pair="en-de")
    clean, dropped = tmp_path / "clean.tmx", tmp_path / "dropped.tmx"
    mtgauge.write(mtgauge.score(segments, metrics="rules"), clean, keep_above=50, dropped=dropped)
    assert clean.read_bytes().decode() == memory(unit(1, en="Gate 12", fr="Porte 12"), *others)
    assert [s.translation for s in mtgauge.read(dropped, pair="en-de")] == ["Tor 21"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("in.tmx --drop-flagged -o in.tmx", "one of the inputs"),
        ("in.tmx --drop-flagged -o a.tmx --dropped in.tmx", "one of the inputs"),
        ("in.tmx --drop-flagged -o a.tmx --dropped a.tmx", "a different file"),
        ("in.tmx -o a.tmx --dropped b.tmx", "goes with a filter"),
        ("in.tmx --drop-flagged -o a.tmx --conflicts b.tmx", "Name a table"),
        ("in.tsv --drop-flagged -o a.tsv --dropped b.tmx", "written back as TMX"),
    ],
)
def test_bad_calls_write_nothing(cli, tmp_path, monkeypatch, arguments, said):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path, "in.tmx", memory(unit(1, en="Close", de="Zu")))
    saved(tmp_path, "in.tsv", "src\tmt\nClose\tZu\n")
    ran = cli("score", "-m", "rules", "-l", "en-de", *arguments.split())
    assert ran.status == 2 and said in " ".join(ran.err.split())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.tmx", "in.tsv"]


@pytest.mark.parametrize("seed", range(20))
def test_conflicts_are_those_that_a_dictionary_finds(seed):
    rng, conflicts, translations = random.Random(seed), Conflicts(), defaultdict(set)
    rows = [(rng.choice("abcdefghij"), rng.choice("xxxxy")) for _ in range(2 * seed)]
    for index, (source, translation) in enumerate(rows):
        conflicts.add(index, Segment(source, translation))
        translations[source].add(translation)
    disputed = [source for source, texts in translations.items() if len(texts) > 1]
    expected = [(i, disputed.index(s) + 1) for i, (s, _) in enumerate(rows) if s in disputed]
    assert list(zip(*conflicts.groups(), strict=True)) == expected
