"""Intervals for the groups' rates, and for the widest difference and lowest ratio among them.

A rate has Clopper and Pearson's interval, which holds at any count. Those of two rates combine by
Newcombe's rule for a difference, and by Donner and Zou's for a ratio. Counts may be fractions, as
the effective counts of a weighted or clustered sample are.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

Counts = NDArray[Any]
Vector = NDArray[np.float64]


class Interval(NamedTuple):
    """An estimate, and the two ends of its confidence interval."""

    value: float
    low: float
    high: float


UNMEASURED = Interval(np.nan, np.nan, np.nan)


def rate_limits(hits: Counts, totals: Counts, tail: float) -> tuple[Vector, Vector, Vector]:
    """Each rate with its two limits. One without rows is NaN, and anywhere from 0 to 1."""
    misses = totals - hits
    with np.errstate(invalid="ignore", divide="ignore"):
        rates = hits / totals
    low = np.where(hits > 0, betaincinv(hits, misses + 1, tail), 0)
    high = np.where(misses > 0, betaincinv(hits + 1, misses, 1 - tail), 1)
    return rates, low, high


def widest_difference(
    hits: Counts, totals: Counts, level: float = 0.95, among: NDArray[np.bool_] | bool = True
) -> Interval:
    """The widest gap between two groups. Groups lie along the last axis, and measures before it.

    Any pair can look the widest by chance, so all share the lower tail. Only the pair that is
    truly widest has to stay under the upper end. Only the rates that `among` marks are compared.
    """
    hits, totals, among = np.broadcast_arrays(np.atleast_2d(hits), totals, among)
    tail = (1 - level) / 2
    comparisons = max(int(among.sum(axis=1) @ (among.sum(axis=1) - 1)) // 2, 1)
    value, low, high = np.nan, 0.0, 0.0
    for its_hits, its_totals, wanted in zip(hits, totals, among, strict=True):
        seen = wanted & (its_totals > 0)
        if seen.sum() < 2:
            high = 1.0
            continue
        rates, below, above = _reaches(its_hits[seen], its_totals[seen], tail / comparisons)
        gaps = rates[:, None] - rates
        low = max(low, np.max(gaps - np.hypot(below[:, None], above)))
        rates, below, above = _reaches(its_hits[seen], its_totals[seen], tail)
        others = ~np.eye(len(rates), dtype=bool)
        reach = np.max((gaps + np.hypot(above[:, None], below))[others])
        # Of a group without rows nothing is known.
        high = max(high, reach if seen.sum() == wanted.sum() else 1)
        value = np.fmax(value, gaps.max())
    return Interval(float(value), float(low), float(min(high, 1)))


def lowest_ratio(hits: Counts, totals: Counts, level: float = 0.95) -> Interval:
    """The lowest rate over the highest. It is NaN when no group has a hit."""
    if not hits.any() or np.count_nonzero(totals) < 2:
        return Interval(np.nan, 0.0, 1.0)
    tail, seen = (1 - level) / 2, totals > 0
    others = ~np.eye(seen.sum(), dtype=bool)
    rates = hits[seen] / totals[seen]
    low = ratio_floors(hits[seen], totals[seen], tail)[others].min() if seen.all() else 0.0
    # The upper limit of a ratio is one over the lower limit of its inverse.
    steepest = ratio_floors(hits[seen], totals[seen], 2 * tail / others.sum())[others].max()
    return Interval(float(rates.min() / rates.max()), float(low), float(1 / max(steepest, 1)))


def ratio_floors(hits: Counts, totals: Counts, tail: float) -> Vector:
    """The lower limit of group i's rate over group j's."""
    rates, low, high = rate_limits(hits, totals, tail)
    product = rates[:, None] * rates
    first, second = (low * (2 * rates - low))[:, None], high * (2 * rates - high)
    # The root of their quadratic in the form that stays finite when `second` is zero.
    return first / (product + np.sqrt(np.maximum(product**2 - first * second, 0)) + 1e-300)


def _reaches(hits: Counts, totals: Counts, tail: float) -> tuple[Vector, Vector, Vector]:
    rates, low, high = rate_limits(hits, totals, tail)
    return rates, rates - low, high - rates
