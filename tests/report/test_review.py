"""The review page, in Chromium."""

import re
from itertools import combinations
from types import SimpleNamespace

import pytest

import mtgauge
from mtgauge.core.languages import parse_pair
from mtgauge.core.segments import Flag, Metric, Result, Score, Segment, Span
from mtgauge.formats.lists import as_input
from mtgauge.report import review
from mtgauge.report.review import shown_sides
from mtgauge.scoring.results import Stream
from tests.report.sight import CUT_OFF, IN_VIEW, LEFT_TO_RIGHT, PHONE

GAUGE = Metric("gauge", frozenset())


def result(translation, value, marked=None, pair="en-de", flags=(), source="A source.", **more):
    start = translation.index(marked) if marked else 0
    spans = (Span(start, start + len(marked)),) if marked else ()
    score = Score(value, "The judge refused." if value is None else None, spans)
    segment = Segment(source, translation, pair=parse_pair(pair))
    return Result(segment, {"gauge": score}, tuple(flags), **more)


def save(results, segments, metric, path):
    run = Stream(iter(results), segments, [SimpleNamespace(metric=metric, signature="gauge|1")])
    path.write_text(review.review_page(run), "utf-8")


@pytest.fixture
def shown(open_page, tmp_path):
    def show(results, metric=GAUGE):
        results = list(results)
        save(results, as_input([""] * len(results)), metric, tmp_path / "review.html")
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
    assert ("gives no bound" in page.inner_text("header")) == ("triage" in command)


XLIFF = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file original="a" source-language="en" target-language="de" datatype="plaintext"><body>
<trans-unit id="pages"><source>Page <ph id="1">{0}</ph> of <ph id="2">{1}</ph></source>
<target>Seite <ph id="2">{1}</ph> von <ph id="1">{0}</ph></target></trans-unit>
<trans-unit id="alike"><source><ph id="1">%s</ph> likes <ph id="2">%s</ph></source>
<target>
  🚢 <ph id="2">%s</ph>
  mag <ph id="1">%s</ph> sehr
</target></trans-unit>
</body></file></xliff>"""


def test_inline_codes_are_seen_in_their_places(shown, tmp_path):
    (path := tmp_path / "job.xlf").write_text(XLIFF, "utf-8")
    pages, alike = mtgauge.read(path)
    start = alike.translation.index("sehr")
    scores = [Score(1), Score(2, spans=(Span(start, start + 4),))]
    page = shown(Result(s, {"gauge": own}) for s, own in zip((pages, alike), scores, strict=True))
    assert page.locator(".source").first.evaluate(LEFT_TO_RIGHT) == "Page {0} of {1}"
    assert listed(page) == ["Seite {1} von {0}", "🚢 %s mag %s sehr"]
    assert page.locator("mark").all_inner_texts() == ["sehr"]
    after = "all => all.map(code => getComputedStyle(code, '::after').content)"
    assert page.locator(".translation .code").evaluate_all(after) == ["none", "none", '"2"', '"1"']


def test_every_span_keeps_its_words_beside_codes(tmp_path):
    (path := tmp_path / "job.xlf").write_text(XLIFF.replace("🚢", "Es"), "utf-8")
    for segment in mtgauge.read(path):
        _, side = shown_sides(segment)
        for start, end in combinations(range(len(segment.translation) + 1), 2):
            words = re.sub(r"%s|\{\d\}|\s", "", side.text[slice(*side.locate(start, end))])
            assert words == segment.translation[start:end].replace(" ", "")


@pytest.mark.parametrize("pair", ["en-he", None])
def test_right_to_left_text_keeps_its_codes_readable(shown, pair):
    drawn = {
        "פתח %s": "%s חתפ",
        "<b>שם</b>": "</b>םש<b>",
        "Microsoft Outlook של": "לש Microsoft Outlook",
        "%1$s מתוך %(all)d.": ".%(all)d ךותמ %1$s",
        "${name} או &amp;": "&amp; וא ${name}",
    }
    languages = pair and parse_pair(pair)
    page = shown(Result(Segment("a", t, pair=languages), {"gauge": Score(1)}) for t in drawn)
    blocks = page.locator(".translation").all()
    assert [block.evaluate(LEFT_TO_RIGHT) for block in blocks] == list(drawn.values())


def test_filters_agree_with_what_is_shown_and_outlast_back_and_reload(shown, tmp_path):
    number = Flag("number", "The translation lacks 18.")
    page = shown(
        [
            result("eins", 38.54, flags=[number], decision="review"),
            result("un", 38.56, pair="en-fr", flags=[number], decision="review"),
            result("zwei", 90, decision="accept"),
        ]
    )
    page.fill("#limit", "38.5")
    assert listed(page) == ["eins"] and page.inner_text(".score") == "38.5"
    page.fill("#limit", "")
    page.select_option("#pair", "en → de")
    counts = page.locator("#status option").all_inner_texts()
    assert counts == ["All", "Review (1)", "Accept (1)"]
    page.get_by_role("searchbox").press_sequentially("lacks 18")
    (elsewhere := tmp_path / "elsewhere.html").write_text("<p>Elsewhere</p>")
    page.goto(elsewhere.as_uri())
    for come_back in (page.go_back, page.reload):
        come_back()
        assert listed(page) == ["eins"] and page.inner_text("mark.hit") == "lacks 18"
        assert page.input_value("#pair") == "en → de"
        assert page.get_by_role("searchbox").input_value() == "lacks 18"


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("a.tsv", "ID\tsource\ttranslation\nmenu.open\tOpen\tÖffnen\n", "menu.open · line 2"),
        ("a.jsonl", '{"id": 0, "source": "Open", "translation": "Öffnen"}\n', "0 · line 1"),
        ("a.po", 'msgctxt "verb"\nmsgid "Open"\nmsgstr "Öffnen"\n', "verb · line 1"),
    ],
)
def test_a_row_says_where_it_stands(open_page, tmp_path, name, text, place):
    (tmp_path / name).write_text(text, "utf-8")
    segments = mtgauge.read(tmp_path / name)
    results = (Result(segment, {"gauge": Score(1)}) for segment in segments)
    save(results, segments, GAUGE, tmp_path / "review.html")
    assert open_page(tmp_path / "review.html").inner_text(".place") == place


def test_on_a_phone_and_on_paper(shown):
    page = shown([result(f"Satz {n} " + "lang" * 30, n, decision="review") for n in range(60)])
    page.set_viewport_size(PHONE)
    assert page.locator(".translation").first.evaluate(IN_VIEW)
    assert not page.locator("html").evaluate(CUT_OFF)
    page.evaluate("addEventListener('beforeprint', () => window.printed = document.body.innerText)")
    page.pdf()
    assert "Satz 59" in page.evaluate("printed") and len(listed(page)) == 50
