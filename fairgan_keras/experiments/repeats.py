"""Rows of a results table, each fitted on several splits."""

from collections.abc import Sequence

import pandas as pd

from fairgan_keras.experiments.jobs import PROVENANCE, Job, run_jobs
from fairgan_keras.experiments.paper import Row
from fairgan_keras.experiments.runs import PARITY, Run, Settings, benchmark

KEY = ["dataset", "criterion", "method", "lambda"]


def repeat_rows(
    dataset: str, rows: Sequence[Row], methods: Sequence[str], repeats: int, settings: Settings
) -> pd.DataFrame:
    """One line for each row and repeat: its figures, and all that they were made with."""
    wanted = [
        (row, Run.of(dataset, row.criterion, row.method, row.penalty_weight, repeat, settings))
        for row in rows
        if row.method.partition("_")[0] in methods
        for repeat in range(repeats)
    ]
    if not wanted:
        raise FileNotFoundError(f"{dataset} has no row of these methods.")
    runs = [run for _, run in wanted]
    # Pretraining goes first, and then the fits whose frozen layers are ready soonest.
    jobs: list[Job] = [*runs]
    if settings.frozen_to:
        waiting = sorted((run for run in runs if run.stored() is None), key=lambda run: run.repeat)
        jobs = [*(run.pretraining for run in waiting if run.settings.frozen_to), *waiting]
    run_jobs(jobs, dataset, most_workers=2 if dataset == "celeba" else 8)

    lines = []
    for row, run in wanted:
        result = run.result()
        given_label = "" if row.criterion == PARITY else "_y"
        lines.append(
            {
                **dict(zip(KEY, (dataset, *row[:3]), strict=True)),
                "repeat": run.repeat,
                "acc": result["acc"],
                "di": result[f"di{given_label}"],
                "emd": result.get(f"emd{given_label}"),
                "selection_rate": result["selection_rate"],
                "shortcuts": "" if row.method in ("constant", "csvm") else run.settings.shortcuts,
                "data": benchmark(dataset).description,
                **({} if row.method.startswith("ours") else result["settings"]),
                **{name: result[name] for name in PROVENANCE},
            }
        )
    return pd.DataFrame(lines).astype({"emd": float})


def summarise(fits: pd.DataFrame) -> pd.DataFrame:
    """Means and standard deviations over the repeats."""
    return fits.groupby(KEY, sort=False, as_index=False).agg(
        repeats=("repeat", "size"),
        acc=("acc", "mean"),
        acc_std=("acc", "std"),
        di=("di", "mean"),
        di_std=("di", "std"),
        emd=("emd", "mean"),
        emd_std=("emd", "std"),
        selection_rate=("selection_rate", "mean"),
        shortcuts=("shortcuts", "first"),
        data=("data", "first"),
    )
