"""The columns that a command names, made ready for an estimator or an audit."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from fairgan_keras import validation
from fairgan_keras.auditing.measuring import MAX_OUTCOMES
from fairgan_keras.tabular import spellings
from fairgan_keras.tabular.files import TableFile, find_column


def complete(column: pd.Series, remedy: str = "fill them in or remove them") -> pd.Series:
    if (missing := column.isna()).any():
        raise ValueError(
            f"Column {column.name!r} is empty in {missing.sum():,} of {len(column):,} rows, first "
            f"in row {missing.argmax() + 1:,} under the header: {remedy}."
        )
    return column


def labels(table: pd.DataFrame, name: str) -> pd.Series:
    column = complete(spellings.tidied(table[find_column(table, name)]))
    if (outcomes := column.nunique()) > MAX_OUTCOMES:
        raise ValueError(
            f"Column {column.name!r} holds {outcomes:,} different outcomes, and the limit is "
            f"{MAX_OUTCOMES}. Merge them into fewer."
        )
    return column


def quantities(file: TableFile, table: pd.DataFrame, name: str) -> pd.Series:
    return complete(file.numbers(table[find_column(table, name)]))


def label_named(wanted: str | None, *columns: pd.Series) -> str | None:
    """The columns' own spelling of a label from the command line."""
    if wanted is None:
        return None
    known = sorted({label for column in columns for label in column.unique()})
    for label in known:
        if spellings.key(label) == spellings.key(wanted):
            return label
    raise ValueError(f"--favourable {wanted!r} is not among the outcomes {known[:20]}.")


def groups(
    file: TableFile, table: pd.DataFrame, wanted: Sequence[str], missing_as_group: bool
) -> pd.DataFrame:
    """Each of `wanted` is a column's name, or one with cuts such as "age:25,60"."""
    columns = {}
    for each in wanted:
        name, _, cuts = (each, "", "") if each in table or ":" not in each else each.rpartition(":")
        column = table[find_column(table, name)]
        if cuts:
            column = _bands(file.numbers(column), cuts)
        elif validation.is_continuous(file.typed(column)):
            middle = file.numbers(column).median()
            raise ValueError(
                f"Column {column.name!r} is continuous, so it names no groups: cut it into bands, "
                f"as in --sensitive {column.name}:{middle:g} (several cuts take commas)."
            )
        column = spellings.tidied(column)
        if not missing_as_group:
            complete(column, "fill them in, or give --missing-as-group")
        columns[column.name] = column.fillna(validation.MISSING_GROUP)
    found = pd.DataFrame(columns)
    if (found.nunique() == 1).all():
        name = validation.group_name(tuple(found.iloc[0]))
        raise ValueError(f"Every row is in the group {name!r}, and a gap needs at least two.")
    return found


def _bands(values: pd.Series, cuts: str) -> pd.Series:
    try:
        edges = sorted({float(cut) for cut in cuts.split(",")})
    except ValueError:
        raise ValueError(f"The cuts of {values.name!r} must be numbers; got {cuts!r}.") from None
    middle = [f"{low:g} to under {high:g}" for low, high in pairwise(edges)]
    names = [f"under {edges[0]:g}", *middle, f"{edges[-1]:g} or more"]
    return pd.cut(values, [-np.inf, *edges, np.inf], right=False, labels=names).astype("string")
