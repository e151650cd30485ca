"""Dates and times as people type them, read without a look at today's date."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fairgan_keras.tabular import spellings
from fairgan_keras.tabular.spellings import matching

Floats = NDArray[np.float64]
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    rf"(?P<month>{'|'.join(_MONTHS)})"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
)
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:[t ,]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?"
    r"(?P<half>[ap]\.?m\.?)? ?(?P<zone>[a-z]{0,5}) ?(?:(?P<hours>[+-]\d\d?):?(?P<minutes>\d\d)?)?"
    r"(?: [a-z]{3,5})?)?"
)
_TWO_WAY = rf"(?P<month>\d\d?)(?P<mark>[-/.])(?P<day>\d\d?)[-/.]{_YEAR}"
_FORMS = [
    rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{form}{_TIME}$"
    for form in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        _TWO_WAY,
        rf"{_DAY}[ ./-]*{_MONTH}[ ,/-]*{_YEAR}",
        rf"{_MONTH}[ ,-]+(?:{_DAY}[ ,-]+)?{_YEAR}",
    )
]
# North America's are as in e-mail (RFC 5322). IST and BST are not here: each has several meanings.
_ZONES = dict.fromkeys(("z", "ut", "utc", "gmt", "wet"), 0) | {
    **{"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
    **{"west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "aest": 10, "aedt": 11},
}
# Outside these, a year such as 9999 or 0001 stands for "no date".
_FIRST_YEAR, _LAST_YEAR = 1000, 2899
_FIELDS = ("year", "month", "day", "seconds", "offset")


@dataclass(frozen=True)
class Dates:
    """The fields of a column's distinct `cells`: NaN for a cell that is no date.

    In a `two_way` cell such as 01/02/2024, `month` is the first number and `day` the second.
    `offset` is the zone's, in hours, and NaN without one.
    """

    name: Any
    codes: NDArray[np.intp]
    cells: pd.Index
    empty: NDArray[np.bool_]
    two_way: NDArray[np.bool_]
    dotted: NDArray[np.bool_]
    short_year: NDArray[np.bool_]
    year: Floats
    month: Floats
    day: Floats
    seconds: Floats
    offset: Floats

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        codes, cells = spellings.distinct(column)
        flags = {name: np.zeros(len(cells), bool) for name in ("two_way", "dotted", "short_year")}
        fields = {name: np.full(len(cells), np.nan) for name in _FIELDS}
        if column.dtype.kind == "M":
            times = pd.DatetimeIndex(cells)
            fields["offset"][:] = np.nan if times.tz is None else 0
            times = times if times.tz is None else times.tz_convert(None)
            clock = (times - times.normalize()).total_seconds()
            for name, values in zip(
                _FIELDS, (times.year, times.month, times.day, clock), strict=False
            ):
                fields[name][:] = values
            return cls(column.name, codes, cells, np.zeros(len(cells), bool), **flags, **fields)
        text = spellings.lowered(spellings.as_text(cells))
        empty = text.is_null().to_numpy(False)
        left = np.flatnonzero(~empty)
        for form in _FORMS:
            parts = pc.extract_regex(text.take(left), form)
            if (fits := parts.is_valid().to_numpy(False)).any():
                for name, values in _fields(parts.filter(fits)).items():
                    (flags | fields)[name][left[fits]] = values
            if len(left := left[~fits]) == 0:
                break
        return cls(column.name, codes, cells, empty, **flags, **fields)

    @property
    def real(self) -> NDArray[np.bool_]:
        return self.short_year | ((self.year >= _FIRST_YEAR) & (self.year <= _LAST_YEAR))

    @property
    def orders(self) -> set[bool]:
        """For each date such as 13/02/2024, whether its day comes first."""
        shown = ((True, self.month > 12), (False, self.day > 12))
        return {first for first, large in shown if (large & self.two_way & self.real).any()}

    def refuse(self, cells: NDArray[np.bool_], problem: str) -> None:
        if cells.any():
            cell = repr(str(self.cells[cells.argmax()])[:60])
            raise ValueError(f"Column {self.name!r} {problem.format(cell)}")


@dataclass(frozen=True)
class DateFormat:
    """A two-digit year lies in the hundred from `first_year`.

    If training had no other years, its century is unknown, and so is any other's: `any_century`.
    A model file of format 1 has no `zoned`, and follows each table's own order of day and month.
    """

    day_first: bool | None
    zoned: bool | None
    first_year: int
    any_century: bool = False

    @classmethod
    def learn(cls, found: Dates) -> Self:
        if len(orders := found.orders) > 1:
            raise ValueError(f"Column {found.name!r} mixes day-first and month-first dates.")
        day_first = orders.pop() if orders else True if found.dotted.any() else None
        zoned = bool((found.real & ~np.isnan(found.offset)).any())
        full = found.year[found.real & ~found.short_year]
        if len(full) or not found.short_year.any():
            middle = np.quantile(full, [0.01, 0.99]).mean() if len(full) else 2000
            return cls(day_first, zoned, 5 * round(middle / 5) - 50)
        # The years are one stretch, which begins after the widest gap.
        years = np.unique(found.year[found.short_year])
        gaps = np.diff(years, append=years[0] + 100)
        last = years[gaps.argmax()] + (2000 if years[gaps.argmax()] < 50 else 1900)
        return cls(day_first, zoned, int(last + gaps.max() // 2 - 99), any_century=True)

    def read(self, found: Dates) -> Floats:
        """Each row's time in days since 1970, in UTC if it has a zone."""
        found.refuse(np.isnan(found.year) & ~found.empty, "should hold dates, but holds {}.")
        real = found.real
        swapped = self._day_comes_first(found)
        month, day = np.where(swapped, [found.day, found.month], [found.month, found.day])
        in_window = self.first_year + (found.year - self.first_year) % 100
        year = np.where(found.short_year | self.any_century, in_window, found.year)
        months = np.where(real, 12 * (year - 1970) + month - 1, 0).astype(int)
        first, following = _days_to(months), _days_to(months + 1)
        possible = (month >= 1) & (month <= 12) & (day >= 1) & (first + day <= following)
        found.refuse(
            real & ~(possible & (found.seconds <= 86400)), "should hold dates, but holds {}."
        )
        found.refuse(np.isinf(found.offset), "holds {}, whose zone is unclear. Write it as +02:00.")
        if self.zoned is not None:
            found.refuse(
                real & (np.isnan(found.offset) == self.zoned),
                "has times with a zone and times without, such as {}, so their order is unknown. "
                + ("Give each its zone." if self.zoned else "The model learnt from those without."),
            )
        seconds = found.seconds - 3600 * np.nan_to_num(found.offset)
        days = np.where(real, first + day - 1 + seconds / 86400, np.nan)
        return np.append(days, np.nan)[found.codes]

    def describe(self) -> str:
        order = [] if self.day_first is None else [f"{'day' if self.day_first else 'month'} first"]
        return ", ".join(["date", *order, *["with a time zone"] * bool(self.zoned)])

    def _day_comes_first(self, found: Dates) -> NDArray[np.bool_]:
        """Other cells never change a date: they can only have an ambiguous one refused."""
        day_first, orders = self.day_first, found.orders
        if self.zoned is None and len(orders) == 1:
            day_first = next(iter(orders))
        unclear = found.two_way & found.real & (found.month <= 12) & (found.day <= 12)
        assumed = found.dotted if day_first is None else np.full(len(unclear), day_first)
        doubted = np.where(assumed, False in orders, True in orders or day_first is None)
        doubted |= found.dotted & (day_first is False) & (False not in orders)
        found.refuse(
            unclear & doubted & (found.month != found.day),
            "holds dates such as {}, with the day or the month first. "
            "Write them as year-month-day.",
        )
        return found.two_way & ((found.month > 12) | (unclear & assumed))


