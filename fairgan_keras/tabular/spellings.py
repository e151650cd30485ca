"""A column's distinct cells, and the categories that they spell."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fairgan_keras.validation import label_key, merged_labels

# "None" is not here: it is an answer to "religion" or "criminal record".
MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "nat"})
# Among numbers or dates, these too can only mean that there is none.
NO_VALUE = pa.array(sorted(MISSING | {"-", "–", "—", ".", "none", "missing", "unknown"}))
TRUTHS = dict.fromkeys(("1", "yes", "y", "t"), "1") | dict.fromkeys(("0", "no", "n", "f"), "0")


class Levels(NamedTuple):
    """Row `i` holds the category `keys[codes[i]]`. A missing one is the empty text."""

    codes: NDArray[np.intp]
    keys: list[str]


def distinct(column: pd.Series) -> tuple[NDArray[np.intp], pd.Index]:
    """Row `i` holds `cells[codes[i]]`, or nothing if its code is -1."""
    try:
        return pd.factorize(column)
    except TypeError, NotImplementedError:
        # Lists and records count as the text that shows them.
        return pd.factorize(column.astype(object).map(str, na_action="ignore"))


def as_text(cells: pd.Index) -> pa.Array:
    if not isinstance(cells.dtype, pd.StringDtype):
        return pa.array(list(map(str, cells.tolist())), pa.string())
    text = pa.array(cells.array).cast(pa.string())
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def lowered(text: pa.Array) -> pa.Array:
    """In lower case, with ordinary digits and spaces, and null where a cell says "no value"."""
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(text, "NFKC")
    text = pc.utf8_trim(pc.utf8_lower(text), " \t\r\n\0\u200b\ufeff")
    return pc.if_else(pc.is_in(text, NO_VALUE), None, text)


def matching(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    found = pc.match_substring_regex(text, f"^(?:{pattern})$")
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def key(value: Any) -> str:
    """`label_key`, but one text for the words that stand for a missing value.

    "NA" stays itself: it is also North America, Namibia and Native American.
    """
    text = label_key(value)
    return "" if text in MISSING and text != "na" else text


def truth_key(value: Any) -> str:
    text = key(value)
    return "" if text == "na" else TRUTHS.get(text, text)


def are_truths(keys: list[str]) -> bool:
    """Yes and no in some spelling. Letters count only in their pairs: F may be anything."""
    words = set(keys) - {"", "na"}
    letters = words & set("ynft")
    paired = letters == set("ft") or (letters <= set("yn") and len(words) <= 4)
    return paired and {TRUTHS.get(word) for word in words} == {"0", "1"}


def key_in_format_1(value: Any) -> str:
    """How the categories in a model file of format 1 are spelt."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split()).removesuffix(".")
    whole = re.fullmatch(r"0*(\d+)(?:[.,]0)?", text)
    return "" if text in MISSING else whole[1] if whole else text


def keys(column: pd.Series, key_of: Callable[[Any], str] = key) -> Levels:
    codes, cells = distinct(column)
    spelt = [*map(key_of, cells.tolist()), *[""] * bool((codes < 0).any())]
    numbering: dict[str, int] = {}
    merged = [numbering.setdefault(each, len(numbering)) for each in spelt]
    return Levels(np.asarray(merged, np.intp)[codes], list(numbering))


def tidied(column: pd.Series, na_is_value: bool = False) -> pd.Series:
    """A file's labels or groups as text, each in its commonest spelling, or missing.

    "NA" is how R writes a missing value, unless empty cells show that this file has another way.
    """
    codes, names = merged_labels(column)
    absent = MISSING - {"na"} if na_is_value or (codes < 0).any() else MISSING
    spelt = [None if label_key(name) in absent else _shown(name) for name in names]
    return pd.Series(
        pd.array(spelt, "string").take(codes, allow_fill=True), column.index, name=column.name
    )


def _shown(name: Any) -> str:
    whole = isinstance(name, float) and name.is_integer()
    return " ".join(str(int(name) if whole else name).split())
