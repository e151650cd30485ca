"""What a fitted model reached on rows that it did not learn from."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fairgan_keras.auditing import Audit
from fairgan_keras.auditing.figures import as_json
from fairgan_keras.auditing.findings import MET, MISSED, UNDECIDED, verdict_on
from fairgan_keras.auditing.text import interval
from fairgan_keras.metrics.gaps import Interval

CONSTANT = "nearly constant decisions"
HELD_OUT, OUT_OF_FOLD = "held-out", "out-of-fold"
USELESS = (
    "The model gives everyone, or nearly everyone, the same prediction, so it is fair but useless."
)
# The 95% margin of one group's part in an EMD, in standard deviations, times √rows.
_MARGIN_OF_A_DISTANCE = 2.5
# A gap's margin of error must be under this share of the limit to leave the gap any room.
_USABLE = 0.85


class FairnessWarning(UserWarning):
    """A model missed its target, or gives nearly everyone the same prediction."""


class Support(NamedTuple):
    """The rows can show no gap to be under `smallest_gap`, mostly for want of rows of `group`."""

    smallest_gap: float
    group: str
    rows: int
    rows_needed: int


@dataclass(frozen=True, repr=False)
class Evidence:
    """A model's accuracy and gaps on rows that it did not learn from. Print it to read it all.

    Attributes:
        audits: One audit for a classifier, and one for each target of a regressor.
        criterion: The classifier's, or `None` for a regressor.
        score: The accuracy, or R².
        source: "held-out", or "out-of-fold": all the training rows, each with the prediction of
            the member that did not learn from it.
        steered: Whether these rows steered the multipliers. The intervals allow for that.
        constant: Whether nearly everyone gets the same prediction.
        cluster_column: The recurring id by which rows were kept together, if one was found.
        measurable: The evidence among `measurable_groups`, if those are not all.
        base: With `base_score`, the evidence of the existing model on the same rows.

    Example:
        >>> evidence = model.fit(X, y, sensitive_features=s).evidence_
        >>> evidence.verdict, evidence.gap.high, evidence.selection_rate
    """

    audits: list[Audit]
    criterion: str | None
    max_gap: float | None
    min_ratio: float | None
    score: float | None
    source: str = HELD_OUT
    steered: bool = False
    constant: bool = False
    whole_scores: bool = False
    cluster_column: str | None = None
    measurable: Evidence | None = None
    base: Evidence | None = None
    change_counts: dict[str, list[Any]] | None = None

    @property
    def audit(self) -> Audit:
        """Of a regressor's several, the one with the widest gap."""
        return max(self.audits, key=lambda audit: self._gap_in(audit).value)

    @property
    def rows(self) -> int:
        return self.audit["rows"]

    @property
    def gap(self) -> Interval:
        """The widest gap between two groups, `small_groups` aside."""
        gap = self._widest([audit.among_large_groups for audit in self.audits])
        if np.isnan(gap.value):
            return self._widest(self.audits)
        margin, widening = self._steering_margin()
        high = max(gap.high + widening, margin + widening)
        return gap._replace(high=min(high, 1.0) if self.criterion else high)

    @property
    def ratios(self) -> dict[str, Interval]:
        """For each outcome, the lowest group's rate over the highest's, `small_groups` aside."""
        large = self.audit.among_large_groups.ratios
        ratios = {
            name: whole if np.isnan(large[name].value) else large[name]
            for name, whole in self.audit.ratios.items()
        }
        if self.min_ratio is None or not self.selection_rate:
            return ratios
        widening = self._steering_margin()[1] / self.selection_rate
        return {name: x._replace(low=max(x.low - widening, 0.0)) for name, x in ratios.items()}

    @property
    def small_groups(self) -> list[str]:
        """Those with under 30 people behind a rate. They are in the audit, but not in `gap`."""
        return self.audit.too_small(self.criterion or "demographic_parity") if self.rows else []

    @property
    def verdict(self) -> str | None:
        """For all groups: "met", "missed", "too few rows to tell" or "nearly constant decisions".

        It is `None` for a model without a target.
        """
        verdicts = [] if self.max_gap is None else [verdict_on(self.gap, self.max_gap)]
        if self.min_ratio is not None:
            for value, low, high in self.ratios.values():
                verdicts.append(verdict_on(Interval(-value, -high, -low), -self.min_ratio))
        if (self.max_gap, self.min_ratio) != (None, None):
            verdicts += [CONSTANT] * self.constant
            verdicts += [UNDECIDED] * (not self.rows or bool(self.small_groups))
        return next((x for x in (MISSED, CONSTANT, UNDECIDED, MET) if x in verdicts), None)

    @property
    def measurable_groups(self) -> list[str]:
        """The groups that have enough rows for the limit to be shown to hold among them."""
        names: list[str] = []
        for margins in self._margins() if self._limit is not None else ():
            gaps = np.hypot(margins["margin"], margins["margin"].shift())
            enough = int(np.sum(gaps <= _USABLE * self._limit))
            names += list(margins.index[: enough + 1]) if enough else []
        return names

    @property
    def measurable_gap(self) -> Interval | None:
        return (self.measurable or self).gap if self.measurable_groups else None

    @property
    def measurable_verdict(self) -> str | None:
        return (self.measurable or self).verdict if self.measurable_groups else None

    @property
    def support(self) -> Support | None:
        """What holds the verdict back, if the rows are too few for the limit."""
        found = [margins.iloc[-2:] for margins in self._margins() if len(margins) > 1]
        if not found or not self._limit:
            return None
        pair = max(found, key=lambda margins: np.hypot(*margins["margin"]))
        (other, own), room = pair["margin"], _USABLE * self._limit
        if np.hypot(other, own) <= room:
            return None
        allowed = max(room**2 - other**2, room**2 / 2)
        rows = int(pair["rows"].iloc[1])
        needed = int(float(f"{rows * own**2 / allowed * 1.05:.2g}"))
        return Support(float(np.hypot(other, own)), pair.index[1], rows, needed)

    @property
    def selection_rate(self) -> float | None:
        """The share who get `pos_label`, or without one the second of two classes."""
        return self._overall("selection_rate")

    @property
    def precision(self) -> float | None:
        """Of those who get that outcome, the share whose true label it is."""
        return self._overall("precision")

    @property
    def recall(self) -> float | None:
        """Of those whose true label it is, the share who get it."""
        return self._overall("recall")

    @property
    def auc(self) -> float | None:
        """How well the scores rank the rows, for two classes."""
        return self.audit["auc"].value if "auc" in self.audit else None

    @property
    def attributes(self) -> list[str]:
        """The sensitive columns. `audit.by_attribute` has the figures of each."""
        return list(self.audit.by_attribute)

    @property
    def changes(self) -> pd.DataFrame | None:
        """With `base_score`: how many of each group gained the outcome, and how many lost it."""
        return None if self.change_counts is None else pd.DataFrame(self.change_counts)

    def __repr__(self) -> str:
        targets = [f"a gap of at most {self.max_gap}"] * (self.max_gap is not None)
        targets += [f"a ratio of at least {self.min_ratio}"] * (self.min_ratio is not None)
        lines = [f"Target, {' and '.join(targets)}: {self.verdict}."] if targets else []
        if not self.rows:
            return "\n".join([*lines, "There were too few rows to hold any out."])
        return "\n".join([*lines, *self._results(), *self._on_the_base(), *self._cautions()])

    def to_json(self) -> dict[str, Any]:
        """Without the names of groups of under ten people."""
        stored = {each.name: getattr(self, each.name) for each in fields(self)}
        stored["audits"] = [audit.anonymous().figures for audit in self.audits]
        for name in ("measurable", "base"):
            stored[name] = stored[name] and stored[name].to_json()
        return as_json(stored)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        parts = {
            name: cls.from_json(x) for name in ("measurable", "base") if (x := stored.get(name))
        }
        audits = [Audit(figures) for figures in stored["audits"]]
        # Format 1 kept this in the audit alone.
        constant = stored.get("constant", audits[0].figures.get("constant", False))
        return cls(**{**stored, **parts, "audits": audits, "constant": constant})

    def _results(self) -> list[str]:
        measure = (self.criterion or "EMD in standard deviations").replace("_", " ")
        rows = f"{self.rows:,} held-out rows"
        if self.source == OUT_OF_FOLD:
            rows = f"all {self.rows:,} rows, each predicted without having been learnt from"
        lines = [
            f"On {rows}: {'accuracy' if self.criterion else 'R²'} {self.score:.3f}, "
            f"and a gap ({measure}) of {_said(self.gap)}."
        ]
        if len(self._parts()) > 1:
            gaps = (
                f"{name} {_said(self._gap_in(audit.among_large_groups))}"
                for name, audit in self.audit.by_attribute.items()
            )
            lines.append(f"The gap by attribute: {'; '.join(gaps)}.")
        elif len(self.audit["groups"]) > 2 and (pair := self._furthest_apart()):
            lines.append(f"The gap is that between {pair[0]} and {pair[1]}.")
        if self.selection_rate is not None:
            lines.append(f"{self._at_its_volume()}.")
        for outcome, ratio in self.ratios.items():
            lines.append(f"The ratio of the rates of “{outcome}” is {_said(ratio)}.")
        if self.whole_scores and self.criterion == "demographic_parity":
            parts = [audit for audit in self._parts().values() if "gap_by_cut_off" in audit]
            widest = max((max(audit["gap_by_cut_off"]["gaps"]) for audit in parts), default=np.nan)
            lines.append(
                "The scores' EMD, which is the mean gap over all cut-offs, is "
                f"{_said(self.audit.among_large_groups['emd'])}. The widest at any one is "
                f"{widest:.3f}."
            )
        return lines

    def _at_its_volume(self) -> str:
        figures = {"precision": self.precision, "recall": self.recall, "AUC": self.auc}
        listed = ", ".join(
            f"{name} {x:.3f}" for name, x in figures.items() if x is not None and np.isfinite(x)
        )
        return f"{self.selection_rate:.1%} get “{self._outcome}”: {listed}"

    def _on_the_base(self) -> list[str]:
        if self.base is None or self.changes is None:
            return []
        changed = self.changes[["gained", "lost"]].sum()
        ratio = self.base.ratios.get(self._outcome or "")
        whose = "; ".join(
            f"“{each.group}” +{each.gained:,} −{each.lost:,}"
            for each in self.changes.nlargest(12, "rows").itertuples()
        )
        lines = [
            f"The existing model, on the same rows: accuracy {self.base.score:.3f}, a gap of "
            f"{_said(self.base.gap)}{f', a ratio of {ratio.value:.3f}' if ratio else ''}, and "
            f"{self.base._at_its_volume()}."
        ]
        if not changed.any():
            return [*lines, "No decision changed."]
        return [*lines, f"Decisions that changed to and from “{self._outcome}”: {whose}."]

    def _cautions(self) -> list[str]:
        lines = []
        if self.constant:
            advice = " Set selection_rate, or another threshold." * (self.auc is not None)
            lines.append(USELESS + advice)
        if (among := self.measurable) is not None and self.verdict != MET:
            lines.append(
                f"Among the groups with rows enough ({_listed(self.measurable_groups)}): "
                f"{among.verdict}, with a gap of {_said(among.gap)}."
            )
        if self.verdict != MET and (support := self.support):
            lines.append(
                f"These rows can support no gap under {support.smallest_gap:.3f}. The "
                f"bottleneck is “{support.group}”, which has {support.rows:,} rows and needs "
                f"about {support.rows_needed:,}."
            )
        if self.small_groups:
            lines.append(
                f"Too small to measure, or to hold to a limit: {_listed(self.small_groups)}."
            )
        if unknown := self.audit.figures.get("unknown_rows"):
            lines.append(f"{unknown:,} rows have no group, and count in no gap.")
        if self.cluster_column is not None:
            lines.append(
                f"“{self.cluster_column}” is an id that recurs. It is no input, and the rows that "
                "share it were kept together."
            )
        return lines

    @property
    def _outcome(self) -> str | None:
        outcomes = list(self.audit.figures.get("outcomes", ()))
        return outcomes[-1] if len(outcomes) in (1, 2) else None

    def _overall(self, name: str) -> float | None:
        figures = self.audit["outcomes"][self._outcome] if self._outcome is not None else {}
        return figures[f"overall_{name}"].value if f"overall_{name}" in figures else None

    @property
    def _limit(self) -> Any:
        """The narrower of the two targets, as a difference of rates."""
        limits = [] if self.max_gap is None else [self.max_gap]
        if self.min_ratio is not None and self.selection_rate:
            limits.append((1 - self.min_ratio) * self.selection_rate)
        return min(limits, default=None)

    def _parts(self) -> dict[str, Audit]:
        """The audit of each set of groups that is compared, by the prefix of their names."""
        if self.audit["groups"] or not self.rows:
            return {"": self.audit}
        return {f"{name}: ": audit for name, audit in self.audit.by_attribute.items()}

    def _rates(self, audit: Audit) -> list[list[Interval]]:
        """The listed rates that the targets are about, each with an entry for every group."""
        kinds = {
            "demographic_parity": ["selection_rate"],
            "equal_opportunity": ["true_positive_rate"],
            "equalized_odds": ["true_positive_rate", "false_positive_rate"],
        }[self.criterion or "demographic_parity"]
        kinds = ["selection_rate"] if self.max_gap is None and self.min_ratio else kinds
        outcomes = audit["outcomes"].values() if "outcomes" in audit else ()
        return [outcome[kind] for outcome in outcomes for kind in kinds]

    def _margins(self) -> list[pd.DataFrame]:
        """For each set of groups, their rows and margins of error, the narrowest first."""
        found = []
        for prefix, audit in self._parts().items():
            rows = np.array(audit["group_rows"])
            margins = _MARGIN_OF_A_DISTANCE / np.sqrt(np.maximum(rows, 1))
            if rates := self._rates(audit):
                ends = np.array(rates)
                margins = np.max(ends[..., 2] - ends[..., 1], axis=0) / 2
            names = [prefix + name for name in audit["groups"]]
            table = pd.DataFrame({"rows": rows, "margin": margins}, names).dropna()
            found.append(table.drop(self.small_groups, errors="ignore").sort_values("margin"))
        return found

    def _steering_margin(self) -> tuple[float, float]:
        """The noisiest gap's margin of error, and how much wider steering makes it.

        Steering levels the gaps that these rows show. Of several, the one that is widest on new
        people is then the one that chance hid the most.
        """
        found = [margins["margin"] for margins in self._margins()] if self.steered else []
        found = [margins for margins in found if len(margins) > 1]
        if not found:
            return 0.0, 0.0
        rates = len(self.audits)
        if self.criterion:
            outcomes = len(self.audit["outcomes"])
            rates = (outcomes if outcomes > 2 else 1) * (1 + (self.criterion == "equalized_odds"))
        gaps = rates * sum(len(margins) - 1 for margins in found)
        margin = max(float(np.hypot(*margins.iloc[-2:])) for margins in found)
        return margin, margin * float(ndtri(0.025 / gaps) / ndtri(0.025) - 1)

    def _furthest_apart(self) -> list[str]:
        """The two groups behind the gap, if the audit lists the rates that it is a gap in."""
        audit = self.audit.among_large_groups
        names, rows, gap = audit["groups"], audit["group_rows"], self.gap.value
        for rates in self._rates(audit):
            values = np.array([rate.value for rate in rates])
            if gap > 0 and len(ends := np.argwhere(np.isclose(values[:, None] - values, gap))):
                return [f"“{names[end]}” ({rows[end]:,} rows)" for end in sorted(ends[0])]
        return []

    def _widest(self, audits: list[Audit]) -> Interval:
        return Interval(*np.max([self._gap_in(audit) for audit in audits], axis=0).tolist())

    def _gap_in(self, audit: Audit) -> Interval:
        if not audit["rows"]:
            return Interval(np.nan, 0.0, np.nan)
        return audit.gap(self.criterion) if self.criterion else audit["emd_in_standard_deviations"]


def _said(figure: Interval) -> str:
    return interval(as_json(figure))


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 8} more" * (len(names) > 8)
    return ", ".join(f"“{name}”" for name in names[:8]) + more
