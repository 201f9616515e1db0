import json
import shutil
import subprocess
from pathlib import Path

import pytest

import mtgauge

ROOT = Path(__file__).parent.parent.parent


class Project:
    """The working folder, as a project whose files a test writes."""

    def write(self, files):
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else json.dumps(content, indent=1)
            Path(name).write_text(text, "utf-8")

    def edit(self, name, old, new):
        text = Path(name).read_text("utf-8")
        assert old in text
        Path(name).write_text(text.replace(old, new), "utf-8")

    def git(self, *arguments):
        identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)

    def commit(self):
        if not Path(".git").exists():
            self.git("init", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "--no-gpg-sign", "--no-verify", "-m", "Change")

    def findings(self, *paths, **options):
        return [(one.file, one.line, one.check) for one in mtgauge.check(paths, **options)]

    @staticmethod
    def po(*entries, language="de"):
        """The first entry's msgid stands on line 4, and each takes three lines."""
        body = (f'\nmsgid "{source}"\nmsgstr "{target}"\n' for source, target in entries)
        return f'msgid ""\nmsgstr "Language: {language}\\n"\n' + "".join(body)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project()


@pytest.fixture
def app(project):
    """A copy of the example, without its one finding."""
    shutil.copytree(ROOT / "examples/app", ".", dirs_exist_ok=True)
    project.edit("web/locales/ja.json", '"title"', '"luggage": "手荷物は20 kgまでです。", "title"')
    return project