def look_like_dates(cells: pd.Index) -> bool:
    text = spellings.lowered(spellings.as_text(cells[:1000])).drop_null()
    return len(text) > 0 and bool(matching(text, "|".join(_FORMS)).mean() > 0.9)


def date_parts(days: Floats) -> list[Floats]:
    """The time itself, and its month, weekday and hour."""
    # To the millisecond, so that 10:00 does not come out a hair before ten.
    whole, clock = np.divmod(np.rint(days * 86_400_000), 86_400_000)
    months = np.nan_to_num(whole).astype(int).astype("M8[D]").astype("M8[M]").astype(int)
    return [
        days,
        np.where(np.isnan(days), np.nan, months % 12 + 1),
        (whole + 3) % 7,
        clock // 3_600_000,
    ]


def _days_to(months: NDArray[np.intp]) -> NDArray[np.intp]:
    return months.astype("M8[M]").astype("M8[D]").astype(int)


def _fields(parts: pa.StructArray) -> dict[str, Any]:
    def number(name: str, absent: str = "0") -> Floats:
        text = parts.field(name)
        return pc.if_else(pc.equal(text, ""), absent, text).cast(pa.float64()).to_numpy()

    named = pc.index_in(parts.field("month"), pa.array(_MONTHS))
    hour, half = number("hour"), parts.field("half")
    hour = np.select(
        [matching(half, "a.+"), matching(half, "p.+")], [hour % 12, hour % 12 + 12], hour
    )
    zone, hours = parts.field("zone"), parts.field("hours")
    place = pc.index_in(zone, pa.array(["", *_ZONES])).fill_null(-1).to_numpy()
    offset = np.array([0, *_ZONES.values(), np.inf])[place] + number("hours")
    offset += np.where(matching(hours, "-.*"), -1, 1) * number("minutes") / 60
    two_way = "mark" in [field.name for field in parts.type]
    return {
        "year": number("year"),
        "month": number("month") if named.null_count else named.to_numpy() + 1,
        "day": number("day", absent="1"),
        "seconds": 3600 * hour + 60 * number("minute") + number("second"),
        "offset": np.where((place == 0) & matching(hours, ""), np.nan, offset),
        "two_way": two_way,
        "dotted": two_way and matching(parts.field("mark"), r"\."),
        "short_year": matching(parts.field("year"), r"\d\d"),
    }
