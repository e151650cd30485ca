"""Figure 6: garments beside their fair representations, and the accuracies that go with it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgan_keras.data.fashion import CLASSES
from fairgan_keras.experiments.paper import FASHION
from fairgan_keras.experiments.provenance import ORIGIN, each_once
from fairgan_keras.reports.result_tables import number
from fairgan_keras.reports.style import picture

_ACCURACIES = ["biased_acc", "switched_acc"]
_PROBES = [f"colour_acc_{name}" for name in CLASSES]
MEASURES = [*_ACCURACIES, *_PROBES]


def summarise(fits: pd.DataFrame) -> pd.DataFrame:
    """Means and standard deviations over the seeds, beside the paper's figures."""
    by_model = fits.groupby("model", sort=False)
    means = by_model[_ACCURACIES].mean()
    paper = pd.DataFrame(
        [FASHION.get(model.removesuffix("_as_printed"), (np.nan,) * 2) for model in means.index],
        means.index,
        [f"paper_{name}" for name in _ACCURACIES],
    )
    parts = [
        means,
        paper,
        by_model[_ACCURACIES].std().add_suffix("_std"),
        by_model[_PROBES].mean(),
        by_model["seed"].agg(lambda seeds: " ".join(map(str, seeds))).rename("seeds"),
        by_model[["shortcuts"]].first(),
        by_model[list(ORIGIN)].agg(each_once),
    ]
    return pd.concat(parts, axis=1).reset_index()


def plot(
    originals: NDArray[np.float32],
    fair: NDArray[np.float32],
    classes: Sequence[str],
    colours: Sequence[str],
    path: Path,
) -> None:
    """The images have shape (colours, garments, height, width, 3), the garments class by class."""
    with picture(path, 11, 3.4) as figure:
        panels = figure.subplots(len(classes), 2)
        by_class = zip(
            np.split(originals, len(classes), 1), np.split(fair, len(classes), 1), strict=True
        )
        letters = iter("abcd")
        for row, name, pair in zip(panels, classes, by_class, strict=True):
            titles = (f"{name}s", f"fair representations of the {name}s")
            for axes, images, title in zip(row, pair, titles, strict=True):
                axes.imshow(_sheet(images), interpolation="nearest")
                axes.set_title(f"{next(letters)}) {title}", loc="left")
                axes.set_xticks([])
                axes.set_yticks([])
            height = originals.shape[2]
            row[0].set_yticks(
                height * (np.arange(len(colours)) + 0.5), colours, rotation=90, va="center"
            )
            row[0].tick_params(length=0)


def as_text(summary: pd.DataFrame) -> pd.DataFrame:
    """`fashion_ae.csv`, formatted."""
    return pd.DataFrame(
        {
            "Model": row["model"],
            "Biased": number(row["biased_acc"], ".3f", row["biased_acc_std"]),
            "Switched": number(row["switched_acc"], ".3f", row["switched_acc_std"]),
            "Paper: biased": number(row["paper_biased_acc"], ".2f"),
            "switched": number(row["paper_switched_acc"], ".2f"),
            "Colour told in each class": ", ".join(number(row[name], ".3f") for name in _PROBES),
            "Seeds": str(row["seeds"]),
        }
        for row in summary.to_dict("records")
    )


def _sheet(images: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.vstack([np.hstack(list(row)) for row in np.clip(images, 0, 1)])
