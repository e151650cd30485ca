"""What a fitted model reached on rows that steered nothing."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from fairgan_keras.auditing import Audit
from fairgan_keras.auditing.findings import MET, MISSED, UNDECIDED, as_json, verdict_on
from fairgan_keras.auditing.text import interval
from fairgan_keras.metrics.gaps import Interval


class FairnessWarning(UserWarning):
    """A model missed its target, or gives everyone the same prediction."""


@dataclass(frozen=True, repr=False)
class Evidence:
    """`audits` has one audit for a classifier, and one for each target of a regressor.

    `criterion` is `None` for a regressor. `score` is the accuracy, or R².
    """

    audits: list[Audit]
    criterion: str | None
    max_gap: float | None
    min_ratio: float | None
    score: float | None

    @property
    def audit(self) -> Audit:
        """Of a regressor's several, the one with the widest gap."""
        return max(self.audits, key=lambda audit: self._gap_in(audit).value)

    @property
    def rows(self) -> int:
        return self.audit["rows"]

    @property
    def gap(self) -> Interval:
        return Interval(*np.max([self._gap_in(audit) for audit in self.audits], axis=0).tolist())

    @property
    def ratios(self) -> dict[str, Interval]:
        return self.audit.ratios

    @property
    def verdict(self) -> str | None:
        """ "met", "missed" or "too few rows to tell", or `None` for a model without a target."""
        verdicts = [] if self.max_gap is None else [verdict_on(self.gap, self.max_gap)]
        if self.min_ratio is not None:
            for value, low, high in self.ratios.values():
                verdicts.append(verdict_on(Interval(-value, -high, -low), -self.min_ratio))
        return next((each for each in (MISSED, UNDECIDED, MET) if each in verdicts), None)

    def __repr__(self) -> str:
        measure = (self.criterion or "EMD in standard deviations").replace("_", " ")
        targets = [f"a gap of at most {self.max_gap}"] * (self.max_gap is not None)
        targets += [f"a ratio of at least {self.min_ratio}"] * (self.min_ratio is not None)
        lines = [f"Target, {' and '.join(targets)}: {self.verdict}."] if targets else []
        if not self.rows:
            return "\n".join([*lines, "There were too few rows to hold any out."])
        lines.append(
            f"On {self.rows:,} held-out rows: {'accuracy' if self.criterion else 'R²'} "
            f"{self.score:.3f}, and a gap ({measure}) of {interval(as_json(self.gap))}."
        )
        if len(self.audit["groups"]) > 2 and (pair := self._furthest_apart()):
            lines.append(f"The gap is that between {pair[0]} and {pair[1]}.")
        for outcome, ratio in self.ratios.items():
            lines.append(f"The ratio of the rates of “{outcome}” is {interval(as_json(ratio))}.")
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        return as_json({**vars(self), "audits": [audit.figures for audit in self.audits]})

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**{**stored, "audits": [Audit(figures) for figures in stored["audits"]]})

    def _furthest_apart(self) -> list[str]:
        """The two groups behind the gap, if the audit lists the rates that it is a gap in."""
        parity = self.criterion == "demographic_parity"
        kinds = ["selection_rate"] if parity else ["true_positive_rate", "false_positive_rate"]
        names, rows = self.audit["groups"], self.audit["group_rows"]
        for outcome in self.audit["outcomes"].values() if self.criterion else ():
            for rates in (pd.Series([rate.value for rate in outcome[kind]]) for kind in kinds):
                if self.gap.value > 0 and np.isclose(rates.max() - rates.min(), self.gap.value):
                    ends = sorted([int(rates.argmin()), int(rates.argmax())])
                    return [f"“{names[end]}” ({rows[end]:,} rows)" for end in ends]
        return []

    def _gap_in(self, audit: Audit) -> Interval:
        if not audit["rows"]:
            return Interval(np.nan, 0.0, np.nan)
        return audit.gap(self.criterion) if self.criterion else audit["emd_in_standard_deviations"]
