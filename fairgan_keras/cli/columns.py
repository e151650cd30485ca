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
    """The columns' own spelling of a label from the command line.

    If every row has the same outcome, the wanted one may be the one that nobody got.
    """
    if wanted is None:
        return None
    known = sorted({label for column in columns for label in column.unique()})
    if (place := validation.find_label(known, wanted)) is not None:
        return known[place]
    if len(known) == 1:
        return wanted
    raise ValueError(f"--favourable {wanted!r} is not among the outcomes {known[:20]}.")


def groups(
    file: TableFile, table: pd.DataFrame, wanted: Sequence[str], missing: str
) -> pd.DataFrame:
    """Each of `wanted` is a column's name, or one with cuts such as "age:25,60".

    A row without a group is an "error", forms a "group", or under "exclude" stays missing.
    """
    columns = {}
    for each in wanted:
        name, cuts = name_and_cuts(table, each)
        column = table[name]
        if cuts:
            column = bands(file.numbers(column), cuts, file.holds_percentages(column))
        elif validation.is_continuous(file.typed(column)):
            middle = file.numbers(column).median() * (100 if file.holds_percentages(column) else 1)
            raise ValueError(
                f"Column {column.name!r} is continuous, so it names no groups: cut it into bands, "
                f"as in --sensitive {column.name}:{middle:g} (several cuts take commas)."
            )
        column = spellings.tidied(column, na_is_value=file.is_parquet)
        if missing == "error":
            complete(column, "fill them in, or give --missing-group group or exclude")
        columns[column.name] = (
            column.fillna(validation.MISSING_GROUP) if missing == "group" else column
        )
    found = pd.DataFrame(columns)
    if (found.nunique() == 1).all():
        name = validation.group_name(tuple(found.bfill().iloc[0]))
        raise ValueError(f"Every row is in the group {name!r}, and a gap needs at least two.")
    return found


def name_and_cuts(table: pd.DataFrame, wanted: str) -> tuple[str, str]:
    """The table's own name of the column, and what follows the colon in "age:25,60"."""
    whole = wanted in table or ":" not in wanted
    name, _, cuts = (wanted, "", "") if whole else wanted.rpartition(":")
    return find_column(table, name), cuts


def bands(values: pd.Series, cuts: str, percentages: bool = False) -> pd.Series:
    """The cuts of `percentages` are typed as the cells show them: 5 for 5%."""
    values = (100 * values).round(10) if percentages else values
    try:
        edges = sorted({float(cut) for cut in cuts.split(",")})
    except ValueError:
        raise ValueError(f"The cuts of {values.name!r} must be numbers; got {cuts!r}.") from None
    middle = [f"{low:g} to under {high:g}" for low, high in pairwise(edges)]
    names = [f"under {edges[0]:g}", *middle, f"{edges[-1]:g} or more"]
    return pd.cut(values, [-np.inf, *edges, np.inf], right=False, labels=names).astype("string")
