"""The one count of new rows that do not resemble those that a model learnt from."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

_SENTENCES = {
    "new": "holds a category that is new or was rare in training.",
    "empty": "is empty, as it never or seldom was in training.",
    "far": "lies far outside the training range. Is it in another unit?",
}
_COUNTING: ContextVar[Unfamiliar | None] = ContextVar("counting", default=None)


class UnfamiliarRowsWarning(UserWarning):
    """Rows hold new categories, empty cells or far-off values more often than training did."""


@dataclass
class Unfamiliar:
    """Rows by column and trait ("new", "empty" or "far"). It adds up over a table's pieces."""

    found: Counter[tuple[str, str]] = field(default_factory=Counter)
    expected: dict[tuple[str, str], float] = field(default_factory=dict)

    @contextmanager
    def counting(self) -> Iterator[None]:
        """Take over the counts of every prediction in this block, which then gives no warning."""
        token = _COUNTING.set(self)
        try:
            yield
        finally:
            _COUNTING.reset(token)

    def add(self, column: str, trait: str, rows: int, expected: float) -> None:
        """`expected` is how many of them the training rows would have had."""
        self.found[column, trait] += rows
        self.expected[column, trait] = self.expected.get((column, trait), 0) + expected

    def sentences(self) -> list[str]:
        """One for each count that is well over what training and chance account for."""
        return [
            f"In {rows:,} of the rows, “{column}” {_SENTENCES[trait]}"
            for (column, trait), rows in self.found.items()
            if rows > 1.5 * (expected := self.expected[column, trait]) + 4 * expected**0.5
        ]

    def warn(self, stacklevel: int = 4) -> None:
        if said := self.sentences():
            warnings.warn(" ".join(said), UnfamiliarRowsWarning, stacklevel=stacklevel)


def counter(own: Unfamiliar | None) -> Unfamiliar | None:
    """The one that is `counting`, or else the caller's own."""
    return _COUNTING.get() or own
