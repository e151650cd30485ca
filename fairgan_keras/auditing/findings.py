"""An audit's result, and the forms that it can take."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairgan_keras import validation
from fairgan_keras.auditing import figures as views
from fairgan_keras.auditing import impact, page, summary, text
from fairgan_keras.auditing.figures import Figures, as_json, with_intervals
from fairgan_keras.auditing.groups import widest_ends
from fairgan_keras.auditing.text import Section
from fairgan_keras.metrics.gaps import Interval
from fairgan_keras.storage import write_text
from fairgan_keras.tabular.writing import write_table

MET, MISSED, UNDECIDED = "met", "missed", "too few rows to tell"


@dataclass(frozen=True, repr=False)
class Audit:
    """What `audit` found. Print it, show it in a notebook, query it, or save it.

    Attributes:
        figures: Every figure, as plain numbers, lists and dicts. docs/audit.md names them.

    Example:
        >>> from fairgan_keras import audit
        >>> report = audit([1, 1, 1, 0] * 50, sensitive_features=["a", "b"] * 100, pos_label=1)
        >>> report.gap().value, report["groups"], report.ratios["1"].high < 0.8
        (0.5, ['a', 'b'], True)
    """

    figures: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        """A figure by its name. One with an interval comes as `Interval(value, low, high)`."""
        return with_intervals(self.figures[name])

    def __contains__(self, name: str) -> bool:
        return name in self.figures

    def gap(self, criterion: str = "demographic_parity") -> Interval:
        """The widest difference between two groups, as `Interval(value, low, high)`.

        Args:
            criterion: "demographic_parity" for selection rates, "equal_opportunity" for true
                positive rates, or "equalized_odds" for the rates given any true label.
        """
        validation.check_criterion(criterion)
        if "outcomes" not in self.figures:
            raise ValueError("This audit has no decisions, only scores.")
        if criterion == "demographic_parity":
            return self["disparate_impact_difference"]
        if "accuracy" not in self.figures:
            raise ValueError(f"{criterion} needs the true labels.")
        if criterion == "equalized_odds":
            return self["equalized_odds_difference"]
        outcomes = self["outcomes"].values()
        return widest_ends([each["equal_opportunity_difference"] for each in outcomes])

    @property
    def ratios(self) -> dict[str, Interval]:
        """The lowest selection rate over the highest, for each outcome taken as favourable."""
        outcomes = with_intervals(self.figures.get("outcomes", {}))
        return {name: each["disparate_impact_ratio"] for name, each in outcomes.items()}

    @property
    def by_attribute(self) -> dict[str, Audit]:
        """The audit of each sensitive column by itself."""
        return {name: Audit(its) for name, its in views.by_attribute(self.figures).items()}

    @property
    def among_large_groups(self) -> Audit:
        """The audit of the groups that are large enough to judge, with the gaps among those."""
        return Audit(views.among_large(self.figures))

    def too_small(self, criterion: str = "demographic_parity") -> list[str]:
        """The groups with a rate that `among_large_groups.gap(criterion)` leaves out."""
        validation.check_criterion(criterion)

        def marks(figures: Figures) -> list[Any]:
            large = figures.get("large_groups", {})
            more = _for(criterion, large, "large_enough_for_odds", "large_enough_for_opportunity")
            return [np.logical_not(each) for each in (figures["large_enough"], *more)]

        return self._marked(marks) if "large_groups" in self.figures else []

    def unmeasured(self, criterion: str = "demographic_parity") -> list[str]:
        """The groups that have no row with a true label which `gap(criterion)` needs."""
        validation.check_criterion(criterion)
        return self._marked(lambda its: _for(criterion, its, "lacks_a_label", "lacks_this_label"))

    def impact_table(self, min_share: float | None = None) -> pd.DataFrame:
        """The table that New York's Local Law 144 and the four-fifths rule ask for.

        Args:
            min_share: Groups under this share of all rows are listed without ratios, and no
                ratio is taken against them. By default it is `audit`'s `min_share`, and without
                that the groups that are too small to judge are treated so.

        Returns:
            A row for each group of each sensitive column and of their intersection, with its
            `rows`, `selected`, `selection_rate`, `impact_ratio`, `scoring_rate` (the share above
            the median score of all rows), `scoring_impact_ratio` and `excluded`. Each rate and
            ratio has its `_low` and `_high`. `unknown_rows` counts the rows without a group.
        """
        validation.check_range("min_share", min_share, 0, 0.5)
        if "outcomes" in self.figures and self.figures["favourable"] is None:
            raise ValueError(
                "An impact table needs the outcome that people want: give pos_label, one of "
                f"{list(self.figures['outcomes'])[:20]}."
            )
        share = self.figures.get("min_share") if min_share is None else min_share
        return impact.impact_table(self.figures, self.figures.get("favourable"), share)

    def save_table(self, path: str | Path) -> None:
        """Write the impact table as .csv or .xlsx. A workbook also says what it is about."""
        path, table = Path(path), self.impact_table()
        sheets = {"Impact ratios": table, "About": text.about_sheet(self.figures)}
        write_table(path, sheets if path.suffix.lower() == ".xlsx" else table)

    def described(
        self,
        about: Mapping[str, Any] | None = None,
        column: Any = None,
        outcome_name: str | None = None,
    ) -> Audit:
        """A copy whose reports say more of what was audited.

        Args:
            about: Facts for the top of the report, such as `{"Model": "v3", "Cut-off": 0.6}`.
            column: The decisions' name, so that an outcome "1" reads as "hired = 1".
            outcome_name: Your word for the favourable outcome.
        """
        facts = {str(name): str(fact) for name, fact in (about or {}).items()}
        words = {"about": facts, "decision_column": column, "outcome_name": outcome_name}
        given = {
            name: each if name == "about" else str(each) for name, each in words.items() if each
        }
        return Audit(views.merged(self.figures, given))

    def anonymous(self) -> Audit:
        """A copy without the names of the groups whose results are withheld."""
        return Audit(views.anonymous(self.figures))

    def to_json(self) -> str:
        """The `figures`, with the `conclusions` and, if there is one, the `impact_table`."""
        whole = {**self.figures, "conclusions": summary.conclusions(self.figures)}
        if self.figures.get("favourable") is not None or "scoring_rate" in self.figures:
            outcome, share = self.figures.get("favourable"), self.figures.get("min_share")
            table = impact.impact_table(self.figures, outcome, share)
            whole["impact_table"] = as_json(table.to_dict("records"))
        return json.dumps(whole, indent=2, allow_nan=False)

    def to_html(
        self,
        notes: Sequence[str] = (),
        about: Mapping[str, Any] | None = None,
        sections: Sequence[Section] = (),
    ) -> str:
        """One page that needs no other file and runs no script.

        Args:
            notes: Sentences to list after the impact tables.
            about: Facts for the top of the page, as in `described`.
            sections: Your own titled text or tables, to put before the details.
        """
        return page.page(self.described(about).figures, notes, sections)

    def save_html(self, path: str | Path, about: Mapping[str, Any] | None = None) -> None:
        """Write the page of `to_html`."""
        write_text(Path(path), self.to_html(about=about))

    def _marked(self, marks: Callable[[Figures], list[Any]]) -> list[str]:
        if not self.figures.get("groups") and "attributes" in self.figures:
            parts = self.by_attribute.items()
            return [f"{name}: {group}" for name, its in parts for group in its._marked(marks)]
        marked = marks(self.figures)
        names = enumerate(self.figures.get("groups", ()))
        return [name for place, name in names if any(each[place] for each in marked)]

    def __repr__(self) -> str:
        return text.as_text(self.figures)

    def _repr_html_(self) -> str:
        return page.fragment(self.figures)


def _for(criterion: str, figures: Figures, of_odds: str, of_opportunity: str) -> list[Any]:
    """The figures of these names that `criterion` is about."""
    if criterion == "equal_opportunity":
        outcomes = figures.get("outcomes", {}).values()
        return [its[of_opportunity] for its in outcomes if of_opportunity in its]
    return [figures[of_odds]] if criterion == "equalized_odds" and of_odds in figures else []


def verdict_on(gap: Interval, limit: float) -> str:
    return MET if gap.high <= limit else MISSED if gap.low > limit else UNDECIDED
