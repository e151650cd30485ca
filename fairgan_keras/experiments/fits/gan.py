"""Judging a GAN on CelebA."""

from functools import partial

import keras
import numpy as np
from numpy.typing import NDArray

from fairgan_keras.data.celeba_gan_splits import GROUPS, load_gan_splits
from fairgan_keras.experiments.gan_runs import GanScore, JudgeRun
from fairgan_keras.experiments.jobs import Result
from fairgan_keras.generation.evaluation import Judge, evaluate, novelty
from fairgan_keras.generation.features import Inception
from fairgan_keras.generation.sampler import Sampler
from fairgan_keras.generation.sorting import logits, train_sorter
from fairgan_keras.images.sets import Images, Pooled, some_of

GRID_SAMPLES = 100


def train_judge(job: JudgeRun) -> Result:
    splits = load_gan_splits()
    female, male = splits.labelled
    sorter = train_sorter(female, male, job.steps, seed=12345, coarse_side=64, width=20)
    sorter.save(job.folder / "judge.keras")
    counts = [np.bincount(_groups(sorter, faces), minlength=2) for faces in splits.kept]
    return {"confusion": np.array(counts).tolist()}


def score(job: GanScore) -> Result:
    splits, scoring = load_gan_splits(), job.scoring
    confusion = np.array(job.judge.result()["confusion"])
    classify = partial(_groups, keras.saving.load_model(job.judge.folder / "judge.keras"))
    judge = Judge(dict(zip(GROUPS, splits.kept, strict=True)), classify, confusion)
    unseen = Pooled(*splits.kept)
    real = {"real": some_of(splits.biased, scoring.samples), "balanced": unseen}
    inception = Inception(scoring.inception, scoring.inception_side)

    samples = Sampler.load(job.gan.run.path).sample(scoring.fd_samples)
    shown = samples[:GRID_SAMPLES]
    np.savez(job.folder / "grid.npz", images=shown, groups=classify(shown))
    scores = evaluate(samples, scoring.samples, inception, real, judge)
    return {"scores": scores | novelty(samples, splits.reference, unseen)}


def _groups(sorter: keras.Model, images: Images) -> NDArray[np.intp]:
    return (logits(sorter, images) > 0).astype(np.intp)
