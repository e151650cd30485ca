"""A regressor whose predictions are distributed alike in every group."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score

from fairgan_keras import validation
from fairgan_keras.auditing.measuring import measure
from fairgan_keras.estimators import plans
from fairgan_keras.estimators.base import FairEstimator, no_audit
from fairgan_keras.estimators.evidence import Evidence
from fairgan_keras.estimators.labelled import check_pairs
from fairgan_keras.estimators.plans import Problem
from fairgan_keras.estimators.predictors import Predictor
from fairgan_keras.validation import Categories

_MOST_TARGETS = 100
# Equal groups of n rows show an EMD of about this many standard deviations over √n each.
_NOISE_OF_A_DISTANCE = 1.3


class FairRegressor(MultiOutputMixin, RegressorMixin, FairEstimator):
    """Least squares for one target or several, under demographic parity.

    Args:
        max_gap: The widest EMD allowed between two groups' predictions of any one target, in
            standard deviations of those predictions, or `None`.
        penalty_weight: The paper's critic with this fixed λ, in place of `max_gap`. It judges
            all the targets together.

    docs/estimators.md describes the rest. After `fit`, `evidence_` tells what was reached.
    """

    def __init__(
        self,
        max_gap: float | None = 0.1,
        *,
        penalty_weight: float | None = None,
        network: Any = None,
        steps: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        validation_fraction: float = 0.15,
        sensitive_columns: Any = None,
        use_sensitive: bool = False,
        missing_group: str = "error",
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.max_gap = max_gap
        self.penalty_weight = penalty_weight
        self.network = network
        self.steps = steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.validation_fraction = validation_fraction
        self.sensitive_columns = sensitive_columns
        self.use_sensitive = use_sensitive
        self.missing_group = missing_group
        self.random_state = random_state
        self.verbose = verbose

    def predict(self, X: Any) -> NDArray[np.float64]:
        predictions = self._outputs(X) * self.target_scale_ + self.target_mean_
        return predictions if self.target_mean_.ndim else predictions[:, 0]

    @property
    def _constrained(self) -> bool:
        return (self.max_gap, self.penalty_weight) != (None, None)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        validation.check_range("max_gap", self.max_gap, 0, 10)
        validation.check_range("penalty_weight", self.penalty_weight, 0, 1e6)
        if None not in (self.max_gap, self.penalty_weight):
            raise ValueError(
                "penalty_weight takes the place of a target: set max_gap=None with it."
            )

    def _learn_targets(self, y: Any, rows: int) -> NDArray[np.float64]:
        values = _quantities(y, rows)
        self.target_mean_, spread = np.asarray(values.mean(axis=0)), values.std(axis=0)
        self.target_scale_ = np.where(spread > 0, spread, 1.0)
        return self._targets(values, rows)

    def _targets(self, y: Any, rows: int) -> NDArray[np.float64]:
        values = _quantities(y, rows).reshape(rows, self.target_mean_.size)
        return (values - self.target_mean_) / self.target_scale_

    def _train(self, problem: Problem) -> Predictor:
        from fairgan_keras.estimators import assembly, fitting
        from fairgan_keras.training import Divergence, Wasserstein
        from fairgan_keras.training.constraints import DistanceConstraint

        outputs, sizes = problem.targets.shape[1], problem.cell_sizes
        network = assembly.network_for(problem, self.network, outputs, "linear")
        divergence: Divergence | None = None
        if self.max_gap is not None:
            slack = plans.slack(self.max_gap, np.full(outputs, _NOISE_OF_A_DISTANCE), sizes)
            divergence = DistanceConstraint(
                slack, sizes / sizes.sum(), problem.plan.steps, standardized=True
            )
        elif self.penalty_weight is not None:
            check_pairs(sizes.shape[1], 1)
            divergence = Wasserstein()
        weight = 1.0 if self.penalty_weight is None else self.penalty_weight
        fitting.train(problem, network, "mean_squared_error", divergence, weight)
        return assembly.predictor_of(network, problem, self.network)

    def _evidence(self, outputs: Any, targets: NDArray[np.float64], groups: Categories) -> Evidence:
        if outputs is None:
            return Evidence([no_audit()], None, self.max_gap, None, None)
        predictions = outputs * self.target_scale_ + self.target_mean_
        audits = [measure(groups, None, None, column) for column in predictions.T]
        return Evidence(audits, None, self.max_gap, None, float(r2_score(targets, outputs)))


def _quantities(y: Any, rows: int) -> NDArray[np.float64]:
    y = y if isinstance(y, pd.Series | pd.DataFrame) else np.asarray(y)
    if y.ndim != 2:
        return validation.check_scores(y, "y", rows)
    if not 0 < y.shape[1] <= _MOST_TARGETS:
        raise ValueError(f"y must hold from 1 to {_MOST_TARGETS} targets; it has {y.shape[1]:,}.")
    columns = pd.DataFrame(y).items()
    return np.transpose([validation.check_scores(column, "y", rows) for _, column in columns])
