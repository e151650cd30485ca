"""An audit's facts and tables as text, for the terminal, the page and the workbook."""

import datetime
import sys
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairgan_keras.auditing import impact, summary
from fairgan_keras.auditing.figures import Figures, among_large, groupings
from fairgan_keras.auditing.impact import FOUR_FIFTHS
from fairgan_keras.auditing.summary import outcome_words, percent, ratio_text
from fairgan_keras.command_line import printable
from fairgan_keras.reports.result_tables import rendered

CLEARLY_BELOW, BELOW = "▼ clearly below 0.8", "▽ below 0.8, unsure"
_RATES = {
    "base_rate": "True share",
    "true_positive_rate": "True positive rate",
    "false_positive_rate": "False positive rate",
}
_SCORES = {
    "error_rate": "Error rate",
    "mean_score": "Mean score",
    "auc_by_group": "AUC",
    "score_minus_outcome": "Calibration",
}
_GAPS = {
    "disparate_impact_difference": "Gap in selection rates",
    "disparate_impact_ratio": "Lowest rate over highest",
    "equalized_odds_difference": "Equalized odds gap",
    "equal_opportunity_difference": "Equal opportunity gap",
    "false_positive_rate_difference": "Gap in false positive rates",
    "emd": "EMD",
    "emd_in_standard_deviations": "EMD in standard deviations",
}
_TERMS = {
    "Selection rate": "The share of a group that got the favourable outcome.",
    "Impact ratio": "A group's selection rate over that of the group it is compared with. 1 is "
    "equal. The US four-fifths rule takes a ratio under 0.8 as evidence of adverse impact.",
    "Scoring rate": "The share of a group whose score is above the median score of all rows. The "
    "score is the number that the model gave a row.",
    "Scoring ratio": "The impact ratio of the scoring rates.",
    "True share": "The share of a group whose true label is the favourable outcome.",
    "True positive rate": "Of those whose true label is favourable, the share who got it.",
    "False positive rate": "Of the others, the share who got it.",
    "Error rate": "The share of decisions that differ from the true label.",
    "AUC": "How well the score ranks a group: 1 is perfect, and 0.5 no better than chance.",
    "Calibration": "A group's mean score less what really happened. 0 is right on average.",
    "Gap in selection rates": "The highest rate less the lowest. 0 is demographic parity.",
    "Equalized odds gap": "The widest difference in decisions among people of one true label.",
    "Equal opportunity gap": "The widest difference in true positive rates.",
    "EMD": "Earth mover's distance: how far one group's scores must move, on average, to match "
    "another's. It is given for the two groups furthest apart.",
}


class Section(NamedTuple):
    """A titled part of a report: a paragraph, a table whose cells are text, or both."""

    title: str
    text: str = ""
    table: pd.DataFrame | None = None


def interval(figure: Figures, form: str = "z.3f") -> str:
    value, low, high = ("?" if number is None else f"{number:{form}}" for number in figure.values())
    return "–" if value == "?" else f"{value} [{low}, {high}]"


def facts(figures: Figures) -> dict[str, str]:
    """What was audited."""
    rows = f"{figures['rows']:,}" + ", with survey weights" * figures.get("weighted", False)
    rows += f", in {figures['clusters']:,} clusters" if figures.get("clusters") else ""
    found = {"Rows": rows}
    if names := [each["attribute"] for each in groupings(figures)]:
        if "attributes" in figures and figures["groups"]:
            names[-1] = "and their intersections"
        found["Compared by"] = ", ".join(names)
    if (favourable := figures.get("favourable")) is not None:
        rate = figures["outcomes"][favourable].get("overall_selection_rate", {}).get("value")
        share = "" if rate is None else f", given to {percent(rate)}"
        found["Favourable outcome"] = outcome_words(figures, favourable) + share
    if "cut_off" in figures:
        found["Cut-off"] = f"{figures['cut_off']}, as the scores show it"
    for name, label in (("accuracy", "Accuracy"), ("auc", "AUC")):
        if name in figures:
            found[label] = interval(figures[name])
    found["Date"] = datetime.date.today().isoformat()
    found["Made with"] = f"fairgan_keras {sys.modules['fairgan_keras'].__version__}"
    about = figures.get("about", {})
    return about | found | about


def outcomes_of(figures: Figures) -> list[str | None]:
    """Those that get an impact table. `None` stands for scores without decisions."""
    return list(figures.get("outcomes", [None] * ("scoring_rate" in figures)))


