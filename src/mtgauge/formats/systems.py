"""A `Corpus` is one test set with several systems' translations, as a comparison needs it.

Here it is made from line-aligned files, from a table, or from a folder of test sets.
"""

import logging
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from mtgauge.core.errors import InputError, option
from mtgauge.core.languages import Pair, agree, parse_pair, standard_tag
from mtgauge.core.segments import Role, Segment
from mtgauge.formats.inputs import Input
from mtgauge.formats.lines import Aligned, align, line_up, output_lines
from mtgauge.formats.tables import cell_text, cut_short, find_column, is_blank_row
from mtgauge.formats.text import InputFile

SYSTEM_COLUMNS = ("system", "sys", "mt_system", "system_name", "engine", "model", "model_name")
"""The usual names of a column that says which system made a row's translation, best first."""
NAME = re.compile(
    r"(?:.*?[.-])??(?P<source>[a-z]{2,3})-(?P<target>[a-z]{2,3})"
    r"(?:\.(?P<role>src|ref|hyp)(?:\.(?P<system>.+))?)?"
    r"\.(?P<ending>(?P=source)|(?P=target)|docids)(?:\.gz)?"
)
OUTPUTS = "system-outputs"

NamedFile = tuple[Path, re.Match[str]]
"""A file in a folder, with its name's parts."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    """Every sequence has one item a segment. A side that the input lacks is empty."""

    systems: Mapping[str, Sequence[str]]
    sources: Sequence[str] = ()
    references: Sequence[tuple[str, ...]] = ()
    documents: Sequence[str] = ()
    pair: Pair | None = None
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Labels to break the results down by, such as the domain."""
    refused: Mapping[str, str] = field(default_factory=dict)
    """The systems that lack segments, each with the reason."""
    encoding: str | None = None
    """The encoding that the user named, which serves files of labels too."""
    files: Sequence[Path] = field(default=(), compare=False)
    """The files that it was read from, which no output may replace."""
    scores: Mapping[str, Mapping[str, Sequence[float | None]]] = field(default_factory=dict)
    """Scores that the input holds already, by their name and then by system."""
    has_translations: bool = True
    """Where the input holds only scores, the systems' texts are blanks."""

    def __len__(self) -> int:
        return max(map(len, (self.sources, self.references, *self.systems.values())))

    @property
    def roles(self) -> frozenset[Role]:
        sides: dict[Role, object] = {
            "source": self.sources,
            "translation": self.has_translations and self.systems,
            "reference": self.references,
            "document": self.documents,
        }
        return frozenset(role for role, side in sides.items() if side)

    def segment(self, system: str, index: int) -> Segment:
        return Segment(
            self.sources[index] if self.sources else "",
            self.systems[system][index],
            self.references[index] if self.references else (),
            self.pair,
            self.documents[index] if self.documents else None,
            place=f"{system} line {index + 1}",
        )


def pairs_agree(one: Pair | None, other: Pair | None, *, any_script: bool = False) -> bool:
    """Say whether both languages `agree`. A pair that is not known agrees with any."""
    return not (one and other) or all(map(partial(agree, any_script=any_script), one, other))


def is_asked(pair: Pair | None, asked: Pair | None) -> bool:
    """Say whether a test set's pair is the one named. `en-zh` takes in `en:zh-TW`."""
    return pairs_agree(pair, asked, any_script=True)


def from_lines(aligned: Aligned, pair: Pair | None, names: Iterable[str] = ()) -> Corpus:
    """Return the files' texts, with one of the `names` for each translation."""
    return Corpus(
        dict(zip(names, map(aligned.column, aligned.translations), strict=True)),
        aligned.column(aligned.source),
        list(zip(*map(aligned.column, aligned.references), strict=True)),
        [line.strip() for line in aligned.column(aligned.documents)],
        pair,
    )


def with_outputs(corpus: Corpus, outputs: Mapping[str, Sequence[str]]) -> Corpus:
    """Add systems to a corpus. Each has one line a segment, or one a document."""
    lined_up = line_up({**corpus.systems, **outputs}, corpus.documents, corpus.references)
    return replace(
        corpus,
        systems=lined_up.systems,
        sources=lined_up.texts(corpus.sources),
        references=lined_up.labels(corpus.references),
        documents=lined_up.labels(corpus.documents),
        columns={name: lined_up.labels(column) for name, column in corpus.columns.items()},
    )


