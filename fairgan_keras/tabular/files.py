"""CSV, Excel and Parquet files as people save them."""

import csv
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from fairgan_keras import validation
from fairgan_keras.tabular import layout, workbooks
from fairgan_keras.tabular.numerals import NumberFormat, Numerals, mark_of_table
from fairgan_keras.tabular.schema import Hints, is_padded
from fairgan_keras.tabular.text_files import TextFile

PARQUET, EXCEL = (".parquet", ".pq"), (".xlsx", ".xlsm")
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_PARQUET_ROWS = 100_000
# Columns' names, or what picks them from a table that has the file's columns.
Wanted = Sequence[str] | Callable[[pd.DataFrame], Sequence[str]] | None


@dataclass
class TableFile:
    """`decimal`, `sheet` and `encoding` settle what the file leaves open.

    Without a header the columns are 1, 2, 3, … `notes` tells of rows that were left out.
    A row with one of a model's `categories`, such as "average", is never taken for a total.
    """

    path: Path
    header: bool = True
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    categories: Container[str] = field(default=(), init=False)
    notes: list[str] = field(default_factory=list, init=False)

    def read(self, columns: Wanted = None) -> pd.DataFrame:
        chunks, rows = [], 0
        for chunk in self.chunks(columns):
            chunks.append(chunk)
            if (rows := rows + len(chunk)) > validation.MAX_ROWS:
                raise ValueError(f"{self.path} has over {validation.MAX_ROWS:,} rows, the limit.")
        # Columns that are then left out may be the ones that show the decimal mark.
        hints = self._hints._replace(usual=self.shown_decimal or self._hints.usual)
        return hints.attach(pd.concat(chunks, ignore_index=True))

    def chunks(self, columns: Wanted = None) -> Iterator[pd.DataFrame]:
        """The people's rows, in order, a few megabytes at a time. A CSV's cells are text."""
        self._first: pd.DataFrame | None = None
        self._hints, self.notes = Hints(self.decimal, "usual"), []
        for chunk in self._named_errors(columns):
            if len(chunk):
                self._first = chunk[:2000] if self._first is None else self._first
                yield self._hints.attach(
                    chunk if columns is None else chunk[_picked(chunk, columns)]
                )
        if self._first is None:
            raise ValueError(f"{self.path} has no rows.")

    @property
    def is_parquet(self) -> bool:
        return self.path.suffix.lower() in PARQUET or self.path.is_dir()

    @cached_property
    def shown_decimal(self) -> str | None:
        """The decimal mark that the first rows' text shows."""
        assert self._first is not None
        text = (column for _, column in self._first.items() if isinstance(column.iloc[0], str))
        marked = (column for column in text if column.str.contains(r"\d[.,]\d").any())
        return mark_of_table(map(Numerals.of, marked))

    def numbers(self, column: pd.Series) -> pd.Series:
        """A column of this file as numbers. Other columns settle whether 1,234 is about one."""
        return self._numbers(Numerals.of(column), column)

    def typed(self, column: pd.Series) -> pd.Series:
        """As numbers if it holds nothing else, and otherwise as it is."""
        if column.dtype.kind not in "OU":
            return column
        found = Numerals.of(column)
        worded = found.with_unit(r"\p{L}+").any()
        return (
            column
            if found.strays.any() or worded or is_padded(found)
            else self._numbers(found, column)
        )

    def holds_percentages(self, column: pd.Series) -> bool:
        return column.name in self._hints.percents or bool(Numerals.of(column).with_unit("%").any())

    def _numbers(self, found: Numerals, column: pd.Series) -> pd.Series:
        usual = self.decimal or (self.shown_decimal if found.ambiguous.any() else ".")
        percent = column.name in self._hints.percents
        form = NumberFormat.learn(found, usual or self._hints.usual, percent)
        values = form.read(found, form.decimal, percent=percent)
        return pd.Series(values, column.index, name=column.name)

    def _named_errors(self, columns: Wanted) -> Iterator[pd.DataFrame]:
        suffix = self.path.suffix.lower()
        if suffix in (".xls", ".xlsb", ".ods", ".numbers", ".json", ".zip"):
            raise ValueError(
                f"{self.path} is in a format that is not read. Save it as .xlsx or CSV."
            )
        try:
            if self.is_parquet:
                yield from self._parquet(columns)
            else:
                yield from self._excel() if suffix in EXCEL else self._text()
        except (pa.ArrowException, csv.Error, zipfile.BadZipFile, zlib.error, SyntaxError) as error:
            raise ValueError(f"{self.path} cannot be read: {error}") from None
        except OSError as error:
            # Arrow's own, for a damaged file, do not name it.
            named = OSError(f"{self.path} cannot be read: {error}")
            raise (error if error.filename else named) from None
        except ValueError as error:
            raise ValueError(f"{self.path} {error}") from None

    def _text(self) -> Iterator[pd.DataFrame]:
        text = TextFile(self.path, self.header, self.encoding)
        for place, chunk in enumerate(text.chunks(self.notes)):
            if text.separator == ";":
                # Semicolons are the custom where 1.234 is over a thousand.
                self._hints = Hints(self.decimal, None)
            yield layout.rows_of_people(chunk, place == 0, self.notes, self.categories)
        if text.encoding == "cp1252" and self.encoding is None:
            self.notes.append(
                "It was read as Windows-1252. If letters look wrong, give --encoding."
            )

    def _excel(self) -> Iterator[pd.DataFrame]:
        table, percents = workbooks.read_sheet(
            self.path, self.sheet, self.header, self.notes, self.categories
        )
        self._hints = self._hints._replace(percents=percents)
        yield table

    def _parquet(self, wanted: Wanted) -> Iterator[pd.DataFrame]:
        import pyarrow.parquet

        first: list[str] = []
        for path in _parts(self.path) if self.path.is_dir() else [self.path]:
            file = pyarrow.parquet.ParquetFile(path, pre_buffer=False)
            stored = [x for x in file.schema_arrow.names if not _UNNAMED_INDEX.fullmatch(x)]
            partition = {x: y for x, y in _partition(path, self.path).items() if x not in stored}
            names = layout.checked_names([*stored, *partition])
            own = dict(zip(stored, names, strict=False))
            if set(names) != set(first := first or names):
                odd = sorted(set(names) ^ set(first))
                raise ValueError(f"has files with and without the columns {odd}, such as {path}.")
            if wanted is not None:
                try:
                    picked = _picked(pd.DataFrame(columns=names), wanted)
                except ValueError:
                    # The caller names the missing column.
                    picked = names
                stored = [x for x in stored if own[x] in picked] or stored[:1]
            for batch in file.iter_batches(_PARQUET_ROWS, columns=stored, use_threads=False):
                chunk = pd.DataFrame({own[x]: _as_pandas(batch[x]) for x in stored})
                chunk = chunk.assign(
                    **{x: pd.Series(y, chunk.index, "string") for x, y in partition.items()}
                )
                yield chunk[[name for name in first if name in chunk]]


