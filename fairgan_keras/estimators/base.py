"""What the three estimators share: the course of a fit, predicting, and saving."""

import gc
import numbers
import warnings
import weakref
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from fairgan_keras import validation
from fairgan_keras.auditing.findings import MISSED
from fairgan_keras.estimators import explanations, model_file, plans, splitting
from fairgan_keras.estimators.evidence import (
    HELD_OUT,
    OUT_OF_FOLD,
    USELESS,
    Evidence,
    FairnessWarning,
)
from fairgan_keras.estimators.inputs import RawInputs, as_table, rows_of
from fairgan_keras.estimators.plans import Plan, Problem
from fairgan_keras.estimators.predictors import Trained
from fairgan_keras.estimators.rows import People, Rows
from fairgan_keras.runtime import import_backend_quietly, without_retracing_warnings
from fairgan_keras.tabular.encoding import TableEncoder
from fairgan_keras.tabular.schema import Schema, Table, column_names, column_of
from fairgan_keras.tabular.unfamiliar import Unfamiliar

Floats = NDArray[np.float64]
_ROWS_AT_A_TIME = 50_000
_BYTES_WORTH_COLLECTING = 30 * 10**6
_HELD_OUT_AT_A_FIXED_WEIGHT = 0.15


class FairEstimator(BaseEstimator):
    """A subclass says how y is read, what is trained, and what is measured."""

    # With routing on, a Pipeline or a search hands these over without being asked.
    __metadata_request__fit: ClassVar = dict.fromkeys(
        ("sensitive_features", "clusters", "survey_weight"), True
    )

    penalty_weight: Any
    network: Any
    steps: int | None
    batch_size: int | None
    learning_rate: float | None
    validation_fraction: float | None
    sensitive_columns: Any
    use_sensitive: bool
    missing_group: str
    intersect: bool
    categorical: Any
    random_state: Any
    verbose: bool

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        sensitive_features: Any = None,
        clusters: Any = None,
        survey_weight: Any = None,
        X_val: Any = None,
        y_val: ArrayLike | None = None,
        sensitive_features_val: Any = None,
        clusters_val: Any = None,
        survey_weight_val: Any = None,
        callbacks: Sequence[Any] = (),
    ) -> Self:
        """Train, and measure the result on rows that the network did not learn from.

        Args:
            X: A DataFrame, an array, a sparse matrix, or images.
            y: The target.
            sample_weight: Each row's weight in the loss. The gaps still count everyone once.
            sensitive_features: Each row's group, in one column or several, or their names in X.
            clusters: Each row's person, household or site, or that column's name. Rows that
                share one are kept together. By default, an id in X that recurs.
            survey_weight: How many people each row stands for, or that column's name. It weighs
                the loss, the gaps and their intervals.
            X_val: Rows to measure `evidence_` on. They steer nothing. `y_val` and the other
                arguments that end in `_val` go with them; columns' names need no repeating.
            callbacks: Keras callbacks.

        Returns:
            The estimator, with `evidence_` set.
        """
        # Check.
        self._check_parameters()
        table, seed = as_table(X), self._seed()
        validate_data(self, table, y, skip_check_array=True)
        self.__dict__.pop("predictor_", None)
        people = People(sensitive_features, clusters, survey_weight, sample_weight)
        rows, schema = self._examine(self._read(table, y, people, fitting=True))
        others = None
        if X_val is not None:
            given = People(sensitive_features_val, clusters_val, survey_weight_val)
            others = self._read_validation(X_val, y_val, given, people)

        # Split.
        held = splitting.set_aside(rows, self._held_out_share(rows, others), seed)
        used = np.flatnonzero(~held & rows.counting)
        training = rows.take(used)
        members, folds = self._folds(training, seed, measured=others is None and not held.any())

        # Encode.
        inputs = self._learn_encoding(training, schema, folds if members > 1 else None)

        # Train.
        import_backend_quietly()
        chosen = {name: getattr(self, name) for name in ("steps", "batch_size", "learning_rate")}
        groups = len(self.groups_) * self._constrained
        plan = Plan.of(inputs, members, groups, self._settles_slowly(training), **chosen)
        watchers = {"callbacks": list(callbacks), "verbose": int(self.verbose)}
        problem = Problem(
            training, inputs, schema is not None, members, folds, plan, seed, watchers
        )
        steering, size, held_inputs = problem.steering, inputs.nbytes, weakref.ref(inputs)
        with without_retracing_warnings():
            self.predictor_, unseen = self._train(problem)
        del problem, inputs
        if size > _BYTES_WORTH_COLLECTING and (members == 1 or held_inputs() is not None):
            # TensorFlow keeps the rows in reference cycles, which Python is slow to find.
            gc.collect()

        # Measure.
        if others is not None:
            self._keep_evidence(others, np.arange(len(others)))
        elif held.any() or unseen is None:
            self._keep_evidence(rows, np.flatnonzero(held))
        else:
            source = OUT_OF_FOLD if members > 1 else HELD_OUT
            self._keep_evidence(rows, used[steering], unseen, source)
            held[used[steering]] = members == 1
        self.held_out_rows_ = np.flatnonzero(held)
        self._warn_of_failure(training)
        return self

    def evaluate(
        self,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any = None,
        clusters: Any = None,
        survey_weight: Any = None,
    ) -> Evidence:
        """The same evidence as `evidence_`, on other rows. The arguments are as for `fit`."""
        check_is_fitted(self)
        rows = self._read(as_table(X), y, People(sensitive_features, clusters, survey_weight))
        return self._evidence(self._outputs(rows.table), rows)

    def explain(self, X: Any, output: int | None = None) -> pd.DataFrame:
        """Each input column's contribution to each row's score.

        Args:
            X: The rows to explain.
            output: Which of a regressor's several targets, counted from 0.

        Returns:
            A row for each of X's, and a column for each column in use. A classifier's are parts
            of the log-odds of `pos_label`, and a regressor's of the prediction. A row's sum
            differs from that by one constant. docs/tables.md says what they are measured from.
        """
        return explanations.explain(self, self._known_table(X), output)

    def unseen_categories(self, X: Any) -> dict[str, int]:
        """For each column, the rows whose category training saw never or hardly ever."""
        return self.encoder_.unseen(self._known_table(X))

    def save(self, path: str | Path) -> None:
        """Write one file, for `fairgan_keras.load`."""
        check_is_fitted(self)
        model_file.save(self, Path(path))

    @property
    def evidence_(self) -> Evidence | None:
        """What was reached. It is `None` without groups, or once the decisions were changed."""
        evidence, rule = self._measured
        return evidence if rule == self._decision_rule else None

    @evidence_.setter
    def evidence_(self, evidence: Evidence | None) -> None:
        self._measured = evidence, self._decision_rule

    @property
    def ignored_(self) -> dict[str, str]:
        """The columns that the model does not look at, each with the reason."""
        return self.encoder_.ignored

    @property
    def columns_(self) -> dict[str, str]:
        """How each column that the model looks at was read."""
        return self.encoder_.readings

    def fitted_state(self) -> dict[str, Any]:
        """What the model file keeps beside the encoding, the network and the evidence."""
        return {"cluster_column": self.cluster_column_}

    def restore_state(self, state: dict[str, Any]) -> None:
        self.cluster_column_ = state.get("cluster_column")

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

    # What a subclass must say.

    @property
    def _constrained(self) -> bool:
        raise NotImplementedError

    def _targets(self, y: Any, rows: int, fitting: bool) -> NDArray[Any]:
        """y as class numbers, or as a matrix of quantities."""
        raise NotImplementedError

    def _train(self, problem: Problem) -> Trained:
        raise NotImplementedError

    def _evidence(self, outputs: Floats, rows: Rows) -> Evidence:
        raise NotImplementedError

    # What it may.

    _decision_rule: Any = ()
    _number_columns: Any = ()

    def _settles_slowly(self, rows: Rows) -> bool:
        return self._constrained

    def _offsets(self, table: Table) -> tuple[Floats, ...]:
        return ()

    def _predictions(self, outputs: Floats) -> dict[str, Any]:
        return {}

    def _is_constant(self, outputs: Floats, rows: Rows) -> bool:
        return bool(outputs.std(axis=0).max() < 1e-3)

    # The steps of a fit.

    def _check_parameters(self) -> None:
        validation.check_range("validation_fraction", self.validation_fraction, 0, 0.5)
        validation.check_range("penalty_weight", self.penalty_weight, 0, 1e6)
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

    def _read(self, table: Table, y: Any, people: People, fitting: bool = False) -> Rows:
        validation.check_indexes(X=table, y=y, **people._asdict())
        found = None if fitting else self.cluster_column_
        if people.clusters is None and found is not None and found in getattr(table, "columns", ()):
            people = people._replace(clusters=column_of(table, found))
        rows = Rows.read(table, self._targets(y, table.shape[0], fitting), people, self)
        if rows.groups is None and (self._constrained or not fitting):
            raise ValueError(
                "sensitive_features is required: pass each row's group, or set sensitive_columns."
                + " For a model without a constraint, set max_gap=None." * fitting
            )
        if rows.groups is None or fitting:
            return rows
        return replace(rows, groups=rows.groups.with_absent(self.groups_))

    def _examine(self, rows: Rows) -> tuple[Rows, Schema | None]:
        """Note the groups, and decide what each column is, unless X goes in as it is."""
        table, groups, schema = rows.table, rows.groups, None
        self.groups_, self.cluster_column_ = [] if groups is None else groups.names, None
        if not hasattr(self, "feature_names_in_") and table.ndim == 2:
            places = {column_names(table).index(name): why for name, why in rows.left_out.items()}
            rows = replace(rows, table=_by_place(table), left_out=places)
        if table.ndim == 2 and not getattr(self.network, "weights", None):
            settings = self.categorical, rows.left_out, self._number_columns
            schema = Schema.learn(rows.table, *settings, None if groups is None else groups.joint)
            if rows.clusters is None and schema.recurring_id is not None:
                self.cluster_column_ = schema.recurring_id
                ids = column_of(rows.table, schema.recurring_id)
                rows = replace(rows, clusters=validation.check_clusters(ids, len(rows)))
        self.rare_groups_ = rows.rare_groups()
        return rows, schema

    def _read_validation(self, X: Any, y: Any, given: People, in_training: People) -> Rows | None:
        people = given.or_as_named_in(in_training)
        if people.sensitive_features is None and self.sensitive_columns is None:
            if self._constrained:
                raise ValueError("X_val needs its groups: pass sensitive_features_val.")
            return None
        if y is None:
            raise ValueError("X_val needs its targets: pass y_val.")
        if people.survey_weight is None and in_training.survey_weight is not None:
            raise ValueError("X_val needs its weights, as X has them: pass survey_weight_val.")
        return self._read(as_table(X), y, people)

    def _held_out_share(self, rows: Rows, others: Rows | None) -> float:
        if rows.groups is None or others is not None:
            return 0
        if self.validation_fraction is None:
            return 0 if self.penalty_weight is None else _HELD_OUT_AT_A_FIXED_WEIGHT
        return self.validation_fraction

    def _folds(self, rows: Rows, seed: int, measured: bool) -> tuple[int, NDArray[np.intp]]:
        """How many members learn, and each row's fold. A single one leaves out fold 0."""
        if len(rows) < 2:
            raise ValueError(f"Training needs two rows or more; got {len(rows)} sample(s).")
        if self.penalty_weight is not None:
            return 1, np.ones(len(rows), np.intp)
        if self.network is None and rows.table.ndim == 2:
            return plans.MEMBERS, splitting.folds_of(rows, plans.MEMBERS, seed)
        wanted = rows.groups is not None and (self._constrained or measured)
        return 1, 1 - splitting.set_aside(rows, plans.STEERING_FRACTION * wanted, seed)

    def _learn_encoding(self, rows: Rows, schema: Schema | None, folds: Any) -> NDArray[Any]:
        copies = [] if rows.groups is None or self.use_sensitive else rows.groups.compared.values()
        self.encoder_: TableEncoder | RawInputs
        if schema is None:
            self.encoder_ = RawInputs.learn(rows.table, rows.left_out, list(copies))
            return self.encoder_.encode(rows.table)
        # A model that does not see the groups can treat them alike only if it can sense them.
        targets = rows.encoding_targets(
            with_groups=self._constrained and self.penalty_weight is None
        )
        self.encoder_, inputs = TableEncoder.learn(
            rows.table,
            targets,
            next(iter(copies), None),
            schema=schema,
            clusters=rows.clusters,
            folds=folds,
        )
        return inputs

    def _keep_evidence(
        self, rows: Rows, places: NDArray[np.intp], outputs: Any = None, source: str = HELD_OUT
    ) -> None:
        self.evidence_, self.evidence_predictions_ = None, None
        if rows.groups is None:
            return
        rows, steered = rows.take(places), outputs is not None and self._constrained
        if outputs is None:
            outputs = self._outputs(rows.table, warn=False) if len(rows) else np.zeros((0, 1))
        found = None if self.cluster_column_ is None else str(self.cluster_column_)
        evidence = self._evidence(outputs, rows)
        if evidence.measurable is not None:
            evidence = replace(evidence, measurable=replace(evidence.measurable, steered=steered))
        self.evidence_ = replace(evidence, source=source, steered=steered, cluster_column=found)
        self.evidence_predictions_ = pd.DataFrame(self._predictions(outputs), places)

    def _warn_of_failure(self, training: Rows) -> None:
        evidence = self.evidence_
        if evidence is not None and evidence.rows:
            self.constant_ = evidence.constant
        else:
            sample = training.take(np.arange(0, len(training), 1 + len(training) // 2000))
            self.constant_ = self._is_constant(self._outputs(sample.table, warn=False), sample)
        failed = evidence is not None and (evidence.verdict == MISSED or evidence.constant)
        if evidence is not None and evidence.verdict is not None:
            # With fewer than two groups that are large enough, no limit was held.
            failed |= not evidence.rows or len(self.groups_) - len(evidence.small_groups) < 2
        if failed:
            warnings.warn(str(evidence), FairnessWarning, stacklevel=3)
        elif self.constant_:
            warnings.warn(USELESS, FairnessWarning, stacklevel=3)

    # Predicting.

    def _outputs(self, X: Any, warn: bool = True) -> Floats:
        table, unfamiliar, parts = self._known_table(X), Unfamiliar(), []
        for start in range(0, table.shape[0], _ROWS_AT_A_TIME):
            whole = table.shape[0] <= _ROWS_AT_A_TIME
            piece = table if whole else rows_of(table, slice(start, start + _ROWS_AT_A_TIME))
            inputs = self.encoder_.encode(piece, unfamiliar if warn else None)
            parts.append(self.predictor_(inputs, *self._offsets(piece)))
        unfamiliar.warn()
        return np.concatenate(parts)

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


def _by_place(table: Table) -> Table:
    return table.set_axis(range(table.shape[1]), axis=1) if hasattr(table, "set_axis") else table
