"""Figure 5: accuracy and fairness against λ for both adversaries, and against each other."""

from functools import partial
from pathlib import Path
from typing import Annotated

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fairgan_keras.command_line import run, run_as_process
from fairgan_keras.experiments import options
from fairgan_keras.experiments.paper import ODDS, PARITY, Row
from fairgan_keras.experiments.table1.rows import (
    CONSTANT,
    KEY,
    chosen,
    fit_rows,
    summarise,
    with_papers_figures,
)
from fairgan_keras.experiments.table1.settings import settings_for
from fairgan_keras.experiments.table1.splits import loaded
from fairgan_keras.reports.result_tables import update_csv
from fairgan_keras.reports.style import COLOURS, DATASETS, GREEN, GREY, METHODS, PURPLE, picture
from fairgan_keras.storage import check_writable

# Each includes Table 1's two values, whose fits are shared with the table.
WEIGHTS = {
    "wasserstein": (0.1, 0.25, 0.45, 0.65, 0.9, 1.5),
    "jensen": (0.25, 0.5, 1.0, 2.0, 3.0, 6.0),
}
ROWS = [
    CONSTANT,
    Row(PARITY, "unfair", 0.0),
    *(Row(PARITY, method, weight) for method, weights in WEIGHTS.items() for weight in weights),
    *(Row(PARITY, f"ours{limit}", 0.0) for limit in ("", "_0.06", "_0.12", "_0.2")),
]
# Not in the paper's figure. Its CelebA row for equalized odds is far from ours at the same λ.
ODDS_ROWS = [
    Row(ODDS, "unfair", 0.0),
    *(Row(ODDS, "wasserstein", weight) for weight in (0.1, 0.25, 0.5, 1.0)),
]


def rows_of(dataset: str) -> list[Row]:
    return [*ROWS, *ODDS_ROWS] if dataset == "celeba" else ROWS


def figure5(
    datasets: options.Datasets = options.TABLES,
    methods: options.Methods = options.METHODS,
    repeats: Annotated[int, options.count("default: 3")] = 3,
    workers: options.Workers = None,
    out: options.Out = options.FIGURES,
) -> None:
    """Reproduce Figure 5: how λ trades accuracy for demographic parity."""
    check_writable(out)
    with options.available(datasets, loaded) as found:
        for dataset in found:
            rows = chosen(rows_of(dataset), methods)
            write(fit_rows(dataset, rows, repeats, settings_for(dataset), workers), out)
        print(f"Wrote figure5.png, figure5.csv and figure5_fits.csv in {out}")


def write(fits: pd.DataFrame, out: Path) -> None:
    update_csv(out / "figure5_fits.csv", fits, KEY)
    whole = update_csv(out / "figure5.csv", with_papers_figures(summarise(fits)), KEY)
    plot(whole, out / "figure5.png")


def plot(table: pd.DataFrame, path: Path) -> None:
    """`table` is `figure5.csv`. Each data set gets a row of three panels."""
    sets = list(table.groupby("dataset", sort=True))
    with picture(path, 12, 0.5 + 3.2 * len(sets)) as figure:
        grid = figure.subplots(len(sets), 3, squeeze=False)
        for panels, (dataset, both) in zip(grid, sets, strict=True):
            name = DATASETS[str(dataset)]
            rows, odds = (both[both["criterion"] == each] for each in (PARITY, ODDS))
            if "frozen" in "".join(rows["shortcuts"].dropna()):
                name += ", frozen layers"
            gap_axes = [axes.twinx() for axes in panels[:2]]
            panels[1].sharey(panels[0])
            gap_axes[1].sharey(gap_axes[0])
            for axes, gaps, method in zip(panels, gap_axes, WEIGHTS, strict=False):
                _against_weight(axes, gaps, _curve(rows, method))
                axes.set_title(f"{name}: {METHODS[method]}")
            gap_axes[0].set_ylim(bottom=0)
            if len(odds):
                _odds_trade_off(panels[2], _curve(odds, "wasserstein"))
            _trade_off(panels[2], rows)
            panels[2].set_title(f"{name}: the trade-off")
        grid[0, 2].legend(loc="lower right", bbox_to_anchor=(1, 0.06))
        figure.legend(
            handles=[
                Line2D([], [], color="k", marker="o", ms=4, label="accuracy (left axis)"),
                Line2D([], [], color=PURPLE, marker="o", ms=4, label="DI (right axis)"),
                Line2D([], [], color=GREEN, marker="o", ms=4, label="EMD (right axis)"),
                Line2D(
                    [], [], color=GREY, marker="D", mfc="none", ls="", label="the paper's Table 1"
                ),
                Line2D([], [], color=GREY, lw=8, alpha=0.25, label="± 1 s.d. over the repeats"),
            ],
            loc="outside lower center",
            ncols=5,
        )


