"""The service gives what the command line and Python give."""

import gzip
import io
import json
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pytest

import mtgauge


@pytest.fixture(scope="module")
def evaluator():
    return mtgauge.Evaluator(["gauge", "chrf", "bleu"], cache=False)


@pytest.fixture(scope="module")
def expected(evaluator, example, tmp_path_factory):
    """The records of `score --format jsonl`."""
    path = tmp_path_factory.mktemp("expected") / "scores.jsonl"
    mtgauge.write(mtgauge.score(mtgauge.read(example, pair="en-de"), metrics=evaluator), path)
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def without_texts(records):
    sides = ("source", "translation", "reference", "rating")
    return [{key: value for key, value in r.items() if key not in sides} for r in records]


def test_scores_are_those_of_python(server, rows, expected, evaluator):
    answer = server.post("/v1/score", json={"segments": rows, "pair": "en-de"}).json()
    assert answer["results"] == without_texts(expected)
    assert answer["signatures"] == evaluator.signatures


def test_concurrent_requests_share_batches_and_get_their_own_scores(server, rows, expected):
    def ask(row):
        return server.post("/v1/score", json={"segments": [row], "pair": "en-de"}).json()

    names = [f'mtgauge_batch_segments_{part}{{metric="gauge"}}' for part in ("sum", "count")]
    before = [server.measure(name) for name in names]
    with ThreadPoolExecutor(30) as clients:
        answers = list(clients.map(ask, rows * 6))
    assert [answer["results"][0] for answer in answers] == without_texts(expected) * 6
    segments, batches = (server.measure(n) - old for n, old in zip(names, before, strict=True))
    assert segments == 60 > batches


def test_a_long_request_keeps_its_order(server, rows, expected):
    answer = server.post("/v1/score", json={"segments": rows * 15, "pair": "en-de"}).json()
    assert answer["results"] == without_texts(expected) * 15


def test_metrics_are_those_that_the_segments_allow_unless_named(server):
    def metrics(segment, **more):
        answer = server.post("/v1/score", json={"segments": [segment], **more}).json()
        return list(answer["signatures"]) if "results" in answer else answer["detail"]

    pair, referenced = (
        {"source": "Yes", "translation": "Ja"},
        {"translation": "Ja", "reference": "Ja"},
    )
    assert metrics(pair) == ["gauge"]
    assert metrics(referenced) == ["chrf", "bleu"]
    assert metrics(pair | referenced, metrics=["bleu"]) == ["bleu"]
    lacking = '{0} needs a {1} for each segment, and the request has none. Give it with "{1}".'
    assert metrics(pair, metrics=["chrf"]) == lacking.format("chrf", "reference")
    assert metrics({"translation": "Ja"}) == lacking.format("gauge", "source")


def test_a_signature_describes_its_own_request(server):
    def signature(pair, text, references):
        segments = [{"translation": text, "reference": [text] * references, "pair": pair}]
        return server.post("/v1/score", json={"segments": segments}).json()["signatures"]["bleu"]

    chinese, german = signature("en-zh", "渡轮九点出发", 2), signature("en-de", "Die Fähre", 1)
    assert "tok:zh" in chinese and "nrefs:2" in chinese
    assert "tok:zh" not in german and "nrefs:2" not in german


def test_no_segments_give_no_results(server):
    assert server.post("/v1/score", json={"segments": []}).json()["results"] == []


def test_warnings_go_to_the_client_and_its_text_stays_out_of_the_log(server, session_cache):
    segments = [{"translation": "Geheim\u200bsache", "reference": "Geheimsache"}]
    (warning,) = server.post("/v1/score", json={"segments": segments}).json()["warnings"]
    assert "segments.0 (zero-width space)" in warning
    table = "source\ttranslation\nSecret\tGeheim\n"
    assert server.post("/v1/file?name=Geheim.tsv", content=table).status_code == 200
    assert "Geheim" not in server.log + server.get("/metrics").text
    assert "zero-width" not in server.log


def test_triage_by_a_requests_threshold(server, rows, evaluator):
    body = {"segments": rows, "pair": "en-de"}
    assert "must give a threshold" in server.post("/v1/triage", json=body).json()["detail"]
    scores = [r["gauge"] for r in server.post("/v1/score", json=body).json()["results"]]
    answer = server.post("/v1/triage", json=body | {"threshold": scores[1]}).json()
    wanted = [not r["flags"] and r["gauge"] >= scores[1] for r in answer["results"]]
    assert [r["decision"] == "accept" for r in answer["results"]] == wanted
    assert any(wanted) and "gives no bound" in answer["statement"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_gives_the_records_of_python(server, example, expected, pack):
    answer = server.post("/v1/file?format=jsonl&pair=en-de", content=pack(example.read_bytes()))
    assert [json.loads(line) for line in answer.text.splitlines()] == expected


def test_a_workbook_comes_back_with_its_scores(server, cases):
    workbook = (cases / "text-that-looks-missing/pairs.xlsx").read_bytes()
    answer = server.post("/v1/file?format=xlsx", content=workbook)
    assert "gauge" in next(openpyxl.load_workbook(io.BytesIO(answer.content)).active.values)


def test_a_localisation_file_comes_back_triaged(server, cases, cli, tmp_path):
    po = cases / "po-plurals-and-context/pl.po"
    answer = server.post("/v1/file?format=po&threshold=101", content=po.read_bytes())
    cli("triage", po, "--threshold", 101, "-o", tmp_path / "out.po")
    assert answer.content == (tmp_path / "out.po").read_bytes() != po.read_bytes()


def test_a_files_name_is_no_path(server, example, tmp_path):
    answer = server.post("/v1/file", params={"name": str(example)}, content=b"")
    assert answer.json()["detail"].startswith(f"{example} has no segments")
    target = tmp_path / "made.tsv"
    answer = server.post("/v1/file", params={"name": str(target)}, content=example.read_bytes())
    assert answer.status_code == 200 and not target.exists()
