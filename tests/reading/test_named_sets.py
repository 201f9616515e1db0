"""Test sets by name. sacreBLEU's own code fetches a small `wmt22` from a loopback server."""

import hashlib
import json
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import sacrebleu
from sacrebleu.dataset import WMTXMLDataset

import mtgauge
from tests.llm.server import ScriptedServer, prompt_of

SOURCES = ["Der Hund schläft im Haus.", "Die Katze trinkt ihre Milch.", "Es regnet seit gestern."]
REFERENCES = {
    "A": ["The dog sleeps in the house.", "The cat drinks its milk.", "It rains since yesterday."],
    "B": ["The dog is asleep indoors.", "The cat is drinking her milk.", "It has been raining."],
}
SYSTEMS = {"Online-A": REFERENCES["A"], "Online-B": ["The dog.", "The cat.", "It rains."]}
MINE = ["The dog is asleep in the house.", "The cat is drinking its milk.", "It has rained."]
PAIRS = {"de-en": {"path": "xml/de-en.xml", "refs": ["B"]}, "en-de": ["xml/en-de.xml"]}


def document(line):
    def side(tag, attributes, texts):
        return f'<{tag} {attributes}><p><seg id="1">{texts[line]}</seg></p></{tag}>'

    sides = [side("src", 'lang="de"', SOURCES)]
    sides += [side("ref", f'lang="en" translator="{n}"', t) for n, t in REFERENCES.items()]
    sides += [side("hyp", f'lang="en" system="{n}"', t) for n, t in SYSTEMS.items()]
    return f'<doc id="d{line}" origlang="de" domain="{"ab"[line % 2]}">{"".join(sides)}</doc>'


@pytest.fixture
def requests(tmp_path, monkeypatch):
    """Put the loopback copy in the place of `wmt22`, and yield the requests that it gets."""
    served, seen = tmp_path / "served", []
    served.mkdir()
    (served / "xml").write_text(f"<dataset>{''.join(map(document, range(3)))}</dataset>", "utf-8")
    with tarfile.open(served / "v1.tar.gz", "w:gz") as archive:
        archive.add(served / "xml", "xml/de-en.xml")

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            seen.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for module in (sacrebleu, sacrebleu.dataset.base):
            monkeypatch.setattr(module, "SACREBLEU_DIR", str(tmp_path / "cache"))
        dataset = WMTXMLDataset(
            "wmt22",
            data=[f"http://127.0.0.1:{server.server_port}/v1.tar.gz"],
            md5=[hashlib.md5((served / "v1.tar.gz").read_bytes()).hexdigest()],
            langpairs=PAIRS,
        )
        monkeypatch.setitem(sacrebleu.DATASETS, "wmt22", dataset)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        (tmp_path / "mine").write_text("\n".join(MINE))
        yield seen
        server.shutdown()


def test_compare_takes_sacrebleus_reference_and_downloads_once(cli, requests):
    def chrf(*more):
        ran = cli("compare", "wmt22", "-l", "de-en", "-m", "chrf", "--format", "json", *more)
        return {row["system"]: row["chrf"]["score"] for row in json.loads(ran.out)}

    def oracle(translator):
        return pytest.approx(sacrebleu.corpus_chrf(MINE, [REFERENCES[translator]]).score)

    assert chrf("-t", "mine") == {"mine": oracle("B")}
    assert chrf("-t", "mine", "--reference-column", "A") == {"mine": oracle("A")}
    assert list(chrf("-t", "mine", "--systems", "*")) == [*SYSTEMS, "mine"]
    rows = mtgauge.compare("wmt22", pair="de-en", by="domain")
    assert {(row["system"], row.get("group")) for row in rows} >= {("Online-B", "a")}
    assert len(requests) == 1


