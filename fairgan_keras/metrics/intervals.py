"""Theorem 1 as a confidence interval for the EMD.

Write D = F − G for the gap between the two distribution functions and Z for its sampling error.
The estimate errs by ∫ |D + Z| − |D|. Where D is far from zero that is ∫ sign(D) Z, the normal
variable of the theorem. Where F and G touch it is ∫ |Z|, which is always positive and which the
theorem excludes. So the upper end is the theorem's, and the lower end also allows for that excess.
Both ends allow for small samples too, by terms that vanish as 1/n.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from fairgan_keras.metrics.distances import MOST_CELLS, Distributions
from fairgan_keras.metrics.gaps import Counts, Interval, Vector
from fairgan_keras.metrics.scores import UNSEEN
from fairgan_keras.validation import check_groups, check_indexes, check_level, check_scores

_SIMULATIONS = 1000
_MOST_SIMULATED_PAIRS = 5
# F and G may touch wherever their estimates lie within this many standard errors.
_CONTACT_ERRORS = 2.5


def emd_interval(
    scores: ArrayLike, *, sensitive_features: ArrayLike, level: float = 0.95
) -> tuple[float, float]:
    """A confidence interval for `emd`, valid also where the groups' distributions coincide.

    Args:
        scores: One number for each row.
        sensitive_features: Each row's group. Every group needs two rows or more.
        level: The confidence, between 0 and 1.

    Returns:
        `(low, high)`.

    Example:
        >>> low, high = emd_interval(range(100), sensitive_features=["a"] * 50 + ["b"] * 50)
        >>> low < 50 < high
        True
    """
    check_level(level)
    check_indexes(scores=scores, sensitive_features=sensitive_features)
    values = check_scores(scores, "scores")
    groups = check_groups(sensitive_features, len(values))
    sizes = np.bincount(groups.codes)
    if sizes.min() < 2:
        raise ValueError(
            f"Group {groups.names[sizes.argmin()]!r} has one row, too few for an interval."
        )
    return distance_interval(Distributions.of(values, groups), sizes, values.std(), level)[1:]


def distance_interval(
    groups: Distributions, sizes: Counts, deviation: float, level: float
) -> Interval:
    """The widest distance between two groups of these effective sizes.

    `deviation` is the standard deviation of all the scores.
    """
    first, second = np.triu_indices(len(sizes), 1)
    sizes = np.maximum(sizes, 2)
    estimates, errors = groups.distances[first, second], _standard_errors(groups, sizes)
    smaller = np.minimum(sizes[first], sizes[second])
    deviations = np.maximum([stairs.values.std() for stairs in groups.stairs], deviation)
    unseen = UNSEEN * np.maximum(deviations[first], deviations[second]) / (smaller + 1)
    # Any pair can lift the maximum by chance, so they share the lower tail. Only the pair that
    # is truly widest has to stay under the upper end.
    tail = (1 - level) / 2
    freedom, places = np.unique(smaller - 1, return_inverse=True)
    floors = estimates + stdtrit(freedom, tail / len(first))[places] * errors - unseen / 2
    high, low = np.max(estimates - stdtrit(freedom, tail)[places] * errors + unseen), 0.0
    # The simulation is slow, and can only lower a floor. Few pairs need it.
    for index in np.argsort(-floors)[:_MOST_SIMULATED_PAIRS]:
        if floors[index] > low:
            pair = [first[index], second[index]]
            excess = _contact_excess(
                groups.widths, groups.heights[pair], sizes[pair], tail / len(first)
            )
            low = max(low, floors[index] - max(excess, 0))
    return Interval(groups.widest(), float(low), float(high))


def _standard_errors(groups: Distributions, sizes: Vector) -> Vector:
    """√(σ²(F, G)/n + σ²(G, F)/m) for each pair: Theorem 1 with the weights √(1 − π) and √π."""
    variances = np.empty((len(sizes), len(sizes)))
    for group, (mass, offsets) in enumerate(zip(groups.mass, groups.offsets, strict=True)):
        slopes = np.sign(groups.heights[group] - groups.heights)
        c1 = np.cumsum(slopes * groups.widths, axis=1) - slopes * (groups.widths - offsets)
        variances[group] = (c1 - (c1 @ mass)[:, None]) ** 2 @ mass / (sizes[group] - 1)
    return np.sqrt(variances + variances.T)[np.triu_indices(len(sizes), 1)]


def _contact_excess(widths: Vector, heights: Vector, sizes: Vector, tail: float) -> float:
    """How far contact between F and G can push the error's upper quantile past the theorem's."""
    (first, second), (n, m) = heights, sizes
    pooled = np.clip((n * first + m * second) / (n + m), 0, 1)
    errors = np.sqrt(pooled * (1 - pooled) * (1 / n + 1 / m))
    signs = np.sign(first - second)
    # The error grows as D shrinks, so simulate at the smallest D that the data allows.
    gap = signs * np.maximum(np.abs(first - second) - _CONTACT_ERRORS * errors, 0)

    noise = _bridges(pooled + gap * m / (n + m), 0) / float(n) ** 0.5
    noise -= _bridges(pooled - gap * n / (n + m), 1) / float(m) ** 0.5
    whole = widths @ (np.abs(gap[:, None] + noise) - np.abs(gap[:, None]))
    normal_part = (signs * widths) @ noise
    return float(np.quantile(whole, 1 - tail) - np.quantile(normal_part, 1 - tail))


def _bridges(times: Vector, seed: int) -> Vector:
    """Brownian bridges B(F(x)), one a column: the limit of √n (Fₙ − F)."""
    times = np.maximum.accumulate(np.clip(times, 0, 1))
    steps = np.diff(times, prepend=0, append=1)
    walks = np.cumsum(_normal_draws(seed)[: len(steps)] * np.sqrt(steps)[:, None], axis=0)
    return walks[:-1] - times[:, None] * walks[-1]


@cache
def _normal_draws(seed: int) -> Vector:
    return np.random.default_rng(seed).standard_normal((MOST_CELLS + 1, _SIMULATIONS))
