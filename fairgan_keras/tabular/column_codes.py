"""How one column becomes a few bytes per row, each standing for a number from 0 to 1.

What is learnt here is stored in the model's file, so it holds no category, value or mean
that fewer than `FEWEST_PEOPLE` share. `people` numbers each row's person, or is `None`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgan_keras.tabular.spellings import Levels
from fairgan_keras.validation import FEWEST_PEOPLE

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
_ROWS_FOR_CUTS = 200_000
_ROWS_PER_RAMP = 2500
_MOST_BINS = 512
# A category's mean target is drawn towards everyone's, as if by this many more rows.
_SMOOTHING = 10.0


@dataclass(frozen=True)
class NumberCode:
    """The value itself; ramps between its quantiles; and the steps and bins of a small tree.

    A network is slow to learn that an outcome jumps at one value. The tree finds such values.
    """

    knots: list[float]
    cuts: list[float]
    median: float
    marks_missing: bool

    @classmethod
    def learn(cls, values: Floats, targets: Floats, width: int, people: Codes | None) -> Self:
        known = ~np.isnan(values)
        if marks_missing := not known.all():
            values, targets = values[known], targets[known]
            people = None if people is None else people[known]
        if len(values) == 0 or np.ptp(values) == 0:
            return cls([0.0, 1.0], [], 0.0, marks_missing)
        ranked = _Ranked(values, people)
        ramps = int(np.clip(len(values) // _ROWS_PER_RAMP, 1, np.clip(width // 4, 1, 8)))
        low, high = ranked.ends()
        inner = (ranked.at(share) for share in np.linspace(0.002, 0.998, ramps + 1)[1:-1])
        knots = sorted({low, high, *(knot for knot in inner if low < knot < high)})
        step = 1 + len(values) // _ROWS_FOR_CUTS
        cuts = _cuts(values[::step], targets[::step], width - len(knots), ranked)
        return cls(knots, cuts, ranked.at(0.5), marks_missing)

    @property
    def width(self) -> int:
        return len(self._ramps[0]) + self._steps.shape[1] + self.marks_missing

    def encode(self, values: Floats) -> Bytes:
        missing = np.isnan(values)
        values = np.where(missing, self.median, values)
        starts, lengths = self._ramps
        ramps = np.clip((values[:, None] - starts) * (255 / lengths) + 0.5, 0, 255).astype(np.uint8)
        steps = self._steps.take(np.searchsorted(self.cuts, values), axis=0)
        return np.hstack([ramps, steps, *[missing[:, None] * np.uint8(255)] * self.marks_missing])

    def far(self, values: Floats) -> NDArray[np.bool_]:
        """Beyond the range by twice its length, or under a tenth of its positive lower end."""
        low, high = self.knots[0], self.knots[-1]
        reach = 2 * (high - low)
        shrunk = (values < low / 10) & (values != 0) if low > 0 else False
        return (values > high + reach) | (values < low - reach) | shrunk

    @cached_property
    def _ramps(self) -> tuple[Floats, Floats]:
        knots = np.array(self.knots)
        starts, ends = np.r_[knots[0], knots[:-1]], np.r_[knots[-1], knots[1:]]
        count = len(starts) if len(knots) > 2 else 1
        return starts[:count], (ends - starts)[:count]

    @cached_property
    def _steps(self) -> Bytes:
        bins = len(self.cuts) + 1
        return (255 * np.hstack([np.tri(bins)[:, 1:], np.eye(bins)[:, 1:-1]])).astype(np.uint8)


@dataclass(frozen=True)
class CategoryCode:
    """One byte for each of the first `flagged` levels, and one for all others.

    If there are more levels, each also gets the mean of each target, scaled from 0 to 1.
    `means` has a last row for all other levels.
    """

    levels: list[str]
    flagged: int
    means: list[list[float]]

    @classmethod
    def learn(
        cls, column: Levels, targets: Floats, width: int, people: Codes | None, folds: Codes
    ) -> tuple[Self, Bytes | None]:
        """Also returns these rows' own bytes for the means, learnt from the other `folds`."""
        codes, keys = column
        pairs = codes if people is None else np.unique(people * len(keys) + codes) % len(keys)
        counts = np.bincount(pairs, minlength=len(keys))
        common = np.flatnonzero(counts >= FEWEST_PEOPLE)
        order = sorted(common, key=lambda code: (-counts[code], keys[code]))
        flags = cls([keys[code] for code in order], min(len(order), width), [])
        if len(order) <= width:
            return flags, None
        places, shape = flags.places(column), (folds.max() + 1, len(order) + 1)
        cells = folds * shape[1] + places
        rows = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
        means, unbiased = [], []
        for target in targets.T[:4]:
            sums = np.bincount(cells, target - target.mean(), rows.size).reshape(shape)
            # Too few rows may be left over for their mean to be stored.
            sums[:, -1] *= counts.sum() - counts[common].sum() >= FEWEST_PEOPLE
            others = (sums.sum(axis=0) - sums) / (rows.sum(axis=0) - rows + _SMOOTHING)
            crossed = others[folds, places]
            low, span = crossed.min(), max(np.ptp(crossed), 1e-12)
            whole = sums.sum(axis=0) / (rows.sum(axis=0) + _SMOOTHING)
            means.append(np.clip((whole - low) / span, 0, 1).round(3))
            unbiased.append(np.rint(255 * (crossed - low) / span).astype(np.uint8))
        return cls(flags.levels, flags.flagged, np.transpose(means).tolist()), np.transpose(
            unbiased
        )

    @property
    def width(self) -> int:
        return self.bytes.shape[1]

    def places(self, column: Levels) -> Codes:
        """Each row's place in `levels`, or one past the end."""
        places = [self._places.get(key, len(self.levels)) for key in column.keys]
        return np.array(places, np.intp)[column.codes]

    @cached_property
    def bytes(self) -> Bytes:
        """A row for each place."""
        places = np.minimum(np.arange(len(self.levels) + 1), self.flagged)
        flags = np.eye(self.flagged + 1, dtype=np.uint8)[places] * np.uint8(255)
        means = np.rint(255 * np.reshape(self.means, (len(places), -1))).astype(np.uint8)
        return np.hstack([flags, means])

    @cached_property
    def _places(self) -> dict[str, int]:
        places = {level: place for place, level in enumerate(self.levels)}
        # pandas reads "NA" as missing. The two differ only if training had both.
        for spelling, other in (("na", ""), ("", "na")):
            if other in places:
                places.setdefault(spelling, places[other])
        return places


