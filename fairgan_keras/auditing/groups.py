"""Which groups an audit may show, which count in its gaps, and which are large enough to judge."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgan_keras import validation
from fairgan_keras.metrics.gaps import UNMEASURED, Interval
from fairgan_keras.metrics.sampling import Codes, Design
from fairgan_keras.validation import Categories

Mask = NDArray[np.bool_]
MIN_ROWS, WITHHOLD_UNDER = 30, 5
# Fewer clusters than this are taken for sites or schools, and more for people.
_FEWEST_CLUSTERS_THAT_ARE_PEOPLE = 100


@dataclass(frozen=True)
class Rules:
    """An audit that is `stored` in a model file gives up more to keep people's results private."""

    level: float = 0.95
    min_rows: int = MIN_ROWS
    withhold_under: int = validation.FEWEST_PEOPLE
    stored: bool = False


class Groups:
    """The groups of one attribute. Rows of unknown group have the code after the last group's.

    The results of groups that are not `shown` are withheld. Only `counted` groups enter a gap,
    from which their results could else be read. `large` ones are fit to be judged.
    """

    def __init__(self, groups: Categories, design: Design, rules: Rules) -> None:
        self.design, self.rules, self._labels = design, rules, groups.names
        self.names = [validation.group_name(name) for name in groups.names]
        self.width = len(self.names) + 1
        self.codes = np.where(groups.codes < 0, len(self.names), groups.codes)
        self.rows = design.count(self.codes, self.width)
        self.unknown_rows, self.left_out_rows = self.rows[-1], 0
        self.people = self.people_in(self.codes, self.width)
        people = self.people[:-1]
        self.unnamed = np.array([_is_unnamed(name) for name in groups.names], bool)
        self.shown = people >= max(rules.withhold_under, 1)
        self.large = self.shown & (people >= rules.min_rows) & (rules.stored | ~self.unnamed)
        # A table with too few groups to show would else have no gap at all.
        tiny_table = self.shown.sum() < 2 and people.max(initial=0) < MIN_ROWS
        counted = people > 1 if tiny_table and not rules.stored else self.shown
        # A group without any row has no result to give away, and leaves every gap open.
        self.counted = counted | self.shown | (self.rows[:-1] == 0)

    def people_in(self, cells: Codes, size: int) -> Codes:
        design = self.design
        if design.weights is not None and not design.weights.all():
            cells, design = cells[design.weights > 0], design[design.weights > 0]
        clusters = 0 if design.clusters is None else design.clusters.max(initial=0) + 1
        if clusters >= _FEWEST_CLUSTERS_THAT_ARE_PEOPLE:
            return design.count_clusters(cells, size)
        return design.count(cells, size)

    def safe_in_totals(self) -> Mask | slice:
        """The rows, less any few whose results a total would give away by subtraction."""
        hidden = np.append(~self.shown, True) & (self.people > 0)
        if 0 < self.people[hidden].sum() < self.rules.withhold_under:
            return ~hidden[self.codes]
        return slice(None)

    def exposed_by(self, other: Groups, nested: bool) -> Mask:
        """The few rows whose results are these groups' less those that `other` shows.

        If the other's groups are `nested` in these, each of these can be subtracted from.
        """
        left = (
            np.append(self.shown, False)[self.codes] & ~np.append(other.shown, False)[other.codes]
        )
        lines = np.where(left, self.codes if nested else 0, self.width - 1)
        return left & (self.people_in(lines, self.width) < self.rules.withhold_under)[lines]

    def without(self, rows: Mask) -> Groups:
        kept = Categories(np.where(rows, len(self.names), self.codes), self._labels)
        fewer = Groups(kept, self.design, self.rules)
        fewer.left_out_rows = fewer.unknown_rows - self.unknown_rows
        fewer.unknown_rows = self.unknown_rows
        return fewer

    def listed(self, figures: Any, blank: Any = UNMEASURED, shown: Mask | None = None) -> list:
        """One figure for each group, with `blank` for those that are withheld."""
        shown = self.shown if shown is None else self.shown & shown
        return [figure if show else blank for figure, show in zip(figures, shown, strict=False)]

    def description(self) -> dict[str, Any]:
        return {
            "groups": self.names,
            "group_rows": self.rows[:-1],
            "unknown_rows": self.unknown_rows,
            "left_out_rows": self.left_out_rows,
            "withheld": ~self.shown,
            "counted": self.counted,
            "large_enough": self.large,
            "unnamed": self.unnamed,
        }


def widest_ends(gaps: list[Interval]) -> Interval:
    """The widest of several gaps. One that could not be measured leaves the upper end open."""
    values, lows, highs = np.transpose(gaps)
    return Interval(float(np.fmax.reduce(values)), float(lows.max()), float(highs.max()))


def _is_unnamed(name: Any) -> bool:
    return validation.MISSING_GROUP in (name if isinstance(name, tuple) else (name,))
