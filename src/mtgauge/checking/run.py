"""The run of `check`: from a project's files to findings, one file at a time."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from mtgauge.checking.findings import NO_LANGUAGE, FileReport, Finding, Summary
from mtgauge.checking.messages import Reader, Unreadable
from mtgauge.checking.options import ProjectOptions
from mtgauge.checking.repository import Changes, files_in, top_folder
from mtgauge.checking.settings import Settings, load_settings
from mtgauge.checks.custom import CustomRules
from mtgauge.checks.failures import invalid
from mtgauge.checks.run import Checks
from mtgauge.core.cores import collect_garbage_rarely, in_processes, usable_workers
from mtgauge.core.errors import InputError, Spelling, current_spelling, option, spelling_for_request
from mtgauge.core.files import PathLike
from mtgauge.core.languages import Pair, same_language
from mtgauge.core.options import changed
from mtgauge.core.segments import Flag, Progress, Segment, chunked
from mtgauge.formats.bilingual.content import FUZZY, KEYED, LEFT_OVER, UNTRANSLATED, UnitSegment
from mtgauge.formats.inputs import Input
from mtgauge.formats.layouts import Catalogue, Finder
from mtgauge.scoring.options import MetricOptions

if TYPE_CHECKING:
    from mtgauge.scoring.custom import MetricLike
    from mtgauge.triaging.policy import Policy
    from mtgauge.triaging.run import Triage

CHUNK = 1000
WORTH_PROCESSES = 4_000_000
"""It takes this many bytes of translations to repay starting processes."""
BATCH_BYTES = 200_000
"""A process is handed at least this much at a time."""
MOST_WORKERS = 8
STATES = {
    FUZZY: Flag("unfinished", "The translation is marked as fuzzy or unfinished.", "warning"),
    LEFT_OVER: Flag("left-over", "The source file has no such key.", "warning"),
    KEYED: Flag("keyed", "The source is a key, so the translation cannot be checked.", "warning"),
}

log = logging.getLogger(__name__)


class CheckRun:
    """One run of `mtgauge.check`. Making it finds the files, and iterating over it checks them.

    It yields each file's findings. The `summary` is complete after the last.
    """

    def __init__(
        self,
        paths: Sequence[PathLike],
        since: str | None,
        policy: "Policy | PathLike | None",
        threshold: float | None,
        metric: "MetricLike | None",
        scoring: MetricOptions,
        options: ProjectOptions,
        progress: Progress | None = None,
    ) -> None:
        places = [_existing(path) for path in paths or ["."]]
        folder = Path(os.path.commonpath([p if p.is_dir() else p.parent for p in places]))
        self.settings = settings = load_settings(folder, options)
        self.top = top_folder(folder) or Path.cwd()
        self._changes = None if since is None else Changes.since(since, folder)
        self._progress, self._threads, self.summary = progress, scoring.threads, Summary()

        triage = None
        if policy is not None or threshold is not None:
            triage = _triage(policy, threshold, metric, scoring, settings)
        elif unused := [*changed(replace(scoring, threads=None)), *(["metric"] if metric else [])]:
            raise InputError(
                f"{option(unused[0])} is for the model, which runs only with "
                f"{option('threshold')} or {option('policy')}."
            )
        self._checker = _Checker(settings, self._changes, Path.cwd(), triage)

        catalogues = self._find(places)
        self._checker.check_glossary({catalogue.language for catalogue in catalogues})
        files = {path for one in catalogues for path in (one.path, one.source)}
        policy_file = policy if isinstance(policy, str | os.PathLike) else None
        self.inputs = [*files, settings.path, settings.glossary, policy_file]
        """All of the project's files that a run may read, which no output may replace."""
        # Those that share a source come together, so that it is parsed once, and the others go by
        # language, so that a process loads what the rules know of only some languages.
        self._catalogues = sorted(
            filter(self._checker.reader.has_changed, catalogues),
            key=lambda c: ((not c.is_bilingual and c.source) or "", c.language or "", c.path),
        )

    def _find(self, places: list[Path]) -> list[Catalogue]:
        """Return the catalogues in some folders, and those that some files stand for."""
        settings, reader = self.settings, self._checker.reader
        named = {place.as_posix() for place in places if not place.is_dir()}
        listed = (path for place in places if place.is_dir() for path in files_in(place))

        def is_wanted(catalogue: Catalogue) -> bool:
            path = Path(catalogue.path)
            # A link is checked where it leads, and git still lists a file that has been deleted.
            if settings.excludes(catalogue.path) or path.is_symlink():
                return False
            if path.is_file() != catalogue.exists:
                return False
            return not reader.has_changed(catalogue) or not reader.is_foreign(catalogue.path)

        finder = Finder(settings.layouts, settings.source_language)
        catalogues = [
            c for c in finder.catalogues(listed, named) if c.path in named or is_wanted(c)
        ]
        strays = [path for path in finder.sourceless.values() if not settings.excludes(path)]
        if strays:
            log.warning(
                "%s has no source in '%s', so it and others like it are not checked. "
                "Name the language with %s, or a layout in mtgauge.toml.",
                *(reader.name(strays[0]), settings.source_language, option("source_language")),
            )
        if not catalogues:
            where = ", ".join(reader.name(place.as_posix()) for place in places)
            raise InputError(
                f"There are no translations in {'this folder' if where == '.' else where}, by any "
                "of the usual layouts. Name their files, or give a layout in mtgauge.toml."
            )
        return catalogues

    def __iter__(self) -> Iterator[list[Finding]]:
        unreadable: set[Finding] = set()
        for report in self._reports():
            if unreadable.isdisjoint(report.findings):  # A broken source is reported once.
                unreadable.update(one for one in report.findings if one.check == "unreadable")
                self.summary.add(report)
                yield report.findings

    def _reports(self) -> Iterator[FileReport]:
        catalogues, checker = self._catalogues, self._checker
        sizes = [Path(one.path).stat().st_size if one.exists else 0 for one in catalogues]
        workers = min(usable_workers(self._threads), MOST_WORKERS, len(catalogues))
        reports: Iterable[FileReport] = map(checker.report, catalogues)
        # Finding the few strings that changed is about a fifth of the work of checking all.
        work = sum(sizes) / 5 if self._changes else sum(sizes)
        if workers > 1 and work > WORTH_PROCESSES and not checker.triage:
            shared = (self.settings, self._changes, Path.cwd(), current_spelling())
            tasks = ((batch, *shared) for batch in _batches(catalogues, sizes))
            reports = chain.from_iterable(in_processes(_report_batch, tasks, workers))
        for done, report in enumerate(reports, 1):
            yield report
            if self._progress:
                self._progress(done, len(catalogues))


