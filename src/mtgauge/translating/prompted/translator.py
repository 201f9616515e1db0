"""Asks an LLM window by window, and again in smaller windows for what comes back wrong."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from itertools import chain, zip_longest

from mtgauge.core.cache import Store, key_of
from mtgauge.core.segments import Flag, chunked
from mtgauge.models.llm.base import LLM
from mtgauge.models.llm.protocol import Accept, Reply, Request, Usage
from mtgauge.translating.checks import FindFlags
from mtgauge.translating.examples import History, Strategy, pick
from mtgauge.translating.prompted.prompt import (
    Prompter,
    Window,
    WindowQuery,
    windows,
    without_control_tokens,
)
from mtgauge.translating.prompted.refusals import (
    MeaningCheck,
    ReplyHistory,
    confirmation_request,
    is_translation,
)
from mtgauge.translating.prompted.replies import REFUSED, Draft, Rejection, read_reply, validate
from mtgauge.translating.protocol import Source, Translation

WINDOW_VERSION = 1
"""Part of the key under which a window that took more than one request is stored."""
MAX_HISTORY_BATCH = 32
COMMENTARY = Flag("refusal", "This may hold the model's own words, which are no translation.")

Results = dict[int, Draft | Rejection]
"""The best result so far for each source, by its number."""


@dataclass(kw_only=True, eq=False)
class LLMTranslator:
    """The engine `openai:MODEL`, or `hf:` with a chat model.

    The sources that a window's reply fails are asked for again in windows of half the size, and a
    single source gets one last try. A flagged translation gets one too, and is told what was wrong.
    """

    name: str
    llm: LLM
    prompter: Prompter
    strategy: Strategy | None
    shots: int
    window_size: int
    batch_size: int
    """How many windows are handed to the model at once."""
    find_flags: FindFlags
    skipped: Collection[str]
    """The names of the checks that are left out."""
    meaning: MeaningCheck
    store: Store | None
    _replies: ReplyHistory = field(default_factory=ReplyHistory, init=False)

    def translate(self, sources: Iterable[Source]) -> Iterator[Translation]:
        for queries in self._batches(sources):
            results = self._translate_batch(queries)
            for source in (source for query in queries for source in query.window):
                if isinstance(result := results[source.number], Rejection):
                    yield Translation(None, self.name, result.reason)
                    continue
                if isinstance(self.strategy, History) and not result.flags:
                    self.strategy.add(source, result.text)
                yield Translation(source.restore(result.text), self.name, flags=result.flags)

    def estimate(self, sources: Iterable[Source]) -> Usage:
        """Return what one request a window would spend, repeated ones too. Nothing is sent."""
        usage, model = Usage(), self.llm.last_signature
        for query in chain.from_iterable(self._batches(sources)):
            (stored,) = self._stored([self._key(query, model)], [query])
            if rest := _remainder(query, stored or ()):
                request = self.prompter.request(rest)
                usage += self.llm.estimate([request], self._is_useful({request: rest}))
            else:
                usage += Usage(stored=1)
        return usage

    def _batches(self, sources: Iterable[Source]) -> Iterator[list[WindowQuery]]:
        cut = windows(map(without_control_tokens, sources), self.window_size)
        strategy, has_history = self.strategy, isinstance(self.strategy, History)
        for batch in _growing_batches(cut) if has_history else chunked(cut, self.batch_size):
            yield [WindowQuery(w, pick(strategy, w, self.shots) if strategy else ()) for w in batch]

    def _translate_batch(self, queries: list[WindowQuery]) -> Results:
        """Return each source's result, after as many rounds of requests as it takes.

        A rerun asks again for a reply that was useless. So what later rounds have made of such a
        window is stored under its first request, and is not paid for twice.
        """
        model = self.llm.signature
        keys = [self._key(query, model) for query in queries]
        all_stored = self._stored(keys, queries)
        results: Results = {}
        todo: list[WindowQuery] = []
        for query, stored in zip(queries, all_stored, strict=True):
            for source, text in zip(query.window, stored or (), strict=False):
                if text:
                    results[source.number] = self._flagged(source, text)
            if rest := _remainder(query, stored or ()):
                todo.append(rest)
        requested = _numbers(todo)
        todo = self._round(todo, results)
        retried = _numbers(todo)
        while todo:
            todo = self._round(todo, results)
        for key, query, stored in zip(keys, queries, all_stored, strict=True):
            texts = [_text_to_store(results[source.number]) for source in query.window]
            if self.store and any(texts) and _numbers([query]) & (requested if stored else retried):
                self.store.put({key: {"texts": texts}})
        return results

    def _round(self, queries: list[WindowQuery], results: Results) -> list[WindowQuery]:
        """Send the queries, put what the replies give in `results`, and return the next queries."""
        requests = list(map(self.prompter.request, queries))
        accept = self._is_useful(dict(zip(requests, queries, strict=True)))
        replies = self.llm.complete(requests, accept)
        latest = self._read(queries, replies, results)
        self._confirm([query for query in queries if query.is_last_try], latest)
        again = []
        for query, reply in zip(queries, replies, strict=True):
            failed = []
            for source in query.window:
                result = latest[source.number]
                results[source.number] = _better(results.get(source.number), result)
                if isinstance(result, Rejection):
                    failed.append(source)
                elif result.flags and not query.is_last_try:
                    problem = " ".join(flag.detail for flag in result.flags)
                    again.append(WindowQuery([source], query.examples, True, problem))
            if len(query.window) > 1 and failed:
                size = min(len(failed), (len(query.window) + 1) // 2)
                again += [replace(query, window=part) for part in chunked(failed, size)]
            elif failed and not (query.is_last_try or reply.failure):
                again.append(replace(query, is_last_try=True))
        return again

    def _read(self, queries: list[WindowQuery], replies: list[Reply], earlier: Results) -> Results:
        """Read all the replies before any is trusted, as one may show another to be a refusal."""
        parsed: list[tuple[Source, Draft | Rejection]] = []
        for query, reply in zip(queries, replies, strict=True):
            results = read_reply(reply, query, self.skipped, self.prompter.user_prompt)
            for source, result in zip(query.window, results, strict=True):
                parsed.append((source, result))
                if isinstance(result, Draft):
                    self._replies.add(source, result.text)
                    if not (query.numbered or query.is_last_try):
                        self._replies.count_frame(result.framed)
        return {
            source.number: self._screened(source, result, earlier.get(source.number))
            for source, result in parsed
        }

    def _screened(
        self, source: Source, result: Draft | Rejection, earlier: Draft | Rejection | None
    ) -> Draft | Rejection:
        """Flag a draft, and reject it if neither its frame nor its meaning rules a refusal out."""
        if isinstance(result, Rejection):
            return result
        # A suspect text is no better for coming again with a number before it.
        framed = result.framed and result.text != _suspect_text(earlier)
        if self._replies.is_suspect(result.text, framed):
            return Rejection(REFUSED, result.text)
        draft = self._flagged(source, result.text)
        if framed or draft.flags:
            return draft
        finding = self.meaning.of(source.text.strip(), draft.text)
        if finding == "unrelated":
            return Rejection(REFUSED, draft.text)
        return draft._replace(flags=(COMMENTARY,)) if finding == "adds" else draft

    def _flagged(self, source: Source, text: str) -> Draft:
        return Draft(text, flags=self.find_flags(source.with_translation(text)))

    def _confirm(self, last_tries: list[WindowQuery], results: Results) -> None:
        """Ask the model about the last tries that read as refusals, and keep the translations."""
        suspects = [
            (query, result.suspect)
            for query in last_tries
            if isinstance(result := results[query.window[0].number], Rejection) and result.suspect
        ]
        questions = [confirmation_request(query.window[0], text) for query, text in suspects]
        answers = self.llm.complete(questions)
        for (query, text), question, answer in zip(suspects, questions, answers, strict=True):
            (source,) = query.window
            verdict = is_translation(text, answer)
            if verdict is False:
                tries = query, WindowQuery(query.window, query.examples)
                self.llm.forget([*map(self.prompter.request, tries), question])
                continue
            draft = self._flagged(source, text)
            flags = draft.flags if verdict else (*draft.flags, COMMENTARY)
            results[source.number] = draft._replace(flags=flags)

    def _is_useful(self, queries: Mapping[Request, WindowQuery]) -> Accept:
        """Return the test of whether a stored reply may translate any of its sources."""

        def accept(request: Request, reply: Reply) -> bool:
            results = read_reply(reply, queries[request], self.skipped, self.prompter.user_prompt)
            return any(isinstance(result, Draft) or result.suspect for result in results)

        return accept

    def _key(self, query: WindowQuery, model: str) -> bytes:
        return key_of("window", WINDOW_VERSION, model, astuple(self.prompter.request(query)))

    def _stored(
        self, keys: Sequence[bytes], queries: Sequence[WindowQuery]
    ) -> list[list[str | None] | None]:
        """Return each window's stored texts, which have None for a source that failed.

        A window that never took more than one request has no such list.
        """
        values = self.store.get(keys) if self.store else {}
        return [
            self._texts(values.get(key), q.window) for key, q in zip(keys, queries, strict=True)
        ]

    def _texts(self, value: object, window: Window) -> list[str | None] | None:
        texts = value.get("texts") if isinstance(value, dict) else value
        if not isinstance(texts, list) or len(texts) != len(window):
            return None

        def is_usable(source: Source, text: str) -> bool:
            # A bare list is from a release that noticed fewer refusals and notes.
            is_current = isinstance(value, dict)
            return is_current or isinstance(validate(source, Draft(text), self.skipped), Draft)

        return [
            text if isinstance(text, str) and is_usable(source, text) else None
            for source, text in zip(window, texts, strict=True)
        ]


def _growing_batches(all_windows: Iterable[Window]) -> Iterator[list[Window]]:
    """Batch windows whose examples come from earlier batches: first a document at a time, and
    then more as the history grows."""
    batch: list[Window] = []
    done = 0
    for window in all_windows:
        document = window[0].document
        starts_document = batch and (document is None or document != batch[-1][0].document)
        if len(batch) >= MAX_HISTORY_BATCH or (starts_document and len(batch) >= done // 4):
            yield batch
            batch, done = [], done + len(batch)
        batch.append(window)
    if batch:
        yield batch


def _numbers(queries: Iterable[WindowQuery]) -> set[int]:
    return {source.number for query in queries for source in query.window}


def _remainder(query: WindowQuery, stored: Sequence[str | None]) -> WindowQuery | None:
    """Return the query for the sources that have no stored text, if there are any."""
    left = [source for source, text in zip_longest(query.window, stored) if not text]
    return replace(query, window=left) if left else None


def _better(earlier: Draft | Rejection | None, later: Draft | Rejection) -> Draft | Rejection:
    """Return the later result, unless the earlier is a draft that it does not beat in flags."""
    if not isinstance(earlier, Draft):
        return later
    return later if isinstance(later, Draft) and len(later.flags) < len(earlier.flags) else earlier


def _suspect_text(result: Draft | Rejection | None) -> str | None:
    if isinstance(result, Draft):
        return result.text if COMMENTARY in result.flags else None
    return result.suspect if result else None


def _text_to_store(result: Draft | Rejection) -> str | None:
    """Leave a suspect text out, since a rerun could not tell from it alone that it needs a flag."""
    return result.text if isinstance(result, Draft) and COMMENTARY not in result.flags else None
