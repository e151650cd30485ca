"""Table 1's data sets, their 70/30 splits, and the five figures that a fit is scored by."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import train_test_split

from fairgan_keras import metrics
from fairgan_keras.data import Benchmark, load_adult, load_bank
from fairgan_keras.data.celeba import TABLE1_FACES, load_celeba
from fairgan_keras.data.encoding import one_hot_and_scale
from fairgan_keras.experiments.provenance import data_hash

LOADERS: dict[str, Callable[[], Benchmark]] = {
    "adult": load_adult,
    "bank": load_bank,
    "celeba": load_celeba,
    # As many faces again, which are in none of the table's splits.
    "celeba_spare": partial(load_celeba, TABLE1_FACES + 1, 2 * TABLE1_FACES),
}


class Part(NamedTuple):
    X: Any
    y: NDArray[np.int32]
    s: NDArray[np.str_]


@cache
def loaded(dataset: str) -> Benchmark:
    return LOADERS[dataset]()


@cache
def hash_of(dataset: str) -> str:
    data = loaded(dataset)
    return data_hash(data.X, data.y, data.s)


def split_rows(count: int, repeat: int) -> list[NDArray[np.intp]]:
    return train_test_split(np.arange(count), test_size=0.3, random_state=repeat)


@lru_cache(maxsize=2)
def split(dataset: str, repeat: int, scaling: str, validate: bool = False) -> tuple[Part, Part]:
    """The rows to train on and those to score on. With `validate`, neither holds a test row."""
    data = loaded(dataset)
    rows = split_rows(len(data.y), repeat)
    if validate:
        rows = train_test_split(rows[0], test_size=0.3, random_state=repeat)
    X = data.X
    if isinstance(X, pd.DataFrame) and scaling != "raw":
        X = one_hot_and_scale(scaling).fit(X.iloc[rows[0]]).transform(X).astype(np.float32)
    train, held_out = (Part(X.take(part, axis=0), data.y[part], data.s[part]) for part in rows)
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
