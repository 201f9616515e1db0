"""What is refused, and how."""

import gzip
import io
import socket
import zipfile

import pytest

PAIR = {"source": "Yes", "translation": "Ja"}
JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"segments": [PAIR] * 201}, 413, "at most 200 items"),
        ({"segments": [PAIR, PAIR | {"source": "a" * 2001}]}, 413, "segments.1.source"),
        ({"segments": [PAIR | {"reference": "a" * 2001}]}, 413, "2000 characters"),
        ({"segments": [PAIR | {"source": "a" * 1000}] * 100}, 413, "100,000 bytes"),
        ({"segments": [{"source": "Yes"}]}, 422, "segments.0.translation"),
        ({"segments": [PAIR | {"translation": 7}]}, 422, "valid string"),
        ({"segments": [PAIR], "pair": "English"}, 422, "Write it as en-de"),
        ({"segments": [PAIR], "metrics": ["ter"]}, 422, "'gauge', 'chrf' or 'bleu'"),
        ({"segments": [PAIR], "metrics": ["./model"]}, 422, "'gauge', 'chrf' or 'bleu'"),
        ({"segments": [PAIR], "base_url": "http://127.0.0.1:9"}, 422, "base_url"),
        ({"segments": [PAIR], "glossary": "terms.csv"}, 422, "glossary"),
        ({"segments": [dict.fromkeys(range(5000), 0)]}, 422, "it has 5,000 keys"),
    ],
)
def test_bad_requests(server, body, status, words):
    answer = server.post("/v1/score", json=body)
    assert (answer.status_code, words in answer.json()["detail"]) == (status, True)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b'{"segments": [', 400),
        (b"[" * 50_000, 400),
        (b'{"segments": "\xff"}', 400),
        (b'{"segments": [{"source": "\\ud800", "translation": "a"}], "threshold": 1}', 422),
        (b'{"segments": [], "\\ud800": 1}', 422),
        (b'{"segments": [], "threshold": NaN}', 422),
        (b"", 422),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_json(server, body, status):
    answer = server.post("/v1/triage", content=body, headers=JSON)
    assert answer.status_code == status and answer.json()["detail"]


def test_a_forgotten_content_type_is_named(server):
    answer = server.post("/v1/score", content=b'{"segments": []}')
    assert answer.status_code == 415 and "application/json" in answer.json()["detail"]
    assert "--data-binary" in server.post("/v1/file", files={"f": b"a"}).json()["detail"]


def test_a_chunked_body_is_counted(server):
    for path in ("/v1/score", "/v1/file"):
        parts = iter([b" " * 60_000] * 2)
        assert server.post(path, content=parts, headers=JSON).status_code == 413


@pytest.mark.parametrize(("length", "status"), [(10**12, b"413"), (100, b"408")])
def test_a_body_that_never_comes(server, length, status):
    with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
        connection.sendall(
            b"POST /v1/score HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % length
        )
        assert connection.recv(1000).split()[1] == status
    for unit in ("requests", "bytes", "segments"):
        server.wait_for(f'mtgauge_waiting{{unit="{unit}"}}', 0)


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b"src\tmt\n" + b"a\tb\n" * 201, 413, "job has 201 segments"),
        (b"src\tmt\n" + b"a\tb\n" * 20_001, 413, "20,000 lines"),
        (b"src\tmt\na\t" + b"b" * 2001, 413, "job line 2 holds 2,001"),
        (gzip.compress(b" " * 500_000), 413, "unpacks"),
        (zipped(b" " * 500_000), 413, "unpacks"),
        (b"\x1f\x8b damaged", 422, "job is a damaged gzip"),
        (b"PK\x03\x04 damaged", 422, "job is not a readable"),
        (b"a\tb\nc\td\n", 422, "job has no source"),
        (b"PAR1\x15", 415, "Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(server, body, status, words):
    answer = server.post("/v1/file?name=job", content=body)
    assert (answer.status_code, words in answer.json()["detail"]) == (status, True)
