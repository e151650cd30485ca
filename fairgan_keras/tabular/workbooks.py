"""An Excel sheet's cells, as Excel shows them."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Container
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fairgan_keras.tabular import layout
from fairgan_keras.tabular.layout import SAMPLE_ROWS

_MOST_BYTES, _MOST_CELLS = 2 * 1024**3, 100_000_000
_MERGED = re.compile(rb'mergeCell [^>]*ref="([A-Z]+\d+:[A-Z]+\d+)"')
_FORMULA = re.compile(
    rb"<(?:\w+:)?c ([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^<]*</(?:\w+:)?f>)"
    rb"\s*(?:<(?:\w+:)?v>([^<]*))?"
)
_TYPES: dict[tuple[type, ...], Any] = {
    (int,): pa.int64(),
    (float,): pa.float64(),
    (float, int): pa.float64(),
    (bool,): pa.bool_(),
    (datetime.datetime,): pa.timestamp("us"),
}


def read_sheet(
    path: Path, name: str | None, header: bool, notes: list[str], categories: Container[str]
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The table, and its columns of percentages. A column of one type keeps it; others are text.

    Errors complete a sentence that starts with the file's name.
    """
    rows, percents, merged = _cells(path, name)
    width = max(map(len, rows), default=0)
    if width * len(rows) > _MOST_CELLS:
        raise ValueError(f"has over {_MOST_CELLS:,} cells. Save it as CSV or Parquet.")
    grid = np.full((len(rows), width), None)
    for place, row in enumerate(rows):
        grid[place, : len(row)] = row
    # A title that is merged across the columns must not pass for the header.
    for left, top, _, bottom in merged:
        _fill(grid, left, top, left, bottom)
    start, names = layout.heading(
        [list(map(_text, row)) for row in grid[:SAMPLE_ROWS]], header, notes
    )
    for left, top, right, bottom in merged:
        if top > start:
            _fill(grid, left, top, right, bottom)
    values = pd.DataFrame(grid[start:], columns=names, dtype=object)
    text = layout.rows_of_people(values.map(_text).astype("string"), True, notes, categories)
    table = pd.DataFrame({name: _typed(values.loc[text.index, name], text[name]) for name in names})
    return table, tuple(names[place] for place in sorted(percents))


def _cells(path: Path, name: str | None) -> tuple[list[list[Any]], set[int], list[Any]]:
    import openpyxl
    from openpyxl.utils import range_boundaries

    with warnings.catch_warnings(), path.open("rb") as file:
        # About styles and drawings that it would not keep.
        warnings.filterwarnings("ignore", module="openpyxl")
        try:
            archive = zipfile.ZipFile(file)
            large = sum(member.file_size for member in archive.infolist()) > _MOST_BYTES
            book = None if large else openpyxl.load_workbook(file, read_only=True, data_only=True)
        except Exception:
            raise ValueError(
                "is no Excel workbook, or is damaged or locked. If it is text, name it .csv."
            ) from None
        if book is None:
            raise ValueError("unpacks to over 2 GiB. Save it as CSV or Parquet.")
        with closing(book):
            sheet, percents = _chosen(book.worksheets, name), set[int]()
            # openpyxl's quick reader tells neither merged cells nor which cells are formulas.
            source = archive.read(sheet._worksheet_path)
            _check_formulas(source, archive)
            merged = [range_boundaries(each.decode()) for each in _MERGED.findall(source)]
            rows = []
            for cells in sheet.iter_rows():
                rows.append(row := [_shown(cell, percents) for cell in cells])
                while row and row[-1] is None:
                    row.pop()
    while rows and not rows[-1]:
        rows.pop()
    return rows, percents, merged


def _chosen(sheets: list[Any], name: str | None) -> Any:
    """The named sheet, or else the only one that holds more than a few lines of notes."""
    for sheet in sheets:
        # Some programs state the size wrongly.
        sheet.reset_dimensions()
    if name is not None:
        for sheet in sheets:
            if sheet.title.casefold() == name.casefold():
                return sheet
        raise ValueError(f"has no sheet {name!r}, only {[sheet.title for sheet in sheets]}.")
    tables = sheets
    if len(sheets) > 1:
        shown = {sheet: _row_lengths(sheet) for sheet in sheets if sheet.sheet_state == "visible"}
        filled = [sheet for sheet, lengths in shown.items() if any(lengths)]
        tables = [sheet for sheet in filled if sum(n > 1 for n in shown[sheet]) > 1] or filled
    if len(tables) > 1:
        raise ValueError(f"has the sheets {[each.title for each in tables]}: choose with --sheet.")
    if not tables:
        raise ValueError("is empty.")
    return tables[0]


def _row_lengths(sheet: Any) -> list[int]:
    rows = sheet.iter_rows(max_row=SAMPLE_ROWS, values_only=True)
    return [sum(value is not None for value in row) for row in rows]


def _check_formulas(source: bytes, archive: zipfile.ZipFile) -> None:
    """A program that writes formulas leaves their values out, or at 0, for Excel to work out."""
    if not re.search(rb"[<:]f[ >]", source):
        return
    book = b"".join(archive.read(name) for name in archive.namelist() if name.endswith("book.xml"))
    formulas = _FORMULA.findall(source)
    unworked = b'fullCalcOnLoad="1"' in book and all(value == b"0" for _, value in formulas)
    for attributes, value in formulas:
        if unworked or not (value or b't="str"' in attributes):
            cell = b"".join(re.findall(rb'\br="(\w+)"', attributes)).decode()
            raise ValueError(
                f"has a formula with no stored value in cell {cell}. Open it in Excel and save it."
            )


def _shown(cell: Any, percents: set[int]) -> Any:
    value = cell.value
    if type(value) not in (int, float) or (form := cell.number_format) == "General":
        return value
    if "%" in re.sub(r'"[^"]*"|\\.', "", form):
        percents.add(cell.column - 1)
    # Such as 00000 for a ZIP code, or 000-00-0000.
    form = re.sub(r'["\\]', "", form)
    if re.fullmatch(r"0[0 -]*0", form) and value >= 0 and value == int(value):
        digits = list(str(int(value)).zfill(form.count("0")))
        rest = [digits.pop() if mark == "0" else mark for mark in reversed(form)]
        return "".join(digits + rest[::-1])
    return value


def _fill(grid: np.ndarray, left: int, top: int, right: int, bottom: int) -> None:
    if top <= len(grid) and left <= grid.shape[1]:
        grid[top - 1 : bottom, left - 1 : right] = grid[top - 1, left - 1]


def _text(value: Any) -> str:
    if isinstance(value, float):
        # 1.234 as text could be over a thousand.
        return re.sub(r"^-?[1-9]\d{0,2}\.\d{3}$", r"\g<0>0", str(value))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)


def _typed(values: pd.Series, text: pd.Series) -> pd.Series:
    kinds = sorted(set(map(type, values)) - {type(None)}, key=str)
    try:
        typed = pa.array(values.tolist(), _TYPES[tuple(kinds)])
    except KeyError, OverflowError, pa.ArrowInvalid:
        return text.reset_index(drop=True)
    keeps_gaps = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    return typed.to_pandas(types_mapper=keeps_gaps.get)
