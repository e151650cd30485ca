"""The impact table: each group's rates, over those of the highest group or of a chosen one."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fairgan_keras.auditing.figures import Figures, groupings, with_intervals
from fairgan_keras.auditing.groups import Mask
from fairgan_keras.metrics.gaps import Vector, ratio_floors

FOUR_FIFTHS = 0.8
_MEASURES = {"selection_rate": "impact_ratio", "scoring_rate": "scoring_impact_ratio"}


class GroupRates(NamedTuple):
    """One rate of each group, as columns of value, low and high, and its effective rows."""

    limits: Vector
    sizes: Vector

    @classmethod
    def of(cls, figures: Figures, measure: str, outcome: str | None) -> GroupRates:
        if measure == "selection_rate" and outcome is not None:
            its = figures["outcomes"][outcome]
            rates, sizes = its["selection_rate"], its["effective_rows"]
        elif measure == "scoring_rate" and measure in figures:
            rates, sizes = figures["scoring_rate"], figures["scoring_effective_rows"]
        else:
            return cls(
                np.full((len(figures["groups"]), 3), np.nan), np.zeros(len(figures["groups"]))
            )
        return cls(np.array(with_intervals(rates), float).reshape(-1, 3), np.array(sizes, float))

    @property
    def values(self) -> Vector:
        return self.limits[:, 0]

    def highest(self, among: Mask) -> int | None:
        """Of equal rates, the one that rests on most rows."""
        places = np.flatnonzero(among & (self.values > 0)).tolist()
        return max(places, key=lambda p: (self.values[p], self.sizes[p]), default=None)

    def ratios(self, over: int, level: float, choices: int = 1) -> Vector:
        """Each rate over that of one group, which was picked as the best of so many `choices`."""
        tail, sizes = (1 - level) / 2, np.nan_to_num(self.sizes)
        hits = np.nan_to_num(self.values) * sizes
        with np.errstate(invalid="ignore", divide="ignore"):
            low = ratio_floors(hits, sizes, tail)[:, over]
            high = 1 / ratio_floors(hits, sizes, tail / max(choices, 1))[over]
            ratios = np.transpose([self.values / self.values[over], low, high])
        ratios[over] = 1
        return np.where(np.isfinite(ratios), ratios, np.nan)


def impact_table(figures: Figures, outcome: str | None, min_share: float | None) -> pd.DataFrame:
    tables = [table_of(each, outcome, min_share) for each in groupings(figures)]
    return pd.concat(tables, ignore_index=True)


def table_of(figures: Figures, outcome: str | None, min_share: float | None) -> pd.DataFrame:
    """The rows of one attribute, or of the intersection."""
    names, rows = figures["groups"], np.array(figures["group_rows"])
    reference = reference_of(figures)
    reasons = _reasons_to_leave_out(figures, min_share, reference)
    included = reasons == ""
    selected = [None] * len(names) if outcome is None else figures["outcomes"][outcome]["selected"]
    table = {
        "attribute": figures["attribute"],
        "group": names,
        "rows": rows,
        "share": rows / figures["rows"],
        "selected": pd.array(selected, "Int64"),
    }
    for measure, ratio in _MEASURES.items():
        rates = GroupRates.of(figures, measure, outcome)
        over = rates.highest(included) if reference is None else reference
        ratios = np.full_like(rates.limits, np.nan)
        if over is not None and not rates.values[over] > 0:
            over = None
        if over is not None:
            choices = included.sum() - 1 if reference is None else 1
            ratios[included] = rates.ratios(over, figures["level"], choices)[included]
        for name, columns in ((measure, rates.limits), (ratio, ratios)):
            table |= dict(zip((name, f"{name}_low", f"{name}_high"), columns.T, strict=True))
        table[f"{ratio}_against"] = pd.array(
            [None if over is None else names[over]] * len(names), "string"
        )
    table |= {
        "excluded": ~included,
        "why_excluded": reasons,
        "unknown_rows": figures["unknown_rows"],
        "left_out_rows": figures.get("left_out_rows", 0),
    }
    return pd.DataFrame(table)


def reference_of(figures: Figures) -> int | None:
    """The place of the group that the user chose to compare with."""
    name = figures.get("references", {}).get(figures["attribute"])
    return figures["groups"].index(name) if name in figures["groups"] else None


def _reasons_to_leave_out(
    figures: Figures, min_share: float | None, reference: int | None
) -> Vector:
    reasons = np.full(len(figures["groups"]), "", object)
    large = np.array(figures["large_enough"])
    if min_share is not None:
        small = np.divide(figures["group_rows"], figures["rows"]) < min_share
        reasons[small] = f"under {100 * min_share:g}% of the rows"
    elif large.sum() > 1:
        reasons[~large] = f"under {figures['min_rows']} people"
    reasons[np.array(figures["unnamed"])] = "group unknown"
    if reference is not None:
        reasons[reference] = ""
    reasons[np.array(figures["withheld"])] = (
        f"withheld: under {figures.get('withheld_under')} people"
    )
    return reasons
