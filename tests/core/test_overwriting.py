"""No command and no function replaces a file that it has read, but for a table with its results."""

import shutil
from pathlib import Path

import pytest

import mtgauge
from tests.llm.server import ScriptedServer
from tests.localisation.documents import unit1, xliff1
from tests.triage.samples import rows, saved

SAMPLE = "sample.tsv --scores qe"
DRAFTS = "-l en-de --engine file:mt.txt"


@pytest.fixture(autouse=True)
def untouched(tmp_path, monkeypatch, example):
    monkeypatch.chdir(tmp_path)
    for name, suffix in (("src", ".en"), ("mt", ".de"), ("ref", ".ref.de")):
        shutil.copy(example.with_suffix(suffix), f"{name}.txt")
    saved(Path("sample.tsv"), rows(40))
    Path("human.txt").write_text("90\n10\n" * 20)
    Path("terms.tsv").write_text("ferry\tFähre\n")
    Path("systems.json").write_text('[{"system": "a", "mt": "x", "ref": "y"}]')
    Path("training.jsonl").write_text(
        "".join(f'{{"src": "a {n}", "mt": "b {n}", "da": {n}}}\n' for n in range(40))
    )
    sample = mtgauge.read("sample.tsv")
    mtgauge.calibrate(sample, scores="qe", human="human", bad_below=70).save("policy.json")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    yield
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(
    "command",
    [
        "score -s src.txt -t mt.txt -r ref.txt -m chrf --glossary terms.tsv -l en-de -o terms.tsv",
        "score systems.json -m chrf --format table -o systems.json",
        "score systems.json -m chrf -l en-de --format wmt -o systems.json",
        f"triage {SAMPLE} --policy policy.json --format jsonl -o policy.json",
        f"triage {SAMPLE} --threshold 70 --format table -o sample.tsv",
        f"calibrate {SAMPLE} --human human.txt --bad-below 70 -o human.txt",
        "compare systems.json -o systems.json",
        "compare -t mt.txt -r ref.txt --format markdown -o ref.txt",
        f"translate -s src.txt {DRAFTS} --format tsv -o src.txt",
        f"translate -s src.txt {DRAFTS} -o mt.txt",
        "translate -s src.txt -l en-de --engine memory:terms.tsv -o terms.tsv",
    ],
)
def test_commands(cli, command):
    ran = cli(*command.split())
    assert ran.status == 2 and "would be overwritten" in ran.err


def test_functions():
    sources, sample = mtgauge.read(source="src.txt", pair="en-de"), mtgauge.read("sample.tsv")
    policy = mtgauge.calibrate(sample, scores="qe", human="human.txt", bad_below=70)
    scored = mtgauge.score(["a"], ["a"], ["a"], metrics="chrf", pair="en-de", glossary="terms.tsv")
    decided = mtgauge.triage(sample, policy="policy.json")
    with ScriptedServer(str) as server:
        export = {"llm": "openai:m", "base_url": server.url, "export_only": True}
        for call in (
            lambda: mtgauge.translate(sources, engine="file:mt.txt", output="src.txt"),
            lambda: mtgauge.translate(sources, engine="memory:terms.tsv", output="terms.tsv"),
            lambda: policy.save("sample.tsv"),
            lambda: policy.save("human.txt"),
            lambda: mtgauge.write(scored, "terms.tsv"),
            lambda: mtgauge.write(decided, "policy.json", format="jsonl"),
            lambda: mtgauge.compare("systems.json").save("systems.json"),
            lambda: mtgauge.compare(mtgauge.read("systems.json", needs=())).save("systems.json"),
            lambda: mtgauge.train(mtgauge.read("training.jsonl"), human="da", output=".", **export),
        ):
            with pytest.raises(mtgauge.InputError, match="would be overwritten"):
                call()


def test_a_localisation_file_that_is_translated_in_place_stays_one():
    Path("job.xlf").write_text(xliff1(unit1("ferry")))
    job = mtgauge.read("job.xlf")
    mtgauge.translate(job, engine="memory:terms.tsv", output="job.xlf", format="tsv")
    assert [segment.translation for segment in mtgauge.read("job.xlf")] == ["Fähre"]
