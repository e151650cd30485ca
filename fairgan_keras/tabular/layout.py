"""Where a table lies in what people save: its separator, its header, and rows about nobody."""

import csv
import re
from collections import Counter
from collections.abc import Container, Iterable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgan_keras.tabular import spellings
from fairgan_keras.tabular.numerals import Numerals
from fairgan_keras.tabular.schema import MAX_COLUMNS

SEPARATORS = ",;\t| "
SAMPLE_ROWS = 200
Rows = list[list[str]]
_TOTAL = (
    r"(?i)\s*(?:(?:\S+ ){0,2}(?:sub-?)?totals?|total \S+|sum|summe|gesamt(?:summe|ergebnis)?|"
    r"totale|totaal|average|mean)\s*:?\s*"
)
_UNIT = r"\(.*\)|\[.*\]|[-–—=%$€£#:]+"


def separator_of(lines: list[str]) -> str:
    """The one that best cuts the lines into rows of one length. Spaces are the last resort."""

    def regularity(separator: str) -> tuple[Any, ...]:
        rows = [row for row in first_rows(lines, separator)[0] if "".join(row).strip(SEPARATORS)]
        if not rows or (width := _usual_width(rows)) < 2:
            return (0,)
        share = sum(abs(len(row) - width) <= (len(row) > 1) for row in rows) / len(rows)
        exact = sum(len(row) == width for row in rows) / len(rows)
        return share > 0.5, separator != " ", exact, width

    return max(SEPARATORS, key=regularity)


def first_rows(lines: list[str], separator: str) -> tuple[Rows, list[int]]:
    """Also how many lines come before each row, and before the next: a cell may span several."""
    reader, rows, starts = csv.reader(lines, delimiter=separator), [], [0]
    for row in islice(reader, SAMPLE_ROWS):
        rows.append(row)
        starts.append(reader.line_num)
    return rows, starts


def heading(rows: Rows, has_header: bool, notes: list[str]) -> tuple[int, list[str]]:
    """Where the data starts, under any titles and the header, and a name for each of its cells."""
    start, names = _heading(rows, has_header)
    if titles := [row for row in rows[: start - has_header] if "".join(row).strip()]:
        notes.append(
            f"{len(titles)} row(s) above the table were left out, from {_shown(titles[0])}."
        )
    return start, names


def _heading(rows: Rows, has_header: bool) -> tuple[int, list[str]]:
    if (top := _top_row(rows, has_header)) is None:
        raise ValueError("is empty.")
    first, rest = rows[top], [row for row in rows[top + 1 :] if len(row) == len(rows[top])]
    if not has_header:
        return top, checked_names([str(place + 1) for place in range(len(first))])
    above = rows[top - 1] if top else []
    if (
        len(above) != len(first)
        and sum(map(bool, above)) > 1
        and _is_data_under(first, rest, above)
    ):
        return top, checked_names(_fitted_header(above, [first, *rest]))
    if _looks_like_data(first, rest):
        raise ValueError(
            f"seems to have no header: its first row starts {first[:3]}. "
            "With --no-header its columns are named 1, 2, 3 and so on."
        )
    return top + 1, checked_names(first)


def checked_names(cells: list[str]) -> list[str]:
    if len(cells) > MAX_COLUMNS:
        raise ValueError(f"has {len(cells):,} columns; the limit is {MAX_COLUMNS:,}.")
    names = [cell.strip() or f"Unnamed: {place}" for place, cell in enumerate(cells)]
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise ValueError(f"has {count} columns named {name!r}. Rename them.")
    return names


def rows_of_people(
    table: pd.DataFrame, is_first: bool, notes: list[str], known: Container[str]
) -> pd.DataFrame:
    """Without empty rows, copies of the header, units and totals. `notes` gets the last two.

    `known` are the keys of categories, which mark a person's row whatever they say.
    """
    empty, copies, labels = _openings(table)
    table = _without(table, empty | copies)
    last = table.index[-1] if len(table) > 1 else None
    labels = labels[labels.index.isin(table.index)]
    if is_first and len(table) > 1 and _holds_units(table[:SAMPLE_ROWS], known):
        notes.append(f"The row {_shown(table.iloc[0])} holds units, and was left out.")
        table, labels = table[1:], labels.drop(table.index[0], errors="ignore")
    # So many different labels are free text.
    for label, alike in labels.groupby(labels) if labels.nunique() <= 1000 else ():
        # A label that people's rows also have is a category, such as a total loss.
        rows = table.loc[alike.index]
        if spellings.key(label) not in known and _are_totals(rows, last):
            more = f" So were {len(rows) - 1:,} more like it." * (len(rows) > 1)
            notes.append(f"The row {_shown(rows.iloc[0])} holds totals, and was left out.{more}")
            table = table.drop(rows.index)
    return table


