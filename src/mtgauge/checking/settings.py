"""A project's settings for `check`, from mtgauge.toml or from `[tool.mtgauge]` in pyproject.toml.

They cannot name a model, since a pull request could then send the text and a key anywhere.
"""

import re
import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, get_args

import webencodings

from mtgauge.checking.findings import Finding
from mtgauge.checking.options import FILE_CHECKS, ProjectOptions
from mtgauge.checking.repository import top_folder
from mtgauge.checks.options import CheckOptions
from mtgauge.checks.rules import CHECKS, SKIPPABLE
from mtgauge.core.errors import InputError
from mtgauge.core.languages import language_of, standard_tag
from mtgauge.core.segments import Severity
from mtgauge.formats.layouts import LANGUAGE, Layout, wildcards

CHECK_NAMES = (
    *(name for check in CHECKS for name in check.flags),
    *(*SKIPPABLE, *FILE_CHECKS),
    *("glossary", "pattern", "forbidden", "unreadable", "low-score", "unscored"),
)


@dataclass(frozen=True)
class Ignore:
    """A finding is dropped if it fits one of the values of each list that has any."""

    file: tuple[str, ...] = ()
    language: tuple[str, ...] = ()
    key: tuple[str, ...] = ()
    check: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Settings:
    folder: Path
    """The patterns of paths begin here."""
    path: Path | None = None
    source_language: str = "en"
    encoding: str | None = None
    layouts: Sequence[Layout] = ()
    exclude: tuple[str, ...] = ()
    glossary: str | None = None
    glossary_encoding: str | None = None
    patterns: Sequence[str] = ()
    forbidden: Mapping[str, Sequence[str]] = field(default_factory=dict)
    skip_check: Sequence[str] = ()
    severity: Mapping[str, Severity] = field(default_factory=dict)
    ignore: Sequence[Ignore] = ()

    @property
    def check_options(self) -> CheckOptions:
        return CheckOptions(
            glossary=self.glossary,
            glossary_encoding=self.glossary_encoding or self.encoding,
            skip_check=[name for name in self.skip_check if name not in FILE_CHECKS],
        )

    def excludes(self, path: str) -> bool:
        return self._fits(path, self.exclude)

    def _fits(self, path: str, patterns: tuple[str, ...]) -> bool:
        start = self.folder.as_posix().rstrip("/") + "/"
        return bool(patterns) and _path_matcher(patterns)(path.removeprefix(start))

    def applied(self, finding: Finding, path: str, language: str | None) -> Finding | None:
        """Return a finding of the file at `path` with its severity, or None if it is ignored."""
        if finding.check in self.skip_check:
            return None
        tags = {language, language and language_of(language)}
        for rule in self.ignore:
            if (
                (not rule.check or finding.check in rule.check)
                and (not rule.language or not tags.isdisjoint(rule.language))
                and (not rule.key or _key_matcher(rule.key)(finding.key))
                and (not rule.file or self._fits(path, rule.file))
            ):
                return None
        severity = self.severity.get(finding.check)
        return finding._replace(severity=severity) if severity else finding


@cache
def _path_matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns).match_file


@cache
def _key_matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    """Only `*` is a wildcard, since keys hold brackets and question marks."""
    choices = (".*".join(map(re.escape, pattern.split("*"))) for pattern in patterns)
    return re.compile("|".join(choices), re.DOTALL).fullmatch


def load_settings(folder: Path, options: ProjectOptions) -> Settings:
    """Read the settings nearest to a folder in its repository, and lay the options over them."""
    if options.config:
        settings = _read(path := Path(options.config).resolve())
        if not settings:
            raise InputError(f"{path} has no [tool.mtgauge].")
    else:
        folders = [folder, *folder.parents]
        folders = folders[: folders.index(top_folder(folder) or folders[-1]) + 1]
        paths = (one / name for one in folders for name in ("mtgauge.toml", "pyproject.toml"))
        settings = next(filter(None, map(_read, filter(Path.is_file, paths))), None)
    settings = settings or Settings(folder=folder)
    skipped = _choices(sorted(options.skipped), "The checks to skip", (*SKIPPABLE, *FILE_CHECKS))
    if (encoding := options.encoding or settings.encoding) and not webencodings.lookup(encoding):
        raise InputError(f"'{encoding}' is not a known encoding. Try cp1252, gbk or shift_jis.")
    return replace(
        settings,
        source_language=_tag(options.source_language or settings.source_language),
        encoding=encoding,
        glossary=str(Path(options.glossary).absolute()) if options.glossary else settings.glossary,
        glossary_encoding=options.glossary_encoding or settings.glossary_encoding,
        skip_check=[*settings.skip_check, *skipped],
    )


