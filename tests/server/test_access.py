"""Who may call."""

import shutil
import ssl
import subprocess

import pytest

from mtgauge import InputError
from mtgauge.server.options import ServeOptions
from tests.server.conftest import TOKEN
from tests.server.running import Running

BODY = {"segments": [{"translation": "Ja", "reference": "Ja"}]}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_any_address_but_loopback_needs_a_token(host, monkeypatch):
    monkeypatch.delenv("MTGAUGE_TOKEN", raising=False)
    with pytest.raises(InputError, match="needs a token"):
        ServeOptions(host=host).token()
    monkeypatch.setenv("MTGAUGE_TOKEN", TOKEN)
    assert ServeOptions(host=host).token() == TOKEN


def test_a_weak_or_misplaced_token_is_refused_and_not_shown(cli, monkeypatch):
    monkeypatch.setenv("MTGAUGE_TOKEN", "hunter2")
    for ran, secret in ((cli("serve"), "hunter2"), (cli("serve", "--token-env", TOKEN), TOKEN)):
        assert ran.status == 2 and secret not in ran.err


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, 200),
        ({"Host": "site.example:8000", "Origin": "http://site.example:8000"}, 403),
        ({"Host": "127.0.0.1.site.example"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "https://site.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_without_a_token_other_sites_pages_are_refused(server, headers, status):
    assert server.post("/v1/score", json=BODY, headers=headers).status_code == status


def test_the_token_guards_all_but_the_page_and_the_health_check(locked):
    for given in (b"", b"Bearer", b"Bearer wrong", b"Bearer \xe9", b"Basic " + TOKEN.encode()):
        answer = locked.post("/v1/score", json=BODY, headers={"Authorization": given})
        assert (answer.status_code, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
    paths = ("/", "/health", "/metrics", "/openapi.json")
    assert [locked.get(path).status_code for path in paths] == [200, 200, 401, 401]

    right = {"Authorization": f"Bearer {TOKEN}", "Host": "quality.example"}
    answer = locked.post("/v1/triage", json=BODY, headers=right).json()
    assert answer["results"][0]["decision"] == "accept"
    schema = locked.get("/openapi.json", headers=right).json()
    assert schema["paths"]["/v1/score"]["post"]["security"] == [{"token": []}]
    assert TOKEN not in locked.log + "".join(locked.get(p, headers=right).text for p in paths)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate.")
def test_https(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    make = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*make.split(), "-out", certificate, "-keyout", key], check=True)
    trusting = ssl.create_default_context(cafile=certificate)
    arguments = ("-m", "chrf", "--certificate", certificate, "--certificate-key", key)
    with Running(*arguments, verify=trusting) as server:
        assert server.url.startswith("https://")
        assert server.get("/health").json() == {"status": "ok"}
