"""Where projects keep their translations: which file is in which language, and has which source.

A layout is a pattern of paths. A new one is a row of `LAYOUTS`.
"""

import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path, PurePath
from typing import NamedTuple

from mtgauge.core.files import PathLike
from mtgauge.core.languages import best_tags, language_of, same_language, standard_tag
from mtgauge.formats.registry import FORMATS, LOCALISATION

# The language of a file that is named by itself.

NAME = r"[a-z]{2,3}(?:[-_+][A-Za-z]{4})?(?:[-_+](?:[A-Za-z]{2}|\d{3}))?(?:@[a-z]+)?"
WHOLE_NAME = re.compile(NAME)
NAME_END = re.compile(rf"(?<![^._-])(?=({NAME})$)")
ANDROID = re.compile(r"values-(?:b\+([\w+]+)|([a-z]{2,3})(?:-r([A-Z]{2}))?)(?:-.*)?")
FOLDERS = 3
"""How far above a file its language's folder may be."""


def language_in(path: PathLike, other: PathLike | None = None) -> str | None:
    """Return the language of `de.json`, `app_pt_BR.arb`, `values-de/…` or `locales/de/…`.

    What the path shares with the `other` language's is no language, as `id` in `de/id.json`.
    """
    shared = set() if other is None else set(_languages_in(other))
    return next((tag for tag in _languages_in(path) if tag not in shared), None)


def _languages_in(path: PathLike) -> Iterator[str]:
    file = PurePath(str(path).removesuffix(".gz"))
    if android := ANDROID.fullmatch(file.parent.name):
        names = ["-".join(filter(None, android.groups()))]
    elif file.parent.suffix == ".lproj":
        names = [file.parent.stem]
    else:
        names = [match[1] for match in NAME_END.finditer(file.stem)]
        names += filter(WHOLE_NAME.fullmatch, reversed(file.parent.parts[-FOLDERS:]))
    return filter(None, map(known_language, names))


@lru_cache(maxsize=1024)
def known_language(name: str) -> str | None:
    """Return a name's standard tag, if CLDR has its language. Most short words are some code."""
    tag = standard_tag(name.replace("+", "-")) if WHOLE_NAME.fullmatch(name) else None
    if not tag or language_of(tag) not in _locales():
        return None
    # An old code such as iw counts, but not an old one of three letters: src is one for Sardinian.
    return tag if tag[:3] == name[:3] or not name[2:3].isalpha() else None


@cache
def _locales() -> frozenset[str]:
    """Babel's own `exists` goes through all of these for each name that is none of them."""
    from babel import localedata

    return frozenset(localedata.locale_identifiers())


# The files of a whole project, which tell each other's languages and sources.

LANGUAGE = "{language}"
WILDCARD = re.compile(r"(\*\*/|\*|\{[^{}]*\})")
TAG = re.compile(
    r"""(?<![^\W_]) (?=( b\+[a-z]{2,3} (?:\+[^\W_]+)*
        | [a-z]{2,3} (?:[-_](?:[A-Z][a-z]{3}|han[st]|latn|cyrl|arab))?
          (?:[-_](?:r?[A-Z]{2}|CH[ST]|[a-z]{2}|\d{3}))? (?:@[A-Za-z]+|[-_]valencia)?
        ) (?![^\W_]))""",
    re.VERBOSE,
)
"""It matches what may be a language in a path: de, pt_BR, zh-Hans, sr@latin, pt-rBR, b+sr+Latn."""
MARK = "\0"
"""It stands for the language while a path is matched, since no path can hold it."""


@dataclass(frozen=True)
class Layout:
    """Patterns of absolute paths, with `*`, `**/`, `{one,other}` and `{language}`.

    The source is the file that `source` names with the same text for each wildcard. Where there is
    none, it is the one of the `translations` that is in the source language.
    """

    translations: str
    source: str | None = None
    folder: str = ""
    """The patterns begin here, with a slash. Only a project's own layouts have a folder."""

    def match(self, path: str, pattern: str) -> tuple[str, ...] | None:
        """Return what each wildcard of one of the patterns stands for in a path."""
        match = path.startswith(self.folder) and _regex(pattern).fullmatch(path, len(self.folder))
        return match.groups() if match else None

    def parts(self, pattern: str, texts: Sequence[str]) -> list[str]:
        """Fill in a pattern's wildcards, and return the path's parts around each language."""
        given = iter(texts)
        filled = WILDCARD.sub(lambda token: MARK if token[0] == LANGUAGE else next(given), pattern)
        return (self.folder + filled).split(MARK)


def wildcards(pattern: str) -> list[str]:
    return [token for token in WILDCARD.findall(pattern) if token != LANGUAGE]


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    def translated(token: str) -> str:
        if not WILDCARD.fullmatch(token):
            return re.escape(token)
        choices = "|".join(map(re.escape, token[1:-1].split(",")))
        fixed = {LANGUAGE: MARK, "**/": "((?:[^/]*/)*)", "*": "([^/]*)"}
        return fixed.get(token, f"((?i:{choices}))")

    return re.compile("".join(map(translated, WILDCARD.split(pattern))))


