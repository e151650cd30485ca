"""`audit`: from a user's columns to their audit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from fairgan_keras import validation
from fairgan_keras.auditing import counting, measuring
from fairgan_keras.auditing.decisions import Decisions
from fairgan_keras.auditing.figures import Figures, as_json, groupings
from fairgan_keras.auditing.findings import Audit
from fairgan_keras.auditing.groups import MIN_ROWS, WITHHOLD_UNDER, Rules
from fairgan_keras.auditing.scores import Scores
from fairgan_keras.metrics.sampling import Design
from fairgan_keras.validation import Categories


def audit(
    y_pred: ArrayLike | None = None,
    *,
    sensitive_features: Any,
    y_true: ArrayLike | None = None,
    scores: ArrayLike | None = None,
    pos_label: Any = None,
    level: float = 0.95,
    missing_group: str = "error",
    intersect: bool = True,
    survey_weight: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
    reference: Any = None,
    min_share: float | None = None,
    min_rows: int = MIN_ROWS,
    withhold_under: int = WITHHOLD_UNDER,
    outcome_name: str | None = None,
) -> Audit:
    """Measure how a model's decisions, or its scores, differ between groups.

    The columns may be lists, arrays, pandas or Dask columns, with one entry for each row.

    Args:
        y_pred: The decisions. Leave it out to audit `scores` alone.
        sensitive_features: The groups. Several columns are audited one by one, and intersected.
        y_true: The true labels, for error rates, AUC and calibration, or a regressor's targets.
        scores: The model's numbers, for the EMD and the scoring rates.
        pos_label: The outcome that people want. Without it, each is taken in turn.
        level: The intervals' confidence.
        missing_group: What becomes of rows without a group: an "error", "exclude" to count them
            apart, or "group" to list them as a group.
        intersect: Whether to audit the intersections of several sensitive columns.
        survey_weight: How many people each row stands for. It weighs every rate and interval.
        clusters: An id shared by rows that are not independent, such as one patient's.
        baseline: Another model's decisions on the same rows, to measure the change from.
        reference: The group that impact ratios are taken against, or `{column: group}`.
            By default it is the group with the highest rate.
        min_share: Groups under this share of the rows get no impact ratio.
        min_rows: A group of fewer people is listed, but is too small to judge.
        withhold_under: The results of a group of fewer people are withheld. 0 shows all.
        outcome_name: Your word for `pos_label` in the report, such as "hired".

    Returns:
        An `Audit`, to print, query, or save as a page or a table.

    Example:
        >>> hired = [1] * 60 + [0] * 40 + [1] * 30 + [0] * 70
        >>> report = audit(hired, sensitive_features=["m"] * 100 + ["f"] * 100, pos_label=1)
        >>> round(report.gap().value, 2), report.impact_table()["impact_ratio"].tolist()
        (0.3, [0.5, 1.0])
    """
    columns = counting.Columns(
        sensitive_features, y_pred, y_true, scores, baseline, survey_weight, clusters
    )
    return audit_columns(
        counting.gathered(columns) if counting.is_dask(columns) else columns,
        Rules(level, min_rows, withhold_under),
        pos_label=pos_label,
        missing_group=missing_group,
        intersect=intersect,
        reference=reference,
        min_share=min_share,
        outcome_name=outcome_name,
    )


def audit_columns(
    columns: counting.Columns,
    rules: Rules,
    *,
    pos_label: Any,
    missing_group: str,
    intersect: bool,
    reference: Any,
    min_share: float | None,
    outcome_name: str | None,
) -> Audit:
    """`audit` of columns whose rows may each stand for many."""
    validation.check_level(rules.level)
    validation.check_range("min_share", min_share, 0, 0.5)
    for name in ("min_rows", "withhold_under"):
        validation.check_range(name, getattr(rules, name), 0, validation.MAX_ROWS, whole=True)
    if columns.y_pred is None and columns.scores is None:
        raise ValueError("An audit needs y_pred or scores.")
    if outcome_name is not None and pos_label is None:
        raise ValueError("outcome_name is a word for pos_label, so give pos_label too.")
    validation.check_indexes(**columns._asdict())
    first = ("y_pred", columns.y_pred) if columns.y_pred is not None else ("scores", columns.scores)
    rows = len(validation.as_frame(first[1], first[0]))
    design = _design(columns, rows)
    decisions = _decisions(columns, pos_label, rows)
    scores = _scores(columns, decisions, pos_label, design, rows)
    groups, attributes = _groups(columns.sensitive_features, rows, missing_group, intersect)

    figures = as_json(measuring.figures_of(groups, attributes, decisions, scores, design, rules))
    figures["references"] = _references(reference, groups, attributes, figures)
    figures["min_share"] = min_share
    column = getattr(columns.y_pred, "name", None)
    return Audit(figures).described(column=column, outcome_name=outcome_name)


def _design(columns: counting.Columns, rows: int) -> Design:
    weights = clusters = None
    if columns.survey_weight is not None:
        weights = validation.check_scores(columns.survey_weight, "survey_weight", rows)
        if weights.min() < 0 or weights.max() == 0:
            raise ValueError("survey_weight must not be negative, nor zero in every row.")
    if columns.clusters is not None:
        clusters = validation.check_clusters(columns.clusters, rows)
    return Design(weights, clusters, columns.counts, columns.squares)


def _decisions(columns: counting.Columns, pos_label: Any, rows: int) -> Decisions | None:
    if columns.y_pred is None:
        if columns.baseline is not None:
            raise ValueError("baseline is compared with decisions, so give y_pred too.")
        return None
    decided, truth, baseline = (
        None if given is None else validation.check_labels(given, name, rows)
        for name in ("y_pred", "y_true", "baseline")
        for given in [getattr(columns, name)]
    )
    assert decided is not None
    if baseline is not None:
        try:
            baseline, decided = validation.on_common_names(baseline, decided)
        except ValueError:
            raise ValueError(
                f"The decisions {decided.names[:5]} and the baseline's {baseline.names[:5]} "
                "do not share their values. Code them alike."
            ) from None
    if truth is not None:
        if baseline is not None:
            baseline = validation.on_common_names(baseline, truth)[0]
        decided, truth = validation.on_common_names(decided, truth)
    if baseline is not None and len(decided.names) > 2:
        raise ValueError(f"Models are compared on two outcomes; these have {len(decided.names)}.")
    if len(decided.names) == 1 and pos_label is not None:
        # Everyone got the same decision, and the wanted outcome may be the one that nobody got.
        lacking = validation.find_label(decided.names, pos_label) is None
        decided = Categories(decided.codes, [*decided.names, *[pos_label] * lacking])
    checked = measuring.checked_decisions(decided, truth and truth.codes, pos_label)
    return replace(checked, baseline=baseline and baseline.codes)


def _scores(
    columns: counting.Columns,
    decisions: Decisions | None,
    pos_label: Any,
    design: Design,
    rows: int,
) -> Scores | None:
    if columns.scores is None:
        return None
    values, labels = validation.check_scores(columns.scores, "scores", rows), None
    if decisions is not None:
        labels = None if decisions.truth is None else Categories(decisions.truth, decisions.names)
    elif columns.y_true is not None:
        truth = validation.as_frame(columns.y_true, "y_true")
        if truth.iloc[:, 0].dtype.kind in "iuf" and truth.iloc[:, 0].nunique() > 2:
            return Scores.of(values, design, validation.check_scores(truth, "y_true", rows), None)
        labels = validation.check_labels(truth, "y_true", rows)
        if len(labels.names) != 2:
            raise ValueError(
                f"Scores need two labels or a quantity, but y_true holds {labels.names[:5]}."
            )
    elif pos_label is not None:
        raise ValueError("pos_label is one of the decisions or labels, so give y_pred or y_true.")
    return measuring.checked_scores(values, labels, decisions, pos_label, design)


def _groups(
    sensitive_features: Any, rows: int, missing_group: str, intersect: bool
) -> tuple[Categories | None, dict[str, Categories]]:
    """The intersections, and each column that has two groups or more."""
    table = validation.as_frame(sensitive_features)
    if table.columns.equals(pd.RangeIndex(table.shape[1])):
        names = [f"attribute {place + 1}" for place in range(table.shape[1])]
        table = table.set_axis(names if len(names) > 1 else ["group"], axis=1)
    if table.columns.has_duplicates:
        raise ValueError("sensitive_features has two columns of one name.")
    varied = list(table)
    if len(varied) > 1:
        # Numbering a column of text is then paid for once.
        table = table.apply(lambda each: each if each.dtype.kind in "iufb" else _categorical(each))
        varied = [name for name in table if _has_two_groups(table[name], missing_group)]
    if len(varied) < 2:
        table = table if intersect or not varied else table[varied]
        groups = validation.check_sensitive(table, rows, missing_group)
        return groups, {" × ".join(map(str, table.columns)): groups}
    attributes = {
        str(name): validation.check_sensitive(table[name], rows, missing_group) for name in varied
    }
    if not intersect:
        return None, attributes
    try:
        return validation.check_sensitive(table, rows, missing_group), attributes
    except ValueError as error:
        raise ValueError(
            f"{error} Or audit each column by itself, with intersect=False (--each-attribute)."
        ) from None


def _has_two_groups(column: pd.Series, missing_group: str) -> bool:
    found = validation.merged_labels(column.drop_duplicates())
    # Unless they are excluded, rows without a group are one more, or are refused later.
    return len(found.names) + (missing_group != "exclude" and not found.known.all()) > 1


def _categorical(column: pd.Series) -> pd.Series:
    try:
        return column.astype("category")
    except TypeError, NotImplementedError:
        raise ValueError(f"Column {column.name!r} must hold one value in each row.") from None


def _references(
    reference: Any, groups: Categories | None, attributes: dict[str, Categories], figures: Figures
) -> dict[str, str]:
    """The chosen group of each attribute, and of the intersection if all have one."""
    if reference is None or (isinstance(reference, Mapping) and not reference):
        return {}
    if not isinstance(reference, Mapping):
        if len(attributes) > 1:
            raise ValueError("With several sensitive columns, reference is {column: group}.")
        reference = dict.fromkeys(attributes, reference)
    tables = {each["attribute"]: each for each in groupings(figures)}
    found = {}
    for column, wanted in reference.items():
        if (place := validation.find_label(list(attributes), column)) is None:
            raise ValueError(f"The reference names {column!r}, not one of {list(attributes)}.")
        name = list(attributes)[place]
        place = validation.find_label(attributes[name].names, wanted)
        if place is None:
            known = tables[name]["groups"][:30]
            raise ValueError(
                f"The reference {wanted!r} is not among the groups of {name!r}: {known}."
            )
        if tables[name]["withheld"][place]:
            raise ValueError(f"The reference {wanted!r} has so few rows that its rate is withheld.")
        found[name] = tables[name]["groups"][place]
    if groups is not None and len(found) == len(attributes) > 1:
        together = validation.group_name(tuple(found[name] for name in attributes))
        if (
            together in figures["groups"]
            and not figures["withheld"][figures["groups"].index(together)]
        ):
            found[figures["attribute"]] = together
    return found
