"""The one check of labels, scores and groups, for fitting, metrics and plots alike."""

import difflib
import numbers
import re
import unicodedata
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

CRITERIA = ("demographic_parity", "equalized_odds", "equal_opportunity")
MAX_ROWS = 50_000_000
MAX_GROUPS = 200
MAX_CLASSES = 1000
MISSING_GROUP = "(missing)"
NO_GROUP = -1
# Nothing that is stored or shown may point to fewer people than this.
FEWEST_PEOPLE = 10
_MOST_NUMBERED_GROUPS = 24
_PLAIN_NUMBER = re.compile(r"([+-]?)0*(\d+)(?:\.(\d*?)0*|,0{1,2})?")
_TRUTHS = {"true": "1", "false": "0"}
# What cannot be seen, and the apostrophe that keeps a spreadsheet from running a cell.
_UNSEEN = re.compile("[\0\u200b\ufeff]|^'(?=\\s*[-+=@])")


class Categories(NamedTuple):
    """A column of categories: row `i` holds `names[codes[i]]`, and `names` is sorted.

    Only under `missing_group="exclude"` can a code be `NO_GROUP`.
    """

    codes: NDArray[np.intp]
    names: list[Any]

    @property
    def known(self) -> NDArray[np.bool_]:
        return self.codes != NO_GROUP


def label_key(label: Any) -> str:
    """One text for all spellings of a label: " Male." and "male", or 1, "01", 1.0 and True."""
    if isinstance(label, tuple):
        return "\n".join(map(label_key, label))
    if isinstance(label, float | np.floating):
        label = np.format_float_positional(label)
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    text = " ".join(unicodedata.normalize("NFKC", _UNSEEN.sub("", text)).casefold().split())
    text = text.removesuffix(".") or text
    if len(text) < 400 and (number := _PLAIN_NUMBER.fullmatch(text)):
        sign, whole, decimals = number.groups()
        size = f"{whole}.{decimals}" if decimals else whole
        return f"-{size}" if sign == "-" and size != "0" else size
    return _TRUTHS.get(text, text)


def find_label(names: Sequence[Any], wanted: Any) -> int | None:
    """The place in `names` of the label that equals `wanted`, in whatever spelling."""
    if wanted in (names := list(names)):
        return names.index(wanted)
    keys = list(map(label_key, names))
    return keys.index(label_key(wanted)) if label_key(wanted) in keys else None


def check_indexes(**arguments: Any) -> None:
    """Rows are paired by place, which is surely wrong if two indexes differ only in order."""
    indexes = {}
    for name, given in arguments.items():
        parts = given.items() if isinstance(given, dict) else [(None, given)]
        for part, values in parts:
            if isinstance(values, pd.Series | pd.DataFrame):
                indexes[name if part is None else f"{name}[{part!r}]"] = values.index
    for (first, ours), (second, theirs) in combinations(indexes.items(), 2):
        if len(ours) != len(theirs) or ours.equals(theirs) or ours.nlevels != theirs.nlevels:
            continue
        if ours.isin(theirs).all() and theirs.isin(ours).all():
            raise ValueError(
                f"The indexes of {first} and {second} hold the same labels in another order, and "
                "rows are paired by place. To pair them by label, use .loc or .reindex first; "
                "if the places are right, pass .to_numpy()."
            )


def as_frame(values: Any, name: str = "sensitive_features") -> pd.DataFrame:
    """One row for each entry, from anything that pandas takes for a frame."""
    if values is None:
        raise ValueError(f"{name} is required.")
    if not isinstance(values, pd.DataFrame | pd.Series) and hasattr(values, "to_pandas"):
        values = values.to_pandas()
    if isinstance(values, dict):
        check_indexes(**{name: values})
        values = {column: getattr(each, "array", each) for column, each in values.items()}
    elif isinstance(values, list | tuple) and values and hasattr(values[0], "keys"):
        if isinstance(values[0], pd.Series) and len(values[0]) > len(values):
            raise ValueError(f"{name} is a list of columns: join them with pd.concat(…, axis=1).")
        values = list(values)
    elif isinstance(values, list | tuple) and values and hasattr(values[0], "_fields"):
        values = list(values)
    elif not isinstance(values, pd.DataFrame | pd.Series | pd.Index):
        if hasattr(values, "__iter__") and not hasattr(values, "__getitem__"):
            values = values if isinstance(values, set | frozenset) else list(values)
        # As objects, or NumPy would turn a NaN in a list of strings into the text "nan".
        values = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
        if values.ndim not in (1, 2):
            raise ValueError(f"{name} must have one entry per row; got shape {values.shape}.")
    if isinstance(values, pd.Index):
        values = values.to_frame(index=False)
    try:
        return pd.DataFrame(values).infer_objects()
    except ValueError as error:
        raise ValueError(f"{name} must have one entry per row: {error}.") from None


