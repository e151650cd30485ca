"""What an audit's figures mean, in plain sentences, with the strongest evidence first."""

from typing import Any, NamedTuple

import numpy as np

from fairgan_keras import validation
from fairgan_keras.auditing.figures import Figures, among_large, groupings, with_intervals
from fairgan_keras.auditing.impact import FOUR_FIFTHS, GroupRates, reference_of
from fairgan_keras.metrics.gaps import Interval, lowest_ratio, ratio_floors

NOT_ADVICE = "This is a calculation, and not legal advice."
_NEARLY_ALL = 0.98
_MOST_NAMED = 3


class Finding(NamedTuple):
    """One group's rate against another's. Without an `outcome`, it is the scoring rate."""

    figures: Figures
    outcome: str | None
    rates: GroupRates
    group: int
    against: int
    ratio: Interval

    @property
    def name(self) -> str:
        return _group(self.figures, self.group)


def findings(figures: Figures) -> list[Finding]:
    """Each group that is large enough to judge, by how low its ratio surely is."""
    outcomes: list[str | None] = list(figures.get("outcomes", [None]))
    found = [f for each in groupings(figures) for o in outcomes for f in _findings(each, o)]
    return sorted(found, key=lambda each: (np.nan_to_num(each.ratio.high, nan=np.inf), each.ratio))


def summary(figures: Figures) -> list[str]:
    """Who is worst off, by how much, how sure that is, and what cannot be told."""
    said, found = _about_constancy(figures), findings(figures)
    if "outcomes" in figures and figures["favourable"] is None:
        said.append("No favourable outcome was named, so each is taken in turn.")
    if found:
        # Failing a clear shortfall, the lowest ratio matters more than the narrowest interval.
        low = [each for each in found if each.ratio.value < FOUR_FIFTHS]
        worst = (low or sorted(found, key=lambda each: each.ratio.value)[:1] + found)[0]
        worst = found[0] if not low and found[0].ratio.high < 1 else worst
        said += [_about_the_worst(worst), _how_sure(worst, found)]
        said += _about_the_others([each for each in low if each is not worst])
    elif not any(sum(each["large_enough"]) > 1 for each in groupings(figures)):
        fewest = groupings(figures)[0]["min_rows"]
        said.append(f"No two groups have {fewest} people each, which it takes to be judged.")
    said += [*_about_the_small(figures), *_about_the_baseline(figures)]
    return [*said, _what_cannot_be_told(figures)]


def further_findings(figures: Figures) -> list[str]:
    """On errors, scores and method."""
    said = []
    for each in groupings(figures):
        large, name = among_large(each), each["attribute"]
        by = "" if name == "group" else f" by {name}"
        if "equalized_odds_difference" in large:
            said.append(
                _about_gap(
                    f"Error rates{by}, given the true label,", large["equalized_odds_difference"]
                )
            )
        if "emd" in large:
            said.append(_about_gap(f"Scores{by}, as an EMD,", large["emd"]))
    scored = figures.get("score_is_chance_of", figures.get("score_rises_with"))
    if scored is not None:
        how = "the chance of" if "score_is_chance_of" in figures else "rising with"
        adverse = figures.get("favourable") not in (None, scored)
        said.append(
            f"The score is read as {how} {outcome_words(figures, scored)}"
            + (
                ", which is not the favourable outcome: a high scoring rate is bad."
                if adverse
                else "."
            )
        )
    rows = "clusters" if figures.get("clusters") else "rows"
    said.append(
        f"The intervals cover sampling noise alone. They assume independent {rows} that the model "
        "was not trained on, and cannot show whether the labels are fair."
    )
    return said


def conclusions(figures: Figures) -> list[str]:
    if not groupings(figures):
        return []
    return [*summary(figures), *further_findings(figures), NOT_ADVICE]


def outcome_words(figures: Figures, outcome: str) -> str:
    """An outcome as its user would say it. A bare code is given its column's name."""
    if outcome == figures.get("favourable") and "outcome_name" in figures:
        return f"“{figures['outcome_name']}”"
    key = validation.label_key(outcome)
    if key.lstrip("-").isdigit() or key in ("yes", "no", "y", "n"):
        column = figures.get("decision_column")
        return f"“{column} = {outcome}”" if column else f"the outcome “{outcome}”"
    return f"“{outcome}”"


def percent(share: float) -> str:
    """With a second decimal near the ends, where one would hide a rare outcome."""
    return f"{share:.2%}" if 0 < min(share, 1 - share) < 0.01 else f"{share:.1%}"


