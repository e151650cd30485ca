"""The work of `gan train`, `sample` and `evaluate`."""

import json
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from filelock import FileLock, Timeout
from PIL import Image

from fairgan_keras.auditing.figures import as_json
from fairgan_keras.command_line import say
from fairgan_keras.data import DataUnavailableError
from fairgan_keras.data.pretrained import RESNET, find_weights
from fairgan_keras.generation import recipes, report
from fairgan_keras.generation.recipes import Recipe
from fairgan_keras.generation.run_folder import RunFolder
from fairgan_keras.images.folders import ImageFolder
from fairgan_keras.images.sets import Images, fingerprint, some_of
from fairgan_keras.reports.progress import watching
from fairgan_keras.reports.result_tables import printable, show
from fairgan_keras.runtime import (
    convolution_precision,
    device_name,
    has_gpu,
    is_first_process,
    start_backend,
)
from fairgan_keras.storage import replacing, write_text

FEWEST_IMAGES = 10
FAILED_RUN = 3
# Smaller images leave a ResNet's later stages nothing to see.
_LEAST_SIDE_FOR_FEATURES = 32
# At 32×32, discriminators on those features learnt more slowly than plain ones.
_LEAST_SIDE_TO_PROJECT = 64


@dataclass(frozen=True)
class Choices:
    """What the user asked of a run. `None` leaves it to the defaults, or as the run began."""

    steps: int | None
    size: int | None
    method: str | None
    networks: str | None
    reference_weight: float | None
    seed: int | None


def train(images: Path, balanced: Path, out: Path, options: Choices) -> int:
    run = RunFolder(out)
    if not run.started and any(not x.name.startswith(".") for x in out.glob("*")):
        raise FileExistsError(f"{out} holds other files. Choose a new or empty folder.")
    folders = [
        _scan(images, [balanced, out]),
        _scan(balanced, [images, out]),
    ]
    for folder in folders:
        if len(folder.files) < FEWEST_IMAGES:
            raise ValueError(
                f"{folder.path} holds {len(folder.files)} images, and needs {FEWEST_IMAGES}."
            )
    start_backend(joblib.cpu_count(), shared=True)
    from fairgan_keras.generation import memorising
    from fairgan_keras.training import backend

    if not is_first_process():
        backend.wait_for_others()
        return _help_to_train(run, folders)
    recipe = _recipe(run, options, *folders)
    biased, reference = (folder.decoded(recipe.side) for folder in folders)
    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".lock", timeout=0):
            if (reached := run.step) > recipe.steps:
                raise ValueError(
                    f"{run.path} has made {reached:,} steps already, and cannot go back."
                )
            sources = {"images": str(folders[0].path), "reference": str(folders[1].path)}
            run.claim(recipe, fingerprint(biased, reference), **sources)
            backend.wait_for_others()
            sampler = _train_watched(run, biased, reference)
    except Timeout:
        raise OSError(f"Another process is training {run.path}.") from None
    print(f"Finished {sampler.step:,} steps. Look at {run.grid(sampler.step)}")
    variety = memorising.variety(sampler.sample(500), reference)
    if variety < memorising.COLLAPSED_BELOW:
        say(report.collapse(variety))
        # A run of a few steps has not begun to vary, and has not failed.
        return FAILED_RUN if sampler.step >= 1000 else 0
    return 0


def _help_to_train(run: RunFolder, folders: list[ImageFolder]) -> int:
    """Take a share of each batch, in the run that the first process has recorded."""
    biased, reference = (folder.decoded(run.recipe.side) for folder in folders)
    if fingerprint(biased, reference) != run.read()["data_hash"]:
        raise ValueError(f"This process has other images than the one that writes {run.path}.")
    _train_watched(run, biased, reference)
    return 0


def sample(run: Path, count: int, seed: int, out: Path, overwrite: bool) -> None:
    names = [f"{number:06}.png" for number in range(count)]
    taken = next((name for name in names if (out / name).exists()), None)
    if taken and not overwrite:
        raise FileExistsError(f"{out / taken} exists. Choose another --out, or give --overwrite.")
    sampler = _sampler(RunFolder(run))
    images = (image for chunk in sampler.chunks(count, seed) for image in chunk)
    for name, image in zip(names, images, strict=True):
        with replacing(out / name, durable=False) as draft:
            Image.fromarray(image).save(draft)
    print(f"Wrote {count:,} images to {out}")


