"""Reproduce the lecture's FID and FD table on CelebA, beside two alternatives and our best."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairgan_keras.data.celeba_gan_splits import load_gan_splits
from fairgan_keras.data.pretrained import INCEPTION, find_inception_weights
from fairgan_keras.experiments import command
from fairgan_keras.experiments.gan_runs import GanRun, GanScore, JudgeRun, Scoring
from fairgan_keras.experiments.jobs import PROVENANCE, run_jobs
from fairgan_keras.experiments.paper import LECTURE
from fairgan_keras.generation import recipes
from fairgan_keras.generation.recipes import PRESETS, Recipe
from fairgan_keras.reports import celeba_gan
from fairgan_keras.reports.result_tables import show, update_csv
from fairgan_keras.storage import write_text

SCORING = {
    # At 299 pixels, Inception would take nearly as long as all the training.
    "cpu": Scoring(samples=5000, fd_samples=10_000, inception_side=139, inception=INCEPTION),
    "paper": Scoring(samples=10_000, fd_samples=10_000, inception_side=299, inception=INCEPTION),
}
_KEY = ["preset", "model"]
_FIRST = [*_KEY, "steps", "samples", "fid_real", "fid_balanced", "fd_raw", "fd_corrected"]


def models(base: Recipe, reference_images: int) -> dict[str, Recipe]:
    return {
        "unfair": recipes.unfair(base),
        "fair": base,
        # The first seed served in settling the method, so it is not the one reported.
        "ours": replace(recipes.ours(base, reference_images), seed=base.seed + 1),
        "reference_only": recipes.reference_only(base),
        "importance_weighted": recipes.importance_weighted(base),
        "fair_lambda_0.5": replace(base, reference_weight=0.5),
    }


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command.parser(__doc__)
    parser.add_argument("--preset", choices=list(SCORING), default="cpu", help="default: cpu")
    names = list(models(Recipe(), 1))
    parser.add_argument("--models", nargs="+", choices=names, default=names, help="default: all")
    for name in ("--steps", "--width"):
        parser.add_argument(name, type=command.positive_number, help="default: the preset's")
    parser.add_argument(
        "--inception", default=INCEPTION, help="a name on huggingface.co, or a folder"
    )
    options = parser.parse_args(arguments)
    base = PRESETS[options.preset]
    base = replace(base, steps=options.steps or base.steps, width=options.width or base.width)
    scoring = replace(SCORING[options.preset], inception=options.inception)
    with command.writing_to(options.out):
        # Now, and not after hours of training.
        find_inception_weights(scoring.inception)
        wanted = models(base, len(load_gan_splits().reference))
        judge = JudgeRun()
        scores = {name: GanScore(GanRun(wanted[name]), judge, scoring) for name in options.models}
        # Runs of the paper's size would not share a GPU.
        workers = 1 if options.preset == "paper" else 8
        run_jobs([*(score.gan for score in scores.values()), judge], "Training", workers)
        run_jobs(list(scores.values()), "Scoring", most_workers=1)
        write(scores, options.preset, options.out)


def write(scores: dict[str, GanScore], preset: str, out: Path) -> None:
    rows = pd.DataFrame(_row(preset, name, score) for name, score in scores.items())
    rows = rows[[*_FIRST, *rows.columns.drop(_FIRST)]]
    whole = update_csv(out / "celeba_gan.csv", rows, _KEY)
    write_text(out / "celeba_gan.md", celeba_gan.as_markdown(whole, list(SCORING)))
    table = whole[whole["preset"] == preset]
    celeba_gan.plot_weights(table, out / f"celeba_gan_{preset}_lambda.png")
    for name, score in scores.items():
        with np.load(score.folder / "grid.npz") as grid:
            path = out / "celeba_gan_samples" / f"{preset}_{name}.png"
            celeba_gan.plot_samples(name, grid["images"], grid["groups"], path)
    show(celeba_gan.as_text(table), f"Preset {preset}")
    print(f"Wrote celeba_gan.csv, celeba_gan.md and their pictures in {out}")


def _row(preset: str, name: str, score: GanScore) -> dict[str, Any]:
    result, training = score.result(), score.gan.result()
    return {
        "preset": preset,
        "model": name,
        **result["scores"],
        **dict(zip(("paper_fid", "paper_fd"), LECTURE.get(name, (None, None)), strict=True)),
        **asdict(score.gan.recipe),
        "data": load_gan_splits().description,
        **{entry: training[entry] for entry in PROVENANCE},
    }


if __name__ == "__main__":
    main()
