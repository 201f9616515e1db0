"""The guides run from top to bottom, every other command in the docs parses, and links hold.

In a guide, each `sh` and `python` block runs, in order and in one folder. On any other page, the
commands that read `examples/` and need no service run too. A command must exit with 0, unless a
comment on its line says `# exits with N`. Python that cannot run here goes in a `py` block.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from mtgauge.cli.main import application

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

    def follow(guide):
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

    return follow


def test_the_localisation_guide_accepts_some_segments_and_holds_back_others(follow):
    follow(ROOT / "docs/guides/localisation.md")
    triaged = Path("triaged.xlf").read_text("utf-8")
    assert '<target state="signed-off">' in triaged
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
