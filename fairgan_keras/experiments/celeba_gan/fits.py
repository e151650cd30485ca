"""The pieces of work behind the tables: a judge, the runs, their scores and their cost."""

import os
import time
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fairgan_keras.experiments.celeba_gan.splits import LECTURE_SPLIT, load_split
from fairgan_keras.experiments.jobs import Job, Result
from fairgan_keras.generation.recipes import Recipe
from fairgan_keras.generation.run_folder import RunFolder
from fairgan_keras.images.sets import Pooled, Subset, some_of
from fairgan_keras.metrics import corrected_discrepancy
from fairgan_keras.metrics.frechet import FrechetReference
from fairgan_keras.runtime import device_name, fastest_precision, start_backend

if TYPE_CHECKING:
    import keras

GRID_SAMPLES = 100


@dataclass(frozen=True)
class SplitJob(Job):
    split: str = field(default=LECTURE_SPLIT, kw_only=True)
    data_hash: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "data_hash", load_split(self.split).data_hash)


@dataclass(frozen=True)
class JudgeFit(SplitJob):
    """The classifier behind FD, and its record on the kept images."""

    steps: int = 1800

    def perform(self) -> Result:
        from fairgan_keras.experiments.celeba_gan.judge import classify, train_judge

        split = load_split(self.split)
        judge = train_judge(split.labelled, self.steps)
        judge.save(self.folder / "judge.keras")
        counts = [np.bincount(classify(judge, x), minlength=len(split.kept)) for x in split.kept]
        return {"confusion": np.array(counts).tolist()}

    def loaded(self) -> tuple[keras.Sequential, np.ndarray]:
        import keras

        confusion = np.array(self.result()["confusion"])
        return keras.saving.load_model(self.folder / "judge.keras"), confusion

    @property
    def seconds(self) -> float:
        return 0.2 * self.steps


@dataclass(frozen=True)
class GanFit(SplitJob):
    recipe: Recipe

    @property
    def run(self) -> RunFolder:
        return RunFolder(self.folder / "run")

    def perform(self) -> Result:
        from fairgan_keras.generation.training import train

        split = load_split(self.split)
        self.run.claim(self.recipe, self.data_hash)
        train(self.run, split.biased, split.reference, self.report)
        return {}

    @property
    def seconds(self) -> float:
        return self.recipe.expected_seconds


@dataclass(frozen=True)
class Scoring:
    inception: str
    samples: int = 10_000
    inception_side: int = 299
    precision: str = "float32"


@dataclass(frozen=True)
class GanScores(Job):
    """A run's scores. Without a run, those of as many real faces, half of each sex: the floor."""

    gan: GanFit | None
    judge: JudgeFit
    scoring: Scoring

    def perform(self) -> Result:
        from fairgan_keras.experiments.celeba_gan.judge import classify, features
        from fairgan_keras.generation.evaluation import Judge, evaluate, novelty
        from fairgan_keras.generation.inception import Inception
        from fairgan_keras.generation.sampler import Sampler

        split, scoring = load_split(), self.scoring
        network, confusion = self.judge.loaded()
        kept = Pooled(*split.kept)
        inception = Inception(
            scoring.inception, scoring.inception_side, precision=scoring.precision
        )
        women, men = (some_of(x, scoring.samples // 2) for x in split.labelled)
        if self.gan is None:
            samples = Pooled(women, men)[:]
            scores = evaluate(samples, inception, {"balanced": kept}, None)
        else:
            samples = Sampler.load(self.gan.run.path).sample(scoring.samples)
            shown = samples[:GRID_SAMPLES]
            np.savez(self.folder / "grid.npz", images=shown, groups=classify(network, shown))
            examples = dict(zip(split.groups, split.kept, strict=True))
            judge = Judge(examples, partial(classify, network), confusion)
            # Nine women to one man, from the floor's faces, whose features are known already.
            rows = np.arange(len(women) // 10 * 9), np.arange(len(men) // 10)
            real = {"real": Pooled(Subset(women, rows[0]), Subset(men, rows[1])), "balanced": kept}
            scores = evaluate(samples, inception, real, judge)
            scores |= novelty(samples, split.reference, kept)
        distance = FrechetReference(features(network, kept)).distance(features(network, samples))
        return {"scores": scores | {"frechet_judge": distance.value}}

    @property
    def seconds(self) -> float:
        return 120 + 0.2 * self.scoring.samples * (self.scoring.inception_side / 299) ** 2


@dataclass(frozen=True)
class BalanceFit(SplitJob):
    """One run's shares at each of several lengths. Its seed deals the two sets afresh too."""

    recipe: Recipe
    lengths: tuple[int, ...]
    judge: JudgeFit
    samples: int = 10_000

    def perform(self) -> Result:
        from fairgan_keras.experiments.celeba_gan.judge import classify
        from fairgan_keras.generation.training import train

        split, run = load_split(self.split, self.recipe.seed), RunFolder(self.scratch / "run")
        lines = []
        for steps in self.lengths:
            counts_file = self.scratch / f"counts-{steps}.txt"
            if not counts_file.exists():
                run.claim(replace(self.recipe, steps=steps), split.data_hash)
                report = partial(self._report_part, steps / self.lengths[-1])
                samples = train(run, split.biased, split.reference, report).sample(self.samples)
                groups = classify(self.judge.loaded()[0], samples)
                np.savez(self.folder / f"grid-{steps}.npz", images=samples[:GRID_SAMPLES])
                np.savetxt(counts_file, np.bincount(groups, minlength=len(split.groups)))
            counts = np.loadtxt(counts_file)
            fd = corrected_discrepancy(counts, self.judge.result()["confusion"])
            lines.append({"steps": steps, "shares": fd.shares, "counts": counts.tolist()})
        return {"lengths": lines}

    def _report_part(self, part: float, done: float) -> None:
        self.report(part * done)

    @property
    def seconds(self) -> float:
        return 300 + replace(self.recipe, steps=self.lengths[-1]).expected_seconds


def core_seconds(recipe: Recipe, steps: int = 20) -> dict[str, Any]:
    """All of a recipe's steps on one core of this processor, from a few. It needs a new process."""
    os.environ |= {"CUDA_VISIBLE_DEVICES": "-1", "JAX_PLATFORMS": "cpu"}
    start_backend(threads=1)
    from fairgan_keras.generation.training import batches_of, build_gan

    recipe, images = replace(recipe, precision=fastest_precision()), load_split().reference
    model = build_gan(recipe, images)
    model.fit(batches_of(replace(recipe, steps=2), images, images), verbose=0)
    start = time.process_time()
    model.fit(batches_of(replace(recipe, steps=steps), images, images), verbose=0)
    seconds = (time.process_time() - start) / steps * recipe.steps
    return {"core_seconds": round(seconds), "core": f"{device_name()}, {recipe.precision}"}
