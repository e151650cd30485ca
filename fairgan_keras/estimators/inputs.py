"""From what a user passes as X to what a network takes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from fairgan_keras.tabular.encoding import copies_groups
from fairgan_keras.tabular.schema import Table, column_names, column_of
from fairgan_keras.validation import MAX_ROWS, Categories

MAX_IMAGE_SIDE = 1024


def as_table(X: Any) -> Table:
    """A DataFrame as it is; anything else as an array or a sparse matrix."""
    if not isinstance(X, pd.DataFrame) and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if shape[:1] > (MAX_ROWS,):
        raise ValueError(f"X has {shape[0]:,} rows, and the limit is {MAX_ROWS:,}.")
    if len(shape) > 2 and max(shape[1:]) > MAX_IMAGE_SIDE:
        raise ValueError(f"Images may be {MAX_IMAGE_SIDE} pixels a side; X has shape {shape}.")
    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise ValueError(f"X has no rows or no columns: its shape is {X.shape}.")
        if not X.columns.is_unique:
            raise ValueError(f"X has two columns named {X.columns[X.columns.duplicated()][0]!r}.")
        return X
    X = np.array(X, object) if isinstance(X, list) and np.asarray(X).dtype.kind == "U" else X
    return check_array(X, "csc", dtype=None, ensure_all_finite=False, allow_nd=True, input_name="X")


def rows_of(table: Table, rows: Any) -> Table:
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


@dataclass(frozen=True)
class RawInputs:
    """For images, and for a network made for X's own columns. Ignored columns are set to zero."""

    shape: list[int]
    names: list[Any]
    ignored: dict[str, str]

    @classmethod
    def learn(cls, table: Table, left_out: dict[Any, str], groups: list[Categories]) -> Self:
        """Copies of any of the `groups` are left out too."""
        names = column_names(table) if table.ndim == 2 else []
        ignored = {str(name): why for name, why in left_out.items()}
        for name in names if groups else ():
            codes = pd.factorize(column_of(table, name))[0]
            if any(copies_groups(codes, each) for each in groups):
                ignored.setdefault(str(name), "sensitive")
        return cls(list(table.shape[1:]), names, ignored)

    @property
    def readings(self) -> dict[str, str]:
        return {str(name): "number" for name in self.names if str(name) not in self.ignored}

    def encode(self, table: Table, found: Any = None) -> NDArray[Any]:
        """Nothing is known of the training rows, so nothing is `found` to be unlike them."""
        if isinstance(table, pd.DataFrame):
            table = table.assign(**dict.fromkeys(self.ignored, 0))[self.names]
        values = check_array(
            table.toarray() if sparse.issparse(table) else table,
            dtype=[np.float32, np.uint8],
            allow_nd=True,
            input_name="X",
        )
        if list(values.shape[1:]) != self.shape:
            raise ValueError(f"X's rows have shape {values.shape[1:]}, not {tuple(self.shape)}.")
        kept = [str(name) not in self.ignored for name in self.names]
        return values * kept if self.ignored else values

    def unseen(self, table: Table) -> dict[str, int]:
        return {}

    def to_json(self) -> dict[str, Any]:
        return vars(self)
