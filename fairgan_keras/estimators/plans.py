"""What to train on, and how long and how hard, from the size of the data alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A model aims at this share of its limit, so that new rows tend to stay under it too.
AIM = 0.7


@dataclass(frozen=True)
class Plan:
    steps: int
    batch_size: int
    learning_rate: float
    units: int
    # The weight of the squared kernels in the loss.
    decay: float

    @classmethod
    def of(cls, inputs: NDArray[Any], patient: bool, **chosen: Any) -> "Plan":
        """`chosen` are the user's values, of which `None` means no choice.

        A `patient` plan takes more and smaller steps, for a penalty that settles slowly.
        """
        rows = len(inputs)
        if inputs.ndim > 2:
            own = cls(int(np.clip(14 * rows // 64, 300, 20_000)), 64, 2e-3, 64, 8.0 / rows)
        else:
            steps = int(np.clip(4 * rows**0.5, 400, 6000))
            steps, rate = (max(2 * steps, 1200), 5e-3) if patient else (steps, 1e-2)
            own = cls(steps, 384 if rows < 200_000 else 1024, rate, 64, 8.0 / rows)
        return cls(**{**vars(own), **{name: x for name, x in chosen.items() if x is not None}})

    def rows_of_a_cell(self, strata: int, groups: int, pairwise: bool) -> int:
        """The fewest that a batch draws from any cell, however small.

        A critic needs many of both groups in every batch. A constraint averages over the steps.
        """
        wanted = max(self.batch_size // (2 * strata if pairwise else 8), 1)
        return min(wanted, max(4 * self.batch_size // (strata * groups), 16))


@dataclass(frozen=True)
class Problem:
    """The training rows. `classes` is set where the groups are compared within each class."""

    inputs: NDArray[Any]
    encoded: bool
    targets: NDArray[Any]
    groups: NDArray[np.intp]
    classes: NDArray[np.intp] | None
    weights: NDArray[np.float64] | None
    plan: Plan
    seed: int
    # Arguments of Keras' `fit`.
    watchers: dict[str, Any]

    @property
    def cell_sizes(self) -> NDArray[np.intp]:
        """The rows of each group in each stratum."""
        groups = self.groups.max() + 1
        strata = np.zeros_like(self.groups) if self.classes is None else self.classes
        cells = np.bincount(strata * groups + self.groups, minlength=(strata.max() + 1) * groups)
        return cells.reshape(-1, groups)


def slack(limit: float, spread: Any, sizes: NDArray[np.intp]) -> NDArray[np.float64]:
    """How far each cell's figure may stray, if one row's has the standard deviation `spread`.

    A small cell gets half its standard error: holding it closer would fit its particular rows.
    """
    noise = spread / np.sqrt(np.maximum(sizes, 1))[..., None]
    return np.where(sizes[..., None] > 0, np.maximum(AIM * limit / 2, noise / 2), np.inf).clip(
        max=1e3
    )
