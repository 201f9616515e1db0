"""Verdicts and edits on the review page and a sample's page, in Chromium."""

import csv
import io

import mtgauge
from benchmarks.review_page import measure, write_page
from mtgauge.core.segments import Result, Score, Span
from mtgauge.formats.verdicts import COLUMNS, read_verdicts
from tests.report.sight import CUT_OFF, IN_VIEW, PHONE
from tests.report.test_review import GAUGE, XLIFF, save

AWKWARD = [
    "=SUM(A1:A9)",
    "'=schon entschärft",
    "-5 Grad",
    "-5",
    '"Zitat", und\tein Tab',
    "zwei\r\nZeilen\n",
    "</script> <g1>kein Code</g1> 🚢",
    "@all",
]


def table(path, translations, source="Sentence"):
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = [(f"{source} {n}", text, "en-de") for n, text in enumerate(translations)]
        csv.writer(file, quoting=csv.QUOTE_ALL, delimiter="\t").writerows(
            [("source", "translation", "lp"), *rows]
        )
    return path


def review(path, page=None):
    """Write a file's review page, with its rows in the file's order."""
    segments, page = mtgauge.read(path), page or path.with_suffix(".html")
    spans = (Span(0, 4),)
    results = (Result(s, {"gauge": Score(n / 50, spans=spans)}) for n, s in enumerate(segments))
    save(results, segments, GAUGE, page)
    return page


def saved(page, path):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save verdicts").click()
    download.value.save_as(path)
    return list(read_verdicts(mtgauge.read(path)))


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def test_keys_judge_and_edit_and_the_work_outlasts_the_tab(open_page, tmp_path):
    path = review(table(tmp_path / "job.tsv", [f"Satz {n}" for n in range(8)]))
    page = open_page(path)
    press(page, "g b e ! Enter j g k u j e ? Escape g e .")
    page.close()  # In the middle of an edit.
    page = open_page(path)
    assert page.inner_text("#progress") == "5 of 8 judged: 3 bad, 2 edited"
    assert page.inner_text(".current .translation") == "Satz 3"
    page.reload()
    rows = saved(page, tmp_path / "verdicts.tsv")
    assert [row.verdict for row in rows] == ["good", "bad", "bad", "", "", "good", "bad", ""]
    assert [row.edit for row in rows] == ["", "", "Satz 2!", "", "", "", "Satz 6.", ""]
    assert (rows[2].id, str(rows[2].pair), rows[2].source) == ("3", "en-de", "Sentence 2")


def test_two_jobs_never_mix_and_two_tabs_agree(open_page, tmp_path):
    job, path = tmp_path / "job.tsv", tmp_path / "review.html"
    one = open_page(review(table(job, ["eins", "zwei"]), path))
    two = open_page(path)
    press(one, "g")
    two.locator(".segment").nth(1).get_by_role("button", name="Bad").click()
    for page in (one, two):
        page.get_by_text("2 of 2 judged: 1 bad").wait_for()
    # The next job has the same names, ids and sources.
    other = open_page(review(table(job, ["eins", "drei"]), path))
    assert other.inner_text("#progress") == "0 of 2 judged"
    press(other, "b b")
    for _ in range(2):
        other.locator("#clear").click(delay=20)
    assert other.inner_text("#progress") == "0 of 2 judged"
    again = open_page(review(table(job, ["eins", "zwei"]), tmp_path / "again.html"))
    assert [row.verdict for row in saved(again, tmp_path / "v.tsv")] == ["good", "bad"]


