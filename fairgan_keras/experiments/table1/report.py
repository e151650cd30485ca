"""Table 1 beside the paper's, as text and as a picture."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fairgan_keras.experiments.paper import ODDS, PARITY
from fairgan_keras.experiments.provenance import ORIGIN
from fairgan_keras.reports.result_tables import markdown, number
from fairgan_keras.reports.style import COLOURS, DATASETS, GREY, METHODS, picture

_CRITERIA = {PARITY: "parity", ODDS: "odds"}
_NOT_NETWORKS = ("constant", "csvm", "ours")
_LEGEND = """\
ACC is in percent, with its standard deviation over the repeats in brackets. The `odds` rows give
DI_Y and EMD_Y, each summed over the two labels. A Wasserstein row is *matched* if it is at most
1 point of accuracy below the paper's, and at most 0.03 above it in DI and in EMD. A *collapsed* row
gives nearly everyone the same decision, and is fair for that reason alone. *Ours* is in neither
paper: it is `FairClassifier` at its defaults, with its own encoding and network. A *frozen* row
trains only the dense layers, and an *end to end* row goes on from it with the convolutions thawed.
*Made with* is the release, the backend and the device.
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
    sections = []
    for _, rows in _by_dataset(table):
        origins = rows.reindex(columns=ORIGIN).fillna("?").astype(str).agg(", ".join, axis=1)
        text = as_text(rows).assign(**{"Made with": origins.to_numpy()})
        sections.append(f"## {caption(rows)}\n\n{markdown(text)}")
    return "\n".join(["# Table 1\n", _LEGEND, *sections])


def plot(table: pd.DataFrame, path: Path) -> None:
    sets = _by_dataset(table)
    heights = [0.7 + 0.17 * len(rows) for _, rows in sets]
    with picture(path, 10, 0.4 + sum(heights)) as figure:
        grid = figure.subplots(len(sets), 3, sharey="row", squeeze=False, height_ratios=heights)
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


def _by_dataset(table: pd.DataFrame) -> list[tuple[Any, pd.DataFrame]]:
    """Each set's rows, parity first, with the forms of one method next to each other."""
    place = table.groupby(["dataset", "criterion", "method", "lambda"], sort=False).ngroup()
    ordered = table.assign(place=place).sort_values(["criterion", "place"], kind="stable")
    return list(ordered.groupby("dataset", sort=True))


def _compare(axes: Axes, rows: list[dict[Any, Any]], measure: str) -> None:
    for place, row in enumerate(rows):
        colour = COLOURS.get(row["method"], GREY)
        axes.errorbar(row[measure], place, xerr=row[f"{measure}_std"], fmt="o", ms=5, color=colour)
        axes.plot(row[f"paper_{measure}"], place, "kD", ms=6, mfc="none")
    titles = {"acc": "Accuracy (%)", "di": "DI, or DI$_Y$", "emd": "EMD, or EMD$_Y$"}
    axes.set_xlabel(titles[measure])
    axes.axhline(sum(row["criterion"] == PARITY for row in rows) - 0.5, c="k", lw=0.5)
    axes.grid()


def _name(row: dict[Any, Any]) -> str:
    name = METHODS.get(row["method"], row["method"])
    name += f" λ={row['lambda']:g}" if row["lambda"] else ""
    has_forms = row["dataset"] == "celeba" and row["method"] not in _NOT_NETWORKS
    if has_forms and not _shortcuts(row):
        return f"{name}, as printed"
    return f"{name}, end to end" if "thawed" in _shortcuts(row) else name


def _shortcuts(row: dict[Any, Any]) -> str:
    return "" if pd.isna(row["shortcuts"]) else row["shortcuts"]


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
    return "; ".join(filter(None, [*notes, _shortcuts(row)]))
