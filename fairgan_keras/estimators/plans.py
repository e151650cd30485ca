"""What to train on, and how long and how hard, from the size of the data alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgan_keras.estimators.rows import Rows

MEMBERS = 4
# Of a single network's rows, this share steers the multipliers.
STEERING_FRACTION = 0.2


@dataclass(frozen=True)
class Plan:
    """`units` are each member's, and `extra_rounds` are spent only on a limit that is not met."""

    steps: int
    batch_size: int
    learning_rate: float
    units: int
    # The weight of the squared kernels in the loss.
    decay: float
    extra_rounds: int

    @classmethod
    def of(
        cls, inputs: NDArray[Any], members: int, groups: int, patient: bool, **chosen: Any
    ) -> Plan:
        """`chosen` are the user's values, of which `None` means no choice.

        A `patient` plan takes more and smaller steps, for a penalty that settles slowly.
        """
        rows, rounds = len(inputs), 0 if chosen.get("steps") else 2
        if inputs.ndim > 2:
            steps = int(np.clip(10 * rows // 64, 300, 20_000))
            own = cls(steps, 64, 2e-3, 64, 8.0 / rows, min(rounds, 1))
        else:
            steps, rate = int(np.clip(300 + 2 * rows**0.5, 400, 6000)), 1e-2
            if patient:
                steps, rate = max(round(1.7 * steps), 1000), 5e-3
            size, units, decay = 384 if rows < 250_000 else 1024, 64, 8.0
            if members > 1:
                # Each further group is more for the members to memorise.
                units, decay = 32, decay * np.clip(groups, 2, 6)
            # Round numbers, so that the folds of a search share one traced step.
            own = cls(round(steps, -1), size, rate, units, float(f"{decay / rows:.1e}"), rounds)
        return cls(**{**vars(own), **{name: x for name, x in chosen.items() if x is not None}})

    def rows_of_a_cell(self, cells: int, share: float) -> int:
        """The fewest that a batch takes from any cell, however small."""
        return min(max(int(self.batch_size * share), 1), max(4 * self.batch_size // cells, 16))


@dataclass(frozen=True)
class Problem:
    """The training rows, and how they are to be used.

    Attributes:
        inputs: What the network takes: a table's bytes if `encoded`, and else X as it came.
        members: How many networks are cross-fitted. A single one learns from all but fold 0.
        watchers: Arguments of Keras' `fit`.
    """

    rows: Rows
    inputs: NDArray[Any]
    encoded: bool
    members: int
    folds: NDArray[np.intp]
    plan: Plan
    seed: int
    watchers: dict[str, Any]

    @property
    def steering(self) -> NDArray[np.bool_]:
        """The rows that some member does not learn from."""
        return self.folds < self.members
