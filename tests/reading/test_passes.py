"""An input is read once to check it, and once to work on it."""

import json
from dataclasses import replace

import pytest

import mtgauge
from mtgauge.core.files import Output
from mtgauge.core.segments import Result, Score
from mtgauge.formats import text as input_files
from mtgauge.formats.bilingual import units
from mtgauge.formats.inputs import Survey
from mtgauge.formats.text import InputFile
from mtgauge.formats.write import write_annotated, write_translations
from tests.localisation.documents import po, tmx, unit1, xliff1

ROWS = [(f"The ferry {n} leaves at noon.", f"Die Fähre {n} fährt mittags ab.") for n in range(300)]
PADDING = " " * 5000
"""It makes a file long enough that a look at its first block is no pass."""
FILES = {
    "a.tsv": "src\tmt\tref\tnote\n" + "".join(f"{s}\t{t}\t{t}\t{PADDING}\n" for s, t in ROWS),
    "a.jsonl": "".join(json.dumps({"src": s, "mt": t, "ref": t}) + f"{PADDING}\n" for s, t in ROWS),
    "a.xlf": xliff1(PADDING.join(unit1(s, t) for s, t in ROWS)),
    "a.tmx": tmx(*([("en", s), ("de", t + PADDING)] for s, t in ROWS)),
    "a.po": po("".join(f'#{PADDING}\nmsgid "{s}"\nmsgstr "{t}"\n\n' for s, t in ROWS)),
}


@pytest.fixture
def counted(tmp_path, monkeypatch):
    """Saves a file, and returns it with a function that tells how often it has been read."""

    def save(name, text=None):
        path, sizes, blocks = tmp_path / name, [], InputFile.blocks
        path.write_text(text or FILES[name])

        def counting(file):
            for block in blocks(file):
                sizes.append(len(block) if file.path == path else 0)
                yield block

        monkeypatch.setattr(InputFile, "blocks", counting)
        return path, lambda: sum(sizes) // path.stat().st_size

    return save


def results(segments):
    return (Result(segment, {"length": Score(len(segment.translation))}) for segment in segments)


@pytest.mark.parametrize("name", FILES)
def test_the_check_keeps_what_a_run_must_know_first(counted, name):
    path, passes = counted(name)
    segments = mtgauge.read(path).with_files("terms.tsv")
    kept = [segments.survey, segments.assuming(("en", "de")).survey]
    assert passes() == 1
    for survey, again in zip(kept, (segments, segments.assuming(("en", "de"))), strict=True):
        assert survey.reference_counts == Survey(again).reference_counts
        assert survey.sample == Survey(again).sample


def test_the_sample_is_spread_and_follows_a_changed_input(counted):
    segments = mtgauge.read(counted("a.tsv")[0])
    assert segments.pairs == [None]
    assert [segment.source for segment in segments.sample] == [source for source, _ in ROWS[::4]]
    skipped = [replace(segment, skipped="locked") for segment in segments]
    assert replace(segments, read=skipped.__iter__).pairs == []


@pytest.mark.filterwarnings("ignore:.*message keys")
def test_message_keys_are_not_surveyed(counted):
    body = unit1("basket.empty", "Leer") + unit1("basket.full", "Voll") + unit1("Open", "Öffnen")
    path, _ = counted("keys.xlf", xliff1(body, languages=""))
    assert [segment.source for segment in mtgauge.read(path).sample] == ["Open"]


@pytest.mark.parametrize("name", ["a.xlf", "a.tmx", "a.po"])
def test_writing_back_shares_the_working_pass(counted, tmp_path, monkeypatch, name):
    path, passes = counted(name)
    segments, out = mtgauge.read(path), tmp_path / f"out-{name}"

    def written(given):
        write_annotated(given, segments, Output(out), segments.format.name)
        return out.read_bytes()

    streamed = written(results(segments))
    assert passes() == 2
    assert streamed.count(b"length") == len(ROWS)
    assert written(list(results(segments))) == streamed
    monkeypatch.setattr(units, "BACKLOG", 3)  # The reading gets too far ahead of the writer.
    assert written(result for _ in [1] for result in list(results(segments))) == streamed


