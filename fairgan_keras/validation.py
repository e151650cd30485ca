"""The one check of labels, scores and groups, for fitting, metrics and plots alike."""

import difflib
import numbers
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

CRITERIA = ("demographic_parity", "equalized_odds", "equal_opportunity")
MAX_ROWS = 50_000_000
MAX_GROUPS = 200
MAX_CLASSES = 1000
MISSING_GROUP = "(missing)"
_MOST_NUMBERED_GROUPS = 24


class Categories(NamedTuple):
    """A column of categories: row `i` holds `names[codes[i]]`, and `names` is sorted."""

    codes: NDArray[np.intp]
    names: list[Any]


def check_criterion(criterion: str) -> None:
    if criterion not in CRITERIA:
        raise ValueError(f"criterion must be one of {', '.join(CRITERIA)}; got {criterion!r}.")


def check_groups(sensitive_features: ArrayLike, rows: int) -> Categories:
    """Number the groups. Several columns give their intersections, named by tuples."""
    table = _table(sensitive_features, "sensitive_features", rows)
    groups = _categories(table, "sensitive_features", MAX_GROUPS)
    if len(groups.names) < 2:
        raise ValueError(
            f"sensitive_features holds one group only ({groups.names[0]!r}); "
            "a gap needs at least two."
        )
    return groups


def check_sensitive(sensitive_features: Any, rows: int, missing_group: str = "error") -> Categories:
    """`check_groups` for a user's raw columns, which may be quantities or have gaps."""
    if missing_group not in ("error", "group"):
        raise ValueError(f"missing_group must be 'error' or 'group'; got {missing_group!r}.")
    table = _table(sensitive_features, "sensitive_features", rows, missing_group == "group")
    for name, column in table.items():
        if is_continuous(column):
            raise ValueError(
                f"The sensitive column {name!r} is continuous, with {column.nunique():,} different "
                "numbers: cut it into bands, or if the numbers are codes pass them as text."
            )
    if table.isna().any(axis=None):
        table = table.convert_dtypes().astype("string").fillna(MISSING_GROUP)
    return check_groups(table, rows)


def is_continuous(column: pd.Series) -> bool:
    """Whole numbers are codes if they are few, or count up from 0 or 1. Ages, say, are not."""
    if column.dtype.kind not in "iuf" or column.isna().all():
        return False
    values = column.dropna().unique().astype(float)
    counting = values.min() >= 0 and values.max() <= len(values)
    return bool((values % 1).any() or (len(values) > _MOST_NUMBERED_GROUPS and not counting))


def group_name(name: Any) -> str:
    return ", ".join(map(str, name)) if isinstance(name, tuple) else str(name)


def check_labels(labels: ArrayLike, name: str, rows: int | None = None) -> Categories:
    """Number the classes in one column of labels or decisions."""
    return _categories(_column(labels, name, rows), name, MAX_CLASSES)


def check_scores(scores: ArrayLike, name: str, rows: int | None = None) -> NDArray[np.float64]:
    """Return one finite number per row."""
    column = _column(scores, name, rows)
    try:
        values = column.to_numpy(np.float64)[:, 0]
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}.") from None
    if not np.isfinite(values).all():
        raise ValueError(f"{name} is infinite at position {np.isinf(values).argmax()}.")
    return values


def check_weights(sample_weight: ArrayLike | None, rows: int) -> NDArray[np.float64]:
    """Return one weight per row, scaled to a mean of one."""
    if sample_weight is None:
        return np.ones(rows)
    weights = check_scores(sample_weight, "sample_weight", rows)
    if weights.min() < 0 or weights.max() == 0:
        raise ValueError("sample_weight must not be negative, nor zero in every row.")
    return weights / weights.mean()


def positive_code(labels: Categories, pos_label: Any) -> int:
    """The code of the outcome that people want."""
    if pos_label not in labels.names:
        raise ValueError(f"pos_label={pos_label!r} is not among the labels {labels.names}.")
    return labels.names.index(pos_label)


def on_common_names(first: Categories, second: Categories) -> tuple[Categories, Categories]:
    """Decisions and true labels, numbered alike."""
    names = list(dict.fromkeys(first.names + second.names))
    if len({isinstance(name, str) for name in names}) > 1:
        raise ValueError(
            f"y_true and y_pred mix text and numbers: {second.names} and {first.names}."
        )
    names.sort()
    first, second = (
        Categories(np.array([names.index(name) for name in each.names])[each.codes], names)
        for each in (first, second)
    )
    return first, second


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95; got {level}.")


def check_range(name: str, value: Any, least: float, most: float, whole: bool = False) -> None:
    """A setting may also be `None`."""
    kind = numbers.Integral if whole else numbers.Real
    if value is not None and not (isinstance(value, kind) and least <= float(value) <= most):
        raise ValueError(
            f"{name} must be a {'whole ' * whole}number from {least:g} to {most:g}; got {value!r}."
        )


def check_columns(wanted: list[Any], columns: list[Any]) -> None:
    for name in wanted:
        if name not in columns:
            names = list(map(str, columns))
            near = difflib.get_close_matches(str(name), names, 1)
            known = f"its columns are {', '.join(names[:30])}{', …' * (len(names) > 30)}."
            hint = f"did you mean {near[0]!r}?" if near else known
            raise ValueError(f"The table has no column {name!r}; {hint}")


def _table(values: Any, name: str, rows: int | None, allow_missing: bool = False) -> pd.DataFrame:
    if values is None:
        raise ValueError(f"{name} is required.")
    if not isinstance(values, pd.DataFrame | pd.Series):
        # As objects, or NumPy would turn a NaN in a list of strings into the text "nan".
        values = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
        if values.ndim not in (1, 2):
            raise ValueError(f"{name} must have one entry per row; got shape {values.shape}.")
    table = pd.DataFrame(values).infer_objects()
    if table.empty:
        raise ValueError(f"{name} is empty.")
    if rows is not None and len(table) != rows:
        raise ValueError(f"{name} has {len(table):,} rows, but the data has {rows:,}.")
    missing = table.isna().to_numpy().any(axis=1)
    if missing.any() and not allow_missing:
        raise ValueError(
            f"{name} is missing in {missing.sum():,} of {len(table):,} rows, "
            f"first at position {missing.argmax()}."
        )
    return table


def _column(values: ArrayLike, name: str, rows: int | None) -> pd.DataFrame:
    table = _table(values, name, rows)
    if table.shape[1] != 1:
        raise ValueError(f"{name} must be one column; got {table.shape[1]}.")
    return table


def _categories(table: pd.DataFrame, name: str, most: int) -> Categories:
    codes = np.zeros(len(table), np.intp)
    for _, column in table.items():
        if column.dtype.kind == "f" and (column % 1 != 0).any():
            raise ValueError(
                f"{name} must hold categories, but holds continuous values such as "
                f"{column[column % 1 != 0].iloc[0]:g}. Cut them into bands, or at a threshold."
            )
        column_codes, levels = pd.factorize(column, sort=True)
        codes, seen = pd.factorize(codes * len(levels) + column_codes, sort=True)
        if len(seen) > most:
            raise ValueError(
                f"{name} has {len(seen):,} distinct values, and the limit is {most:,}. "
                "Merge them into fewer."
            )
    examples = np.empty(len(seen), np.intp)
    examples[codes] = np.arange(len(codes))
    names = table.iloc[examples].itertuples(index=False, name=None)
    return Categories(codes, [row if len(row) > 1 else row[0] for row in names])