def ratio_text(ratio: float) -> str:
    """Never rounded up to four-fifths."""
    return "0.79" if 0.795 <= ratio < FOUR_FIFTHS else f"{ratio:.2f}"


def _findings(figures: Figures, outcome: str | None) -> list[Finding]:
    rates = GroupRates.of(figures, "scoring_rate" if outcome is None else "selection_rate", outcome)
    large, level, chosen = (
        np.array(figures["large_enough"]),
        figures["level"],
        reference_of(figures),
    )
    over = rates.highest(large) if chosen is None else chosen
    if over is None or not rates.values[over] > 0:
        return []
    judged, choices = np.flatnonzero(large).tolist(), large.sum() - 1
    ratios = rates.ratios(over, level, choices if chosen is None else 1)
    pairs = max(choices * (choices + 1) // 2, 1)
    sizes = rates.sizes[judged]
    floors = ratio_floors(rates.values[judged] * sizes, sizes, (1 - level) / 2 / pairs)
    found = []
    for place, group in enumerate(judged):
        against, ratio = over, Interval(*ratios[group])
        # The highest rate may rest on so few rows that another group shows the shortfall better.
        clearer = floors[:, place].max() > 1 / FOUR_FIFTHS and not ratio.high < FOUR_FIFTHS
        if clearer and chosen is None:
            against = judged[floors[:, place].argmax()]
            ratio = Interval(*rates.ratios(against, level, pairs)[group])
        if group != against:
            found.append(Finding(figures, outcome, rates, group, against, ratio))
    return found


def _group(figures: Figures, place: int) -> str:
    name, attribute = figures["groups"][place], figures["attribute"]
    speaks_for_itself = " × " in attribute and any(map(str.isalpha, name))
    return f"“{name}”" + ("" if speaks_for_itself or attribute == "group" else f" ({attribute})")


def _about_constancy(figures: Figures) -> list[str]:
    if figures.get("constant"):
        return ["Everyone got the same decision, so equal rates say nothing for the model."]
    for outcome, its in figures.get("outcomes", {}).items():
        rate = its.get("overall_selection_rate", {}).get("value")
        if rate is not None and (
            rate >= _NEARLY_ALL or (rate <= 1 - _NEARLY_ALL and figures["favourable"])
        ):
            return [
                f"Nearly everyone got the same decision ({percent(rate)} got "
                f"{outcome_words(figures, outcome)}), so small gaps say little for the model."
            ]
    return []


def _about_the_worst(worst: Finding) -> str:
    figures, rates = worst.figures, worst.rates.values
    rows = figures["group_rows"][worst.group]
    unit = "rows" if figures.get("clusters") or figures.get("weighted") else "people"
    if worst.outcome is None:
        side = "below" if figures.get("low_scores_are_good") else "above"
        lead, did = "falls furthest behind in its scores", f"scored {side} the median"
    else:
        lead, did = "is worst off", f"got {outcome_words(figures, worst.outcome)}"
    if worst.ratio.value >= 1:
        lead = "comes closest to the reference"
    elif not worst.ratio.high < 1:
        lead = "has the lowest ratio"
    return (
        f"Of the groups large enough to judge, {worst.name} {lead}: {percent(rates[worst.group])} "
        f"of its {rows:,} {unit} {did}, against {percent(rates[worst.against])} of "
        f"“{figures['groups'][worst.against]}”."
    )


def _how_sure(worst: Finding, found: list[Finding]) -> str:
    (value, low, high), figures = worst.ratio, worst.figures
    upper = "any amount" if np.isnan(high) else ratio_text(high)
    said = (
        f"That is an impact ratio of {ratio_text(value)} ({100 * figures['level']:g}% interval "
        f"{ratio_text(low)} to {upper})"
    )
    if high < FOUR_FIFTHS:
        return f"{said}, which is below four-fifths by more than chance can explain."
    among = np.array(figures["large_enough"])
    among[worst.against] = True
    sizes = worst.rates.sizes[among]
    widest = lowest_ratio(worst.rates.values[among] * sizes, sizes, figures["level"])
    real = high < 1 and widest.high < 1
    said += ": the difference is more than chance" if real else ": the difference may be chance"
    if value < FOUR_FIFTHS:
        return (
            f"{said}, and more rows are needed to tell whether the true ratio is below four-fifths."
        )
    if all(each.ratio.low >= FOUR_FIFTHS for each in found):
        return f"{said}, {'but' if real else 'and'} every such group is clearly above four-fifths."
    unsure = min(found, key=lambda each: each.ratio.low).name
    return (
        f"{said}. No ratio is below four-fifths, but the rows are too few to rule that out for "
        f"{unsure}."
    )


def _about_the_others(low: list[Finding]) -> list[str]:
    def listed(some: list[Finding]) -> str:
        several = len(some[0].figures.get("outcomes", ())) > 1
        return _some(
            [
                f"{each.name} at {ratio_text(each.ratio.value)}"
                + (f" for “{each.outcome}”" if several else "")
                for each in some
            ]
        )

    clear = [each for each in low if each.ratio.high < FOUR_FIFTHS]
    unsure = [each for each in low if not each.ratio.high < FOUR_FIFTHS]
    parts = [f"Also clearly below four-fifths: {listed(clear)}."] if clear else []
    if unsure and len(clear) < _MOST_NAMED:
        parts.append(f"Below four-fifths, though that may be chance: {listed(unsure)}.")
    return [" ".join(parts)] if parts else []


def _about_the_small(figures: Figures) -> list[str]:
    """A small group is named only if its shortfall is beyond chance, allowing for every pair."""
    found = []
    for each in groupings(figures):
        shown = np.flatnonzero(~np.logical_or(each["withheld"], each["unnamed"]))
        for outcome in each.get("outcomes", ()) if len(shown) > 1 else ():
            rates = GroupRates.of(each, "selection_rate", outcome)
            values, sizes = np.nan_to_num(rates.values[shown]), rates.sizes[shown]
            tail = (1 - each["level"]) / len(shown) / (len(shown) - 1)
            floors = ratio_floors(values * sizes, sizes, tail)
            for place, group in enumerate(shown.tolist()):
                if not each["large_enough"][group] and floors[:, place].max() > 1 / FOUR_FIFTHS:
                    other = floors[:, place].argmax()
                    found.append(
                        f"{_group(each, group)}, where {percent(values[place])} of "
                        f"{each['group_rows'][group]} got {outcome_words(figures, outcome)}, "
                        f"against {percent(values[other])} of “{each['groups'][shown[other]]}”"
                    )
    return [f"Small, yet clearly below four-fifths: {_some(found)}."] if found else []


def _about_the_baseline(figures: Figures) -> list[str]:
    def moved(name: str, change: Figures) -> str:
        value, low, high = (100 * each for each in with_intervals(change))
        sure = "" if low > 0 or high < 0 else ", which may be chance"
        return f"{name} {value:+z.1f} points ({low:+z.1f} to {high:+z.1f}{sure})"

    parts = []
    for each in groupings(figures)[:_MOST_NAMED]:
        change = among_large(each).get("change", {}).get("disparate_impact_difference")
        if change and change["value"] is not None:
            parts.append(moved(f"gap by {each['attribute']}", change))
    if "accuracy_change" in figures:
        parts.append(moved("accuracy", figures["accuracy_change"]))
    return [f"The change from the baseline model: {'; '.join(parts)}."] if parts else []


def _what_cannot_be_told(figures: Figures) -> str:
    tables, parts = groupings(figures), []
    small = [
        _group(each, place)
        for each in tables
        for place, large in enumerate(each["large_enough"])
        if not large and not each["unnamed"][place]
    ]
    if small:
        verb = "are" if len(small) > 1 else "is"
        named = " and ".join(small) if len(small) <= 2 else f"{len(small)} groups"
        parts.append(
            f"whether {named}, of under {tables[0]['min_rows']} people, {verb} treated equally"
        )
    unknown = [
        (each["attribute"], each["unknown_rows"] + np.dot(each["group_rows"], each["unnamed"]))
        for each in tables[: len(figures.get("attributes", [None]))]
    ]
    shares = [f"{name}: {percent(rows / figures['rows'])}" for name, rows in unknown if rows]
    if shares:
        parts.append(f"whether the findings hold where the group is unknown ({', '.join(shares)})")
    if not {"accuracy", "auc", "score_minus_outcome"} & figures.keys():
        parts.append("who was wrongly judged, for lack of the true labels")
    last = "; or " if parts else ""
    return f"This audit cannot tell {'; '.join(parts)}{last}why groups differ."


def _about_gap(subject: str, gap: Any) -> str:
    if gap["value"] is None:
        return f"{subject} cannot be compared on these rows."
    high = "any amount" if gap["high"] is None else f"{gap['high']:.3f}"
    if gap["low"] > 0:
        return f"{subject} differ between groups: by {gap['low']:.3f} at least and {high} at most."
    return f"{subject} may be equal between groups, but could differ by up to {high}."


def _some(names: list[str]) -> str:
    more = f"; and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return "; ".join(names[:_MOST_NAMED]) + more
