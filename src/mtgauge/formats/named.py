"""Test sets by name, such as `wmt22`. sacreBLEU downloads them, and keeps them as aligned lines."""

import logging
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import PathLike
from mtgauge.core.segments import Role
from mtgauge.formats.inputs import Files, ReadOptions
from mtgauge.formats.lines import align, aligned_lines
from mtgauge.formats.lists import as_names
from mtgauge.formats.systems import Corpus, from_lines
from mtgauge.formats.text import InputFile

LABELS = ("domain", "genre", "origlang")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NamedSet:
    """One language pair of a test set, as files in sacreBLEU's cache."""

    source: InputFile
    references: Sequence[InputFile]
    documents: InputFile | None
    labels: Mapping[str, InputFile]
    systems: Sequence[InputFile]
    """The outputs that were submitted to the campaign, each under its system's name."""

    @property
    def opened(self) -> dict[PathLike, InputFile]:
        files = self.source, self.documents, *self.references, *self.labels.values(), *self.systems
        return {file.path: file for file in files if file}

    def complete(self, files: Files, needs: Collection[Role]) -> Files:
        """Return the user's files, with the test set's for each side that they leave out.

        A run that needs only the sources, as one that translates them, gets no other text.
        """
        documents = files.documents or (self.documents.path if self.documents else None)
        files = replace(files, source=files.source or self.source.path, documents=documents)
        if set(needs) == {"source"} and not files.translation:
            return files
        submitted = self.systems if "translation" in needs or not needs else ()
        return replace(
            files,
            translation=files.translation or [file.path for file in submitted],
            reference=files.reference or [file.path for file in self.references],
        )

    def corpus(self, options: ReadOptions, with_systems: bool) -> Corpus:
        corpus = from_lines(
            align(self.source, (), self.references, self.documents), options.languages
        )
        systems, refused = {}, {}
        for file in self.systems if with_systems else ():
            try:
                systems[file.name] = aligned_lines(file, len(corpus))
            except InputError as error:
                refused[file.name] = str(error)
        labels = {name: aligned_lines(file, len(corpus)) for name, file in self.labels.items()}
        files = [file.path for file in self.opened.values()]
        return replace(corpus, systems=systems, refused=refused, columns=labels, files=files)


def is_named_set(name: PathLike | None) -> bool:
    """Whether `name` is a test set of sacreBLEU's. A file or folder of that name comes first."""
    if not isinstance(name, str) or name == "-" or os.path.lexists(name):
        return False
    import sacrebleu

    return name in sacrebleu.DATASETS


def open_named_set(name: str, options: ReadOptions) -> NamedSet:
    """Return the language pair that `options` name, which is downloaded the first time."""
    import sacrebleu

    dataset = sacrebleu.DATASETS[name]
    pair = _pair(name, list(dataset.langpairs), options)
    cache = Path(sacrebleu.SACREBLEU_DIR) / name
    if not cache.exists():
        log.info("Downloading %s into %s.", name, cache)
    try:
        paths = dict(zip(dataset.fieldnames(pair), dataset.get_files(pair), strict=True))
        usual = dataset.get_reference_files(pair)
    except (Exception, SystemExit) as error:  # sacreBLEU exits on a bad checksum or certificate.
        reason = "the download failed" if isinstance(error, SystemExit) else str(error).rstrip(".")
        raise InputError(
            f"sacreBLEU cannot provide {name}: {reason}. Check the connection, delete {cache} "
            f"and try again. Or give the files with {option('source')} and {option('reference')}."
        ) from error
    references = {
        field.partition(":")[2]: paths.pop(field)
        for field in list(paths)
        if field.partition(":")[0] == "ref"
    }
    translators = as_names(options.reference_column)
    if unknown := [translator for translator in translators if translator not in references]:
        raise InputError(
            f"{name} has no reference by '{unknown[0]}' for {pair}. "
            f"It has: {', '.join(sorted(filter(None, references))) or 'one, with no name'}."
        )

    def opened(path: str, label: str = name) -> InputFile:
        file = InputFile(path)
        file.name = label  # Results and messages name a system or the test set, not a cached file.
        return file

    return NamedSet(
        opened(paths.pop("src")),
        [opened(path) for path in [references[one] for one in translators] or sorted(usual)],
        opened(paths.pop("docid")) if "docid" in paths else None,
        {label: opened(paths.pop(label)) for label in LABELS if label in paths},
        [opened(paths[system], system) for system in sorted(paths)],
    )


def _pair(name: str, known: Sequence[str], options: ReadOptions) -> str:
    """Return sacreBLEU's name for the pair, which is as given or lacks the regions."""
    if asked := options.languages:
        languages = "-".join(tag.partition("-")[0] for tag in asked)
        for spelling in (options.pair, languages):
            if spelling in known:
                return str(spelling)
    fault = f"has no {options.pair}" if asked else "is a test set, and needs its language pair"
    raise InputError(f"{name} {fault}. Choose with {option('pair')} from {', '.join(known)}.")
