"""How one column becomes a few bytes per row, each standing for a number from 0 to 1."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.preprocessing import TargetEncoder
from sklearn.tree import DecisionTreeRegressor

from fairgan_keras.tabular import spellings

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float64]
_ROWS_FOR_CUTS = 200_000
_ROWS_PER_RAMP = 2500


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
    def learn(cls, values: Floats, targets: Floats, width: int) -> Self:
        known = ~np.isnan(values)
        marks_missing = not known.all()
        values, targets = values[known], targets[known]
        if len(values) == 0 or np.ptp(values) == 0:
            return cls([0.0, 1.0], [], float(values[0]) if len(values) else 0.0, marks_missing)
        ramps = int(np.clip(len(values) // _ROWS_PER_RAMP, 1, np.clip(width // 4, 1, 8)))
        shares = np.linspace(0.002, 0.998, ramps + 1)
        knots = np.unique(np.quantile(values, shares, method="nearest"))
        knots = knots if len(knots) > 1 else np.array([values.min(), values.max()])
        step = 1 + len(values) // _ROWS_FOR_CUTS
        cuts = _cuts(values[::step], targets[::step], leaves=width - len(knots))
        return cls(knots.tolist(), cuts, float(np.median(values)), marks_missing)

    def encode(self, values: Floats) -> Bytes:
        missing = np.isnan(values)
        values = np.where(missing, self.median, values)
        starts, lengths = self._ramps
        ramps = np.clip((values[:, None] - starts) * (255 / lengths) + 0.5, 0, 255).astype(np.uint8)
        steps = self._steps[np.searchsorted(self.cuts, values)]
        return np.hstack([ramps, steps, *[missing[:, None] * np.uint8(255)] * self.marks_missing])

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
    `means` has a last row for a level that training did not see.
    """

    levels: list[str]
    flagged: int
    means: list[list[float]]

    @classmethod
    def learn(cls, column: pd.Series, targets: Floats, width: int) -> tuple[Self, Bytes]:
        """Also returns these rows' bytes, in which no row's own target is part of its mean."""
        codes, names = spellings.keys(column)
        counts = np.bincount(codes)
        order = sorted(np.flatnonzero(counts > 1), key=lambda code: (-counts[code], names[code]))
        # Rarer levels teach nothing, and could be a person's name.
        order = order[:width] + [code for code in order[width:] if counts[code] >= 3]
        flags = cls([names[code] for code in order], min(len(order), width), [])
        if len(order) <= width:
            return flags, flags.encode(column)
        places = flags.places(column)[:, None]
        means, unbiased = [], []
        for target in targets.T[:4]:
            encoder = TargetEncoder(target_type="continuous", smooth=10.0, cv=_folds(len(target)))
            crossed = encoder.fit_transform(places, target)[:, 0]
            low, span = crossed.min(), max(np.ptp(crossed), 1e-12)
            table = encoder.transform(np.arange(len(order) + 1)[:, None])[:, 0]
            means.append(np.clip((table - low) / span, 0, 1).round(3))
            unbiased.append(np.rint(255 * (crossed - low) / span).astype(np.uint8))
        code = cls(flags.levels, flags.flagged, np.transpose(means).tolist())
        return code, np.column_stack([flags.encode(column), *unbiased])

    def places(self, column: pd.Series) -> NDArray[np.intp]:
        """Each row's place in `levels`, or one past the end."""
        codes, names = spellings.keys(column)
        return np.array([self._places.get(name, len(self.levels)) for name in names], np.intp)[
            codes
        ]

    def encode(self, column: pd.Series) -> Bytes:
        return self._bytes[self.places(column)]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {level: place for place, level in enumerate(self.levels)}

    @cached_property
    def _bytes(self) -> Bytes:
        places = np.minimum(np.arange(len(self.levels) + 1), self.flagged)
        flags = np.eye(self.flagged + 1, dtype=np.uint8)[places] * np.uint8(255)
        means = np.rint(255 * np.reshape(self.means, (len(places), -1))).astype(np.uint8)
        return np.hstack([flags, means])


def _folds(rows: int) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    fold = np.random.default_rng(0).integers(5, size=rows)
    return [(np.flatnonzero(fold != held), np.flatnonzero(fold == held)) for held in range(5)]


def _cuts(values: Floats, targets: Floats, leaves: int) -> list[float]:
    """Where a regression tree on this column alone splits, as long as chance would not."""
    levels = np.unique(values)
    if leaves < 2 or len(levels) < 3:
        return []
    # The tree sees bins' means in place of rows: the same splits, a hundred times sooner.
    if len(levels) > 512:
        levels = np.unique(np.quantile(values, np.linspace(0, 1, 513)[1:], method="lower"))
    bins = np.searchsorted(levels, values)
    counts = np.bincount(bins)
    means = np.transpose([np.bincount(bins, target) / counts for target in targets.T])
    tree = DecisionTreeRegressor(
        max_leaf_nodes=leaves,
        min_weight_fraction_leaf=min(5 / len(values), 0.5),
        ccp_alpha=14 * targets.var(axis=0).mean() / len(values),
        random_state=0,
    ).fit(np.arange(len(levels))[:, None], means, sample_weight=counts)
    below = np.sort(tree.tree_.threshold[tree.tree_.feature >= 0]).astype(int)
    above = np.array([values[values > level].min() for level in levels[below]])
    return ((levels[below] + above) / 2).tolist()