def impact_sections(figures: Figures) -> Iterator[Section]:
    for outcome in outcomes_of(figures):
        for each in groupings(figures):
            table = impact.table_of(each, outcome, figures.get("min_share"))
            title = f"Impact ratios by {each['attribute']}"
            if len(figures.get("outcomes", ())) > 1 and outcome is not None:
                title += f", for {outcome_words(figures, outcome)}"
            yield Section(title, _about_the_table(table, each), _impact_cells(table, outcome))


def detail_sections(figures: Figures) -> Iterator[Section]:
    yield from _baseline_sections(figures)
    tables = groupings(figures)
    left_out = not all(all(each.get("counted", ())) for each in tables)
    text = "A gap leaves out any group so small that the gap would show its results." * left_out
    yield Section("The widest gaps", text, pd.concat(map(_gaps, tables)).fillna(""))
    for each in groupings(figures):
        for outcome, its in each.get("outcomes", {}).items():
            if "base_rate" in its:
                title = f"Errors by {each['attribute']}, for {outcome_words(figures, outcome)}"
                yield Section(title, table=_by_group(each, its, _RATES))
        if "mean_score" in each or "error_rate" in each:
            subject = "Scores" if "mean_score" in each else "Error rates"
            yield Section(f"{subject} by {each['attribute']}", table=_by_group(each, each, _SCORES))


def terms(figures: Figures, sections: list[Section]) -> dict[str, str]:
    """A line on each term that the sections use."""
    tables = [each.table for each in sections if each.table is not None]
    used = {name for table in tables for name in (*table.columns, *table.get("Measure", ()))}
    found = {term: line for term, line in _TERMS.items() if any(x.startswith(term) for x in used)}
    if figures.get("low_scores_are_good") and "Scoring rate" in found:
        found["Scoring rate"] = found["Scoring rate"].replace("above", "below") + " Low is good."
    fewest = groupings(figures)[0]["min_rows"]
    found["Large enough to judge"] = (
        f"At least {fewest} people, and for an error rate {fewest} of that true label."
    )
    found["Interval"] = (
        f"In brackets: the range that holds the true value in {100 * figures['level']:g} of 100 "
        "samples like this one."
    )
    if figures.get("withheld_under", 0) > 1:
        found["Withheld, or –"] = (
            f"A figure on fewer than {figures['withheld_under']} people is not shown, since it "
            "would give their results away. A dash also stands for what cannot be measured."
        )
    return found


def as_text(figures: Figures) -> str:
    lines = [f"Fairness audit of {figures['rows']:,} rows"]
    lines += [f"  {name}: {x}" for name, x in facts(figures).items() if x != f"{figures['rows']:,}"]
    parts = ["\n".join(map(printable, lines)) + "\n"]
    if not groupings(figures):
        return parts[0]
    parts.append(_bullets(summary.summary(figures)))
    for title, text, table in (*impact_sections(figures), *detail_sections(figures)):
        assert table is not None
        parts.append(
            rendered(table, title) + (textwrap.fill(printable(text), 100) + "\n") * bool(text)
        )
    parts.append(_bullets([*summary.further_findings(figures), summary.NOT_ADVICE]))
    return "\n".join(parts).rstrip()


def about_sheet(figures: Figures) -> pd.DataFrame:
    sections = list(impact_sections(figures))
    rows = [
        *facts(figures).items(),
        *(("Summary", sentence) for sentence in summary.summary(figures)),
        *((section.title, section.text) for section in sections),
        *terms(figures, sections).items(),
        ("Note", summary.NOT_ADVICE),
    ]
    return pd.DataFrame(rows, columns=["Subject", "Text"])


def mark(ratio: float, high: float) -> str:
    return CLEARLY_BELOW if high < FOUR_FIFTHS else BELOW if ratio < FOUR_FIFTHS else ""


def _bullets(sentences: list[str]) -> str:
    return "".join(f"- {printable(sentence)}\n" for sentence in sentences)


