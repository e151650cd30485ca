"""Rows that agree in all that an audit of decisions reads, counted a piece of a table at a time.

Counts add up. So a long file needs little memory, and a Dask table stays on its workers.
"""

import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairgan_keras import validation
from fairgan_keras.metrics.sampling import Codes

_SUMS = {"counts": "sum", "survey_weight": "sum", "squares": "sum", "first_row": "min"}


class Columns(NamedTuple):
    """`audit`'s arguments for rows. With `counts`, a row stands for so many, as in `Design`."""

    sensitive_features: Any
    y_pred: Any = None
    y_true: Any = None
    scores: Any = None
    baseline: Any = None
    survey_weight: Any = None
    clusters: Any = None
    counts: Any = None
    squares: Any = None


class Tally(NamedTuple):
    """The distinct rows of `cells`, and for each the `sums` over the rows that were like it."""

    cells: pd.DataFrame
    sums: pd.DataFrame

    @classmethod
    def of(cls, cells: pd.DataFrame, weights: Any = None, start: int = 0) -> Tally:
        sums = {"counts": 1, "first_row": np.arange(start, start + len(cells))}
        if weights is not None:
            weights = (
                validation.check_scores(weights, "survey_weight") if len(cells) else np.ones(0)
            )
            if (weights < 0).any():
                raise ValueError("survey_weight must not be negative.")
            sums |= {"survey_weight": weights, "squares": weights**2, "weighs": weights > 0}
        return cls(cells, pd.DataFrame(sums)).collapsed()

    @classmethod
    def sum(cls, tallies: Iterable[Tally]) -> Tally:
        held: list[Tally] = []
        for tally in tallies:
            held.append(tally)
            # Adding up only when the new rows outnumber the old keeps the work linear.
            if sum(len(each.cells) for each in held[1:]) > len(held[0].cells):
                held = [cls._joined(held)]
        return cls._joined(held)

    @classmethod
    def _joined(cls, tallies: list[Tally]) -> Tally:
        return cls(
            *(pd.concat(each, ignore_index=True) for each in zip(*tallies, strict=True))
        ).collapsed()

    def collapsed(self) -> Tally:
        # Rows of no weight stay apart, since they count as nobody.
        kinds, examples = distinct_rows(self.cells, self.sums.filter(["weighs"]))
        sums = self.sums.groupby(kinds).agg({name: _SUMS.get(name, "min") for name in self.sums})
        return Tally(self.cells.iloc[examples].reset_index(drop=True), sums.reset_index(drop=True))

    def respelt(self, column: pd.Series) -> pd.Series:
        """Equal labels in the spelling that most rows had, as if the rows had not been counted."""
        if column.dtype.kind in "iufb":
            return column
        rows = self.sums["counts"].groupby(column.astype(object)).sum()
        usual: dict[str, Any] = {}
        for label in sorted(rows.index, key=lambda x: (isinstance(x, str), -rows[x], str(x))):
            usual.setdefault(validation.label_key(label), label)
        usual.pop("", None)
        return column.astype(object).map(
            {x: usual.get(validation.label_key(x)) for x in rows.index}
        )

    def design(self) -> dict[str, Any]:
        """The fields of `Columns` that say what each row stands for."""
        names = ("counts", "survey_weight", "squares")
        return {name: self.sums[name].to_numpy(float) for name in names if name in self.sums}


def distinct_rows(*tables: pd.DataFrame) -> tuple[Codes, Codes]:
    """Each row's kind, and the first row of each kind."""
    kinds = np.zeros(len(tables[0]), np.intp)
    for name, column in (item for table in tables for item in table.items()):
        try:
            codes, levels = pd.factorize(column)
        except TypeError, NotImplementedError:
            raise ValueError(f"Column {name!r} must hold one value in each row.") from None
        kinds = pd.factorize(kinds * (len(levels) + 1) + codes + 1)[0]
    examples = np.empty(kinds.max(initial=-1) + 1, np.intp)
    examples[kinds[::-1]] = np.arange(len(kinds))[::-1]
    return kinds, examples


def is_dask(columns: Columns) -> bool:
    dask = sys.modules.get("dask")
    return dask is not None and any(map(dask.is_dask_collection, columns))


def gathered(columns: Columns) -> Columns:
    """Dask's columns as counts, or whole if there are scores or clusters, which do not add up."""
    import dask

    given = {name: column for name, column in columns._asdict().items() if column is not None}
    if not all(map(dask.is_dask_collection, given.values())):
        raise ValueError("Give all the columns from one Dask DataFrame, or none.")
    if columns.scores is not None or columns.clusters is not None:
        return Columns(**dask.compute(given)[0])
    if len({column.npartitions for column in given.values()}) > 1:
        raise ValueError("The Dask columns have different partitions: take them from one table.")
    # Unoptimised, the columns of one table share the task that reads a partition.
    pieces = zip(
        *(column.to_delayed(optimize_graph=False) for column in given.values()), strict=True
    )
    tallies = [dask.delayed(_tally_of)(dict(zip(given, piece, strict=True))) for piece in pieces]
    tally = Tally.sum(dask.compute(*tallies))
    found: dict[str, Any] = {}
    for (role, name), column in tally.cells.items():
        if role in ("y_pred", "y_true", "baseline") and column.isna().any():
            rows = tally.sums["counts"][column.isna()].sum()
            raise ValueError(f"{role} is missing in {rows:,} rows.")
        column = tally.respelt(column).rename(name)
        found.setdefault(role, []).append(column)
    groups = pd.concat(found.pop("sensitive_features"), axis=1)
    return Columns(groups, **{role: each for role, (each,) in found.items()}, **tally.design())


def _tally_of(piece: dict[str, Any]) -> Tally:
    validation.check_indexes(**piece)
    if len(set(map(len, piece.values()))) > 1:
        raise ValueError("The Dask columns have different rows: take them from one table.")
    weights = piece.pop("survey_weight", None)
    frames = {role: pd.DataFrame(each).reset_index(drop=True) for role, each in piece.items()}
    return Tally.of(pd.concat(frames, axis=1), weights)
