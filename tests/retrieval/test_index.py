import math
import random
from collections import Counter

import pytest

from mtgauge.core.errors import MtgaugeError
from mtgauge.models import retrieval
from mtgauge.models.retrieval import Index, terms, wording


def texts_of_zipf_words(count, seed):
    rng, words = random.Random(seed), [f"w{n}" for n in range(400)]
    weights = [1 / (n + 1) for n in range(400)]
    return [" ".join(rng.choices(words, weights, k=rng.randint(1, 20))) for _ in range(count)]


def bm25(texts, query):
    """The textbook formula, term by term."""
    bags = [Counter(text.split()) for text in texts]
    mean = sum(bag.total() for bag in bags) / len(bags)
    scores = [0.0] * len(bags)
    for word in set(query.split()):
        spread = sum(word in bag for bag in bags)
        rarity = math.log(1 + (len(bags) - spread + 0.5) / (spread + 0.5))
        for row, bag in enumerate(bags):
            scores[row] += rarity * bag[word] / (bag[word] + 0.3 + 0.9 * bag.total() / mean)
    return scores


def test_the_ranking_is_that_of_bm25():
    texts = texts_of_zipf_words(300, 1)
    index = Index.build(texts)
    for query in texts_of_zipf_words(20, 2):
        scores = bm25(texts, query)
        best = sorted(filter(None, scores), reverse=True)[:10]
        assert [scores[row] for row in index.search(query, 10)] == pytest.approx(best, rel=1e-5)


def test_common_words_still_rank_where_they_add_no_candidates(monkeypatch):
    monkeypatch.setattr(retrieval, "POSTINGS_READ", 60)
    texts = texts_of_zipf_words(300, 3)
    index = Index.build(texts)
    for query in texts[:20]:
        scores = bm25(texts, query)
        found = [round(scores[row], 4) for row in index.search(query, 10)]
        assert found == sorted(found, reverse=True)


@pytest.mark.parametrize(
    ("pool", "query"),
    [
        (["今天天气很好", "渡轮每天早上七点出发", "他在修自行车"], "渡轮几点出发"),
        (["今日は晴れです", "フェリーは毎朝七時に出ます", "自転車を直す"], "フェリーは何時ですか"),
        (["วันนี้อากาศดี", "เรือข้ามฟากออกทุกเช้า", "เขาซ่อมจักรยาน"], "เรือออกกี่โมง"),
        (["आज मौसम अच्छा", "नौका सुबह चलती है", "वह साइकिल"], "नौका कब"),
        (["Der Hafen", "Die FÄHRE legt ab", "..."], "Fa\u0308hre"),
    ],
)
def test_any_script_is_searched(pool, query):
    assert Index.build(pool).search(query, 1) == [1]


def test_nothing_shared_finds_nothing():
    assert Index.build([]).search("ferry", 3) == []
    assert Index.build(["", "harbour"]).search("ferry", 3) == []
    assert Index.build(["harbour"]).search("", 3) == []


def test_wording_ignores_case_and_punctuation():
    assert wording("The  ferry, again!") == wording("the ferry again")
    assert terms("iPhone很好") == ["iphone", "很", "好", "很好"]


def test_a_saved_index_answers_alike_and_a_damaged_one_says_so(tmp_path):
    texts = texts_of_zipf_words(50, 4)
    (index := Index.build(texts)).save(tmp_path)
    assert Index.load(tmp_path).search(texts[7], 5) == index.search(texts[7], 5)
    next(tmp_path.iterdir()).write_bytes(b"")
    with pytest.raises(MtgaugeError, match="Delete"):
        Index.load(tmp_path)
