"""The page, in Chromium."""

import pytest

from tests.server.conftest import TOKEN

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)
DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  const event = new DragEvent("drop", { dataTransfer, bubbles: true });
  document.querySelector("#drop").dispatchEvent(event);
}"""


@pytest.fixture
def visit(browser):
    """A script error, a dialog or a request to anywhere else fails the test."""
    context, faults = browser.new_context(), []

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
    page.get_by_label("Source").fill("It costs 18 euros.")
    page.get_by_label("Translation").fill(hostile)
    page.get_by_role("button", name="Score", exact=True).click()
    expect(review.locator(".translation")).to_have_text(hostile)
    expect(review.locator(".reasons")).to_contain_text("number")

    page.get_by_label("Accept from score").fill("101")
    page.evaluate(DROP, ["ferry.tsv", example.read_text("utf-8")])
    expect(review.locator("h1")).to_have_text("Review of ferry.tsv")
    expect(review.locator(".verdict .tag")).to_have_text(["Review"] * 10)
    with page.expect_download() as download:
        page.get_by_text("Save this review").click()
    assert "Review of ferry.tsv" in download.value.path().read_text("utf-8")

    page.evaluate(DROP, ["<b>notes.txt", "No table at all"])
    expect(page.get_by_role("status")).to_contain_text("<b>notes.txt has no source")
    expect(page.locator("#review")).to_be_hidden()


def test_a_chosen_file_with_a_token(locked, visit, example):
    page, review = visit(locked)
    page.get_by_label("Choose a file").set_input_files(example)
    expect(page.get_by_role("status")).to_contain_text("token")
    page.get_by_label("Token").fill(TOKEN)
    page.get_by_label("Choose a file").set_input_files(example)
    expect(review.locator(".segment")).to_have_count(10)
    expect(review.locator(".reasons", has_text="wrong-language")).not_to_have_count(0)
