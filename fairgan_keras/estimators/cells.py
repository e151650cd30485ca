"""Which gaps are bounded, how well the rows can tell each, and so what a fit aims at.

A *cell* is one group within one stratum: all rows for parity, and else those of one class.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgan_keras.auditing.groups import MIN_ROWS
from fairgan_keras.estimators.rows import Rows
from fairgan_keras.validation import FEWEST_PEOPLE

Floats = NDArray[np.float64]
_MOST_MULTIPLIERS = 400_000
# A gap is aimed this many standard errors under its limit, so that it holds on new rows too.
_ROOM = 2.3
# But at no more than this share of the limit, since training itself is not exact.
_HIGHEST_AIM = 0.85
# And at no less than this many standard errors: to go closer would fit the particular rows.
_LOWEST_AIM = 0.2
_PUSH_PER_ROOT_OF_ROWS = 1.0


class Aims(NamedTuple):
    """Each of shape (strata, groups, groups, outputs). A gap without a limit has infinity."""

    gaps: Floats
    tolerances: Floats
    # The standard error, faded out where it is under a third of the limit.
    noise: Floats
    hardest: Floats


@dataclass(frozen=True)
class Cells:
    """
    Attributes:
        numbers: Each row's cells, as stratum × groups + group, or -1.
        attributes: For each group, which set of compared groups it is in.
        proportions: Each cell's share of all rows, of shape (strata, groups).
        effective: How many equal and independent rows the cell's steering rows are worth.
        bounded: Whether the cell is large enough to be held to a limit.
    """

    numbers: NDArray[np.intp]
    attributes: NDArray[np.intp]
    proportions: Floats
    effective: Floats
    bounded: NDArray[np.bool_]

    @classmethod
    def of(
        cls, rows: Rows, steering: NDArray[np.bool_], by_class: bool, everyone: bool = False
    ) -> Self:
        """With `everyone`, a last group holds all the rows, and is compared with no other."""
        columns, sizes = [], []
        if rows.groups is not None:
            columns = list(rows.groups.numbers.T)
            sizes = [len(each.names) for each in rows.groups.compared.values()]
        if everyone or not columns:
            columns.append(np.full(len(rows), sum(sizes)))
            sizes.append(1)
        strata = rows.targets if by_class else np.zeros(len(rows), np.intp)
        shape = int(strata.max()) + 1, sum(sizes)
        numbers = np.stack([np.where(x < 0, -1, strata * shape[1] + x) for x in columns], axis=1)
        weights = np.ones(len(rows)) if rows.survey_weights is None else rows.survey_weights

        def total(values: Any, cells: NDArray[np.intp] = numbers) -> Floats:
            sums = (np.bincount(x + 1, values, np.prod(shape) + 1)[1:] for x in cells.T)
            return np.reshape(sum(sums), shape)

        squares = total(steering * weights**2)
        if rows.clusters is not None:
            # As if a cluster's rows all got the same decision.
            squares = np.zeros(shape)
            for column in numbers.T:
                pairs = rows.clusters * (np.prod(shape) + 1) + column + 1
                _, firsts, places = np.unique(pairs, return_index=True, return_inverse=True)
                squares += total(np.bincount(places, steering * weights) ** 2, column[firsts, None])
        effective = total(steering * weights) ** 2 / np.maximum(squares, 1e-12)
        bounded = (total(None) >= MIN_ROWS) & (total(steering) >= FEWEST_PEOPLE)
        attributes = np.repeat(np.arange(len(sizes)), sizes)
        return cls(numbers, attributes, total(weights) / weights.sum(), effective, bounded)

    @property
    def memberships(self) -> NDArray[np.int8]:
        """For each row and group: 1 for a member, 0 for anyone else, and -1 if it is not known."""
        groups, own = self.shape[1], self.numbers[:, self.attributes]
        return np.where(own < 0, -1, own % groups == np.arange(groups)).astype(np.int8)

    @property
    def shape(self) -> tuple[int, int]:
        return self.proportions.shape[0], self.proportions.shape[1]

    @property
    def kinds(self) -> NDArray[np.intp]:
        """The same number for the rows that are in the same cells."""
        kinds = np.zeros(len(self.numbers), np.intp)
        for column in self.numbers.T:
            kinds = pd.factorize(kinds * (self.bounded.size + 1) + column + 1)[0]
        return kinds

    def aims(self, limit: float, spreads: Floats) -> Aims:
        """`spreads`, of shape (strata, outputs), is the standard deviation of one row's figure."""
        if (count := self.bounded.size * self.shape[1] * spreads.shape[1]) > _MOST_MULTIPLIERS:
            raise ValueError(
                f"These groups and classes give {count:,} gaps to bound, and the limit is "
                f"{_MOST_MULTIPLIERS:,}. Merge some of them."
            )
        variances = spreads[:, None] ** 2 / np.maximum(self.effective, 1)[..., None]
        errors = np.sqrt(variances[:, :, None] + variances[:, None])
        gaps = np.maximum(
            np.minimum(limit - _ROOM * errors, _HIGHEST_AIM * limit), _LOWEST_AIM * errors
        )
        compared = (self.attributes[:, None] == self.attributes) & ~np.eye(
            self.shape[1], dtype=bool
        )
        compared = compared & self.bounded[:, :, None] & self.bounded[:, None]
        noise = np.clip(3 * errors - limit, 0, errors)
        tolerances = np.maximum(0.1 * limit, errors) + noise
        hardest = np.sqrt(np.minimum(self.effective[:, :, None], self.effective[:, None]))
        hardest = np.broadcast_to(_PUSH_PER_ROOT_OF_ROWS * hardest[..., None], gaps.shape)
        return Aims(np.where(compared[..., None], gaps, np.inf), tolerances, noise, hardest)

    def typical_outputs(
        self, rows: NDArray[np.intp], outputs: Floats, weights: Floats, ordered_by: Any
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Each cell's outputs at evenly spaced ranks, as a constraint's values and shares.

        `ordered_by` sorts the rows: it has one column, or one for each output.
        """
        count = int(np.clip(400_000 // (self.bounded.size * outputs.shape[1]), 64, 4096))
        values = np.zeros((self.bounded.size, count, outputs.shape[1]), np.float32)
        ranks, each_output = (np.arange(count) + 0.5) / count, np.arange(outputs.shape[1])
        for column, keys in enumerate(ordered_by.T):
            wanted = each_output if ordered_by.shape[1] == 1 else each_output[column : column + 1]
            by_key = np.argsort(keys)
            for cells in self.numbers[rows].T:
                order = by_key[np.argsort(cells[by_key].astype(np.int16), kind="stable")]
                present, firsts = np.unique(cells[order], return_index=True)
                for cell, its in zip(present, np.split(order, firsts[1:]), strict=True):
                    if cell >= 0:
                        running = weights[its].cumsum()
                        picked = its[np.searchsorted(running, ranks * running[-1])]
                        values[cell][:, wanted] = outputs[picked][:, wanted]
        shares = np.full((*self.shape, count), 1 / count, np.float32)
        return values.reshape(*self.shape, count, -1), shares
