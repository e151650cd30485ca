"""Parting the rows: each part has its share of every group and class, and whole clusters."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgan_keras.estimators.rows import Rows

_FEWEST_SET_ASIDE, _MOST_SET_ASIDE = 30, 100_000
_FEWEST_CLUSTERS = 8


def set_aside(rows: Rows, fraction: float, seed: int) -> NDArray[np.bool_]:
    """About this share of the rows. The first of each group and class always stays."""
    fraction = min(fraction, _MOST_SET_ASIDE / len(rows))
    if fraction * len(rows) < _FEWEST_SET_ASIDE:
        return np.zeros(len(rows), bool)
    units, kinds, order = _shuffled(rows, seed)
    turn = pd.Series(kinds[order]).groupby(kinds[order]).cumcount().to_numpy()
    aside = np.empty(len(order), bool)
    aside[order] = np.floor((turn + 1) * fraction) > np.floor(turn * fraction)
    return aside[units]


def folds_of(rows: Rows, count: int, seed: int) -> NDArray[np.intp]:
    units, kinds, order = _shuffled(rows, seed)
    folds = np.empty(len(order), np.intp)
    folds[order[np.argsort(kinds[order], kind="stable")]] = np.arange(len(order)) % count
    return folds[units]


def _shuffled(rows: Rows, seed: int) -> tuple[NDArray[np.intp], ...]:
    """Each row's cluster, each cluster's kind, and the clusters in a random order."""
    units, kinds = np.arange(len(rows)), rows.kinds
    if rows.clusters is not None:
        # In order of appearance, so that the folds do not depend on how the ids are spelt.
        units = pd.factorize(rows.clusters)[0]
        firsts = np.unique(units, return_index=True)[1]
        if len(firsts) < _FEWEST_CLUSTERS:
            raise ValueError(
                f"The rows form {len(firsts)} cluster(s), and it takes {_FEWEST_CLUSTERS} to keep "
                "some of them apart. A cluster is one person, household or site."
            )
        kinds = kinds[firsts]
    return units, kinds, np.random.default_rng(seed).permutation(len(kinds))
