"""The command that makes Table 1."""

from pathlib import Path
from typing import Annotated

import pandas as pd

from fairgan_keras.command_line import Option
from fairgan_keras.experiments import options
from fairgan_keras.experiments.paper import ODDS, PARITY, TABLE1, Row
from fairgan_keras.experiments.table1 import report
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
from fairgan_keras.reports.result_tables import show, update_csv
from fairgan_keras.storage import check_writable, write_text

# The appendix can also be read as putting Algorithm 2's critics on the output.
CRITICS_ON_OUTPUT = [Row(ODDS, "wasserstein_output", 1.0), Row(ODDS, "jensen_output", 2.0)]
OURS = [Row(PARITY, "ours", 0.0), Row(ODDS, "ours", 0.0)]


def rows_of(dataset: str) -> list[Row]:
    ours = OURS[:1] if dataset == "celeba" else OURS
    return [CONSTANT, *(row for row in TABLE1 if getattr(row, dataset)), *CRITICS_ON_OUTPUT, *ours]


def table1(
    datasets: options.Datasets = options.TABLES,
    methods: options.Methods = options.METHODS,
    repeats: Annotated[int | None, options.count("default: 10, and 3 for CelebA")] = None,
    as_printed: Annotated[
        bool, Option("take no shortcut on CelebA: minutes on a GPU, and days on a CPU")
    ] = False,
    end_to_end: Annotated[
        bool, Option("thaw CelebA's frozen layers, and train on: up to half an hour a fit")
    ] = False,
    workers: options.Workers = None,
    out: options.Out = options.FIGURES,
) -> None:
    """Reproduce Table 1 of "Fairness with Wasserstein Adversarial Networks"."""
    check_writable(out)
    with options.available(datasets, loaded) as found:
        for dataset in found:
            fits = fit_rows(
                dataset,
                chosen(rows_of(dataset), methods),
                repeats or (3 if dataset == "celeba" else 10),
                settings_for(dataset, as_printed, end_to_end),
                workers,
            )
            write(fits, out)
        print(f"Wrote table1.csv, table1.md, table1.png and table1_fits.csv in {out}")


def write(fits: pd.DataFrame, out: Path) -> None:
    """Put one set's new rows into the table. A row as printed stands beside one with shortcuts."""
    key = [*KEY, "shortcuts"]
    update_csv(out / "table1_fits.csv", fits, key)
    new = with_papers_figures(summarise(fits))
    whole = update_csv(out / "table1.csv", new, key)
    write_text(out / "table1.md", report.as_markdown(whole))
    report.plot(whole, out / "table1.png")
    show(report.as_text(new), report.caption(new))
