"""A regressor whose predictions are distributed alike in every group."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score

from fairgan_keras import validation
from fairgan_keras.estimators import measuring
from fairgan_keras.estimators.base import FairEstimator, Floats
from fairgan_keras.estimators.cells import Cells
from fairgan_keras.estimators.evidence import Evidence
from fairgan_keras.estimators.partitions import TablePredictions
from fairgan_keras.estimators.plans import Problem
from fairgan_keras.estimators.predictors import Trained
from fairgan_keras.estimators.rows import Rows

_MOST_TARGETS = 100


class FairRegressor(MultiOutputMixin, RegressorMixin, FairEstimator, TablePredictions):
    """Least squares for one target or several, under demographic parity.

    Args:
        max_gap: The widest EMD allowed between two groups' predictions of any one target, in
            standard deviations of those predictions, or `None`.
        penalty_weight: The paper's critic with this fixed λ, in place of `max_gap`. It judges
            all the targets together.
        network: A Keras model of your own, which is copied and trained on.
        steps, batch_size, learning_rate: By default they follow the size of the data.
        validation_fraction: A share of the rows to hold out for `evidence_`.
        sensitive_columns: The columns of X that hold the groups.
        use_sensitive: Whether the model may look at those columns.
        missing_group: A row without a group is an "error", forms a "group" with the others, or
            under "exclude" trains the model and counts in no gap.
        intersect: With several sensitive columns, whether the groups are their intersections.
        categorical: Columns that are categories, whatever they look like.
        random_state: Fixes the fit.
        verbose: Whether to show Keras' progress bar.

    Attributes:
        evidence_: What was reached on rows that the network did not learn from.

    Example:
        >>> model = FairRegressor(max_gap=0.1).fit(X, pay, sensitive_features=X["sex"])
        >>> offers = model.predict(X_new)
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
        validation_fraction: float | None = None,
        sensitive_columns: Any = None,
        use_sensitive: bool = False,
        missing_group: str = "error",
        intersect: bool = True,
        categorical: Any = None,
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
        self.intersect = intersect
        self.categorical = categorical
        self.random_state = random_state
        self.verbose = verbose

    def predict(self, X: Any) -> NDArray[np.float64]:
        predictions = self._outputs(X) * self.target_scale_ + self.target_mean_
        return predictions if self.target_mean_.ndim else predictions[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², averaged over the targets."""
        validation.check_indexes(X=X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)

    @property
    def _constrained(self) -> bool:
        return (self.max_gap, self.penalty_weight) != (None, None)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        validation.check_range("max_gap", self.max_gap, 0, 10)
        if None not in (self.max_gap, self.penalty_weight):
            raise ValueError(
                "penalty_weight takes the place of a target: set max_gap=None with it."
            )

    def _targets(self, y: Any, rows: int, fitting: bool) -> Floats:
        values = _quantities(y, rows)
        if fitting:
            # Only the shape. The values wait until rows have been held out.
            self.target_mean_ = np.zeros(values.shape[1:])
        return values.reshape(rows, self.target_mean_.size)

    def _train(self, problem: Problem) -> Trained:
        from fairgan_keras.estimators import fitting, limits

        values, shape = problem.rows.targets, self.target_mean_.shape
        self.target_mean_, spread = values.mean(axis=0).reshape(shape), values.std(axis=0)
        self.target_scale_ = np.where(spread > 0, spread, 1.0).reshape(shape)
        targets = (values - self.target_mean_) / self.target_scale_
        task = fitting.Task(targets, values.shape[1], "linear", "mean_squared_error")
        if self.penalty_weight is not None:
            return fitting.penalized(problem, task, self.network, False, self.penalty_weight)
        cells, constraint = Cells.of(problem.rows, problem.steering, by_class=False), None
        if self.max_gap is not None:
            constraint = limits.distance_limit(cells, problem, self.max_gap, task.outputs)
        return fitting.train_to_limit(problem, task, self.network, cells, constraint)

    def _evidence(self, outputs: Floats, rows: Rows) -> Evidence:
        predictions = outputs * self.target_scale_ + self.target_mean_

        def audits(some: Rows) -> Any:
            return [measuring.audit_of(some, None, column) for column in predictions.T]

        if not len(rows):
            return Evidence(audits(rows), None, self.max_gap, None, None)
        score = float(r2_score(rows.targets, predictions, sample_weight=rows.survey_weights))
        constant = self._is_constant(outputs, rows)
        evidence = Evidence(audits(rows), None, self.max_gap, None, score, constant=constant)
        return measuring.with_measurable(evidence, rows, audits)

    def _predictions(self, outputs: Floats) -> dict[str, Any]:
        columns = (outputs * self.target_scale_ + self.target_mean_).T
        if len(columns) == 1:
            return {"prediction": columns[0]}
        return {f"prediction_{number}": column for number, column in enumerate(columns)}


def _quantities(y: Any, rows: int) -> NDArray[np.float64]:
    y = y if isinstance(y, pd.Series | pd.DataFrame) else np.asarray(y)
    if y.ndim != 2:
        return validation.check_scores(y, "y", rows)
    if not 0 < y.shape[1] <= _MOST_TARGETS:
        raise ValueError(f"y must hold from 1 to {_MOST_TARGETS} targets; it has {y.shape[1]:,}.")
    columns = pd.DataFrame(y).items()
    return np.transpose([validation.check_scores(column, "y", rows) for _, column in columns])
