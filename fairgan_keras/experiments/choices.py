"""Choose what the paper leaves open, on validation rows and once for all methods."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from fairgan_keras.experiments import command
from fairgan_keras.experiments.jobs import run_jobs
from fairgan_keras.experiments.runs import ODDS, PARITY, Run, Settings
from fairgan_keras.reports.result_tables import show, update_csv

_CENTRE = Settings(batch_size=64, steps=6000, scaling="standard", transform_end="dense3")
CANDIDATES = {
    "m 64, standard, dense3": _CENTRE,
    "m 32": replace(_CENTRE, batch_size=32),
    "m 128": replace(_CENTRE, batch_size=128),
    "min-max": replace(_CENTRE, scaling="minmax"),
    "dense2": replace(_CENTRE, transform_end="dense2"),
    "m 32, dense2": replace(_CENTRE, batch_size=32, transform_end="dense2"),
    "dense1": replace(_CENTRE, transform_end="dense1"),
}
# The two adversaries have an equal say.
METHODS = (
    (PARITY, "wasserstein", 0.9),
    (PARITY, "jensen", 3.0),
    (ODDS, "wasserstein", 1.0),
    (ODDS, "jensen", 2.0),
)
# One point of accuracy is worth this much DI.
_DI_PER_POINT = 0.03


def main(arguments: Sequence[str] | None = None) -> None:
    out = command.parser(__doc__).parse_args(arguments).out
    with command.writing_to(out), command.available(command.TABLES) as datasets:
        runs = [
            (name, _validation_run(dataset, *method, settings))
            for name, settings in CANDIDATES.items()
            for dataset in datasets
            for method in METHODS
        ]
        results = run_jobs([run for _, run in runs], "Validation")
        rows = pd.DataFrame(
            {
                "candidate": name,
                "dataset": run.dataset,
                "criterion": run.criterion,
                "method": run.method,
                "steps": point["steps"],
                "acc": point["acc"],
                "di": point["di" if run.criterion == PARITY else "di_y"],
                "emd": point["emd" if run.criterion == PARITY else "emd_y"],
            }
            for (name, run), result in zip(runs, results, strict=True)
            for point in result["curve"]
        )
        rows["cost"] = 100 - rows["acc"] + rows["di"] / _DI_PER_POINT
        update_csv(out / "choices.csv", rows, ["candidate", "dataset"])
        costs = rows.pivot_table("cost", "candidate", "steps", sort=False).map("{:.2f}".format)
        show(costs.rename(columns=str).reset_index(), "Error (%) + DI / 0.03, by steps")


def _validation_run(
    dataset: str, criterion: str, method: str, penalty_weight: float, settings: Settings
) -> Run:
    if criterion == PARITY:
        # Algorithm 1 has no T, so the centre's fit serves.
        settings = replace(settings, transform_end=_CENTRE.transform_end)
    return replace(Run.of(dataset, criterion, method, penalty_weight, 0, settings), validate=True)


if __name__ == "__main__":
    main()
