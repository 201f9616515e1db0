"""`exact` over HTTP where each digit is a token: the answer is prefilled, a digit at a time."""

from collections.abc import Sequence

from mtgauge.llm.protocol import LLM, Reply, Request
from mtgauge.llm.usage import Usage
from mtgauge.scorers.judge.prompts import Question
from mtgauge.scorers.judge.reading import Reading
from mtgauge.scorers.judge.replies import NO_PROBABILITIES, TOP_TOKENS
from mtgauge.scorers.judge.walk import Node, Walk
from mtgauge.segments import chunked

LEAST_STEM, LEAST_LEAF = 1e-3, 1e-2
USUAL_STARTS = ("", *"0123456789", "10", "50", "80", "90", "95", "100")
"""For estimates: about as many starts as a model that is unsure of its score needs."""


def next_token_request(question: Question, start: str) -> Request:
    return Request(question.messages, max_tokens=1, logprobs=TOP_TOKENS, prefill=start)


class PrefillReader:
    def __init__(self, llm: LLM, lead: str, side_by_side: int) -> None:
        self._llm, self._lead, self._side_by_side = llm, lead, side_by_side
        self.signature = "exact(prefill)" if lead else "exact(prefill,bare)"

    def read(self, questions: Sequence[Question]) -> list[Reading]:
        # A few at a time, so that a server still has a prompt cached when its next digits come.
        groups = chunked(questions, self._side_by_side)
        return [reading for group in groups for reading in self._read(group)]

    def estimate(self, questions: Sequence[Question]) -> Usage:
        total = Usage()
        for question in dict.fromkeys(questions):
            first = self._llm.estimate([self._request(question, ())])
            rest = [self._request(question, (start,)) for start in USUAL_STARTS]
            total += self._llm.estimate(rest) if first.requests else first
        return total

    def _request(self, question: Question, node: Node) -> Request:
        return next_token_request(question, self._lead + "".join(node))

    def _read(self, questions: Sequence[Question]) -> list[Reading]:
        walks = {question: Walk(LEAST_STEM, LEAST_LEAF) for question in questions}
        failed: dict[Question, Reading] = {}
        while going := {q: walk for q, walk in walks.items() if walk.open and q not in failed}:
            requests = [self._request(q, node) for q, walk in going.items() for node in walk.open]
            replies = iter(self._llm.complete(requests))
            for question, walk in going.items():
                own = {node: next(replies) for node in walk.open}
                if problem := next(filter(None, map(_problem, own.values())), None):
                    failed[question] = Reading(problem=problem)
                else:
                    places = {node: reply.choices[0].tokens for node, reply in own.items()}
                    walk.step(
                        {node: first[0].top if first else {} for node, first in places.items()}
                    )
        return [
            failed.get(q) or Reading(walks[q].found, sum(walks[q].found.values()))
            for q in questions
        ]


def _problem(reply: Reply) -> str | None:
    """A reply of one token is meant to be cut off, and one that ends at once may list no token."""
    if reply.failure:
        return reply.failure
    (choice,) = reply.choices
    if choice.refusal or choice.finish == "content_filter":
        return choice.problem
    if choice.tokens:
        return None if choice.tokens[0].top else NO_PROBABILITIES
    return NO_PROBABILITIES if choice.content else None
