"""Numbers, dates and categories as people type them."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# "None" is not here: it is an answer to "religion" or "criminal record".
MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "nat"})
_NO_NUMBER = MISSING | {"-", "–", "—", ".", "none", "missing", "unknown"}
_UNITS = "[$€£¥%'’ \u00a0\u202f]"
_NUMBER = r"[+-]?(?:(?:[1-9]\d{0,2}(?:T\d{2,3})*T\d{3}|\d+)(?:D\d*)?|D\d+)(?:e[+-]?\d+)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"(?:[t ,]+\d{1,2}:\d\d.*)?"
_PLAIN_DATE = (
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?:\d\d?[a-z]{{0,2}}[ .-]+)?{_MONTH}[ ,-]+"
    rf"(?:\d\d?[a-z]{{0,2}}[ ,-]+)?\d{{2,4}}){_TIME}"
)
_TWO_WAY_DATE = rf"(\d\d?)([-/.])(\d\d?)[-/.](?:\d{{4}}|\d\d){_TIME}"


class AmbiguousNumberError(ValueError):
    pass


def key(value: Any) -> str:
    """One text for all spellings of a category: " Male." and "male", or 7, "7" and 7.0."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split()).removesuffix(".")
    if text in MISSING or value is None:
        return ""
    whole = re.fullmatch(r"0*(\d+)(?:[.,]0)?", text)
    return whole[1] if whole else text


def keys(column: pd.Series) -> tuple[NDArray[np.intp], list[str]]:
    """Row `i` holds the category `names[codes[i]]`. A missing one is the empty text."""
    codes, spellings = column.array.factorize(use_na_sentinel=False)
    numbering: dict[str, int] = {}
    merged = [numbering.setdefault(key(each), len(numbering)) for each in spellings.tolist()]
    return np.asarray(merged, np.intp)[codes], list(numbering)


def tidied(column: pd.Series) -> pd.Series:
    """Each category as text in its commonest spelling, or missing."""
    counts = column.value_counts()
    usual: dict[str, Any] = {"": None}
    for spelling in sorted(counts.index, key=lambda each: (-counts[each], str(each))):
        usual.setdefault(key(spelling), " ".join(str(spelling).split()))
    return column.map({each: usual[key(each)] for each in counts.index}).astype("string")


def decimal_marks(column: pd.Series) -> set[str]:
    """The decimal marks under which all of a text column reads as numbers."""
    text = _number_text(pd.Series(column.dropna().unique())).dropna()
    return {
        mark for mark in ".," if _is_number(text[:50], mark).all() and _is_number(text, mark).all()
    }


def as_numbers(column: pd.Series, decimal: str | None = ".") -> NDArray[np.float64]:
    """`decimal` settles a column such as 1,234 that reads either way.

    With `None` such a column is refused. With "usual", only 1.234 is read, as about one.
    """
    if pd.api.types.is_timedelta64_dtype(column):
        return column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    codes, spellings = pd.factorize(column)
    text = _number_text(pd.Series(spellings))
    readings = {}
    for mark, thousands in (".,", ",."):
        if _is_number(text.dropna(), mark).all():
            plain = text.str.replace(thousands, "").str.replace(mark, ".")
            readings[mark] = plain.astype("float64").to_numpy()
    if not readings:
        raise ValueError(
            f"Column {column.name!r} should hold numbers, but holds {strays(column)[0]!r}."
        )
    first, last = (list(readings.values())[end] for end in (0, -1))
    differs = (first != last) & ~np.isnan(first)
    has_comma = decimal == "usual" and text.str.contains(",").any()
    if differs.any() and (decimal is None or has_comma):
        raise AmbiguousNumberError(
            f"Column {column.name!r} holds {spellings[differs.argmax()]!r}, whose mark could "
            "stand for decimals or thousands: give --decimal . or --decimal ,"
        )
    return np.append(readings.get(decimal or ".", first), np.nan)[codes]


def strays(column: pd.Series) -> list[Any]:
    """The values that are not numbers, under the decimal mark that leaves the fewest."""
    spellings = pd.Series(column.dropna().unique())
    text = _number_text(spellings).dropna()
    odd = min((text.index[~_is_number(text, mark)] for mark in ".,"), key=len)
    return spellings[odd].tolist()


def looks_like_dates(column: pd.Series) -> bool:
    if pd.api.types.is_datetime64_any_dtype(column):
        return True
    text = _lowered(column.dropna().iloc[:1000])
    text = text[~text.isin(_NO_NUMBER)]
    return len(text) > 0 and text.str.fullmatch(f"{_PLAIN_DATE}|{_TWO_WAY_DATE}").mean() > 0.9


def day_comes_first(column: pd.Series) -> bool | None:
    """What dates such as 13/02/2024 show of their order, or `None` if they show nothing."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return None
    parts = _lowered(pd.Series(column.dropna().unique())).str.extract(f"^{_TWO_WAY_DATE}$").dropna()
    day_first, month_first = ((parts[place].astype(int) > 12).any() for place in (0, 2))
    if day_first and month_first:
        raise ValueError(f"Column {column.name!r} mixes day-first and month-first dates.")
    if day_first or month_first:
        return bool(day_first)
    return True if (parts[1] == ".").any() else None


def as_dates(column: pd.Series, day_first: bool | None) -> pd.DatetimeIndex:
    """`day_first` is used where the column's own dates do not show their order."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return pd.DatetimeIndex(pd.to_datetime(column, utc=True))
    shown = day_comes_first(column)
    day_first = day_first if shown is None else shown
    codes, spellings = pd.factorize(column)
    text = _lowered(pd.Series(spellings))
    text = text.mask(text.isin(_NO_NUMBER)).str.upper()
    two_way = text.str.fullmatch(_TWO_WAY_DATE, case=False, na=False)
    if two_way.any() and day_first is None:
        raise ValueError(
            f"Column {column.name!r} holds dates such as {text[two_way].iloc[0]!r}, with the day "
            "or the month first. Write them as year-month-day."
        )
    dates = pd.concat(
        pd.to_datetime(part, format="mixed", dayfirst=first, utc=True, errors="coerce")
        for part, first in ((text[two_way], bool(day_first)), (text[~two_way], False))
    ).sort_index()
    if (unread := dates.isna() & text.notna()).any():
        raise ValueError(
            f"Column {column.name!r} should hold dates, but holds {spellings[unread.argmax()]!r}."
        )
    return pd.DatetimeIndex(dates).take(codes, allow_fill=True, fill_value=pd.NaT)


def _lowered(values: pd.Series) -> pd.Series:
    return values.astype(object).map(str).astype("string").str.strip().str.lower()


def _number_text(values: pd.Series) -> pd.Series:
    text = _lowered(values).str.replace("−", "-").str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    return text.mask(text.isin(_NO_NUMBER)).str.replace(_UNITS, "", regex=True)


def _is_number(text: pd.Series, mark: str) -> pd.Series:
    thousands = "," if mark == "." else "[.]"
    pattern = _NUMBER.replace("T", thousands).replace("D", f"[{mark}]")
    return text.str.fullmatch(pattern).astype(bool)
