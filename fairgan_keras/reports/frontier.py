"""Accuracy against the gap, for a user's own table."""

from pathlib import Path

import pandas as pd

from fairgan_keras.reports.style import BLUE, picture


def plot(table: pd.DataFrame, measure: str, criterion: str, path: Path) -> None:
    with picture(path, 6, 4) as figure:
        axes = figure.subplots()
        axes.hlines(table[measure], table["gap_low"], table["gap_high"], BLUE, alpha=0.35)
        axes.plot(table["gap"], table[measure], "o-", color=BLUE)
        for limit, gap, score in table[["max_gap", "gap", measure]].to_numpy(float):
            label = "no limit" if pd.isna(limit) else f"{limit:g}"
            axes.annotate(label, (gap, score), (5, -11), textcoords="offset points", fontsize=8)
        classes = measure == "accuracy"
        gap_name = criterion.replace("_", " ") if classes else "EMD in standard deviations"
        axes.set(xlabel=f"Gap ({gap_name}), with its 95% interval", xlim=(0, None))
        axes.set(ylabel="Accuracy" if classes else "R²")
        axes.set_title(f"The price of fairness on {table['rows'][0]:,} held-out rows, by max_gap")
        axes.margins(0.1)
        axes.grid()
