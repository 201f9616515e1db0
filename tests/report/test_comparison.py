import pytest

import mtgauge
from tests.compare import made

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
