"""The command that makes Figure 6 and its table."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd

from fairgan_keras.command_line import Option, number
from fairgan_keras.data.fashion import CLASSES, COLOURS
from fairgan_keras.experiments import options
from fairgan_keras.experiments.figure6 import report
from fairgan_keras.experiments.figure6.fits import AutoencoderFit, BaselineFit, FashionFit
from fairgan_keras.experiments.figure6.settings import AutoencoderSettings, quick_settings
from fairgan_keras.experiments.jobs import PROVENANCE, run_jobs
from fairgan_keras.reports.result_tables import show, update_csv
from fairgan_keras.storage import check_writable

_SEEDS = Option(
    "default: 0. Several seeds give means and spreads", "N", type=number(0, 2**31 - 1, int)
)


def figure6(
    seed: Annotated[Sequence[int], _SEEDS] = (0,),
    as_printed: Annotated[bool, Option("take no shortcut: about an hour on one core")] = False,
    workers: options.Workers = None,
    out: options.Out = options.FIGURES,
) -> None:
    """Reproduce Figure 6 and section 5: a fair auto-encoder on coloured T-shirts and shirts."""
    check_writable(out)
    settings = AutoencoderSettings() if as_printed else quick_settings()
    suffix, seeds = "_as_printed" if as_printed else "", list(dict.fromkeys(seed))
    fair = [AutoencoderFit(seed=each, settings=settings) for each in seeds]
    unfair, grey = ([BaselineFit(seed=each, grey=g) for each in seeds] for g in (False, True))
    run_jobs([*fair, *unfair, *grey], "Fair auto-encoder", workers or 3)

    models: dict[str, Sequence[FashionFit]]
    models = {"unfair": unfair, f"fair{suffix}": fair, "grey": grey}
    write(pd.DataFrame(line_of(model, fit) for model in models for fit in models[model]), out)
    draw(fair[0].folder / "examples.npz", out / f"figure6{suffix}.png")
    print(f"Wrote figure6{suffix}.png, fashion_ae.csv and fashion_ae_fits.csv in {out}")
    print(f"The auto-encoder is {fair[0].folder / 'autoencoder.keras'}")


def line_of(model: str, fit: FashionFit) -> dict[str, Any]:
    """A fit's figures, and all that they were made with."""
    result = fit.result()
    return {
        "model": model,
        "seed": fit.seed,
        **{name: result.get(name, np.nan) for name in report.MEASURES},
        "shortcuts": fit.settings.shortcuts if isinstance(fit, AutoencoderFit) else "",
        **(asdict(fit.settings) if isinstance(fit, AutoencoderFit) else {}),
        **{name: result[name] for name in ("classifier_steps", *PROVENANCE)},
    }


def write(fits: pd.DataFrame, out: Path) -> None:
    update_csv(out / "fashion_ae_fits.csv", fits, ["model"])
    whole = update_csv(out / "fashion_ae.csv", report.summarise(fits), ["model"])
    show(report.as_text(whole), "Accuracy on the test images")


def draw(examples: Path, path: Path) -> None:
    with np.load(examples) as stored:
        report.plot(stored["originals"], stored["fair"], CLASSES, list(COLOURS), path)
