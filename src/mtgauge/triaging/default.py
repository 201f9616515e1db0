"""The threshold for a team that has no labels yet, and what it let through on public data."""

import json
from pathlib import Path
from typing import Any

METRIC, THRESHOLD = "gauge", 70.0
MEASURED = Path(__file__).with_name("default.json")
"""`python -m benchmarks.default_threshold --write` writes it, and its table in docs/accuracy.md."""


def measured() -> list[dict[str, Any]]:
    """Return, for each test set, how many `segments` were `bad`, `accepted` and `accepted_bad`."""
    sets: list[dict[str, Any]] = json.loads(MEASURED.read_text("utf-8"))["sets"]
    return sets


def statement() -> str:
    sets = measured()
    segments, bad, accepted, missed = (
        sum(one[key] for one in sets) for key in ("segments", "bad", "accepted", "accepted_bad")
    )
    shares = [one["accepted_bad"] / one["accepted"] for one in sets if one["accepted"]]
    return (
        f"The default threshold of {THRESHOLD:g} is uncalibrated: it promises nothing, and gives "
        f"no bound on errors. Of {segments:,} segments in public tests, people rated "
        f"{bad / segments:.0%} bad. It accepted {accepted / segments:.0%}, and "
        f"{missed / accepted:.0%} of those were bad: from {min(shares):.0%} to {max(shares):.0%}, "
        "by test set. For a bound on your own text, start with mtgauge sample."
    )
