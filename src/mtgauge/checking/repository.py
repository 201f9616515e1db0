"""A project's files as git sees them: which are not ignored, and what they were at a commit."""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mtgauge.core.errors import InputError, option

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

OTHERS = {"node_modules", "bower_components", "site-packages", "vendor", "Pods", "Carthage"}
"""Folders of other projects' code. They are passed over, as hidden folders are."""


def _git(folder: Path, *arguments: str) -> bytes | None:
    """Return what git prints, or None if it fails or is not installed."""
    # A hook is given these as paths from the top folder, which would mislead git in any other.
    environment = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_INDEX_FILE")}
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env=environment
        )
    except FileNotFoundError:
        return None
    return None if done.returncode else done.stdout


def _names(listing: bytes | None) -> list[str]:
    return os.fsdecode(listing or b"").split("\0")[:-1]


def top_folder(folder: Path) -> Path | None:
    """Return the top of the repository that a folder is in."""
    return next((one for one in (folder, *folder.parents) if (one / ".git").exists()), None)


def files_in(folder: Path) -> Iterator[str]:
    """Yield the absolute path of each file in a folder that git does not ignore.

    A folder that is itself ignored was named on purpose, so its files count.
    """
    names = _names(_git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
    start = folder.as_posix().rstrip("/")
    for name in names or _walk(folder):
        if not any(map(_is_passed_over, name.split("/")[:-1])):
            yield f"{start}/{name}"


def _is_passed_over(folder: str) -> bool:
    return folder in OTHERS or folder.startswith(".")


def _walk(
    folder: Path, above: str = "", rules: "dict[str, GitIgnoreSpec] | None" = None
) -> Iterator[str]:
    """Do as git would outside a repository. `rules` has each .gitignore so far, by its folder."""
    rules = dict(rules or {})
    if (path := folder / ".gitignore").is_file():
        from pathspec import GitIgnoreSpec

        lines = path.read_text("utf-8-sig", "replace").splitlines()
        rules[above] = GitIgnoreSpec.from_lines(lines)
    _, folders, files = next(os.walk(folder), ("", [], []))
    for name in [*files, *(f"{name}/" for name in folders if not _is_passed_over(name))]:
        path_below = above + name
        verdicts = [spec.check_file(path_below[len(at) :]).include for at, spec in rules.items()]
        if next((verdict for verdict in reversed(verdicts) if verdict is not None), False):
            continue
        if not name.endswith("/"):
            yield path_below
        elif not (folder / name).is_symlink():
            yield from _walk(folder / name, path_below, rules)


@dataclass(frozen=True)
class Changes:
    """How the files on disk differ from an earlier commit."""

    top: Path
    commit: str
    earlier_names: dict[str, str | None]
    """It maps each changed file's absolute path to its name in the commit, or None if it is new."""
    tracked: frozenset[str]

    @staticmethod
    def since(reference: str, folder: Path) -> "Changes":
        """Compare with the commit at which this branch left `reference`, as a pull request does."""
        top = top_folder(folder)
        if not top or (listing := _git(top, "ls-files", "-z")) is None:
            raise InputError(
                f"{option('since')} needs git and a repository that git will open, "
                f"and `git status` fails in {folder}."
            )

        def commit_of(*arguments: str) -> str:
            return (_git(top, *arguments) or b"").decode().strip()

        verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
        if not (commit := commit_of(*verify, f"{reference}^{{commit}}")):
            if reference == "HEAD":  # Before the first commit, everything is new.
                return Changes(top, "", {}, frozenset())
            raise InputError(
                f"git knows no commit '{reference}'. In a shallow clone, fetch it first: "
                "GitHub's checkout needs fetch-depth: 0."
            )
        commit = commit_of("merge-base", commit, "HEAD") or commit
        difference = _git(top, "diff", "-z", "--name-status", "--find-renames", commit, "--")
        if difference is None:
            raise InputError(f"git cannot compare {top} with '{reference}'.")
        fields, earlier_names = iter(_names(difference)), {}
        for status in fields:
            old = next(fields)
            new = next(fields) if status[0] in "RC" else old
            earlier_names[(top / new).as_posix()] = None if status == "A" else old
        start = top.as_posix().rstrip("/")
        return Changes(
            top, commit, earlier_names, frozenset(f"{start}/{n}" for n in _names(listing))
        )

    def has_changed(self, path: str) -> bool:
        return path in self.earlier_names or path not in self.tracked

    def earlier(self, path: str) -> bytes | None:
        """Return what a changed file held in the commit, or None if it is new."""
        name = self.earlier_names.get(path)
        return _git(self.top, "cat-file", "blob", f"{self.commit}:{name}") if name else None
