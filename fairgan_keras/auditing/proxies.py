"""Inputs that tell a row's group, and through which a model can discriminate without seeing it."""

import numpy as np
import pandas as pd

from fairgan_keras.tabular import spellings
from fairgan_keras.validation import Categories

_MOST_ROWS = 50_000
_WORTH_NAMING = 0.05


def proxies(table: pd.DataFrame, groups: Categories) -> dict[str, float]:
    """The share of the uncertainty about the group that each column removes, largest first."""
    rows = np.random.default_rng(0).permutation(len(table))[:_MOST_ROWS]
    codes = groups.codes[rows]
    shuffled = np.roll(codes, 1)
    found = {}
    for name, column in table.iloc[rows].items():
        if column.dtype.kind in "iufM" and column.nunique() > 20:
            column = np.floor(10 * column.rank(pct=True) - 1e-9)
        levels = spellings.keys(column)[0]
        # A column of many values seems to tell something even about the wrong rows' groups.
        share = 1 - _entropy(codes, levels) / max(_entropy(shuffled, levels), 1e-12)
        if share > _WORTH_NAMING and _entropy(shuffled, levels) > 0:
            found[str(name)] = float(share)
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def _entropy(groups: np.ndarray, given: np.ndarray) -> float:
    joint = np.unique(given * (groups.max() + 1) + groups, return_counts=True)[1]
    alone = np.bincount(given)
    return float(alone @ np.log(np.maximum(alone, 1)) - joint @ np.log(joint)) / len(groups)
