"""What the two estimators that learn from class labels share."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from fairgan_keras import validation
from fairgan_keras.auditing.measuring import MAX_OUTCOMES
from fairgan_keras.estimators.base import FairEstimator
from fairgan_keras.estimators.plans import Problem
from fairgan_keras.tabular import spellings
from fairgan_keras.validation import Categories

# Every two groups have a critic of their own in every stratum.
_MOST_CRITICS = 60


class LabelledEstimator(FairEstimator):
    criterion: str
    pos_label: Any

    def _check_parameters(self) -> None:
        super()._check_parameters()
        validation.check_criterion(self.criterion)

    def _learn_targets(self, y: Any, rows: int) -> NDArray[np.intp]:
        labels = _labels(y, rows)
        if not 2 <= len(labels.names) <= MAX_OUTCOMES:
            raise ValueError(
                f"y must hold from 2 to {MAX_OUTCOMES} classes; it has {len(labels.names):,} "
                "class(es). For a quantity, use FairRegressor."
            )
        self.classes_ = as_classes(labels.names)
        self._favourable(required=False)
        return labels.codes

    def _targets(self, y: Any, rows: int) -> NDArray[np.intp]:
        labels, known = _labels(y, rows), self.classes_.tolist()
        if new := [name for name in labels.names if name not in known]:
            raise ValueError(f"y holds {new}, but the model knows only {known}.")
        return np.array([known.index(name) for name in labels.names])[labels.codes]

    def _favourable(self, required: bool) -> int | None:
        """The class that people want. Of 0 and 1, or of no and yes, the second is assumed."""
        names = self.classes_.tolist()
        if self.pos_label is not None:
            return validation.positive_code(Categories(np.zeros(0, np.intp), names), self.pos_label)
        if not required:
            return None
        spelt = [spellings.key(name) for name in names]
        for no, yes in (("0", "1"), ("-1", "1"), ("no", "yes"), ("false", "true")):
            if sorted(spelt) == [no, yes]:
                return spelt.index(yes)
        raise ValueError(f"Set pos_label to the outcome that people want: one of {names}.")

    @property
    def _head(self) -> tuple[int, str, str]:
        """The number of outputs, their activation and the loss."""
        if len(self.classes_) == 2:
            return 1, "sigmoid", "binary_crossentropy"
        return len(self.classes_), "softmax", "sparse_categorical_crossentropy"

    def _with_strata(self, problem: Problem) -> Problem:
        if len(np.unique(problem.targets)) < len(self.classes_):
            raise ValueError("A class has no row with a sample_weight above zero.")
        parity = self.criterion == "demographic_parity"
        return problem if parity else replace(problem, classes=problem.targets)

    def _critics_class(self, problem: Problem) -> int | None:
        """The one class that the critics look at, if there is one."""
        groups = problem.groups.max() + 1
        strata = len(self.classes_) if self.criterion == "equalized_odds" else 1
        check_pairs(groups, strata)
        return self._favourable(required=True) if self.criterion == "equal_opportunity" else None


def as_classes(names: list[Any]) -> NDArray[Any]:
    return np.array(names, object if len(set(map(type, names))) > 1 else None)


def check_pairs(groups: int, strata: int) -> None:
    if (pairs := strata * groups * (groups - 1) // 2) > _MOST_CRITICS:
        raise ValueError(
            f"A fixed penalty_weight compares every two groups: {pairs:,} pairs here, where the "
            f"limit is {_MOST_CRITICS}. Merge some groups, or use max_gap."
        )


def _labels(y: Any, rows: int) -> Categories:
    if not isinstance(y, pd.Series | list) and np.asarray(y).ndim == 2:
        y = column_or_1d(np.asarray(y), warn=True)
    return validation.check_labels(y, "y", rows)
