import pytest
import sacrebleu

import mtgauge
from mtgauge.checks.options import CheckOptions
from mtgauge.comparing.options import Selection
from mtgauge.comparing.run import compare_systems
from mtgauge.formats.systems import Corpus
from mtgauge.scoring.options import MetricOptions
from mtgauge.stats.options import SignificanceOptions
from tests.compare import made
from tests.report.sight import CONTRAST, CUT_OFF, IN_VIEW

MARKUP = '</script><img src=x onerror="alert(1)"><!-- & {{ 7*7 }} \u2028'


@pytest.fixture
def page_of(tmp_path, open_page):
    def opened(*arguments, **options):
        mtgauge.compare(*arguments, **options).save(tmp_path / "report.html")
        return open_page(tmp_path / "report.html")

    return opened


def test_markup_stays_text(page_of):
    systems = {MARKUP: [MARKUP, "a"], "<i>b</i>": [f"{MARKUP} more", "b"]}
    page = page_of(
        [MARKUP] * 2, systems, [MARKUP, "a"], documents=[MARKUP, "d"], by={MARKUP: [MARKUP, "x"]}
    )
    assert page.locator("img, main script, bdi i").count() == 0
    assert page.locator(".text").all_text_contents().count(MARKUP) == 4
    assert "<i>b</i>" in page.inner_text(".results")


def test_the_largest_disagreement_comes_first_with_its_words_marked(page_of):
    references = ["the door is open", "the ferry leaves at seven", "it rains all day"]
    systems = {
        "old": ["the door is open", "the ship goes at seven", "it rains all day"],
        "new": ["the door is open", "the ferry leaves at seven", "it rains all days"],
    }
    page = page_of(None, systems, references, metrics=["chrf", "ter"])
    top = page.locator(".item").first
    assert top.locator("mark.good").all_inner_texts() == ["ferry leaves"]
    assert top.locator("mark.bad").all_inner_texts() == ["ship goes"]
    assert page.locator(".outcomes:visible span").all_inner_texts() == ["1", "1", "1"]
    page.click("#metrics button:text('ter')")
    assert top.locator(".tag.good").inner_text() == "ter −40.0"
    page.select_option("#order", "loss")
    assert "Segment 3" in top.inner_text()
    page.fill("input[type=search]", "DOOR")
    assert page.inner_text(".status") == "1–1 of 1"


def test_scripts_keep_their_direction_and_their_clusters(page_of):
    systems = [["Wi-Fi لا يعمل اليوم", "नाव सात बजे"], ["Wi-Fi يعمل اليوم", "नावें सात बजे"]]
    page = page_of(None, systems, systems[0], metrics="chrf")
    directions = page.eval_on_selector_all(".text", "all => all.map((block) => block.dir)")
    assert sorted(directions) == ["ltr"] * 3 + ["rtl"] * 3
    assert set(page.locator("mark").all_inner_texts()) == {"لا", "नाव", "नावें"}


def test_one_system_and_several_pairs(page_of):
    references = made.references(40)
    pairs = ["de-en"] * 10 + ["fr-en"] * 30
    page = page_of(None, made.damaged(references, 0.3), references, pair=pairs, by="length")
    assert page.inner_text(".status") == "1–10 of 10" and page.locator("mark").count()
    page.click("#pairs button:text('fr-en')")
    assert page.inner_text(".status") == "1–25 of 30"
    assert page.locator(".breakdown:visible").count() == 1
    page.click("#pairs button:text('mean')")
    assert not page.is_visible("#segments") and page.locator(".results:visible").count() == 1


def test_only_a_page_of_twenty_thousand_segments_is_drawn(page_of):
    references = [f"{line} n{n}." for n, line in enumerate(made.references(200) * 100)]
    systems = [made.damaged(references[:200], share) * 100 for share in (0.1, 0.3)]
    page = page_of(None, systems, references, metrics="bleu", resamples=100)
    page.locator("button:text('Next')").first.click()
    assert page.inner_text(".status") == "26–50 of 20,000" and page.locator("*").count() < 2000
    page.fill("input[type=search]", "n19999.")
    assert "Segment 20,000" in page.inner_text(".items")


