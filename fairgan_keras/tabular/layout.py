"""A table's separator and header, as its first lines show them."""

import csv
from collections import Counter
from itertools import islice
from typing import Any

import pandas as pd

from fairgan_keras.tabular.numerals import Numerals

SEPARATORS = ",;\t| "
SAMPLE_ROWS = 200
Rows = list[list[str]]


def separator_of(lines: list[str]) -> str:
    """The one that best cuts the lines into rows of one length. Spaces are the last resort."""

    def regularity(separator: str) -> tuple[Any, ...]:
        rows = [row for row in first_rows(lines, separator)[0] if "".join(row).strip(SEPARATORS)]
        if not rows or (width := _usual_width(rows)) < 2:
            return (0,)
        share = sum(len(row) == width for row in rows) / len(rows)
        return share > 0.5, separator != " ", share, width

    return max(SEPARATORS, key=regularity)


def first_rows(lines: list[str], separator: str) -> tuple[Rows, list[int]]:
    """Also how many lines come before each row, and before the next: a cell may span several."""
    reader, rows, starts = csv.reader(lines, delimiter=separator), [], [0]
    for row in islice(reader, SAMPLE_ROWS):
        rows.append(row)
        starts.append(reader.line_num)
    return rows, starts


def top_row(rows: Rows, is_header: bool) -> int | None:
    """The table's first row, under any titles, or `None` if all are empty."""
    filled = {place: sum(bool(cell.strip()) for cell in row) for place, row in enumerate(rows)}
    if not any(filled.values()):
        return None
    width = _usual_width([rows[place] for place, count in filled.items() if count])
    filled = {
        place: count for place, count in filled.items() if count and len(rows[place]) == width
    }
    # A spreadsheet pads a title to the full width. A header may leave a few columns unnamed.
    fullest = max(filled.values())
    enough = min(fullest, max(3, 0.7 * fullest)) if is_header else 1
    return next(
        place for place, count in filled.items() if count >= enough - (not rows[place][0].strip())
    )


def looks_like_data(first: list[str], rest: Rows) -> bool:
    """Names can be numbers, such as years. But those do not recur in their own columns."""
    cells = pd.Series(first).drop_duplicates()
    numbers = len(cells) - Numerals.of(cells).strays.sum()
    pairs = (pair for row in rest if row != first for pair in zip(first, row, strict=False))
    return numbers > 0.2 * len(first) and any(name == cell != "" for name, cell in pairs)


def _usual_width(rows: Rows) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))
