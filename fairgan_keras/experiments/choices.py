"""The validation runs behind the settings that the paper leaves open."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import pandas as pd

from fairgan_keras.command_line import Option, run, run_as_process
from fairgan_keras.experiments import options
from fairgan_keras.experiments.figure6.fits import AutoencoderFit
from fairgan_keras.experiments.figure6.report import MEASURES
from fairgan_keras.experiments.figure6.settings import AutoencoderSettings
from fairgan_keras.experiments.jobs import Job, run_jobs
from fairgan_keras.experiments.paper import ODDS, PARITY
from fairgan_keras.experiments.provenance import ORIGIN
from fairgan_keras.experiments.table1.fits import NetworkFit
from fairgan_keras.experiments.table1.settings import Settings, settings_for
from fairgan_keras.experiments.table1.splits import hash_of, loaded
from fairgan_keras.reports.result_tables import show, update_csv
from fairgan_keras.storage import check_writable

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
_CELEBA_STEPS = 3000
_AUTOENCODER_WEIGHTS, _AUTOENCODER_STEPS, _AUTOENCODER_SEED = (0.002, 0.008, 0.03), 2000, 100
_SETS = Option(
    "default: adult bank. The images are trained as printed, which needs a GPU",
    choices=[*options.TABLES, "celeba", "fashion"],
    type=str.lower,
)


def choices(
    datasets: Annotated[Sequence[str], _SETS] = options.TABLES,
    workers: options.Workers = None,
    out: options.Out = options.FIGURES,
) -> None:
    """Choose what the paper leaves open, on validation rows and spare faces."""
    check_writable(out)
    if "fashion" in datasets:
        fits = autoencoder_candidates()
        run_jobs(fits, "Auto-encoder", workers or 3)
        write_autoencoder(autoencoder_points(fits), out)
    if sets := [f"{x}_spare" if x == "celeba" else x for x in datasets if x != "fashion"]:
        with options.available(sets, loaded) as found:
            for dataset in found:
                named = candidates(dataset)
                most = workers or (8 if dataset in options.TABLES else 2)
                run_jobs([fit for _, fit in named], dataset, most)
                whole = update_csv(out / "choices.csv", points(named), ["candidate", "dataset"])
            _show_costs(whole[whole["dataset"].isin(found)])


def candidates(dataset: str) -> list[tuple[str, NetworkFit]]:
    fit = partial(NetworkFit, dataset, 0, hash_of(dataset))
    if dataset not in options.TABLES:
        printed = replace(settings_for("celeba", as_printed=True), steps=_CELEBA_STEPS)
        return [
            ("CelebA as printed", fit(*method, printed, score_every=250))
            for method in METHODS
            if method[1] == "wasserstein"
        ]
    found = []
    for name, settings in CANDIDATES.items():
        for method in METHODS:
            # Algorithm 1 has no T, so the centre's fit serves.
            end = (_CENTRE if method[0] == PARITY else settings).transform_end
            own = replace(settings, transform_end=end)
            found.append((name, fit(*method, own, validate=True, score_every=1000)))
    return found


def points(named: Sequence[tuple[str, NetworkFit]]) -> pd.DataFrame:
    rows = pd.DataFrame(
        {
            "candidate": name,
            "dataset": fit.dataset,
            "criterion": fit.criterion,
            "method": fit.method,
            "steps": point["steps"],
            "acc": point["acc"],
            "di": point["di" if fit.criterion == PARITY else "di_y"],
            "emd": point["emd" if fit.criterion == PARITY else "emd_y"],
            **_origin(fit),
        }
        for name, fit in named
        for point in fit.result()["curve"]
    )
    rows.insert(len(rows.columns) - len(ORIGIN), "cost", _cost(rows))
    return rows


def autoencoder_candidates() -> list[AutoencoderFit]:
    return [
        AutoencoderFit(
            seed=_AUTOENCODER_SEED,
            settings=AutoencoderSettings(steps=_AUTOENCODER_STEPS, penalty_weight=weight),
            validate=True,
            score_every=1000,
        )
        for weight in _AUTOENCODER_WEIGHTS
    ]


def autoencoder_points(fits: Sequence[AutoencoderFit]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "lambda": fit.settings.penalty_weight,
            "batch_size": fit.settings.batch_size,
            **point,
            **_origin(fit),
        }
        for fit in fits
        for point in fit.result()["curve"]
    )


def write_autoencoder(rows: pd.DataFrame, out: Path) -> None:
    update_csv(out / "choices_autoencoder.csv", rows, ["lambda", "batch_size"])
    show(rows[["lambda", "steps", *MEASURES]].map("{:.4g}".format), "The auto-encoder as printed")


def _cost(rows: pd.DataFrame) -> pd.Series:
    return 100 - rows["acc"] + rows["di"] / _DI_PER_POINT


def _origin(fit: Job) -> dict[str, str]:
    result = fit.result()
    return {name: result[name] for name in ORIGIN}


def _show_costs(rows: pd.DataFrame) -> None:
    costs = rows.pivot_table("cost", "candidate", "steps", sort=False).map("{:.2f}".format)
    text = costs.replace("nan", "–").rename(columns=str).reset_index()
    show(text, f"Error (%) + DI / {_DI_PER_POINT}, by steps")


if __name__ == "__main__":
    run_as_process(partial(run, choices))