def _about_the_table(table: pd.DataFrame, figures: Figures) -> str:
    how = "has the highest rate" if impact.reference_of(figures) is None else "was chosen"
    against = table.iloc[0][["impact_ratio_against", "scoring_impact_ratio_against"]].dropna()
    said = [
        f"{subject} are against “{group}”, which {how}."
        for subject, group in zip(("Ratios", "Scoring ratios"), against.unique(), strict=False)
    ]
    if figures["unknown_rows"]:
        share = percent(figures["unknown_rows"] / figures["rows"])
        said.append(f"Group unknown, and not listed: {figures['unknown_rows']:,} rows ({share}).")
    if left_out := figures.get("left_out_rows"):
        said.append(
            f"Left out, since subtracting another table would show their withheld results: "
            f"{left_out:,} of the rows."
        )
    if (table["excluded"] & np.array(figures["large_enough"])).any():
        said.append("The summary also weighs the groups that are left out here for their share.")
    if figures.get("weighted"):
        said.append("Counts are of rows, and rates are weighted.")
    return " ".join(said)


def _impact_cells(table: pd.DataFrame, outcome: str | None) -> pd.DataFrame:
    def cells(name: str, form: Any) -> list[str]:
        def cell(value: float, low: float, high: float) -> str:
            if np.isnan(value):
                return "–"
            ends = f" [{form(low)}, {'?' if np.isnan(high) else form(high)}]"
            return form(value) + (ends if low != high else "")

        return list(
            map(cell, table[name], table[f"{name}_low"], table[f"{name}_high"], strict=True)
        )

    shown = {"Group": table["group"], "Rows": table["rows"].map("{:,}".format)}
    if outcome is not None:
        shown["Selected"] = [
            "–" if pd.isna(rows) else f"{rows:,}" for rows in table["selected"].tolist()
        ]
        shown["Selection rate"] = cells("selection_rate", percent)
        shown["Impact ratio"] = cells("impact_ratio", ratio_text)
    if outcome is None or table["scoring_rate"].notna().any():
        shown["Scoring rate"] = cells("scoring_rate", percent)
        shown["Scoring ratio"] = cells("scoring_impact_ratio", ratio_text)
    ratio = "scoring_impact_ratio" if outcome is None else "impact_ratio"
    marks = map(mark, table[ratio], table[f"{ratio}_high"], strict=True)
    shown["Finding"] = [why or its for why, its in zip(table["why_excluded"], marks, strict=True)]
    return pd.DataFrame(shown)


def _by_group(figures: Figures, source: Figures, columns: dict[str, str]) -> pd.DataFrame:
    shown = {
        label: map(interval, source[name]) for name, label in columns.items() if name in source
    }
    return pd.DataFrame({"Group": figures["groups"], **shown})


def _listed_gaps(figures: Figures) -> dict[str, str]:
    outcomes, found = figures.get("outcomes", {}), {}
    for name, label in _GAPS.items():
        if name in figures:
            found[label] = interval(figures[name])
        for outcome, its in outcomes.items():
            if name in its:
                found[label + f", for “{outcome}”" * (len(outcomes) > 1)] = interval(its[name])
    return found


def _gaps(figures: Figures) -> pd.DataFrame:
    everyone, large = _listed_gaps(figures), _listed_gaps(among_large(figures))
    table = {"Measure": list(everyone), "Between": figures["attribute"]}
    if "large_groups" in figures:
        table["Groups large enough to judge"] = list(large.values())
    return pd.DataFrame(table | {"All groups": list(everyone.values())})


def _baseline_sections(figures: Figures) -> Iterator[Section]:
    if "baseline" not in figures:
        return
    heads, rows = ["Measure", "Baseline", "This model", "Change"], []

    def row(label: str, old: Figures, new: Figures, change: Figures) -> list[str]:
        return [label, interval(old), interval(new), interval(change, "+z.3f")]

    if "accuracy" in figures:
        names = ("baseline_accuracy", "accuracy", "accuracy_change")
        rows.append(row("Accuracy", *(figures[name] for name in names)))
    for each in map(among_large, groupings(figures)):
        for name in _GAPS:
            if name in each["change"]:
                label = f"{_GAPS[name]} by {each['attribute']}"
                rows.append(row(label, each["baseline"][name], each[name], each["change"][name]))
    text = "Gaps are among the groups large enough to judge."
    yield Section("Beside the baseline model", text, pd.DataFrame(rows, columns=heads))
    for each in groupings(figures):
        outcome = list(each["outcomes"])[-1]
        old, new = (x["outcomes"][outcome]["selection_rate"] for x in (each["baseline"], each))
        rows = list(
            map(row, each["groups"], old, new, each["change"]["selection_rate"], strict=True)
        )
        title = f"Rates of {outcome_words(figures, outcome)} by {each['attribute']}, in both models"
        yield Section(title, table=pd.DataFrame(rows, columns=["Group", *heads[1:]]))
