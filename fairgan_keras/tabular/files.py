"""CSV, Excel and Parquet files as people save them. A CSV's cells are kept as the text they are."""

import csv
import io
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fairgan_keras import validation
from fairgan_keras.tabular import layout
from fairgan_keras.tabular.layout import SAMPLE_ROWS, SEPARATORS
from fairgan_keras.tabular.numerals import NumberFormat, Numerals, mark_of_table
from fairgan_keras.tabular.schema import is_padded

MAX_COLUMNS = 8192
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_BYTES = 2**21
_MOST_EXCEL_BYTES = 2 * 1024**3


@dataclass
class TableFile:
    """`decimal` and `sheet` settle what the file leaves open. Unnamed columns are 1, 2, 3, …"""

    path: Path
    header: bool = True
    decimal: str | None = None
    sheet: str | None = None
    encoding: str = field(default="", init=False)

    def read(self) -> pd.DataFrame:
        chunks, rows = [], 0
        for chunk in self.chunks():
            chunks.append(chunk)
            if (rows := rows + len(chunk)) > validation.MAX_ROWS:
                raise ValueError(f"{self.path} has over {validation.MAX_ROWS:,} rows, the limit.")
        return pd.concat(chunks, ignore_index=True)

    def chunks(self) -> Iterator[pd.DataFrame]:
        """The rows that are not empty, in order, a few megabytes at a time."""
        readers = {".parquet": self._parquet, ".pq": self._parquet}
        readers |= dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), self._excel)
        self._first: pd.DataFrame | None = None
        try:
            for chunk in readers.get(self.path.suffix.lower(), self._text)():
                if len(chunk):
                    self._first = chunk[:5000] if self._first is None else self._first
                    yield chunk
        except (pa.ArrowException, UnicodeError, csv.Error, zipfile.BadZipFile) as error:
            # Arrow's word for a row that is longer than its block.
            endless = "a row runs on for megabytes. Look for a quote that is not closed."
            reason = endless if "straddling" in str(error) else error
            raise ValueError(f"{self.path} cannot be read: {reason}") from None
        if self._first is None:
            raise ValueError(f"{self.path} has no rows.")

    def numbers(self, column: pd.Series) -> pd.Series:
        """A column of this file as numbers. Other columns settle whether 1,234 is about one."""
        found = Numerals.of(column)
        form = NumberFormat(decimal=None)
        shown = self._decimal_in_use if found.ambiguous.any() else "."
        return pd.Series(form.read(found, self.decimal, shown), column.index, name=column.name)

    def typed(self, column: pd.Series) -> pd.Series:
        """As numbers if it holds nothing else, and otherwise as it is."""
        if column.dtype.kind not in "OU":
            return column
        found = Numerals.of(column)
        return column if found.strays.any() or is_padded(found) else self.numbers(column)

    @cached_property
    def _decimal_in_use(self) -> str | None:
        assert self._first is not None
        return mark_of_table(Numerals.of(x) for _, x in self._first.items()) or self._usual_decimal

    def _text(self) -> Iterator[pd.DataFrame]:
        with pa.input_stream(self.path) as stream:
            sample = stream.read(_SAMPLE_BYTES)
        # Not cut in the middle of a character.
        sample = sample[: sample.rfind(b"\n")] if len(sample) == _SAMPLE_BYTES else sample
        fits = charset_normalizer.from_bytes(
            sample, threshold=1.0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
        )
        guess = min(fits, key=lambda fit: _ENCODINGS.index(fit.encoding), default=None)
        if guess is None or "\0" in str(guess):
            raise ValueError(f"{self.path} is not text in UTF-8, UTF-16 or Windows-1252.")
        self.encoding = guess.encoding
        lines = list(islice(io.StringIO(str(guess), newline=""), 5 * SAMPLE_ROWS))
        separator = layout.separator_of(lines)
        # Semicolons are the custom where 1.234 is over a thousand.
        self._usual_decimal = None if separator == ";" else "usual"
        rows, lines_before = layout.first_rows(lines, separator)
        start, names = self._heading(rows)

        def on_odd_row(row: Any) -> str:
            return "error" if row.text.strip(f'{SEPARATORS}"') else "skip"

        places = [str(place) for place in range(len(names))]
        reader = pyarrow.csv.open_csv(
            self.path,
            pyarrow.csv.ReadOptions(
                column_names=places,
                skip_rows=lines_before[start],
                encoding=guess.encoding,
                block_size=4 * _SAMPLE_BYTES,
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=on_odd_row
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, pa.string())),
        )
        for batch in reader:
            yield _without_empty_rows(batch.to_pandas().set_axis(names, axis=1))

    def _excel(self) -> Iterator[pd.DataFrame]:
        if self.path.suffix.lower() in (".xls", ".ods"):
            raise ValueError(
                f"{self.path} is in a format that is not read. Save it as .xlsx or CSV."
            )
        with zipfile.ZipFile(self.path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_EXCEL_BYTES:
                raise ValueError(f"{self.path} unpacks to over 2 GiB. Save it as CSV or Parquet.")
        wanted = None if self.sheet is None else [self.sheet]
        sheets = pd.read_excel(self.path, wanted, header=None, dtype=object, na_filter=False)
        sheets = {name: cells for name, cells in sheets.items() if not cells.empty}
        if len(sheets) > 1:
            raise ValueError(f"{self.path} has the sheets {list(sheets)}: choose one with --sheet.")
        self._usual_decimal = "usual"
        for cells in sheets.values():
            cells = cells.map(str)
            start, names = self._heading(cells[:SAMPLE_ROWS].to_numpy().tolist())
            yield _without_empty_rows(cells[start:].set_axis(names, axis=1))

    def _parquet(self) -> Iterator[pd.DataFrame]:
        import pyarrow.parquet

        self._usual_decimal = "usual"
        for batch in pyarrow.parquet.ParquetFile(self.path).iter_batches(50_000):
            chunk = batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
            yield chunk.set_axis(self._names(list(chunk)), axis=1)

    def _heading(self, rows: list[list[str]]) -> tuple[int, list[str]]:
        """Where the data starts, under any titles and the header, and the columns' names."""
        if (top := layout.top_row(rows, self.header)) is None:
            raise ValueError(f"{self.path} is empty.")
        if not self.header:
            return top, self._names([str(place + 1) for place in range(len(rows[top]))])
        if layout.looks_like_data(rows[top], rows[top + 1 :]):
            raise ValueError(
                f"{self.path} seems to have no header: its first row starts {rows[top][:3]}. "
                "With --no-header its columns are named 1, 2, 3 and so on."
            )
        return top + 1, self._names(rows[top])

    def _names(self, cells: list[str]) -> list[str]:
        if len(cells) > MAX_COLUMNS:
            raise ValueError(
                f"{self.path} has {len(cells):,} columns; the limit is {MAX_COLUMNS:,}."
            )
        names = [cell.strip() or f"Unnamed: {place}" for place, cell in enumerate(cells)]
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{self.path} has {count} columns named {name!r}. Rename them.")
        return names


def find_column(table: pd.DataFrame, name: str) -> str:
    """The table's own spelling of a column's name."""
    alike = [own for own in table.columns if own.casefold().split() == name.casefold().split()]
    name = alike[0] if len(alike) == 1 else name
    validation.check_columns([name], list(table.columns))
    return name


def _without_empty_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Nor with copies of the header, as in files that were joined end to end."""
    for unwanted in (dict.fromkeys(table, ""), {name: name for name in table}):
        rows = table
        for name, cell in unwanted.items():
            rows = rows[rows[name].str.strip() == cell] if len(rows) else rows
        table = table.drop(rows.index)
    return table
