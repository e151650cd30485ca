"""The mean and the AUC of one group's scores, with intervals that hold for few rows."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from fairgan_keras.metrics.gaps import UNMEASURED, Interval, Vector, rate_limits
from fairgan_keras.metrics.sampling import Design, cluster_sums, effective_size, kish

# A small sample may have missed a value this many standard deviations from the mean.
UNSEEN = 4.0


def moments(values: Vector, weights: Vector | None) -> tuple[float, float]:
    """The mean and the variance."""
    mean = np.average(values, weights=weights)
    return float(mean), float(np.average((values - mean) ** 2, weights=weights))


def size_for_mean(values: Vector, design: Design) -> float:
    """The number of equal, independent rows whose mean would vary as much."""
    if design.weights is None and design.clusters is None:
        return len(values)
    weights = np.ones(len(values)) if design.weights is None else design.weights
    mean, variance = moments(values, weights)
    errors = weights * (values - mean) / weights.sum()
    with np.errstate(invalid="ignore", divide="ignore"):
        size = np.fmin(kish(weights), variance / (errors @ errors))
        if design.clusters is None:
            return float(size)
        errors, least = (
            cluster_sums(errors, design.clusters),
            kish(cluster_sums(weights, design.clusters)),
        )
        return float(effective_size(variance / (errors @ errors), least, size, least))


def mean_interval(
    values: Vector, design: Design, level: float, deviation: float, bounds: tuple[float, float]
) -> Interval:
    """The mean, allowing that a few rows may have missed a rare value far out.

    Each limit is a quantile of the Bayesian bootstrap with one such row added (Gaffke, 2005), read
    off the beta distribution with its two moments. That row lies `UNSEEN` times `deviation` out,
    or twice as far as the furthest seen, but within `bounds`.
    """
    mean, variance = moments(values, design.weights)
    least = max(mean - max(UNSEEN * deviation, 2 * (mean - values.min())), bounds[0])
    most = min(mean + max(UNSEEN * deviation, 2 * (values.max() - mean)), bounds[1])
    if most - least <= 1e-12 * abs(mean):
        return Interval(mean, mean, mean)
    size, span = size_for_mean(values, design), most - least

    def reach(room: float) -> float:
        """How far the limit lies towards an end that is `room` of the span away."""
        centre = 1 - room * size / (size + 1)
        spread = size * (variance / span**2 + room**2 / (size + 1)) / (size + 1) / (size + 2)
        if spread <= 0:
            return 0.0
        mass = centre * (1 - centre) / spread - 1
        return span * (betaincinv(centre * mass, (1 - centre) * mass, (1 + level) / 2) - 1 + room)

    return Interval(mean, mean - reach((mean - least) / span), mean + reach((most - mean) / span))


def auc_interval(
    scores: Vector, positive: NDArray[np.bool_], design: Design, level: float
) -> Interval:
    """The chance that a positive row outranks a negative one. `scores` must be sorted.

    DeLong's variance gives an effective size, and that an interval as for a rate.
    """
    weights = np.ones(len(scores)) if design.weights is None else design.weights
    sides = weights * positive, weights * ~positive
    if not (sides[0].any() and sides[1].any()):
        return UNMEASURED
    ups, downs = (side / side.sum() for side in sides)
    tie = np.concatenate([[0], np.cumsum(scores[1:] != scores[:-1])])
    ups_below, downs_below = (
        (np.cumsum(tied) - tied / 2)[tie] for tied in (np.bincount(tie, x) for x in (ups, downs))
    )
    auc = float(np.clip(ups @ downs_below, 0, 1))
    errors = ups * (downs_below - auc) + downs * (1 - ups_below - auc)
    errors = cluster_sums(errors, design.clusters)
    # The variance is never more than that of a rate in the smaller side alone.
    least = min(kish(cluster_sums(side, design.clusters)) for side in (ups, downs))
    # Near an AUC of 1, few of that side's rows are out of place, and the variance is a poor guess.
    most = min(least * (1 + least * min(auc, 1 - auc) / 2), len(scores))
    with np.errstate(invalid="ignore", divide="ignore"):
        size = effective_size(auc * (1 - auc) / (errors @ errors), least, most, least)
    _, low, high = rate_limits(auc * size, size, (1 - level) / 2)
    return Interval(auc, float(low), float(high))
