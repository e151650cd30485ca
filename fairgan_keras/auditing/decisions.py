"""An audit's figures on decisions. They need only counts, which add up over parts of a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairgan_keras.auditing.figures import Figures
from fairgan_keras.auditing.groups import Groups, Mask
from fairgan_keras.metrics.gaps import Interval, lowest_ratio, widest_difference
from fairgan_keras.metrics.sampling import Codes, Design, Rates, rates_of


@dataclass(frozen=True)
class Decisions:
    """Each row's decision, true label and decision by another model, as places in `names`."""

    codes: Codes
    names: list[Any]
    truth: Codes | None
    favourable: int | None
    baseline: Codes | None = None

    @property
    def outcomes(self) -> dict[str, int]:
        """Those that are taken as favourable in turn."""
        codes = range(len(self.names)) if self.favourable is None else [self.favourable]
        return {str(self.names[code]): code for code in codes}


def overall_figures(decisions: Decisions, design: Design, safe: Any, level: float) -> Figures:
    """The figures of all rows together. Rates of an outcome are those of the `safe` rows."""
    codes, truth, favourable = decisions.codes, decisions.truth, decisions.favourable

    def rate(hit: Mask, among: Mask | None = None) -> Interval:
        strata = np.ones(len(hit), np.intp) if among is None else among.astype(np.intp)
        rates = rates_of(hit[safe], strata[safe], (2, 2), design[safe])
        return rates.at((1, [1])).intervals(level)[0]

    figures: Figures = {
        "favourable": None if favourable is None else str(decisions.names[favourable]),
        "constant": bool(codes.min() == codes.max()),
        "outcomes": {},
    }
    for name, code in decisions.outcomes.items():
        its = figures["outcomes"][name] = {"overall_selection_rate": rate(codes == code)}
        if truth is not None:
            its["overall_precision"] = rate(truth == code, codes == code)
            its["overall_recall"] = rate(codes == code, truth == code)
    if truth is not None:
        right = rates_of(codes == truth, np.zeros_like(codes), (2, 1), design)
        figures["accuracy"] = right.at(1).intervals(level)[0]
    return figures


def group_figures(decisions: Decisions, groups: Groups) -> Figures:
    """Each group's rates, the gaps among all groups, and the gaps among the large ones."""
    level, classes = groups.rules.level, len(decisions.names)
    selected = rates_by_group(decisions.codes, classes, groups)
    figures: Figures = {"outcomes": {}}
    for name, code in decisions.outcomes.items():
        figures["outcomes"][name] = {
            "selected": groups.listed(selected.rows[code], None),
            "selection_rate": groups.listed(selected.at(code).intervals(level)),
            "effective_rows": groups.listed(selected.totals[code], None),
        }
    large: Figures = {"outcomes": {name: {} for name in decisions.outcomes}}
    for gaps, among in ((figures, groups.counted), (large, groups.large)):
        hits, totals, _ = selected.at((_free(classes), among))
        gaps["disparate_impact_difference"] = widest_difference(hits, totals, level)
        for name, code in decisions.outcomes.items():
            hits, totals, _ = selected.at((code, among))
            gaps["outcomes"][name]["disparate_impact_ratio"] = lowest_ratio(hits, totals, level)
    if decisions.truth is not None:
        _add_errors(figures, large, decisions, decisions.truth, groups)
    return figures | {"large_groups": large}


def rates_by_group(outcomes: Any, classes: int, groups: Groups) -> Rates:
    """Outcomes by groups."""
    return rates_of(outcomes, groups.codes, (classes, groups.width), groups.design).at(
        np.s_[:, :-1]
    )


def _add_errors(
    figures: Figures, large: Figures, decisions: Decisions, truth: Codes, groups: Groups
) -> None:
    level, classes = groups.rules.level, len(decisions.names)
    wrong = rates_by_group(decisions.codes != truth, 2, groups)
    figures["error_rate"] = groups.listed(wrong.at(1).intervals(level))
    labelled = rates_by_group(truth, classes, groups)

    given, people = _given(decisions.codes, truth, classes, groups)
    # Of two labels, both are needed. Of more, a decision may be one that is never the truth.
    occurs = people.any(axis=1) | (classes == 2)
    figures["lacks_a_label"] = groups.counted & ~people[occurs].all(axis=0)
    hits, totals, _ = (each[_free(classes)][:, occurs] for each in given)
    enough = groups.large & (people[occurs] >= groups.rules.min_rows)
    large["large_enough_for_odds"] = enough.all(axis=0)
    for gaps, among in ((figures, groups.counted), (large, enough)):
        rows = np.broadcast_arrays(hits, totals, among)
        its_hits, its_totals, among = (each.reshape(-1, len(groups.names)) for each in rows)
        gaps["equalized_odds_difference"] = widest_difference(its_hits, its_totals, level, among)

    for name, code in decisions.outcomes.items():
        its, its_large = figures["outcomes"][name], large["outcomes"][name]
        its["base_rate"] = groups.listed(labelled.at(code).intervals(level))
        given, people = _given(decisions.codes == code, truth == code, 2, groups)
        enough = groups.large & (people >= groups.rules.min_rows)
        its["lacks_this_label"] = groups.counted & (people[1] == 0)
        its_large["large_enough_for_opportunity"] = enough[1]
        for label, rate, gap in (
            (1, "true_positive_rate", "equal_opportunity_difference"),
            (0, "false_positive_rate", "false_positive_rate_difference"),
        ):
            rates = given.at((1, label))
            shown = (people[label] >= groups.rules.withhold_under) | (people[label] == 0)
            its[rate] = groups.listed(rates.intervals(level), shown=shown)
            its[gap] = widest_difference(rates.hits, rates.totals, level, groups.counted)
            its_large[gap] = widest_difference(rates.hits, rates.totals, level, enough[label])


def _given(decisions: Any, truth: Any, classes: int, groups: Groups) -> tuple[Rates, Codes]:
    """The rates by decision, true label and group, and the people by true label and group."""
    strata, size = truth * groups.width + groups.codes, classes * groups.width
    rates = rates_of(decisions, strata, (classes, size), groups.design)
    people = groups.people_in(strata, size).reshape(classes, -1)[:, :-1]
    return Rates(*(each.reshape(classes, classes, -1)[..., :-1] for each in rates)), people


def _free(classes: int) -> slice:
    """Of two decisions, one's rate says all about the other's."""
    return slice(1, None) if classes == 2 else slice(None)
