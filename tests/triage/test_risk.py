"""The bound, on populations whose true risk is known, and against SciPy's exact interval."""

import numpy as np
import pytest
from scipy.special import ndtri
from scipy.stats import binom, binomtest

from mtgauge.stats.risk import least_sample, safe_threshold
from mtgauge.triaging.fit import Sample, fit
from mtgauge.triaging.policy import Scale, Terms

POOL = 20_000
RANKS = np.linspace(1, 0, POOL)


def allowed(trials):
    """The most broken bounds that a true rate of 5% gives, bar one time in a thousand."""
    return binom.ppf(0.999, trials, 0.05)


def broken(scores, chance, risk, trials, size=500):
    """How many calibrations accept a part of the pool whose true risk is too high."""
    random, count = np.random.default_rng(1), 0
    for _ in range(trials):
        rows = random.integers(len(scores), size=size)
        found = safe_threshold(scores[rows], random.random(size) < chance[rows], risk, 0.95)
        count += found is not None and chance[scores >= found].mean() > risk
    return count


@pytest.mark.parametrize(
    ("scores", "chance"),
    [
        pytest.param(RANKS, 0.6 * (1 - RANKS) ** 1.5, id="risk rises"),
        pytest.param(RANKS, np.full(POOL, 0.1501), id="scores say nothing"),
        pytest.param(RANKS, 0.149 + 0.149 * np.sin(40 * (1 - RANKS)), id="risk swings"),
        pytest.param(RANKS, np.where(RANKS > 0.9, 0.5, 0.11), id="the best scores are worst"),
        pytest.param(np.round(RANKS * 5), 0.5 * (1 - RANKS), id="six tied scores"),
        pytest.param(np.zeros(POOL), np.full(POOL, 0.1501), id="one score"),
    ],
)
def test_the_bound_is_broken_in_at_most_5_percent(scores, chance):
    assert broken(scores, chance, 0.15, 1000) <= allowed(1000)


def test_picking_the_threshold_by_the_sample_alone_would_break_it():
    """So the populations above can tell a sound method from a naive one."""
    random, chance, count = np.random.default_rng(1), 0.6 * (1 - RANKS) ** 1.5, 0
    for _ in range(200):
        rows = np.sort(random.integers(POOL, size=500))
        rates = np.cumsum(random.random(500) < chance[rows]) / np.arange(1, 501)
        count += chance[: rows[np.flatnonzero(rates <= 0.15)[-1]]].mean() > 0.15
    assert count > 60


def rated(random, size, agreement=0.68):
    """Scores, and whether each segment is in the worst quarter."""
    scores = random.normal(size=size)
    quality = agreement * scores + np.sqrt(1 - agreement**2) * random.normal(size=size)
    return scores, quality, quality < ndtri(0.25)


def test_it_accepts_nearly_as_much_as_one_lucky_test_could():
    random, ours, best = np.random.default_rng(2), [], []
    for _ in range(200):
        scores, _, bad = rated(random, 500)
        p = binom.cdf(np.cumsum(bad[np.argsort(-scores)]), np.arange(1, 501), 0.15)
        best.append(np.flatnonzero(p <= 0.05)[-1] + 1)
        ours.append((scores >= (safe_threshold(scores, bad, 0.15, 0.95) or np.inf)).sum())
    assert np.median(ours) >= 0.98 * np.median(best)


def test_what_is_accepted_passes_scipys_exact_interval():
    random, tested = np.random.default_rng(3), 0
    for _ in range(100):
        scores, _, bad = rated(random, random.integers(50, 800))
        scores, risk = scores.round(random.integers(3)), random.uniform(0.05, 0.3)
        if (found := safe_threshold(scores, bad, risk, 0.95)) is not None:
            kept = bad[scores >= found]
            test = binomtest(int(kept.sum()), len(kept), alternative="less")
            assert test.proportion_ci(0.95).high <= risk
            tested += 1
    assert tested > 50


@pytest.mark.parametrize(("risk", "least"), [(0.05, 60), (0.15, 20), (0.01, 300)])
def test_a_flawless_sample_is_enough_from_the_least_size_on(risk, least):
    assert least_sample(risk, 0.95) == least
    for size in (0, 1, 2, *range(least - 3, 3 * least, 1 + least // 50)):
        found = safe_threshold(np.arange(float(size)), np.zeros(size, bool), risk, 0.95)
        assert found == (0 if size >= least else None)


def test_a_bad_segment_at_the_very_top_does_not_end_the_search():
    bad = np.arange(500) < 100
    bad[-4:] = True
    assert safe_threshold(np.arange(500.0), bad, 0.05, 0.95) <= 100


def test_the_order_of_rows_does_not_matter():
    random = np.random.default_rng(4)
    scores, _, bad = rated(random, 400)
    scores = scores.round()
    orders = (random.permutation(400) for _ in range(30))
    assert len({safe_threshold(scores[o], bad[o], 0.12, 0.95) for o in orders}) == 1


@pytest.mark.parametrize(("noise", "gain"), [(0.3, 0.04), (100, -1)], ids=["sharp", "useless"])
def test_a_cascade_keeps_the_bound_as_a_whole(noise, gain):
    random = np.random.default_rng(5)
    first, quality, bad = rated(random, POOL)
    second = np.round(2 * (quality + noise * random.normal(size=POOL))) / 3
    second[random.random(POOL) < 0.02] = np.nan
    terms = Terms(0.15, 0.95, "", False, Scale("a", "", True), Scale("b", "", True), "")
    count, shares, alone, asked = 0, [], [], []
    for _ in range(300):
        rows = random.integers(POOL, size=500)
        point = fit(Sample(first[rows], bad[rows], np.ones(500), second[rows]), terms, 0.3).chosen
        if (rule := point.rule).threshold is None:
            continue
        band = (rule.band.edge <= first) & (first < rule.threshold)
        accepted = (first >= rule.threshold) | (band & (second >= rule.band.threshold))
        # The three thresholds accept just what the joint score did.
        assert accepted[rows].mean() == pytest.approx(point.segments, abs=1e-4)
        count += bad[accepted].mean() > 0.15
        shares.append(accepted.mean())
        asked.append(band.mean())
        alone.append((first >= (safe_threshold(first[rows], bad[rows], 0.15, 0.95) or 9)).mean())
    assert count <= allowed(300)
    assert np.median(asked) == pytest.approx(0.3, abs=0.04)
    assert np.median(shares) > np.median(alone) + gain


def test_the_bound_holds_where_some_segments_have_many_raters():
    """Every threshold is unsafe here, and a third of the segments have ten raters who agree."""
    random, as_rows, as_segments = np.random.default_rng(0), 0, 0
    for _ in range(400):
        scores, bad = random.random(300), random.random(300) < 0.101
        raters = np.where(random.random(300) < 1 / 3, 10, 1)
        as_rows += safe_threshold(scores.repeat(raters), bad.repeat(raters), 0.1, 0.95) is not None
        as_segments += safe_threshold(scores, bad, 0.1, 0.95, raters) is not None
    assert as_segments / 400 <= 0.05 < as_rows / 400
