from itertools import combinations

import numpy as np
import pytest
from scipy.stats import permutation_test

from mtgauge.stats.agreement import acc_eq, pair_accuracy, spa
from recipes import campaigns


def grids(seed):
    """Few values, so that both sides tie, and some holes."""
    generator = np.random.default_rng(seed)
    human = generator.integers(0, 3, (12, 5)).astype(float)
    metric = human + generator.integers(-4, 5, human.shape) / 4
    human[generator.random(human.shape) < 0.2] = np.nan
    return human, metric


def pairs_of(human, metric):
    known = [(h, m) for h, m in zip(human, metric, strict=True) if not np.isnan(h)]
    return [(a - c, b - d) for (a, b), (c, d) in combinations(known, 2)]


@pytest.mark.parametrize("seed", range(20))
def test_pair_accuracy_and_acc_eq_follow_their_definitions(seed):
    human, metric = grids(seed)
    sources = [pairs for rows in zip(human, metric, strict=True) if (pairs := pairs_of(*rows))]
    credit = [0.5 if m == 0 else h * m > 0 for pairs in sources for h, m in pairs if h]
    assert pair_accuracy(human, metric) == pytest.approx(np.mean(credit))

    def with_ties(gap):
        return np.mean(
            [
                np.mean([h == 0 if abs(m) <= gap else h * m > 0 for h, m in pairs])
                for pairs in sources
            ]
        )

    assert acc_eq(human, metric) == pytest.approx(max(map(with_ties, np.arange(0, 5, 0.25))))


def test_spa_agrees_with_scipys_permutation_test():
    human, metric = np.random.default_rng(0).normal(size=(2, 10, 3))

    def p_value(scores, first, second):
        how = {"permutation_type": "samples", "alternative": "greater"}
        return permutation_test((scores[:, first] - scores[:, second],), np.sum, **how).pvalue

    gaps = [abs(p_value(human, *two) - p_value(metric, *two)) for two in combinations(range(3), 2)]
    assert spa(human, metric, 50_000) == pytest.approx(1 - np.mean(gaps), abs=0.005)
    assert spa(human, human * 2) == 1


def test_nothing_to_compare_gives_nan():
    one = np.ones((4, 1))
    assert np.isnan([measure(one, one) for measure in (pair_accuracy, acc_eq, spa)]).all()


def test_the_recipes_rows_get_the_figures_of_mt_metrics_eval(shared):
    data = shared / "data"
    rows = [row for split in ("dev", "test") for row in campaigns.wmt23_mqm(data, "en-de", split)]
    scores = campaigns.wmt23_scores(data, "en-de", "CometKiwi-src")
    human = campaigns.as_grid(rows, [row.mean for row in rows])
    metric = campaigns.as_grid(rows, [scores[row.system][row.line] for row in rows])
    assert acc_eq(human, metric) == pytest.approx(0.5690, abs=0.0005)
    assert spa(human, metric) == pytest.approx(0.938, abs=0.01)


def test_sums_that_differ_only_by_rounding_are_tied():
    human, metric = np.array([[0.1 + 0.2, 0.3, 0.0]]), np.array([[2.0, 1.0, 0.5]])
    for scale in (1, -1e-20):
        exact = np.array([[0.3, 0.3, 0.0]]) * scale
        for measure in (acc_eq, pair_accuracy, spa):
            assert measure(human * scale, metric) == measure(exact, metric)
