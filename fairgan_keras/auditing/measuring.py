"""From rows that are checked and numbered to an audit's figures."""

from typing import Any

import numpy as np

from fairgan_keras import validation
from fairgan_keras.auditing import comparison
from fairgan_keras.auditing import decisions as of_decisions
from fairgan_keras.auditing import scores as of_scores
from fairgan_keras.auditing.decisions import Decisions
from fairgan_keras.auditing.figures import Figures, as_json, merged
from fairgan_keras.auditing.findings import Audit
from fairgan_keras.auditing.groups import MIN_ROWS, Groups, Rules, widest_ends
from fairgan_keras.auditing.scores import Scores
from fairgan_keras.metrics.gaps import Interval, Vector
from fairgan_keras.metrics.sampling import Codes, Design
from fairgan_keras.validation import Categories

MAX_OUTCOMES = 100


def measure(
    groups: Categories | None,
    decisions: Categories | None,
    truth: Codes | None,
    scores: Vector | None,
    pos_label: Any = None,
    level: float = 0.95,
    *,
    attributes: dict[str, Categories] | None = None,
    weights: Vector | None = None,
    clusters: Codes | None = None,
    min_rows: int = MIN_ROWS,
) -> Audit:
    """The audit that an estimator keeps. `truth` is numbered as the decisions are.

    `attributes` are the sensitive columns one by one. Without `groups`, which are their
    intersections, each gap is the widest of any attribute.
    """
    design, decided, scored = Design(weights, clusters), None, None
    if decisions is not None:
        decided = checked_decisions(decisions, truth, pos_label)
    if scores is not None:
        labels = None if decided is None or truth is None else Categories(truth, decided.names)
        scored = checked_scores(scores, labels, decided, pos_label, design)
    figures = figures_of(
        groups, attributes or {}, decided, scored, design, Rules(level, min_rows, stored=True)
    )
    return Audit(as_json(figures))


def checked_decisions(decisions: Categories, truth: Codes | None, pos_label: Any) -> Decisions:
    if len(decisions.names) > MAX_OUTCOMES:
        raise ValueError(
            f"There are {len(decisions.names):,} different outcomes, and the limit is "
            f"{MAX_OUTCOMES}. Audit quantities as scores."
        )
    favourable = None if pos_label is None else validation.positive_code(decisions, pos_label)
    return Decisions(decisions.codes, decisions.names, truth, favourable)


def checked_scores(
    values: Vector,
    labels: Categories | None,
    decisions: Decisions | None,
    pos_label: Any,
    design: Design,
) -> Scores:
    """With two labels, a score is about the one that goes with its higher values."""
    if labels is None or len(labels.names) != 2:
        return Scores.of(values, design, None, None)
    if decisions is not None and np.ptp(decisions.codes):
        scored = int((decisions.codes - decisions.codes.mean()) @ (values - values.mean()) >= 0)
    else:
        scored = 1 if pos_label is None else validation.positive_code(labels, pos_label)
        # Scores that tell nothing keep the label that was named.
        products = ((labels.codes == scored) - np.mean(labels.codes == scored)) * (
            values - values.mean()
        )
        scored ^= int(products.sum() < -2 * np.sqrt(products @ products))
    # With decisions, the ratios rest on those, and the scoring rate keeps the law's definition.
    adverse = (
        decisions is None
        and pos_label is not None
        and validation.positive_code(labels, pos_label) != scored
    )
    return Scores.of(values, design, labels.codes == scored, str(labels.names[scored]), adverse)


def figures_of(
    groups: Categories | None,
    attributes: dict[str, Categories],
    decisions: Decisions | None,
    scores: Scores | None,
    design: Design,
    rules: Rules,
) -> Figures:
    """The figures of all rows, of the `groups`, and of each attribute if there are several."""
    if len(attributes) == 1 and groups is None:
        (groups,) = attributes.values()
    whole = None if groups is None else Groups(groups, design, rules)
    several = attributes if len(attributes) > 1 else {}
    parts = {name: Groups(each, design, rules) for name, each in several.items()}
    parts = {name: _guarded(part, whole, list(parts.values())) for name, part in parts.items()}
    first = whole or next(iter(parts.values()))

    def by_group(its_groups: Groups) -> Figures:
        figures = its_groups.description()
        if decisions is not None:
            figures = merged(figures, of_decisions.group_figures(decisions, its_groups))
            if decisions.baseline is not None:
                figures = merged(figures, comparison.group_figures(decisions, its_groups))
        if scores is not None:
            figures = merged(figures, of_scores.group_figures(scores, its_groups))
        return figures

    figures: Figures = {
        "rows": first.rows.sum(),
        "level": rules.level,
        "attribute": (", " if whole is None else " × ").join(attributes) or "group",
        "min_rows": rules.min_rows,
        "withheld_under": rules.withhold_under,
        "weighted": design.weights is not None,
        "clusters": None
        if design.clusters is None
        else np.count_nonzero(np.bincount(design.clusters)),
    }
    if decisions is not None:
        safe = first.safe_in_totals()
        figures |= of_decisions.overall_figures(decisions, design, safe, rules.level)
        figures |= comparison.overall_figures(decisions, design, rules.level)
    if scores is not None:
        figures |= scores.overall_figures(rules.level)
        if decisions is not None and (cut_off := scores.cut_off(decisions.codes)) is not None:
            figures["cut_off"] = cut_off
    each = {name: by_group(part) for name, part in parts.items()}
    if whole is None:
        figures = merged(figures, {"groups": [], "group_rows": [], **_worst(list(each.values()))})
    else:
        figures = merged(figures, by_group(whole))
    return figures | ({"attributes": each} if each else {})


def _guarded(part: Groups, whole: Groups | None, parts: list[Groups]) -> Groups:
    """Leave out the few rows whose withheld results this table less another would show."""
    others = [
        each for each in (whole, *parts) if each and each is not part and not each.shown.all()
    ]
    exposed = np.any([part.exposed_by(each, each is whole) for each in others], axis=0)
    return part.without(exposed) if exposed.any() else part


def _worst(parts: list[Figures]) -> Figures:
    """The widest of each gap, and the lowest of each ratio."""
    worst: Figures = {}
    for name, figure in parts[0].items():
        if name == "disparate_impact_ratio":
            negated = widest_ends([Interval(*np.negative(part[name])[[0, 2, 1]]) for part in parts])
            worst[name] = Interval(-negated.value, -negated.high, -negated.low)
        elif isinstance(figure, Interval):
            worst[name] = widest_ends([part[name] for part in parts])
        elif isinstance(figure, dict) and name not in ("histogram", "gap_by_cut_off", "change"):
            worst[name] = _worst([part[name] for part in parts])
    return worst
