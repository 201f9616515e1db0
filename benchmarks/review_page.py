"""How quick is a large review page in Chromium? `python -m benchmarks.review_page`

Opening lasts from the start of a reload until the first frame with the list is drawn. A verdict
lasts from the key's press until the next frame is drawn, and every fiftieth turns the page. CPU
time is that of the page's main thread. The text is made up, with 20 words a side.
"""

import argparse
import random
import shutil
import tempfile
from pathlib import Path
from statistics import median

import mtgauge
from mtgauge.core.segments import Metric, Score, Span

DRAWN = """new Promise((done) => requestAnimationFrame(
  () => setTimeout(() => done(performance.now()))
))"""
TIME_KEYS = f"""addEventListener("keydown", ({{ timeStamp }}) => {{
  window.lasted = {DRAWN}.then((now) => now - timeStamp);
}}, true)"""


class MadeUp(mtgauge.Scorer):
    metric = Metric("made-up", frozenset({"source", "translation"}))
    signature = "made-up"

    def score(self, segments):
        values = (random.Random(segment.source).uniform(0, 100) for segment in segments)
        return [Score(value, spans=(Span(0, 4), Span(20, 30))) for value in values]


def write_page(folder: Path, count: int) -> Path:
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefghijklmnoprstu", k=n % 8 + 2)) for n in range(2000)]
    sides = [[" ".join(chance.choices(words, k=20)) for _ in range(count)] for _ in range(2)]
    results = mtgauge.triage(
        *sides, pair="en-de", metric=MadeUp(), threshold=70, skip_check=["wrong-language"]
    )
    mtgauge.write(results, path := folder / "review.html")
    return path


def measure(page, verdicts: int) -> dict[str, float]:
    """Return milliseconds, for a Playwright page that shows a review."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def cpu() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return 1000 * next(one["value"] for one in metrics if one["name"] == "ThreadTime")

    page.add_init_script(f"addEventListener('DOMContentLoaded', () => (window.opened = {DRAWN}))")
    before = cpu()
    page.reload()
    measured = {"open, wall": page.evaluate("opened"), "open, CPU": cpu() - before}
    page.evaluate(TIME_KEYS)
    times: dict[str, list[float]] = {"wall": [], "CPU": []}
    for number in range(verdicts):
        before = cpu()
        page.keyboard.press("gb"[number % 2])
        times["wall"].append(page.evaluate("lasted"))
        times["CPU"].append(cpu() - before)
    for name, summary in (("median", median), ("slowest", max)):
        measured |= {f"{name} verdict, {kind}": summary(values) for kind, values in times.items()}
    return measured


def main() -> None:
    from playwright.sync_api import sync_playwright

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--segments", type=int, default=5000)
    parser.add_argument("--verdicts", type=int, default=220)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = write_page(Path(folder), asked.segments)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(offline=True, viewport={"width": 1366, "height": 768})
        page.goto(path.as_uri())
        print(f"{asked.segments:,} segments, {path.stat().st_size / 1e6:.1f} MB")
        for name, milliseconds in measure(page, asked.verdicts).items():
            print(f"{name}: {milliseconds:.0f} ms")


if __name__ == "__main__":
    main()
