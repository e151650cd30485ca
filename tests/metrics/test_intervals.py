"""The interval's coverage and width, by simulation from distributions whose distance is known."""

import numpy as np
import pytest
from scipy import stats

from fairgan_keras import metrics

NORMAL = stats.norm()


def simulate(distributions, sizes, trials=200):
    random = np.random.default_rng(0)
    s = np.repeat(np.arange(len(sizes)), sizes)
    results = []
    for _ in range(trials):
        parts = [
            law.rvs(n, random_state=random) for law, n in zip(distributions, sizes, strict=True)
        ]
        scores = np.concatenate(parts)
        interval = metrics.emd_interval(scores, sensitive_features=s)
        results.append((*interval, metrics.emd(scores, sensitive_features=s)))
    return np.array(results).T


@pytest.mark.parametrize(
    ("distributions", "sizes", "truth"),
    [
        ([NORMAL, NORMAL], [400, 400], 0),
        ([stats.beta(0.3, 2)] * 2, [60, 2000], 0),
        ([stats.bernoulli(0.1)] * 2, [100, 900], 0),
        ([NORMAL] * 3, [200, 200, 200], 0),
        ([NORMAL, stats.norm(0.05)], [400, 400], 0.05),
    ],
    ids=["equal", "skewed and uneven", "binary", "three groups", "nearly equal"],
)
def test_it_covers_where_the_distributions_coincide(distributions, sizes, truth):
    low, high, _ = simulate(distributions, sizes)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.93


@pytest.mark.parametrize(
    ("second", "truth", "sizes"),
    [(stats.norm(1), 1, [300, 1200]), (stats.norm(0, 2), np.sqrt(2 / np.pi), [1500, 1500])],
    ids=["shifted", "crossing"],
)
def test_elsewhere_it_covers_and_is_no_wider_than_the_estimate_varies(second, truth, sizes):
    low, high, estimates = simulate([NORMAL, second], sizes)
    assert 0.92 <= np.mean((low <= truth) & (truth <= high)) <= 0.99
    assert np.mean(high - low) == pytest.approx(2 * 1.96 * estimates.std(), rel=0.15)


def test_the_weights_are_the_square_roots():
    # For a shift, σ² is each sample's variance. The printed weights give 1/√2 of this.
    low, high, _ = simulate([NORMAL, stats.norm(2)], [5000, 5000], trials=1)
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(2 / 5000), rel=0.03)


def test_constant_scores_have_no_distance():
    assert metrics.emd_interval([0.3] * 4, sensitive_features=list("aabb")) == (0, 0)


def test_a_level_in_percent_is_refused():
    with pytest.raises(ValueError, match="between 0 and 1"):
        metrics.emd_interval([1, 2, 3, 4], sensitive_features=list("aabb"), level=95)
