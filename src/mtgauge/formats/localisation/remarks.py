"""What is written into a file about one segment."""

from mtgauge.segments import Result

OURS = "mtgauge"
SHOWN_SPANS = 10
ACCEPTED, FOR_REVIEW = "decision: accept", "decision: review"
"""How notes and comments begin after `triage`."""


def remarks(result: Result) -> list[tuple[str, str]]:
    """Each is a name and one line of text."""
    found = [("decision", result.decision), ("reason", result.reason)]
    for name, score in result.scores.items():
        value = score.value
        shown = (
            f"none ({score.reason})" if value is None else f"{value:.{2 if abs(value) > 2 else 4}f}"
        )
        found.append((name, shown))
    found += [("flag", f"{flag.name}: {flag.detail}") for flag in result.flags]
    text = result.segment.translation
    spans = [span for score in result.scores.values() for span in score.spans][:SHOWN_SPANS]
    found.append(("errors", ", ".join(f'"{text[s.start : s.end]}" ({s.severity})' for s in spans)))
    return [(name, " ".join(value.split())) for name, value in found if value]


def sentence(result: Result) -> str:
    return " | ".join(f"{name}: {value}" for name, value in remarks(result))


def overall(results: list[Result | None]) -> str | None:
    """The decision on segments that share one state. One that was not scored needs review."""
    decisions = {result.decision for result in results if result}
    if decisions <= {None}:
        return None
    return "accept" if decisions == {"accept"} and all(results) else "review"
