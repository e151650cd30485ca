"""Table 1 beside the paper's, as text and as a picture."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fairgan_keras.reports.result_tables import markdown, number
from fairgan_keras.reports.style import COLOURS, DATASETS, GREY, METHODS, picture

_CRITERIA = {"demographic_parity": "parity", "equalized_odds": "odds"}
_LEGEND = """\
ACC is in percent, with its standard deviation over the repeats in brackets. The `odds` rows give
DI_Y and EMD_Y, each summed over the two labels. A Wasserstein row is *matched* if it is at most
1 point of accuracy below the paper's, and at most 0.03 above it in DI and in EMD. A *collapsed* row
gives nearly everyone the same decision, and is fair for that reason alone. *Ours* is in neither
paper: it is `FairClassifier` at its defaults, with its own encoding and network.
"""


def as_text(rows: pd.DataFrame) -> pd.DataFrame:
    """One data set's rows of `table1.csv`, formatted."""
    return pd.DataFrame(
        {
            "": _CRITERIA[row["criterion"]],
            "Method": _name(row),
            "ACC": number(row["acc"], ".1f", row["acc_std"]),
            "DI": number(row["di"], ".3f"),
            "EMD": number(row["emd"], ".3f"),
            "Paper: ACC": number(row["paper_acc"], ".1f"),
            "DI ": number(row["paper_di"], ".2f"),
            "EMD ": number(row["paper_emd"], ".2f"),
            "Note": _note(row),
        }
        for row in rows.to_dict("records")
    )


def caption(rows: pd.DataFrame) -> str:
    first, counts = rows.iloc[0], " or ".join(map(str, rows["repeats"].unique()))
    return f"{DATASETS[first['dataset']]}: {first['data']}; repeats: {counts}"


def as_markdown(table: pd.DataFrame) -> str:
    table = table.sort_values("criterion", kind="stable")
    sections = (
        f"## {caption(rows)}\n\n{markdown(as_text(rows))}"
        for _, rows in table.groupby("dataset", sort=True)
    )
    return "\n".join(["# Table 1\n", _LEGEND, *sections])


def plot(table: pd.DataFrame, path: Path) -> None:
    table = table.sort_values("criterion", kind="stable")
    sets = list(table.groupby("dataset", sort=True))
    with picture(path, 10, 0.4 + 3 * len(sets)) as figure:
        grid = figure.subplots(len(sets), 3, sharey="row", squeeze=False)
        for panels, (dataset, rows) in zip(grid, sets, strict=True):
            constant = rows["method"] == "constant"
            shown = rows[~constant].to_dict("records")
            for axes, measure in zip(panels, ("acc", "di", "emd"), strict=True):
                _compare(axes, shown, measure)
            for accuracy in rows.loc[constant, "acc"]:
                panels[0].axvline(accuracy, color=GREY, linestyle=":")
            labels = [f"{_name(row)} ({_CRITERIA[row['criterion']]})" for row in shown]
            panels[0].set_yticks(range(len(shown)), labels)
            panels[0].invert_yaxis()
            panels[0].set_title(DATASETS[str(dataset)], loc="left", fontweight="bold")
        figure.legend(
            handles=[
                Line2D([], [], color=GREY, marker="o", label="this code, ± 1 s.d. over repeats"),
                Line2D([], [], color="k", marker="D", mfc="none", ls="", label="the paper"),
                Line2D([], [], color=GREY, linestyle=":", label="constant predictor"),
            ],
            loc="outside upper center",
            ncols=3,
        )


def _compare(axes: Axes, rows: list[dict[Any, Any]], measure: str) -> None:
    for place, row in enumerate(rows):
        colour = COLOURS.get(row["method"], GREY)
        axes.errorbar(row[measure], place, xerr=row[f"{measure}_std"], fmt="o", ms=5, color=colour)
        axes.plot(row[f"paper_{measure}"], place, "kD", ms=6, mfc="none")
    titles = {"acc": "Accuracy (%)", "di": "DI, or DI$_Y$", "emd": "EMD, or EMD$_Y$"}
    axes.set_xlabel(titles[measure])
    axes.axhline(sum(row["criterion"] == "demographic_parity" for row in rows) - 0.5, c="k", lw=0.5)
    axes.grid()


def _name(row: dict[Any, Any]) -> str:
    name = METHODS.get(row["method"], row["method"])
    return f"{name} λ={row['lambda']:g}" if row["lambda"] else name


def _note(row: dict[Any, Any]) -> str:
    notes = []
    if row["method"] != "constant" and not 0.01 < row["selection_rate"] < 0.99:
        notes.append("collapsed")
    elif row["method"] == "wasserstein":
        excesses = {
            "ACC": row["paper_acc"] - row["acc"] - 1,
            "DI": row["di"] - row["paper_di"] - 0.03,
            "EMD": row["emd"] - row["paper_emd"] - 0.03,
        }
        missed = [name for name, excess in excesses.items() if excess > 0]
        notes.append(f"missed {', '.join(missed)}" if missed else "matched")
    if isinstance(row["shortcuts"], str) and row["shortcuts"]:
        notes.append(row["shortcuts"])
    return "; ".join(notes)
