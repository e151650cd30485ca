"""Finding each row's group, and holding out the same share of every group."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgan_keras import validation
from fairgan_keras.tabular.encoding import Table, column_names, column_of
from fairgan_keras.validation import Categories

_FEWEST_HELD_OUT, _MOST_HELD_OUT = 30, 100_000


def find_groups(
    table: Table, given: Any, sensitive_columns: Any, missing_group: str, required: bool
) -> tuple[Categories | None, list[Any]]:
    """The groups, and the columns of X that are known by name to hold them."""
    columns = column_names(table) if table.ndim == 2 else []
    wanted = given if names_columns(given, table.shape[0]) else sensitive_columns
    named = [] if wanted is None else list(wanted) if np.ndim(wanted) else [wanted]
    if given is None or wanted is given:
        validation.check_columns(named, columns)
        given = pd.concat([column_of(table, name) for name in named], axis=1) if named else None
    elif isinstance(given, pd.Series | pd.DataFrame):
        named += [name for name in pd.DataFrame(given).columns if isinstance(name, str)]
    if given is None and required:
        raise ValueError(
            "sensitive_features is required: pass each row's group, or set sensitive_columns. "
            "For a model without a constraint, set max_gap=None."
        )
    if given is None:
        return None, []
    groups = validation.check_sensitive(given, table.shape[0], missing_group)
    return groups, [name for name in named if name in columns]


def names_columns(given: Any, rows: int = -1) -> bool:
    few = isinstance(given, list | tuple) and 0 < len(given) != rows and len(given) <= 8
    return isinstance(given, str) or (few and all(isinstance(name, str) for name in given))


def held_out(
    groups: NDArray[np.intp], targets: NDArray[Any], fraction: float, seed: int
) -> NDArray[np.bool_]:
    """The same share of every group and class. A cell's first row always stays in training."""
    held, fraction = np.zeros(len(groups), bool), min(fraction, _MOST_HELD_OUT / len(groups))
    if fraction * len(groups) >= _FEWEST_HELD_OUT:
        cells = groups * (targets.max() + 1) + targets if targets.ndim == 1 else groups
        order = np.random.default_rng(seed).permutation(len(cells))
        turn = pd.Series(cells[order]).groupby(cells[order]).cumcount().to_numpy()
        held[order] = np.floor((turn + 1) * fraction) > np.floor(turn * fraction)
    return held
