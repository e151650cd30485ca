"""The earth mover's distance between the groups' scores (equation 1)."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairgan_keras.metrics._strata import rows_by_label
from fairgan_keras.validation import Categories, check_groups, check_scores

Vector = NDArray[np.float64]


class Staircases(NamedTuple):
    """Two empirical distribution functions, which are constant between neighbouring `edges`."""

    edges: Vector
    first: Vector
    second: Vector

    @classmethod
    def of(cls, first: Vector, second: Vector) -> "Staircases":
        """Both samples must be sorted."""
        edges = np.sort(np.concatenate([first, second]), kind="stable")
        return cls(
            edges,
            np.searchsorted(first, edges[:-1], side="right") / len(first),
            np.searchsorted(second, edges[:-1], side="right") / len(second),
        )

    def distance(self) -> float:
        """∫ |F − G| dx, the same area as equation 1's between the quantile functions."""
        return float(np.abs(self.first - self.second) @ np.diff(self.edges))


def emd(scores: ArrayLike, *, sensitive_features: ArrayLike) -> float:
    """The paper's EMD: the Wasserstein-1 distance between the groups' scores."""
    values = check_scores(scores, "scores")
    return widest_distance(sorted_samples(values, check_groups(sensitive_features, len(values))))


def emd_given_label(
    y_true: ArrayLike, scores: ArrayLike, *, sensitive_features: ArrayLike
) -> float:
    """The paper's EMD_Y: the EMD within each true label, summed over the labels."""
    values = check_scores(scores, "scores")
    groups = check_groups(sensitive_features, len(values))
    return sum(
        widest_distance(sorted_samples(values[rows], their_groups))
        for rows, their_groups in rows_by_label(y_true, groups)
    )


def sorted_samples(values: Vector, groups: Categories) -> list[Vector]:
    return [np.sort(values[groups.codes == code]) for code in range(len(groups.names))]


def widest_distance(samples: list[Vector]) -> float:
    """Between any two of these sorted samples."""
    return max(Staircases.of(*pair).distance() for pair in combinations(samples, 2))