def find_column(table: pd.DataFrame, name: str) -> str:
    """The table's own spelling of a column's name."""
    if name not in table:
        key = validation.label_key(name)
        alike = [own for own in table.columns if validation.label_key(own) == key]
        name = alike[0] if len(alike) == 1 else name
        validation.check_columns([name], list(table.columns))
    return name


def _picked(table: pd.DataFrame, wanted: Any) -> list[str]:
    names = wanted(table) if callable(wanted) else wanted
    return list(dict.fromkeys(find_column(table, name) for name in names))


def _parts(folder: Path) -> list[Path]:
    """The files that Spark, Dask or Arrow wrote, with part 2 before part 10."""
    parts = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in PARQUET
        and path.is_file()
        and not any(name.startswith((".", "_")) for name in path.relative_to(folder).parts)
    ]
    if not parts:
        raise ValueError("is a folder without Parquet files.")
    return sorted(parts, key=lambda path: re.sub(r"\d+", lambda x: x[0].zfill(20), str(path)))


def _partition(path: Path, folder: Path) -> dict[str, str | None]:
    """The columns in a path such as year=2024/state=NY/part-0.parquet."""
    pairs = (name.split("=", 1) for name in path.relative_to(folder).parts[:-1] if "=" in name)
    return {unquote(x): None if y == "__HIVE_DEFAULT_PARTITION__" else unquote(y) for x, y in pairs}


def _as_pandas(column: Any) -> pd.Series:
    kind = column.type
    if pa.types.is_nested(kind):
        cells = column.to_pylist()
        text = [
            None if x is None else json.dumps(x, default=str, ensure_ascii=False) for x in cells
        ]
        return pd.Series(text, dtype="string")
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_decimal(kind):
        # pandas' own types would round long ids once one is missing.
        return column.to_pandas(types_mapper=pd.ArrowDtype)
    return column.to_pandas()
