"""Training a run from its recipe, to the end, wherever it last stopped."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import keras
import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairgan_keras.generation import frozen
from fairgan_keras.generation.balancing import density_ratios
from fairgan_keras.generation.recipes import Recipe
from fairgan_keras.generation.run_folder import RunFolder
from fairgan_keras.generation.sampler import GENERATORS, Sampler
from fairgan_keras.images.sets import Images, Pooled
from fairgan_keras.networks import gans, projected
from fairgan_keras.reports.grids import save_grid
from fairgan_keras.runtime import has_gpu, is_first_process
from fairgan_keras.storage import replacing
from fairgan_keras.training import FairGAN, backend, gan_batches
from fairgan_keras.training.building import building
from fairgan_keras.training.gan_draws import GanBatches
from fairgan_keras.training.resuming import fit_resumably

_GRIDS, _STEPS_BETWEEN_GRIDS = 20, (100, 2000)
_PLAIN_DISCRIMINATORS = {"small": gans.small_discriminator, "residual": gans.residual_discriminator}


def build_gan(recipe: Recipe, images: Images) -> FairGAN:
    """`images` set the scale of the frozen features."""
    with building(recipe.seed, recipe.precision):
        generator = GENERATORS[recipe.networks](recipe.side, recipe.width)
        if recipe.projected:
            features = frozen.discriminators_view(images)
            discriminators = projected.projected_discriminators(features.output_shape)
        else:
            features = None
            design = _PLAIN_DISCRIMINATORS[recipe.networks]
            discriminators = design(recipe.side, recipe.width), design(recipe.side, recipe.width)
        model = FairGAN(
            generator,
            *discriminators,
            reference_weight=recipe.reference_weight,
            features=features,
            nudge_images=recipe.projected,
            average_decay=recipe.average_decay,
            lecam_weight=recipe.lecam_weight,
            augment_reference=recipe.augment_reference,
        )

    adam = partial(keras.optimizers.Adam, beta_1=0.0, beta_2=recipe.beta_2, epsilon=1e-8)
    model.compile(
        adam(recipe.generator_rate),
        discriminator_optimizer=adam(recipe.discriminator_rate),
        # A GPU makes a step in less time than Python takes to start one.
        steps_per_execution=20 if has_gpu() else 1,
    )
    return model


def batches_of(
    recipe: Recipe, biased: Images, reference: Images, weights: ArrayLike | None = None
) -> GanBatches:
    return gan_batches(
        biased,
        reference,
        steps=recipe.steps,
        batch_size=recipe.batch_size,
        reference_batch_size=recipe.reference_batch_size,
        discriminator_steps=recipe.discriminator_steps,
        sample_weight=weights,
        seed=recipe.seed,
    )


def train(
    run: RunFolder, biased: Images, reference: Images, report: Callable[[float], None]
) -> Sampler:
    """Carry out the recipe that `run` has recorded. `report` hears the fraction done.

    Several processes share each batch. They all read the run, and the first writes it.
    """
    recipe, weights = run.recipe, None
    if recipe.ratio_power != 0:
        if is_first_process():
            _draw_weights(run, biased, reference)
        backend.wait_for_others()
        weights = _draw_weights(run, biased, reference)
    if recipe.pooled:
        biased = Pooled(biased, reference)
        weights = None if weights is None else np.append(weights, np.ones(len(reference)))
    whole = batches_of(recipe, biased, reference, weights)

    def batches(steps: int, first_step: int) -> GanBatches:
        # The model's own count says where to begin.
        return GanBatches(whole.draw, steps)

    watcher = _Watcher(run)
    with backend.on_accelerators(math.gcd(recipe.batch_size, recipe.reference_batch_size)):
        model = build_gan(recipe, reference)
        fit_resumably(model, batches, recipe.steps, run.checkpoint, report, [watcher])
    if is_first_process():
        watcher.publish(model)
    backend.wait_for_others()
    return Sampler.load(run.path)


def _draw_weights(run: RunFolder, biased: Images, reference: Images) -> NDArray[Any]:
    """Worked out once, so that a run that resumes on another machine draws the same images."""
    recipe = run.recipe
    with suppress(FileNotFoundError, ValueError, EOFError):
        if not run.ratios_of_format_1.exists():
            return np.load(run.draw_weights)
        weights = np.load(run.ratios_of_format_1) ** recipe.ratio_power
        return weights / weights.mean()
    with building(recipe.seed, recipe.precision):
        describe = frozen.describer(recipe.side, recipe.pretrained_ratio)
    ratios = density_ratios(biased, reference, describe)
    weights = ratios.weights(recipe.ratio_power or ratios.balancing_power)
    with replacing(run.draw_weights) as draft:
        np.save(draft, weights)
    return weights


class _Watcher(keras.callbacks.Callback):
    """Writes the generator and a grid now and then, and stops a run that has diverged."""

    def __init__(self, run: RunFolder) -> None:
        super().__init__()
        self.run, self.steps, self.sampler = run, run.recipe.steps, Sampler.untrained(run.recipe)

    def on_train_begin(self, logs: Any = None) -> None:
        self.first_step = self.last_step = int(self.model.optimizer.iterations.numpy())

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        step = self.first_step + batch + 1
        if not np.isfinite([float(loss) for loss in logs.values()]).all():
            raise FloatingPointError(
                f"The run in {self.run.path} diverged at step {step:,}: its losses are no longer "
                "numbers. Start a new one with another seed."
            )
        spacing = np.clip(self.steps // _GRIDS, *_STEPS_BETWEEN_GRIDS)
        if step // spacing > self.last_step // spacing and step < self.steps:
            model = self.model
            with backend.on_this_process():
                self.publish(model)
        self.last_step = step

    def publish(self, model: FairGAN) -> None:
        generator = self.sampler.generator
        generator.set_weights(model.averaged_generator.get_weights())
        # The average of many generators' batch statistics is not the averaged generator's own.
        for noise in np.random.default_rng(0).standard_normal(
            (30, 32, gans.LATENT_SIZE), np.float32
        ):
            generator(noise, training=True)
        self.sampler.step = int(model.optimizer.iterations.numpy())
        save_grid(self.sampler.sample(64), self.run.grid(self.sampler.step))
        self.sampler.save(self.run.generator)
