"""WMT's XML test sets, in use since 2021. Segments are matched by document and id."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from mtgauge.core.errors import InputError, option
from mtgauge.core.languages import Pair, parse_pair
from mtgauge.core.segments import Segment
from mtgauge.formats.inputs import Input
from mtgauge.formats.lines import reference_columns
from mtgauge.formats.systems import Corpus, is_asked
from mtgauge.formats.tables import Needs
from mtgauge.formats.text import InputFile
from mtgauge.formats.xml import Element, elements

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


def read(file: InputFile, needs: Needs) -> Input:
    """Read one system's segments after another's, or the test set alone if that is all needed."""
    pair, translated = needs.options.languages, "translation" in needs.roles
    corpora = read_test_sets([file], pair, needs.options.reference_column)
    for reason in (reason for corpus in corpora for reason in corpus.refused.values()):
        log.warning("%s It is not scored.", reason)
    if not translated:
        corpora = [replace(corpus, systems={"": [""] * len(corpus)}) for corpus in corpora]
    if not any(corpus.systems for corpus in corpora):
        raise InputError(f"{file.name} has no whole system{f' for {pair}' if pair else ''}.")
    sets = max((len(listed) for corpus in corpora for listed in corpus.references), default=0)
    references = reference_columns(sets)
    labels = list(dict.fromkeys(label for corpus in corpora for label in corpus.columns))
    names = ["system", "lp", "document", *labels, "source", "translation", *references]
    columns = tuple(c for c in names if translated or c not in ("system", "translation"))

    def segments() -> Iterator[Segment]:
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
    return Input(
        file.name, count, columns, roles if translated else roles - {"translation"}, segments
    )


def read_test_sets(
    files: Sequence[InputFile], pair: Pair | None = None, translators: Sequence[str] = ()
) -> list[Corpus]:
    """Return one corpus a language pair. Each file may hold a part: references, or a system.

    `translators` chooses among the references. Test suites' documents are left out.
    """
    by_pair: dict[Pair, dict[str, _Document]] = {}
    for file in files:
        for element in elements(file, "doc"):
            if "testsuite" not in element.attrib:
                _add(element, file, by_pair, pair)
    if not by_pair:
        raise InputError(
            f"{files[0].name} has no <ref> or <hyp>. Name the languages with {option('pair')}."
        )
    chosen = [translators] if isinstance(translators, str) else translators
    return [_corpus(p, documents, chosen) for p, documents in by_pair.items() if is_asked(p, pair)]


def _add(
    element: Element, file: InputFile, by_pair: dict[Pair, dict[str, _Document]], pair: Pair | None
) -> None:
    place, source = f"{file.name} line {element.line}", element.child("src")
    if source is None or not (name := element.get("id")):
        raise InputError(f"{place}: a <doc> must have an id and a <src>.")
    sides = [*element.children("ref"), *element.children("hyp")]
    usual = next(filter(None, map(_language, sides)), pair.target if pair else None)
    sources = _texts(source, file)
    for side in sides or ([source] if usual else []):
        target = side is not source and _language(side)
        try:
            languages = parse_pair(
                f"{_language(source) or element.get('origlang')}:{target or usual}"
            )
        except InputError as error:
            raise InputError(f"{place}, in the lang attributes: {error}") from error
        document = by_pair.setdefault(languages, {}).setdefault(name, _Document())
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
        (name, document, key, tuple(t[key] for t in sets if key in t))
        for name, document in documents.items()
        for sets in [[document.references[t] for t in chosen if t in document.references]]
        for key in document.source
    ]
    if known and (bare := sum(not references for *_, references in rows)):
        log.warning("%s: %d segments have no reference, and are left out.", pair, bare)
        rows = [row for row in rows if row[3]]
    if not rows:
        raise InputError(f"The test set for {pair} has no segments.")
    systems, refused = {}, {}
    for system in dict.fromkeys(name for doc in documents.values() for name in doc.systems):
        lacking = [(n, key) for n, doc, key, _ in rows if key not in doc.systems.get(system, ())]
        if lacking:
            more = f", and {len(lacking) - 1:,} more" if lacking[1:] else ""
            name, key = lacking[0]
            refused[system] = f"{system} lacks segment {key} of document {name}{more}."
        else:
            systems[system] = [document.systems[system][key] for _, document, key, _ in rows]
    labels = [key for key in LABELS if any(key in doc.labels for doc in documents.values())]
    return Corpus(
        systems,
        [document.source[key] for _, document, key, _ in rows],
        [references for *_, references in rows] if known else (),
        [name for name, *_ in rows],
        pair,
        {label: [document.labels.get(label, "") for _, document, *_ in rows] for label in labels},
        refused,
    )