def check_criterion(criterion: str) -> None:
    if criterion not in CRITERIA:
        raise ValueError(f"criterion must be one of {', '.join(CRITERIA)}; got {criterion!r}.")


def check_groups(sensitive_features: Any, rows: int, missing_group: str = "error") -> Categories:
    """Number the groups. Several columns give their intersections, named by tuples.

    A row without a group is an "error", forms a "group" with the others like it, or under
    "exclude" gets the code `NO_GROUP`.
    """
    if missing_group not in ("error", "group", "exclude"):
        raise ValueError(
            f"missing_group must be 'error', 'group' or 'exclude'; got {missing_group!r}."
        )
    table = _table(sensitive_features, "sensitive_features", rows)
    groups = _categories(table, "sensitive_features", MAX_GROUPS, missing_group)
    if len(groups.names) < 2:
        held = f"one group only ({groups.names[0]!r})" if groups.names else "no group"
        raise ValueError(f"sensitive_features holds {held}; a gap needs at least two.")
    return groups


def check_sensitive(sensitive_features: Any, rows: int, missing_group: str = "error") -> Categories:
    """`check_groups` for a user's raw columns, which may be quantities."""
    table = _table(sensitive_features, "sensitive_features", rows)
    for name, column in table.items():
        if is_continuous(column):
            raise ValueError(
                f"The sensitive column {name!r} is continuous, with {column.nunique():,} different "
                "numbers: cut it into bands, or if the numbers are codes pass them as text."
            )
    return check_groups(table, rows, missing_group)


def is_continuous(column: pd.Series) -> bool:
    """Whole numbers are codes if they are few, or count up from 0 or 1. Ages, say, are not."""
    if column.dtype.kind not in "iuf" or column.isna().all():
        return False
    values = column.dropna().unique().astype(float)
    # Lists of codes have holes: the 51 of the US states run to 56.
    counting = values.min() in (0, 1) and values.max() <= 1.5 * len(values)
    return bool((values % 1).any() or (len(values) > _MOST_NUMBERED_GROUPS and not counting))


def check_clusters(clusters: Any, rows: int) -> NDArray[np.intp]:
    """Number the people, or whatever else rows belong to. A row without one stands alone."""
    codes, ids = pd.factorize(_column(clusters, "clusters", rows))
    if ids.dtype.kind not in "iuf":
        # Most ids are spelt so plainly that a million need no closer look.
        text = pd.Series(ids.astype("string"))
        odd = ~text.str.fullmatch(r"[1-9][0-9]*|[0-9-]*[A-Za-z][A-Za-z0-9_-]*[0-9][A-Za-z0-9_-]*")
        keys = text.str.lower()
        keys[odd] = [label_key(each) or None for each in ids[odd.to_numpy(bool)].tolist()]
        merged, ids = pd.factorize(keys)
        codes = np.append(merged, NO_GROUP)[codes]
    alone = codes == NO_GROUP
    codes[alone] = len(ids) + np.arange(alone.sum())
    return codes


def group_name(name: Any) -> str:
    return ", ".join(map(str, name)) if isinstance(name, tuple) else str(name)


def check_labels(labels: ArrayLike, name: str, rows: int | None = None) -> Categories:
    """Number the classes in one column of labels or decisions."""
    return _categories(_column(labels, name, rows).to_frame(), name, MAX_CLASSES)


def check_scores(scores: ArrayLike, name: str, rows: int | None = None) -> NDArray[np.float64]:
    """Return one finite number per row."""
    column = _column(scores, name, rows)
    _check_complete(column.isna().to_numpy(), name)
    try:
        values = column.to_numpy(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}.") from None
    if not np.isfinite(values).all():
        raise ValueError(f"{name} is infinite at position {np.isfinite(values).argmin()}.")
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
    if (code := find_label(labels.names, pos_label)) is None:
        raise ValueError(f"pos_label={pos_label!r} is not among the labels {labels.names}.")
    return code


def on_common_names(decisions: Categories, truth: Categories) -> tuple[Categories, Categories]:
    """Decisions and true labels, numbered alike, and spelt as the true labels are."""
    spelt = [{label_key(name): name for name in each.names} for each in (decisions, truth)]
    if _coded_differently(*spelt):
        raise ValueError(
            f"The predictions {decisions.names[:5]} and the true labels {truth.names[:5]} "
            "do not share their values. Code them alike."
        )
    names = sorted((spelt[0] | spelt[1]).values(), key=_order)
    places = {label_key(name): place for place, name in enumerate(names)}
    decisions, truth = (
        Categories(np.array([places[label_key(name)] for name in each.names])[each.codes], names)
        for each in (decisions, truth)
    )
    return decisions, truth