def system_column(columns: Sequence[str]) -> str | None:
    return next(filter(None, (find_column(columns, name) for name in SYSTEM_COLUMNS)), None)


def from_table(
    table: Input,
    column: str | None = None,
    systems: Sequence[str] = (),
    labels: Sequence[str] = (),
    scores: Sequence[str] = (),
) -> list[Corpus]:
    """Return one corpus a language pair. Either `column` names each row's system, or `systems` are
    columns of translations. Those of `labels` that are columns are kept. `scores` are fields of the
    segments that hold a number or None."""
    if column and not find_column(table.columns, column):
        raise InputError(f"{table.name} has no column '{column}': {', '.join(table.columns)}.")
    translated = "translation" in table.roles
    if column:
        column = find_column(table.columns, column)
    elif translated:
        column = system_column(table.columns)
    wide = _columns_of(table, systems)
    if len(wide) < len(systems) and not column:
        lacking = next(name for name in systems if name not in wide)
        raise InputError(f"{table.name} has no column '{lacking}': {', '.join(table.columns)}.")
    if column and not wide:
        log.info("The column '%s' of %s names the systems.", column, table.name)
    by_pair: dict[Pair | None, dict[str, list[Segment]]] = {}
    for segment in table:
        pair = segment.pair
        if pair and pair not in by_pair:  # In one file, en-GB and plain en are the same language.
            pair = next((known for known in by_pair if known and pairs_agree(pair, known)), pair)
        by_system = by_pair.setdefault(pair, {})
        for name, heading in wide.items():
            if heading not in segment.fields:
                raise cut_short(segment.place, heading)
            text = cell_text(segment.fields[heading])
            by_system.setdefault(name, []).append(replace(segment, translation=text))
        if not wide:
            name = cell_text(segment.fields.get(column)).strip() if column else table.name
            if name:
                by_system.setdefault(name, []).append(segment)
            elif not is_blank_row([segment.source, segment.translation, *segment.references]):
                raise InputError(f"{segment.place} names no system in the column '{column}'.")
    kept = _columns_of(table, labels)
    corpora = [
        corpus
        for by_system in by_pair.values()
        if (corpus := _aligned(by_system, table, kept, scores))
    ]
    if not corpora:
        raise InputError(f"{table.name} has no segment that every system has translated.")
    return corpora if wide or translated else [replace(corpus, systems={}) for corpus in corpora]


def _columns_of(table: Input, names: Sequence[str]) -> dict[str, str]:
    return {name: column for name in names if (column := find_column(table.columns, name))}


def _aligned(
    systems: Mapping[str, Sequence[Segment]],
    table: Input,
    labels: Mapping[str, str],
    scores: Sequence[str],
) -> Corpus | None:
    """Match the rows by what the systems share, so that their order does not matter."""
    keyed = {
        name: dict(zip(_keys(system), system, strict=True)) for name, system in systems.items()
    }
    every = {key: segment for system in keyed.values() for key, segment in system.items()}
    skipped = {
        key for system in keyed.values() for key, segment in system.items() if segment.skipped
    }
    rows = {key: segment for key, segment in every.items() if key not in skipped}
    if not rows:
        return None
    refused = {
        name: f"{name} has no row with the source and reference of {rows[lacking[0]].place}"
        + (f", and lacks {len(lacking) - 1:,} more." if lacking[1:] else ".")
        for name, system in keyed.items()
        if (lacking := [key for key in rows if key not in system])
    }
    segments = rows.values()
    return Corpus(
        {
            n: [system[key].translation for key in rows]
            for n, system in keyed.items()
            if n not in refused
        },
        [s.source for s in segments] if "source" in table.roles else (),
        [s.references for s in segments] if "reference" in table.roles else (),
        [s.document or "" for s in segments] if "document" in table.roles else (),
        next(iter(segments)).pair,
        {name: [cell_text(s.fields.get(c)) for s in segments] for name, c in labels.items()},
        refused,
        table.encoding,
        table.files,
        {
            name: {
                n: [rated[key].fields[name] for key in rows]
                for n, rated in keyed.items()
                if n not in refused
            }
            for name in scores
        },
    )


