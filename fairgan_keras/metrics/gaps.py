"""Intervals for the groups' rates, and for the widest difference and lowest ratio among them.

A rate has Wilson's interval. Those of two rates combine by Newcombe's rule for a difference, and
by Donner and Zou's for a ratio. All keep their coverage at small counts and at rates of 0 or 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

Counts = NDArray[np.intp]
Rates = NDArray[np.float64]


class Interval(NamedTuple):
    value: float
    low: float
    high: float


def wilson(hits: Counts, totals: Counts, tail: float) -> tuple[Rates, Rates, Rates]:
    """Each rate with its two limits. One without rows is NaN, and anywhere from 0 to 1."""
    z = -ndtri(tail)
    with np.errstate(invalid="ignore", divide="ignore"):
        rates = hits / totals
    centre = (hits + z**2 / 2) / (totals + z**2)
    reach = z * np.sqrt(np.nan_to_num(hits * (1 - rates)) + z**2 / 4) / (totals + z**2)
    low, high = np.where(hits == 0, 0, centre - reach), np.where(hits == totals, 1, centre + reach)
    return rates, low, high


def widest_difference(hits: Counts, totals: Counts, level: float = 0.95) -> Interval:
    """The widest gap between two groups. Groups lie along the last axis, and measures before it.

    Any pair can look the widest by chance, so all share the lower tail. Only the pair that is
    truly widest has to stay under the upper end.
    """
    hits, totals = np.broadcast_arrays(np.atleast_2d(hits), np.atleast_2d(totals))
    tail = (1 - level) / 2
    comparisons = max(hits.size * (hits.shape[-1] - 1) // 2, 1)
    values, lows, highs = [], [], []
    for row in zip(hits, totals, strict=True):
        rates, below, above = _reaches(*row, tail / comparisons)
        gaps = rates[:, None] - rates
        lows.append(np.max(gaps - np.hypot(below[:, None], above), initial=0))
        rates, below, above = _reaches(*row, tail)
        others = ~np.eye(len(rates), dtype=bool)
        highs.append(np.max((gaps + np.hypot(above[:, None], below))[others], initial=0))
        values.append(gaps.max() if len(rates) > 1 else np.nan)
    # Of a group without rows nothing is known.
    high = max(highs) if totals.all() else 1.0
    return Interval(float(np.fmax.reduce(values)), float(max(lows)), float(min(high, 1)))


def lowest_ratio(hits: Counts, totals: Counts, level: float = 0.95) -> Interval:
    """The lowest rate over the highest. It is NaN when no group has a hit."""
    if not hits.any() or np.count_nonzero(totals) < 2:
        return Interval(np.nan, 0.0, 1.0)
    tail, seen = (1 - level) / 2, totals > 0
    others = ~np.eye(seen.sum(), dtype=bool)
    rates = hits[seen] / totals[seen]
    low = _ratio_floors(hits[seen], totals[seen], tail)[others].min() if seen.all() else 0.0
    # The upper limit of a ratio is one over the lower limit of its inverse.
    steepest = _ratio_floors(hits[seen], totals[seen], 2 * tail / others.sum())[others].max()
    return Interval(float(rates.min() / rates.max()), float(low), float(1 / max(steepest, 1)))


def _reaches(hits: Counts, totals: Counts, tail: float) -> tuple[Rates, Rates, Rates]:
    rates, low, high = wilson(hits[totals > 0], totals[totals > 0], tail)
    return rates, rates - low, high - rates


def _ratio_floors(hits: Counts, totals: Counts, tail: float) -> Rates:
    """The lower limit of group i's rate over group j's."""
    rates, low, high = wilson(hits, totals, tail)
    product = rates[:, None] * rates
    first, second = (low * (2 * rates - low))[:, None], high * (2 * rates - high)
    # The root of their quadratic in the form that stays finite when `second` is zero.
    return first / (product + np.sqrt(np.maximum(product**2 - first * second, 0)) + 1e-300)
