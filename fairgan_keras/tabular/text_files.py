"""A CSV file's cells as the text that they are, a few megabytes at a time, in one pass."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fairgan_keras.tabular import layout
from fairgan_keras.tabular.layout import SAMPLE_ROWS, SEPARATORS

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_BLOCK, _LONGEST_ROW = 2**23, 2**26
_END = "\x1f"
_ASK = "Mend it, or name the file's encoding with --encoding."


@dataclass
class TextFile:
    """Errors complete a sentence that starts with the file's name."""

    path: Path
    header: bool
    encoding: str | None
    separator: str = field(default=",", init=False)

    def chunks(self, notes: list[str]) -> Iterator[pd.DataFrame]:
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_ROW))
        blocks = self._blocks()
        text = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        sample = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
        lines = list(islice(sample, 5 * SAMPLE_ROWS))
        if sum(line.count("\0") for line in lines) > 2 + 0.01 * sum(map(len, lines)):
            raise ValueError("is not text. CSV, Excel (.xlsx) and Parquet files are read.")
        self.separator = layout.separator_of(lines)
        rows, lines_before = layout.first_rows(lines, self.separator)
        start, names = layout.heading(rows, self.header, notes)
        for row, before, after in zip(rows[:start], lines_before, lines_before[1:], strict=False):
            if after > before + 1 and "".join(row).count(self.separator) >= len(names) - 1 > 0:
                raise ValueError(f"has a quote in line {before + 1:,} that runs on into the rows.")
        line = lines_before[start] + 1
        text = text[len("".join(lines[: line - 1]).encode()) :]
        while True:
            following = next(blocks, None)
            cut = len(text) if following is None else _end_of_a_row(text)
            if (cells := self._cells(text[:cut], len(names), line)) is not None:
                yield cells.to_pandas().set_axis(names, axis=1)
                line, text = line + _lines_in(text[:cut]), text[cut:]
            elif following is None or len(text) > _LONGEST_ROW:
                raise ValueError(self._fault(text, len(names), line) or "has a row of over 64 MB.")
            if following is None:
                return
            text += following

    def _blocks(self) -> Iterator[bytes]:
        """As UTF-8. ASCII is the same in any encoding, so the first other block decides."""
        lines, decoder, given = 0, None, self.encoding
        with ExitStack() as opened:
            file: Any = opened.enter_context(self.path.open("rb"))
            if compression := COMPRESSIONS.get(self.path.suffix.lower()):
                file = io.BufferedReader(pa.CompressedInputStream(file, compression))
            while block := file.read(_BLOCK) + file.readline(2**16):
                if decoder is None and (given or not block.isascii() or b"\0" in block):
                    self.encoding = given or _encoding_of(block)
                    decoder = codecs.getincrementaldecoder(self.encoding)()
                    first = block, lines
                if self.encoding == "cp1252" and not given and _is_partly_utf8(block):
                    _decoded(codecs.getincrementaldecoder("utf-8")(), *first, "utf-8")
                if decoder is not None:
                    block = _decoded(decoder, block, lines, self.encoding, not file.peek(1))
                lines += _lines_in(block)
                yield block

    def _cells(self, text: bytes, width: int, line: int) -> pa.Table | None:
        """`None` if the text ends inside a quoted cell, which would swallow the row added here."""
        odd = []

        def on_odd_row(row: Any) -> str:
            if row.text.strip(f'{SEPARATORS}"\x1a'):
                odd.append(row.text)
            return "skip" if len(odd) < 2 else "error"

        places = [str(place) for place in range(width)]
        whole = text + f"\n{self.separator.join([_END] * width)}\n".encode()
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(whole),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(whole) + 1, column_names=places
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    invalid_row_handler=on_odd_row,
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(places, pa.large_string())
                ),
            )
        except pa.ArrowInvalid as error:
            raise ValueError(self._fault(text, width, line) or f"cannot be read: {error}") from None
        if (odd and _END in odd[-1]) or len(table) == 0 or table[-1][-1].as_py() != _END:
            return None
        table = table[:-1]
        if odd or (b'"' in text and self._may_hide_rows(table)):
            if fault := self._fault(text, width, line, table):
                raise ValueError(fault)
            if odd:
                raise ValueError(f"has a row that is not {width} cells long: {odd[0][:80]!r}.")
        return table

    def _may_hide_rows(self, table: pa.Table) -> bool:
        for column in table.columns:
            characters = (bytes(part.buffers()[2] or b"") for part in column.chunks)
            if any(b"\n" in each or b"\r" in each for each in characters):
                spanning = column.filter(pc.match_substring_regex(column, "[\r\n]"))
                separators = pc.max(pc.count_substring(spanning, self.separator)).as_py() or 0
                if len(spanning) and separators >= table.num_columns - 1:
                    return True
        return False

    def _fault(self, text: bytes, width: int, first_line: int, table: Any = None) -> str | None:
        """The slow way, to name the line."""
        lines = list(io.StringIO(text.decode(), newline=""))
        reader, start = csv.reader([*lines, "\n", _END], delimiter=self.separator), 0
        usual = table and [set(map(_shape, column[:2000].to_pylist())) for column in table.columns]
        for row in reader:
            own, line, start = lines[start : reader.line_num], first_line + start, reader.line_num
            if own and row and row[-1].endswith(_END):
                return f"has a quote in line {line:,} that is never closed."
            if len(own) > 1 and self._swallows_rows(own, usual if len(row) == width else None):
                return (
                    f"has a quote in line {line:,} that takes the next {len(own) - 1:,} line(s) "
                    'into one cell. A quote in a cell is written "a ""quoted"" word".'
                )
            if own and len(row) != width and "".join(row).strip(f"{SEPARATORS}\r\n\x1a"):
                shown = repr(own[0].strip()[:80])
                return f"has {len(row)} cell(s) in line {line:,}, and not {width}: {shown}."
        return None

    def _swallows_rows(self, lines: list[str], usual: list[set[str]] | None) -> bool:
        """Whether one row's lines are badly quoted, or are each like a row of their own."""
        try:
            list(csv.reader(lines, delimiter=self.separator, strict=True))
        except csv.Error:
            return True
        rows = [line.rstrip("\r\n").replace('"', "").split(self.separator) for line in lines]
        if usual is None or len(usual) < 2:
            return False
        alike = [
            sum(_shape(cell) in shapes for cell, shapes in zip(row, usual, strict=True))
            for row in rows
            if len(row) == len(usual)
        ]
        if len(alike) == len(rows) and (len(usual) > 3 or min(alike) > 0):
            return True
        return sum(2 * count >= len(usual) for count in alike) > 1


