"""Tables of results: as CSV, as Markdown and in the terminal."""

from io import StringIO
from pathlib import Path

import pandas as pd
from filelock import FileLock
from rich.cells import cell_len, set_cell_size

from fairgan_keras.command_line import printable
from fairgan_keras.storage import cache_dir, write_text


def update_csv(path: Path, rows: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """Replace the file's rows that share a `key` with the new ones, and return the whole table."""
    cache_dir().mkdir(parents=True, exist_ok=True)
    with FileLock(cache_dir() / "results.lock"):
        if path.exists():
            rows = _merged(_read(path, key), rows, key)
        write_text(path, rows.to_csv(index=False, float_format="%.6g", lineterminator="\n"))
        return pd.read_csv(path)


def number(value: float, form: str, spread: float | None = None) -> str:
    """A figure, with its standard deviation in brackets if it has one."""
    if pd.isna(value):
        return "–"
    return f"{value:{form}}" + ("" if pd.isna(spread) else f" [{spread:{form}}]")


def markdown(table: pd.DataFrame) -> str:
    """`table` holds text, already formatted."""
    lines = [list(table.columns), ["---"] * table.shape[1], *table.to_numpy().tolist()]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def show(table: pd.DataFrame, title: str) -> None:
    print(rendered(table, title))


def rendered(table: pd.DataFrame, title: str) -> str:
    """A table of text, whose lines are never cut to fit the terminal."""
    rows = [list(map(printable, row)) for row in (table.columns, *table.to_numpy().tolist())]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    head, *body = ("  ".join(map(set_cell_size, row, widths, strict=True)) for row in rows)
    lines = [printable(title), head, "─" * cell_len(head), *body]
    return "".join(f"{line.rstrip()}\n" for line in lines)


def _read(path: Path, key: list[str]) -> pd.DataFrame:
    try:
        # As text, so that the rows that stay are written back exactly as they were.
        table = pd.read_csv(path, dtype=str)
        table[key]
    except ValueError, KeyError:
        raise FileExistsError(
            f"{path} is not a table that this command wrote. Move it, or choose another --out."
        ) from None
    return table


def _merged(old: pd.DataFrame, new: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    new = pd.read_csv(StringIO(new.to_csv(index=False, float_format="%.6g")), dtype=str)
    both = pd.concat([old, new], ignore_index=True)
    place = both.groupby(key, sort=False, dropna=False).ngroup()
    kept = (both.index >= len(old)) | ~place.isin(place[len(old) :])
    return both.loc[place[kept].sort_values(kind="stable").index]
