"""Asks an LLM window by window, and again in smaller windows for what comes back wrong."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import astuple, replace
from itertools import chain, zip_longest

from mtgauge.core.cache import Store, key_of
from mtgauge.core.segments import Flag, chunked
from mtgauge.models.llm.protocol import LLM, Accept, Reply, Request, Usage
from mtgauge.translating.checked import FindFlags
from mtgauge.translating.examples import Candidates, History, pick
from mtgauge.translating.prompted import replies as refusals
from mtgauge.translating.prompted.prompt import (
    Ask,
    Prompter,
    Window,
    growing_waves,
    hidden,
    windows,
)
from mtgauge.translating.prompted.replies import REFUSED, Draft, Fault, Meaning, read_reply, vetted
from mtgauge.translating.protocol import Source, Translation

FORMAT_VERSION = 1
"""Of a stored window that took more than one request. Its `texts` are null where one failed. A
bare list is from a release that noticed fewer refusals and notes, so it is vetted again."""
OWN_WORDS = Flag("refusal", "This may hold the model's own words, which are no translation.")
Results = dict[int, Draft | Fault]
"""The best result so far for each source, by its number."""


class Prompted:
    def __init__(
        self,
        name: str,
        llm: LLM,
        prompter: Prompter,
        find_flags: FindFlags,
        meaning: Meaning,
        *,
        skipped: Collection[str] = (),
        window: int = 1,
        examples: Candidates | None = None,
        shots: int = 0,
        wave: int = 64,
        store: Store | None = None,
    ) -> None:
        """`wave` windows are under way together. `skipped` names checks that are left out."""
        self._find_flags, self._skipped, self._habits = find_flags, skipped, refusals.Habits()
        self._meaning = meaning
        self._name, self._llm, self._prompter, self._store = name, llm, prompter, store
        self._window, self._examples, self._shots, self._wave = window, examples, shots, wave

    def translate(self, sources: Iterable[Source]) -> Iterator[Translation]:
        for asks in self._waves(sources):
            results = self._resolve(asks)
            for source in (source for ask in asks for source in ask.window):
                if isinstance(result := results[source.number], Fault):
                    yield Translation(None, self._name, result.reason)
                    continue
                if isinstance(self._examples, History) and not result.flags:
                    self._examples.add(source, result.text)
                yield Translation(source.framed(result.text), self._name, flags=result.flags)

    def estimate(self, sources: Iterable[Source]) -> Usage:
        """What a request for each window would spend, repeated ones too. Sends nothing."""
        usage, model = Usage(), self._llm.last_signature
        for ask in chain.from_iterable(self._waves(sources)):
            request = self._prompter.request(ask)
            if rest := _rest(ask, self._mended([request], [ask], model).get(request, ())):
                request = self._prompter.request(rest)
                usage += self._llm.estimate([request], self._useful({request: rest}))
            else:
                usage += Usage(stored=1)
        return usage

    def _waves(self, sources: Iterable[Source]) -> Iterator[list[Ask]]:
        cut = windows(map(hidden, sources), self._window)
        learns = isinstance(self._examples, History)
        for wave in growing_waves(cut) if learns else chunked(cut, self._wave):
            yield list(map(self._first_ask, wave))

    def _first_ask(self, window: Window) -> Ask:
        return Ask(window, pick(self._examples, window, self._shots) if self._examples else ())

    def _resolve(self, asks: list[Ask]) -> Results:
        """Each source's result.

        A useless reply is asked for again on a rerun, so what smaller windows have made of one
        is stored under its request, lest that be paid for twice.
        """
        firsts = list(map(self._prompter.request, asks))
        mended = self._mended(firsts, asks, model := self._llm.signature)
        results: Results = {}
        todo: list[Ask] = []
        for request, ask in zip(firsts, asks, strict=True):
            known = mended.get(request, ())
            for source, text in zip(ask.window, known, strict=False):
                if text:
                    results[source.number] = self._checked(source, text)
            todo += filter(None, [_rest(ask, known)])
        unsettled = {source.number for ask in todo for source in ask.window}
        todo = self._round(todo, results)
        troubled = {source.number for ask in todo for source in ask.window}
        while todo:
            todo = self._round(todo, results)
        for request, ask in zip(firsts, asks, strict=True):
            own = [source.number for source in ask.window]
            texts = [_settled_text(results[number]) for number in own]
            changed = unsettled if request in mended else troubled
            if self._store and any(texts) and not changed.isdisjoint(own):
                self._store.put({_key(request, model): {"texts": texts}})
        return results

    def _round(self, asks: list[Ask], results: Results) -> list[Ask]:
        """Put what the replies give in `results`, and say what to ask next."""
        requests = list(map(self._prompter.request, asks))
        replies = self._llm.complete(requests, self._useful(dict(zip(requests, asks, strict=True))))
        read = self._read(asks, replies, results)
        self._settle([ask for ask in asks if ask.last], read)
        again = []
        for ask, reply in zip(asks, replies, strict=True):
            failed = []
            for source in ask.window:
                result = read[source.number]
                results[source.number] = _better(results.get(source.number), result)
                if isinstance(result, Fault):
                    failed.append(source)
                elif result.flags and not ask.last:
                    problem = " ".join(flag.detail for flag in result.flags)
                    again.append(Ask([source], ask.examples, True, problem))
            if len(ask.window) > 1 and failed:
                size = min(len(failed), (len(ask.window) + 1) // 2)
                again += [replace(ask, window=part) for part in chunked(failed, size)]
            elif failed and not (ask.last or reply.failure):
                again.append(replace(ask, last=True))
        return again

    def _read(self, asks: list[Ask], replies: list[Reply], earlier: Results) -> Results:
        """All the replies are seen before any is trusted, as one may give another away."""
        found: list[tuple[Source, Draft | Fault]] = []
        for ask, reply in zip(asks, replies, strict=True):
            for source, result in zip(
                ask.window, read_reply(reply, ask, self._skipped), strict=True
            ):
                found.append((source, result))
                if isinstance(result, Draft):
                    self._habits.add(source, result.text)
                    if not (ask.numbered or ask.last):
                        self._habits.count_frame(result.framed)
        return {
            source.number: self._weighed(source, result, earlier.get(source.number))
            for source, result in found
        }

    def _weighed(
        self, source: Source, result: Draft | Fault, earlier: Draft | Fault | None
    ) -> Draft | Fault:
        """A draft is done only if its frame, or else its meaning, vouches for it."""
        if isinstance(result, Fault):
            return result
        # A text in doubt is no better for coming again with a number before it.
        framed = result.framed and result.text != _in_doubt(earlier)
        if self._habits.is_suspect(result.text, framed):
            return Fault(REFUSED, result.text)
        draft = self._checked(source, result.text)
        if framed or draft.flags:
            return draft
        finding = self._meaning.of(source.text.strip(), draft.text)
        if finding == "unrelated":
            return Fault(REFUSED, draft.text)
        return draft._replace(flags=(OWN_WORDS,)) if finding == "adds" else draft

    def _checked(self, source: Source, text: str) -> Draft:
        return Draft(text, flags=self._find_flags(source.with_translation(text)))

    def _settle(self, lasts: list[Ask], read: Results) -> None:
        """Of the last tries that read as refusals, keep those that are translations."""
        doubtful = [
            (ask, fault.doubtful)
            for ask in lasts
            if isinstance(fault := read[ask.window[0].number], Fault) and fault.doubtful
        ]
        questions = [refusals.question(ask.window[0], text) for ask, text in doubtful]
        answers = self._llm.complete(questions)
        for (ask, text), question, answer in zip(doubtful, questions, answers, strict=True):
            (source,) = ask.window
            verdict = refusals.is_translation(text, answer)
            if verdict is False:
                tries = map(self._prompter.request, (ask, Ask(ask.window, ask.examples)))
                self._llm.forget([*tries, question])
                continue
            draft = self._checked(source, text)
            flags = draft.flags if verdict else (*draft.flags, OWN_WORDS)
            read[source.number] = draft._replace(flags=flags)

    def _useful(self, asks: dict[Request, Ask]) -> Accept:
        def accept(request: Request, reply: Reply) -> bool:
            results = read_reply(reply, asks[request], self._skipped)
            return any(isinstance(result, Draft) or result.doubtful for result in results)

        return accept

    def _mended(
        self, requests: Sequence[Request], asks: Sequence[Ask], model: str
    ) -> dict[Request, list[str | None]]:
        """The stored translations of those windows that took more than one request."""
        if not self._store:
            return {}
        keys = [_key(request, model) for request in requests]
        found, mended = self._store.get(keys), {}
        for key, request, ask in zip(keys, requests, asks, strict=True):
            stored = found.get(key)
            texts = stored.get("texts") if isinstance(stored, dict) else stored
            if isinstance(texts, list) and len(texts) == len(ask.window):
                mended[request] = [
                    text if self._is_usable(source, text, isinstance(stored, dict)) else None
                    for source, text in zip(ask.window, texts, strict=True)
                ]
        return mended

    def _is_usable(self, source: Source, text: object, is_vetted: bool) -> bool:
        if not isinstance(text, str):
            return False
        return is_vetted or isinstance(vetted(source, Draft(text), self._skipped), Draft)


def _better(earlier: Draft | Fault | None, later: Draft | Fault) -> Draft | Fault:
    """A second try replaces a flagged draft only if it has fewer flags."""
    if not isinstance(earlier, Draft):
        return later
    return later if isinstance(later, Draft) and len(later.flags) < len(earlier.flags) else earlier


def _in_doubt(result: Draft | Fault | None) -> str | None:
    if isinstance(result, Draft):
        return result.text if OWN_WORDS in result.flags else None
    return result.doubtful if result else None


def _settled_text(result: Draft | Fault) -> str | None:
    """The text to store. One in doubt is left out, as its mark cannot be told from the text."""
    return result.text if isinstance(result, Draft) and OWN_WORDS not in result.flags else None


def _key(request: Request, model: str) -> bytes:
    return key_of("window", FORMAT_VERSION, model, astuple(request))


def _rest(ask: Ask, known: Sequence[str | None]) -> Ask | None:
    """What is still to be asked of a window with these stored translations."""
    left = [source for source, text in zip_longest(ask.window, known) if not text]
    return replace(ask, window=left) if left else None
