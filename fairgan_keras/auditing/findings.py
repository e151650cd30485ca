"""An audit's result, and the forms that it can take."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fairgan_keras.auditing import text as audit_text
from fairgan_keras.metrics.gaps import Interval
from fairgan_keras.storage import write_text
from fairgan_keras.validation import check_criterion

MET, MISSED, UNDECIDED = "met", "missed", "too few rows to tell"


@dataclass(frozen=True, repr=False)
class Audit:
    """Print it, show it in a notebook, or save it. docs/audit.md describes `figures`."""

    figures: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        """A figure by its name. One with an interval comes as `Interval(value, low, high)`."""
        return _with_intervals(self.figures[name])

    def gap(self, criterion: str = "demographic_parity") -> Interval:
        """The widest difference between two groups that `criterion` is about."""
        check_criterion(criterion)
        if "outcomes" not in self.figures:
            raise ValueError("This audit has no decisions, only scores.")
        if criterion == "demographic_parity":
            return self["disparate_impact_difference"]
        if "accuracy" not in self.figures:
            raise ValueError(f"{criterion} needs the true labels.")
        if criterion == "equalized_odds":
            return self["equalized_odds_difference"]
        return max(each["equal_opportunity_difference"] for each in self["outcomes"].values())

    @property
    def ratios(self) -> dict[str, Interval]:
        """The lowest selection rate over the highest, for each outcome taken as favourable."""
        outcomes = _with_intervals(self.figures.get("outcomes", {}))
        return {name: each["disparate_impact_ratio"] for name, each in outcomes.items()}

    def to_json(self) -> str:
        whole = {**self.figures, "conclusions": audit_text.conclusions(self.figures)}
        return json.dumps(whole, indent=2, allow_nan=False)

    def to_html(self, notes: tuple[str, ...] = ()) -> str:
        """One page that needs no other file. `notes` are sentences to put at its top."""
        # Matplotlib is slow to import, and only the page needs it.
        from fairgan_keras.auditing import page as audit_page

        return audit_page.page(self.figures, notes)

    def save_html(self, path: str | Path) -> None:
        write_text(Path(path), self.to_html())

    def __repr__(self) -> str:
        return audit_text.as_text(self.figures)

    def _repr_html_(self) -> str:
        from fairgan_keras.auditing import page as audit_page

        return audit_page.fragment(self.figures)


def verdict_on(gap: Interval, limit: float) -> str:
    return MET if gap.high <= limit else MISSED if gap.low > limit else UNDECIDED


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


def _with_intervals(value: Any) -> Any:
    if isinstance(value, dict) and tuple(value) == Interval._fields:
        return Interval(*(np.nan if number is None else number for number in value.values()))
    if isinstance(value, dict):
        return {name: _with_intervals(item) for name, item in value.items()}
    return [_with_intervals(item) for item in value] if isinstance(value, list) else value
