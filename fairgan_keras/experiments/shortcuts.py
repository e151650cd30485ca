"""Run each shortcut that the image experiments take beside the printed algorithm, on Adult."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from fairgan_keras.experiments import command
from fairgan_keras.experiments.paper import Row
from fairgan_keras.experiments.repeats import KEY, repeat_rows, summarise
from fairgan_keras.experiments.runs import ODDS, PARITY, settings_for
from fairgan_keras.reports.result_tables import number, show, update_csv

_REPEATS = 3
_PARITY, _ODDS = Row(PARITY, "wasserstein", 0.9), Row(ODDS, "wasserstein", 1.0)
# The auto-encoder's critics are on its output.
_ODDS_ON_OUTPUT = Row(ODDS, "wasserstein_output", 1.0)


def main(arguments: Sequence[str] | None = None) -> None:
    out = command.parser(__doc__).parse_args(arguments).out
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
    with command.writing_to(out):
        table = pd.concat(
            summarise(repeat_rows("adult", rows, command.METHODS, _REPEATS, settings))
            for settings, rows in forms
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
    main()
