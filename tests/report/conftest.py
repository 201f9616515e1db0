"""Opens pages in the system's Chromium and Firefox, headless."""

import os
import shutil

import pytest

from tests.report.firefox import Firefox
from tests.report.sight import LAPTOP

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("MTGAUGE_CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, filter(None, names))), None)
    if not program:
        pytest.skip("Chromium is not on PATH; MTGAUGE_CHROMIUM names it.")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH.")
    started = Firefox(program, tmp_path_factory.mktemp("firefox"))
    yield started
    started.close()


@pytest.fixture
def open_page(browser):
    """Gives a file's Playwright page. A script error, a dialog or a request fails the test."""
    context = browser.new_context(viewport=LAPTOP, offline=True)
    faults = []

    def open_file(path):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith("file:") or faults.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield open_file
    context.close()
    assert not faults
