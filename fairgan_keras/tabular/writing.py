"""A table as CSV, Excel or Parquet, by the file's name. Text stays text in each."""

import datetime
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairgan_keras.storage import replacing
from fairgan_keras.tabular.files import PARQUET
from fairgan_keras.tabular.text_files import COMPRESSIONS

_UNWRITTEN = (
    ".xls",
    ".xlsm",
    ".xlsb",
    ".ods",
    ".json",
    ".jsonl",
    ".html",
    ".feather",
    ".zip",
    ".xz",
)
_FORMULA = r"^\s*[-+=@]\s*\S"
# A spreadsheet takes these for a number or for text: an amount, a telephone number, or dashes.
_HARMLESS = r"^\s*(?:[-+] ?\p{Sc}?[\d.,' \x{a0}\x{202f}]+(?:[eE][-+]?\d+)? ?[%\p{Sc}]?|-+)\s*$"
_EXCEL_ROWS, _EXCEL_CELL = 1_048_576, 32_767


def check_format(path: Path) -> str:
    """Return "parquet", "xlsx" or, for any other name, "csv". Ask before long work."""
    suffix = path.suffix.lower()
    inner = Path(path.stem).suffix.lower() if suffix in COMPRESSIONS else ""
    if suffix in _UNWRITTEN or inner in (*_UNWRITTEN, *PARQUET, ".xlsx"):
        raise ValueError(f"{path} names a format that is not written: use .csv, .xlsx or .parquet.")
    return "parquet" if suffix in PARQUET else "xlsx" if suffix == ".xlsx" else "csv"


def write_table(path: Path, table: pd.DataFrame | Mapping[str, pd.DataFrame]) -> None:
    """A workbook also takes several tables, by their sheets' names."""
    if isinstance(table, pd.DataFrame):
        write_chunks(path, [table])
    elif check_format(path) != "xlsx":
        raise ValueError(f"{path} can hold one table only: name it .xlsx.")
    else:
        with replacing(path) as draft:
            _write_workbook(draft, {name: [each] for name, each in table.items()})


def write_chunks(
    path: Path, chunks: Iterable[pd.DataFrame], decimal: str = ".", keep_formulas: bool = False
) -> int:
    """Return how many of a CSV's cells got an apostrophe, so that a spreadsheet will not run them.

    A CSV whose `decimal` mark is the comma has semicolons between its cells.
    """
    kind = check_format(path)
    with replacing(path) as draft:
        if kind == "csv":
            return _write_csv(draft, chunks, decimal, keep_formulas)
        if kind == "xlsx":
            _write_workbook(draft, {"Sheet1": chunks})
        else:
            _write_parquet(draft, chunks)
    return 0


def _write_csv(
    path: Path, chunks: Iterable[pd.DataFrame], decimal: str, keep_formulas: bool
) -> int:
    tabbed = ".tsv" in [suffix.lower() for suffix in path.suffixes[-2:]]
    separator, defused = "\t" if tabbed else ";" if decimal == "," else ",", 0
    with (
        path.open("wb") as file,
        pa.output_stream(file, COMPRESSIONS.get(path.suffix.lower())) as out,
    ):
        for chunk in _with_header(chunks):
            columns = []
            for _, column in chunk.items():
                cells = as_text(column, decimal)
                if not keep_formulas and column.dtype.kind not in "iufb":
                    cells, count = _defused(cells)
                    defused += count
                columns.append(_quoted(cells, separator, alone=chunk.shape[1] == 1))
            columns[-1] = _joined(columns[-1], _large(""), _large("\n"))
            out.write(_characters(_joined(*columns, _large(separator))))
    return defused