def _top_row(rows: Rows, is_header: bool) -> int | None:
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


def _usual_width(rows: Rows) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))


def _share_of_numbers(row: list[str]) -> float:
    found = Numerals.of(pd.Series(row))
    return np.sum(~found.strays & ~found.empty) / len(row)


def _repeats_a_cell(first: list[str], rest: Rows) -> bool:
    pairs = (pair for row in rest if row != first for pair in zip(first, row, strict=True))
    return any(name == cell != "" for name, cell in pairs)


def _is_data_under(first: list[str], rest: Rows, above: list[str]) -> bool:
    """Whether `first` is more like the data than the row `above` it, which is then the header."""
    if _repeats_a_cell(first, rest):
        return True
    years = sum(bool(re.fullmatch(r"\s*(19|20)\d\d\s*", cell)) for cell in first)
    return years < 2 and _share_of_numbers(first) > 0.2 and _share_of_numbers(above) == 0


def _looks_like_data(first: list[str], rest: Rows) -> bool:
    """Names can be numbers, such as years. But those do not recur in their own columns."""
    # As `predict` names the columns of a table that had no header.
    numbered = first[:2] == ["1", "2"] and "prediction" in first
    return not numbered and _repeats_a_cell(first, rest) and _share_of_numbers(first) > 0.2


def _fitted_header(header: list[str], rows: Rows) -> list[str]:
    """A header of another length than the rows: by separators at the end, or by R's row names."""
    width = len(rows[0])
    if not any(cell.strip() for row in (header, *rows) for cell in row[min(width, len(header)) :]):
        return (header + [""] * width)[:width]
    if len(header) == width - 1 and len({row[0] for row in rows}) == len(rows):
        return ["", *header]
    raise ValueError(f"has {len(header)} names in its header, but {width} cells in its rows.")


def _without(table: pd.DataFrame, unwanted: NDArray[np.bool_]) -> pd.DataFrame:
    return table[~unwanted] if unwanted.any() else table


def _openings(table: pd.DataFrame) -> tuple[NDArray[np.bool_], NDArray[np.bool_], pd.Series]:
    """The empty rows, the copies of the header, and each first filled cell that says "Total"."""
    empty, copies = np.ones(len(table), bool), np.ones(len(table), bool)
    labels = [pd.Series([], dtype=object)]
    for name, column in table.items():
        if len(rows := np.flatnonzero(empty | copies)) == 0:
            break
        codes, cells = pd.factorize(column if len(rows) == len(column) else column.iloc[rows])
        cells = cells.str.strip()
        total = spellings.matching(spellings.as_text(cells), _TOTAL)[codes] & empty[rows]
        labels.append(column.iloc[rows[total]].astype(object))
        empty[rows] &= (cells == "")[codes]
        unnamed = name.startswith("Unnamed: ")
        copies[rows] &= (cells.str.lstrip("\ufeff") == ("" if unnamed else name))[codes]
    return empty, copies, pd.concat(labels)


def _holds_units(sample: pd.DataFrame, known: Container[str]) -> bool:
    """The first row has brackets or dashes alone, or words where the others have numbers."""
    filled = {name: cell.strip() for name, cell in sample.iloc[0].items() if cell.strip()}
    cells = pd.Series(filled, dtype="string")
    own, plain = Numerals.of(cells), ~cells.str.fullmatch(_UNIT)
    if (~own.strays & ~own.empty).any() or (plain & cells.str.match(r"\w?\d")).any():
        return False
    rest = sample[1:]
    for name, cell in cells[cells.str.contains(r"\w")].items():
        if spellings.key(cell) in known or (rest[name].str.strip() == cell).any():
            return False
    if not plain.any():
        return True
    below = (Numerals.of(rest[name]) for name in cells.index[own.in_rows(own.strays, False)])
    return any(not found.strays.any() and not found.empty.all() for found in below)


def _are_totals(rows: pd.DataFrame, last: Any) -> bool:
    """Each has numbers and no word but its label, and leaves a cell empty or ends the table."""
    if len(rows) > SAMPLE_ROWS:
        return False
    found = Numerals.of(pd.Series(rows.to_numpy().ravel()))
    words, gaps = (
        found.in_rows(cells, False).reshape(rows.shape).sum(axis=1)
        for cells in (found.strays, found.empty)
    )
    numbers = rows.shape[1] - words - gaps
    return bool(((words == 1) & (numbers > 0) & ((gaps > 0) | (rows.index == last))).all())


def _shown(row: Iterable[str]) -> str:
    return f"“{', '.join(cell.strip() for cell in row if cell.strip())[:60]}”"
