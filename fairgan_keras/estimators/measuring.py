"""From a model's predictions for some rows to the evidence on them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgan_keras.auditing import Audit
from fairgan_keras.auditing.measuring import measure
from fairgan_keras.estimators.evidence import Evidence
from fairgan_keras.estimators.rows import Rows
from fairgan_keras.validation import FEWEST_PEOPLE, Categories

# Decisions are nearly constant if those that differ from the commonest are rare, and also far
# rarer than the labels that do.
_RARE, _RARER_THAN_LABELS = 0.05, 0.2


def audit_of(
    rows: Rows, decisions: Categories | None, scores: Any, favourable: Any = None
) -> Audit:
    if rows.groups is None or not len(rows):
        return Audit({"rows": 0, "level": 0.95, "groups": [], "group_rows": []})
    return measure(
        rows.groups.joint,
        decisions,
        None if decisions is None else rows.targets,
        scores,
        favourable,
        attributes=rows.groups.attributes,
        weights=rows.survey_weights,
        clusters=rows.clusters,
    )


def with_measurable(evidence: Evidence, rows: Rows, again: Callable[[Rows], Any]) -> Evidence:
    """Add the evidence among the groups that have rows enough. `again` gives its audits."""
    names = evidence.measurable_groups
    if rows.groups is None or len(names) in (0, len(rows.groups.names)):
        return evidence
    audits = again(replace(rows, groups=rows.groups.only(names)))
    return replace(evidence, measurable=replace(evidence, audits=audits))


def nearly_constant(decisions: NDArray[np.intp], labels: NDArray[np.intp]) -> bool:
    unusual, in_labels = (1 - np.bincount(x).max() / len(x) for x in (decisions, labels))
    return bool(unusual < min(_RARE, _RARER_THAN_LABELS * in_labels))


def changes(rows: Rows, before: NDArray[np.bool_], now: NDArray[np.bool_]) -> dict[str, list[Any]]:
    """Who gained and lost the outcome, by group. Groups of a few people are left out."""
    assert rows.groups is not None
    numbers, names = rows.groups.numbers, rows.groups.names
    picked: Any = {"rows": slice(None), "gained": now & ~before, "lost": before & ~now}
    counts = {
        name: np.bincount(numbers[which].ravel() + 1, minlength=len(names) + 1)[1:]
        for name, which in picked.items()
    }
    shown = counts["rows"] >= FEWEST_PEOPLE
    return {name: np.array(x)[shown].tolist() for name, x in {"group": names, **counts}.items()}