def test_score_and_correlate_take_a_name(cli, requests, tmp_path):
    ran = cli("score", "wmt22", "-l", "de-en", "-t", "mine", "-m", "chrf", "--format", "jsonl")
    rows = [json.loads(line) for line in ran.out.splitlines()]
    assert [(row["source"], row["document"]) for row in rows][1] == (SOURCES[1], "d1")
    submitted = mtgauge.read("wmt22", pair="de-DE:en-US", encoding="cp1252")
    assert [(s.fields["system"], s.source) for s in submitted][3] == ("Online-B", SOURCES[0])
    (tmp_path / "human").write_text("9\n8\n7\n1\n2\n3\n")
    asked = "correlate", "wmt22", "-l", "de-en", "--human", "human", "-m", "chrf"
    assert json.loads(cli(*asked, "--format", "json").out)["chrf"]["acc_eq"] == 1


def test_translate_takes_a_name(cli, requests):
    def script(body):
        return next(mine for s, mine in zip(SOURCES, MINE, strict=True) if s in prompt_of(body))

    with ScriptedServer(script) as server:
        engine = "--engine", "openai:m", "--base-url", server.url
        ran = cli("translate", "wmt22", "-l", "de-en", *engine)
    assert ran.out.splitlines() == MINE, ran.err
    assert [s.source for s in mtgauge.read("wmt22", pair="de-en", needs=["source"])] == SOURCES


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Choose with -l from de-en, en-de"),
        (["-l", "fr-en"], "wmt22 has no fr-en"),
        (["-l", "de-en", "--reference-column", "C"], "It has: A, B"),
        (["-l", "de-en", "-t", "short"], "short has 1 line but"),
    ],
)
def test_a_fault_is_named(cli, requests, tmp_path, arguments, message):
    (tmp_path / "short").write_text("One line.")
    ran = cli("score", "wmt22", "-m", "chrf", *arguments)
    assert (ran.status, message in ran.err) == (2, True), ran.err


@pytest.mark.parametrize("fault", ["missing", "damaged"])
def test_a_failed_download_is_explained(cli, requests, tmp_path, fault):
    archive = tmp_path / "served/v1.tar.gz"
    archive.unlink() if fault == "missing" else archive.write_text("A login page")
    ran = cli("compare", "wmt22", "-l", "de-en")
    assert (ran.status, "sacreBLEU cannot provide wmt22" in ran.err) == (2, True), ran.err


def test_a_file_of_that_name_comes_first(requests, tmp_path):
    (tmp_path / "wmt22").write_text("src\tmt\nHund\tdog\n")
    assert ([s.translation for s in mtgauge.read("wmt22")], requests) == (["dog"], [])


def test_python_adds_its_own_systems_to_a_test_set(requests):
    (row,) = mtgauge.compare("wmt22", {"mine": MINE}, pair="de-en", metrics="chrf")
    oracle = sacrebleu.corpus_chrf(MINE, [REFERENCES["B"]]).score
    assert row["chrf"]["score"] == pytest.approx(oracle)
    rows = mtgauge.compare("wmt22", {"mine": MINE}, pair="de-en", systems="*")
    assert [row["system"] for row in rows] == [*SYSTEMS, "mine"]
    with pytest.raises(mtgauge.InputError, match="2 items for 3 segments"):
        mtgauge.compare("wmt22", {"mine": MINE[:2]}, pair="de-en")


def test_scores_from_outside_go_with_a_name(cli, requests, tmp_path):
    (tmp_path / "da").write_text("1\n2\n6\n")
    asked = "wmt22", "-l", "de-en", "--scores", "da", "--format", "json"
    (row,) = json.loads(cli("compare", *asked, "-t", "mine", "-m", "chrf").out)
    assert row["score"]["score"] == 3 and "documents" in row["chrf"]["test"]
    assert json.loads(cli("compare", *asked).out)[0]["score"] == row["score"]


def test_rerank_takes_its_sources_from_a_name(cli, requests, tmp_path):
    (tmp_path / "short").write_text("\n".join(SYSTEMS["Online-B"]))
    ran = cli("rerank", "wmt22", "-l", "de-en", "-t", "short", "mine", "mine", "--mbr")
    assert ran.out.splitlines() == MINE
    best = mtgauge.rerank("wmt22", ["short", "mine", "mine"], pair="de-en", mbr=True)
    assert best.texts == MINE and [choice.segment.source for choice in best] == SOURCES
