"""An audit's figures on scores: their distance, their ranking and their calibration."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fairgan_keras.auditing.decisions import rates_by_group
from fairgan_keras.auditing.figures import Figures
from fairgan_keras.auditing.groups import Groups, Mask
from fairgan_keras.metrics.distances import Distributions, Staircase
from fairgan_keras.metrics.gaps import UNMEASURED, Interval, Vector
from fairgan_keras.metrics.intervals import distance_interval
from fairgan_keras.metrics.sampling import Codes, Design
from fairgan_keras.metrics.scores import auc_interval, mean_interval, moments, size_for_mean
from fairgan_keras.validation import FEWEST_PEOPLE

_BINS, _CUT_OFFS, _CALIBRATION_BINS = 25, 201, 10
_FEWEST_ROWS_FOR_A_POINT = 20
_DISTANCES = ("emd", "emd_in_standard_deviations")


@dataclass(frozen=True)
class Scores:
    """The scores in rising `order`, and what is known of them all together.

    `actual` is what they foretell: a quantity, or whether the label is `chance_of`. The better
    half is the one above the median, or below it if `low_is_good`.
    """

    values: Vector
    order: Codes
    design: Design
    actual: Any
    chance_of: str | None
    in_better_half: Mask
    deviation: float
    low_is_good: bool

    @classmethod
    def of(
        cls,
        values: Vector,
        design: Design,
        actual: Any,
        chance_of: str | None,
        low_is_good: bool = False,
    ) -> Self:
        order = np.argsort(values)
        rising, design = values[order], design[order]
        heights = Staircase.of(rising, design.weights).heights[1:]
        # The scores above the lower of two middle ones are the scores above their mean.
        lower, upper = rising[np.searchsorted(heights, [0.5 - 1e-10, 0.5 + 1e-10])]
        better = values < upper if low_is_good else values > lower
        deviation = np.sqrt(moments(rising, design.weights)[1])
        actual = None if actual is None else actual[order]
        return cls(rising, order, design, actual, chance_of, better, deviation, low_is_good)

    @property
    def are_chances(self) -> bool:
        return bool(self.values[0] >= 0 and self.values[-1] <= 1)

    @property
    def ends(self) -> tuple[float, float]:
        """Round numbers for a picture's axis, since the extremes are single people's scores."""
        if self.are_chances:
            return 0, 1
        inner = min(FEWEST_PEOPLE, len(self.values) // 4)
        low, high = self.values[inner], self.values[-1 - inner]
        step = 10 ** np.floor(np.log10((high - low) / 4 or abs(high) or 1))
        return np.floor(low / step) * step, (np.floor(high / step) + 1) * step

    def cut_off(self, decisions: Codes) -> float | None:
        """The roundest number that parts the rows as the decisions do, if any does."""
        steps = np.flatnonzero(np.diff(decisions[self.order]))
        if len(steps) != 1 or not FEWEST_PEOPLE <= steps[0] + 1 <= len(decisions) - FEWEST_PEOPLE:
            return None
        below, above = self.values[steps[0] : steps[0] + 2].tolist()
        rounded = (float(f"{(below + above) / 2:.{digits}g}") for digits in range(1, 17))
        return next((each for each in rounded if below < each < above), None)

    def overall_figures(self, level: float) -> Figures:
        if self.chance_of is None:
            return {}
        name = "score_is_chance_of" if self.are_chances else "score_rises_with"
        auc = auc_interval(self.values, self.actual, self.design, level)
        return {name: self.chance_of, "auc": auc, "low_scores_are_good": self.low_is_good}


def group_figures(scores: Scores, groups: Groups) -> Figures:
    codes = groups.codes.astype(np.int16)[scores.order]
    if scores.design.weights is not None:
        codes[scores.design.weights == 0] = groups.width - 1
    ends = np.cumsum(np.bincount(codes, minlength=groups.width))[:-1]
    # Each group's rows, still by rising score.
    members = np.split(np.argsort(codes, kind="stable"), ends)[:-1]
    samples = {
        group: _Sample(scores.values[rows], scores.design[rows], rows)
        for group, rows in enumerate(members)
        if groups.counted[group] and len(rows)
    }
    above = rates_by_group(scores.in_better_half, 2, groups).at(1)
    figures = {
        "scoring_rate": groups.listed(above.intervals(groups.rules.level)),
        "scoring_effective_rows": groups.listed(above.totals, None),
        **_distributions(samples, scores, groups),
        **_distance(list(samples.values()), scores, groups.rules.level),
    }
    if len(samples) < groups.counted.sum():
        figures |= {name: figures[name]._replace(high=np.nan) for name in _DISTANCES}
    if scores.actual is not None:
        figures |= _against_the_truth(samples, scores, groups)
    if (groups.large == groups.counted).all():
        large = {name: figures[name] for name in _DISTANCES}
    else:
        judged = [sample for group, sample in samples.items() if groups.large[group]]
        large = _distance(judged, scores, groups.rules.level)
    return figures | {"large_groups": large}


class _Sample:
    def __init__(self, values: Vector, design: Design, rows: Codes) -> None:
        self.values, self.design, self.rows = values, design, rows
        self.stairs = Staircase.of(values, design.weights)
        self.size = size_for_mean(values, design)


def _each(samples: dict[int, _Sample], groups: Groups, measure: Any, blank: Any) -> list:
    return [measure(samples[g]) if shown else blank for g, shown in enumerate(groups.shown)]


def _distance(samples: list[_Sample], scores: Scores, level: float) -> Figures:
    emd = Interval(np.nan, 0.0, np.nan)
    if len(samples) > 1:
        distributions = Distributions([sample.stairs for sample in samples])
        sizes = np.array([sample.size for sample in samples])
        emd = distance_interval(distributions, sizes, scores.deviation, level)
    scaled = Interval(*np.divide(emd, scores.deviation or 1))
    return {"emd": emd, "emd_in_standard_deviations": scaled}


def _distributions(samples: dict[int, _Sample], scores: Scores, groups: Groups) -> Figures:
    rules, bounds = groups.rules, (0, 1) if scores.are_chances else (-np.inf, np.inf)
    edges, cut_offs = np.linspace(*scores.ends, _BINS + 1), np.linspace(*scores.ends, _CUT_OFFS)

    def mean(sample: _Sample) -> Interval:
        return mean_interval(sample.values, sample.design, rules.level, scores.deviation, bounds)

    def shares(sample: _Sample) -> Vector:
        return _histogram(sample.stairs, edges, rules.withhold_under)

    figures: Figures = {
        "mean_score": _each(samples, groups, mean, UNMEASURED),
        "histogram": {"edges": edges, "shares": _each(samples, groups, shares, None)},
    }
    drawn = np.flatnonzero(groups.large if groups.large.sum() > 1 else groups.shown).tolist()
    if len(drawn) > 1:
        below = [samples[group].stairs.up_to(cut_offs) for group in drawn]
        figures["gap_by_cut_off"] = {"cut_offs": cut_offs, "gaps": np.ptp(below, axis=0)}
    return figures


def _histogram(stairs: Staircase, edges: Vector, fewest: int) -> Vector:
    """Neighbouring bins share their rows evenly until each run of them holds `fewest`."""
    rows = len(stairs.values)
    before = np.concatenate([[0], np.searchsorted(stairs.values, edges[1:-1]), [rows]])
    kept = [0]
    for edge in range(1, len(edges) - 1):
        if min(before[edge] - before[kept[-1]], rows - before[edge]) >= fewest or fewest < 2:
            kept.append(edge)
    kept.append(len(edges) - 1)
    return np.diff(np.interp(np.arange(len(edges)), kept, stairs.heights[before[kept]]))


def _against_the_truth(samples: dict[int, _Sample], scores: Scores, groups: Groups) -> Figures:
    level, figures = groups.rules.level, {}

    def auc(sample: _Sample) -> Interval:
        happened = scores.actual[sample.rows]
        if min(happened.sum(), (~happened).sum()) < groups.rules.withhold_under:
            return UNMEASURED
        return auc_interval(sample.values, happened, sample.design, level)

    if scores.chance_of is not None:
        figures["auc_by_group"] = _each(samples, groups, auc, UNMEASURED)
        if not scores.are_chances:
            return figures
        nothing: Figures = {"scores": [], "rates": []}
        figures["calibration_curves"] = _each(
            samples, groups, lambda sample: _curve(sample, scores.actual[sample.rows]), nothing
        )
    excess = scores.values - scores.actual
    deviation, bounds = excess.std(), (-np.inf, np.inf) if scores.chance_of is None else (-1, 1)
    figures["score_minus_outcome"] = _each(
        samples,
        groups,
        lambda s: mean_interval(excess[s.rows], s.design, level, deviation, bounds),
        UNMEASURED,
    )
    return figures


def _curve(sample: _Sample, happened: Mask) -> Figures:
    bins = np.minimum(sample.values * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
    weights = np.ones(len(bins)) if sample.design.weights is None else sample.design.weights
    kept = np.bincount(bins) >= _FEWEST_ROWS_FOR_A_POINT
    totals = np.bincount(bins, weights)[kept]
    score, rate = (np.bincount(bins, x * weights)[kept] / totals for x in (sample.values, happened))
    return {"scores": score, "rates": rate}