def _existing(path: PathLike) -> Path:
    """Return an absolute path. A file that is a link keeps its name, which tells its language."""
    place = Path(path)
    if not place.is_dir() and not place.is_file():
        raise InputError(
            f"{path} {'is no file or folder' if place.exists() else 'does not exist'}."
        )
    return place.resolve() if place.is_dir() else place.parent.resolve() / place.name


def _batches(catalogues: list[Catalogue], sizes: list[int]) -> Iterator[list[Catalogue]]:
    """A batch ends with a language where it can, since each process must load that language."""
    batch, total = list[Catalogue](), 0
    for catalogue, size in zip(catalogues, sizes, strict=True):
        if total >= BATCH_BYTES and (
            catalogue.language != batch[-1].language or total >= 5 * BATCH_BYTES
        ):
            yield batch
            batch, total = [], 0
        batch.append(catalogue)
        total += size
    yield batch


def _report_batch(
    batch: list[Catalogue],
    settings: Settings,
    changes: Changes | None,
    working_folder: Path,
    spelling: Spelling,
) -> list[FileReport]:
    collect_garbage_rarely()
    with spelling_for_request(spelling):
        return list(map(_Checker(settings, changes, working_folder).report, batch))


class _Checker:
    """It checks one catalogue at a time, by the rules and, if it is given `triage`, by a model."""

    def __init__(
        self,
        settings: Settings,
        changes: Changes | None,
        working_folder: Path,
        triage: "Triage | None" = None,
    ) -> None:
        self._settings, self._changes, self.triage = settings, changes, triage
        self.reader = Reader(settings, changes, working_folder)
        options, custom = settings.check_options, CustomRules(settings.patterns, settings.forbidden)
        self._checks = Checks(options, custom)
        self._without_glossary = Checks(replace(options, glossary=None), custom)

    def check_glossary(self, languages: set[str | None]) -> None:
        """Refuse to hold several languages to a glossary of one, which names none."""
        if self._has_terms(None) and len(languages - {None, self._settings.source_language}) > 1:
            raise InputError(
                f"The glossary {self._settings.glossary} does not name its languages, and the "
                "project has several. Head its columns with their tags, such as en, de and fr."
            )

    def _has_terms(self, pair: Pair | None) -> bool:
        try:
            return bool(self._checks.glossary and self._checks.glossary.index(pair))
        except InputError:
            return False

    def report(self, catalogue: Catalogue) -> FileReport:
        report = FileReport()
        try:
            (self._check if catalogue.exists else self._check_absent)(catalogue, report)
        except Unreadable as error:
            report, message = FileReport(), str(error)
            files = map(self.reader.name, filter(None, (catalogue.source, catalogue.path)))
            name = next((one for one in files if message.startswith(f"{one} ")), None)
            line = re.match(r" line (\d+)", message.removeprefix(name or ""))
            name = name or self.reader.name(catalogue.path)
            finding = Finding(name, int(line[1]) if line else 1, "", "unreadable", "error", message)
            self._add(report, finding, catalogue, catalogue.language)
        return report

    def _add(
        self, report: FileReport, finding: Finding, catalogue: Catalogue, language: str | None
    ) -> None:
        if kept := self._settings.applied(finding, catalogue.path, language):
            report.findings.append(kept)
            report.counts(language).update([f"{kept.severity}s", kept.check])

    def _check_absent(self, catalogue: Catalogue, report: FileReport) -> None:
        source = catalogue.source or ""
        if catalogue.has_fallback or self._is_source_language(catalogue.language):
            return
        if any(not one.skipped for one in self.reader.read(catalogue._replace(path=source))):
            message = f"There is no {self.reader.name(catalogue.path)}."
            finding = Finding(self.reader.name(source), 1, "", "missing", "warning", message)
            self._add(report, finding, catalogue, catalogue.language)

    def _is_source_language(self, language: str | None) -> bool:
        return bool(language and same_language(language, self._settings.source_language))

    def _check(self, catalogue: Catalogue, report: FileReport) -> None:
        messages, unchanged = self.reader.messages(catalogue)
        name, missing = self.reader.name(catalogue.path), []
        for pair, group in groupby(messages, attrgetter("pair")):
            language = pair.target if pair else catalogue.language
            seen = [one for one in unchanged if one.pair == pair and not one.skipped]
            checks = self._checks if self._has_terms(pair) else self._without_glossary
            find = checks.for_input(_as_input(name, [Segment(pair=pair)]), seen)
            is_source = same_language(*pair) if pair else self._is_source_language(language)
            model = None if is_source else self.triage
            if model and (gap := _gap_in_policy(model, pair)):
                self._add(
                    report, Finding(name, 1, "", "unscored", "warning", gap), catalogue, language
                )
                model = None
            for chunk in chunked(group, CHUNK):
                texts, flags = _by_state(chunk, catalogue, language, is_source)
                report.counts(language)["strings"] += len(texts)
                checks.foresee(texts)
                flags += [(message, flag) for message in texts for flag in find(message)]
                flags += _low_scores(model, name, texts) if model and texts else ()
                for message, flag in flags:
                    place = message.file, max(1, message.line), message.key
                    finding = Finding(
                        *place,
                        flag.name,
                        "warning" if flag.may_be_meant else flag.severity,
                        flag.detail,
                    )
                    if flag.name == "missing":
                        missing.append((finding, language))
                    else:
                        self._add(report, finding, catalogue, language)

        # A regional file that lacks most keys holds only what differs, and the rest falls back.
        held = sum(counts["strings"] for counts in report.languages.values())
        held += sum(-1 if one.skipped == UNTRANSLATED else 1 for one in unchanged)
        is_partial = catalogue.has_fallback and len(missing) > held
        is_template = held <= 0 and set(report.languages) == {NO_LANGUAGE}
        for finding, language in () if is_partial or is_template else missing:
            self._add(report, finding, catalogue, language)
        report.findings.sort(key=lambda finding: (finding.file != name, finding.line))


