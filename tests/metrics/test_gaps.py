import numpy as np
import pytest
from scipy.stats import binom, binomtest

from fairgan_keras.metrics.gaps import lowest_ratio, rate_limits, widest_difference


@pytest.mark.parametrize(("hits", "total"), [(0, 7), (3, 10), (50, 50)])
def test_a_rates_interval_is_scipys(hits, total):
    _, *limits = rate_limits(np.array(hits), np.array(total), 0.025)
    assert limits == pytest.approx(list(binomtest(hits, total).proportion_ci()))


@pytest.mark.parametrize("total", [5, 10, 40, 1000])
def test_a_rates_interval_covers_at_every_rate(total):
    hits, rates = np.arange(total + 1), np.geomspace(1e-4, 0.5, 300)[:, None]
    _, low, high = rate_limits(hits, np.array(total), 0.025)
    covered = binom.pmf(hits, total, rates) * ((low <= rates) & (rates <= high))
    assert covered.sum(axis=1).min() >= 0.95


def test_a_difference_follows_newcombes_rule():
    first, second = binomtest(56, 70).proportion_ci(), binomtest(48, 80).proportion_ci()
    low = 0.2 - np.hypot(0.8 - first.low, second.high - 0.6)
    high = 0.2 + np.hypot(first.high - 0.8, 0.6 - second.low)
    found = widest_difference(np.array([56, 48]), np.array([70, 80]))
    assert found == pytest.approx((0.2, low, high))


@pytest.mark.parametrize("rates", [[0.3] * 6, [0.02, 0.08, 0.05], [0.5, 0.9]])
def test_the_intervals_cover_the_truth(rates):
    random, totals = np.random.default_rng(0), np.resize([60, 900, 200], len(rates))
    draws = random.binomial(totals, rates, (400, len(rates)))
    for measure, truth in (
        (widest_difference, np.ptp(rates)),
        (lowest_ratio, min(rates) / max(rates)),
    ):
        found = [measure(hits, totals) for hits in draws]
        assert np.mean([each.low <= truth <= each.high for each in found]) > 0.93
        assert all(each.low <= each.value <= each.high for each in found)


def test_a_group_without_rows_leaves_the_gap_open():
    assert widest_difference(np.array([500, 500, 0]), np.array([1000, 1000, 0])) == (0, 0, 1)
