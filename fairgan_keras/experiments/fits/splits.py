"""The 70/30 splits of Table 1, encoded, and the five figures that a fit is scored by."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import train_test_split

from fairgan_keras import metrics
from fairgan_keras.data.encoding import one_hot_and_scale
from fairgan_keras.estimators.inputs import rows_of
from fairgan_keras.experiments.runs import benchmark


class Part(NamedTuple):
    X: NDArray[Any]
    y: NDArray[np.int32]
    s: NDArray[np.str_]


def split_rows(count: int, repeat: int) -> list[NDArray[np.intp]]:
    return train_test_split(np.arange(count), test_size=0.3, random_state=repeat)


@lru_cache(maxsize=2)
def split(dataset: str, repeat: int, scaling: str, validate: bool) -> tuple[Part, Part]:
    """The rows to train on and those to score on. With `validate`, neither holds a test row."""
    data = benchmark(dataset)
    rows = split_rows(len(data.y), repeat)
    if validate:
        rows = train_test_split(rows[0], test_size=0.3, random_state=repeat)
    X = data.X
    if isinstance(X, pd.DataFrame) and scaling != "raw":
        X = one_hot_and_scale(scaling).fit(X.iloc[rows[0]]).transform(X).astype(np.float32)
    train, held_out = (Part(rows_of(X, part), data.y[part], data.s[part]) for part in rows)
    return train, held_out


def score(
    part: Part, decisions: NDArray[Any], scores: NDArray[Any] | None = None
) -> dict[str, float]:
    """ACC in percent, DI and DI_Y; and for a model that gives probabilities, EMD and EMD_Y."""
    figures = {
        "acc": 100 * metrics.accuracy(part.y, decisions),
        "di": metrics.disparate_impact_difference(decisions, sensitive_features=part.s),
        "di_y": metrics.disparate_impact_given_label(part.y, decisions, sensitive_features=part.s),
        "selection_rate": float(decisions.mean()),
    }
    if scores is not None:
        figures["emd"] = metrics.emd(scores, sensitive_features=part.s)
        figures["emd_y"] = metrics.emd_given_label(part.y, scores, sensitive_features=part.s)
    return figures
