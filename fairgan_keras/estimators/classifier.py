"""A classifier that keeps the gap between groups under a limit."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import ClassifierMixin

from fairgan_keras import validation
from fairgan_keras.estimators import labels, measuring
from fairgan_keras.estimators.base import FairEstimator, Floats
from fairgan_keras.estimators.base_scores import BaseScore
from fairgan_keras.estimators.cells import Cells
from fairgan_keras.estimators.evidence import Evidence
from fairgan_keras.estimators.inputs import RawInputs
from fairgan_keras.estimators.partitions import TablePredictions
from fairgan_keras.estimators.plans import Problem
from fairgan_keras.estimators.predictors import DenseStack, Trained
from fairgan_keras.estimators.rows import Rows
from fairgan_keras.tabular.schema import Table
from fairgan_keras.validation import Categories

# A base score that equals the threshold may come back from its log-odds a little above it.
_ROUNDING = 1e-12


class FairClassifier(ClassifierMixin, FairEstimator, TablePredictions):
    """The most accurate classifier that it can find whose gap between groups is under `max_gap`.

    Args:
        criterion: "demographic_parity", "equalized_odds" or "equal_opportunity".
        max_gap: The widest difference allowed between two groups' rates, or `None`.
        min_ratio: The lowest ratio allowed between two groups' rates of `pos_label`.
        pos_label: The outcome that people want.
        threshold: Of two classes, `pos_label` (or else the second) is chosen above this chance.
        selection_rate: The share who get that class, in place of a threshold.
        base_score: A column of X with another model's chance of that class, or any score that
            rises or falls with it. Only a correction to that model is learnt.
        penalty: "rate" bounds the gap at the threshold. "wasserstein" also bounds the scores'
            EMD, which is the mean gap over all thresholds. "critic" is the paper's, and needs
            `penalty_weight`. "auto" is the first or the last.
        penalty_weight: The paper's fixed λ, in place of `max_gap`.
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
        classes_: The labels, sorted.
        threshold_: The cut-off in use.

    Example:
        >>> model = FairClassifier("equalized_odds", max_gap=0.03)
        >>> print(model.fit(X, y, sensitive_features=X["sex"]).evidence_)
        >>> decisions = model.predict(X_new)
    """

    classes_: NDArray[Any]

    def __init__(
        self,
        criterion: str = "demographic_parity",
        max_gap: float | None = 0.02,
        *,
        min_ratio: float | None = None,
        pos_label: Any = None,
        threshold: float = 0.5,
        selection_rate: float | None = None,
        base_score: Any = None,
        penalty: str = "auto",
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
        self.criterion = criterion
        self.max_gap = max_gap
        self.min_ratio = min_ratio
        self.pos_label = pos_label
        self.threshold = threshold
        self.selection_rate = selection_rate
        self.base_score = base_score
        self.penalty = penalty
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

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`. A constraint bends these away from true chances."""
        outputs = self._outputs(X)
        return np.hstack([1 - outputs, outputs]) if outputs.shape[1] == 1 else outputs

    def predict(self, X: Any) -> NDArray[Any]:
        decisions = self._decisions(self._outputs(X))
        return self.classes_[decisions]

    def predict_with_scores(self, X: Any) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """Each decision, and the chance of `scored_class_`, or without one of the decision."""
        outputs = self._outputs(X)
        return self.classes_[self._decisions(outputs)], self._scores(outputs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        validation.check_indexes(X=X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)

    @property
    def scored_class_(self) -> Any:
        """`pos_label`, or without one the second of two classes."""
        return None if self._scored is None else self.classes_.tolist()[self._scored]

    @property
    def threshold_(self) -> float:
        return self.threshold if self._learnt_threshold is None else self._learnt_threshold

    @property
    def base_score_(self) -> BaseScore | None:
        """How the `base_score` column becomes log-odds."""
        base = self._base
        return None if base is None else BaseScore(self.encoder_.schema, **base)  # type: ignore[union-attr]

    def fitted_state(self) -> dict[str, Any]:
        return super().fitted_state() | {"threshold": self._learnt_threshold, "base": self._base}

    def restore_state(self, state: dict[str, Any]) -> None:
        super().restore_state(state)
        self._learnt_threshold: float | None = state.get("threshold")
        self._base: dict[str, Any] | None = state.get("base")

    @property
    def _constrained(self) -> bool:
        return (self.max_gap, self.min_ratio, self.penalty_weight) != (None, None, None)

    @property
    def _decision_rule(self) -> Any:
        return self.threshold, self.pos_label

    @property
    def _number_columns(self) -> Any:
        return [] if self.base_score is None else [self.base_score]

    @property
    def _favourable(self) -> int | None:
        """The number of the class that people want, if it was named or is needed."""
        needed = self.criterion == "equal_opportunity" or self.min_ratio is not None
        return labels.favourable(self.classes_, self.pos_label, needed)

    @property
    def _scored(self) -> int | None:
        named = labels.favourable(self.classes_, self.pos_label, required=False)
        return 1 if named is None and len(self.classes_) == 2 else named

    def _scores(self, outputs: Floats) -> Floats:
        if outputs.shape[1] == 1:
            return outputs[:, 0] if self._scored else 1 - outputs[:, 0]
        return outputs.max(axis=1) if self._scored is None else outputs[:, self._scored]

    def _decisions(self, outputs: Floats, threshold: float | None = None) -> NDArray[np.intp]:
        if outputs.shape[1] > 1:
            return outputs.argmax(axis=1)
        threshold = self.threshold_ if threshold is None else threshold
        chosen = self._scores(outputs) > threshold + _ROUNDING
        return (chosen == bool(self._scored)).astype(np.intp)

    def _offsets(self, table: Table) -> tuple[Floats, ...]:
        return () if self.base_score_ is None else (self.base_score_.log_odds(table),)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        validation.check_criterion(self.criterion)
        validation.check_range("max_gap", self.max_gap, 0, 1)
        validation.check_range("min_ratio", self.min_ratio, 0, 1)
        validation.check_range("threshold", self.threshold, 1e-6, 1 - 1e-6)
        validation.check_range("selection_rate", self.selection_rate, 1e-4, 1 - 1e-4)
        if self.selection_rate is not None and self.threshold != 0.5:
            raise ValueError("selection_rate takes the place of threshold: set only one of them.")
        fixed = self.penalty_weight is not None
        if fixed and (self.max_gap, self.min_ratio) != (None, None):
            raise ValueError(
                "penalty_weight takes the place of a target: set max_gap=None with it."
            )
        if self.base_score is not None and (fixed or self.network is not None):
            raise ValueError("base_score goes with neither penalty_weight nor network.")
        allowed = ("auto", "wasserstein", "critic" if fixed else "rate")
        if self.penalty not in allowed:
            raise ValueError(
                f"With{'' if fixed else 'out'} penalty_weight, penalty must be one of "
                f"{', '.join(allowed)}; got {self.penalty!r}."
            )

    def _targets(self, y: Any, rows: int, fitting: bool) -> NDArray[np.intp]:
        if not fitting:
            return labels.class_numbers(y, rows, self.classes_)
        self.classes_, numbers = labels.learn_classes(y, rows)
        for name, default in (("threshold", 0.5), ("selection_rate", None), ("base_score", None)):
            if len(self.classes_) > 2 and getattr(self, name) != default:
                raise ValueError(f"{name} is for two classes. Of more, the likeliest is chosen.")
        if self.selection_rate is not None or self.base_score is not None:
            # Taking the second class for the one that is meant could reverse every decision.
            labels.favourable(self.classes_, self.pos_label, required=True)
        return numbers

    def _settles_slowly(self, rows: Rows) -> bool:
        few_gaps = len(self.groups_) <= 4 and len(self.classes_) == 2
        slow = not few_gaps or self.penalty == "wasserstein" or self.penalty_weight is not None
        return self._constrained and (slow or (self.min_ratio, self.selection_rate) != (None, None))

    def _train(self, problem: Problem) -> Trained:
        from fairgan_keras.estimators import fitting

        rows, self._learnt_threshold, self._base = problem.rows, None, None
        task = fitting.Task(rows.targets, *labels.head_for(self.classes_, rows.targets))
        # The scores that the cut-off starts from: without a model, chances as good as the labels.
        guess = np.full((1, 1), 0.5)
        if self.base_score is not None:
            offsets = self._learn_base(problem)
            # The correction is taught the existing model's chances, so only a limit moves it.
            task = replace(task, targets=(guess := expit(offsets)[:, None]), offsets=offsets)

        if self.base_score is not None and self._is_met_by(guess, rows):
            trained = Trained(DenseStack.of_nothing(problem.inputs.shape[1]), guess)
        elif self.penalty_weight is not None:
            settings = self.penalty_weight, self.criterion, self._favourable
            exact = self.penalty == "wasserstein"
            trained = fitting.penalized(problem, task, self.network, exact, *settings)
        else:
            trained = self._train_to_limit(problem, task, guess)

        if self.selection_rate is not None:
            outputs, weights = trained.unseen, rows.survey_weights
            if outputs is None:
                outputs = trained.predictor(problem.inputs)
            elif weights is not None:
                weights = weights[problem.steering]
            self._learnt_threshold = self._threshold_for(outputs, weights)
        return trained

    def _train_to_limit(self, problem: Problem, task: Any, guess: Floats) -> Trained:
        from fairgan_keras.estimators import fitting
        from fairgan_keras.estimators.limits import DecisionLimits

        rows, fixed_rate = problem.rows, self.selection_rate is not None
        by_class = self._constrained and self.criterion != "demographic_parity"
        cells, constraint = Cells.of(rows, problem.steering, by_class, fixed_rate), None
        if self._constrained:
            rates: Any = np.bincount(rows.targets, rows.survey_weights)
            rates, threshold = rates / rates.sum(), self.threshold
            if self.selection_rate is not None:
                if task.offsets is None:
                    threshold = rates[self._scored]
                else:
                    threshold = self._threshold_for(guess, rows.survey_weights)
                rates = np.array([1 - self.selection_rate, self.selection_rate])
                rates = rates if self._scored else rates[::-1]
            limits = DecisionLimits(
                self.criterion,
                self.max_gap,
                self.min_ratio,
                self.penalty == "wasserstein",
                self._favourable,
                rates,
                float(np.clip(1 - threshold if self._scored == 0 else threshold, 1e-6, 1 - 1e-6)),
                fixed_rate,
            )
            constraint = limits.constraint(cells, problem)
        return fitting.train_to_limit(problem, task, self.network, cells, constraint)

    def _learn_base(self, problem: Problem) -> Floats:
        if isinstance(self.encoder_, RawInputs):
            raise ValueError("base_score is a column of a table, and X holds images.")
        rows, schema, scored = problem.rows, self.encoder_.schema, self._scored or 0
        base = BaseScore.learn(
            schema, self.base_score, rows.table, rows.targets, scored, rows.survey_weights
        )
        self._base = base.to_json()
        return base.log_odds(rows.table)

    def _is_met_by(self, outputs: Floats, rows: Rows) -> bool:
        if not self._constrained:
            return True
        found = self._plain_evidence(outputs, rows, self._own_threshold(outputs, rows), False)
        ratios = [ratio.value for ratio in found.ratios.values()]
        wide = self.max_gap is not None and found.gap.value > self.max_gap
        low = self.min_ratio is not None and min(ratios) < self.min_ratio
        return not (wide or low or self.penalty == "wasserstein")

    def _threshold_for(self, outputs: Floats, weights: Floats | None) -> float:
        """Half-way between two scores, where the share above comes nearest `selection_rate`."""
        scores, places = np.unique(self._scores(outputs), return_inverse=True)
        above = 1 - np.r_[0, np.bincount(places, weights).cumsum()] / np.sum(
            len(places) if weights is None else weights
        )
        place = np.abs(above - self.selection_rate).argmin()
        return float(np.r_[0, scores, 1][place : place + 2].mean())

    def _own_threshold(self, outputs: Floats, rows: Rows) -> float:
        """The cut-off that these outputs need, to select as many as the model does."""
        if self.selection_rate is None:
            return self.threshold
        return self._threshold_for(outputs, rows.survey_weights)

    def _evidence(self, outputs: Floats, rows: Rows) -> Evidence:
        evidence = self._plain_evidence(outputs, rows, self.threshold_, with_scores=True)
        if not len(rows):
            return evidence

        def again(some: Rows) -> Any:
            return self._plain_evidence(outputs, some, self.threshold_, False).audits

        evidence = measuring.with_measurable(evidence, rows, again)
        if self.base_score_ is None:
            return evidence
        before = expit(self.base_score_.log_odds(self._known_table(rows.table)))[:, None]
        unchanged = np.array_equal(before, outputs)
        threshold = self.threshold_ if unchanged else self._own_threshold(before, rows)
        decisions = self._decisions(before, threshold), self._decisions(outputs)
        return replace(
            evidence,
            base=self._plain_evidence(before, rows, threshold, with_scores=True),
            change_counts=measuring.changes(rows, *(each == self._scored for each in decisions)),
        )

    def _plain_evidence(
        self, outputs: Floats, rows: Rows, threshold: float, with_scores: bool
    ) -> Evidence:
        decisions = Categories(self._decisions(outputs, threshold), self.classes_.tolist())
        scores = self._scores(outputs) if with_scores and self._scored is not None else None
        favourable = None if self._favourable is None else decisions.names[self._favourable]
        audit = measuring.audit_of(rows, decisions, scores, favourable)
        return Evidence(
            [audit],
            self.criterion,
            self.max_gap,
            self.min_ratio,
            audit["accuracy"].value if len(rows) else None,
            constant=bool(len(rows)) and self._are_constant(decisions.codes, rows),
            whole_scores=self.penalty == "wasserstein" and scores is not None,
        )

    def _predictions(self, outputs: Floats) -> dict[str, Any]:
        decisions = self.classes_[self._decisions(outputs)]
        return {"prediction": decisions, "score": self._scores(outputs)}

    def _is_constant(self, outputs: Floats, rows: Rows) -> bool:
        return self._are_constant(self._decisions(outputs), rows)

    def _are_constant(self, decisions: NDArray[np.intp], rows: Rows) -> bool:
        # A small share that was asked for is no failure.
        asked = self.selection_rate is not None and np.ptp(decisions) > 0
        return not asked and measuring.nearly_constant(decisions, rows.targets)
