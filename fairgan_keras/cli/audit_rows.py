"""The columns that `audit` names, read from a file.

Only the distinct combinations of groups and outcomes are tidied. Without scores or clusters, they
and their counts are all that is kept of the file.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from fairgan_keras.auditing.counting import Columns, Tally, distinct_rows
from fairgan_keras.cli import columns
from fairgan_keras.cli.options import Fairness
from fairgan_keras.tabular import spellings
from fairgan_keras.tabular.files import TableFile, find_column

# Far more than the spellings of 200 groups.
_MOST_SPELLINGS = 20_000


def read(
    file: TableFile, fairness: Fairness, labels: dict[str, str | None], score: str | None
) -> Columns:
    """`labels` has the names of the columns for `y_pred`, `y_true` and `baseline`."""
    named = {role: name for role, name in labels.items() if name}

    def wanted(table: pd.DataFrame) -> list[str]:
        sensitive = [columns.name_and_cuts(table, each)[0] for each in fairness.sensitive]
        others = [*named.values(), score, fairness.cluster, fairness.survey_weight]
        return [*sensitive, *filter(None, others)]

    if not (score or fairness.cluster):
        tally = Tally.sum(_tallies(file, file.chunks(wanted), fairness, named))
        return Columns(**_tidied(file, tally, fairness.missing), **tally.design())

    table, more = file.read(wanted), {}
    if "y_pred" not in named and "y_true" in named:
        truth = file.typed(table[find_column(table, named["y_true"])])
        if truth.dtype.kind in "iuf" and truth.nunique() > 2:
            more["y_true"] = columns.quantities(file, table, named.pop("y_true"))
    for role, name in (("scores", score), ("survey_weight", fairness.survey_weight)):
        if name:
            more[role] = columns.quantities(file, table, name)
    if fairness.cluster:
        more["clusters"] = _ids(table[find_column(table, fairness.cluster)])
    cells = _cells(file, table, fairness, named)
    kinds, examples = distinct_rows(cells)
    sums = pd.DataFrame({"counts": np.bincount(kinds), "first_row": examples})
    tally = Tally(cells.iloc[examples].reset_index(drop=True), sums)
    _check_few(file, tally)
    tidy = _tidied(file, tally, fairness.missing)
    rows = {
        role: each.astype("category").take(kinds).set_axis(table.index)
        for role, each in tidy.items()
    }
    return Columns(**rows, **more)


def _ids(column: pd.Series) -> Any:
    """A number for each id, whatever its case, and NaN where there is none."""
    codes, cells = spellings.distinct(column)
    merged = pd.factorize(spellings.lowered(spellings.as_text(cells)).to_pandas())[0]
    codes = np.append(merged, -1)[codes]
    return np.where(codes < 0, np.nan, codes)


def _cells(
    file: TableFile, table: pd.DataFrame, fairness: Fairness, named: dict[str, str]
) -> pd.DataFrame:
    """The columns of categories, under their roles and names. Numbers are cut into their bands."""
    cells = {}
    for each in fairness.sensitive:
        name, cuts = columns.name_and_cuts(table, each)
        column = table[name]
        cells["sensitive_features", name] = (
            columns.bands(file.numbers(column), cuts, file.holds_percentages(column))
            if cuts
            else column
        )
    for role, name in named.items():
        cells[role, find_column(table, name)] = table[find_column(table, name)]
    return pd.DataFrame(cells)


def _tallies(
    file: TableFile, chunks: Iterator[pd.DataFrame], fairness: Fairness, named: dict[str, str]
) -> Iterator[Tally]:
    start = 0
    for chunk in chunks:
        weights = None
        if fairness.survey_weight:
            weights = file.numbers(chunk[find_column(chunk, fairness.survey_weight)])
            if (wrong := ~(weights >= 0) | np.isinf(weights)).any():
                raise ValueError(
                    f"Column {weights.name!r} must hold a weight of 0 or more in every row, and "
                    f"does not in row {start + wrong.argmax() + 1:,} under the header."
                )
        tally = Tally.of(_cells(file, chunk, fairness, named), weights, start)
        _check_few(file, tally)
        start += len(chunk)
        yield tally


def _tidied(file: TableFile, tally: Tally, missing: str) -> dict[str, Any]:
    """Each role's column, with a row for each of the tally's."""
    table = tally.cells["sensitive_features"].apply(tally.respelt)
    groups = columns.groups(file, table, list(table), "exclude")
    found: dict[str, Any] = {"sensitive_features": groups}
    if missing == "error":
        for _, column in groups.items():
            _check_complete(column, tally, "fill them in, or give --missing-group exclude or group")
    for (role, name), column in tally.cells.drop(columns="sensitive_features", level=0).items():
        numbers = file.typed(column)
        if role != "y_true" and numbers.dtype.kind == "f" and (numbers.dropna() % 1 != 0).any():
            raise ValueError(
                f"Column {name!r} holds quantities, not decisions: give it as --score."
            )
        column = tally.respelt(column).rename(name)
        _check_complete(spellings.tidied(column), tally, "fill them in or remove them")
        found[role] = columns.labels(column.to_frame(), name)
    return found


def _check_few(file: TableFile, tally: Tally) -> None:
    """Counting a column of ids or quantities would fill the memory."""
    if (spelt := tally.cells.nunique()).max() > _MOST_SPELLINGS:
        # This may name a better reason.
        _tidied(file, Tally(*(each[:_MOST_SPELLINGS] for each in tally)), "group")
        raise ValueError(
            f"Column {spelt.idxmax()[1]!r} has too many values for groups or outcomes."
        )


def _check_complete(column: pd.Series, tally: Tally, remedy: str) -> None:
    if len(empty := tally.sums[column.isna()]):
        raise ValueError(
            f"Column {column.name!r} is empty in {empty['counts'].sum():,} of "
            f"{tally.sums['counts'].sum():,} rows, first in row {empty['first_row'].min() + 1:,} "
            f"under the header: {remedy}."
        )