def test_text_stays_text_in_the_saved_file_and_loads_again(open_page, tmp_path):
    page = open_page(review(table(tmp_path / "job.tsv", AWKWARD, source="+1 for")))
    press(page, "e ! Enter " * len(AWKWARD))
    rows = saved(page, file := tmp_path / "verdicts.tsv")
    assert [row.translation for row in rows] == AWKWARD
    assert [row.edit for row in rows] == [f"{text}!".replace("n\n", "n\r\n") for text in AWKWARD]
    assert [segment.translation for segment in mtgauge.read(file)] == AWKWARD
    header, *cells = csv.reader(io.StringIO(file.read_bytes().decode("utf-8-sig")), delimiter="\t")
    assert header == list(COLUMNS)
    assert [cell for row in cells for cell in row if cell.startswith(tuple("=+-@"))] == ["-5"]

    for _ in range(2):
        page.locator("#clear").click(delay=20)
    page.locator("#loaded").set_input_files(file)
    page.get_by_text("Loaded 8 from verdicts.tsv.").wait_for()
    assert saved(page, file) == rows
    page.locator("#loaded").set_input_files(tmp_path / "job.tsv")
    page.get_by_text("job.tsv is not a file of verdicts").wait_for()


def test_inline_codes_are_edited_as_tags(open_page, tmp_path):
    (path := tmp_path / "job.xlf").write_text(XLIFF, "utf-8")
    page = open_page(review(path))
    press(page, "e")
    box = page.get_by_label("Your correction")
    assert box.input_value() == "Seite <x2/> von <x1/>"
    assert "<x1/> is {0}." in page.inner_text(".legend")
    box.fill("Seite <x1/>")
    assert "lacks <x2/>" in page.inner_text(".fault")
    box.fill("Seite <x1/> von <x2/>")
    page.locator(".segment").nth(1).get_by_role("button", name="Good").click()
    assert page.inner_text(".edit") == "Seite {0} von {1}"
    first, second = saved(page, tmp_path / "v.tsv")
    assert (first.id, first.source, first.edit) == (
        "pages",
        "Page <x1/> of <x2/>",
        "Seite <x1/> von <x2/>",
    )
    assert second.verdict == "good"


def test_a_list_of_what_is_left_skips_nothing(open_page, tmp_path):
    page = open_page(review(table(tmp_path / "job.tsv", ["Satz"] * 120)))
    page.select_option("#judged", "Not judged")
    press(page, "g " * 52)
    assert page.inner_text(".current .source") == "Sentence 52"
    assert page.locator(".current").evaluate(IN_VIEW)
    assert page.locator("#around bdi").all_inner_texts() == ["Sentence 51", "Sentence 53"]


def test_a_browser_that_keeps_nothing_says_so(browser, tmp_path):
    with browser.new_context() as context:
        context.add_init_script("Storage.prototype.setItem = () => { throw new Error('Full'); }")
        page = context.new_page()
        page.goto(review(table(tmp_path / "job.tsv", ["eins", "zwei"])).as_uri())
        press(page, "b")
        assert "cannot keep your work" in page.get_by_role("alert").inner_text()
        assert saved(page, tmp_path / "v.tsv")[0].verdict == "bad"


def test_a_sample_shows_no_score_and_fits_a_phone(open_page, tmp_path):
    text = "source\ttranslation\tsystem\tgauge\tnotes\n"
    text += "".join(f"Gate {n}\tTor {n}\tEngineX\t12.345\tgauge is low\n" for n in range(9))
    (tmp_path / "job.tsv").write_text(text)
    mtgauge.sample(tmp_path / "job.tsv", pair="en-de", n=5, output=(path := tmp_path / "s.html"))
    assert not [word for word in ("12.345", "EngineX", "is low") if word in path.read_text("utf-8")]
    page = open_page(path)
    page.set_viewport_size(PHONE)
    assert page.locator(".segment").count() == 5 and not page.locator(".score, .reasons").count()
    assert not page.locator("html").evaluate(CUT_OFF)
    number = int(page.inner_text(".current .source").split()[1])
    assert f"Gate {number + 1 if number < 8 else 7}" in page.inner_text("#around")


def test_a_large_page_is_quick(open_page, tmp_path):
    page = open_page(write_page(tmp_path, 5000))
    # A busy machine stretches wall time, but not the time that the page's thread spends.
    measured = measure(page, verdicts=55)
    assert measured["open, CPU"] < 1000
    assert measured["median verdict, CPU"] < 50
    page.reload()
    assert page.inner_text("#progress").startswith("55 of 5,000 judged")
