"""An audit as one HTML page, with its pictures inside."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fairgan_keras.auditing import impact, summary, text
from fairgan_keras.auditing.figures import Figures, among_large, groupings
from fairgan_keras.auditing.text import Section

_MOST_BARS = 18


def page(figures: Figures, notes: Sequence[str] = (), sections: Sequence[Section] = ()) -> str:
    return _rendered("audit_page.html", figures, notes, sections)


def fragment(figures: Figures) -> str:
    return _rendered("audit.html", figures, (), ())


def _rendered(
    template: str, figures: Figures, notes: Sequence[str], sections: Sequence[Section]
) -> str:
    # Only the page needs Jinja, and only its pictures of scores need Matplotlib. Both are slow
    # to import.
    import jinja2

    content: dict[str, Any] = {"facts": text.facts(figures), "notes": notes, "extra": sections}
    if groupings(figures):
        tables, details = list(text.impact_sections(figures)), list(text.detail_sections(figures))
        content |= {
            "summary": summary.summary(figures),
            "ratios": _ratios(figures),
            "tables": tables,
            "findings": summary.further_findings(figures),
            "details": details,
            "terms": text.terms(figures, tables + details),
        }
    if "emd" in figures and groupings(figures):
        from fairgan_keras.auditing.charts import charts

        # Of several attributes, the one whose scores differ most.
        alone = groupings(figures)[: len(figures.get("attributes", [None]))]
        widest = max(alone, key=lambda each: among_large(each)["emd"]["low"])
        content["charts"] = charts(widest)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("fairgan_keras.auditing"), autoescape=True, trim_blocks=True
    )
    marks = {text.CLEARLY_BELOW: "clear", text.BELOW: "unsure"}
    return templates.get_template(template).render(content, marks=marks, advice=summary.NOT_ADVICE)


def _ratios(figures: Figures) -> dict[str, Any] | None:
    """The picture of the ratios, for the outcome with the strongest finding."""
    found, outcomes = summary.findings(figures), text.outcomes_of(figures)
    if not outcomes:
        return None
    outcome = found[0].outcome if found else outcomes[-1]
    ratio = "scoring_impact_ratio" if outcome is None else "impact_ratio"
    columns = ["group", ratio, f"{ratio}_low", f"{ratio}_high"]
    panels = []
    for each in groupings(figures):
        table = impact.table_of(each, outcome, figures.get("min_share")).dropna(subset=ratio)
        if len(table):
            shown = table.nsmallest(_MOST_BARS, columns[-1]) if len(table) > _MOST_BARS else table
            rows = shown.sort_values(ratio, kind="stable")[columns].itertuples(index=False)
            against = table[f"{ratio}_against"].iloc[0]
            panels.append((each["attribute"], against, list(rows), len(table) - len(shown)))
    if not panels:
        return None
    values = [row[1] for _, _, rows, _ in panels for row in rows]
    lows = [row[2] for _, _, rows, _ in panels for row in rows]
    least, most = min(np.floor(5 * min(lows)) / 5, 0.6), max(1.1, min(1.05 * max(values), 3))

    def place(value: float) -> str:
        return f"{100 * (np.fmin(value, most) - least) / (most - least):.1f}%"

    ticks = (
        np.arange(least, most, 0.2) if most < 1.7 else np.array([least, 0.8, 2][: 2 + (most > 2)])
    )
    subject = (
        "Scoring rate" if outcome is None else f"Rate of {summary.outcome_words(figures, outcome)}"
    )
    return {
        "subject": subject,
        "level": f"{100 * figures['level']:g}%",
        "panels": panels,
        "ticks": ticks.round(1).tolist(),
        "place": place,
        "mark": text.mark,
        "number": summary.ratio_text,
    }
