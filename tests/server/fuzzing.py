"""Schemathesis on a running server's own schema."""

import subprocess
import sys
import tempfile
from pathlib import Path

# A schema cannot say which language pairs or files make sense, so what fits it may still get 422.
# What is too long for it gets 413.
SETTINGS = """
[checks]
positive_data_acceptance.expected-statuses = [200, 422]
negative_data_rejection.expected-statuses = [400, 405, 413, 415, 422]
"""


def schemathesis(url, examples):
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json"]
    command += ["--checks", "all", "--max-examples", str(examples), "--seed", "0", "--no-color"]
    command += ["--request-timeout", "120"]  # It sends as many segments as a request may have.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "schemathesis.toml").write_text(SETTINGS)
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