def merged_labels(column: pd.Series) -> Categories:
    """Equal labels under their commonest spelling. A missing or blank one gets `NO_GROUP`."""
    if column.dtype.kind in "iufb":
        codes, levels = pd.factorize(column, sort=True)
        return Categories(codes, levels.tolist())
    try:
        codes, levels = pd.factorize(column)
    except TypeError, NotImplementedError:
        raise ValueError(f"Column {column.name!r} must hold one value in each row.") from None
    spellings, counts = levels.tolist(), np.bincount(codes + 1)[1:].tolist()
    keys = list(map(label_key, spellings))
    usual: dict[str, Any] = {}
    # Of 1 and "1", the number.
    ranks = [
        (isinstance(x, str), -n, len(str(x)), str(x))
        for x, n in zip(spellings, counts, strict=True)
    ]
    for place in sorted(range(len(keys)), key=ranks.__getitem__):
        usual.setdefault(keys[place], spellings[place])
    usual.pop("", None)
    ordered = sorted(usual, key=lambda key: _order(usual[key]))
    places = {key: place for place, key in enumerate(ordered)}
    merged = np.array([*(places.get(key, NO_GROUP) for key in keys), NO_GROUP], np.intp)
    return Categories(merged[codes], [usual[key] for key in ordered])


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


def _order(label: Any) -> tuple[int, str, Any]:
    """Numbers, then text, then anything else."""
    if isinstance(label, numbers.Number | np.bool_):
        return 0, "", label
    return (1, "", label) if isinstance(label, str) else (2, type(label).__name__, label)


def _coded_differently(first: dict[str, Any], second: dict[str, Any]) -> bool:
    """Such as -1 and 1 against 0 and 1. A class that one side merely lacks is no sign of it."""
    if first.keys() <= second.keys() or second.keys() <= first.keys():
        return False
    numbered = [all(map(_PLAIN_NUMBER.fullmatch, keys)) for keys in (first, second)]
    if not first.keys() & second.keys():
        return len(first) + len(second) > 2 or numbered[0] != numbered[1]
    if len(first) != len(second) or len(first) == 2:
        return len(first) == len(second)
    if not all(numbered):
        return False
    # Classes counted from 0 against classes counted from 1.
    ours, theirs = (np.sort(list(map(float, keys))) for keys in (first, second))
    return bool(np.ptp(ours - theirs) == 0)


def _table(values: Any, name: str, rows: int | None) -> pd.DataFrame:
    table = as_frame(values, name)
    if table.empty:
        raise ValueError(f"{name} is empty.")
    if rows is not None and len(table) != rows:
        raise ValueError(f"{name} has {len(table):,} rows, but the data has {rows:,}.")
    return table


def _column(values: ArrayLike, name: str, rows: int | None) -> pd.Series:
    table = _table(values, name, rows)
    if table.shape[1] != 1:
        raise ValueError(f"{name} must be one column; got {table.shape[1]}.")
    return table.iloc[:, 0]


def _check_complete(missing: NDArray[np.bool_], name: str) -> None:
    if missing.any():
        raise ValueError(
            f"{name} is missing in {missing.sum():,} of {len(missing):,} rows, "
            f"first at position {missing.argmax()}."
        )


def _categories(table: pd.DataFrame, name: str, most: int, missing: str = "error") -> Categories:
    columns = []
    for _, column in table.items():
        if column.dtype.kind == "f" and len(odd := column[column.fillna(0) % 1 != 0]):
            raise ValueError(
                f"{name} must hold categories, but holds continuous values such as "
                f"{odd.iloc[0]:g}. Cut them into bands, or at a threshold."
            )
        columns.append(merged_labels(column))
    known = np.logical_and.reduce([column.known for column in columns])
    if missing == "error":
        _check_complete(~known, name)
    elif not known.all():
        # pandas makes floats of whole numbers that have gaps.
        columns = [Categories(codes, list(map(_whole, names))) for codes, names in columns]
        if missing == "group":
            columns, known = list(map(_with_missing_group, columns)), np.ones(len(table), bool)
    codes = np.zeros(known.sum(), np.intp)
    for column in columns:
        codes, seen = pd.factorize(codes * len(column.names) + column.codes[known], sort=True)
        if len(seen) > most:
            raise ValueError(
                f"{name} has {len(seen):,} distinct values, and the limit is {most:,}. "
                "Merge them into fewer."
            )
    examples, numbered = np.empty(len(seen), np.intp), np.full(len(table), NO_GROUP, np.intp)
    examples[codes], numbered[known] = np.flatnonzero(known), codes
    names = [tuple(each.names[each.codes[row]] for each in columns) for row in examples]
    return Categories(numbered, [each if len(each) > 1 else each[0] for each in names])


def _whole(label: Any) -> Any:
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _with_missing_group(column: Categories) -> Categories:
    spelt = [*map(str, column.names), MISSING_GROUP]
    names = sorted(set(spelt))
    places = {name: place for place, name in enumerate(names)}
    return Categories(np.array([places[name] for name in spelt])[column.codes], names)
