"""A folder of test sets and system outputs, laid out as Hendy et al.'s or as WMT's text files.

testset/deen/test.de-en.de               sources/news.de-en.src.de
testset/deen/test.de-en.en               references/news.de-en.ref.A.en
docids/deen/test.de-en.docids
system-outputs/NAME/deen/test.de-en.en   system-outputs/news.de-en.hyp.NAME.en
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from mtgauge.errors import InputError
from mtgauge.formats.corpus import Corpus
from mtgauge.formats.lines import lines_beside
from mtgauge.formats.systems import from_lines
from mtgauge.formats.text import InputFile
from mtgauge.languages import Pair, parse_pair, standard_tag

NAME = re.compile(
    r"(?:.*?[.-])??(?P<source>[a-z]{2,3})-(?P<target>[a-z]{2,3})"
    r"(?:\.(?P<role>src|ref|hyp)(?:\.(?P<system>.+))?)?"
    r"\.(?P<ending>(?P=source)|(?P=target)|docids)(?:\.gz)?"
)
OUTPUTS = "system-outputs"

Found = tuple[Path, re.Match[str]]


def read_folder(
    root: Path, wanted: Callable[[Pair], bool], encoding: str | None = None
) -> list[Corpus]:
    """One corpus for each wanted language pair."""
    by_pair: dict[Pair, list[Found]] = {}
    for path in sorted(root.rglob("*-*.*")):
        name = NAME.fullmatch(path.name)
        hidden = any(part.startswith(".") for part in path.relative_to(root).parts)
        if name and not hidden and standard_tag(name["source"]) and standard_tag(name["target"]):
            pair = parse_pair(f"{name['source']}:{name['target']}")
            by_pair.setdefault(pair, []).append((path, name))
    if not by_pair:
        raise InputError(
            f"{root} holds no files named like test.de-en.de and test.de-en.en. "
            "Name the files with -s, -r and -t."
        )
    return [_corpus(root, p, found, encoding) for p, found in sorted(by_pair.items()) if wanted(p)]


def _corpus(root: Path, pair: Pair, found: Sequence[Found], encoding: str | None) -> Corpus:
    sources = [path for path, name in found if name["ending"] == name["source"]]
    if len(sources) != 1:
        listed = f": {', '.join(map(str, sources[:3]))}" * bool(sources)
        raise InputError(
            f"{root} must hold one source file for {pair}, and holds {len(sources)}{listed}. "
            "Name a folder with one test set and its outputs, or the files with -s, -r and -t."
        )
    references, outputs, documents = [], {}, None
    for path, name in found:
        file = InputFile(path, encoding)
        if name["ending"] == "docids":
            documents = file
        elif name["role"] == "ref" or (not name["role"] and _is_reference(path, sources[0])):
            references.append(file)
        elif path != sources[0]:
            system = name["system"] or _system_name(path.relative_to(root), name)
            outputs[str(path.relative_to(root)) if system in outputs else system] = file
    corpus = from_lines({}, InputFile(sources[0], encoding), references, documents, pair)
    systems, refused = {}, {}
    for system, file in outputs.items():
        try:
            systems[system] = lines_beside(file, len(corpus))
        except InputError as error:
            refused[system] = str(error)
    files = [path.absolute() for path, _ in found]
    return replace(corpus, systems=systems, refused=refused, files=files)


def _is_reference(path: Path, source: Path) -> bool:
    """It lies beside the source, and has its name or says so. Any other is a system's."""
    own, its = (Path(one.name.removesuffix(".gz")).stem for one in (path, source))
    named = own == its or re.search(r"(^|[._-])ref", own) is not None
    return named and path.parent == source.parent and path != source


def _system_name(path: Path, name: re.Match[str]) -> str:
    """The folders between `system-outputs` and the file, less the pair's own."""
    pair = {name["source"] + mark + name["target"] for mark in ("", "-", "_")}
    folders = path.parts[:-1]
    start = folders.index(OUTPUTS) + 1 if OUTPUTS in folders else 0
    return "/".join(folder for folder in folders[start:] if folder not in pair) or path.name
