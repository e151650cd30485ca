"""Two models on the same rows. Only the rows on which they disagree make a change uncertain."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from fairgan_keras.auditing import decisions as of_decisions
from fairgan_keras.auditing.decisions import Decisions
from fairgan_keras.auditing.figures import Figures
from fairgan_keras.auditing.groups import Groups, Mask
from fairgan_keras.metrics.gaps import Interval, Vector, rate_limits
from fairgan_keras.metrics.sampling import Codes, Design, rates_of


class Pair(NamedTuple):
    """Both models' rates in each stratum, their variances, and the limits of their difference."""

    new: Vector
    old: Vector
    new_variance: Vector
    old_variance: Vector
    below: Vector
    above: Vector

    @classmethod
    def of(
        cls, new: Mask, old: Mask, strata: Codes, size: int, design: Design, level: float
    ) -> Pair:
        tail = (1 - level) / 2
        rates, variances = [], []
        for hit in (new, old):
            hits, totals, _ = rates_of(hit, strata, (2, size), design).at(1)
            smoothed = (hits + 1) / (totals + 2)
            rates.append(rate_limits(hits, totals, tail)[0])
            variances.append(smoothed * (1 - smoothed) / np.maximum(totals, 1))
        # The change is the share gained less the share lost, two shares that are correlated.
        hits, totals, _ = rates_of(1 + new.astype(np.intp) - old, strata, (3, size), design)
        shares, lows, highs = rate_limits(hits, totals, tail)
        lost, _, gained = shares
        correlation = np.sqrt(gained * lost / np.maximum((1 - gained) * (1 - lost), 1e-12))
        below, above = (
            np.sqrt(first**2 + second**2 + 2 * correlation * first * second)
            for first, second in (
                (gained - lows[2], highs[0] - lost),
                (highs[2] - gained, lost - lows[0]),
            )
        )
        return cls(rates[0], rates[1], variances[0], variances[1], below, above)

    def changes(self) -> list[Interval]:
        change = self.new - self.old
        ends = np.clip([change, change - self.below, change + self.above], -1, 1)
        return [Interval(*each) for each in ends.T.tolist()]


def overall_figures(decisions: Decisions, design: Design, level: float) -> Figures:
    if decisions.truth is None or decisions.baseline is None:
        return {}
    new, old = decisions.codes == decisions.truth, np.equal(decisions.baseline, decisions.truth)
    everyone = np.zeros(len(new), np.intp)
    return {
        "baseline_accuracy": rates_of(old, everyone, (2, 1), design).at(1).intervals(level)[0],
        "accuracy_change": Pair.of(new, old, everyone, 1, design, level).changes()[0],
    }


def group_figures(decisions: Decisions, groups: Groups) -> Figures:
    """The baseline's own figures, and the `change` from them to the audited model's."""
    assert decisions.baseline is not None
    baseline = of_decisions.group_figures(replace(decisions, codes=decisions.baseline), groups)
    level, code = groups.rules.level, list(decisions.outcomes.values())[-1]
    new, old = decisions.codes == code, decisions.baseline == code
    pair = Pair.of(new, old, groups.codes, groups.width, groups.design, level)
    change: Figures = {"selection_rate": groups.listed(pair.changes())}
    large: Figures = {}
    for gaps, among in ((change, groups.counted), (large, groups.large)):
        gaps["disparate_impact_difference"] = gap_change(pair, np.append(among, False)[None], level)
    if decisions.truth is not None:
        strata, size = decisions.truth * groups.width + groups.codes, 2 * groups.width
        pair = Pair.of(new, old, strata, size, groups.design, level)
        people = groups.people_in(strata, size).reshape(2, -1)
        for gaps, among, fewest in (
            (change, groups.counted, 1),
            (large, groups.large, groups.rules.min_rows),
        ):
            cells = np.append(among, False) & (people >= fewest)
            gaps["equalized_odds_difference"] = gap_change(pair, cells, level)
    large_groups = {"baseline": baseline.pop("large_groups"), "change": large}
    return {"baseline": baseline, "change": change, "large_groups": large_groups}


def gap_change(pair: Pair, among: Mask, level: float) -> Interval:
    """The new model's widest gap less the old one's. `among` marks strata, measures by groups."""
    measure, _ = np.nonzero(among)
    new, old, new_variance, old_variance, below, above = (each[among.ravel()] for each in pair)
    first, second = np.nonzero((measure[:, None] == measure) & ~np.eye(len(measure), dtype=bool))
    if not len(first):
        return Interval(np.nan, -1.0, 1.0)
    tail = (1 - level) / 2
    covariance = (new_variance + old_variance - (np.maximum(below, above) / ndtri(tail)) ** 2) / 2

    def ceiling(ours: Vector, theirs: Vector, our_variance: Any, their_variance: Any) -> float:
        """Their widest gap is at least that of any one pair, and ours could be any pair's."""
        gaps = theirs[first] - theirs[second]
        errors = np.sqrt(their_variance[first] + their_variance[second])
        top = gaps.argmax()
        # Their pair was picked as the widest of those that could be.
        rivals = np.count_nonzero(gaps + 2 * errors >= gaps[top])
        signs = np.zeros(len(ours))
        signs[first[top]], signs[second[top]] = 1, -1
        shared = (signs * covariance)[first] - (signs * covariance)[second]
        variance = our_variance[first] + our_variance[second] + errors[top] ** 2 - 2 * shared
        reach = -ndtri(tail / rivals) * np.sqrt(np.maximum(variance, 0))
        return float(min(np.max(ours[first] - ours[second] + reach) - gaps[top], 1))

    return Interval(
        float(np.max(new[first] - new[second]) - np.max(old[first] - old[second])),
        -ceiling(old, new, old_variance, new_variance),
        ceiling(new, old, new_variance, old_variance),
    )
