"""The benchmark's tables and pictures, from the rows of its CSV file."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fairgan_keras.experiments.benchmark.methods import METHODS
from fairgan_keras.experiments.benchmark.tasks import PARITY, TASKS, Task
from fairgan_keras.reports.result_tables import markdown, number, show
from fairgan_keras.reports.style import BLUE, GREEN, GREY, ORANGE, PALETTE, PURPLE, picture
from fairgan_keras.storage import write_text

Results = list[tuple[Task, pd.DataFrame]]
EQUAL_GAP = 0.04
_COLOURS = dict(zip(METHODS, (PURPLE, ORANGE, BLUE, GREEN, PALETTE[4], "black", GREY), strict=True))


def write(table: pd.DataFrame, out: Path) -> None:
    """Show the tables, and write them and the pictures for whichever tasks `table` holds."""
    small, large = _results(table, "small"), _results(table, "large", "repair")
    on_acs = [each for each in _results(table, "large", "population") if each[0].rows]
    on_acs.sort(key=lambda each: (each[0].groups, each[0].criterion, each[0].rows))
    tables = {
        f"Accuracy in percent at a gap of {EQUAL_GAP}": _by_method(large, _equal_gap_cell),
        "Accuracy / gap / seconds for a limit of 0.02": _by_method(large, _first_setting_cell),
        "The same on small tables": _by_method(small, _first_setting_cell),
        "The gap on new people for a limit of 0.02": _population(on_acs),
        "At a fixed volume": pd.DataFrame(_volumes(_results(table, "volume"))),
    }
    pages = []
    for title, each in tables.items():
        if len(each):
            show(each.fillna(""), title)
            pages.append(f"## {title}\n\n{markdown(each.fillna(''))}")
    write_text(out / "benchmark.md", "\n".join(["# The benchmark's tables\n", *pages]))
    trade_off = "Up and to the left is better. Each point is one limit or weight."
    _panels(small, _trade_off, trade_off, out / "benchmark.png")
    _panels(large, _trade_off, trade_off, out / "benchmark_large.png")
    promise = (
        "Under the diagonal, the limit holds on new people. "
        "The band adds 1.5 standard errors of the training rows' gap."
    )
    _panels(on_acs, _asked_and_obtained, promise, out / "benchmark_population.png")
    print(f"Wrote benchmark.csv, benchmark.md and the pictures in {out}")


def accuracy_at(gap: float, curve: pd.DataFrame) -> float:
    """The best accuracy within `gap`, at a point or between two. NaN if none is so narrow."""
    points = curve[["gap_large_groups", "acc"]].to_numpy()
    within, beyond = points[points[:, 0] <= gap], points[points[:, 0] > gap]
    between = [np.interp(gap, *np.transpose([low, high])) for low in within for high in beyond]
    return max([*within[:, 1], *between], default=np.nan)


def _results(table: pd.DataFrame, *parts: str) -> Results:
    found = (
        (task, table[(table["dataset"] == task.dataset) & (table["criterion"] == task.criterion)])
        for task in TASKS
        if task.part in parts
    )
    return [(task, rows) for task, rows in found if len(rows)]


def _curves(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    for method in METHODS:
        if len(curve := rows[rows["method"] == method]):
            yield method, curve


def _title(task: Task) -> str:
    criterion = "" if task.criterion == PARITY else f", {task.criterion.replace('_', ' ')}"
    return "Repair: " * (task.part == "repair") + task.title + criterion


def _by_method(results: Results, cell: Callable[[pd.DataFrame, pd.DataFrame], str]) -> pd.DataFrame:
    return pd.DataFrame(
        {"Task": _title(task)}
        | {METHODS[method].title: cell(curve, rows) for method, curve in _curves(rows)}
        for task, rows in results
    )


def _first_setting_cell(curve: pd.DataFrame, _: pd.DataFrame) -> str:
    return "{acc:.1f} / {gap:.3f} / {seconds:.1f}".format(**curve.iloc[0])


def _equal_gap_cell(curve: pd.DataFrame, rows: pd.DataFrame) -> str:
    method = METHODS[curve["method"].iloc[0]]
    if method.weights == (None,):
        return "{acc:.1f} at {gap_large_groups:.3f}".format(**curve.iloc[0])
    if "lightgbm" in method.libraries:
        # With no limit, such a method is plain LightGBM.
        curve = pd.concat([curve, rows[rows["method"] == "lightgbm"]])
    return number(accuracy_at(EQUAL_GAP, curve), ".1f")


def _population(results: Results) -> pd.DataFrame:
    lines = []
    for task, rows in results:
        line = {"Task": _title(task)}
        for method, curve in _curves(_limited(rows)):
            first = curve.iloc[0]
            if method == "ours":
                line["Limit + 1.5 SE"] = f"{first['limit'] + 1.5 * first['gap_se']:.3f}"
                line["Our fits under the limit"] = "{fits_within_limit:.0f} of {repeats}".format(
                    **first
                )
            line[METHODS[method].title] = f"{first['gap']:.3f}"
        lines.append(line)
    return pd.DataFrame(lines)


def _limited(rows: pd.DataFrame) -> pd.DataFrame:
    """The fits that were given a limit, and need no group to predict."""
    blind = [name for name, method in METHODS.items() if not method.needs_group]
    return rows[rows["limit"].notna() & rows["method"].isin(blind)]


def _volumes(results: Results) -> Iterator[dict[str, str]]:
    for task, rows in results:
        for method, curve in _curves(rows):
            for row in curve.to_dict("records"):
                limit = f"{'ratio' if task.limits_ratio else 'gap'} {row['limit']:g}"
                yield {
                    "Task": _title(task),
                    "Method": METHODS[method].title,
                    "Limit": "none" if pd.isna(row["limit"]) else limit,
                    "Selected": f"{row['selection_rate']:.1%}",
                    "Ratio": f"{row['ratio']:.3f}",
                    "Gap": f"{row['gap']:.3f}",
                    "Precision": f"{row['precision']:.1%}",
                    "Recall": f"{row['recall']:.1%}",
                }


def _panels(
    results: Results, draw: Callable[[Axes, pd.DataFrame], None], caption: str, path: Path
) -> None:
    if not results:
        return
    columns = min(len(results), 3 if len(results) <= 6 else 4)
    lines = -(-len(results) // columns)
    with picture(path, 11, 0.8 + 2.8 * lines) as figure:
        legend: dict[str, Any] = {}
        for place, (task, rows) in enumerate(results, 1):
            axes = figure.add_subplot(lines, columns, place)
            axes.locator_params(nbins=5)
            draw(axes, rows)
            axes.set_title(_title(task).replace(" rows, ", " rows,\n"), size=9)
            axes.grid()
            legend |= dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
        figure.suptitle(caption, size=10)
        figure.legend(legend.values(), legend, loc="outside lower center", ncols=len(legend))


def _draw(axes: Axes, method: str, x: pd.Series, y: pd.Series) -> None:
    line = "o--" if METHODS[method].needs_group else "o-"
    axes.plot(x, y, line, ms=4, color=_COLOURS[method], label=METHODS[method].title)


def _trade_off(axes: Axes, rows: pd.DataFrame) -> None:
    rows = rows.fillna({"gap_large_groups": rows["gap"]})
    for method, curve in _curves(rows):
        curve = curve.sort_values("setting")
        _draw(axes, method, curve["gap_large_groups"], curve["acc"])
    # A collapsed fit would squeeze all the others into a line.
    best, poor = rows["acc"].max(), rows["acc"].quantile(0.25)
    lowest = max(rows["acc"].min() - 0.3, poor - max(best - poor, 1))
    axes.set(xlabel="Gap", xlim=(0, max(1.05 * rows["gap_large_groups"].max(), 0.1)))
    axes.set(ylabel="Accuracy (%)", ylim=(lowest, best + 0.3))


def _asked_and_obtained(axes: Axes, rows: pd.DataFrame) -> None:
    rows, ends = _limited(rows), np.array([0, 0.11])
    error = next(_curves(rows))[1]["gap_se"].mean() if len(rows) else 0
    axes.plot(ends, ends, color="black", lw=0.8)
    axes.fill_between(ends, ends, ends + 1.5 * error, color=GREY, alpha=0.12, lw=0)
    for method, curve in _curves(rows):
        _draw(axes, method, curve["limit"], curve["gap"])
    axes.set_xticks([0, 0.02, 0.04, 0.1])
    axes.set(xlabel="Gap asked for", xlim=ends, ylabel="Gap obtained", ylim=(0, None))
