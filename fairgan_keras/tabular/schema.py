"""What each column of a table is, decided once, and the reading of any later table by it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from fairgan_keras.tabular import dates, identifiers, numerals, spellings
from fairgan_keras.tabular.dates import DateFormat, Dates
from fairgan_keras.tabular.numerals import Floats, NumberFormat, Numerals
from fairgan_keras.tabular.spellings import Levels, matching
from fairgan_keras.validation import Categories, check_columns

# A DataFrame, or a matrix whose columns are known by their places.
Table = Any
MAX_COLUMNS = 8192
RECURRING_ID = "an identifier that recurs"
_KEYS = {"category": spellings.key, "truth": spellings.truth_key}
_KEYS["category in format 1"] = spellings.key_in_format_1
_FEW_VALUES = 20
_CODE = r"[a-z]{1,3}[-.]?\d[\da-z.]*"


class Hints(NamedTuple):
    """What a table's file says beyond its cells. It travels in the DataFrame's `attrs`.

    `given` is the user's decimal mark. `usual` is the mark where no column shows one, as
    `NumberFormat.learn` takes it. `percents` are the columns that a spreadsheet shows as such.
    """

    given: str | None = None
    usual: str | None = "."
    percents: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: Table) -> Hints:
        return cls(*getattr(table, "attrs", {}).get("fairgan_keras", ()))

    def attach(self, table: pd.DataFrame) -> pd.DataFrame:
        table.attrs["fairgan_keras"] = self
        return table


@dataclass(frozen=True)
class Field:
    """`kind` is "number", "date", "category" or "truth". The first two have a `form`."""

    name: str | int
    kind: str
    form: Any = None

    def describe(self) -> str:
        if self.form is not None:
            return self.form.describe()
        return "yes or no" if self.kind == "truth" else "category"


@dataclass(frozen=True)
class Schema:
    """`ignored` gives the reason for each column that is left out.

    `recurring_id` is the one of them, if any, that tells which rows are of the same person.
    """

    fields: list[Field]
    ignored: dict[str, str] = field(default_factory=dict)
    recurring_id: Any = None
    # Columns that stay, even if they teach nothing.
    needed: list[Any] = field(default_factory=list)

    @classmethod
    def learn(
        cls,
        table: Table,
        categorical: Any = None,
        left_out: dict[Any, str] | None = None,
        numbers: Sequence[Any] = (),
        groups: Categories | None = None,
    ) -> Self:
        """Look at every row, but at no target. `categorical` and `numbers` overrule the look.

        With `groups`, a column of people's ids is found whatever its name.
        """
        left_out, hints = left_out or {}, Hints.of(table)
        if not pd.api.types.is_list_like(categorical):
            categorical = [] if categorical is None else [categorical]
        categorical = list(categorical)
        check_columns([*categorical, *numbers], column_names(table))
        names = [name for name in column_names(table) if name not in left_out]
        ignored = {str(name): reason for name, reason in left_out.items()}
        if len(names) > MAX_COLUMNS and (isinstance(table, pd.DataFrame) or table.dtype == object):
            raise ValueError(
                f"A DataFrame may have {MAX_COLUMNS:,} columns; got {len(names):,}. "
                "Pass an array or a sparse matrix, whose most telling columns are used."
            )
        if sparse.issparse(table) or len(names) > MAX_COLUMNS:
            plain = NumberFormat()
            fields = [
                Field(name, "category") if name in categorical else Field(name, "number", plain)
                for name in names
            ]
            return cls(fields, ignored, None, list(numbers))

        decided: dict[Any, Field] = {}
        text: dict[Any, Numerals] = {}
        for name in names:
            column = column_of(table, name)
            if name in categorical:
                found: Field | Numerals | str = Field(name, "category")
            else:
                found = Numerals.of(column) if name in numbers else _examined(column, groups)
            if isinstance(found, str):
                ignored[str(name)] = found
            elif isinstance(found, Field):
                decided[name] = replace(found, name=name)
            elif found.codes is None:
                decided[name] = _number_field(name, found, hints.given or ".", hints)
            else:
                text[name] = found
        mark = hints.given or numerals.mark_of_table(text.values()) or hints.usual
        decided |= {name: _number_field(name, found, mark, hints) for name, found in text.items()}
        ids = [name for name in names if ignored.get(str(name)) == RECURRING_ID]
        person = max(ids, key=identifiers.names_a_person, default=None)
        return cls(
            [decided[name] for name in names if name in decided], ignored, person, list(numbers)
        )

    def read(self, table: Table) -> Iterator[Floats | Levels]:
        """Each field's values: numbers, days since 1970, or categories."""
        if isinstance(table, pd.DataFrame) and (
            absent := [each.name for each in self.fields if each.name not in table]
        ):
            raise ValueError(f"The model needs the columns {absent}, which the table lacks.")
        hints = Hints.of(table)
        numbered = (
            each for each in self.fields if each.kind == "number" and _has_text(table, each)
        )
        text = {each.name: Numerals.of(column_of(table, each.name)) for each in numbered}
        # Format 1 has no mark of its own, and follows the file.
        shown: dict[str | None, str | None] = {None: hints.usual}
        for mark in ".,":
            alike = (x.name for x in self.fields if x.name in text and x.form.decimal == mark)
            shown[mark] = numerals.mark_of_table(text[name] for name in alike)
        for each in self.fields:
            if each.kind == "number":
                found = text.pop(each.name, None) or Numerals.of(column_of(table, each.name))
                percent = each.name in hints.percents
                yield each.form.read(found, hints.given, shown[each.form.decimal], percent)
            elif each.kind == "date":
                yield each.form.read(Dates.of(column_of(table, each.name)))
            else:
                yield spellings.keys(column_of(table, each.name), _KEYS[each.kind])

    def numbers(self, table: Table, name: Any) -> Floats:
        """One of the columns of numbers."""
        (values,) = Schema([each for each in self.fields if each.name == name]).read(table)
        assert isinstance(values, np.ndarray)
        return values

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        def rebuilt(name: Any, kind: str, form: Any) -> Field:
            if kind in _KEYS:
                return Field(name, kind)
            return Field(name, kind, {"number": NumberFormat, "date": DateFormat}[kind](**form))

        return cls(**{**stored, "fields": [rebuilt(**each) for each in stored["fields"]]})