def _keys(segments: Iterable[Segment]) -> Iterable[Hashable]:
    seen: Counter[Hashable] = Counter()
    for segment in segments:
        shared = (segment.document, segment.source, segment.references)
        seen[shared] += 1
        yield shared, seen[shared]


def read_folder(root: Path, asked: Pair | None, encoding: str | None = None) -> list[Corpus]:
    """Return one corpus a language pair, from Hendy et al.'s layout or from WMT's:

    testset/deen/test.de-en.de               sources/news.de-en.src.de
    testset/deen/test.de-en.en               references/news.de-en.ref.A.en
    docids/deen/test.de-en.docids
    system-outputs/NAME/deen/test.de-en.en   system-outputs/news.de-en.hyp.NAME.en
    """
    by_pair: dict[Pair, list[NamedFile]] = {}
    for path in sorted(root.rglob("*-*.*")):
        name = NAME.fullmatch(path.name)
        hidden = any(part.startswith(".") for part in path.relative_to(root).parts)
        if name and not hidden and standard_tag(name["source"]) and standard_tag(name["target"]):
            pair = parse_pair(f"{name['source']}:{name['target']}")
            by_pair.setdefault(pair, []).append((path, name))
    if not by_pair:
        raise InputError(
            f"{root} holds no files named like test.de-en.de and test.de-en.en. "
            f"Name the files with {_file_options()}."
        )
    pairs = sorted(pair for pair in by_pair if is_asked(pair, asked))
    return [_corpus(root, pair, by_pair[pair], encoding) for pair in pairs]


def _corpus(root: Path, pair: Pair, members: Sequence[NamedFile], encoding: str | None) -> Corpus:
    sources = [path for path, name in members if name["ending"] == name["source"]]
    if len(sources) != 1:
        listed = f": {', '.join(map(str, sources[:3]))}" if sources else ""
        raise InputError(
            f"{root} must hold one source file for {pair}, and holds {len(sources)}{listed}. "
            f"Name a folder with one test set and its outputs, or the files with {_file_options()}."
        )
    references, outputs, documents = [], {}, None
    for path, name in members:
        file = InputFile(path, encoding)
        if name["ending"] == "docids":
            documents = file
        elif name["role"] == "ref" or (not name["role"] and _is_reference(path, sources[0])):
            references.append(file)
        elif path != sources[0]:
            system = name["system"] or _system_name(path.relative_to(root), name)
            outputs[str(path.relative_to(root)) if system in outputs else system] = file
    corpus = from_lines(align(InputFile(sources[0], encoding), (), references, documents), pair)
    systems, refused = {}, {}
    for system, file in outputs.items():
        try:
            systems[system] = output_lines(file, len(corpus), corpus.documents)
        except InputError as error:
            refused[system] = str(error)
    files = [path.absolute() for path, _ in members]
    return replace(with_outputs(corpus, systems), refused=refused, files=files)


def _file_options() -> str:
    return f"{option('source')}, {option('reference')} and {option('translation')}"


def _is_reference(path: Path, source: Path) -> bool:
    """A reference lies in the source's folder, and has the source's name or says what it is."""
    stem, source_stem = (Path(one.name.removesuffix(".gz")).stem for one in (path, source))
    named = stem == source_stem or re.search(r"(^|[._-])ref", stem) is not None
    return named and path.parent == source.parent and path != source


def _system_name(path: Path, name: re.Match[str]) -> str:
    """Name a system by the folders between `system-outputs` and its file, less the pair's."""
    pair = {name["source"] + mark + name["target"] for mark in ("", "-", "_")}
    folders = path.parts[:-1]
    start = folders.index(OUTPUTS) + 1 if OUTPUTS in folders else 0
    return "/".join(folder for folder in folders[start:] if folder not in pair) or path.name
