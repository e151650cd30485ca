"""Fair classifiers from fairlearn and AIF360. Each function fits one, and returns its `predict`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from fairgan_keras.data.encoding import one_hot_and_scale

Predict = Callable[[pd.DataFrame], Any]
# Both adversaries get about this many steps of 256 rows, whatever the size of the table.
_STEPS, _BATCH = 2500, 256


def exponentiated_gradient(X: Any, y: Any, s: Any, criterion: str, bound: float | None) -> Predict:
    """fairlearn's reduction over LightGBM. Without a bound, LightGBM alone."""
    from fairlearn.reductions import DemographicParity, EqualizedOdds, ExponentiatedGradient
    from joblib import cpu_count
    from lightgbm import LGBMClassifier

    # Trees are fastest on one number for each category.
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    text = make_column_selector(dtype_exclude="number")
    encoder = make_column_transformer((codes, text), remainder="passthrough")
    inputs, trees = encoder.fit_transform(X), LGBMClassifier(verbose=-1, n_jobs=cpu_count())
    if bound is None:
        trees.fit(inputs, y)
        return lambda rows: trees.predict(encoder.transform(rows))
    moment = DemographicParity if criterion == "demographic_parity" else EqualizedOdds
    model = ExponentiatedGradient(trees, moment(difference_bound=bound))
    model.fit(inputs, y, sensitive_features=s)
    return lambda rows: model.predict(encoder.transform(rows), random_state=0)


def fairlearn_adversary(X: Any, y: Any, s: Any, criterion: str, alpha: float) -> Predict:
    """On PyTorch, which is the faster of its two backends."""
    from fairlearn.adversarial import AdversarialFairnessClassifier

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
        constraints=criterion,
        alpha=alpha,
        epochs=_epochs(len(y)),
        batch_size=_BATCH,
        shuffle=True,
        random_state=0,
    ).fit(encoder.transform(X), y, sensitive_features=s)
    return lambda rows: model.predict(encoder.transform(rows))


def aif360_adversary(X: Any, y: Any, s: Any, criterion: str, weight: float) -> Predict:
    """Its adversary always sees the label, so `criterion` changes nothing."""
    import tensorflow as tf
    from aif360.sklearn.inprocessing import AdversarialDebiasing

    tf.compat.v1.disable_eager_execution()
    encoder, groups = _dense_encoder().fit(X), pd.Index(s, name="group")
    model = AdversarialDebiasing(
        adversary_loss_weight=weight, num_epochs=_epochs(len(y)), batch_size=_BATCH, random_state=0
    ).fit(pd.DataFrame(encoder.transform(X), groups), pd.Series(y, groups))
    return lambda rows: model.predict(pd.DataFrame(encoder.transform(rows)))


def _dense_encoder() -> Any:
    return make_pipeline(one_hot_and_scale("standard"), SimpleImputer())


def _epochs(rows: int) -> int:
    return int(np.clip(_STEPS * _BATCH / rows, 1, 100))
