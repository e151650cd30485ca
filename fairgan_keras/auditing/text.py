"""An audit's figures as tables and sentences, for the terminal and for the page."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from fairgan_keras.reports.result_tables import printable, rendered

Figures = dict[str, Any]
FOUR_FIFTHS = 0.8
_FEW_ROWS = 30
_RATES = {
    "selection_rate": "Selection rate",
    "base_rate": "True share",
    "true_positive_rate": "True positive rate",
    "false_positive_rate": "False positive rate",
}
_GAPS = {
    "disparate_impact_difference": "DI difference, of selection rates (0 is equal)",
    "equalized_odds_difference": "Equalized odds: the widest gap in error rates",
    "emd": "EMD between the scores",
    "emd_in_standard_deviations": "EMD, in standard deviations of the score",
}
_OUTCOME_GAPS = {
    "disparate_impact_ratio": "DI ratio, lowest rate over highest (1 is equal)",
    "equal_opportunity_difference": "Equal opportunity: gap in true positive rates",
    "false_positive_rate_difference": "Gap in false positive rates",
}


def interval(figure: Figures) -> str:
    value, low, high = ("?" if number is None else f"{number:.3f}" for number in figure.values())
    return "–" if value == "?" else f"{value} [{low}, {high}]"


def tables(figures: Figures) -> Iterator[tuple[str, pd.DataFrame]]:
    """Titles, and tables of text."""
    outcomes = figures.get("outcomes", {})
    gaps = [(label, "", figures[name]) for name, label in _GAPS.items() if name in figures]
    for outcome, its in outcomes.items():
        gaps += [
            (label, outcome, its[name]) for name, label in _OUTCOME_GAPS.items() if name in its
        ]
    rows = [(label, outcome, interval(figure)) for label, outcome, figure in gaps]
    heads = ["Measure", "Favourable", f"Value [{figures['level']:.0%} interval]"]
    yield "Between the two groups furthest apart", pd.DataFrame(rows, columns=heads)

    def by_group(source: Figures, columns: dict[str, str]) -> pd.DataFrame:
        shown = {
            label: map(interval, source[name]) for name, label in columns.items() if name in source
        }
        sizes = [f"{rows:,}" for rows in figures["group_rows"]]
        return pd.DataFrame({"Group": figures["groups"], "Rows": sizes, **shown})

    for outcome, its in outcomes.items():
        yield f"Each group, with “{outcome}” as the favourable outcome", by_group(its, _RATES)
    others = {
        "error_rate": "Error rate",
        "mean_score": "Mean score",
        "score_minus_outcome": "Calibration: score less outcome",
    }
    if others.keys() & figures.keys():
        yield "Each group's errors and scores", by_group(figures, others)


def conclusions(figures: Figures) -> list[str]:
    said = []
    if figures.get("constant"):
        said.append("Everyone got the same decision, so equal rates say nothing for the model.")
    if "outcomes" in figures:
        said.append(_about_gap("selection rates", figures["disparate_impact_difference"]))
        if figures["favourable"] is None:
            said.append("No favourable outcome was named, so each is taken in turn.")
        said += [_about_ratio(figures, outcome) for outcome in list(figures["outcomes"])[:6]]
        said.append(
            _about_gap("error rates, given the true label,", figures["equalized_odds_difference"])
            if "accuracy" in figures
            else "Without the true labels, nothing can be said about errors or calibration."
        )
    if "emd" in figures:
        said.append(_about_gap("scores, as an EMD,", figures["emd"]))
    if "score_is_chance_of" in figures:
        said.append(f"The score is read as the chance of “{figures['score_is_chance_of']}”.")
    sizes = zip(figures["groups"], figures["group_rows"], strict=True)
    if small := [name for name, rows in sizes if rows < _FEW_ROWS]:
        more = f" and {len(small) - 5} more" if len(small) > 5 else ""
        said.append(f"These groups have under {_FEW_ROWS} rows: {'; '.join(small[:5])}{more}.")
    said.append(
        "The intervals cover sampling noise alone. They assume independent rows that the model was "
        "not trained on, and cannot show why a gap arises, or whether the labels are fair."
    )
    return said


def headline(figures: Figures) -> str:
    accuracy = f"; accuracy {interval(figures['accuracy'])}" if "accuracy" in figures else ""
    return f"{figures['rows']:,} rows in {len(figures['groups'])} groups{accuracy}"


def as_text(figures: Figures) -> str:
    parts = [rendered(table, title) for title, table in tables(figures)]
    sentences = "\n".join(f"- {printable(sentence)}" for sentence in conclusions(figures))
    return "\n".join([f"Audit of {headline(figures)}\n", *parts, sentences])


def _about_gap(subject: str, gap: Figures) -> str:
    if gap["value"] is None:
        return f"The groups' {subject} cannot be compared on these rows."
    high = "any amount" if gap["high"] is None else f"{gap['high']:.3f}"
    if gap["low"] > 0:
        return f"The groups' {subject} differ: by {gap['low']:.3f} at least and {high} at most."
    return f"The groups' {subject} may be equal, but could differ by up to {high}."


def _about_ratio(figures: Figures, outcome: str) -> str:
    its = figures["outcomes"][outcome]
    ratio = its["disparate_impact_ratio"]
    if ratio["value"] is None:
        return f"The ratio of rates of “{outcome}” is undefined on these rows."
    rates = zip((rate["value"] for rate in its["selection_rate"]), figures["groups"], strict=True)
    (_, lowest), *_, (_, highest) = sorted(pair for pair in rates if pair[0] is not None)
    if ratio["low"] >= FOUR_FIFTHS:
        rule = "passes the four-fifths rule"
    elif ratio["high"] < FOUR_FIFTHS:
        rule = "fails the four-fifths rule"
    else:
        rule = "may pass or fail the four-fifths rule: there are too few rows to tell"
    often = f"{ratio['value']:.2f} times as often"
    return f"“{lowest}” gets “{outcome}” {often} as “{highest}”, which {rule}."
