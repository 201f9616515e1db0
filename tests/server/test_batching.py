import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mtgauge.core.segments import Metric, Score, Segment
from mtgauge.server.service import Batched, Batcher


class Numbers:
    """Scores each translation as the number that it is, once `free` is set."""

    signature = "numbers"

    def __init__(self, *needs):
        self.metric = Metric("numbers", frozenset(needs))
        self.free, self.batches = threading.Event(), []

    def score(self, segments):
        self.batches.append(len(segments))
        self.free.wait(30)
        return [Score(float(segment.translation)) for segment in segments]


def in_turn(scorer, *requests):
    """Each request is queued before the next comes, while the first one's batch runs."""
    batcher, futures = Batcher(scorer, 1, lambda _: None), []
    with ThreadPoolExecutor(len(requests)) as clients:
        for texts in requests:
            segments = [Segment(translation=str(text)) for text in texts]
            futures.append(clients.submit(Batched(batcher, lambda: None).score, segments))
            while not scorer.batches or len(batcher._waiting) < len(futures) - 1:
                time.sleep(0.001)
        scorer.free.set()
    return futures


def test_short_requests_are_not_kept_behind_a_long_one():
    scorer = Numbers()
    futures = in_turn(scorer, range(192, 0, -1), [7], [8, 9])
    assert scorer.batches == [64, 3, 64, 64]
    values = [[score.value for score in future.result()] for future in futures]
    assert values == [list(range(192, 0, -1)), [7], [8, 9]]


def test_one_requests_fault_fails_no_other():
    _, good, bad = in_turn(Numbers(), [1], [2], ["two"])
    assert good.result() == [Score(2)]
    with pytest.raises(ValueError, match="two"):
        bad.result()


def test_documents_stay_whole_and_apart():
    scorer = Numbers("document")
    in_turn(scorer, range(100), [1], [2])
    assert scorer.batches == [100, 1, 1]


def test_a_busy_lane_gathers_no_tasks():
    """They would outlive their requests, and fill the memory while an overload lasts."""
    scorer = Numbers()
    batcher = Batcher(scorer, 1, lambda _: None)
    with ThreadPoolExecutor(20) as clients:
        answers = clients.map(batcher.score, [[Segment(translation="1")]] * 20)
        while sum(scorer.batches) + len(batcher._waiting) < 20:
            time.sleep(0.001)
        gathered = batcher._lanes._work_queue.qsize()
        scorer.free.set()
    assert gathered == 0 and list(answers) == [[Score(1)]] * 20