_ROWS = [FORMATS[name] for name in LOCALISATION]
SUFFIXES = tuple(suffix for row in _ROWS for suffix in row.suffixes if suffix != ".pot")
"""A template is left out, since it holds no translations."""
DATA = (".json", ".yaml", ".yml")
_SURE = [suffix for suffix in SUFFIXES if suffix not in (*DATA, ".ts", ".xml")]
MONOLINGUAL = tuple(s for row in _ROWS for s in row.suffixes if row.monolingual and s in _SURE)
BILINGUAL = tuple(suffix for suffix in _SURE if suffix not in MONOLINGUAL)
"""These files hold their sources, so they are checked wherever they are."""

_TEXTS = "{" + ",".join((*BILINGUAL, *MONOLINGUAL, ".ts")) + "}"
_DATA = "{" + ",".join(DATA) + "}"
# Most JSON and YAML is no text to translate, so it counts only in a folder with such a name.
_FOLDER = (
    "**/{locale,locales,_locales,i18n,l10n,intl,nls,lang,langs,language,languages,messages,strings,"
    "translation,translations,localization,localizations,localisation,localisations}/**/"
)
LAYOUTS = (
    Layout("**/{language}/LC_MESSAGES/**/*.po"),  # gettext, Django and Sphinx.
    Layout("**/values-{language}/*.xml", "**/values/*.xml"),  # Android.
    Layout("**/{language}.lproj/*.strings", "**/Base.lproj/*.strings"),  # Apple.
    Layout("**/*_{language}.properties", "**/*.properties"),  # Java.
    Layout("**/*.{language}{.resx,.srt,.vtt}", "**/*{.resx,.srt,.vtt}"),  # .NET, and subtitles.
    Layout(  # Visual Studio Code, and Angular.
        "**/{package.nls,bundle.l10n,messages}.{language}.json",
        "**/{package.nls,bundle.l10n,messages}.json",
    ),
    Layout(f"**/{{language}}/*{{language}}{_TEXTS}"),
    Layout(f"**/{{language}}/*{{language}}{_DATA}"),  # Rails, with a folder for each language.
    Layout(f"**/{{language}}{_TEXTS}"),
    Layout(f"**/{{language}}{_DATA}"),  # Rails, Vue and most of the web.
    Layout(f"**/*{{.,_,-}}{{language}}{_TEXTS}"),  # Flutter, Qt, Symfony.
    Layout(f"{_FOLDER}*{{.,_,-}}{{language}}{_DATA}"),
    Layout(f"**/{{language}}/*{_TEXTS}"),  # Lingui, and Windows apps.
    Layout(f"**/{{language}}/**/*{{{','.join(MONOLINGUAL)}}}"),  # Fluent.
    Layout(f"{_FOLDER}{{language}}/**/*{_DATA}"),  # i18next, and web extensions.
)
"""A file takes the first that gives it a source."""


@lru_cache(maxsize=4096)
def _tag(spelled: str, any_language: bool = False) -> str | None:
    """Return the language that a part of a path names.

    Most words of three letters, such as `app` and `src`, are some language's code. Without
    `any_language`, those count only where they are a usual code of one that CLDR knows.
    """
    import langcodes

    name = re.sub(r"^b\+|(?<=-)r(?=[A-Z]{2})", "", spelled).replace("+", "-")
    if not (tag := standard_tag(name)) or any_language:
        return tag
    code, language = re.split("[-_@]", name)[0], language_of(tag)
    if not known_language(language):
        return None
    codes = (langcodes.get(language).to_alpha3(variant) for variant in "TB")
    return tag if len(code) == 2 or code == language or code in codes else None


class Catalogue(NamedTuple):
    """A file of translations, with what its path tells of it."""

    path: str
    language: str | None = None
    source: str | None = None
    """The file in the source language, where there is one."""
    has_fallback: bool = False
    """Whether its language has a more general file, as de-AT has de, to supply what it lacks."""
    exists: bool = True
    """It does not where a language has a folder, but no counterpart to a source file in it."""

    @property
    def is_bilingual(self) -> bool:
        return self.path.endswith((*BILINGUAL, ".ts"))


