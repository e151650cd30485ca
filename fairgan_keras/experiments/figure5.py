"""Reproduce Figure 5: how λ trades accuracy for demographic parity."""

from collections.abc import Sequence

from fairgan_keras.experiments import command
from fairgan_keras.experiments.paper import Row
from fairgan_keras.experiments.repeats import KEY, repeat_rows, summarise
from fairgan_keras.experiments.runs import PARITY, settings_for
from fairgan_keras.experiments.table1 import CONSTANT, with_papers_figures
from fairgan_keras.reports import figure5
from fairgan_keras.reports.result_tables import update_csv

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


def main(arguments: Sequence[str] | None = None) -> None:
    options = command.parser(__doc__, repeats="3").parse_args(arguments)
    out = options.out
    with command.writing_to(out), command.available(options.datasets) as datasets:
        for dataset in datasets:
            fits = repeat_rows(
                dataset, ROWS, options.methods, options.repeats or 3, settings_for(dataset)
            )
            update_csv(out / "figure5_fits.csv", fits, KEY)
            whole = update_csv(out / "figure5.csv", with_papers_figures(summarise(fits)), KEY)
            figure5.plot(whole, out / "figure5.png")
        print(f"Wrote figure5.png, figure5.csv and figure5_fits.csv in {out}")


if __name__ == "__main__":
    main()
