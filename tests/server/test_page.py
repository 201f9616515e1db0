"""The page, in Chromium."""

import json
import re

import pytest

from tests.report.firefox import until
from tests.report.sight import IN_VIEW, LAPTOP, PHONE
from tests.server.conftest import TOKEN
from tests.server.running import Running

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)
DROP = """(target, [name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
  return !target.dispatchEvent(event);
}"""


@pytest.fixture
def visit(browser):
    """A script error, a dialog or a request to anywhere else fails the test."""
    context, faults = browser.new_context(viewport=LAPTOP), []

    def open_server(server):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: server.url in sent.url or faults.append(sent.url))
        page.goto(server.url)
        return page, page.frame_locator("#review")

    yield open_server
    context.close()
    assert not faults


def test_a_pasted_pair_and_a_dropped_file(server, visit, example):
    page, review = visit(server)
    hostile = 'Es kostet 80 Euro. </script><img src=x onerror="alert(1)">'
    page.get_by_label("Source", exact=True).fill("It costs 18 euros.")
    page.get_by_label("Translation", exact=True).fill(hostile)
    page.get_by_role("button", name="Score", exact=True).click()
    expect(review.locator(".translation")).to_have_text(hostile)
    expect(review.locator(".reasons")).to_contain_text("number")

    page.get_by_label("Accept from score").fill("101")
    page.locator("#drop").evaluate(DROP, ["ferry.tsv", example.read_text("utf-8")])
    expect(review.locator("h1")).to_have_text("Review of ferry.tsv")
    expect(review.locator(".verdict .tag")).to_have_text(["Review"] * 10)
    with page.expect_download() as download:
        page.get_by_text("Save this review").click()
    assert "Review of ferry.tsv" in download.value.path().read_text("utf-8")

    page.locator("#drop").evaluate(DROP, ["<b>notes.txt", "No table at all"])
    expect(page.get_by_role("status")).to_contain_text("<b>notes.txt has no source")
    assert page.get_by_role("status").evaluate(IN_VIEW)
    expect(review.locator("h1")).to_be_in_viewport()


def test_a_chosen_file_with_a_token(locked, visit, example):
    page, review = visit(locked)
    page.get_by_label("Choose a file").set_input_files(example)
    expect(page.get_by_role("status")).to_have_text("Enter this server's token.")
    for wrong in ("not-the-token", "пароль"):
        page.get_by_label("Token").fill(wrong)
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_have_text("That is not this server's token.")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(review.locator(".segment")).to_have_count(10)
    expect(review.locator(".reasons", has_text="wrong-language")).not_to_have_count(0)


def choose(page, name, content):
    file = {"name": name, "mimeType": "text/plain", "buffer": content}
    page.get_by_label("Choose a file").set_input_files(file)


@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_each_review_is_drawn_in_view(locked, visit, example, screen):
    page, review = visit(locked)
    page.set_viewport_size(screen)
    page.get_by_label("Token").fill(TOKEN)
    for name in ("first.tsv", "second.tsv", "third.tsv"):
        if name == "third.tsv":
            assert review.locator("h1").evaluate(DROP, [name, example.read_text("utf-8")])
        else:
            choose(page, name, example.read_bytes())
        expect(review.locator("h1")).to_have_text(f"Review of {name}")
        expect(review.locator(".score").first).to_be_in_viewport(ratio=1)
        assert page.locator("#review").evaluate(IN_VIEW)
    review.get_by_role("searchbox").fill("no such words")
    expect(review.get_by_text("No segment matches.")).to_be_visible()


