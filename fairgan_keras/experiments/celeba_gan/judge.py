"""The classifier behind FD, which alone learns from the groups' labels."""

from typing import Any

import keras
import numpy as np
from keras import Input, Sequential, ops
from keras.layers import AveragePooling2D, BatchNormalization, Conv2D, Dense, Flatten, ReLU
from numpy.typing import NDArray

from fairgan_keras.images.sets import Images, in_chunks, to_pixels
from fairgan_keras.networks.backbones import predict
from fairgan_keras.training import backend
from fairgan_keras.training.augmentation import JITTER_NUMBERS, augment
from fairgan_keras.training.building import building

_WIDTH, _BATCH_SIZE, _SEED = 20, 64, 12345


def judge_network(side: int, groups: int) -> Sequential:
    """From images between −1 and 1 to a logit for each group."""
    layers = [Input((side, side, 3))]
    for channels, strides in ((1, 2), (2, 1), (2, 2), (4, 1), (4, 2)):
        layers += [
            Conv2D(channels * _WIDTH, 3, strides, "same", use_bias=False),
            BatchNormalization(momentum=0.9),
            ReLU(),
        ]
    return Sequential([*layers, Flatten(), Dense(groups, kernel_initializer="zeros")])


def train_judge(labelled: list[Images], steps: int) -> Sequential:
    """`labelled` holds a set for each group. The groups count equally."""
    with building(_SEED):
        judge = judge_network(labelled[0].shape[1], len(labelled))
        images, jitter = Input(labelled[0].shape[1:]), Input((JITTER_NUMBERS + 2,))
        trainer = keras.Model([images, jitter], judge(_Roughening()(images, jitter)))
    rate = keras.optimizers.schedules.CosineDecay(0.0, steps, warmup_target=3e-3, warmup_steps=20)
    trainer.compile(
        keras.optimizers.AdamW(rate, weight_decay=0.05),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
    )
    count = _BATCH_SIZE // len(labelled)
    groups = np.repeat(np.arange(len(labelled), dtype="int32"), count)

    def draw(step: int) -> Any:
        random = np.random.default_rng([_SEED, step])
        drawn = [each[random.integers(len(each), size=count)] for each in labelled]
        numbers = random.random((len(groups), JITTER_NUMBERS + 2), "float32")
        return (to_pixels(np.concatenate(drawn)), numbers), groups

    trainer.fit(backend.host_stream(draw, steps, trainer.optimizer), shuffle=False, verbose=0)
    return judge


def classify(judge: Sequential, images: Images) -> NDArray[np.intp]:
    return _outputs(judge, images).argmax(axis=1)


def features(judge: Sequential, images: Images) -> NDArray[np.float32]:
    """Its last convolution on a 4×4 grid: features that owe nothing to ImageNet."""
    body = judge.layers[:-2]
    pooling = AveragePooling2D(max(judge.input_shape[1] // 32, 1))
    return _outputs(Sequential([Input(judge.input_shape[1:]), *body, pooling, Flatten()]), images)


def _outputs(network: keras.Model, images: Images) -> NDArray[np.float32]:
    return np.concatenate([predict(network, to_pixels(x)) for x in in_chunks(images, 250)])


class _Roughening(keras.Layer):
    """Mirror, blur, tint and shift, so that what is learnt holds on a GAN's rougher images too."""

    def call(self, images: Any, jitter: Any) -> Any:
        mirrored, blur = jitter[:, -1, None, None, None] < 0.5, jitter[:, -2, None, None, None]
        images = ops.where(mirrored, ops.flip(images, axis=2), images)
        images += blur * (ops.average_pool(images, 3, 1, "same") - images)
        # Half of augment's range: a shift of an eighth slows learning on aligned images.
        return augment(images, 0.25 + jitter / 2)
