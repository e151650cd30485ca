"""The draws that one step of the fair GAN needs, packed as one Keras batch.

All that is random in a step is here, and follows from the seed and the step's number. So a
resumed run, or one on several devices, makes the same steps as a plain one.

biased     (slices, updates, m, side, side, 3)   bytes, for each of D's updates
reference  (slices, m_ref, side, side, 3)        bytes, for D_ref
noise      (slices, updates + 1, m, latent)      z for each of D's updates, then for G's
jitter     (slices, 3, m, 5)                     uniform numbers that steer the augmentation

Devices split a batch along its first axis, which must be equally long in every part. Hence the
slices: each batch of m rows is cut into that many.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import ArrayLike

from fairgan_keras import validation
from fairgan_keras.networks.gans import LATENT_SIZE
from fairgan_keras.training.augmentation import JITTER_NUMBERS


@dataclass(frozen=True)
class GanBatches:
    """`draw(t)` is the batch of a model that has made t steps. An epoch has `steps` of them.

    `draw(t, share=(i, n))` is the i-th of its n equal parts, for which no other image is read.
    """

    draw: Callable[..., dict[str, Any]]
    steps: int


def gan_batches(
    biased: Any,
    reference: Any,
    *,
    steps: int,
    batch_size: int = 32,
    reference_batch_size: int | None = None,
    discriminator_steps: int = 1,
    latent_size: int = LATENT_SIZE,
    sample_weight: ArrayLike | None = None,
    seed: int = 0,
) -> GanBatches:
    """Return data for `FairGAN.fit`. Every step, in every epoch, draws afresh with replacement.

    Args:
        biased: Images as bytes, of shape (images, side, side, channels). A memory-mapped array
            is read a batch at a time, and a backend tensor stays on its device.
        reference: The small balanced set, likewise.
        steps: Steps in an epoch.
        batch_size: Real and generated images in each update of D, and in G's.
        reference_batch_size: The same for D_ref. At most `batch_size`, which is the default.
        discriminator_steps: D's updates for each of G's.
        latent_size: The length of the generator's input.
        sample_weight: How often to draw each biased image, relative to the others.
        seed: Fixes all the draws.
    """
    reference_batch_size = batch_size if reference_batch_size is None else reference_batch_size
    if min(steps, discriminator_steps, reference_batch_size) < 1:
        raise ValueError("steps, discriminator_steps and the batch sizes must be positive.")
    if reference_batch_size > batch_size:
        raise ValueError(f"reference_batch_size must be at most batch_size, {batch_size}.")
    for name, images in (("biased", biased), ("reference", reference)):
        if not len(images) or keras.backend.standardize_dtype(images.dtype) != "uint8":
            raise ValueError(f"{name} must hold at least one image, as bytes (uint8).")
    if tuple(biased.shape[1:]) != tuple(reference.shape[1:]):
        raise ValueError(
            f"The two sets' images differ in shape: {biased.shape[1:]} and {reference.shape[1:]}."
        )
    cumulative = validation.check_weights(sample_weight, len(biased)).cumsum()
    slices = math.gcd(batch_size, reference_batch_size)
    m, m_ref = batch_size // slices, reference_batch_size // slices

    def draw(step: int, share: tuple[int, int] = (0, 1)) -> dict[str, Any]:
        place, parts = share
        if slices % parts:
            raise ValueError(f"Both batch sizes must be multiples of the {parts} processes.")
        own = slice(place * slices // parts, (place + 1) * slices // parts)
        random = np.random.default_rng([seed, step])
        positions = random.random((slices, discriminator_steps, m))[own] * cumulative[-1]
        rows = random.integers(len(reference), size=(slices, m_ref))[own]
        noise_shape = (slices, discriminator_steps + 1, m, latent_size)
        return {
            "biased": _take(biased, np.searchsorted(cumulative, positions, side="right")),
            "reference": _take(reference, rows),
            "noise": random.standard_normal(noise_shape, "float32")[own],
            "jitter": random.random((slices, 3, m, JITTER_NUMBERS), "float32")[own],
        }

    return GanBatches(draw, steps)


def _take(images: Any, rows: Any) -> Any:
    return ops.take(images, rows, axis=0) if ops.is_tensor(images) else np.asarray(images[rows])
