"""Every command in the docs parses, every example that needs no service runs, and links hold."""

import re
import shlex
from pathlib import Path

import pytest

from mtgauge.cli.main import application

ROOT = Path(__file__).parent.parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def commands(page):
    text = page.read_text("utf-8").replace("\\\n", " ")
    code = "".join(block for _, block in BLOCK.findall(text))
    lines = re.findall(r"^(?:\$ )?mtgauge ([a-z]+ .*)", code, re.MULTILINE)
    inline = re.findall(r"`mtgauge ([a-z]+ -[^`]* [^`]*)`", text)
    return [shlex.split(re.split(r" [|>&]", line)[0], comments=True) for line in lines + inline]


def is_self_contained(arguments):
    joined = " ".join(arguments)
    return "examples/" in joined and not re.search(r"openai:|hf:|--ray|--policy", joined)


@pytest.fixture
def in_a_clone(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands(page, cli, in_a_clone):
    for arguments in commands(page):
        command, *_ = application().parse_args(arguments, exit_on_error=False)
        assert command.__name__ == arguments[0]
        if is_self_contained(arguments):
            ran = cli(*arguments)
            assert ran.status == 0, ran.err


@pytest.mark.parametrize("name", ["README.md", "docs/score.md", "docs/python.md"])
def test_python_examples(name, in_a_clone, capsys):
    blocks = [
        code for kind, code in BLOCK.findall((ROOT / name).read_text("utf-8")) if kind == "python"
    ]
    exec("\n".join(blocks), {})
    assert capsys.readouterr().out


def test_links():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []
