"""Asks an LLM window by window, and again in smaller windows for what comes back wrong."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, replace
from itertools import chain, zip_longest

from mtgauge.llm.protocol import LLM, Accept, Reply, Request
from mtgauge.llm.usage import Usage
from mtgauge.segments import chunked
from mtgauge.store import Store, key_of
from mtgauge.translators.examples.strategies import Candidates, History, pick
from mtgauge.translators.prompted import refusals
from mtgauge.translators.prompted.hiding import hidden
from mtgauge.translators.prompted.prompt import Ask, Prompter
from mtgauge.translators.prompted.replies import Fault, read_reply
from mtgauge.translators.prompted.windows import Window, growing_waves, windows
from mtgauge.translators.protocol import Source, Translation

FORMAT_VERSION = 1
"""Of a stored window that took more than one request: its translations, null where one failed."""


class Prompted:
    def __init__(
        self,
        name: str,
        llm: LLM,
        prompter: Prompter,
        *,
        window: int = 1,
        examples: Candidates | None = None,
        shots: int = 0,
        wave: int = 64,
        store: Store | None = None,
    ) -> None:
        """`wave` windows are under way together."""
        self._name, self._llm, self._prompter, self._store = name, llm, prompter, store
        self._window, self._examples, self._shots, self._wave = window, examples, shots, wave

    def translate(self, sources: Iterable[Source]) -> Iterator[Translation]:
        for asks in self._waves(sources):
            results = self._resolve(asks)
            for source in (source for ask in asks for source in ask.window):
                if isinstance(result := results[source.number], Fault):
                    yield Translation(None, self._name, result.reason)
                    continue
                if isinstance(self._examples, History):
                    self._examples.add(source, result)
                yield Translation(source.framed(result), self._name)

    def estimate(self, sources: Iterable[Source]) -> Usage:
        """What a request for each window would spend, repeated ones too. Sends nothing."""
        usage, model = Usage(), self._llm.last_signature
        for ask in chain.from_iterable(self._waves(sources)):
            request = self._prompter.request(ask)
            if rest := _rest(ask, self._mended([request], model).get(request, ())):
                request = self._prompter.request(rest)
                usage += self._llm.estimate([request], _useful({request: rest}))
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

    def _resolve(self, asks: list[Ask]) -> dict[int, str | Fault]:
        """Each source's result, by its number.

        A useless reply is asked for again on a rerun, so what smaller windows have made of one
        is stored under its request, lest that be paid for twice.
        """
        firsts = list(map(self._prompter.request, asks))
        mended = self._mended(firsts, model := self._llm.signature)
        results: dict[int, str | Fault] = {}
        todo: list[Ask] = []
        for request, ask in zip(firsts, asks, strict=True):
            known = mended.get(request, ())
            results |= {s.number: text for s, text in zip(ask.window, known, strict=False) if text}
            todo += filter(None, [_rest(ask, known)])
        unsettled = {source.number for ask in todo for source in ask.window}
        todo = self._round(todo, results)
        troubled = {source.number for ask in todo for source in ask.window}
        while todo:
            todo = self._round(todo, results)
        for request, ask in zip(firsts, asks, strict=True):
            own = [source.number for source in ask.window]
            texts = [text if isinstance(text := results[n], str) else None for n in own]
            changed = unsettled if request in mended else troubled
            if self._store and any(texts) and not changed.isdisjoint(own):
                self._store.put({_key(request, model): texts})
        return results

    def _round(self, asks: list[Ask], results: dict[int, str | Fault]) -> list[Ask]:
        """Put what the replies give in `results`, and say what to ask next."""
        requests = list(map(self._prompter.request, asks))
        replies = self._llm.complete(requests, _useful(dict(zip(requests, asks, strict=True))))
        again = []
        for ask, reply in zip(asks, replies, strict=True):
            results.update(zip((s.number for s in ask.window), read_reply(reply, ask), strict=True))
            failed = [s for s in ask.window if isinstance(results[s.number], Fault)]
            if len(ask.window) > 1 and failed:
                size = min(len(failed), (len(ask.window) + 1) // 2)
                again += [replace(ask, window=part) for part in chunked(failed, size)]
            elif failed and not (ask.last or reply.failure):
                again.append(replace(ask, last=True))
        self._settle([ask.window[0] for ask in asks if ask.last], results)
        return again

    def _settle(self, sources: list[Source], results: dict[int, str | Fault]) -> None:
        """Of the last tries that read as refusals, keep those that are translations."""
        doubtful = [
            (source, fault.doubtful)
            for source in sources
            if isinstance(fault := results[source.number], Fault) and fault.doubtful
        ]
        answers = self._llm.complete([refusals.question(*one) for one in doubtful])
        for (source, text), answer in zip(doubtful, answers, strict=True):
            if refusals.is_translation(text, answer):
                results[source.number] = text

    def _mended(self, requests: Sequence[Request], model: str) -> dict[Request, list[str | None]]:
        keys = {_key(request, model): request for request in requests} if self._store else {}
        found = self._store.get(list(keys)) if self._store else {}
        return {keys[key]: texts for key, texts in found.items()}


def _key(request: Request, model: str) -> bytes:
    return key_of("window", FORMAT_VERSION, model, astuple(request))


def _rest(ask: Ask, known: Sequence[str | None]) -> Ask | None:
    """What is still to be asked of a window with these stored translations."""
    left = [source for source, text in zip_longest(ask.window, known) if not text]
    return replace(ask, window=left) if left else None


def _useful(asks: dict[Request, Ask]) -> Accept:
    def accept(request: Request, reply: Reply) -> bool:
        return any(isinstance(result, str) for result in read_reply(reply, asks[request]))

    return accept