def test_a_message_names_a_control_and_the_file_comes_back(locked, visit):
    page, review = visit(locked)
    page.get_by_label("Token").fill(TOKEN)
    choose(page, "job.csv", "Englisch;translation;reference\nFerry;Fähre;Fähre\n".encode("cp1252"))
    expect(page.get_by_role("status")).to_contain_text("“Encoding”")
    assert "--" not in page.get_by_role("status").inner_text()
    expect(page.get_by_label("Encoding")).to_be_focused()
    page.keyboard.type("cp1252")
    page.get_by_label("Source column").fill("Englisch")
    page.keyboard.press("Enter")
    expect(review.locator(".source")).to_have_text("Ferry")
    with page.expect_download() as download:
        page.get_by_text("Save the file with its results").click()
    assert download.value.suggested_filename == "job.scored.csv"
    header, row = download.value.path().read_bytes().splitlines()
    assert b"reference;chrf" in header and b";accept" in row

    choose(page, "next.csv", "translation,reference\nFähre,Fähre\n".encode())
    expect(review.locator("h1")).to_have_text("Review of next.csv")
    expect(review.locator(".translation")).to_have_text("Fähre")


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        (
            "job.po",
            'msgid ""\nmsgstr "Language: de\\n"\n\nmsgid "%d ships"\nmsgstr "%d Fähren"\n',
            "",
        ),
        ("job.csv", "source;translation\r\n%d ships;%d Fähren\r\n", "cp1252"),
    ],
)
def test_edits_outlast_a_reload_and_come_back_in_the_file(server, visit, name, content, encoding):
    def saved(button):
        with page.expect_download() as download:
            button.click()
        return download.value.suggested_filename, download.value.path().read_bytes()

    def edit(text):
        review.get_by_role("button", name="Edit").click()
        review.get_by_label("Your correction").fill(text)
        page.keyboard.press("Enter")

    page, review = visit(server)
    page.get_by_text("How to read a file").click()
    page.get_by_label("Encoding").fill(encoding)
    choose(page, name, content.encode(encoding or "utf-8"))
    hand_back = page.get_by_role("button", name="Save the file with your edits")
    expect(review.locator(".current")).to_be_focused()
    page.keyboard.press("b")
    expect(review.locator("#progress")).to_contain_text("1 of 1 judged")
    edit("Schiffe")
    saved(hand_back)
    expect(page.get_by_role("status")).to_contain_text("lacks %d")
    edit("%d große Schiffe")
    until(lambda: "große" in page.evaluate("JSON.stringify(localStorage)"))
    page.reload()
    expect(review.locator(".edit")).to_have_text("%d große Schiffe")
    returned, file = saved(hand_back)
    assert returned == name.replace(".", ".reviewed.")
    assert re.search('(msgstr "|ships;)%d große Schiffe', file.decode(encoding or "utf-8"))
    returned, file = saved(review.get_by_role("button", name="Save verdicts"))
    assert returned == "verdicts.tsv" and '"bad"\t"%d große Schiffe"' in file.decode()


def test_warnings_are_shown_and_a_stopped_server_is_named(visit):
    table = ("translation\treference\n" + "Es geht .\tEs geht .\n" * 120).encode()
    with Running("-m", "bleu") as server:
        page, review = visit(server)
        choose(page, "tokens.tsv", table)
        expect(review.get_by_label("Warnings")).to_be_in_viewport()
        answer = server.post("/v1/file?format=tsv", content=table)
        (warning,) = json.loads(answer.headers["Mtgauge-Warnings"])
        expect(review.get_by_label("Warnings")).to_contain_text(warning[:30])
    page.get_by_role("button", name="Score again").click()
    expect(page.get_by_role("status")).to_contain_text("The server does not answer.")
    expect(review.locator("h1")).to_be_visible()


def test_progress_is_shown_and_cancel_ends_the_work(judged, visit):
    server = judged("-m", "judge")
    page, _ = visit(server)
    server.free.clear()
    rows = "".join(f"The ship {n} sails.\tSchiff {n} fährt.\n" for n in range(200))
    choose(page, "ships.tsv", f"source\ttranslation\n{rows}".encode())
    expect(page.get_by_role("status")).to_contain_text("0 of 200 segments")
    expect(page.get_by_role("progressbar")).to_be_in_viewport()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("progressbar")).to_be_hidden()
    server.get("/health")
    server.free.set()
    server.wait_for('mtgauge_requests_total{path="/v1/file",status="499"}', 1)
    assert len(server.llm.requests) < 200
