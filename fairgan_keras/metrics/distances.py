"""The earth mover's distance between the groups' scores (equation 1)."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fairgan_keras.metrics._strata import rows_by_label
from fairgan_keras.metrics.gaps import Vector
from fairgan_keras.validation import Categories, check_groups, check_indexes, check_scores

MOST_CELLS = 256


def emd(scores: ArrayLike, *, sensitive_features: ArrayLike) -> float:
    """The paper's EMD: the Wasserstein-1 distance between the groups' scores.

    Args:
        scores: One number for each row.
        sensitive_features: Each row's group. Several columns give their intersections.

    Returns:
        The distance between the two groups furthest apart, in the scores' unit. Zero is fair.

    Example:
        >>> emd([0.0, 0.5, 0.25, 0.75], sensitive_features=["a", "a", "b", "b"])
        0.25
    """
    check_indexes(scores=scores, sensitive_features=sensitive_features)
    values = check_scores(scores, "scores")
    return Distributions.of(values, check_groups(sensitive_features, len(values))).widest()


def emd_given_label(
    y_true: ArrayLike, scores: ArrayLike, *, sensitive_features: ArrayLike
) -> float:
    """The paper's EMD_Y: the EMD within each true label, summed over the labels.

    Args:
        y_true: Each row's true label. Every group needs a row of every label.
        scores: One number for each row.
        sensitive_features: Each row's group.

    Example:
        >>> emd_given_label([0, 1, 0, 1], [0.0, 0.5, 0.25, 0.75], sensitive_features=list("aabb"))
        0.5
    """
    check_indexes(y_true=y_true, scores=scores, sensitive_features=sensitive_features)
    values = check_scores(scores, "scores")
    groups = check_groups(sensitive_features, len(values))
    return sum(
        Distributions.of(values[rows], their_groups).widest()
        for rows, their_groups in rows_by_label(y_true, groups)
    )


class Staircase(NamedTuple):
    """An empirical distribution function: sorted `values`, and its height before each and after."""

    values: Vector
    heights: Vector

    @classmethod
    def of(cls, values: Vector, weights: Vector | None = None) -> Staircase:
        """`values` must be sorted."""
        heights = np.cumsum(np.ones(len(values)) if weights is None else weights)
        return cls(values, np.concatenate([[0], heights / heights[-1]]))

    def up_to(self, points: Vector) -> Vector:
        return self.heights[np.searchsorted(self.values, points, "right")]

    def distance(self, other: Staircase) -> float:
        """∫ |F − G| dx, the same area as equation 1's between the quantile functions."""
        both = np.concatenate([self.values, other.values])
        order = np.argsort(both, kind="stable")
        ours = np.cumsum(order[:-1] < len(self.values))
        gaps = self.heights[ours] - other.heights[np.arange(1, len(both)) - ours]
        return float(np.abs(gaps) @ np.diff(both[order]))


class Distributions:
    """The groups' staircases on one grid, where all pairs can be compared at little cost.

    `mass[g, k]` is group g's share in cell k, `offsets[g, k]` how far into the cell its mean lies,
    and `heights[g, k]` the mean of its distribution function over the cell.
    """

    def __init__(self, stairs: list[Staircase]) -> None:
        self.stairs = stairs
        # The grid is fine both in mass and in length.
        shares = np.linspace(0, 1, MOST_CELLS // 2)
        pooled = np.sort(
            [s.values[(shares * (len(s.values) - 1)).astype(int)] for s in stairs], None
        )
        even = np.linspace(pooled[0], pooled[-1], MOST_CELLS // 2)
        edges = np.union1d(pooled[:: len(stairs)], even)
        self.widths = np.diff(edges, append=edges[-1])
        self.mass, self.offsets = np.zeros((2, len(stairs), len(edges)))
        for group, (values, heights) in enumerate(stairs):
            starts = np.searchsorted(values, edges)
            rows = np.diff(starts, append=len(values))
            self.mass[group] = np.diff(heights[starts], append=1)
            into = np.diff(heights) * (values - np.repeat(edges, rows))
            self.offsets[group, rows > 0] = np.add.reduceat(into, starts[rows > 0])
        self.offsets /= np.maximum(self.mass, 1e-300)
        self._lag = np.clip(self.offsets / np.maximum(self.widths, 1e-300), 0, 1)
        self.heights = np.cumsum(self.mass, axis=1) - self.mass * self._lag

    @classmethod
    def of(cls, values: Vector, groups: Categories) -> Distributions:
        ends = np.cumsum(np.bincount(groups.codes))[:-1]
        samples = np.split(values[np.argsort(groups.codes.astype(np.int16), kind="stable")], ends)
        return cls([Staircase.of(np.sort(sample)) for sample in samples])

    @cached_property
    def distances(self) -> Vector:
        """Between all pairs: exact for any that could be the widest, and nearly so for the rest."""
        found = np.array([np.abs(self.heights - row) @ self.widths for row in self.heights])
        # The grid misses area only in a cell where the two staircases may cross.
        slack = 2 * self.mass * self._lag * (1 - self._lag) * self.widths
        tops, loosest = np.cumsum(self.mass, axis=1), slack.sum(axis=1)
        pairs = np.triu_indices(len(found), 1)
        bounds = (found + loosest + loosest[:, None])[pairs]
        widest = -np.inf
        for index in np.argsort(-bounds):
            if bounds[index] <= widest:
                break
            pair = [pairs[0][index], pairs[1][index]]
            crossing = (tops[pair] - self.mass[pair]).max(axis=0) <= tops[pair].min(axis=0)
            if found[*pair] + slack[pair][:, crossing].sum() > widest:
                exact = self.stairs[pair[0]].distance(self.stairs[pair[1]])
                found[pair, pair[::-1]], widest = exact, max(widest, exact)
        return found

    def widest(self) -> float:
        return float(self.distances.max())
