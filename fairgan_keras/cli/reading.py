"""The table that a command is given, and the options for reading it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from fairgan_keras.command_line import Argument, Option, say

if TYPE_CHECKING:
    from fairgan_keras.tabular.files import TableFile


@dataclass(frozen=True)
class Source:
    table: Annotated[Path, Argument("TABLE", "CSV, Excel or Parquet")]
    sheet: Annotated[str | None, Option("one of a workbook's several sheets", "NAME")] = None
    decimal: Annotated[
        Literal[".", ","] | None, Option(". or , where 1,234 could be either", "MARK")
    ] = None
    no_header: Annotated[bool, Option("name the columns 1, 2, 3 and so on")] = False

    @contextmanager
    def opened(self) -> Iterator["TableFile"]:
        from fairgan_keras.tabular.files import TableFile

        file = TableFile(self.table, not self.no_header, self.decimal, self.sheet)
        yield file
        if file.encoding == "cp1252":
            say(f"{file.path} was read as Windows-1252. If letters look wrong, save it as UTF-8.")
