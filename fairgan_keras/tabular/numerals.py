"""Numbers as people type them, and the format that a column's numbers are read by."""

import numbers
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fairgan_keras.tabular import spellings
from fairgan_keras.tabular.spellings import matching

Floats = NDArray[np.float64]
DURATION = "duration"
_CURRENCY = r"[a-z]{0,2}\p{Sc}|usd|eur|gbp|chf"
_SYMBOLS = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£"}
_CELL = (
    rf"^(?P<sign>[-+(]?) ?(?P<before>{_CURRENCY})? ?(?P<inner>[-+(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]?(?:e[+-]?\d+)?) ?"
    rf"(?P<after>{_CURRENCY}|%|[\p{{L}}°][\p{{L}}/]{{0,9}})?(?P<last>[-)]?)$"
)
# T stands for the thousands' separator, and D for the decimal mark.
_DIGITS = r"(?:(?:[1-9]\d{0,2}(?:T\d{2,3})*T\d{3}|\d+)(?:D\d*)?|D\d+)(?:e[+-]?\d+)?"
_DURATION = r"(?:-?\d+ days?,? \+?)?\d+:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?|-?\d+ days"


class AmbiguousNumberError(ValueError):
    pass


@dataclass(frozen=True)
class Numerals:
    """A column's distinct `cells`, read under each decimal mark: NaN where that fails."""

    name: Any
    codes: NDArray[np.intp] | None
    cells: Any
    under: dict[str, Floats]
    empty: NDArray[np.bool_]
    units: pd.Categorical | None = None

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        """Values that are numbers already are taken row by row, without `codes`."""
        if column.dtype.kind in "iufbm":
            timed = column.dtype.kind == "m"
            values = (column.dt.total_seconds() if timed else column).to_numpy(
                np.float64, na_value=np.nan
            )
            units = (
                pd.Categorical.from_codes(np.zeros(len(values), int), [DURATION]) if timed else None
            )
            return cls(
                column.name, None, values, {".": values, ",": values}, np.isnan(values), units
            )
        codes, cells = spellings.distinct(column)
        text = spellings.as_text(cells)
        under, empty, units = _plain(text) or _dressed(spellings.lowered(text))
        if not isinstance(cells.dtype, pd.StringDtype):
            for place, cell in enumerate(cells.tolist()):
                if isinstance(cell, numbers.Real | Decimal):
                    under["."][place] = under[","][place] = float(cell)
        return cls(column.name, codes, cells, under, empty, units)

    @property
    def strays(self) -> NDArray[np.bool_]:
        """The cells that are not numbers under either mark."""
        return np.isnan(self.under["."]) & np.isnan(self.under[","]) & ~self.empty

    @property
    def ambiguous(self) -> NDArray[np.bool_]:
        """The cells such as 1,234."""
        point, comma = self.under["."], self.under[","]
        return (point < comma) | (point > comma)

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell can only be read with."""
        if self.codes is None:
            return set()
        point, comma = np.isnan(self.under["."]), np.isnan(self.under[","])
        return {mark for mark, only in ((".", comma & ~point), (",", point & ~comma)) if only.any()}

    def with_unit(self, pattern: str) -> NDArray[np.bool_]:
        if self.units is None:
            return np.zeros(len(self.empty), bool)
        names = pa.array(self.units.categories.tolist(), pa.string())
        return matching(names, pattern)[self.units.codes]

    def in_rows(self, values: NDArray[Any], missing: Any = np.nan) -> NDArray[Any]:
        return values if self.codes is None else np.append(values, missing)[self.codes]

    def first(self, chosen: NDArray[np.bool_]) -> str:
        """One of the `chosen` cells, to quote in a message."""
        return repr(str(self.cells[chosen.argmax()])[:60])


@dataclass(frozen=True)
class NumberFormat:
    """How a column's numbers are written. `size` is a power of ten that nearly all stay under.

    A model file of format 1 has no `decimal`, and takes each table's own.
    """

    decimal: str | None = "."
    unit: str = ""
    whole: bool = False
    size: float = np.finfo(float).max
    truths: bool = False

    @classmethod
    def learn(cls, found: Numerals, usual_mark: str | None, percent: bool = False) -> Self:
        """`usual_mark` is the table's, for a column that shows none. See `mark_of_table`."""
        if len(marks := found.marks) > 1:
            point, comma = (np.isnan(found.under[mark]) & ~found.empty for mark in ",.")
            raise ValueError(
                f"Column {found.name!r} mixes decimal marks, as in {found.first(point)} and "
                f"{found.first(comma)}."
            )
        mark = _settled(found, marks.pop() if marks else usual_mark)
        units = [] if found.units is None else [unit for unit in found.units.unique() if unit]
        if len(units) > 1:
            raise ValueError(f"Column {found.name!r} mixes the units {units[0]} and {units[1]}.")
        unit = units[0] if units else "%" * percent
        values = found.under[mark]
        # A bare number among percentages has no say in how large they can be.
        values = values[found.with_unit("%")] / 100 if units == ["%"] else values
        values = values[np.isfinite(values)]
        if len(values) == 0:
            return cls(mark, unit)
        sizes = np.abs(values[:: 1 + len(values) // 20_000])
        top = np.quantile(sizes, 1 if unit == "%" else 0.99) or sizes.max() or 1
        whole = bool((values == np.rint(values)).all())
        truths = whole and not unit and bool(values.min() >= 0 and values.max() <= 1)
        return cls(mark, unit, whole, float(10 ** min(np.ceil(np.log10(top)), 308)), truths)

    def read(
        self,
        found: Numerals,
        given: str | None = None,
        shown: str | None = None,
        percent: bool = False,
    ) -> Floats:
        """Each row's number. `given` is the user's decimal mark, and `shown` the table's own.

        The table's mark never changes a number: it can only have an ambiguous one refused.
        `percent` says that a spreadsheet showed these bare fractions as percentages.
        """
        values = found.under["."]
        if found.codes is not None:
            mark = self._mark(found, given, shown)
            ours, other = found.under[mark], found.under["," if mark == "." else "."]
            values = self._with_truths(found, np.where(np.isnan(ours), other, ours))
        values = self._in_unit(found, values, percent)
        if np.isinf(values).any():
            raise ValueError(f"Column {found.name!r} holds an infinite number (inf).")
        return found.in_rows(values)

    def describe(self) -> str:
        if self.unit == DURATION:
            return "duration"
        unit = [{"%": "percentages"}.get(self.unit, f"in {self.unit}")] if self.unit else []
        return ", ".join(["number", *["decimal comma"] * (self.decimal == ","), *unit])

    def _mark(self, found: Numerals, given: str | None, shown: str | None) -> str:
        ambiguous, marks = found.ambiguous, found.marks
        if self.decimal is None:
            return _settled(found, marks.pop() if len(marks) == 1 else given or shown)
        if given or not ambiguous.any():
            return given or self.decimal
        values = found.under[self.decimal]
        grouped = np.abs(values) >= 1000
        # Thousands in a column of small numbers, or decimals in one of large whole numbers.
        unlikely = np.where(grouped, self.size <= 100, self.whole and self.size > 1000)
        if ("," if self.decimal == "." else ".") in (marks or [shown or ""]):
            raise _ambiguity(found, ambiguous)
        if (ambiguous & unlikely & (self.decimal == ".")).any():
            raise _ambiguity(found, ambiguous & unlikely)
        return self.decimal

    def _with_truths(self, found: Numerals, values: Floats) -> Floats:
        for place in np.flatnonzero(found.strays):
            truth = spellings.truth_key(found.cells[place])
            if not self.truths or truth not in ("0", "1"):
                raise not_a_number(found, np.arange(len(values)) == place)
            values[place] = int(truth)
        return values

    def _in_unit(self, found: Numerals, values: Floats, percent: bool) -> Floats:
        if self.decimal is None:
            if (worded := found.with_unit(r"[\p{L}°/]+") & ~found.with_unit(DURATION)).any():
                raise not_a_number(found, worded)
            return values
        expects_sign = self.unit == "%" and not percent
        if (
            expects_sign
            and (bare := ~found.with_unit("%") & (abs(values) > max(self.size, 1))).any()
        ):
            raise ValueError(
                f"Column {found.name!r} holds percentages, but also {found.first(bare)}. "
                "Write 5% as 5% or as 0.05."
            )
        for unit in [] if found.units is None else found.units.unique():
            cells = np.asarray(found.units == unit)
            if unit == "%" and (self.unit == "%" or (not self.unit and self.size <= 1)):
                # Rounded, so that 7.1% is the very number that 0.071 is.
                values = np.where(cells, (values / 100).round(14), values)
            elif unit == "%" and not self.unit and self.size in (100, 1000):
                continue
            elif unit not in ("", self.unit) and (self.unit or not is_currency(unit)):
                known = f"numbers in {self.unit}" if self.unit else "plain numbers"
                raise ValueError(
                    f"Column {found.name!r} should hold {known}, but holds {found.first(cells)}."
                )
        return values


def mark_of_table(columns: Iterable[Numerals]) -> str | None:
    """The decimal mark that a table's columns of numbers show, if they show one alone."""
    shown = {mark for found in columns if not found.strays.any() for mark in found.marks}
    return shown.pop() if len(shown) == 1 else None


def is_currency(unit: str) -> bool:
    return bool(matching(pa.array([unit]), _CURRENCY)[0])


def not_a_number(found: Numerals, cells: NDArray[np.bool_], remedy: str = "") -> ValueError:
    return ValueError(
        f"Column {found.name!r} should hold numbers, but holds {found.first(cells)}.{remedy}"
    )


def _settled(found: Numerals, mark: str | None) -> str:
    """With `None`, a cell such as 1,234 or 1.234 is refused. With "usual", only the first is."""
    if mark in (".", ","):
        return mark
    doubtful = found.ambiguous
    if mark == "usual":
        doubtful &= np.abs(found.under["."]) >= 1000
    if doubtful.any():
        raise _ambiguity(found, doubtful)
    return "."


def _ambiguity(found: Numerals, cells: NDArray[np.bool_]) -> AmbiguousNumberError:
    return AmbiguousNumberError(
        f"Column {found.name!r} holds {found.first(cells)}, whose mark could stand for decimals "
        "or thousands: give --decimal . or --decimal , (in Python, pass numbers)."
    )


def _plain(text: pa.Array) -> tuple[dict[str, Floats], NDArray[np.bool_], None] | None:
    """The quick way, for a column as a program writes it."""
    text = pc.if_else(pc.equal(text, ""), None, text)
    try:
        # A cast that fails goes through every cell first.
        text[:20].cast(pa.float64())
        point = _floats(text)
    except pa.ArrowInvalid:
        return None
    comma = point.copy()
    if (dotted := pc.match_substring(text, ".").fill_null(False).to_numpy(False)).any():
        comma[dotted] = np.nan
        grouped = matching(text, r"[+-]?[1-9]\d{0,2}\.\d{3}")
        comma[grouped] = np.rint(1000 * point[grouped])
    return {".": point, ",": comma}, np.isnan(point), None


def _dressed(text: pa.Array) -> tuple[dict[str, Floats], NDArray[np.bool_], pd.Categorical]:
    text = pc.replace_substring(pc.replace_substring(text, "−", "-"), "’", "'")
    # The apostrophe that keeps a spreadsheet from running a cell.
    text = pc.utf8_ltrim(text, "'")
    parts = pc.extract_regex(text, _CELL)
    sign, before, inner, digits, after, last = parts.flatten()
    signs = pc.binary_join_element_wise(sign, inner, last, "")
    # Accounts show a loss in brackets, or with its minus last.
    factor = np.select([matching(signs, r"\+?"), matching(signs, r"-|\(\)")], [1, -1], np.nan)
    under = {}
    for mark, thousands in ((".", "[,' ]"), (",", "[.' ]")):
        fits = matching(digits, _DIGITS.replace("T", thousands).replace("D", f"[{mark}]"))
        bare = pc.replace_substring_regex(pc.if_else(fits, digits, None), thousands, "")
        under[mark] = factor * _floats(pc.replace_substring(bare, mark, "."))
    units = pc.binary_join_element_wise(before, after, "").fill_null("")
    if (timed := matching(text, _DURATION)).any():
        clock = pc.replace_substring_regex(text.filter(timed), r"^(\d+:\d\d)$", r"\1:00")
        seconds = pd.to_timedelta(clock.to_pylist(), errors="coerce").total_seconds()
        under["."][timed] = under[","][timed] = seconds
        units = pc.if_else(timed, DURATION, units)
    if (endless := matching(text, r"[+-]?inf(?:inity)?")).any():
        under["."][endless] = under[","][endless] = np.inf
    coded = units.dictionary_encode()
    names = pd.Categorical(list(map(_usual_name, coded.dictionary.to_pylist())))
    return under, text.is_null().to_numpy(False), names.take(coded.indices.to_numpy())


def _usual_name(unit: str) -> str:
    """One name for USD and $, or for years and year."""
    return _SYMBOLS.get(unit, unit.removesuffix("s") if len(unit) > 3 else unit)


def _floats(text: pa.Array) -> Floats:
    return text.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