class _Ranked:
    """A column's values in order, and numbers near them that are nobody's own."""

    def __init__(self, values: Floats, people: Codes | None) -> None:
        self.values, self.people, self.sorted = values, people, np.sort(values)
        self.levels = self.sorted[np.r_[True, self.sorted[1:] != self.sorted[:-1]]]
        rows_each = 1 if people is None else len(people) / np.count_nonzero(np.bincount(people))
        self.fewest_rows = int(np.ceil(FEWEST_PEOPLE * rows_each))

    def at(self, share: float) -> float:
        value = self.sorted[round(share * (len(self.sorted) - 1))]
        return float(value) if self._is_common(value) else self.above(value, FEWEST_PEOPLE // 2)

    def above(self, value: float, levels: int = 1) -> float:
        """A round number between `value` and the one so many `levels` higher."""
        place = min(int(np.searchsorted(self.levels, value)), len(self.levels) - 2)
        last = min(place + levels, len(self.levels) - 1)
        low, high = self.levels[[place, last]]
        in_a_gap = float((self.levels[(place + last - 1) // 2 :][:2] / 2).sum())
        for digits in range(-int(np.log10(high - low)) - 1, 320):
            middle = round(in_a_gap, digits)
            if low < middle < high and not self._is_held(middle):
                return middle
        return float(low)

    def ends(self) -> tuple[float, float]:
        """Nearly the whole range, but an outlier's own value neither shows nor stretches it."""
        count = len(self.sorted)
        outer, inner = round(0.002 * (count - 1)), min(self.fewest_rows - 1, count // 4)
        low, high = self.sorted[[outer, -1 - outer]]
        safe_low, safe_high = self.sorted[[inner, -1 - inner]]
        if low == high:
            low, high = self.sorted[[0, -1]]
        # Where nearly all are alike, only the order of magnitude of the rest shows.
        span = safe_high - safe_low or 10 ** np.ceil(np.log10(high - low))
        low, high = max(low, safe_low - span), min(high, safe_high + span)
        if safe_high == safe_low:
            low, high = safe_low - span * (low < safe_low), safe_high + span * (high > safe_high)
        return self._outwards(low, -1, high - low), self._outwards(high, 1, high - low)

    def _outwards(self, end: float, direction: int, span: float) -> float:
        if end == 0 or self._is_common(end):
            return float(end)
        # No coarser than its own size, so that a positive column keeps a positive lower end.
        size = min(span / 4, abs(end)) if end * direction < 0 else span / 4
        step = max(10 ** np.floor(np.log10(size)), 64 * np.spacing(abs(end)))
        end = round(
            float(direction * step * np.ceil(direction * end / step)), 1 - int(np.log10(step))
        )
        while self._is_held(end):
            end += direction * step / 16
        return float(end)

    def _is_held(self, value: float) -> bool:
        return value in self.levels[np.searchsorted(self.levels, value) :][:1]

    def _is_common(self, value: float) -> bool:
        rows = np.searchsorted(self.sorted, value, "right") - np.searchsorted(self.sorted, value)
        if self.people is None or rows < FEWEST_PEOPLE:
            return bool(rows >= FEWEST_PEOPLE)
        return len(pd.unique(self.people[self.values == value])) >= FEWEST_PEOPLE


def _cuts(values: Floats, targets: Floats, leaves: int, ranked: _Ranked) -> list[float]:
    """Where a regression tree on this column alone splits, as long as chance would not."""
    from sklearn.tree import DecisionTreeRegressor

    levels, many = ranked.levels, len(ranked.levels) > _MOST_BINS
    if leaves < 2 or len(levels) < 3:
        return []
    # The tree sees bins' means in place of rows: the same splits, a hundred times sooner.
    if many:
        places = np.linspace(0, len(ranked.sorted) - 1, _MOST_BINS + 1)[1:]
        levels = np.unique(ranked.sorted[places.astype(int)])
    bins = np.searchsorted(levels, values)
    filled = np.flatnonzero(counts := np.bincount(bins))
    means = np.transpose([np.bincount(bins, each)[filled] / counts[filled] for each in targets.T])
    # A person's rows tell less than as many people's would.
    repeats = ranked.fewest_rows / FEWEST_PEOPLE
    tree = DecisionTreeRegressor(
        max_leaf_nodes=leaves,
        min_weight_fraction_leaf=min(ranked.fewest_rows / len(values), 0.5),
        ccp_alpha=14 * repeats * targets.var(axis=0).mean() / len(values),
        random_state=0,
    ).fit(np.arange(len(filled))[:, None], means, sample_weight=counts[filled])
    below = levels[filled[tree.tree_.threshold[tree.tree_.feature >= 0].astype(int)]]
    return sorted({ranked.above(level, 3 if many else 1) for level in below})
