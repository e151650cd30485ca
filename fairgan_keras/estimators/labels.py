"""Class labels as numbers, and what a network needs to learn them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from fairgan_keras import validation
from fairgan_keras.auditing.measuring import MAX_OUTCOMES
from fairgan_keras.validation import Categories


def learn_classes(y: Any, rows: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each row's place among them."""
    labels = _labels(y, rows)
    if not 2 <= len(labels.names) <= MAX_OUTCOMES:
        raise ValueError(
            f"y must hold from 2 to {MAX_OUTCOMES} classes; it has {len(labels.names):,} "
            "class(es). For a quantity, use FairRegressor."
        )
    return as_classes(labels.names), labels.codes


def class_numbers(y: Any, rows: int, classes: NDArray[Any]) -> NDArray[np.intp]:
    labels, known = _labels(y, rows), classes.tolist()
    places = [validation.find_label(known, name) for name in labels.names]
    if new := [name for name, place in zip(labels.names, places, strict=True) if place is None]:
        raise ValueError(f"y holds {new}, but the model knows only {known}.")
    return np.array(places)[labels.codes]


def as_classes(names: list[Any]) -> NDArray[Any]:
    return np.array(names, object if len(set(map(type, names))) > 1 else None)


def favourable(classes: NDArray[Any], pos_label: Any, required: bool) -> int | None:
    """The class that people want. Of 0 and 1, or of no and yes, the second is assumed."""
    names = classes.tolist()
    if pos_label is not None:
        return validation.positive_code(Categories(np.zeros(0, np.intp), names), pos_label)
    if not required:
        return None
    keys = list(map(validation.label_key, names))
    for no, yes in (("0", "1"), ("-1", "1"), ("no", "yes")):
        if sorted(keys) == [no, yes]:
            return keys.index(yes)
    raise ValueError(f"Set pos_label to the outcome that people want: one of {names}.")


def head_for(classes: NDArray[Any], trained_on: NDArray[np.intp]) -> tuple[int, str, str]:
    """The number of outputs, their activation and the loss."""
    if len(np.unique(trained_on)) < len(classes):
        raise ValueError("A class has no training row with a weight above zero.")
    if len(classes) == 2:
        return 1, "sigmoid", "binary_crossentropy"
    return len(classes), "softmax", "sparse_categorical_crossentropy"


def _labels(y: Any, rows: int) -> Categories:
    if not isinstance(y, pd.Series | list) and np.asarray(y).ndim == 2:
        y = column_or_1d(np.asarray(y), warn=True)
    return validation.check_labels(y, "y", rows)