def _curve(rows: pd.DataFrame, method: str) -> pd.DataFrame:
    return rows[rows["method"].isin(["unfair", method])].sort_values("lambda")


def _against_weight(accuracy_axes: Axes, gap_axes: Axes, curve: pd.DataFrame) -> None:
    weights = curve["lambda"]
    lines = ((accuracy_axes, "acc", "k"), (gap_axes, "di", PURPLE), (gap_axes, "emd", GREEN))
    for axes, measure, colour in lines:
        mean, spread = curve[measure], curve[f"{measure}_std"]
        axes.plot(weights, mean, "o-", color=colour, ms=4)
        axes.fill_between(weights, mean - spread, mean + spread, color=colour, alpha=0.18, lw=0)
        axes.plot(weights, curve[f"paper_{measure}"], "D", color=colour, mfc="none")
    accuracy_axes.set(xlabel="λ", ylabel="Accuracy (%)")
    accuracy_axes.grid()
    gap_axes.set_ylabel("DI and EMD")
    gap_axes.spines["right"].set_visible(True)


def _trade_off(axes: Axes, rows: pd.DataFrame) -> None:
    for method in WEIGHTS:
        curve, colour = _curve(rows, method), COLOURS[method]
        axes.plot(curve["di"], curve["acc"], "o-", color=colour, ms=4, label=METHODS[method])
        axes.errorbar(
            curve["di"],
            curve["acc"],
            curve["acc_std"],
            curve["di_std"],
            "none",
            color=colour,
            alpha=0.3,
        )
        printed = curve[curve["method"] == method]
        axes.plot(printed["paper_di"], printed["paper_acc"], "D", color=colour, mfc="none")
    ours = rows[rows["method"].str.startswith("ours")].sort_values("di")
    if len(ours):
        axes.plot(
            ours["di"], ours["acc"], "s-", color=COLOURS["ours"], ms=4, label="Ours, by max_gap"
        )
    unfair = rows[rows["method"] == "unfair"]
    axes.plot(unfair["paper_di"], unfair["paper_acc"], "D", color=GREY, mfc="none")
    for accuracy in rows.loc[rows["method"] == "constant", "acc"]:
        # Far below the curves, it would only squeeze them together.
        if accuracy > rows["acc"].median() - 10:
            axes.axhline(accuracy, color=GREY, linestyle=":", label="constant predictor")
    axes.set(xlabel="DI", ylabel="Accuracy (%)", xlim=(0, None))
    axes.grid()


def _odds_trade_off(axes: Axes, curve: pd.DataFrame) -> None:
    colour, label = COLOURS["wasserstein"], "equalized odds (DI$_Y$)"
    line = axes.plot(curve["di"], curve["acc"], "^--", color=colour, ms=4, label=label)
    printed = curve[curve["method"] == "wasserstein"]
    point = axes.plot(
        printed["paper_di"],
        printed["paper_acc"],
        "^",
        color=colour,
        mfc="none",
        label="in the paper",
    )
    axes.legend(handles=[*line, *point], loc="lower right")


if __name__ == "__main__":
    run_as_process(partial(run, figure5))
