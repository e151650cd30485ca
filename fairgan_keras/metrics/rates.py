"""Measures of hard decisions: accuracy and disparate impact."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairgan_keras.metrics._strata import rows_by_label
from fairgan_keras.validation import (
    Categories,
    check_groups,
    check_indexes,
    check_labels,
    find_label,
    on_common_names,
    positive_code,
)


def accuracy(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The paper's ACC: the fraction of decisions that equal the true label.

    Labels are compared by meaning, so that 1, 1.0, "1" and True are equal.

    Example:
        >>> accuracy(["yes", "no", "no", "no"], ["Yes", "no", "no", "yes"])
        0.75
    """
    check_indexes(y_true=y_true, y_pred=y_pred)
    truth = check_labels(y_true, "y_true")
    decisions = check_labels(y_pred, "y_pred", len(truth.codes))
    decisions, truth = on_common_names(decisions, truth)
    return float(np.mean(decisions.codes == truth.codes))


def disparate_impact_difference(y_pred: ArrayLike, *, sensitive_features: ArrayLike) -> float:
    """The paper's DI: |P(Ŷ = 1 | S = 0) − P(Ŷ = 1 | S = 1)|. Zero is fair.

    Args:
        y_pred: Each row's decision.
        sensitive_features: Each row's group. Several columns give their intersections.

    Returns:
        The difference between the two groups furthest apart, in the class where it is widest.

    Example:
        >>> disparate_impact_difference([1, 1, 1, 0], sensitive_features=list("aabb"))
        0.5
    """
    check_indexes(y_pred=y_pred, sensitive_features=sensitive_features)
    decisions = check_labels(y_pred, "y_pred")
    return _widest_gap(decisions, check_groups(sensitive_features, len(decisions.codes)))


def disparate_impact_ratio(
    y_pred: ArrayLike, *, sensitive_features: ArrayLike, pos_label: Any = 1
) -> float:
    """The four-fifths rule's DI: the lowest rate of `pos_label` over the highest. One is fair.

    Args:
        y_pred: Each row's decision.
        sensitive_features: Each row's group. Several columns give their intersections.
        pos_label: The outcome that people want.

    Returns:
        The ratio, or NaN when everyone gets the same decision and that is not `pos_label`.

    Example:
        >>> disparate_impact_ratio([1, 1, 1, 0], sensitive_features=list("aabb"))
        0.5
    """
    check_indexes(y_pred=y_pred, sensitive_features=sensitive_features)
    decisions = check_labels(y_pred, "y_pred")
    groups = check_groups(sensitive_features, len(decisions.codes))
    if len(decisions.names) == 1 and find_label(decisions.names, pos_label) is None:
        return float("nan")
    rates = _rates(decisions, groups)[:, positive_code(decisions, pos_label)]
    return float(rates.min() / rates.max())


def disparate_impact_given_label(
    y_true: ArrayLike, y_pred: ArrayLike, *, sensitive_features: ArrayLike
) -> float:
    """The paper's DI_Y: the DI within each true label, summed over the labels.

    Args:
        y_true: Each row's true label. Every group needs a row of every label.
        y_pred: Each row's decision.
        sensitive_features: Each row's group.

    Example:
        >>> disparate_impact_given_label([0, 1] * 2, [0, 1, 0, 0], sensitive_features=list("aabb"))
        1.0
    """
    check_indexes(y_true=y_true, y_pred=y_pred, sensitive_features=sensitive_features)
    decisions = check_labels(y_pred, "y_pred")
    groups = check_groups(sensitive_features, len(decisions.codes))
    return sum(
        _widest_gap(Categories(decisions.codes[rows], decisions.names), their_groups)
        for rows, their_groups in rows_by_label(y_true, groups)
    )


def _rates(decisions: Categories, groups: Categories) -> NDArray[np.float64]:
    """P(Ŷ = column | S = row)."""
    classes = len(decisions.names)
    counts = np.bincount(
        groups.codes * classes + decisions.codes, minlength=len(groups.names) * classes
    ).reshape(-1, classes)
    return counts / counts.sum(axis=1, keepdims=True)


def _widest_gap(decisions: Categories, groups: Categories) -> float:
    return float(np.ptp(_rates(decisions, groups), axis=0).max())
