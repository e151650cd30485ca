"""From decisions, scores and labels to an audit's figures."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairgan_keras import validation
from fairgan_keras.auditing.findings import Audit, as_json
from fairgan_keras.auditing.scores import score_figures
from fairgan_keras.metrics.gaps import Counts, Interval, lowest_ratio, widest_difference, wilson
from fairgan_keras.validation import Categories

MAX_OUTCOMES = 100


def audit(
    y_pred: ArrayLike | None = None,
    *,
    sensitive_features: ArrayLike,
    y_true: ArrayLike | None = None,
    scores: ArrayLike | None = None,
    pos_label: Any = None,
    level: float = 0.95,
    missing_group: str = "error",
) -> Audit:
    """Measure how a model's decisions, or its scores, differ between groups.

    Args:
        y_pred: Each row's decision. Leave it out to audit a regressor by its `scores`.
        sensitive_features: Each row's group. Several columns give their intersections.
        y_true: The true labels, for error rates, equalized odds and calibration.
        scores: One number per row, for the EMD. Calibration needs probabilities.
        pos_label: The outcome that people want. Without it, each is taken in turn.
        level: The intervals' confidence.
        missing_group: "error", or "group" to treat rows without a group as one.
    """
    validation.check_level(level)
    if y_pred is None and scores is None:
        raise ValueError("An audit needs y_pred or scores.")
    if y_pred is None and (y_true is not None or pos_label is not None):
        raise ValueError("y_true and pos_label are about decisions, so give y_pred too.")
    decisions = None if y_pred is None else validation.check_labels(y_pred, "y_pred")
    rows = None if decisions is None else len(decisions.codes)
    values = None if scores is None else validation.check_scores(scores, "scores", rows)
    rows = rows if values is None else len(values)
    assert rows is not None
    groups = validation.check_sensitive(sensitive_features, rows, missing_group)
    truth = None
    if decisions is not None and y_true is not None:
        truth = validation.check_labels(y_true, "y_true", rows)
        if len(truth.names) > 1 and not set(truth.names) & set(decisions.names):
            raise ValueError(
                f"The predictions {decisions.names[:5]} and the true labels {truth.names[:5]} "
                "share no value. Code them alike."
            )
        decisions, truth = validation.on_common_names(decisions, truth)
    if decisions and len(decisions.names) == 1 and pos_label not in (None, *decisions.names):
        # Everyone got the same decision, and the outcome that nobody got is the wanted one.
        decisions = Categories(decisions.codes, [*decisions.names, pos_label])
    return measure(groups, decisions, truth and truth.codes, values, pos_label, level)


def measure(
    groups: Categories,
    decisions: Categories | None,
    truth: NDArray[np.intp] | None,
    scores: NDArray[np.float64] | None,
    pos_label: Any = None,
    level: float = 0.95,
) -> Audit:
    """`audit` on input that is checked already. `truth` shares the decisions' names."""
    sizes = np.bincount(groups.codes, minlength=len(groups.names))
    figures: dict[str, Any] = {
        "rows": len(groups.codes),
        "level": level,
        "groups": [validation.group_name(name) for name in groups.names],
        "group_rows": sizes.tolist(),
    }
    if decisions is not None:
        figures |= _decision_figures(groups, decisions, truth, pos_label, level)
    if scores is not None:
        figures |= score_figures(groups, scores, decisions, truth, level)
    return Audit(as_json(figures))


def _decision_figures(
    groups: Categories,
    decisions: Categories,
    truth: NDArray[np.intp] | None,
    pos_label: Any,
    level: float,
) -> dict[str, Any]:
    classes, group_count = len(decisions.names), len(groups.names)
    if classes > MAX_OUTCOMES:
        raise ValueError(
            f"There are {classes:,} different outcomes, and the limit is {MAX_OUTCOMES}. "
            "Audit quantities as scores."
        )
    # counts[true label, decision, group]
    cells = (
        (0 if truth is None else truth) * classes + decisions.codes
    ) * group_count + groups.codes
    counts = np.bincount(cells, minlength=classes**2 * group_count).reshape(classes, classes, -1)
    decided, labelled, sizes = counts.sum(axis=0), counts.sum(axis=1), counts.sum(axis=(0, 1))
    # Of two decisions, one's rate says all about the other's.
    free = slice(1, None) if classes == 2 else slice(None)

    def rates(hits: Counts, totals: Counts) -> list[Interval]:
        return [
            Interval(*each) for each in zip(*wilson(hits, totals, (1 - level) / 2), strict=True)
        ]

    def taking_as_favourable(code: int) -> dict[str, Any]:
        figures = {
            "selection_rate": rates(decided[code], sizes),
            "disparate_impact_ratio": lowest_ratio(decided[code], sizes, level),
        }
        if truth is None:
            return figures
        true_positives = counts[code, code], labelled[code]
        false_positives = decided[code] - counts[code, code], sizes - labelled[code]
        return figures | {
            "base_rate": rates(labelled[code], sizes),
            "true_positive_rate": rates(*true_positives),
            "false_positive_rate": rates(*false_positives),
            "equal_opportunity_difference": widest_difference(*true_positives, level),
            "false_positive_rate_difference": widest_difference(*false_positives, level),
        }

    chosen = [validation.positive_code(decisions, pos_label)] if pos_label is not None else None
    figures: dict[str, Any] = {
        "favourable": None if chosen is None else str(decisions.names[chosen[0]]),
        "constant": int(np.count_nonzero(decided.sum(axis=1))) == 1,
        "disparate_impact_difference": widest_difference(decided[free], sizes, level),
        "outcomes": {
            str(decisions.names[code]): taking_as_favourable(code)
            for code in chosen or range(classes)
        },
    }
    if truth is not None:
        right, occurs = np.trace(counts), labelled.any(axis=1)
        hits, totals = np.broadcast_arrays(counts[occurs][:, free], labelled[occurs][:, None])
        figures |= {
            "accuracy": rates(right.sum(keepdims=True), sizes.sum(keepdims=True))[0],
            "error_rate": rates(sizes - right, sizes),
            "equalized_odds_difference": widest_difference(
                hits.reshape(-1, group_count), totals.reshape(-1, group_count), level
            ),
        }
    return figures
