"""The 95% intervals, by simulation from populations whose figures are known."""

import numpy as np
import pytest
from scipy import stats

from fairgan_keras.auditing.comparison import Pair, gap_change
from fairgan_keras.auditing.impact import GroupRates
from fairgan_keras.metrics.distances import Distributions, Staircase
from fairgan_keras.metrics.gaps import rate_limits, widest_difference
from fairgan_keras.metrics.intervals import distance_interval
from fairgan_keras.metrics.sampling import Design, rates_of
from fairgan_keras.metrics.scores import auc_interval, mean_interval, size_for_mean

NORMAL, ANYWHERE = stats.norm(), (-np.inf, np.inf)
# Clusters, their mean size, the spread of their effects, that of the log weights, and the rate.
SURVEYS = {
    "weights": (400, 1, 0, 1, 0.3),
    "weights, rare outcome": (2000, 1, 0, 1, 0.02),
    "patients": (200, 5, 1.5, 0, 0.3),
    "sixteen sites": (16, 60, 0.5, 0, 0.3),
    "both": (400, 4, 1.5, 1, 0.2),
}


def coverage(trial, truth, trials=300):
    """The share covered, and the mean width over that which the estimate's own spread calls for."""
    random = np.random.default_rng(0)
    value, low, high = np.moveaxis([trial(random) for _ in range(trials)], -1, 0)
    covered = np.mean((low <= truth) & (truth <= high), axis=0)
    return covered, np.mean(high - low, axis=0) / (3.92 * value.std(axis=0))


def survey(random, clusters, size, effect, spread, rate):
    """Two groups of whole clusters. Weighted, merit is standard normal, plus 0.5 in the second."""
    cluster = np.repeat(np.arange(clusters), random.geometric(1 / size, clusters))
    z, noise = random.normal(size=(2, len(cluster)))
    merit = effect * random.normal(size=clusters)[cluster] + (z - spread) / 2 + noise
    design = Design(np.exp(spread * z) if spread else None, cluster if size > 1 else None)
    return merit / np.hypot(effect, np.sqrt(1.25)) + cluster % 2 / 2, cluster % 2, design


@pytest.mark.parametrize("name", SURVEYS)
def test_with_weights_and_clusters(name):
    cut_off = NORMAL.isf(SURVEYS[name][-1])
    low, high = NORMAL.sf([cut_off, cut_off - 0.5])

    def trial(random):
        merit, group, design = survey(random, *SURVEYS[name])
        rates = rates_of(merit > cut_off, group, (2, 2), design).at(1)
        order = np.argsort(merit)
        merit, group, design = merit[order], group[order], design[order]
        samples = [(merit[group == each], design[group == each]) for each in (0, 1)]
        stairs = Distributions([Staircase.of(x, its.weights) for x, its in samples])
        sizes = np.array([size_for_mean(*sample) for sample in samples])
        return [
            rates.intervals(0.95)[0],
            widest_difference(rates.hits, rates.totals),
            mean_interval(*samples[0], 0.95, merit.std(), ANYWHERE),
            auc_interval(merit, group == 1, design, 0.95),
            distance_interval(stairs, sizes, merit.std(), 0.95),
        ]

    covered, width = coverage(trial, [low, high - low, 0, NORMAL.cdf(0.5 / np.sqrt(2)), 0.5], 200)
    assert covered.min() >= 0.92
    # Eight sites to a group say little, so the mean allows much for what they may have missed.
    assert width.max() < (3.5 if name == "sixteen sites" else 2.5)


def test_clusters_that_are_ignored_do_not_cover():
    def trial(random):
        merit, group, _ = survey(random, *SURVEYS["patients"])
        return rates_of(merit > 0, group, (2, 2), Design()).at(1).intervals(0.95)[0]

    assert coverage(trial, 0.5)[0] < 0.8


@pytest.mark.parametrize(
    "law", [NORMAL, stats.expon(), stats.beta(0.3, 2), stats.lognorm(1)], ids=lambda x: x.dist.name
)
def test_the_mean_and_the_emd_at_ten_rows(law):
    def trial(random):
        first, second = np.sort(law.rvs((2, 10), random_state=random)) * [[1], [2]]
        deviation = np.std([first, second])
        stairs = Distributions([Staircase.of(first), Staircase.of(second)])
        return [
            mean_interval(second, Design(), 0.95, deviation, ANYWHERE),
            distance_interval(stairs, np.array([10, 10]), deviation, 0.95),
        ]

    assert coverage(trial, [2 * law.mean(), law.expect(abs)])[0].min() >= 0.93


@pytest.mark.parametrize(("rows", "shift"), [((10, 500), 5.5), ((10, 10), 2), ((300, 300), 2)])
def test_the_auc(rows, shift):
    def trial(random):
        scores = np.append(random.normal(shift, 3, rows[0]), random.normal(size=rows[1]))
        return auc_interval(np.sort(scores), np.argsort(scores) < rows[0], Design(), 0.95)

    assert coverage(trial, NORMAL.cdf(shift / np.sqrt(10)))[0] >= 0.93


@pytest.mark.parametrize("rates", [[0.3] * 8, [0.02, 0.04, 0.05], [0.5, 0.9]])
def test_each_ratio_to_the_group_that_came_out_highest(rates):
    random, covered = np.random.default_rng(0), []
    rates, sizes = np.array(rates), np.resize([900.0, 40, 200], len(rates))
    for hits in random.binomial(sizes.astype(int), rates, (400, len(rates))):
        found = GroupRates(np.transpose(rate_limits(hits, sizes, 0.025)), sizes)
        top = found.highest(sizes > 0)
        _, low, high = found.ratios(top, 0.95, len(rates) - 1).T
        covered.append((low <= rates / rates[top]) & ~(high < rates / rates[top]))
    assert np.mean(covered, axis=0).min() >= 0.93


@pytest.mark.parametrize(
    ("old", "new", "widest"),
    [
        ([0, 0.5], [0, 0.3], 1.3),
        ([0, 0.5], [0, 0], 2),
        ([0] * 6, [0] * 6, 4),
        ([0, 0.3, 0.5], [0, 0.5, 0.3], 3),
    ],
)
def test_the_change_between_two_models(old, new, widest):
    groups = np.arange(400 * len(old)) % len(old)

    def trial(random):
        merit = random.normal(size=len(groups))
        before = merit + np.take(old, groups) > 0
        after = 0.96 * merit + 0.28 * random.normal(size=len(groups)) + np.take(new, groups) > 0
        pair = Pair.of(after, before, groups, len(old), Design(), 0.95)
        return [gap_change(pair, np.ones((1, len(old)), bool), 0.95), pair.changes()[1]]

    before, after = NORMAL.cdf([old, new])
    covered, width = coverage(trial, [np.ptp(after) - np.ptp(before), after[1] - before[1]])
    assert covered.min() >= 0.93
    assert width[0] < widest