def _by_state(
    messages: list[UnitSegment], catalogue: Catalogue, language: str | None, is_source: bool
) -> tuple[list[UnitSegment], list[tuple[UnitSegment, Flag]]]:
    """Return the messages whose text a program shows, and what there is to say of the others.

    A program shows the source in place of an empty text of a bilingual file, but not of any other.
    """
    into = f" into {language}" if language else ""
    missing = Flag("missing", f"There is no translation{into}.", "warning")
    texts, flags = [], []
    for message in messages:
        state = message.skipped
        is_missing = state == UNTRANSLATED and (message.missing or catalogue.is_bilingual)
        if not is_missing and (not state or state == UNTRANSLATED):
            texts.append(message)
            continue
        if defect := invalid(message):
            flags.append((message, defect))
        if is_missing and not (is_source or defect):
            flags.append((message, missing))
        elif state in STATES and not (is_source and state == KEYED):
            flags.append((message, STATES[state]))
    return texts, flags


def _triage(
    policy: "Policy | PathLike | None",
    threshold: float | None,
    metric: "MetricLike | None",
    scoring: MetricOptions,
    settings: Settings,
) -> "Triage":
    """The rules apply the glossary anyway, so the model has it only if its policy had one."""
    from mtgauge.triaging.policy import Policy
    from mtgauge.triaging.run import Triage

    checks, calibrated = settings.check_options, Policy.of(policy)
    if not (calibrated and "|glossary:" in calibrated.terms.checks):
        checks = replace(checks, glossary=None)
    triage = Triage(policy, threshold, metric, scoring=scoring, checks=checks)
    triage.check_policy()
    return triage


def _gap_in_policy(triage: "Triage", pair: Pair | None) -> str | None:
    """Say why the policy does not cover a language, which must not stop the check of the others."""
    from mtgauge.triaging.run import covering

    try:
        if triage.policy and pair:
            covering(pair, triage.policy.pairs)
    except InputError as error:
        return str(error)
    return None


def _low_scores(
    triage: "Triage", name: str, messages: list[UnitSegment]
) -> Iterator[tuple[UnitSegment, Flag]]:
    """Yield the messages that the model sends to review. A rule's error has been reported."""
    for message, result in zip(messages, triage.stream(_as_input(name, messages)), strict=True):
        if result.status == "review" and not result.errors and not message.skipped:
            failure = next(iter(result.scores.values())).reason if result.score is None else None
            yield message, Flag("low-score", " ".join(filter(None, (result.reason, failure))))


def _as_input(name: str, segments: Sequence[Segment]) -> Input:
    return Input(name, len(segments), (), frozenset({"source", "translation"}), segments.__iter__)
