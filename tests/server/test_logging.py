"""What is said of a request's text goes to its client, whatever logging the operator sets up."""

import subprocess
import sys

import httpx2

SERVE = """
import logging, mtgauge
logging.basicConfig(level=logging.INFO)
mtgauge.serve("chrf", port=0, ready=lambda url: print(url, flush=True))
"""


def test_a_requests_warnings_stay_out_of_the_root_log():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SERVE], **pipes) as server:
        try:
            url = server.stdout.readline().strip()
            body = {"segments": [{"translation": "A\u200b door.", "reference": "A door."}]}
            answer = httpx2.post(f"{url}/v1/score", json=body, trust_env=False, timeout=60).json()
        finally:
            server.kill()
        log = server.stderr.read()
    assert "zero-width space" in answer["warnings"][0]
    assert "Loaded chrf" in log and "zero-width" not in log
