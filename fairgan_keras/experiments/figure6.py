"""Reproduce Figure 6 and section 5: a fair auto-encoder on coloured T-shirts and shirts."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from fairgan_keras.data.fashion import CLASSES, COLOURS
from fairgan_keras.experiments import command
from fairgan_keras.experiments.fashion_runs import FashionRun, FashionSettings
from fairgan_keras.experiments.jobs import PROVENANCE, run_jobs
from fairgan_keras.experiments.paper import FASHION
from fairgan_keras.reports import figure6
from fairgan_keras.reports.result_tables import show, update_csv

MODELS = ("unfair", "fair", "grey")
_ACCURACIES = ["biased_acc", "switched_acc"]


def summarise(fits: pd.DataFrame) -> pd.DataFrame:
    by_model = fits.groupby("model", sort=False)
    paper = pd.DataFrame(FASHION, index=[f"paper_{name}" for name in _ACCURACIES]).T
    parts = [
        by_model[_ACCURACIES].mean(),
        paper,
        by_model[_ACCURACIES].std().add_suffix("_std"),
        by_model[[f"colour_acc_{name}" for name in CLASSES]].mean(),
        by_model["seed"].agg(lambda seeds: " ".join(map(str, seeds))).rename("seeds"),
        by_model["shortcuts"].first(),
    ]
    return pd.concat(parts, axis=1).rename_axis("model").reset_index()


def main(arguments: Sequence[str] | None = None, settings: FashionSettings | None = None) -> None:
    parser = command.parser(__doc__)
    parser.add_argument(
        "--seed",
        type=command.whole_number,
        nargs="+",
        default=[0],
        metavar="N",
        help="default: 0. Several seeds give means and spreads",
    )
    parser.add_argument(
        "--as-printed",
        action="store_true",
        help="give the critics ten steps on fresh draws, which takes about five times as long",
    )
    options = parser.parse_args(arguments)
    out, settings = options.out, settings or FashionSettings()
    settings = settings.as_printed() if options.as_printed else settings
    with command.writing_to(out):
        runs = [FashionRun(seed, settings) for seed in dict.fromkeys(options.seed)]
        fits = pd.DataFrame(
            {
                "model": model,
                "seed": result["seed"],
                **result[model],
                "shortcuts": settings.shortcuts if model == "fair" else "",
                **asdict(settings),
                **{name: result[name] for name in PROVENANCE},
            }
            for result in run_jobs(runs, "Fair auto-encoder", most_workers=3)
            for model in MODELS
        )
        update_csv(out / "fashion_ae_fits.csv", fits, ["model"])
        summary = summarise(fits)
        update_csv(out / "fashion_ae.csv", summary, ["model"])
        with np.load(runs[0].folder / "examples.npz") as examples:
            figure6.plot(
                examples["originals"], examples["fair"], CLASSES, list(COLOURS), out / "figure6.png"
            )
        show(figure6.as_text(summary), f"Accuracy on the test images; seeds: {summary['seeds'][0]}")
        print(f"Wrote figure6.png, fashion_ae.csv and fashion_ae_fits.csv in {out}")
        print(f"The auto-encoder is {runs[0].folder / 'autoencoder.keras'}")
