"""The work of `frontier`: models under ever tighter limits, as a table and a picture."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fairgan_keras.cli import comparison
from fairgan_keras.cli.task import Task
from fairgan_keras.reports.result_tables import show
from fairgan_keras.reports.style import BLUE, GREY, ORANGE, picture

_SHARES_OF_THE_GAP = (0.75, 0.5, 0.3, 0.15, 0.05)
_MEASURES = {
    "r2": "R²",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "auc": "AUC",
}


def search(task: Task) -> list[Any]:
    """The unconstrained model, which is the user's own if they gave one, and up to five more."""
    plain = task.unconstrained()
    widest = plain.evidence_.gap.value
    if not np.isfinite(widest):
        raise ValueError(f"{task.file.path} has too few rows for a gap to be measured.")
    limits = dict.fromkeys(round(share * widest, 3) for share in _SHARES_OF_THE_GAP)
    return [plain, *(task.fitted(max_gap=limit) for limit in limits)]


def as_table(models: list[Any]) -> pd.DataFrame:
    return pd.DataFrame(map(_figures, models))


def print_table(task: Task, models: list[Any]) -> None:
    names = ["your model" if task.repairs else "none", *(str(x.max_gap) for x in models[1:])]
    shown = pd.DataFrame(
        {"max_gap": name, **comparison.summary(model.evidence_)}
        for name, model in zip(names, models, strict=True)
    )
    if task.repairs:
        shown["Decisions changed"] = as_table(models)["changed"].map("{:,}".format)
    show(shown.fillna(""), f"On {comparison.rows_behind(models[0].evidence_)}")


def plot(task: Task, table: pd.DataFrame, path: Path) -> None:
    """A column for each measure of quality, against the gap and, under parity, the ratio."""
    criterion = getattr(task.design, "criterion", "EMD in standard deviations")
    rate = getattr(task.design, "selection_rate", None)
    # At a fixed volume, accuracy only repeats precision.
    measures = [x for x in _MEASURES if x in table and not (rate and x == "accuracy")]
    across = {"gap": f"Gap ({criterion.replace('_', ' ')})"}
    if "ratio" in table and criterion == "demographic_parity":
        across["ratio"] = "Lowest selection rate over the highest"
    first = "your model" if task.repairs else "no limit"
    with picture(path, max(3.4 * len(measures), 6.5), 0.7 + 3.2 * len(across)) as figure:
        grid = figure.subplots(len(across), len(measures), squeeze=False)
        for line, (x, label) in zip(grid, across.items(), strict=True):
            for axes, y in zip(line, measures, strict=True):
                _draw(axes, table, x, y, first)
                axes.set(xlabel=label, ylabel=_MEASURES[y])
        volume = f", with {100 * rate:g}% selected" if rate else ""
        figure.suptitle(
            f"The price of fairness on {table['rows'][0]:,} rows{volume}\n"
            "Each point is labelled with its --max-gap, and each bar is a 95% interval",
            size=10,
        )


def _figures(model: Any) -> dict[str, Any]:
    evidence = model.evidence_
    figures = {
        "max_gap": model.max_gap,
        "accuracy" if evidence.criterion else "r2": evidence.score,
        **dict(zip(("gap", "gap_low", "gap_high"), evidence.gap, strict=True)),
        "verdict": evidence.verdict,
        "constant": model.constant_,
        "rows": evidence.rows,
    }
    if len(evidence.ratios) == 1:
        (ratio,) = evidence.ratios.values()
        figures |= zip(("ratio", "ratio_low", "ratio_high"), ratio, strict=True)
    for name in ("selection_rate", "precision", "recall", "auc"):
        if (value := getattr(evidence, name)) is not None:
            figures[name] = value
    if evidence.changes is not None:
        figures["changed"] = int(evidence.changes[["gained", "lost"]].to_numpy().sum())
    return figures


def _draw(axes: Axes, table: pd.DataFrame, x: str, y: str, first: str) -> None:
    axes.hlines(table[y], table[f"{x}_low"], table[f"{x}_high"], BLUE, alpha=0.35)
    axes.plot(table[x], table[y], "o-", color=BLUE, ms=4)
    axes.plot(table[x][0], table[y][0], "D", color=ORANGE)
    # Above the curve, which rises with the gap and falls with the ratio.
    offset, side = ((-3, 4), "right") if x == "gap" else ((3, 4), "left")
    for row in table.to_dict("records"):
        label = first if pd.isna(row["max_gap"]) else f"{row['max_gap']:g}"
        label += " (nearly constant)" * bool(row["constant"])
        axes.annotate(label, (row[x], row[y]), offset, textcoords="offset points", size=7, ha=side)
    if x == "ratio":
        axes.axvline(0.8, color=GREY, ls=":", lw=1)
        axes.text(0.8, 0.02, " four-fifths", transform=axes.get_xaxis_transform(), size=7, c=GREY)
    axes.margins(0.12)
    axes.locator_params(nbins=5)
    axes.grid()
