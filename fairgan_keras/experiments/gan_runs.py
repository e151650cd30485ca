"""The pieces of work behind the CelebA GAN table: a judge, the runs, and their scores."""

from dataclasses import dataclass, field
from functools import cache
from typing import ClassVar

from fairgan_keras.data.celeba_gan_splits import load_gan_splits
from fairgan_keras.experiments.jobs import Job, Result
from fairgan_keras.generation.recipes import Recipe
from fairgan_keras.generation.run_folder import RunFolder
from fairgan_keras.images.sets import fingerprint

_SORTER_CODE = ("networks/sorters.py", "generation/sorting.py", "training/augmentation.py")


@cache
def _faces_hash() -> str:
    splits = load_gan_splits()
    return fingerprint(splits.biased, splits.reference, *splits.kept)


@dataclass(frozen=True)
class JudgeRun(Job):
    """The sex classifier behind FD."""

    code: ClassVar = _SORTER_CODE
    steps: int = 1800
    data_hash: str = field(default_factory=_faces_hash)

    def perform(self) -> Result:
        from fairgan_keras.experiments.fits import gan

        return gan.train_judge(self)

    @property
    def seconds(self) -> float:
        return 0.2 * self.steps


@dataclass(frozen=True)
class GanRun(Job):
    code: ClassVar = (
        *_SORTER_CODE,
        *("networks/gans.py", "networks/spectral_normalization.py"),
        *("training/fair_gan.py", "training/gan_draws.py"),
        *("generation/training.py", "generation/density_ratio.py"),
    )
    recipe: Recipe
    data_hash: str = field(default_factory=_faces_hash)

    @property
    def run(self) -> RunFolder:
        return RunFolder(self.folder / "run")

    def perform(self) -> Result:
        from fairgan_keras.generation.training import train

        splits = load_gan_splits()
        self.run.claim(self.recipe, self.data_hash)
        train(self.run, splits.biased, splits.reference, self.report)
        return {}

    @property
    def seconds(self) -> float:
        return self.recipe.core_seconds


@dataclass(frozen=True)
class Scoring:
    samples: int
    fd_samples: int
    inception_side: int
    inception: str


@dataclass(frozen=True)
class GanScore(Job):
    code: ClassVar = (
        *GanRun.code,
        *("generation/evaluation.py", "generation/features.py", "generation/memorising.py"),
        *("generation/sampler.py", "networks/inception.py", "experiments/fits/gan.py"),
        *("metrics/frechet.py", "metrics/discrepancy.py"),
    )
    gan: GanRun
    judge: JudgeRun
    scoring: Scoring

    def perform(self) -> Result:
        from fairgan_keras.experiments.fits import gan

        return gan.score(self)

    @property
    def seconds(self) -> float:
        return 60 + 0.3 * self.scoring.samples * (self.scoring.inception_side / 299) ** 2
