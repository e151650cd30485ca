"""Algorithm 2's T, as a transformer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from fairgan_keras import validation
from fairgan_keras.auditing.measuring import measure
from fairgan_keras.estimators.base import no_audit
from fairgan_keras.estimators.evidence import Evidence
from fairgan_keras.estimators.labelled import LabelledEstimator
from fairgan_keras.estimators.plans import Problem
from fairgan_keras.estimators.predictors import Predictor
from fairgan_keras.validation import Categories


class FairRepresentation(ClassNamePrefixFeaturesOutMixin, TransformerMixin, LabelledEstimator):
    """A few numbers per row that predict y, and that critics cannot tell the groups apart by.

    Args:
        n_components: How many numbers.
        criterion: Among whom the groups must look alike: everyone ("demographic_parity"), each
            class ("equalized_odds") or the class `pos_label` ("equal_opportunity").
        penalty_weight: The paper's λ. Zero trains without critics.

    docs/estimators.md describes the rest. After `fit`, `evidence_` audits the linear classifier
    that was trained behind the representation. Audit your own model behind it too.
    """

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
        validation_fraction: float = 0.15,
        sensitive_columns: Any = None,
        use_sensitive: bool = False,
        missing_group: str = "error",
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
        validation.check_range("penalty_weight", self.penalty_weight, 0, 1e6)

    def _train(self, problem: Problem) -> Predictor:
        import keras

        from fairgan_keras.estimators import assembly, fitting
        from fairgan_keras.training import Wasserstein

        outputs, activation, loss = self._head
        problem = self._with_strata(problem)
        network = assembly.network_for(problem, self.network, self.n_components, "linear")
        network, head = assembly.standardized(network), keras.layers.Dense(outputs, activation)
        critic = Wasserstein() if self._constrained else None
        only = self._critics_class(problem) if self._constrained else None
        fitting.train(problem, network, loss, critic, self.penalty_weight, head, only)
        if self._constrained:
            network = assembly.without_thin_directions(network, problem)
        self.head_kernel_, self.head_bias_ = head.get_weights()
        return assembly.predictor_of(network, problem, self.network)

    def _evidence(self, outputs: Any, targets: NDArray[np.intp], groups: Categories) -> Evidence:
        if outputs is None:
            return Evidence([no_audit()], self.criterion, None, None, None)
        logits = outputs @ self.head_kernel_ + self.head_bias_
        codes = logits.argmax(axis=1) if logits.shape[1] > 1 else (logits[:, 0] > 0).astype(np.intp)
        decisions = Categories(codes, self.classes_.tolist())
        code = self._favourable(self.criterion == "equal_opportunity")
        audit = measure(
            groups, decisions, targets, None, None if code is None else decisions.names[code]
        )
        return Evidence([audit], self.criterion, None, None, audit["accuracy"].value)