def three_systems(page_of, **options):
    references = made.references(80)
    systems = {f"system-{n}": made.damaged(references, n / 10) for n in (3, 1, 5)}
    pairs = ["de-en"] * 40 + ["fr-en"] * 40
    return page_of(None, systems, references, pair=pairs, resamples=200, **options)


def test_choices_outlast_another_pair_back_and_reload(page_of, tmp_path):
    page = three_systems(page_of)
    page.select_option("#first", "system-5")
    page.select_option("#second", "system-1")
    page.select_option("#order", "input")
    page.click("#metrics button:text('chrf')")
    page.click("#pairs button:text('fr-en')")
    page.locator("button:text('Next')").last.click()
    assert page.locator(".item").first.evaluate(IN_VIEW)
    assert page.evaluate("document.activeElement.className") == "items"
    seen = page.inner_text("main")
    assert "26–40 of 40" in seen
    (elsewhere := tmp_path / "elsewhere.html").write_text("<p>Elsewhere</p>")
    page.goto(elsewhere.as_uri())
    for come_back in (page.go_back, page.reload):
        come_back()
        assert page.inner_text("main") == seen
        chosen = [page.input_value(menu) for menu in ("#first", "#second", "#order")]
        assert chosen == ["system-5", "system-1", "input"]
    page.goto(page.url.partition("#")[0] + "#pair=xx&first=gone&page=99&order=constructor")
    page.get_by_text("de-en, 40 segments").wait_for()
    assert page.inner_text(".status") == "26–40 of 40"


def test_search_reads_the_text_as_people_type_it_and_marks_it(page_of):
    texts = ["كَتَبَ الوَلَدُ", "第１２番", "صفحة ٣٤", "the Client left"]
    page = page_of(None, [texts], texts, metrics="chrf", documents=["client.1", "client.2"] * 2)
    for typed, marked in {"كتب": "كَتَبَ", "12": "１２", "34": "٣٤", "client": "Client"}.items():
        page.get_by_role("searchbox").fill(typed)
        assert page.inner_text(".status") == "1–1 of 1"
        assert page.locator("mark.hit:visible").all_inner_texts() == [marked] * 2
    page.get_by_role("searchbox").fill("")
    page.select_option("#document", "client.2")
    assert page.inner_text(".status") == "1–2 of 2"


def test_a_segments_score_is_rounded_once(page_of):
    references = made.references(25)
    system = made.damaged(references, 0.3)
    page = page_of(None, [system], references, metrics="chrf", resamples=100)
    page.select_option("#order", "input")
    pairs = zip(system, references, strict=True)
    expected = [f"{sacrebleu.sentence_chrf(own, [theirs]).score:.1f}" for own, theirs in pairs]
    assert page.locator(".segment .number").all_inner_texts() == expected
    halves = [n / 200 for n in range(2000)]
    assert page.evaluate("all => all.map(n => fixed(n, 1))", halves) == [f"{n:.1f}" for n in halves]


@pytest.mark.parametrize(
    ("one", "other", "marks"),
    [
        ("Oui !", "Oui!", [" "]),
        ("a  b", "a b", [" ", "  "]),
        ("10\u00a0km", "10 km", [" ", "\u00a0"]),
        ("end ", "end", [" "]),
        ("a b c", "a c", ["b"]),
    ],
)
def test_a_difference_in_spacing_is_marked(page_of, one, other, marks):
    page = page_of(None, [[one], [other]], [one], metrics="chrf", resamples=100)
    assert page.locator("mark:visible").all_text_contents() == marks


