"""What the shortcuts of the image experiments do to a result."""

from dataclasses import replace
from functools import partial

import pandas as pd

from fairgan_keras.command_line import run, run_as_process
from fairgan_keras.experiments import options
from fairgan_keras.experiments.paper import ODDS, PARITY, Row
from fairgan_keras.experiments.table1.rows import KEY, fit_rows, summarise
from fairgan_keras.experiments.table1.settings import settings_for
from fairgan_keras.reports.result_tables import number, show, update_csv
from fairgan_keras.storage import check_writable

_REPEATS = 3
_PARITY, _ODDS = Row(PARITY, "wasserstein", 0.9), Row(ODDS, "wasserstein", 1.0)
# The auto-encoder's critics are on its output.
_ODDS_ON_OUTPUT = Row(ODDS, "wasserstein_output", 1.0)


def shortcuts(workers: options.Workers = None, out: options.Out = options.FIGURES) -> None:
    """Run the image experiments' shortcuts beside the printed algorithm, on Adult."""
    check_writable(out)
    printed = settings_for("adult")
    forms = [
        (printed, [_PARITY, _ODDS, _ODDS_ON_OUTPUT]),
        # As on CelebA, two dense layers go on learning, and T ends at the first of them.
        (
            replace(
                printed,
                frozen_to="dense2",
                pretraining_steps=2000,
                falling_rate=True,
                transform_end="dense3",
            ),
            [_PARITY, _ODDS],
        ),
        (replace(printed, shared_draw=True, critic_steps=1), [_PARITY, _ODDS_ON_OUTPUT]),
    ]
    table = pd.concat(
        summarise(fit_rows("adult", rows, _REPEATS, settings, workers)) for settings, rows in forms
    ).sort_values(KEY, kind="stable")
    update_csv(out / "shortcuts.csv", table, ["dataset"])
    text = pd.DataFrame(
        {
            "Criterion": row["criterion"],
            "Method": row["method"],
            "Shortcuts": row["shortcuts"] or "none",
            "ACC": number(row["acc"], ".1f", row["acc_std"]),
            "DI": number(row["di"], ".3f", row["di_std"]),
            "EMD": number(row["emd"], ".3f", row["emd_std"]),
        }
        for row in table.to_dict("records")
    )
    show(text, f"Adult; repeats: {_REPEATS}")


if __name__ == "__main__":
    run_as_process(partial(run, shortcuts))
