"""What the three estimators share: reading the data, holding rows out, predicting and saving."""

import gc
import numbers
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from fairgan_keras import validation
from fairgan_keras.auditing import Audit
from fairgan_keras.auditing.findings import MISSED
from fairgan_keras.estimators.evidence import Evidence, FairnessWarning
from fairgan_keras.estimators.groups import find_groups, held_out, names_columns
from fairgan_keras.estimators.inputs import RawInputs, as_table, rows_of
from fairgan_keras.estimators.plans import Plan, Problem
from fairgan_keras.estimators.predictors import Predictor
from fairgan_keras.runtime import import_backend_quietly, without_retracing_warnings
from fairgan_keras.tabular import encoding
from fairgan_keras.tabular.encoding import Table, TableEncoder, column_names, column_of
from fairgan_keras.validation import Categories

_ROWS_AT_A_TIME = 50_000
_BYTES_WORTH_COLLECTING = 30 * 10**6


class FairEstimator(BaseEstimator):
    """docs/estimators.md describes the parameters."""

    # With routing on, a Pipeline or a search hands the groups over without being asked.
    __metadata_request__fit: ClassVar = {"sensitive_features": True}

    network: Any
    steps: int | None
    batch_size: int | None
    learning_rate: float | None
    validation_fraction: float
    sensitive_columns: Any
    use_sensitive: bool
    missing_group: str
    random_state: Any
    verbose: bool

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        sensitive_features: Any = None,
        X_val: Any = None,
        y_val: ArrayLike | None = None,
        sensitive_features_val: Any = None,
        callbacks: Sequence[Any] = (),
    ) -> Self:
        """Train, and measure the result on `X_val`, or else on rows that are held out of X.

        `sensitive_features` holds each row's group, or names columns of X. `sample_weight`
        weighs the loss; the gaps count every person once. `callbacks` are Keras'.
        """
        self._check_parameters()
        table = as_table(X)
        validate_data(self, table, y, skip_check_array=True)
        self.__dict__.pop("predictor_", None)
        targets = self._learn_targets(y, table.shape[0])
        groups, sensitive = self._groups_in(table, sensitive_features, self._constrained)
        weights = validation.check_weights(sample_weight, table.shape[0])
        seed = self._seed()

        held = np.zeros(table.shape[0], bool)
        if groups is not None and X_val is None:
            held = held_out(groups.codes, targets, self.validation_fraction, seed)
        elif X_val is not None and sensitive_features_val is None and sensitive:
            sensitive_features_val = sensitive if names_columns(sensitive_features) else None
        used = np.flatnonzero(~held & (weights > 0))
        # Groups make the draws. A fit without any has two of no meaning.
        drawn = np.arange(len(used)) % 2 if groups is None else groups.codes[used]
        present, codes = np.unique(drawn, return_inverse=True)
        if len(present) < 2:
            raise ValueError(
                f"Training needs rows of two groups; got {len(used)} sample(s) of one."
            )
        self.groups_ = [] if groups is None else list(map(validation.group_name, groups.names))

        import_backend_quietly()
        from fairgan_keras.training.building import building

        copies = None if groups is None or self.use_sensitive else Categories(codes, list(present))
        inputs = self._learn_encoding(rows_of(table, used), targets[used], copies, sensitive)
        plan = Plan.of(
            inputs,
            self._constrained and self._settles_slowly(len(present)),
            steps=self.steps,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
        )
        encoded = isinstance(self.encoder_, TableEncoder)
        given_weights = None if sample_weight is None else weights[used]
        watchers = {"callbacks": list(callbacks), "verbose": int(self.verbose)}
        with building(seed), without_retracing_warnings():
            given = inputs, encoded, targets[used], codes, None, given_weights
            self.predictor_ = self._train(Problem(*given, plan, seed, watchers))
        if inputs.nbytes > _BYTES_WORTH_COLLECTING:
            # TensorFlow keeps the rows in reference cycles, which Python is slow to find.
            gc.collect()

        self.evidence_: Evidence | None = None
        if X_val is not None:
            self.evidence_ = self.evaluate(X_val, y_val, sensitive_features=sensitive_features_val)
        elif groups is not None:
            rows = np.flatnonzero(held)
            theirs = Categories(groups.codes[rows], groups.names)
            outputs = self._outputs(rows_of(table, rows)) if len(rows) else None
            self.evidence_ = self._evidence(outputs, targets[rows], theirs)
        self.held_out_rows_ = np.flatnonzero(held)
        spacing = 1 + len(inputs) // (5000 if inputs.ndim == 2 else 1000)
        self.constant_ = self._is_constant(self.predictor_(inputs[::spacing]))
        self._warn_of_failure()
        return self

    def evaluate(self, X: Any, y: Any, *, sensitive_features: Any = None) -> Evidence:
        """The same evidence as `evidence_`, on other rows."""
        table = as_table(X)
        groups = self._groups_in(table, sensitive_features, required=True)[0]
        names = list(map(validation.group_name, groups.names))
        # A group of the training rows that is absent here is not shown to be treated fairly.
        names += [name for name in self.groups_ if name not in names]
        if len(names) == len(groups.names) + len(self.groups_):
            names = names[: len(groups.names)]
        outputs = self._outputs(table)
        return self._evidence(
            outputs, self._targets(y, len(outputs)), Categories(groups.codes, names)
        )

    def unseen_categories(self, X: Any) -> dict[str, int]:
        """For each column, the rows whose category training saw never or hardly ever."""
        return self.encoder_.unseen(self._known_table(X))

    @property
    def ignored_(self) -> dict[str, str]:
        """The columns that the model does not look at, each with the reason."""
        return self.encoder_.ignored

    def save(self, path: str | Path) -> None:
        """Write one file, for `fairgan_keras.load`."""
        from fairgan_keras.estimators.model_file import save

        check_is_fitted(self)
        save(self, Path(path))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "predictor_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def __sklearn_clone__(self) -> Self:
        # Fitting copies the network, so clones can share it. Not every network can be deep-copied.
        network, self.network = self.network, None
        try:
            return super().__sklearn_clone__().set_params(network=network)
        finally:
            self.network = network

    @property
    def _constrained(self) -> bool:
        raise NotImplementedError

    def _settles_slowly(self, groups: int) -> bool:
        return True

    def _learn_targets(self, y: Any, rows: int) -> NDArray[Any]:
        """Learn how y is coded, and return it as class numbers or as a matrix."""
        raise NotImplementedError

    def _targets(self, y: Any, rows: int) -> NDArray[Any]:
        raise NotImplementedError

    def _train(self, problem: Problem) -> Predictor:
        raise NotImplementedError

    def _evidence(self, outputs: Any, targets: NDArray[Any], groups: Categories) -> Any:
        """`outputs` is `None` if no row was held out."""
        raise NotImplementedError

    def _is_constant(self, outputs: NDArray[np.float64]) -> bool:
        return bool(outputs.std(axis=0).max() < 1e-3)

    def _outputs(self, X: Any) -> NDArray[np.float64]:
        table = self._known_table(X)
        if table.shape[0] <= _ROWS_AT_A_TIME:
            return self.predictor_(self.encoder_.encode(table))
        starts = range(0, table.shape[0], _ROWS_AT_A_TIME)
        pieces = (rows_of(table, slice(start, start + _ROWS_AT_A_TIME)) for start in starts)
        return np.concatenate([self.predictor_(self.encoder_.encode(piece)) for piece in pieces])

    def _known_table(self, X: Any) -> Table:
        """A DataFrame's columns are found by name, and those of anything else by place."""
        check_is_fitted(self)
        table, names = as_table(X), getattr(self, "feature_names_in_", None)
        if names is not None and isinstance(table, pd.DataFrame):
            return table
        if table.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {table.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return _by_place(table) if names is None else pd.DataFrame(table, columns=names)

    def _learn_encoding(
        self, table: Table, targets: NDArray[Any], copies: Categories | None, sensitive: list[Any]
    ) -> NDArray[Any]:
        left_out = {} if self.use_sensitive else dict.fromkeys(sensitive, "sensitive")
        if not hasattr(self, "feature_names_in_") and table.ndim == 2:
            left_out = {column_names(table).index(name): why for name, why in left_out.items()}
            table = _by_place(table)
        self.encoder_: TableEncoder | RawInputs
        if table.ndim > 2 or getattr(self.network, "weights", None):
            for name in column_names(table) if table.ndim == 2 and copies else []:
                if encoding.copies_groups(pd.factorize(column_of(table, name))[0], copies):
                    left_out[name] = "sensitive"
            self.encoder_ = RawInputs.learn(table, left_out)
            return self.encoder_.encode(table)
        if targets.ndim == 1:
            commonest = np.argsort(-np.bincount(targets), kind="stable")
            targets = (targets[:, None] == commonest[: 1 if len(commonest) == 2 else 16]) * 1.0
        self.encoder_, inputs = TableEncoder.learn(table, targets, copies, left_out)
        return inputs

    def _groups_in(self, table: Table, given: Any, required: bool) -> tuple[Any, list[Any]]:
        return find_groups(table, given, self.sensitive_columns, self.missing_group, required)

    def _check_parameters(self) -> None:
        validation.check_range("validation_fraction", self.validation_fraction, 0, 0.5)
        validation.check_range("steps", self.steps, 1, 10**8, whole=True)
        validation.check_range("batch_size", self.batch_size, 2, 10**5, whole=True)
        validation.check_range("learning_rate", self.learning_rate, 1e-8, 1)
        if self.network is not None and not hasattr(self.network, "layers"):
            raise ValueError(f"network must be a Keras model; got {self.network!r}.")

    def _seed(self) -> int:
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31 - 1))
        if isinstance(self.random_state, numbers.Integral):
            return int(self.random_state)
        return int(np.random.default_rng(self.random_state).integers(2**31 - 1))

    def _warn_of_failure(self) -> None:
        if self.constant_:
            message = "The model gives everyone the same prediction, so it is fair but useless."
            warnings.warn(message, FairnessWarning, stacklevel=3)
        if self.evidence_ is not None and self.evidence_.verdict == MISSED:
            warnings.warn(str(self.evidence_), FairnessWarning, stacklevel=3)


def no_audit() -> Audit:
    return Audit({"rows": 0, "level": 0.95, "groups": [], "group_rows": []})


def _by_place(table: Table) -> Table:
    return table.set_axis(range(table.shape[1]), axis=1) if hasattr(table, "set_axis") else table