@dataclass(frozen=True)
class _Family:
    """The files that differ only in their language."""

    layout: Layout
    texts: tuple[str, ...]
    source_language: str

    @cached_property
    def parts(self) -> list[str]:
        return self.layout.parts(self.layout.translations, self.texts)

    @cached_property
    def languages(self) -> dict[str, str]:
        """Each file that exists, with its language."""
        return dict(self._filled(self.parts))

    def _filled(self, parts: list[str]) -> Iterator[tuple[str, str]]:
        same = re.compile(r"(?P<tag>[^/]+)".join(map(re.escape, parts[:2])), re.DOTALL)
        for path in sorted(glob.glob("*".join(map(glob.escape, parts)))):  # noqa: PTH207
            path = path.replace(os.sep, "/")
            spelled = match["tag"] if (match := same.match(path)) else ""
            is_tag = spelled.join(parts) == path and TAG.findall(spelled)[:1] == [spelled]
            if is_tag and (tag := _tag(spelled, bool(self.layout.folder))):
                yield path, tag

    @cached_property
    def source(self) -> str | None:
        fitting = best_tags(self.source_language, self.languages.values(), any_script=True)
        best = best_tags("en-US", fitting) or fitting
        tagged = next((path for path, tag in self.languages.items() if tag in best[:1]), None)
        if self.layout.source:
            (path,) = self.layout.parts(self.layout.source, self.texts)
            # Java needs a file without a language, which some projects leave empty.
            if Path(path).is_file() and (Path(path).stat().st_size or not tagged):
                return path
        return tagged

    def catalogue(self, path: str, absent: Mapping[str, str] | None = None) -> Catalogue:
        """Describe one of the files, or one of the `absent` ones, which come with their tags."""
        languages = {**self.languages, **absent} if absent else self.languages
        tag = languages[path]
        general = language_of(tag)
        is_variant = tag != general and same_language(tag, general, script=True)
        has_fallback = is_variant and general in languages.values()
        return Catalogue(path, tag, self.source, has_fallback, exists=not absent)

    def absent(self) -> Iterator[Catalogue]:
        """Yield a catalogue for each language that has a folder, but not this file in it."""
        if self.layout.source or len(self.parts) != 2 or not self.parts[1].startswith("/"):
            return
        paths = {at + self.parts[1][1:]: tag for at, tag in self._filled([self.parts[0], "/"])}
        absent = {path: tag for path, tag in paths.items() if path not in self.languages}
        yield from (self.catalogue(path, absent) for path in absent)


class Finder:
    """It tells the catalogues among a project's files, by its own `layouts` and the usual ones."""

    def __init__(self, layouts: Sequence[Layout], source_language: str) -> None:
        self._project_layouts, self._source_language = layouts, source_language
        self._families: dict[_Family, _Family] = {}
        self.sourceless: dict[_Family, str] = {}
        """It holds one file of each set of translations that has no source."""

    def catalogues(self, paths: Iterable[str], named: Collection[str] = ()) -> list[Catalogue]:
        """Return those of the `paths` and the `named` files that hold translations, in order.

        A named source stands for all of its translations. A named file that fits no layout is
        taken as it is.
        """
        catalogues: dict[str, Catalogue] = {}
        for path in (*named, *paths):
            is_named = path in named
            if is_named or self._project_layouts or path.endswith(SUFFIXES):
                for catalogue in self._at(path, is_named):
                    catalogues.setdefault(catalogue.path, catalogue)
        return [catalogues[path] for path in sorted(catalogues)]

    def _at(self, path: str, is_named: bool) -> list[Catalogue]:
        is_bilingual = Catalogue(path).is_bilingual
        families = []
        for family in self._families_of(path, as_source=is_named and not is_bilingual):
            if is_bilingual or (family.source and family.source != path):
                return [family.catalogue(path)]
            if family.source == path:
                others = [other for other in family.languages if other != path and is_named]
                return [*map(family.catalogue, others), *family.absent()]
            families.append(family)
        if is_named or path.endswith(BILINGUAL):
            return [Catalogue(path)]
        # One file of data or settings may only seem to be named for a language.
        is_sure = not path.endswith((*DATA, ".properties"))
        if strays := [family for family in families if is_sure or len(family.languages) > 1]:
            self.sourceless.setdefault(strays[0], path)
        return []

    def _families_of(self, path: str, as_source: bool) -> Iterator[_Family]:
        """Yield each family that a path may belong to, the likeliest first."""
        spellings = sorted(dict.fromkeys(reversed(TAG.findall(path))), key=len, reverse=True)
        for layouts, any_language in ((self._project_layouts, True), (LAYOUTS, False)):
            marked = [
                (spelled, re.sub(rf"(?<![^\W_]){re.escape(spelled)}(?![^\W_])", MARK, path))
                for spelled in (spellings if layouts else ())
                if _tag(spelled, any_language)
            ]
            for layout in layouts:
                for spelled, text in marked:
                    texts = layout.match(text, layout.translations)
                    if texts is not None:
                        family = self._family(layout, [t.replace(MARK, spelled) for t in texts])
                        if path in family.languages:
                            yield family
        for layout in (*self._project_layouts, *LAYOUTS) if as_source else ():
            if layout.source and (texts := layout.match(path, layout.source)) is not None:
                yield self._family(layout, texts)

    def _family(self, layout: Layout, texts: Sequence[str]) -> _Family:
        family = _Family(layout, tuple(texts), self._source_language)
        return self._families.setdefault(family, family)
