"""Rows of a results table, each fitted on several splits."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from fairgan_keras.experiments.jobs import PROVENANCE, run_jobs
from fairgan_keras.experiments.paper import PARITY, TABLE1, Row
from fairgan_keras.experiments.provenance import ORIGIN, each_once
from fairgan_keras.experiments.table1.fits import Fit, NetworkFit, fit_for
from fairgan_keras.experiments.table1.settings import Settings
from fairgan_keras.experiments.table1.splits import loaded

KEY = ["dataset", "criterion", "method", "lambda"]
CONSTANT = Row(PARITY, "constant", 0.0)


def chosen(rows: Sequence[Row], methods: Sequence[str]) -> list[Row]:
    if found := [row for row in rows if row.method.partition("_")[0] in methods]:
        return found
    raise ValueError(f"There is no row for --methods {' '.join(methods)} here.")


def fit_rows(
    dataset: str, rows: Sequence[Row], repeats: int, settings: Settings, workers: int | None = None
) -> pd.DataFrame:
    """One line for each row and repeat: its figures, and all that they were made with."""
    wanted = [
        (row, fit_for(dataset, row, repeat, settings)) for row in rows for repeat in range(repeats)
    ]
    fits = [fit for _, fit in wanted]
    if settings.frozen_to:
        # Pretraining goes first, and then the fits whose frozen layers are ready soonest.
        fits = sorted((fit for fit in fits if fit.stored() is None), key=lambda fit: fit.repeat)
        fits = [*(fit.pretraining for fit in fits if isinstance(fit, NetworkFit)), *fits]
    run_jobs(fits, dataset, workers or (2 if dataset == "celeba" else 8))
    return pd.DataFrame(line_of(row, fit) for row, fit in wanted).astype({"emd": float})


def line_of(row: Row, fit: Fit) -> dict[str, Any]:
    result = fit.result()
    given_label = "" if row.criterion == PARITY else "_y"
    return {
        **dict(zip(KEY, (fit.dataset, *row[:3]), strict=True)),
        "repeat": fit.repeat,
        "acc": result["acc"],
        "di": result[f"di{given_label}"],
        "emd": result.get(f"emd{given_label}"),
        "selection_rate": result["selection_rate"],
        "shortcuts": fit.settings.shortcuts if isinstance(fit, NetworkFit) else "",
        "data": loaded(fit.dataset).description,
        **(asdict(fit.settings) if isinstance(fit, NetworkFit) else {}),
        **{name: result[name] for name in PROVENANCE},
    }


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
        **{name: (name, each_once) for name in ORIGIN},
    )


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
