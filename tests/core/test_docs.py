"""The guides run from top to bottom, every other command in the docs parses, and links hold.

In a guide, each `sh` and `python` block runs, in order and in one folder. On any other page, the
commands that read `examples/` and need no service run too. A command must exit with 0, unless a
comment on its line says `# exits with N`. Python that cannot run here goes in a `py` block.
"""

import csv
import re
import shlex
import shutil
from pathlib import Path

import pytest

import mtgauge
from mtgauge.cli.main import application
from mtgauge.triaging.policy import Policy
from tests.report.conftest import browser, open_page  # noqa: F401

ROOT = Path(__file__).parent.parent.parent
PAGES = [
    *sorted(ROOT.glob("*.md")),
    ROOT / "examples/README.md",
    *sorted(ROOT.glob("docs/**/*.md")),
]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NEEDS_A_SERVICE = re.compile(r"openai:|hf:|--ray")


def name(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page):
    return BLOCK.findall(page.read_text("utf-8").replace("\\\n", " "))


def words(line):
    """Return the words of a shell line, up to any pipe, redirection or comment."""
    return shlex.split(re.split(r" [|>&]", line)[0], comments=True)


def run_command(cli, line):
    program, *arguments = words(line)
    assert program == "mtgauge"
    ran = cli(*arguments)
    expected = re.search(r"# exits with (\d)", line)
    assert ran.status == (int(expected[1]) if expected else 0), f"{line}\n{ran.err}"


@pytest.fixture
def in_a_clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def follow(cli, in_a_clone, monkeypatch):
    """Runs a guide as its reader would, and stays in the folder where the guide ends."""

    def follow(guide, after=lambda line: None):
        namespace = {}
        for kind, code in blocks(guide):
            if kind == "python":
                exec(code, namespace)
            elif kind == "sh":
                for line in code.splitlines():
                    if line.startswith("cd "):
                        monkeypatch.chdir(words(line)[1])
                    else:
                        run_command(cli, line)
                        after(line)

    return follow


def review_as_a_linguist(page, known, file):
    """Judge each listed segment by keyboard, as `known` does, and return the corrections."""
    corrections, last = {}, None
    while (row := page.inner_text(".current .place")) != last:
        last, shown = row, page.inner_text(".current .source")
        answer = known[source := re.sub(r"</?g 1>", "", shown)]
        if answer["verdict"] == "good" or "sample" in file:
            page.keyboard.press(answer["verdict"][0])
            continue
        corrections[source] = edit = answer["post_edit"]
        for key in ("e", "ControlOrMeta+a"):
            page.keyboard.press(key)
        page.keyboard.insert_text(edit if shown == source else f"<g1>{edit}</g1>")
        page.keyboard.press("Enter")
    page.reload()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save verdicts").click()
    assert download.value.suggested_filename == file
    download.value.save_as(file)
    return corrections


def test_the_localisation_guide_goes_from_a_folder_to_the_files_handed_back(follow, open_page):  # noqa: F811
    with (ROOT / "examples/localisation/reviewed.tsv").open(encoding="utf-8") as file:
        known = {row["source"]: row for row in csv.DictReader(file, delimiter="\t")}
    corrections = {}

    def linguist(line):
        if "-o review.html" in line:
            page = open_page(Path("review.html").absolute())
            page.select_option("#status", "Review")
            corrections.update(review_as_a_linguist(page, known, "verdicts.tsv"))
        elif "-o sample.html" in line:
            page = open_page(Path("sample.html").absolute())
            review_as_a_linguist(page, known, "sample-verdicts.tsv")

    follow(ROOT / "docs/guides/localisation.md", linguist)
    before, after = mtgauge.read("mt"), mtgauge.read("final")
    changed = {
        b.source: b for a, b in zip(before, after, strict=True) if a.translation != b.translation
    }
    assert {source: one.translation for source, one in changed.items()} == corrections
    # The checks alone flag a segment of each file, whatever the model's scores.
    assert {Path(one.file).name for one in changed.values()} == {
        "help.po",
        "website.xlf",
        "de.json",
    }
    assert Path("final/website.xlf").read_text("utf-8").count('state="signed-off"') == 40
    assert "#, fuzzy" in Path("triaged/help.po").read_text("utf-8")
    assert "#, fuzzy" not in Path("final/help.po").read_text("utf-8")
    (calibration,) = Policy.load("policy.json").pairs.values()
    assert (calibration.labels, calibration.bad) == (100, 20)
    triaged = Path("triaged.xlf").read_text("utf-8")
    assert '<target state="needs-review-translation">Das Nachtschiff' in triaged


def test_the_research_guide_gives_the_table_that_it_shows(follow):
    guide = ROOT / "docs/guides/research.md"
    follow(guide)
    scores = re.findall(r"([\d.]+)}? \$\\pm\$ ([\d.]+)", Path("table.tex").read_text("utf-8"))
    assert len(scores) == 4
    for score, margin in scores:
        assert f"{score} ± {margin}" in guide.read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_commands(page, cli, in_a_clone):
    code = "".join(code for _, code in blocks(page))
    lines = re.findall(r"^(?:\$ )?(mtgauge [a-z]+ .*)", code, re.MULTILINE)
    inline = re.findall(r"`(mtgauge [a-z]+ [^`]+ [^`]*)`", page.read_text("utf-8"))
    for line in lines + inline:
        arguments = words(line)[1:]
        command, *_ = application().parse_args(arguments, exit_on_error=False)
        assert command.__name__ == arguments[0]
        if "examples/" in line and not NEEDS_A_SERVICE.search(line):
            run_command(cli, line)


@pytest.mark.parametrize("page", [ROOT / "README.md", ROOT / "docs/python.md"], ids=name)
def test_python_examples(page, in_a_clone, capsys):
    exec("\n".join(code for kind, code in blocks(page) if kind == "python"), {})
    assert capsys.readouterr().out


def links(page):
    """Return the file and the anchor of each link within the repository."""
    targets = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    return [(page.parent / path if path else page, anchor) for path, anchor in targets]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links():
    broken = [
        (name(page), target.name, anchor)
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {target for target, _ in links(ROOT / "README.md")}
    assert [name(page) for page in ROOT.glob("docs/**/*.md") if page not in listed] == []
