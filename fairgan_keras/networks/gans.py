"""Generators and discriminators for square colour images whose pixels lie between −1 and 1.

The residual pair is that of the lecture's authors: BigGAN without attention or classes. The small
pair has one strided convolution for each doubling of the side, and suits a CPU.
"""

import math
from collections.abc import Sequence
from typing import Any

import keras
from keras import Input, Layer, Model, Sequential, ops
from keras.layers import (
    Activation,
    AveragePooling2D,
    BatchNormalization,
    Conv2D,
    Conv2DTranspose,
    Dense,
    Flatten,
    LeakyReLU,
    ReLU,
    Reshape,
    UpSampling2D,
)

from fairgan_keras.networks.spectral_normalization import SpectralNormalization

LATENT_SIZE = 128


def residual_generator(side: int = 64, width: int = 64) -> Model:
    """The authors' G. At the defaults its blocks give 1024, 512, 256 and 128 channels."""
    noise = Input((LATENT_SIZE,), name="z")
    x = SpectralNormalization(Dense(4 * 4 * 16 * width, kernel_initializer=normal()))(noise)
    x = Reshape((4, 4, 16 * width))(x)
    for block in range(_doublings(side)):
        channels = max(16 * width >> block, width)
        skip = UpSampling2D()(_spectral_conv(channels, 1)(x))
        x = _spectral_conv(channels, 3)(UpSampling2D()(ReLU()(_batch_norm()(x))))
        x = _spectral_conv(channels, 3)(ReLU()(_batch_norm()(x))) + skip
    x = _spectral_conv(3, 3)(ReLU()(_batch_norm()(x)))
    return Model(noise, Activation("tanh", dtype="float32")(x))


def residual_discriminator(side: int = 64, width: int = 64) -> Model:
    """The authors' D and D_ref. At the defaults its blocks give 64 to 1024 channels."""
    x = images = Input((side, side, 3), name="x")
    for block in range(_doublings(side) + 1):
        channels = min(width << block, 16 * width)
        skip = _spectral_conv(channels, 1)(x)
        x = _spectral_conv(channels, 3)(ReLU()(x) if block else x)
        x = _spectral_conv(channels, 3)(ReLU()(x)) + skip
        if block < _doublings(side):
            x = AveragePooling2D(2)(x)
    return Model(images, _logit()(ops.sum(ReLU()(x), axis=(1, 2))))


def small_generator(side: int = 64, width: int = 16) -> Sequential:
    first, *others = reversed(small_channels(side, width))
    layers = [
        Input((LATENT_SIZE,), name="z"),
        Dense(4 * 4 * first, use_bias=False, kernel_initializer=normal()),
        Reshape((4, 4, first)),
        _batch_norm(),
        ReLU(),
    ]
    for channels in others:
        layers += [_strided(Conv2DTranspose, channels, use_bias=False), _batch_norm(), ReLU()]
    return Sequential([*layers, _strided(Conv2DTranspose, 3), Activation("tanh", dtype="float32")])


def small_discriminator(side: int = 64, width: int = 16) -> Sequential:
    layers = halving_layers(small_channels(side, width))
    return Sequential([Input((side, side, 3), name="x"), *layers, Flatten(), _logit()])


def halving_layers(channels: Sequence[int]) -> list[Layer]:
    pairs = ((SpectralNormalization(_strided(Conv2D, each)), LeakyReLU(0.2)) for each in channels)
    return [layer for pair in pairs for layer in pair]


def _doublings(side: int) -> int:
    if side < 8 or side & (side - 1):
        raise ValueError(f"The images' side must be a power of two, from 8 up; got {side}.")
    return int(math.log2(side // 4))


def small_channels(side: int, width: int) -> list[int]:
    """From the finest scale to 4×4, where there are always 8 × `width`."""
    return [max(8 * width >> level, 8) for level in reversed(range(_doublings(side)))]


def normal() -> keras.Initializer:
    return keras.initializers.RandomNormal(stddev=0.02)


def _strided(kind: type[Layer], channels: int, **options: Any) -> Layer:
    return kind(channels, 4, 2, "same", kernel_initializer=normal(), **options)


def _spectral_conv(channels: int, size: int) -> Layer:
    conv = Conv2D(channels, size, padding="same", kernel_initializer=normal())
    return SpectralNormalization(conv)


def _logit() -> Layer:
    return SpectralNormalization(Dense(1, kernel_initializer=normal(), dtype="float32"))


def _batch_norm() -> Layer:
    # Statistics of the whole batch, however many devices share it. JAX needs no telling.
    synchronized = keras.backend.backend() == "tensorflow"
    return BatchNormalization(momentum=0.9, epsilon=1e-5, synchronized=synchronized)