def test_filling_shares_the_working_pass(counted, tmp_path):
    path, passes = counted("a.xlf", xliff1(PADDING.join(unit1(source) for source, _ in ROWS)))
    segments = mtgauge.read(path, needs=("source",))
    texts = (segment.source.upper() for segment in segments.localisation.untranslated)
    assert write_translations(texts, segments, Output(tmp_path / "out.xlf")) == []
    assert passes() == 2
    filled = [segment.translation for segment in mtgauge.read(tmp_path / "out.xlf")]
    assert filled == [source.upper() for source, _ in ROWS]


def test_references_cost_no_pass_over_the_localisation_file(counted, tmp_path):
    path, passes = counted("a.xlf")
    (tmp_path / "ref.de").write_text("".join(f"{translation}\n" for _, translation in ROWS))
    segments = mtgauge.read(path, reference=tmp_path / "ref.de")
    assert (segments.survey.reference_counts, passes()) == ({("en", "de"): {1}}, 1)


@pytest.mark.parametrize("command", [["score"], ["triage", "--threshold", 50]])
@pytest.mark.parametrize(("name", "metric"), [("a.tsv", "bleu"), ("a.xlf", "chrf")])
def test_a_command_makes_two_passes(cli, counted, tmp_path, command, name, metric):
    path, passes = counted(name)
    (tmp_path / "ref.de").write_text("".join(f"{translation}\n" for _, translation in ROWS))
    references = ["-r", tmp_path / "ref.de"] if name == "a.xlf" else []
    ran = cli(*command, path, *references, "-m", metric, "-o", tmp_path / f"out-{name}")
    assert (ran.status, passes()) == (0, 2)


@pytest.mark.parametrize(
    "command",
    [
        "compare --systems mt other",
        "compare --scores human qe",
        "correlate --human human -m chrf",
        "calibrate --human human --bad-below 50 --scores qe",
        "calibrate --post-edit other -m chrf",
        "triage --threshold 50 --scores qe",
    ],
)
def test_columns_of_scores_and_systems_cost_no_pass(cli, counted, command):
    rows = (f"{s}\t{t}\t{t}\t{t}\t{n}\t{n}\t{PADDING}\n" for n, (s, t) in enumerate(ROWS))
    path, passes = counted("b.tsv", "src\tmt\tref\tother\thuman\tqe\tnote\n" + "".join(rows))
    name, *options = command.split()
    assert (cli(name, path, *options).status, passes()) == (0, 2)


@pytest.mark.parametrize(
    "command", ["score -t a", "compare -t a b", "compare -t a whole --docs ids"]
)
@pytest.mark.parametrize("watched", ["a", "ref"])
def test_line_aligned_files_take_two_passes(cli, counted, tmp_path, monkeypatch, command, watched):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(input_files, "BLOCK", 100)
    lines = [translation for _, translation in ROWS]
    files = {"a": lines, "b": lines, "ref": lines, "ids": [n // 2 for n in range(len(ROWS))]}
    files["whole"] = map(" ".join, zip(lines[::2], lines[1::2], strict=True))
    for name, items in files.items():
        (tmp_path / name).write_text("".join(f"{item}\n" for item in items))
    _, passes = counted(watched, (tmp_path / watched).read_text())
    assert (cli(*command.split(), "-r", "ref", "-m", "bleu").status, passes()) == (0, 2)


@pytest.mark.parametrize("word", ["Fähre", "渡轮"])
def test_the_check_of_lines_surveys_them_as_a_pass_would(tmp_path, word):
    (tmp_path / "a").write_text("".join(f"{n}\r\n" for n in range(777)) + "\n")
    (tmp_path / "ref").write_text("x\n" * 773 + f"{word}\n" + "x\n" * 3)
    segments = mtgauge.read(translation=tmp_path / "a", reference=tmp_path / "ref")
    survey, again = segments.survey, Survey(segments)
    assert (survey.sample, survey.reference_counts) == (again.sample, again.reference_counts)
    assert survey.has_asian_references == again.has_asian_references == (word == "渡轮")


def test_compare_refuses_what_is_no_line_file_as_score_does(cli, tmp_path):
    (tmp_path / "a.json").write_text('[\n"Fähre"\n]\n')
    (tmp_path / "ref").write_text("a\nb\nc\n")
    for command in ("score", "compare"):
        ran = cli(command, "-t", tmp_path / "a.json", "-r", tmp_path / "ref", "-m", "chrf")
        assert ran.status == 2 and "cannot be paired by line" in ran.err
