import numpy as np
import pytest
from scipy import stats

from benchmarks.false_alarms import alarms, simulate
from mtgauge.scoring.protocol import mean_of_sums
from mtgauge.stats import significance


def draws(statistics, trials=None):
    sizes = np.ones(statistics.shape[1])
    return significance.resample([statistics], [mean_of_sums], sizes, 20_000, trials, [0])[0]


@pytest.mark.parametrize("units", [12, 200])
def test_the_bootstrap_agrees_with_students_t(units):
    statistics, _ = simulate(np.random.default_rng(3), "mean", units, False, advantage=0.1)
    found, (baseline, system) = draws(statistics), statistics[..., 0]
    expected = stats.ttest_rel(system, baseline)
    assert expected.pvalue - 0.02 < found.p_values()[1] < expected.pvalue + 0.02 + 1 / units
    low, high = expected.confidence_interval()
    assert found.difference_intervals()[1] == pytest.approx([low, high], abs=(high - low) / 15)


def test_randomization_agrees_with_the_exact_test():
    statistics, _ = simulate(np.random.default_rng(1), "mean", 12, False, advantage=0.3)
    exact = stats.permutation_test(
        statistics[..., 0], lambda a, b, axis: np.mean(a - b, axis), permutation_type="samples"
    )
    assert draws(statistics, 20_000).p_values()[1] == pytest.approx(exact.pvalue, abs=0.01)


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
@pytest.mark.parametrize(("units", "in_documents"), [(10, False), (8, True), (60, False)])
def test_false_alarms_stay_within_the_level(test, units, in_documents):
    assert alarms(test, "mean", units, in_documents, runs=400, draws=99) < 0.05 + 0.025


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
def test_a_real_difference_is_found(test):
    assert alarms(test, "bleu", 200, False, runs=20, draws=99, advantage=0.4) > 0.9


def test_holm():
    adjusted = significance.holm(np.array([[0.04, 0.01], [0.03, 0.6]]))
    assert adjusted == pytest.approx(np.array([[0.09, 0.04], [0.09, 0.6]]))


def test_blocks_do_not_change_the_draws(monkeypatch):
    statistics, sizes = simulate(np.random.default_rng(0), "mean", 50, True)
    arguments = ([statistics], [mean_of_sums], sizes, 100, None, [0])
    (whole,) = significance.resample(*arguments)
    monkeypatch.setattr(significance, "BLOCK", 170)
    assert significance.resample(*arguments)[0].errors == pytest.approx(whole.errors)