def _read(path: Path) -> Settings | None:
    """Return a file's settings, or None for a pyproject.toml that has none."""
    is_shared = path.name == "pyproject.toml"
    try:
        if is_shared and b"mtgauge" not in path.read_bytes():
            return None  # Its faults are not ours to report.
        document = tomllib.loads(path.read_text("utf-8-sig"))
        tools = document.get("tool")
        table = tools.get("mtgauge") if isinstance(tools, dict) else None
        if table is None and is_shared:
            return None
        return _settings(document if table is None else table, path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be.") from error
    except ValueError as error:
        ending = "" if isinstance(error, InputError) else "."
        raise InputError(f"{path}: {error}{ending}") from error


def _settings(table: object, path: Path) -> Settings:
    readers: dict[str, Callable[[Any, str], Any]] = {
        "source-language": lambda value, name: _tag(_text(value, name)),
        "encoding": _text,
        "layouts": lambda value, name: [_layout(one, path.parent) for one in _tables(value, name)],
        "exclude": _paths,
        "glossary": lambda value, name: str(path.parent / _text(value, name)),
        "glossary-encoding": _text,
        "patterns": _texts,
        "forbidden": _forbidden,
        "skip-check": lambda value, name: _choices(value, name, (*SKIPPABLE, *FILE_CHECKS)),
        "severity": _severities,
        "ignore": lambda value, name: [_ignore(one) for one in _tables(value, name)],
    }
    given = _table(table, "The settings", readers)
    values = {name.replace("-", "_"): readers[name](value, name) for name, value in given.items()}
    return Settings(folder=path.parent, path=path, **values)


def _layout(value: object, folder: Path) -> Layout:
    table = _table(value, "[[layouts]]", ("translations", "source"))
    patterns = {name: _text(text, name).removeprefix("./") for name, text in table.items()}
    translations, source = patterns.get("translations", ""), patterns.get("source")
    if LANGUAGE not in translations:
        raise InputError('A layout needs a pattern such as translations = "text/{language}.json".')
    if source and (LANGUAGE in source or wildcards(source) != wildcards(translations)):
        raise InputError(
            f"The source {source} must have the same wildcards as {translations}, "
            "but for {language}."
        )
    return Layout(translations, source, folder.as_posix().rstrip("/") + "/")


def _forbidden(value: object, name: str) -> dict[str, tuple[str, ...]]:
    table = value if isinstance(value, dict) else {"*": value}
    return {tag: _texts(words, name) for tag, words in table.items()}


def _severities(value: object, name: str) -> dict[str, str]:
    table = _table(value, f"[{name}]", CHECK_NAMES)
    _choices([_text(one, name) for one in table.values()], name, get_args(Severity))
    return table


def _ignore(value: object) -> Ignore:
    table = _table(value, "[[ignore]]", ("file", "language", "key", "check"))
    rule = Ignore(
        _paths(table.get("file", []), "file"),
        tuple(map(_tag, _texts(table.get("language", []), "language"))),
        _texts(table.get("key", []), "key"),
        _choices(table.get("check", []), "check", CHECK_NAMES),
    )
    if rule == Ignore():
        raise InputError("An [[ignore]] needs a file, language, key or check, or it hides all.")
    return rule


def _text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{name} takes text in quotation marks, not {value!r}.")
    return value


def _texts(value: object, name: str) -> tuple[str, ...]:
    """One text stands for a list of one."""
    return tuple(_text(one, name) for one in (value if isinstance(value, list) else [value]))


def _paths(value: object, name: str) -> tuple[str, ...]:
    if patterns := _texts(value, name):
        _path_matcher(patterns)
    return patterns


def _tag(text: str) -> str:
    if not (tag := standard_tag(text)):
        raise InputError(f"'{text}' is no language. Write it as de or pt-BR.")
    return tag


def _choices(value: object, name: str, known: Collection[str]) -> tuple[str, ...]:
    texts = _texts(value, name)
    for text in (text for text in texts if text not in known):
        near = get_close_matches(text, list(known), 1)
        advice = f"Did you mean '{near[0]}'?" if near else f"Use {', '.join(sorted({*known}))}."
        raise InputError(f"{name} cannot have '{text}'. {advice}")
    return texts


def _table(value: object, name: str, known: Collection[str]) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{name} must be a table of names and values, not {value!r}.")
    _choices(list(value), name, known)
    return value


def _tables(value: object, name: str) -> list[object]:
    if not isinstance(value, list):
        raise InputError(f"{name} is a list of tables, so write [[{name}]] above each.")
    return value
