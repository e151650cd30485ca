"""A classifier that keeps the gap between groups under a limit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from fairgan_keras import validation
from fairgan_keras.auditing.measuring import measure
from fairgan_keras.estimators import plans
from fairgan_keras.estimators.base import no_audit
from fairgan_keras.estimators.evidence import Evidence
from fairgan_keras.estimators.labelled import LabelledEstimator
from fairgan_keras.estimators.plans import Problem
from fairgan_keras.estimators.predictors import Predictor
from fairgan_keras.validation import Categories

_MOST_MULTIPLIERS = 400_000


class FairClassifier(ClassifierMixin, LabelledEstimator):
    """The most accurate classifier that it can find whose gap between groups is under `max_gap`.

    Args:
        criterion: "demographic_parity", "equalized_odds" or "equal_opportunity".
        max_gap: The widest difference allowed between two groups' rates, or `None`.
        min_ratio: The lowest ratio allowed between two groups' rates of `pos_label`.
        pos_label: The outcome that people want.
        threshold: Of two classes, `pos_label` (or else the second) is chosen above this chance.
        penalty: "rate" narrows the gap at the threshold, and "wasserstein" at every threshold.
            "critic" is the paper's, and needs `penalty_weight`. "auto" is the first or the last.
        penalty_weight: The paper's fixed λ, in place of `max_gap`.

    docs/estimators.md describes the rest. After `fit`, `evidence_` tells what was reached.
    """

    def __init__(
        self,
        criterion: str = "demographic_parity",
        max_gap: float | None = 0.02,
        *,
        min_ratio: float | None = None,
        pos_label: Any = None,
        threshold: float = 0.5,
        penalty: str = "auto",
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
        self.criterion = criterion
        self.max_gap = max_gap
        self.min_ratio = min_ratio
        self.pos_label = pos_label
        self.threshold = threshold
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

    @property
    def scored_class_(self) -> Any:
        if self.pos_label is None and len(self.classes_) == 2:
            return self.classes_.tolist()[1]
        return self.pos_label

    @property
    def _constrained(self) -> bool:
        return (self.max_gap, self.min_ratio, self.penalty_weight) != (None, None, None)

    @property
    def _cut_off(self) -> float:
        """The threshold as it applies to the network's output: the second class's chance."""
        return 1 - self.threshold if self._favourable(required=False) == 0 else self.threshold

    def _decisions(self, outputs: NDArray[np.float64]) -> NDArray[np.intp]:
        if outputs.shape[1] == 1:
            return (outputs[:, 0] > self._cut_off).astype(np.intp)
        return outputs.argmax(axis=1)

    def _scores(self, outputs: NDArray[np.float64]) -> NDArray[np.float64]:
        code = self._favourable(required=False)
        if outputs.shape[1] == 1:
            return 1 - outputs[:, 0] if code == 0 else outputs[:, 0]
        return outputs.max(axis=1) if code is None else outputs[:, code]

    def _settles_slowly(self, groups: int) -> bool:
        few_gaps = groups <= 4 and len(self.classes_) == 2
        return not few_gaps or self.penalty == "wasserstein" or self.penalty_weight is not None

    def _is_constant(self, outputs: NDArray[np.float64]) -> bool:
        return bool(np.ptp(self._decisions(outputs)) == 0)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        validation.check_range("max_gap", self.max_gap, 0, 1)
        validation.check_range("min_ratio", self.min_ratio, 0, 1)
        validation.check_range("threshold", self.threshold, 1e-6, 1 - 1e-6)
        validation.check_range("penalty_weight", self.penalty_weight, 0, 1e6)
        fixed = self.penalty_weight is not None
        if fixed and (self.max_gap, self.min_ratio) != (None, None):
            raise ValueError(
                "penalty_weight takes the place of a target: set max_gap=None with it."
            )
        allowed = ("auto", "wasserstein", "critic" if fixed else "rate")
        if self.penalty not in allowed:
            raise ValueError(
                f"With{'' if fixed else 'out'} penalty_weight, penalty must be one of "
                f"{', '.join(allowed)}; got {self.penalty!r}."
            )

    def _train(self, problem: Problem) -> Predictor:
        from fairgan_keras.estimators import assembly, fitting
        from fairgan_keras.training import ExactWasserstein, Wasserstein

        outputs, activation, loss = self._head
        if outputs > 1 and self.threshold != 0.5:
            raise ValueError("threshold is for two classes. Of more, the likeliest is chosen.")
        problem = self._with_strata(problem)
        network = assembly.network_for(problem, self.network, outputs, activation)
        if self.penalty_weight is None:
            fitting.train(problem, network, loss, self._constraint(problem, outputs))
        else:
            divergence = ExactWasserstein() if self.penalty == "wasserstein" else Wasserstein()
            only = self._critics_class(problem)
            fitting.train(problem, network, loss, divergence, self.penalty_weight, only_class=only)
        return assembly.predictor_of(network, problem, self.network)

    def _constraint(self, problem: Problem, outputs: int) -> Any:
        from fairgan_keras.training import constraints

        sizes = problem.cell_sizes
        if (multipliers := sizes.size * sizes.shape[1] * outputs) > _MOST_MULTIPLIERS:
            raise ValueError(
                f"These groups and classes give {multipliers:,} gaps to bound, and the limit is "
                f"{_MOST_MULTIPLIERS:,}. Merge some of them."
            )
        parts: list[constraints.Constraint] = []
        shared = sizes / sizes.sum(), problem.plan.steps, self._cut_off
        base_rates = np.bincount(problem.targets) / len(problem.targets)
        if self.max_gap is not None:
            # Within a class, the rates of the decisions are not known beforehand.
            rates = base_rates[-outputs:] if problem.classes is None else np.full(outputs, 0.2)
            slack = plans.slack(self.max_gap, np.sqrt(rates * (1 - rates)), sizes)
            if self.criterion == "equal_opportunity":
                wanted = self._favourable(required=True)
                held = np.eye(len(sizes), dtype=bool)[wanted]
                slack = np.where(
                    held[:, None, None] & (held | (outputs == 1))[:outputs], slack, 1.0
                )
            parts.append(constraints.RateConstraint(slack, *shared))
            if self.penalty == "wasserstein":
                parts.append(constraints.DistanceConstraint(slack, *shared))
        if self.min_ratio is not None:
            wanted = self._favourable(required=True)
            assert wanted is not None
            ratio, rate = 1 - plans.AIM * (1 - self.min_ratio), float(base_rates[wanted])
            no_slack = np.zeros((1, sizes.shape[1], 1))
            parts.append(
                constraints.RatioConstraint(
                    no_slack, *shared, ratio=ratio, favourable=wanted, base_rate=rate
                )
            )
        return constraints.AllOf(parts) if parts else None

    def _evidence(self, outputs: Any, targets: NDArray[np.intp], groups: Categories) -> Evidence:
        goal = self.criterion, self.max_gap, self.min_ratio
        if outputs is None:
            return Evidence([no_audit()], *goal, None)
        code = self._favourable(self.criterion == "equal_opportunity" or self.min_ratio is not None)
        decisions = Categories(self._decisions(outputs), self.classes_.tolist())
        scores = None if self.scored_class_ is None else self._scores(outputs)
        favourable = None if code is None else decisions.names[code]
        audit = measure(groups, decisions, targets, scores, favourable)
        return Evidence([audit], *goal, audit["accuracy"].value)
