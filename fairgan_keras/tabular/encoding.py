"""A raw table as bytes for a network, by rules that are learnt once and stored as JSON."""

import re
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_selection import r_regression

from fairgan_keras.tabular import spellings
from fairgan_keras.tabular.column_codes import Bytes, CategoryCode, Floats, NumberCode
from fairgan_keras.validation import Categories

# A DataFrame, or a matrix whose columns are known by their places.
Table = Any
MOST_ENCODED_BYTES = 8 * 10**9
_MOST_COLUMNS_USED = 2048
_CHUNK = 100_000
_IDENTIFIER_NAME = r"(?i:(^|[\W_])(id|index|key|no|nr|number|uuid|unnamed: \d+))$|[a-z]I[dD]$|^$"


@dataclass(frozen=True)
class Column:
    """`kind` is "number", "date" or "category". A date has a code for each of its `_date_parts`."""

    name: str | int
    kind: str
    codes: list[Any]
    day_first: bool | None = None

    def encode(self, values: pd.Series) -> Bytes:
        if self.kind == "category":
            return self.codes[0].encode(values)
        parts = _date_parts(values, self.day_first) if self.kind == "date" else [_finite(values)]
        return np.hstack([code.encode(part) for code, part in zip(self.codes, parts, strict=True)])


@dataclass(frozen=True)
class TableEncoder:
    """`ignored` gives the reason for each column that is left out."""

    columns: list[Column]
    ignored: dict[str, str] = field(default_factory=dict)

    @classmethod
    def learn(
        cls, table: Table, targets: Floats, groups: Categories | None, left_out: dict[Any, str]
    ) -> tuple[Self, Bytes]:
        """Return the encoder and these rows' bytes. With `groups`, copies of them are left out."""
        names = [name for name in column_names(table) if name not in left_out]
        ignored = {str(name): reason for name, reason in left_out.items()}
        if len(names) > _MOST_COLUMNS_USED and not isinstance(table, pd.DataFrame):
            ignored[f"{len(names) - _MOST_COLUMNS_USED:,} columns"] = "least related to the target"
            names = _most_related(table, targets)
        if len(names) > 4 * _MOST_COLUMNS_USED:
            raise ValueError(
                f"A DataFrame may have {4 * _MOST_COLUMNS_USED:,} columns; got {len(names):,}. "
                "Pass an array or a sparse matrix, whose most telling columns are used."
            )
        width = int(np.clip(_MOST_COLUMNS_USED // max(len(names), 1), 2, 64))
        columns, blocks, size = [], [], 0
        for name in names:
            values = _typed(column_of(table, name))
            if reason := _reason_to_ignore(values, groups):
                ignored[str(name)] = reason
                continue
            column, block = _learn_column(name, values, targets, width)
            columns.append(column)
            blocks.append(block)
            if (size := size + len(values) * block.shape[1]) > MOST_ENCODED_BYTES:
                raise ValueError(
                    f"The table would take over {MOST_ENCODED_BYTES // 10**9} GB once encoded. "
                    "Fit on a sample of its rows."
                )
        if not columns:
            raise ValueError(f"No column is left to learn from; these were ignored: {ignored}.")
        return cls(columns, ignored), _joined(table, columns, blocks)

    def encode(self, table: Table) -> Bytes:
        if isinstance(table, pd.DataFrame) and (
            absent := [column.name for column in self.columns if column.name not in table]
        ):
            raise ValueError(f"The model needs the columns {absent}, which the table lacks.")
        return np.hstack([column.encode(column_of(table, column.name)) for column in self.columns])

    def unseen(self, table: Table) -> dict[str, int]:
        """For each column, how many rows hold a category that training saw never or hardly."""
        counts = {
            str(column.name): int(
                np.sum(code.places(column_of(table, column.name)) == len(code.levels))
            )
            for column in self.columns
            for code in column.codes
            if column.kind == "category"
        }
        return {name: count for name, count in counts.items() if count}

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        def column(entry: dict[str, Any]) -> Column:
            kind = CategoryCode if entry["kind"] == "category" else NumberCode
            return Column(**{**entry, "codes": [kind(**code) for code in entry["codes"]]})

        return cls([column(entry) for entry in stored["columns"]], stored["ignored"])


def column_names(table: Table) -> list[Any]:
    return list(table.columns if isinstance(table, pd.DataFrame) else range(table.shape[1]))


def column_of(table: Table, name: Any) -> pd.Series:
    if isinstance(table, pd.DataFrame):
        return table[name]
    values = table[:, [name]].toarray()[:, 0] if sparse.issparse(table) else table[:, name]
    return pd.Series(values, name=name, copy=False)


def copies_groups(codes: NDArray[np.intp], groups: Categories | None) -> bool:
    """Whether a column is the same throughout each group, and so tells the group and no more."""
    if groups is None or np.ptp(codes) == 0:
        return False
    of_group = np.zeros(len(groups.names), np.intp)
    of_group[groups.codes] = codes
    return np.array_equal(of_group[groups.codes], codes)


def _typed(values: pd.Series) -> pd.Series:
    """Text that spells numbers, as numbers. Flags and pandas' categories stay categories."""
    if pd.api.types.is_bool_dtype(values) or isinstance(values.dtype, pd.CategoricalDtype):
        return values.astype("category")
    if values.dtype.kind in "iufm" or (
        values.dtype.kind != "M" and spellings.decimal_marks(values)
    ):
        return pd.Series(_finite(values), name=values.name)
    sample = values.dropna().iloc[:2000]
    varied = values.dtype.kind != "M" and sample.nunique() > 20
    if varied and sample.isin(spellings.strays(sample)).mean() < 0.1:
        # Numbers with a slip among them. This raises an error that names it.
        spellings.as_numbers(values)
    return values


def _reason_to_ignore(values: pd.Series, groups: Categories | None) -> str:
    is_number = values.dtype.kind == "f"
    codes = (
        pd.factorize(values, use_na_sentinel=False)[0] if is_number else spellings.keys(values)[0]
    )
    distinct = codes.max() + 1
    if distinct == 1:
        return "the same in every row" if len(values) > 1 else ""
    if copies_groups(codes, groups):
        return "sensitive"
    if len(values) < 50 or distinct < 0.9 * len(values):
        return ""
    if not is_number:
        return "" if spellings.looks_like_dates(values) else "an identifier or free text"
    # A row counter, some of whose rows may have been split off, or a column named as an id.
    counts = distinct == len(values) and values.max() - values.min() < 3 * len(values)
    named = re.search(_IDENTIFIER_NAME, str(values.name))
    return "an identifier" if (values % 1 == 0).all() and (counts or named) else ""


def _learn_column(
    name: Any, values: pd.Series, targets: Floats, width: int
) -> tuple[Column, Bytes]:
    """With the bytes of every row for a category, and of the first for any other column."""
    if values.dtype.kind == "f":
        column = Column(name, "number", [NumberCode.learn(values.to_numpy(), targets, width)])
    elif spellings.looks_like_dates(values):
        day_first = spellings.day_comes_first(values)
        codes = [NumberCode.learn(part, targets, width) for part in _date_parts(values, day_first)]
        column = Column(name, "date", codes, day_first)
    else:
        code, block = CategoryCode.learn(values, targets, max(width, 16))
        return Column(name, "category", [code]), block
    return column, column.encode(values.iloc[:1])


def _joined(table: Table, columns: list[Column], blocks: list[Bytes]) -> Bytes:
    """Numbers take most of the bytes, so they are written in place and never held twice."""
    ends = np.cumsum([block.shape[1] for block in blocks])
    joined = np.empty((table.shape[0], ends[-1]), np.uint8)
    for column, block, part in zip(columns, blocks, np.hsplit(joined, ends[:-1]), strict=True):
        if column.kind == "category":
            part[:] = block
            continue
        values = _typed(column_of(table, column.name))
        for start in range(0, len(values), _CHUNK):
            part[start : start + _CHUNK] = column.encode(values.iloc[start : start + _CHUNK])
    return joined


def _finite(values: pd.Series) -> Floats:
    numbers = spellings.as_numbers(values)
    if np.isinf(numbers).any():
        raise ValueError(f"Column {values.name!r} holds an infinite number (inf).")
    return numbers


def _date_parts(values: pd.Series, day_first: bool | None) -> list[Floats]:
    dates = spellings.as_dates(values, day_first)
    days = (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    parts = days, dates.month, dates.day_of_week, dates.hour
    return [np.asarray(part, np.float64) for part in parts]


def _most_related(table: Table, targets: Floats) -> list[int]:
    table = table if sparse.issparse(table) else np.nan_to_num(table)
    strengths = np.sum([r_regression(table, target) ** 2 for target in targets.T], axis=0)
    return np.sort(np.argsort(-strengths, kind="stable")[:_MOST_COLUMNS_USED]).tolist()
