"""The table that a command is given, and the options for reading it."""

from argparse import ArgumentTypeError
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from fairgan_keras.command_line import Argument, Option, say

if TYPE_CHECKING:
    from fairgan_keras.tabular.files import TableFile


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ArgumentTypeError(f"{name!r} is unknown; try cp1250, cp1251 or shift_jis") from None
    return name


@dataclass(frozen=True)
class Source:
    table: Annotated[Path, Argument("TABLE", "CSV, Excel, Parquet, or a folder of Parquet files")]
    sheet: Annotated[str | None, Option("one of a workbook's several sheets", "NAME")] = None
    decimal: Annotated[
        Literal[".", ","] | None, Option(". or , where 1,234 could be either", "MARK")
    ] = None
    encoding: Annotated[
        str | None,
        Option("a CSV's, unless it is UTF-8, UTF-16 or Windows-1252", "NAME", type=_encoding),
    ] = None
    no_header: Annotated[bool, Option("name the columns 1, 2, 3 and so on")] = False

    @contextmanager
    def opened(self) -> Iterator[TableFile]:
        from fairgan_keras.tabular.files import TableFile

        file = TableFile(self.table, not self.no_header, self.decimal, self.sheet, self.encoding)
        yield file
        for note in file.notes:
            say(f"{file.path}: {note}")
