"""Theorem 1 as a confidence interval for the EMD.

Write D = F − G for the gap between the two distribution functions and Z for its sampling error.
The estimate errs by ∫ |D + Z| − |D|. Where D is far from zero that is ∫ sign(D) Z, the normal
variable of the theorem. Where F and G touch it is ∫ |Z|, which is always positive and which the
theorem excludes. So the upper end is the theorem's, and the lower end also allows for that excess.
"""

from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from fairgan_keras.metrics.distances import Staircases, Vector, sorted_samples
from fairgan_keras.validation import check_groups, check_level, check_scores

_SIMULATIONS = 2000
_MOST_SIMULATED_PAIRS = 20
_GRID_POINTS = 128
# F and G may touch wherever their estimates lie within this many standard errors.
_CONTACT_ERRORS = 2.5


def emd_interval(
    scores: ArrayLike, *, sensitive_features: ArrayLike, level: float = 0.95
) -> tuple[float, float]:
    """Return (low, high) for the EMD, valid also where the groups' distributions coincide."""
    check_level(level)
    values = check_scores(scores, "scores")
    groups = check_groups(sensitive_features, len(values))
    sizes = np.bincount(groups.codes)
    if sizes.min() < 2:
        raise ValueError(
            f"Group {groups.names[sizes.argmin()]!r} has one row, too few for an interval."
        )
    return distance_interval(sorted_samples(values, groups), level)


def distance_interval(samples: list[Vector], level: float) -> tuple[float, float]:
    """For the widest distance between any two of these sorted samples."""
    pairs = list(combinations(samples, 2))
    # Any pair can lift the maximum by chance, so they share the lower tail. Only the pair that
    # is truly widest has to stay under the upper end.
    tail = (1 - level) / 2
    estimates, errors = np.transpose([_estimate(*pair) for pair in pairs])
    floors, low = estimates + ndtri(tail / len(pairs)) * errors, 0.0
    # The simulation is slow, and can only lower a floor. Few pairs need it.
    for index in np.argsort(-floors)[:_MOST_SIMULATED_PAIRS]:
        if floors[index] > low:
            first, second = pairs[index]
            stairs = Staircases.of(first, second)
            excess = _contact_excess(stairs, len(first), len(second), tail / len(pairs))
            low = max(low, floors[index] - excess)
    return float(low), float(np.max(estimates - ndtri(tail) * errors))


def _estimate(first: Vector, second: Vector) -> tuple[float, float]:
    stairs = Staircases.of(first, second)
    return stairs.distance(), _standard_error(stairs, first, second)


def _standard_error(stairs: Staircases, first: Vector, second: Vector) -> float:
    """√(σ²(F, G)/n + σ²(G, F)/m): Theorem 1 with the weights √(1 − π) and √π."""
    slopes = np.sign(stairs.first - stairs.second)
    c1 = np.concatenate([[0.0], np.cumsum(slopes * np.diff(stairs.edges))])
    variances = (
        c1[np.searchsorted(stairs.edges, sample)].var(ddof=1) / len(sample)
        for sample in (first, second)
    )
    return float(np.sqrt(sum(variances)))


def _contact_excess(stairs: Staircases, n: int, m: int, tail: float) -> float:
    """How far contact between F and G can push the error's upper quantile past the theorem's."""
    if stairs.edges[0] == stairs.edges[-1]:
        return 0.0
    widths, first, second = _coarsen(stairs)
    pooled = (n * first + m * second) / (n + m)
    errors = np.sqrt(pooled * (1 - pooled) * (1 / n + 1 / m))
    signs = np.sign(first - second)
    # The error grows as D shrinks, so simulate at the smallest D that the data allows.
    gap = signs * np.maximum(np.abs(first - second) - _CONTACT_ERRORS * errors, 0)

    random = np.random.default_rng(0)
    noise = _bridges(pooled + gap * m / (n + m), random) / np.sqrt(n)
    noise -= _bridges(pooled - gap * n / (n + m), random) / np.sqrt(m)
    whole = (np.abs(gap + noise) - np.abs(gap)) @ widths
    normal_part = noise @ (signs * widths)
    return float(np.quantile(whole, 1 - tail) - np.quantile(normal_part, 1 - tail))


def _coarsen(stairs: Staircases) -> tuple[Vector, Vector, Vector]:
    """Cell widths and the means of F and G over them, on a grid fine in both mass and length."""
    last = len(stairs.edges) - 1
    by_mass = np.linspace(0, last, _GRID_POINTS).astype(int)
    even = np.linspace(stairs.edges[0], stairs.edges[-1], _GRID_POINTS)
    by_length = np.searchsorted(stairs.edges, even)
    cuts = np.union1d(by_mass, np.minimum(by_length, last))[:-1]
    steps = np.diff(stairs.edges)
    widths, first, second = (
        np.add.reduceat(steps * heights, cuts) for heights in (1, stairs.first, stairs.second)
    )
    kept = widths > 0
    return widths[kept], first[kept] / widths[kept], second[kept] / widths[kept]


def _bridges(times: Vector, random: np.random.Generator) -> Vector:
    """Brownian bridges B(F(x)), one a row: the limit of √n (Fₙ − F)."""
    times = np.maximum.accumulate(np.clip(times, 0, 1))
    steps = np.diff(times, prepend=0, append=1)
    walks = np.cumsum(random.standard_normal((_SIMULATIONS, len(steps))) * np.sqrt(steps), axis=1)
    return walks[:, :-1] - times * walks[:, -1:]
