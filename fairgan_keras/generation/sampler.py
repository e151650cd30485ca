"""A trained generator, ready to draw images."""

import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
from numpy.typing import NDArray

from fairgan_keras.generation.recipes import Recipe
from fairgan_keras.generation.run_folder import RunFolder
from fairgan_keras.images.sets import to_bytes
from fairgan_keras.networks import gans, projected
from fairgan_keras.storage import replacing
from fairgan_keras.training.building import building

_CHUNK = 128
GENERATORS = {
    "small": gans.small_generator,
    "residual": gans.residual_generator,
    "projected": projected.smooth_generator,
}


@dataclass
class Sampler:
    """`generator` as it stood after `step` steps.

    Example:
        >>> images = Sampler.load("run").sample(100, seed=0)  # bytes: (100, side, side, 3)
    """

    generator: keras.Model
    step: int = 0

    @classmethod
    def untrained(cls, recipe: Recipe) -> Sampler:
        with building(recipe.seed):
            return cls(GENERATORS[recipe.networks](recipe.side, recipe.width))

    @classmethod
    def load(cls, path: str | Path) -> Sampler:
        """Open the generator of the run in this folder."""
        run = RunFolder(Path(path))
        sampler = cls.untrained(run.recipe)
        if not run.generator.exists():
            raise FileNotFoundError(f"{path} has no generator yet. Let `gan train` run longer.")
        try:
            with np.load(run.generator) as stored:
                for index, weight in enumerate(sampler.generator.weights):
                    weight.assign(stored[f"arr_{index}"])
                return cls(sampler.generator, int(stored["step"]))
        except ValueError, KeyError, EOFError, zipfile.BadZipFile:
            raise ValueError(
                f"{run.generator} is damaged. Repeat `gan train` to mend it."
            ) from None

    def save(self, path: Path) -> None:
        with replacing(path) as draft:
            weights = self.generator.get_weights()
            np.savez(draft, *weights, step=self.step)

    def chunks(self, count: int, seed: int = 0) -> Iterator[NDArray[np.uint8]]:
        """Images as bytes, a few at a time. The first n are the same for any `count`."""
        random = np.random.default_rng(seed)
        for start in range(0, count, _CHUNK):
            noise = random.standard_normal((_CHUNK, gans.LATENT_SIZE), np.float32)
            yield to_bytes(self.generator.predict_on_batch(noise))[: count - start]

    def sample(self, count: int, seed: int = 0) -> NDArray[np.uint8]:
        return np.concatenate(list(self.chunks(count, seed)))
