"""Other libraries' fair classifiers. Each function fits one, and returns its `predict`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from fairgan_keras.data.encoding import one_hot_and_scale

Predict = Callable[..., Any]
OLD_SCORE = "old_score"
# Both adversaries get about this many steps of 256 rows, whatever the size of the table.
_STEPS, _BATCH = 2500, 256


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows to learn from. If `X` has the column `OLD_SCORE`, that model is to be repaired."""

    X: pd.DataFrame
    y: Any
    s: Any
    criterion: str = "demographic_parity"
    clusters: Any = None
    selection_rate: float | None = None
    # Whether a limit is the least ratio of the groups' selection rates, and not the widest gap.
    limits_ratio: bool = False


def lightgbm(problem: Problem, _: None) -> Predict:
    """No limit: the bound on accuracy and on time. Of a model to repair, that model as it is."""
    model, rate = _outcome_model(problem, np.arange(len(problem.y))), problem.selection_rate

    def predict(rows: pd.DataFrame) -> Any:
        chances = model(rows)[:, 1]
        # At a fixed volume it ranks the very rows that it is asked about, so it hits that exactly.
        return chances >= (np.quantile(chances, 1 - rate) if rate else 0.5)

    return predict


def oxonfair(problem: Problem, limit: float) -> Predict:
    """A cut-off for each group that a second LightGBM infers. One search serves every limit."""
    from oxonfair import group_metrics as metrics

    constraints = {
        "demographic_parity": metrics.pos_pred_rate.max_diff,
        "equalized_odds": metrics.equalized_odds_max,
        "equal_opportunity": metrics.recall.max_diff,
    }
    constraint = constraints[problem.criterion]
    if problem.limits_ratio:
        constraint = metrics.pos_pred_rate.ratio
    objective, volume = metrics.accuracy, []
    if rate := problem.selection_rate:
        objective = metrics.precision
        # Its grid is too coarse for a bound on both sides. Precision keeps it near this one.
        volume = [(metrics.pos_pred_rate, rate - 0.01, ">")]
    model = _oxonfair_predictor(problem)
    model.fit(objective, constraint, limit, recompute=False, additional_constraints=volume)
    return model.predict


@lru_cache(maxsize=1)
def _oxonfair_predictor(problem: Problem) -> Any:
    from oxonfair import FairPredictor

    learn, tune = _parted(problem)
    X = problem.X.iloc[tune]
    # Each group's place by size. For nine groups its grid would take some 80 GB, so past four
    # groups only the three largest get cut-offs of their own.
    by_size = pd.Series(problem.s[learn]).value_counts().index
    places = np.minimum(by_size.get_indexer(problem.s[learn]), 3)
    groups = boosted_trees(problem.X.iloc[learn], places)
    # OxonFair 0.3 raises an error if some group is never inferred with a chance of 2/3.
    inferred = (groups(X) >= 2 / 3).any(axis=0)
    inferred[3:] &= len(by_size) == 4
    return FairPredictor(
        _outcome_model(problem, learn),
        {"data": X, "target": problem.y[tune], "groups": problem.s[tune]},
        inferred_groups=lambda rows: groups(rows)[:, inferred],
        use_fast=True,
    )


def exponentiated_gradient(problem: Problem, bound: float) -> Predict:
    """fairlearn's reduction over LightGBM. It bounds each group's distance from the mean."""
    from fairlearn.reductions import DemographicParity, EqualizedOdds, ExponentiatedGradient

    moment = DemographicParity if problem.criterion == "demographic_parity" else EqualizedOdds
    # It fits dozens of times, which is twice as quick with a number in place of each word.
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    text = make_column_selector(dtype_exclude=["number", "category"])
    encoder = make_column_transformer((codes, text), remainder="passthrough")
    encoder.set_output(transform="pandas" if "category" in map(str, problem.X.dtypes) else None)
    model = ExponentiatedGradient(_lightgbm(), moment(difference_bound=bound))
    model.fit(encoder.fit_transform(problem.X), problem.y, sensitive_features=problem.s)
    return lambda rows: model.predict(encoder.transform(rows), random_state=0)