def test_legends_name_their_own_test_their_pair_and_what_is_left_out(page_of, open_page, tmp_path):
    page = three_systems(page_of, by={"domain": ["news", "talk"] * 40}, documents=[1, 2] * 40)
    assert "draws of documents" in page.inner_text(".card:has(.results) .legend:visible")
    breakdown = page.inner_text(".card:has(.breakdown) .legend:visible")
    assert "draws of segments" in breakdown and "documents" not in breakdown
    assert "chrf (de-en, fr-en): " in page.inner_text("footer")
    whole = Corpus({"a": ["x"], "b": ["y"]}, references=[("x",)], refused={"c": "It lacks a line."})
    options = None, SignificanceOptions(), MetricOptions(), CheckOptions()
    compare_systems(lambda: [whole], Selection((), None, ()), *options).save(tmp_path / "c.html")
    assert "c is left out: It lacks a line." in open_page(tmp_path / "c.html").inner_text(
        ".left-out"
    )


def test_nothing_is_cut_off_at_any_width_or_on_paper(page_of):
    page = three_systems(page_of, metrics=["bleu", "chrf", "ter"], by="length")
    for media, width in [*(("screen", w) for w in (1280, 931, 720, 600, 390, 320)), ("print", 700)]:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert not page.locator("html").evaluate(CUT_OFF), width
        assert page.locator(".results .score:visible").count() == 9
    # Browsers leave backgrounds off paper, and the plots are made of them.
    kept = "dot => getComputedStyle(dot).printColorAdjust"
    assert page.locator(".dot:visible").first.evaluate(kept) == "exact"


def test_tags_are_legible_in_both_themes(page_of):
    page = three_systems(page_of)
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        for tone in ("good", "bad"):
            assert page.locator(f".tag.{tone}").first.evaluate(CONTRAST) >= 4.5


def test_each_figure_leads_to_its_segments(page_of):
    references = made.references(40)
    broken = ["English:" if n % 4 == 0 else line for n, line in enumerate(references)]
    systems = {"base": made.damaged(references, 0.3), "a&b=#": broken, "best": references}
    with pytest.warns(mtgauge.MtgaugeWarning, match="too-short"):
        page = page_of(None, systems, references, by={"kind": ["x"] * 7 + ["y: z"] * 33})

    def listed(link):
        link.click()
        assert page.locator("#segments h2").evaluate(IN_VIEW)
        return page.input_value("#first"), page.inner_text(".status").partition(" of ")[2]

    for row in (".flags tr", ".plots:visible tr"):
        for link in page.locator(row, has_text="a&b").locator("a[href]:not([tabindex])").all():
            if link.inner_text().isdecimal():
                assert listed(link) == ("a&b=#", link.inner_text())
    for bar in (
        page.locator(".plots:visible tr", has_text="baseline").locator(".bars [href]").all()[::4]
    ):
        assert listed(bar) == ("base", bar.get_attribute("title").split()[0])
    assert listed(page.locator(".finding a", has_text="English:")) == ("a&b=#", "10")
    assert "of the reference's length" in page.inner_text(".items")
    assert listed(page.locator(".breakdown:visible tr", has_text="y: z").locator("a").first) == (
        "best",
        "33",
    )
    page.go_back()
    page.get_by_text("1–10 of 10").wait_for()
    assert listed(page.locator(".pairs:visible a").first) == ("best", "40")
    assert page.input_value("#second") != "best"


def test_unaligned_words_are_marked(page_of):
    sources = ["😀 Der Hund schläft im Garten.", "Es regnet"]
    systems = {
        "whole": ["😀 The dog sleeps in the garden.", "It rains"],
        "cut": ["😀 The dog sleeps.", "It rains."],
    }
    page = page_of(sources, systems, systems["whole"], pair="de-en", explain=True, threads=1)
    links = page.locator(".traits tr", has_text="cut").locator("a")
    links.first.click()
    assert page.locator(".item .text").first.locator("mark").all_inner_texts() == ["im", "Garten"]
    links.last.click()
    assert page.inner_text(".status") == "1–1 of 1" and "It rains." in page.inner_text(".items")