def evaluate(
    path: Path,
    moved: dict[str, Path | None],
    groups: Path | None,
    count: int,
    weights: str,
    inception_size: int,
    seed: int,
    print_json: bool,
) -> int:
    run = RunFolder(path)
    record, side = run.read(), run.recipe.side
    places = [Path(moved[name] or record[name]) for name in ("images", "reference")]
    biased, reference = (
        _scan(place, [other, run.path]).decoded(side) for place, other in (places, places[::-1])
    )
    examples = {
        folder.name: some_of(_scan(folder, []).decoded(side), count)
        for folder in (sorted(groups.iterdir()) if groups else [])
        if folder.is_dir() and not folder.name.startswith((".", "__"))
    }
    sampler = _sampler(run)
    from fairgan_keras.generation import evaluation
    from fairgan_keras.generation.inception import Inception

    inception = Inception(weights, inception_size)
    real = {
        "real": some_of(biased, count),
        "balanced": some_of(reference, count),
    }
    total = count + sum(map(len, [*real.values(), *examples.values()]))
    seconds = 0.2 * total * (inception_size / 299) ** 2 / _speed_up()
    title = f"Measuring on {device_name()}"
    with watching(title, lambda: min(inception.computed / total, 1), seconds + 10):
        judge = evaluation.Judge.from_examples(examples, inception) if groups else None
        samples = sampler.sample(count, seed)
        scores = evaluation.evaluate(samples, inception, real, judge)
        scores |= {"step": sampler.step, **evaluation.novelty(samples, reference, biased)}
    text = json.dumps(as_json(scores), indent=2)
    if print_json:
        print(text)
    else:
        show(report.as_text(scores, list(examples)), f"{run.path}, after {sampler.step:,} steps")
        print("\n".join(map(printable, report.remarks(scores))))
    write_text(run.path / "evaluation.json", text + "\n")
    return FAILED_RUN if scores["collapsed"] else 0


def _train_watched(run: RunFolder, biased: Images, reference: Images) -> Any:
    from fairgan_keras.generation import training

    recipe = run.recipe
    fractions = deque([run.step / recipe.steps], maxlen=1)
    title = f"Training {recipe.steps:,} steps at {recipe.side}×{recipe.side} on {device_name()}"
    with watching(title, lambda: fractions[0], recipe.expected_seconds / _speed_up()):
        return training.train(run, biased, reference, fractions.append)


def _speed_up() -> float:
    """Roughly, over one processor core."""
    return 100 if has_gpu() else joblib.cpu_count() ** 0.7


def _scan(path: Path, others: list[Path]) -> ImageFolder:
    folder = ImageFolder.scan(path, others)
    strays = ", ".join(f"{count:,} {kind}" for kind, count in folder.strays.items())
    skipped = f"; skipped {sum(folder.strays.values()):,} other files ({strays})" if strays else ""
    say(f"{path}: {len(folder.files):,} images{skipped}.")
    return folder


def _recipe(
    run: RunFolder, options: Choices, biased: ImageFolder, reference: ImageFolder
) -> Recipe:
    asked = {"steps": options.steps, "side": options.size, "seed": options.seed}
    chosen: dict[str, Any] = {name: value for name, value in asked.items() if value is not None}
    if run.started:
        # What was left to the defaults stays as it was, on whatever machine the run goes on.
        recipe = replace(run.recipe, **chosen)
        other_method = options.method and (options.method == "ours") != recipe.pooled
        recipe = replace(recipe, pooled=not recipe.pooled) if other_method else recipe
        if options.networks and (options.networks == "pretrained") != recipe.projected:
            recipe = replace(recipe, networks=options.networks)
        _check_extension(run, recipe.steps, len(reference.files))
    else:
        side = options.size or 2 ** int(np.log2(np.clip(biased.usual_side(), 16, 64)) + 0.25)
        pretrained = side >= _LEAST_SIDE_FOR_FEATURES and _has_resnet()
        projected = pretrained and side >= _LEAST_SIDE_TO_PROJECT and options.networks != "plain"
        if options.networks == "pretrained" and not projected:
            raise ValueError(
                f"--networks pretrained needs the ResNet, and a size of {_LEAST_SIDE_TO_PROJECT} "
                "or more."
            )
        base = recipes.for_users(has_gpu(), projected)
        base = replace(base, **{**chosen, "side": side, "precision": convolution_precision()})
        recipe = base if options.method == "lecture" else recipes.ours(base, len(reference.files))
        recipe = replace(recipe, pretrained_ratio=recipe.pretrained_ratio and pretrained)
    weight = options.reference_weight
    return recipe if weight is None else replace(recipe, reference_weight=weight)


def _has_resnet() -> bool:
    try:
        find_weights(RESNET)
    except DataUnavailableError as error:
        say(
            f"{error} This run has plain networks, which give rougher images, and weighs the "
            "images by their pixels, which balances less well."
        )
        return False
    return True


def _check_extension(run: RunFolder, steps: int, reference_images: int) -> None:
    """Runs of format 1 fitted their density ratios and their guards to their first length."""
    began = run.recipe
    if not run.ratios_of_format_1.exists() or steps <= began.steps:
        return
    unguarded = steps * began.reference_batch_size > 100 * reference_images
    if steps >= 1000 and (began.steps < 800 or (unguarded and not began.augment_reference)):
        raise ValueError(
            f"{run.path} was set up for {began.steps:,} steps, in a way that does not suit "
            f"{steps:,}. Start a new run with another --out."
        )


def _sampler(run: RunFolder) -> Any:
    steps = run.recipe.steps
    start_backend(joblib.cpu_count())
    from fairgan_keras.generation.sampler import Sampler

    sampler = Sampler.load(run.path)
    if sampler.step < steps:
        say(f"This run is unfinished: its generator is from step {sampler.step:,} of {steps:,}.")
    return sampler