def _with_header(chunks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    for place, chunk in enumerate(chunks):
        if place == 0:
            yield pd.DataFrame([list(map(str, chunk.columns))], dtype="string")
        if len(chunk):
            yield chunk


def as_text(column: pd.Series, decimal: str) -> pa.Array:
    """The cells as a CSV holds them."""
    exact = isinstance(column.dtype, pd.ArrowDtype) and pa.types.is_decimal(
        column.dtype.pyarrow_dtype
    )
    is_number = exact or column.dtype.kind in "iuf"
    if column.dtype == object:
        column = column.map(str, na_action="ignore")
    cells = pa.array(column if is_number else column.astype("string"), from_pandas=True)
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    cells = cells.cast(pa.large_string()).fill_null("")
    return pc.replace_substring(cells, ".", ",") if is_number and decimal == "," else cells


def _large(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def _joined(*parts: Any) -> pa.Array:
    """The last of the parts goes between the others."""
    return pc.binary_join_element_wise(*parts)


def _characters(cells: pa.Array) -> pa.Buffer:
    """All the cells end to end, which Arrow holds so anyway."""
    _, offsets, data = cells.buffers()
    start, stop = np.frombuffer(offsets, np.int64)[[cells.offset, cells.offset + len(cells)]]
    return data[start:stop] if stop > start else pa.py_buffer(b"")


def _defused(cells: pa.Array) -> tuple[pa.Array, int]:
    # Most columns have no cell that starts with such a sign, and this look is ten times quicker.
    offsets = np.frombuffer(cells.buffers()[1], np.int64)[cells.offset :][: len(cells) + 1]
    starts = (offsets[:-1] - offsets[0])[np.diff(offsets) > 0]
    firsts = np.bincount(np.frombuffer(_characters(cells), np.uint8)[starts], minlength=256)
    if not firsts[list(b"-+=@ \t\r\n\f")].any():
        return cells, 0
    runs = pc.match_substring_regex(cells, _FORMULA)
    runs = pc.and_not(runs, pc.match_substring_regex(pc.if_else(runs, cells, ""), _HARMLESS))
    return pc.if_else(runs, _joined(_large("'"), cells, _large("")), cells), runs.true_count


def _quoted(cells: pa.Array, separator: str, alone: bool) -> pa.Array:
    text = _characters(cells).to_pybytes()
    # Also at the other separators, at which a spreadsheet of another country would cut a cell.
    marks = f'"\r\n;\t{separator}' + "," * (separator != ";")
    if not alone and not any(mark.encode() in text for mark in f"{marks},"):
        return cells
    inside = pc.replace_substring(cells, '"', '""')
    needed = pc.match_substring_regex(cells, f"[{marks}]" + r"|,\s*[-+=@]" + "|^$" * alone)
    return pc.if_else(needed, _joined(_large('"'), _large('"'), inside), cells)


def _write_parquet(path: Path, chunks: Iterable[pd.DataFrame]) -> None:
    import pyarrow.parquet

    tables = (_as_arrow(chunk) for chunk in chunks)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))


def _as_arrow(chunk: pd.DataFrame) -> pa.Table:
    """With types that any later chunk fits."""
    table = pa.table(
        {str(name): pa.array(column, from_pandas=True) for name, column in chunk.items()}
    )
    kinds = [
        pa.dictionary(pa.int32(), kind.value_type)
        if pa.types.is_dictionary(kind)
        else pa.large_string()
        if pa.types.is_null(kind)
        else kind
        for kind in table.schema.types
    ]
    return table.cast(pa.schema(zip(table.column_names, kinds, strict=True)))


def _write_workbook(path: Path, sheets: Mapping[str, Iterable[pd.DataFrame]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def cell(value: Any) -> Any:
        value = _for_excel(value)
        if not isinstance(value, str) or not value.startswith(("=", "#")):
            return value
        text = WriteOnlyCell(sheet, value)
        text.data_type = "s"
        return text

    book = Workbook(write_only=True)
    try:
        for name, chunks in sheets.items():
            sheet, rows = book.create_sheet(re.sub(r"[][\\*?:/]", " ", name)[:31]), 0
            sheet.freeze_panes = "A2"
            parts = _with_header(chunks)
            first = list(islice(parts, 2))
            for place, width in enumerate(_widths(first), 1):
                sheet.column_dimensions[get_column_letter(place)].width = width
            for chunk in chain(first, parts):
                if (rows := rows + len(chunk)) > _EXCEL_ROWS:
                    raise ValueError(f"A sheet holds {_EXCEL_ROWS:,} rows. Write CSV or Parquet.")
                for row in chunk.astype(object).where(chunk.notna(), None).to_numpy().tolist():
                    sheet.append(list(map(cell, row)))
    finally:
        # This also removes the sheets' temporary files.
        book.save(path)


def _widths(chunks: list[pd.DataFrame]) -> list[int]:
    """Room for each column's header and first cells, so that Excel cuts none of them off."""
    cells = np.vstack([chunk[:100].to_numpy(object) for chunk in chunks])
    return [min(max(len(str(cell)) for cell in column), 60) + 2 for column in cells.T]


def _for_excel(value: Any) -> Any:
    """As text, whatever Excel would round, shift or refuse."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or (isinstance(value, int) and abs(value) < 10**15):
        return value
    if isinstance(value, float) and np.isfinite(value):
        return value
    if (
        isinstance(value, datetime.date)
        and not getattr(value, "tzinfo", None)
        and value.year > 1900
    ):
        return value
    text = re.sub(
        r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", lambda x: f"_x{ord(x[0]):04X}_", str(value)
    )
    if len(text) > _EXCEL_CELL:
        raise ValueError(f"An Excel cell holds {_EXCEL_CELL:,} characters. Write CSV or Parquet.")
    return text or None
