"""The three pages in Firefox, where layout, frames and history differ from Chromium's."""

import mtgauge
from tests.compare import made
from tests.report.firefox import ENTER, until
from tests.report.sight import CUT_OFF, IN_VIEW, LEFT_TO_RIGHT
from tests.server.conftest import TOKEN


def test_each_review_is_drawn_in_view_and_right_to_left(firefox, locked, tmp_path):
    firefox.call("Navigate", url=locked.url)
    firefox.type("#pair", "en-he")
    for number, (text, drawn) in enumerate({"פתח %s": "%s חתפ", "<b>שם</b>": "</b>םש<b>"}.items()):
        path = tmp_path / f"job{number}.tsv"
        path.write_text(f"translation\treference\n{text}\t{text}\n", "utf-8")
        firefox.type("#file", str(path))
        if not number:
            until(lambda: firefox.text("#status") == "Enter this server's token.")
            firefox.type("#token", TOKEN + ENTER)
        frame = f"iframe[srcdoc*='{path.name}']"
        assert firefox.evaluate(frame, IN_VIEW)
        firefox.call("SwitchToFrame", element=firefox.find(frame))
        assert firefox.evaluate(".translation", IN_VIEW)
        assert firefox.evaluate(".translation", LEFT_TO_RIGHT) == drawn
        firefox.call("SwitchToParentFrame")


def come_back(firefox):
    """Leave the page and go back to it, and then reload it."""
    firefox.call("Navigate", url="about:blank")
    for command in ("Back", "Refresh"):
        firefox.call(command)
        yield


def test_the_review_outlasts_back_and_reload(firefox, cli, example, tmp_path):
    cli("triage", example, "-m", "chrf", "--threshold", 50, "-o", path := tmp_path / "review.html")
    firefox.call("Navigate", url=path.as_uri())
    firefox.click("#status option[value=Accept]")
    firefox.type("#limit", "99.5")
    firefox.type("input[type=search]", "die")
    seen = firefox.text(".items")
    assert "Accept" in seen and "Review" not in seen
    for _ in come_back(firefox):
        assert firefox.text(".items") == seen
        assert firefox.evaluate("#status", "menu => menu.value") == "Accept"
        assert firefox.evaluate("#limit", "field => field.value") == "99.5"


def test_the_comparison_outlasts_back_and_reload_and_fits_a_narrow_window(firefox, tmp_path):
    references = made.references(40)
    systems = {f"system-{n}": made.damaged(references, n / 10) for n in (3, 1, 5)}
    mtgauge.compare(None, systems, references, by="length").save(path := tmp_path / "report.html")
    firefox.call("Navigate", url=path.as_uri())
    firefox.click("#first option[value=system-5]")
    firefox.click("#metrics button:last-child")
    firefox.click(".items + .pager button:last-child")
    seen = firefox.text("main")
    assert "26–40 of 40" in seen
    for _ in come_back(firefox):
        assert firefox.text("main") == seen
        assert firefox.evaluate("#first", "menu => menu.value") == "system-5"
    for width in (500, 900, 1280):
        firefox.call("SetWindowRect", width=width, height=880)
        assert not firefox.evaluate("html", CUT_OFF)


def test_verdicts_outlast_back_and_reload(firefox, example, tmp_path):
    mtgauge.sample(example, pair="en-de", output=(path := tmp_path / "sample.html"))
    firefox.call("Navigate", url=path.as_uri())
    firefox.type(".current", "gbe")
    firefox.type("textarea", "!" + ENTER)
    for _ in come_back(firefox):
        assert firefox.text("#progress") == "3 of 10 judged: 2 bad, 1 edited"
        assert firefox.text(".edit").endswith("!")
