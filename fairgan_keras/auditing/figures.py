"""An audit's figures as plain data, which is how they are stored, and views of parts of them."""

from typing import Any

import numpy as np

from fairgan_keras.auditing.groups import MIN_ROWS
from fairgan_keras.metrics.gaps import Interval
from fairgan_keras.validation import MISSING_GROUP

Figures = dict[str, Any]
# What holds for all the rows, whichever way they are grouped.
_OVERALL = {
    *("rows", "level", "min_rows", "withheld_under", "weighted", "clusters", "favourable"),
    *("constant", "accuracy", "auc", "score_is_chance_of", "score_rises_with", "references"),
    *("baseline_accuracy", "accuracy_change", "min_share", "about", "decision_column"),
    *("outcome_name", "cut_off", "low_scores_are_good"),
}
# All other lists have one entry for each group.
_NOT_BY_GROUP = {"edges", "gap_by_cut_off", "attributes", "large_groups"}


def as_json(value: Any) -> Any:
    """Plain numbers, lists and dicts. What could not be measured becomes `None`."""
    if isinstance(value, Interval):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: as_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [as_json(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def with_intervals(value: Any) -> Any:
    """The reverse of `as_json`, for intervals."""
    if isinstance(value, dict) and tuple(value) == Interval._fields:
        return Interval(*(np.nan if number is None else number for number in value.values()))
    if isinstance(value, dict):
        return {name: with_intervals(item) for name, item in value.items()}
    return [with_intervals(item) for item in value] if isinstance(value, list) else value


def merged(first: Figures, second: Figures) -> Figures:
    """Both, at every depth. Where they disagree, the second."""
    shared = (name for name in second if isinstance(first.get(name), dict))
    return first | second | {name: merged(first[name], second[name]) for name in shared}


def completed(figures: Figures) -> Figures:
    """With what 0.2.0 did not store worked out from what it did."""
    if "attribute" in figures or "groups" not in figures:
        return figures
    rows, unnamed = figures["group_rows"], [MISSING_GROUP in name for name in figures["groups"]]
    outcomes = {
        name: {
            "selected": [
                round((rate["value"] or 0) * size)
                for rate, size in zip(its["selection_rate"], rows, strict=True)
            ],
            "effective_rows": rows,
        }
        for name, its in figures.get("outcomes", {}).items()
    }
    added = {
        "attribute": "group",
        "min_rows": MIN_ROWS,
        "unknown_rows": 0,
        "withheld": [False] * len(rows),
        "large_enough": (np.greater_equal(rows, MIN_ROWS) & np.logical_not(unnamed)).tolist(),
        "unnamed": unnamed,
    }
    return merged(figures, added | ({"outcomes": outcomes} if outcomes else {}))


def by_attribute(figures: Figures) -> dict[str, Figures]:
    """Each sensitive column's figures, as if it had been audited alone."""
    if "attributes" not in figures:
        return {completed(figures)["attribute"]: figures}
    overall = {name: figure for name, figure in figures.items() if name in _OVERALL}
    if "outcomes" in figures:
        overall["outcomes"] = {
            outcome: {name: rate for name, rate in its.items() if name.startswith("overall_")}
            for outcome, its in figures["outcomes"].items()
        }
    return {
        name: merged(overall | {"attribute": name}, its)
        for name, its in figures["attributes"].items()
    }


def groupings(figures: Figures) -> list[Figures]:
    """Each sensitive column's figures, and then their intersection's. Each has a group."""
    figures = completed(figures)
    alone = by_attribute(figures).values() if "attributes" in figures else ()
    return [each for each in (*alone, figures) if each.get("groups")]


def among_large(figures: Figures) -> Figures:
    """The figures of the groups that are large enough to judge, with the gaps among those."""
    if "large_groups" not in figures:
        return figures
    kept = np.flatnonzero(figures.get("large_enough", []))
    large = _of_groups(merged(figures, figures["large_groups"]), kept)
    del large["large_groups"]
    if "attributes" in figures:
        large["attributes"] = {name: among_large(its) for name, its in large["attributes"].items()}
    return large


def anonymous(figures: Figures) -> Figures:
    """Without the names of the groups whose results are withheld."""
    names = zip(figures.get("groups", ()), figures.get("withheld", ()), strict=False)
    hidden = {place: f"(small group {place + 1})" for place, (_, hide) in enumerate(names) if hide}
    if hidden:
        renamed = [hidden.get(place, name) for place, name in enumerate(figures["groups"])]
        figures = figures | {"groups": renamed}
    if "attributes" in figures:
        parts = {name: anonymous(its) for name, its in figures["attributes"].items()}
        figures = figures | {"attributes": parts}
    return figures


def _of_groups(value: Any, kept: Any) -> Any:
    if isinstance(value, dict):
        return {
            name: item if name in _NOT_BY_GROUP else _of_groups(item, kept)
            for name, item in value.items()
        }
    return [value[place] for place in kept] if isinstance(value, list) and value else value
