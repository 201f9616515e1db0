"""The review page, in Chromium."""

import pytest

from mtgauge.api.arguments import as_input
from mtgauge.languages import parse_pair
from mtgauge.report import review
from mtgauge.segments import Flag, Metric, Result, Score, Segment, Span

GAUGE = Metric("gauge", frozenset())


def result(translation, value, marked=None, pair="en-de", flags=(), source="A source.", **more):
    start = translation.index(marked) if marked else 0
    spans = (Span(start, start + len(marked)),) if marked else ()
    score = Score(value, "The judge refused." if value is None else None, spans)
    segment = Segment(source, translation, pair=parse_pair(pair))
    return Result(segment, {"gauge": score}, tuple(flags), **more)


@pytest.fixture
def shown(open_page, tmp_path):
    def show(results, metric=GAUGE):
        with (tmp_path / "review.html").open("w", encoding="utf-8") as out:
            review.write_review(results, as_input([]), [metric], {"gauge": "gauge|1"}, out)
        return open_page(tmp_path / "review.html")

    return show


def listed(page):
    return page.locator(".translation").all_text_contents()


def test_the_worst_come_first_and_each_filter_narrows_the_list(shown):
    number = Flag("number", "The translation lacks 18.")
    page = shown(
        [
            result("gut", 90, decision="accept", reason="gauge 90 is at least 60."),
            result("Zahl", 95, flags=[number], decision="review", reason="Failed checks: number."),
            result("faible", 30, "faible", "en-fr", decision="review", reason="It is too low."),
            result("offen", None, decision="review", reason="It has no score."),
            result("knapp", 61, decision="accept", reason="gauge 61 is at least 60."),
        ]
    )
    assert listed(page) == ["offen", "faible", "Zahl", "knapp", "gut"]
    reasons = page.locator(".reasons").all_text_contents()
    assert reasons[:3] == [
        "The judge refused.",
        "It is too low.majorfaible",
        "number" + number.detail,
    ]
    assert page.locator(".figure b").all_text_contents() == ["3", "2", "40%", "1"]
    for control, value, expected in [
        ("#status", "Accept", ["knapp", "gut"]),
        ("#finding", "number", ["Zahl"]),
        ("#finding", "No score", ["offen"]),
        ("#pair", "en → fr", ["faible"]),
        ("#order", "file", ["gut", "Zahl", "faible", "offen", "knapp"]),
    ]:
        page.select_option(control, value)
        assert listed(page) == expected
        page.select_option(control, index=0)
    page.fill("#limit", "61")
    assert listed(page) == ["faible", "knapp"]
    page.fill("input[type=search]", "KNA")
    assert listed(page) == ["knapp"]


def test_spans_mark_the_right_text_in_any_script(shown):
    page = shown(
        [
            result("🚢🚢 Die Fähre sinkt.", 1, "sinkt"),
            result("Wi-Fi متاح على متن العبّارة مجانًا.", 2, "مجانًا", "en-ar"),
            result("टिकट किनारे पर मिलता है।", 3, "िना", "en-hi"),
        ]
    )
    # A span that starts at a vowel sign takes in its consonant, or the two would not be joined.
    assert page.locator("mark").all_text_contents() == ["sinkt", "مجانًا", "किना"]
    blocks = page.locator(".translation")
    how = blocks.evaluate_all("all => all.map(e => [e.lang, getComputedStyle(e).direction])")
    assert how == [["de", "ltr"], ["ar", "rtl"], ["hi", "ltr"]]
    block, last_word = blocks.nth(1).bounding_box(), page.locator("mark").nth(1).bounding_box()
    assert block["x"] + block["width"] / 2 < last_word["x"] < block["x"] + block["width"] - 100


def test_text_stays_text(shown):
    text = "</script><img src=x onerror=alert(1)> <!-- {{ 7 * 7 }} &amp;"
    page = shown([result(text, 5, "<img src=x", flags=[Flag(text, text)], source=text)])
    assert listed(page) == page.locator(".source").all_text_contents() == [text]
    assert page.locator("img").count() == 0


def test_a_long_input_lists_its_worst_and_says_so(shown, monkeypatch):
    monkeypatch.setattr(review, "MOST_ROWS", 3)
    results = (result(str(value), value) for value in range(10))
    page = shown(results, Metric("ter", frozenset(), higher_is_better=False))
    assert listed(page) == ["9", "8", "7"]
    assert "10 segments, worst first. The list holds only the worst 3." in page.inner_text("header")


def test_a_page_with_no_score_at_all(shown):
    assert listed(shown([result("offen", None)])) == ["offen"]


@pytest.mark.parametrize("command", [["score"], ["triage", "--threshold", 50]])
def test_the_commands_write_it(cli, example, open_page, tmp_path, command):
    ran = cli(*command, example, "-m", "chrf", "-l", "en-de", "-o", tmp_path / "review.html")
    assert (ran.status, ran.out) == (0, "")
    page = open_page(tmp_path / "review.html")
    assert page.locator(".segment").count() == 10
    assert "The translation is empty." in page.locator(".segment").first.inner_text()
    assert page.locator("#status").is_visible() == ("triage" in command)
    assert ("promises nothing" in page.inner_text("header")) == ("triage" in command)
