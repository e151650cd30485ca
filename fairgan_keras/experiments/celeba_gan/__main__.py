"""The command that makes the CelebA GAN table."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import joblib
import numpy as np
import pandas as pd

from fairgan_keras import command_line
from fairgan_keras.command_line import Option, number
from fairgan_keras.data.pretrained import INCEPTION, RESNET, find_inception_weights, find_weights
from fairgan_keras.experiments import options
from fairgan_keras.experiments.celeba_gan import fits, report
from fairgan_keras.experiments.celeba_gan.rows import NAMES, USUAL, departures, rows_of
from fairgan_keras.experiments.celeba_gan.splits import SPLITS, load_split
from fairgan_keras.experiments.isolation import isolated
from fairgan_keras.experiments.jobs import PROVENANCE, run_jobs
from fairgan_keras.experiments.paper import LECTURE
from fairgan_keras.generation import recipes
from fairgan_keras.generation.recipes import Recipe
from fairgan_keras.reports.result_tables import show, update_csv
from fairgan_keras.runtime import convolution_precision, start_backend
from fairgan_keras.storage import check_writable, write_text

BALANCE_SEEDS = (1, 2, 3)
_SHORT_STEPS = 3000
_KEY = ["preset", "model"]
_FIRST = [*_KEY, "steps", "samples", "fid_real", "fid_balanced", "fd_raw", "fd_corrected"]
Override = Annotated[int | None, Option("default: the preset's", "N", type=number(1, 10**8, int))]


def celeba_gan(
    preset: Annotated[Literal["cpu", "paper"], Option("default: cpu")] = "cpu",
    models: Annotated[Sequence[str], Option("default: the first five", choices=list(NAMES))] = (),
    steps: Override = None,
    width: Override = None,
    inception: Annotated[str, Option("a name on huggingface.co, or a folder", "NAME")] = INCEPTION,
    balance: Annotated[
        Sequence[str], Option("check the shares on these sets instead", choices=list(SPLITS))
    ] = (),
    workers: options.Workers = None,
    out: options.Out = options.FIGURES,
) -> None:
    """Reproduce the lecture's FID and FD table on CelebA, beside its alternatives and our best."""
    check_writable(out)
    rows = rows_of(preset)
    if unknown := sorted(set(models) - set(rows)):
        raise ValueError(f"The preset {preset} has no row {', '.join(unknown)}.")
    chosen: dict[str, Any] = {"steps": steps, "width": width}
    chosen = {name: value for name, value in chosen.items() if value}
    rows = {name: replace(rows[name], **chosen) for name in models or USUAL if name in rows}
    # Runs of the paper's size would not share a GPU.
    workers = workers or (1 if preset == "paper" else 8)
    if balance:
        base = replace(recipes.PLAIN, **{"steps": _SHORT_STEPS, **chosen})
        checks = [balance_fit(x, seed, base) for x in balance for seed in BALANCE_SEEDS]
        check_balance(checks, workers, out)
    else:
        score_rows(preset, rows, fits.Scoring(inception), workers, out)
    write_text(out / "celeba_gan.md", report.as_markdown(out))
    print(f"Wrote celeba_gan.md, with its tables and pictures, in {out}")


def score_rows(
    preset: str, rows: dict[str, Recipe], scoring: fits.Scoring, workers: int, out: Path
) -> None:
    # Now, and not after hours of training.
    find_inception_weights(scoring.inception)
    if any(recipe.needs_resnet for recipe in rows.values()):
        find_weights(RESNET)
    precision, judge = _precision(), fits.JudgeFit()
    scoring = replace(scoring, precision=precision)
    gans = {name: fits.GanFit(replace(row, precision=precision)) for name, row in rows.items()}
    scores = {name: fits.GanScores(gan, judge, scoring) for name, gan in gans.items()}
    floor = fits.GanScores(None, judge, scoring)
    run_jobs([*gans.values(), judge], "Training", workers)
    run_jobs([floor, *scores.values()], "Scoring", workers)

    floors = floor.result()["scores"]
    lines = pd.DataFrame(
        {
            "preset": preset,
            "model": name,
            **scores[name].result()["scores"],
            **{f"{x}_floor": floors[f"{x}_balanced"] for x in ("fid", "kid")},
            "frechet_judge_floor": floors["frechet_judge"],
            **dict(zip(("paper_fid", "paper_fd"), _printed(name), strict=True)),
            **isolated(fits.core_seconds, gan.recipe)[0],
            "departures": departures(gan.recipe),
            **asdict(gan.recipe),
            "data": load_split().description,
            **{entry: gan.result()[entry] for entry in PROVENANCE},
        }
        for name, gan in gans.items()
    )
    table = update_csv(out / "celeba_gan.csv", lines[[*_FIRST, *lines.columns.drop(_FIRST)]], _KEY)
    for name, job in scores.items():
        with np.load(job.folder / "grid.npz") as grid:
            path = out / "celeba_gan_samples" / f"{preset}_{name}.png"
            report.plot_samples(name, grid["images"], grid["groups"], path)
    table = table[table["preset"] == preset]
    report.plot_weights(table, out / f"celeba_gan_{preset}_lambda.png")
    show(report.as_text(table), f"Preset {preset}")


def balance_fit(split: str, seed: int, base: Recipe) -> fits.BalanceFit:
    """`gan train`'s weights and guards for this split, on the networks of `base`."""
    groups, _, each, _ = SPLITS[split]
    side = load_split(split).biased.shape[1]
    recipe = recipes.ours(base, len(groups) * each)
    recipe = replace(recipe, side=side, seed=seed, precision=_precision())
    lengths = (base.steps, 2 * base.steps)
    return fits.BalanceFit(recipe, lengths, fits.JudgeFit(split=split), split=split)


def check_balance(checks: list[fits.BalanceFit], workers: int, out: Path) -> None:
    results = run_jobs(checks, "Balance", workers)
    lines = pd.DataFrame(
        {
            "split": check.split,
            "seed": check.recipe.seed,
            "steps": length["steps"],
            "group": group,
            "share": share,
            "raw_share": count / sum(length["counts"]),
            **{entry: result[entry] for entry in PROVENANCE},
        }
        for check, result in zip(checks, results, strict=True)
        for length in result["lengths"]
        for group, share, count in zip(
            SPLITS[check.split][0], length["shares"], length["counts"], strict=True
        )
    )
    table = update_csv(out / "celeba_gan_balance.csv", lines, ["split", "seed"])
    show(report.shares_as_text(table), "Each group's share of the samples, in percent")


def _printed(name: str) -> tuple[float | None, float | None]:
    return LECTURE.get(name.removesuffix("_projected"), (None, None))


def _precision() -> str:
    start_backend(joblib.cpu_count())
    return convolution_precision()


def main(arguments: Sequence[str] | None = None) -> int:
    return command_line.run(celeba_gan, arguments)


if __name__ == "__main__":
    command_line.run_as_process(main)
