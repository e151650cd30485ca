"""Reproduce Table 1 of "Fairness with Wasserstein Adversarial Networks"."""

from collections.abc import Sequence

import pandas as pd

from fairgan_keras.experiments import command
from fairgan_keras.experiments.paper import TABLE1, Row
from fairgan_keras.experiments.repeats import KEY, repeat_rows, summarise
from fairgan_keras.experiments.runs import ODDS, PARITY, settings_for
from fairgan_keras.reports import table1
from fairgan_keras.reports.result_tables import show, update_csv
from fairgan_keras.storage import write_text

CONSTANT = Row(PARITY, "constant", 0.0)
# The appendix can also be read as putting Algorithm 2's critics on the output.
CRITICS_ON_OUTPUT = [Row(ODDS, "wasserstein_output", 1.0), Row(ODDS, "jensen_output", 2.0)]
OURS = [Row(PARITY, "ours", 0.0), Row(ODDS, "ours", 0.0)]


def rows_of(dataset: str) -> list[Row]:
    ours = OURS[:1] if dataset == "celeba" else OURS
    return [CONSTANT, *(row for row in TABLE1 if getattr(row, dataset)), *CRITICS_ON_OUTPUT, *ours]


def with_papers_figures(summary: pd.DataFrame) -> pd.DataFrame:
    printed = pd.DataFrame(
        [
            (dataset, row.criterion, row.method, row.penalty_weight, *getattr(row, dataset))
            for dataset in summary["dataset"].unique()
            for row in TABLE1
            if getattr(row, dataset)
        ],
        columns=[*KEY, "paper_acc", "paper_di", "paper_emd"],
    )
    table = summary.merge(printed, how="left", on=KEY)
    first = [*KEY, "repeats", "acc", "acc_std", "di", "emd", "paper_acc", "paper_di", "paper_emd"]
    return table[[*first, *table.columns.drop(first)]]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command.parser(__doc__, repeats="10, and 3 for CelebA")
    parser.add_argument(
        "--as-printed",
        action="store_true",
        help="train CelebA without its shortcuts, which takes days on a CPU",
    )
    options = parser.parse_args(arguments)
    out = options.out
    with command.writing_to(out), command.available(options.datasets) as datasets:
        for dataset in datasets:
            repeats = options.repeats or (3 if dataset == "celeba" else 10)
            settings = settings_for(dataset, options.as_printed)
            fits = repeat_rows(dataset, rows_of(dataset), options.methods, repeats, settings)
            update_csv(out / "table1_fits.csv", fits, KEY)
            ours = with_papers_figures(summarise(fits))
            whole = update_csv(out / "table1.csv", ours, KEY)
            write_text(out / "table1.md", table1.as_markdown(whole))
            table1.plot(whole, out / "table1.png")
            show(table1.as_text(ours), table1.caption(ours))
        print(f"Wrote table1.csv, table1.md, table1.png and table1_fits.csv in {out}")
