"""The files of WMT's quality estimation task: gold scores in, submissions out."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TextIO

from mtgauge.core.errors import InputError
from mtgauge.core.languages import Pair, parse_pair
from mtgauge.core.segments import Result, Segment
from mtgauge.formats.inputs import Input
from mtgauge.formats.lines import plain_lines, reference_columns
from mtgauge.formats.systems import Corpus, is_asked
from mtgauge.formats.tables import Wanted, cell_number, is_blank
from mtgauge.formats.text import InputFile
from mtgauge.formats.xml import Element, elements, root_name

# WMT's XML test sets, in use since 2021. Segments are matched by document and id.


LABELS = ("domain", "origlang")
Texts = dict[str, str]
"""By segment id."""

log = logging.getLogger(__name__)


@dataclass
class _Document:
    labels: dict[str, str] = field(default_factory=dict)
    source: Texts = field(default_factory=dict)
    references: dict[str, Texts] = field(default_factory=dict)
    systems: dict[str, Texts] = field(default_factory=dict)


def is_wmt_xml(file: InputFile) -> bool:
    return root_name(file) == "dataset"


def read_wmt_xml(
    files: Sequence[InputFile], pair: Pair | None = None, translators: Sequence[str] = ()
) -> list[Corpus]:
    """One corpus a language pair, from files that may each hold a part: references, or a system.

    `translators` chooses among the references. Test suites' documents are left out.
    """
    by_pair: dict[Pair, dict[str, _Document]] = {}
    for file in files:
        for element in elements(file, "doc"):
            if "testsuite" not in element.attrib:
                _add(element, file, by_pair, pair)
    if not by_pair:
        raise InputError(f"{files[0].name} has no <ref> or <hyp>. Name the languages with -l.")
    chosen = [translators] if isinstance(translators, str) else translators
    return [_corpus(own, found, chosen) for own, found in by_pair.items() if is_asked(own, pair)]


def _add(
    element: Element, file: InputFile, by_pair: dict[Pair, dict[str, _Document]], pair: Pair | None
) -> None:
    place, source = f"{file.name} line {element.line}", element.child("src")
    if source is None or not (name := element.get("id")):
        raise InputError(f"{place}: a <doc> must have an id and a <src>.")
    sides = [*element.children("ref"), *element.children("hyp")]
    usual = next(filter(None, map(_language, sides)), pair.target if pair else None)
    sources = _texts(source, file)
    for side in sides or [source] * bool(usual):
        target = side is not source and _language(side)
        try:
            own = parse_pair(f"{_language(source) or element.get('origlang')}:{target or usual}")
        except InputError as error:
            raise InputError(f"{place}, in the lang attributes: {error}") from error
        document = by_pair.setdefault(own, {}).setdefault(name, _Document())
        if document.source and document.source != sources:
            raise InputError(f"{place}: the document {name} came before, with another source.")
        document.source = sources
        document.labels |= {key: value for key in LABELS if (value := element.get(key))}
        if side is not source:
            is_reference = side.tag == "ref"
            kept = document.references if is_reference else document.systems
            label = side.get("translator" if is_reference else "system") or file.name
            texts = _texts(side, file)
            if kept.setdefault(label, texts) != texts:
                raise InputError(f"{place}: {label} has two translations of the document {name}.")


def _language(side: Element) -> str | None:
    return side.get("lang") or side.get("language")


def _texts(side: Element, file: InputFile) -> Texts:
    texts: Texts = {}
    for segment in side.iter("seg"):
        if (name := segment.get("id")) is None or name in texts:
            raise InputError(
                f"{file.name}: a <seg> in the <{side.tag}> at line {side.line} "
                + ("has no id." if name is None else f"repeats the id {name}.")
            )
        texts[name] = "".join(segment.itertext())
    return texts


def _corpus(pair: Pair, documents: dict[str, _Document], translators: Sequence[str]) -> Corpus:
    known = sorted({name for document in documents.values() for name in document.references})
    for name in translators:
        if name not in known:
            raise InputError(f"{pair} has no reference by '{name}'. It has: {', '.join(known)}.")
    chosen = translators or known
    rows = [
        (name, document, key, tuple(t[key] for t in own if key in t))
        for name, document in documents.items()
        for own in [[document.references[t] for t in chosen if t in document.references]]
        for key in document.source
    ]
    if known and (bare := sum(not references for *_, references in rows)):
        log.warning("%s: %d segments have no reference, and are left out.", pair, bare)
        rows = [row for row in rows if row[3]]
    if not rows:
        raise InputError(f"The test set for {pair} has no segments.")
    systems, refused = {}, {}
    for system in dict.fromkeys(name for own in documents.values() for name in own.systems):
        lacking = [(n, key) for n, own, key, _ in rows if key not in own.systems.get(system, ())]
        if lacking:
            more = f", and {len(lacking) - 1:,} more" * (len(lacking) > 1)
            name, key = lacking[0]
            refused[system] = f"{system} lacks segment {key} of document {name}{more}."
        else:
            systems[system] = [document.systems[system][key] for _, document, key, _ in rows]
    labels = [key for key in LABELS if any(key in own.labels for own in documents.values())]
    return Corpus(
        systems,
        [document.source[key] for _, document, key, _ in rows],
        [references for *_, references in rows] if known else (),
        [name for name, *_ in rows],
        pair,
        {label: [document.labels.get(label, "") for _, document, *_ in rows] for label in labels},
        refused,
    )


def read_wmt_input(file: InputFile, wanted: Wanted) -> Input:
    """As a table: one system's rows after another's, or the test set alone if that is all asked."""
    pair, translated = wanted.options.languages, "translation" in wanted.roles
    corpora = read_wmt_xml([file], pair, wanted.options.reference_column)
    for reason in (reason for corpus in corpora for reason in corpus.refused.values()):
        log.warning("%s It is not scored.", reason)
    if not translated:
        corpora = [replace(corpus, systems={"": [""] * len(corpus)}) for corpus in corpora]
    if not any(corpus.systems for corpus in corpora):
        raise InputError(f"{file.name} has no whole system{f' for {pair}' * bool(pair)}.")
    sets = max((len(listed) for corpus in corpora for listed in corpus.references), default=0)
    references = reference_columns(sets)
    labels = list(dict.fromkeys(label for corpus in corpora for label in corpus.columns))
    own = ["system", "lp", "document", *labels, "source", "translation", *references]
    columns = tuple(c for c in own if translated or c not in ("system", "translation"))

    def read() -> Iterator[Segment]:
        for corpus in corpora:
            for system, index in ((s, i) for s in corpus.systems for i in range(len(corpus))):
                one = corpus.segment(system, index)
                values = {
                    **{"system": system, "lp": str(corpus.pair), "document": one.document},
                    **{label: column[index] for label, column in corpus.columns.items()},
                    **{"source": one.source, "translation": one.translation},
                    **dict(zip(references, one.references, strict=False)),
                }
                yield replace(one, fields={name: values.get(name, "") for name in columns})

    roles = frozenset.intersection(*(corpus.roles for corpus in corpora if corpus.systems))
    count = sum(len(corpus) * len(corpus.systems) for corpus in corpora)
    return Input(file.name, count, columns, roles if translated else roles - {"translation"}, read)


Scores = list[float | None]
GOLD = "WMT's gold file: pair, name, segment and score, between tabs"


def read_scores(file: InputFile, pair: Pair | None) -> Scores:
    """One score a line, or the rows of `pair` in a gold file: pair, name, segment, score."""
    return _of_pair(file, _read(file), pair)


def scores_beside(file: InputFile, segments: Input) -> Scores:
    """One score a segment. A gold file counts the segments from 0 within each pair."""
    found, pairs = _read(file), [segment.pair for segment in segments]
    if None in found:
        pairs = [None] * len(pairs)
    scores = {}
    for pair, count in Counter(pairs).items():
        own = _of_pair(file, found, pair)
        if len(own) < count or any(value is not None for value in own[count:]):
            raise InputError(
                f"{file.name} has {len(own):,} scores{f' for {pair}' * bool(pair)} but "
                f"{segments.name} has {count:,} segments. They must be line-aligned."
            )
        scores[pair] = iter(own)
    return [next(scores[pair]) for pair in pairs]


def _read(file: InputFile) -> dict[Pair | None, Scores]:
    """By language pair, or under None for a file of plain numbers."""
    rows = [(f"{file.name} line {n}", line) for n, line in enumerate(plain_lines(file), 1)]
    by_pair: dict[Pair, dict[int, float | None]] = {}
    for place, line in rows:
        cells = [cell.strip().strip('"') for cell in line.split("\t")]
        if len(cells) >= 4 and cells[2].isdecimal() and is_blank(cells[4:]):
            try:
                scores = by_pair.setdefault(parse_pair(cells[0]), {})
            except InputError as error:
                raise InputError(f"{place}, read as a WMT gold file: {error}") from error
            if (index := int(cells[2][:12])) in scores:
                raise InputError(f"{place} scores segment {index} of {cells[0]} a second time.")
            scores[index] = cell_number(cells[3], place)
        elif by_pair and not is_blank(cells):  # Above the rows stand a header, or a model's size.
            raise InputError(f"{place} is not a row of {GOLD}.")
    if not by_pair:
        try:
            return {None: [cell_number(line, place) for place, line in rows]}
        except InputError as error:
            raise InputError(f"{error} Give one number a line, or {GOLD}.") from error
    return {
        pair: [scores.get(index) for index in range(min(max(scores) + 1, 10 * len(rows)))]
        for pair, scores in by_pair.items()
    }


def _of_pair(file: InputFile, found: dict[Pair | None, Scores], pair: Pair | None) -> Scores:
    if pair in found:
        return found[pair]
    if len(found) == 1 and (pair is None or None in found):
        return next(iter(found.values()))
    known = ", ".join(map(str, found))
    raise InputError(f"{file.name} holds scores for {known}. Choose one of them with -l.")


def write_submission(
    results: Iterable[Result], footprint: tuple[int, int] | None, out: TextIO
) -> None:
    """Write a whole submission, or nothing. Segments are counted from 0 within each pair.

    `footprint` is the model's bytes on disk and its number of parameters, where they are known.
    """
    seen: Counter[Pair | None] = Counter()
    lines, unscored = [], []
    for result in results:  # All are drawn, so that a rerun finds the finished ones in the cache.
        pair, (name, score) = result.segment.pair, next(iter(result.scores.items()))
        if score.value is None:
            unscored.append(f"{result.segment.place}: {score.reason}")
        lines.append(f"{pair}\t{'_'.join(name.split())}\t{seen[pair]}\t{score.value}\n")
        seen[pair] += 1
    if unscored:
        raise InputError(
            f"A WMT submission needs every segment's score, and lacks {len(unscored):,}. "
            f"{unscored[0]} Mend that and run again, or choose another --format."
        )
    if footprint is None:
        log.warning("The model's size is not known. Put it in the first two lines, in place of -1.")
    size, parameters = footprint or (-1, -1)
    out.write(f"{size}\n{parameters}\n1\n")
    out.writelines(lines)