def threshold_optimizer(problem: Problem, limit: float) -> Predict:
    """fairlearn's cut-off for each true group, so its `predict` takes the groups as well."""
    from fairlearn.postprocessing import ThresholdOptimizer

    learn, tune = _parted(problem)
    X = _with_categories(problem.X)
    trees = _lightgbm().fit(X.iloc[learn], problem.y[learn])
    # It takes no tolerance for equalized odds.
    tolerance = limit if problem.criterion == "demographic_parity" else None
    model = ThresholdOptimizer(
        estimator=trees, constraints=problem.criterion, prefit=True, tol=tolerance
    ).fit(X.iloc[tune], problem.y[tune], sensitive_features=problem.s[tune])
    return lambda rows, groups: model.predict(
        _with_categories(rows), sensitive_features=groups, random_state=0
    )


def boosted_trees(X: pd.DataFrame, y: Any) -> Predict:
    """The `predict_proba` of LightGBM at its defaults."""
    trees = _lightgbm().fit(_with_categories(X), y)
    return lambda rows: trees.predict_proba(_with_categories(rows))


def fairlearn_adversary(problem: Problem, alpha: float) -> Predict:
    """On PyTorch, which is the faster of its two backends."""
    from fairlearn.adversarial import AdversarialFairnessClassifier

    X, y, s = problem.X, problem.y, problem.s
    encoder, steps = _dense_encoder().fit(X), _epochs(len(y)) * math.ceil(len(y) / _BATCH)

    def slow_down(estimator: Any, step: int, **_: Any) -> None:
        # As ours does. At a constant rate the fit swings, and ends wherever the swing is.
        engine = estimator.backendEngine_
        for group in engine.predictor_optimizer.param_groups:
            group["lr"] = 1e-3 * (1 + math.cos(math.pi * min(step / steps, 1))) / 2
        # An adversary that is no quicker than the predictor falls behind, and the gap stays.
        for group in engine.adversary_optimizer.param_groups:
            group["lr"] = 1e-2

    model = AdversarialFairnessClassifier(
        callbacks=slow_down,
        backend="torch",
        predictor_model=[50, "leaky_relu"],
        adversary_model=[16, "leaky_relu"],
        constraints=problem.criterion,
        alpha=alpha,
        epochs=_epochs(len(y)),
        batch_size=_BATCH,
        shuffle=True,
        random_state=0,
    ).fit(encoder.transform(X), y, sensitive_features=s)
    return lambda rows: model.predict(encoder.transform(rows))


def aif360_adversary(problem: Problem, weight: float) -> Predict:
    """Its adversary always sees the label, so the criterion changes nothing."""
    import tensorflow as tf
    from aif360.sklearn.inprocessing import AdversarialDebiasing

    tf.compat.v1.disable_eager_execution()
    X, y, s = problem.X, problem.y, problem.s
    encoder, groups = _dense_encoder().fit(X), pd.Index(s, name="group")
    model = AdversarialDebiasing(
        adversary_loss_weight=weight, num_epochs=_epochs(len(y)), batch_size=_BATCH, random_state=0
    ).fit(pd.DataFrame(encoder.transform(X), groups), pd.Series(y, groups))
    return lambda rows: model.predict(pd.DataFrame(encoder.transform(rows)))


def _outcome_model(problem: Problem, rows: Any) -> Predict:
    if OLD_SCORE in problem.X:
        return lambda X: np.column_stack([1 - X[OLD_SCORE], X[OLD_SCORE]])
    return boosted_trees(problem.X.iloc[rows], problem.y[rows])


def _parted(problem: Problem) -> Any:
    """Rows for the trees, and three in ten for the cut-offs."""
    if problem.clusters is None:
        return next(ShuffleSplit(test_size=0.3, random_state=0).split(problem.X))
    splitter = GroupShuffleSplit(test_size=0.3, random_state=0)
    return next(splitter.split(problem.X, groups=problem.clusters))


def _lightgbm() -> Any:
    from lightgbm import LGBMClassifier

    return LGBMClassifier(verbose=-1, n_jobs=1)


def _with_categories(X: pd.DataFrame) -> pd.DataFrame:
    return X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "category"]), "category"))


def _dense_encoder() -> Any:
    return make_pipeline(one_hot_and_scale("standard"), SimpleImputer())


def _epochs(rows: int) -> int:
    return int(np.clip(_STEPS * _BATCH / rows, 1, 100))
