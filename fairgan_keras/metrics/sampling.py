"""How the rows were sampled, and how many independent rows they are worth.

Weights and clusters enter every interval through an effective sample size, as in Korn and Graubard
(1998): the size of a simple random sample whose estimate would vary as much.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from fairgan_keras.metrics.gaps import Counts, Interval, Vector, rate_limits

Codes = NDArray[np.intp]


@dataclass(frozen=True)
class Design:
    """The rows' survey weights and cluster codes. `None` stands for equal, independent rows.

    A row may stand for `counts` rows that agree in all else. Its weight is then the sum of theirs,
    and `squares` the sum of their squares.
    """

    weights: Vector | None = None
    clusters: Codes | None = None
    counts: Vector | None = None
    squares: Vector | None = None

    def __getitem__(self, rows: Any) -> Design:
        return Design(*(None if each is None else each[rows] for each in vars(self).values()))

    def count(self, cells: Codes, size: int) -> Codes:
        """The rows in each cell."""
        return np.bincount(cells, self.counts, size).astype(np.intp)

    def count_clusters(self, cells: Codes, size: int) -> Codes:
        assert self.clusters is not None
        keys = np.sort(self.clusters * size + cells)
        return np.bincount(keys[_run_starts(keys)] % size, minlength=size)


class Rates(NamedTuple):
    """Rates, as effective `hits` over effective `totals`, and the real hits behind them."""

    hits: Counts
    totals: Counts
    rows: Codes

    def at(self, index: Any) -> Rates:
        return Rates(*(each[index] for each in self))

    def intervals(self, level: float) -> list[Interval]:
        limits = rate_limits(self.hits, self.totals, (1 - level) / 2)
        return [Interval(*each) for each in np.transpose(limits).tolist()]


def rates_of(outcomes: Counts, strata: Codes, shape: tuple[int, int], design: Design) -> Rates:
    """Each outcome's rate within each stratum, as arrays of `shape`: outcomes by strata."""
    cells, size = outcomes * shape[1] + strata, shape[0] * shape[1]
    rows = design.count(cells, size).reshape(shape)
    if design.weights is None and design.clusters is None:
        return Rates(rows, np.broadcast_to(rows.sum(axis=0), shape), rows)

    hits: NDArray[Any]
    squares: NDArray[Any]
    if design.weights is None:
        weights, hits, squares = design.counts, rows, rows
    else:
        weights = design.weights
        squared = weights**2 if design.squares is None else design.squares
        hits, squares = (np.bincount(cells, x, size).reshape(shape) for x in (weights, squared))
    totals, all_squares = hits.sum(axis=0), squares.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        rates = hits / totals
        spread = rates * (1 - rates) * totals**2
        errors = squares * (1 - rates) ** 2 + (all_squares - squares) * rates**2
        # Kish's size, or less if the heavy rows have the rarer outcome.
        doubt = np.where(
            rates < 0.5,
            _doubt(rows, hits, squares),
            _doubt(rows.sum(axis=0) - rows, totals - hits, all_squares - squares),
        )
        sizes = np.fmin(totals**2 / all_squares, spread / errors / (1 + 2 * doubt))
        if design.clusters is not None:
            errors, least, informative = _between_clusters(
                outcomes, strata, rates, weights, design.clusters
            )
            sizes = effective_size(spread / errors, totals**2 / least, sizes, informative)
    sizes = np.nan_to_num(sizes)
    return Rates(np.nan_to_num(rates) * sizes, sizes, rows)


def effective_size(estimate: Any, least: Any, most: Any, informative: Any) -> Any:
    """An `estimate` that rests on few `informative` units is cut as Student's t widens z."""
    freedom = np.maximum(informative - 1.0, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        cut = freedom / informative * (ndtri(0.975) / stdtrit(freedom, 0.975)) ** 2
        return np.fmin(np.fmax(estimate * cut, least), most)


def kish(weights: Vector) -> float:
    """How many equal weights these are worth."""
    return float(weights.sum() ** 2 / (weights @ weights))


def cluster_sums(values: Vector, clusters: Codes | None) -> Counts:
    return values if clusters is None else np.bincount(pd.factorize(clusters)[0], values)


def _doubt(rows: Counts, weights: Counts, squares: Counts) -> Vector:
    """A relative error for the variance, which a few unequal weights tend to understate."""
    kishs = weights**2 / squares
    return np.sqrt(np.maximum(rows / kishs - 1, 0) / kishs)


def _run_starts(keys: Codes) -> Codes:
    return np.flatnonzero(np.diff(keys, prepend=-1))


def _between_clusters(
    outcomes: Codes, strata: Codes, rates: Vector, weights: Vector | None, clusters: Codes
) -> tuple[Counts, Counts, Counts]:
    """Over the clusters: Σ (hits − rate × weight)², Σ weight², and how many tell of the rate."""
    classes, width = rates.shape
    # A part is a cluster's rows in one stratum with one outcome, and a unit those with any.
    keys = (clusters * width + strata) * classes + outcomes
    order = None if weights is None else np.argsort(keys)
    keys = np.sort(keys) if order is None else keys[order]
    starts = _run_starts(keys)
    hits = np.add.reduceat(np.ones(len(keys)) if weights is None else weights[order], starts)
    units, outcome = np.divmod(keys[starts], classes)
    stratum, starts = units % width, _run_starts(units)
    cell, whole = outcome * width + stratum, np.add.reduceat(hits, starts)
    its_whole, stratum = np.repeat(whole, np.diff(starts, append=len(hits))), stratum[starts]

    def summed(values: Any) -> Counts:
        return np.bincount(cell, values, rates.size).reshape(rates.shape)

    totals, squares = (np.bincount(stratum, each, width) for each in (whole, whole**2))
    errors = summed(hits**2) - 2 * rates * summed(hits * its_whole) + rates**2 * squares
    with_misses = np.bincount(stratum, minlength=width) - summed(hits == its_whole)
    informative = np.minimum(np.minimum(summed(None), with_misses), totals**2 / squares)
    return np.maximum(errors, 0), squares, informative