def column_names(table: Table) -> list[Any]:
    return list(table.columns if isinstance(table, pd.DataFrame) else range(table.shape[1]))


def column_of(table: Table, name: Any) -> pd.Series:
    if isinstance(table, pd.DataFrame):
        return table[name]
    values = table[:, [name]].toarray()[:, 0] if sparse.issparse(table) else table[:, name]
    return pd.Series(values, name=name, copy=False)


def is_padded(found: Numerals) -> bool:
    """Whole numbers with leading zeros, or with a telephone's plus, are codes."""
    if found.codes is None or (found.under["."] > np.floor(found.under["."])).any():
        return False
    return bool(matching(spellings.as_text(found.cells), r"\s*(?:0\d+|\+\d[\d ]{7,})\s*").any())


def _has_text(table: Table, each: Field) -> bool:
    dtype = table[each.name].dtype if isinstance(table, pd.DataFrame) else table.dtype
    return dtype.kind not in "iufbm"


def _number_field(name: Any, found: Numerals, mark: str | None, hints: Hints) -> Field:
    form = NumberFormat.learn(found, mark, name in hints.percents)
    return Field(name, "number", form)


def _examined(column: pd.Series, groups: Categories | None) -> Field | Numerals | str:
    """The column's field, or its numbers, or the reason to leave it out."""
    if column.dtype.kind in "iufm":
        return _unless_id(Numerals.of(column), groups)
    if column.dtype.kind == "M":
        return Field("", "date", DateFormat.learn(Dates.of(column)))
    codes, cells = spellings.distinct(column)
    named = identifiers.is_named_as_id(column.name)
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if matching(spellings.as_text(cells[:1000]), r"(?s).*\d.*").any():
        if dates.look_like_dates(cells):
            return Field("", "date", DateFormat.learn(Dates.of(column)))
        if not declared:
            found = Numerals.of(column)
            if not (strays := _strays(found)).any():
                if not is_padded(found):
                    return _unless_id(found, groups)
            elif not named and _are_codes_among_numbers(found, strays):
                return Field("", "category")
    # First by the cells as they are, which is far quicker for a million ids.
    if named and identifiers.recurs_as_id(column.name, codes, groups):
        return RECURRING_ID
    if identifiers.is_free_text(len(cells), int(np.sum(codes >= 0))):
        return "an identifier or free text"
    codes, keys = spellings.keys(column)
    if spellings.are_truths(keys):
        return Field("", "truth")
    codes = np.where(np.array([key in spellings.MISSING for key in keys])[codes], -1, codes)
    if identifiers.recurs_as_id(column.name, codes, groups):
        return RECURRING_ID
    if identifiers.is_free_text(len(keys) - 1, int(np.sum(codes >= 0))):
        return "an identifier or free text"
    return Field("", "category")


def _unless_id(found: Numerals, groups: Categories | None) -> Field | Numerals | str:
    values = found.in_rows(found.under["."])
    known = values[np.isfinite(values)]
    if len(known) == 0 or (known != np.rint(known)).any() or found.with_unit(".+").any():
        return found
    if identifiers.is_named_as_postcode(found.name):
        return Field("", "category")
    if identifiers.is_named_as_id(found.name) or (groups and identifiers.may_number_people(known)):
        # By the cells where there are any, since a float cannot tell long ids apart.
        codes = pd.factorize(values)[0] if found.codes is None else found.codes
        if identifiers.recurs_as_id(found.name, np.where(np.isnan(values), -1, codes), groups):
            return RECURRING_ID
    return "an identifier" if identifiers.is_row_number(found.name, known) else found


def _strays(found: Numerals) -> np.ndarray:
    """A word after a number is its unit only if many different numbers all have it."""
    worded = found.with_unit(r"[\p{L}°/]+") & ~found.with_unit(f"{numerals.DURATION}|chf")
    if worded.any() and found.units is not None:
        alike = len(found.units[~found.empty & ~found.strays].unique()) == 1
        if alike and worded.sum() > _FEW_VALUES:
            return found.strays
    return found.strays | worded


def _are_codes_among_numbers(found: Numerals, strays: np.ndarray) -> bool:
    """Such as V57 among diagnoses. A slip among quantities is an error, which names it."""
    numbers = ~strays & ~found.empty
    rows = np.bincount(found.codes + 1, minlength=len(strays) + 1)[1:]  # type: ignore[operator]
    rare = rows[strays].sum() < 0.1 * rows[~found.empty].sum()
    if numbers.sum() <= _FEW_VALUES or not (rare or 10 * strays.sum() < numbers.sum()):
        return False
    coded = strays & matching(spellings.lowered(spellings.as_text(found.cells)), _CODE)
    if rows[coded].sum() > max(1, rows[strays & ~coded].sum()) or is_padded(found):
        return True
    remedy = " Mend the cell, or if these are codes, name the column as categorical."
    raise numerals.not_a_number(found, strays, remedy)
