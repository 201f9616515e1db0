from mtgauge.core.cache import Store, key_of
from mtgauge.core.segments import Metric, Score, Segment, Span
from mtgauge.scoring.cached import Cached

SCORES = {
    "good": Score(1.0, spans=(Span(0, 2, "minor", 0.5),), details={"truncated": True}),
    "bad": Score(None, "It failed."),
}


class Noting:
    metric, signature = Metric("noting", frozenset({"translation"})), "noting"

    def __init__(self):
        self.asked = []

    def score(self, segments):
        self.asked += [segment.translation for segment in segments]
        return [SCORES[segment.translation] for segment in segments]


def test_a_score_comes_back_whole_and_only_a_failure_is_asked_for_again():
    inner, texts = Noting(), ["good", "bad", "good", "bad"]
    for source in ("one", "another, which the metric does not read"):
        scores = Cached(inner, Store()).score([Segment(source, text) for text in texts])
        assert scores == [SCORES[text] for text in texts]
    assert inner.asked == ["good", "bad", "bad"]


def test_a_damaged_score_is_computed_again():
    store = Store()
    for damage in ("text", [1.0], ["x", None, [], {}, False]):
        store.put({key_of("noting", (False, "good", False)): damage})
        inner = Noting()
        assert Cached(inner, store).score([Segment("", "good")]) == [SCORES["good"]]
        assert inner.asked == ["good"]