def _encoding_of(block: bytes) -> str:
    import chardet

    found = chardet.detect(
        block, max_bytes=len(block), include_encodings=_ENCODINGS, no_match_encoding="utf-8"
    )
    return codecs.lookup(found["encoding"] or "utf-8").name


def _is_partly_utf8(block: bytes) -> bool:
    """Any bytes pass for Windows-1252, so UTF-8 with one bad byte would be read as garbage."""
    text = block.decode("utf-8", "replace")
    others = len(text) - len(text.encode("ascii", "ignore"))
    return others > 1.1 * text.count("\ufffd")


def _decoded(decoder: Any, block: bytes, lines: int, name: Any, last: bool = False) -> bytes:
    try:
        return decoder.decode(block, last).encode()
    except UnicodeDecodeError as error:
        line = lines + _lines_in(error.object[: error.start]) + 1
        raise ValueError(f"has a byte in line {line:,} that is not {name} text. {_ASK}") from None


def _end_of_a_row(text: bytes) -> int:
    """The last line's end, or a slightly earlier one if that seems to lie outside quotes."""
    newline = b"\n" if b"\n" in text else b"\r"
    last = cut = text.rfind(newline) + 1
    quotes = text.count(b'"', 0, cut) if b'"' in text else 0
    for _ in range(1000):
        if quotes % 2 == 0:
            return cut
        end, cut = cut, text.rfind(newline, 0, max(cut - 1, 0)) + 1
        quotes -= text.count(b'"', cut, end)
    return last


def _lines_in(text: bytes) -> int:
    return text.count(b"\n") or text.count(b"\r")


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell.strip())
