"""Algorithm 2's T, as a transformer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from fairgan_keras import validation
from fairgan_keras.estimators import labels, measuring
from fairgan_keras.estimators.base import FairEstimator, Floats
from fairgan_keras.estimators.evidence import Evidence
from fairgan_keras.estimators.plans import Problem
from fairgan_keras.estimators.predictors import Trained
from fairgan_keras.estimators.rows import Rows
from fairgan_keras.validation import Categories


class FairRepresentation(ClassNamePrefixFeaturesOutMixin, TransformerMixin, FairEstimator):
    """A few numbers per row that predict y, and that critics cannot tell the groups apart by.

    Args:
        n_components: How many numbers.
        criterion: Among whom the groups must look alike: everyone ("demographic_parity"), each
            class ("equalized_odds") or the class `pos_label` ("equal_opportunity").
        penalty_weight: The paper's λ. Zero trains without critics.
        pos_label: The outcome that people want.
        network: A Keras model of your own, which is copied and trained on.
        steps, batch_size, learning_rate: By default they follow the size of the data.
        validation_fraction: A share of the rows to hold out for `evidence_`.
        sensitive_columns: The columns of X that hold the groups.
        use_sensitive: Whether the model may look at those columns.
        missing_group: A row without a group is an "error", forms a "group" with the others, or
            under "exclude" trains the model and counts in no gap.
        intersect: Must stay true: the critics compare the sensitive columns' intersections.
        categorical: Columns that are categories, whatever they look like.
        random_state: Fixes the fit.
        verbose: Whether to show Keras' progress bar.

    Attributes:
        evidence_: The audit, on held-out rows, of the linear classifier that was trained behind
            the representation. Audit your own model behind it too.

    Example:
        >>> features = FairRepresentation().fit_transform(X, y, sensitive_features=X["sex"])
    """

    classes_: NDArray[Any]

    def __init__(
        self,
        n_components: int = 4,
        criterion: str = "equalized_odds",
        *,
        penalty_weight: float = 1.0,
        pos_label: Any = None,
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
        self.n_components = n_components
        self.criterion = criterion
        self.penalty_weight = penalty_weight
        self.pos_label = pos_label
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

    def transform(self, X: Any) -> NDArray[np.float64]:
        return self._outputs(X)

    @property
    def _n_features_out(self) -> int:
        return len(self.head_kernel_)

    @property
    def _constrained(self) -> bool:
        return self.penalty_weight > 0

    def _check_parameters(self) -> None:
        super()._check_parameters()
        validation.check_range("n_components", self.n_components or 0, 1, 4096, whole=True)
        validation.check_criterion(self.criterion)
        if self.penalty_weight is None:
            raise ValueError("penalty_weight must be a number. Zero trains without critics.")

    @property
    def _favourable(self) -> int | None:
        needed = self.criterion == "equal_opportunity"
        return labels.favourable(self.classes_, self.pos_label, needed)

    def _targets(self, y: Any, rows: int, fitting: bool) -> NDArray[np.intp]:
        if not fitting:
            return labels.class_numbers(y, rows, self.classes_)
        self.classes_, numbers = labels.learn_classes(y, rows)
        return numbers

    def _train(self, problem: Problem) -> Trained:
        import keras

        from fairgan_keras.estimators import assembly, fitting
        from fairgan_keras.training import Wasserstein
        from fairgan_keras.training.building import building

        targets = problem.rows.targets
        task = fitting.Task(targets, *labels.head_for(self.classes_, targets))
        with building(problem.seed):
            network = assembly.network_for(problem, self.network, self.n_components, "linear")
            network, head = (
                assembly.standardized(network),
                keras.layers.Dense(task.outputs, task.activation),
            )
        critic = Wasserstein() if self._constrained else None
        settings = self.penalty_weight, self.criterion, self._favourable
        fitting.train_at_weight(problem, task, network, head, critic, *settings)
        if self._constrained:
            with building(problem.seed):
                network = assembly.without_thin_directions(network, problem)
        self.head_kernel_, self.head_bias_ = head.get_weights()
        return Trained(assembly.predictor_of(network, problem, self.network))

    def _evidence(self, outputs: Floats, rows: Rows) -> Evidence:
        if not len(rows):
            return Evidence(
                [measuring.audit_of(rows, None, None)], self.criterion, None, None, None
            )
        logits = outputs @ self.head_kernel_ + self.head_bias_
        codes = logits.argmax(axis=1) if logits.shape[1] > 1 else (logits[:, 0] > 0).astype(np.intp)
        decisions = Categories(codes, self.classes_.tolist())
        favourable = None if self._favourable is None else decisions.names[self._favourable]
        audit = measuring.audit_of(rows, decisions, None, favourable)
        score, constant = audit["accuracy"].value, self._is_constant(outputs, rows)
        return Evidence([audit], self.criterion, None, None, score, constant=constant)
