"""How quick the HTML report is in headless Chromium, at 20,000 segments and two systems.

python -m benchmarks.report
"""

import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.lexical import write_inputs
from benchmarks.timing import MTGAUGE, timed


def main():
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        write_inputs(folder, 20_000)
        command = [*MTGAUGE, "compare", "-r", "ref", "-t", "a", "b", "-o", "report.html"]
        seconds, report = timed(command, cwd=folder).seconds, folder / "report.html"
        print(f"write: {seconds:.2f} s, {report.stat().st_size / 1e6:.1f} MB")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        steps = {
            "open": lambda: page.goto(report.as_uri()),
            "search": lambda: page.fill("input[type=search]", "order"),
            "sort": lambda: page.select_option("#order", "loss"),
            "change the metric": lambda: page.click("#metrics button:text('chrf')"),
        }
        for step, action in steps.items():
            started = time.perf_counter()
            action()
            page.evaluate("new Promise(requestAnimationFrame)")
            print(f"{step}: {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    main()
