"""Training a run from its recipe, to the end, wherever it last stopped."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from fairgan_keras.generation.density_ratio import density_ratios
from fairgan_keras.generation.recipes import Recipe
from fairgan_keras.generation.run_folder import RunFolder
from fairgan_keras.generation.sampler import NETWORKS, Sampler
from fairgan_keras.images.sets import Images, Pooled
from fairgan_keras.networks.gans import LATENT_SIZE
from fairgan_keras.reports.grids import save_grid
from fairgan_keras.storage import replacing
from fairgan_keras.training import FairGAN, backend, gan_batches
from fairgan_keras.training.building import building
from fairgan_keras.training.gan_draws import GanBatches
from fairgan_keras.training.resuming import fit_resumably

_GRIDS = 20
_MOST_BYTES_ON_DEVICE = 2 * 1024**3


def build_gan(recipe: Recipe) -> FairGAN:
    generator, discriminator = NETWORKS[recipe.networks]
    adam = partial(keras.optimizers.Adam, beta_1=0.0, beta_2=recipe.beta_2, epsilon=1e-8)
    with building(recipe.seed, recipe.precision):
        model = FairGAN(
            generator(recipe.side, recipe.width),
            discriminator(recipe.side, recipe.width),
            reference_weight=recipe.reference_weight,
            average_decay=recipe.average_decay,
            lecam_weight=recipe.lecam_weight,
            augment_reference=recipe.augment_reference,
        )
    model.compile(
        adam(recipe.generator_rate), discriminator_optimizer=adam(recipe.discriminator_rate)
    )
    return model


def train(
    run: RunFolder, biased: Images, reference: Images, report: Callable[[float], None]
) -> Sampler:
    """Carry out the recipe that `run` has recorded. `report` hears the fraction done."""
    recipe, weights = run.recipe, None
    if recipe.ratio_power:
        weights = _ratios(run, biased, reference) ** recipe.ratio_power
        weights /= weights.mean()
    if recipe.pooled:
        biased = Pooled(biased, reference)
        weights = None if weights is None else np.append(weights, np.ones(len(reference)))
    whole = gan_batches(
        _near_the_device(biased),
        _near_the_device(reference),
        steps=recipe.steps,
        batch_size=recipe.batch_size,
        reference_batch_size=recipe.reference_batch_size,
        discriminator_steps=recipe.discriminator_steps,
        sample_weight=weights,
        seed=recipe.seed,
    )

    def batches(steps: int, first_step: int) -> GanBatches:
        # The model's own count says where to begin.
        return GanBatches(whole.draw, steps)

    with backend.on_all_accelerators():
        model = build_gan(recipe)
        watcher = _Watcher(run)
        fit_resumably(model, batches, recipe.steps, run.checkpoint, report, [watcher])
    return watcher.publish(model)


def _ratios(run: RunFolder, biased: Images, reference: Images) -> NDArray[np.float64]:
    try:
        return np.load(run.ratio)
    except (FileNotFoundError, ValueError, EOFError):
        ratios = density_ratios(biased, reference, run.recipe.ratio_steps, run.recipe.seed)
    with replacing(run.ratio) as draft:
        np.save(draft, ratios)
    return ratios


class _Watcher(keras.callbacks.Callback):
    """Writes the generator and a grid now and then, and stops a run that has diverged."""

    def __init__(self, run: RunFolder) -> None:
        super().__init__()
        self.run, self.steps, self.sampler = run, run.recipe.steps, Sampler.untrained(run.recipe)

    def on_train_begin(self, logs: Any = None) -> None:
        self.first_step = int(self.model.optimizer.iterations.numpy())

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        step = self.first_step + batch + 1
        if not np.isfinite([float(loss) for loss in logs.values()]).all():
            raise FloatingPointError(
                f"The run in {self.run.path} diverged at step {step:,}: its losses are no longer "
                "numbers. Start a new one with another seed."
            )
        if step % np.clip(self.steps // _GRIDS, 100, 2000) == 0 and step < self.steps:
            self.publish(self.model)

    def publish(self, model: FairGAN) -> Sampler:
        generator = self.sampler.generator
        generator.set_weights(model.averaged_generator.get_weights())
        # The average of many generators' batch statistics is not the averaged generator's own.
        for noise in np.random.default_rng(0).standard_normal((30, 32, LATENT_SIZE), np.float32):
            generator(noise, training=True)
        self.sampler.step = int(model.optimizer.iterations.numpy())
        save_grid(self.sampler.sample(64), self.run.grid(self.sampler.step))
        self.sampler.save(self.run.generator)
        return self.sampler


def _near_the_device(images: Images) -> Images:
    small = np.prod(images.shape) <= _MOST_BYTES_ON_DEVICE
    return backend.held_on_accelerator(images) if small else images
