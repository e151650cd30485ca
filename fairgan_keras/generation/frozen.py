"""What a run takes from a frozen ResNet-18: the discriminators' view, and images' descriptions."""

from collections.abc import Callable

import keras
import numpy as np
import safetensors.numpy
from keras.layers import AveragePooling2D, Flatten, Rescaling, concatenate
from numpy.typing import NDArray

from fairgan_keras.data.pretrained import RESNET, find_weights
from fairgan_keras.images.sets import Images, some_of, to_pixels
from fairgan_keras.networks.backbones import predict, resnet_stages
from fairgan_keras.training import backend


def discriminators_view(images: Images) -> keras.Model:
    """From pixels to the pixels and each stage's output, standardised for these images."""
    with backend.on_this_process():
        sample = _stages(images.shape[1]).predict_on_batch(to_pixels(some_of(images, 256)[:]))
    stages, pixels = _stages(images.shape[1]), keras.Input(images.shape[1:])
    outputs = [keras.layers.Identity(dtype="float32")(pixels)]
    for output, values in zip(stages(pixels), sample, strict=True):
        values = np.asarray(values, np.float32).reshape(-1, values.shape[-1])
        # A channel that these images hardly stir must not be blown up.
        gain = 1 / (values.std(axis=0) + 0.1 * values.std(axis=0).mean() + 1e-6)
        outputs.append(Rescaling(gain.tolist(), (-gain * values.mean(axis=0)).tolist())(output))
    return keras.Model(pixels, outputs, trainable=False)


def describer(side: int, pretrained: bool) -> Callable[[NDArray[np.uint8]], NDArray[np.float32]]:
    """Features for a linear classifier: the stages on a 4×4 grid, or else a thumbnail's pixels."""
    pixels = keras.Input((side, side, 3))
    maps, grid = (_stages(side)(pixels), 4) if pretrained else ([Rescaling(1, 1)(pixels)], 16)
    pooled = [Flatten()(AveragePooling2D(max(x.shape[1] // grid, 1))(x)) for x in maps]
    network = keras.Model(pixels, concatenate(pooled, dtype="float32"))
    # The root evens out the long tails that a ReLU leaves.
    return lambda images: np.sqrt(predict(network, to_pixels(images)))


def _stages(side: int) -> keras.Model:
    return resnet_stages(safetensors.numpy.load_file(find_weights(RESNET)), side)
