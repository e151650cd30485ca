"""Training a classifier to tell two sets of images apart."""

from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from fairgan_keras.images.sets import Images, in_chunks, to_pixels
from fairgan_keras.networks.sorters import image_sorter
from fairgan_keras.training import backend
from fairgan_keras.training.augmentation import JITTER_NUMBERS, augment
from fairgan_keras.training.building import building

_IMAGES_PER_SET = 32


def train_sorter(
    first: Images, second: Images, steps: int, seed: int, **design: Any
) -> keras.Model:
    """Its output is the logit of `second`, with the two sets counting equally."""
    with building(seed):
        sorter = image_sorter(first.shape[1], **design)
        images, jitter = keras.Input(first.shape[1:]), keras.Input((JITTER_NUMBERS + 2,))
        shrink, *rest = sorter.layers
        logit = keras.Sequential(rest)(_Roughening()(shrink(images), jitter))
        trainer = keras.Model([images, jitter], logit)
    rate = keras.optimizers.schedules.CosineDecay(0.0, steps, warmup_target=3e-3, warmup_steps=20)
    trainer.compile(
        keras.optimizers.AdamW(rate, weight_decay=0.05),
        keras.losses.BinaryCrossentropy(from_logits=True),
    )

    def draw(step: int) -> Any:
        random = np.random.default_rng([seed, step])
        labels = np.repeat(np.arange(2, dtype="float32"), _IMAGES_PER_SET)
        both = [each[random.integers(len(each), size=_IMAGES_PER_SET)] for each in (first, second)]
        numbers = random.random((len(labels), JITTER_NUMBERS + 2), "float32")
        return (to_pixels(np.concatenate(both)), numbers), labels

    trainer.fit(backend.host_stream(draw, steps, trainer.optimizer), shuffle=False, verbose=0)
    return sorter


def logits(sorter: keras.Model, images: Images) -> NDArray[np.float32]:
    chunks = in_chunks(images, 125)
    return np.concatenate([sorter.predict_on_batch(to_pixels(chunk))[:, 0] for chunk in chunks])


class _Roughening(keras.Layer):
    """Mirror, blur, tint and shift, so that what is learnt holds on a GAN's rougher images too."""

    def call(self, images: Any, jitter: Any) -> Any:
        mirrored, blur = jitter[:, -1, None, None, None] < 0.5, jitter[:, -2, None, None, None]
        images = ops.where(mirrored, ops.flip(images, axis=2), images)
        images += blur * (ops.average_pool(images, 3, 1, "same") - images)
        # Half of augment's range: a shift of an eighth slows learning on aligned images.
        return augment(images, 0.25 + jitter / 2)
