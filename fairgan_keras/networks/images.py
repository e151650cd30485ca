"""The convolutional networks of appendices C.2 and C.3. Pixels lie between 0 and 1."""

from functools import partial
from typing import Any

from keras import Input, Layer, Sequential
from keras.initializers import Constant, RandomUniform
from keras.layers import BatchNormalization, Conv2D, Dense, Flatten, MaxPooling2D, UpSampling2D

from fairgan_keras.networks.spectral_normalization import SpectralNormalization


def celeba_classifier() -> Sequential:
    """The network F for CelebA: the second table of C.2."""
    return Sequential(
        [
            Input((64, 64, 3), name="Input0"),
            *_normalized_conv(32, "Conv1"),
            *_normalized_conv(32, "Conv2"),
            MaxPooling2D(name="pool0"),
            *_normalized_conv(64, "Conv3"),
            *_normalized_conv(64, "Conv4"),
            *_normalized_conv(64, "Conv5"),
            MaxPooling2D(name="pool1"),
            *_normalized_conv(128, "Conv6"),
            *_normalized_conv(128, "Conv7"),
            *_normalized_conv(128, "Conv8"),
            MaxPooling2D(name="pool2"),
            *_normalized_conv(256, "Conv9"),
            *_normalized_conv(256, "Conv10"),
            *_normalized_conv(256, "Conv11"),
            MaxPooling2D(name="pool3"),
            Flatten(name="Flat0"),
            Dense(32, "relu", name="dense1"),
            Dense(1, "sigmoid", name="OutputF"),
        ]
    )


def fashion_autoencoder() -> Sequential:
    """The auto-encoder T: the first table of C.3."""
    # He's scale carries the fine detail through the six inner convolutions from the first step.
    inner = partial(_conv, kernel_initializer="he_uniform")
    return Sequential(
        [
            Input((28, 28, 3), name="Input0"),
            # Started small, these filters are learnt and not inherited. Large random ones each
            # respond to colour, in more ways than the critics can chase out.
            _conv(64, "Conv0", kernel_initializer=RandomUniform(-0.01, 0.01)),
            MaxPooling2D(name="pool0"),
            inner(128, "Conv1"),
            inner(256, "Conv2"),
            MaxPooling2D(name="pool2"),
            inner(256, "Conv3"),
            UpSampling2D(name="up0"),
            inner(128, "Conv4"),
            UpSampling2D(name="up1"),
            inner(128, "Conv5"),
            inner(128, "Conv6"),
            # Started at a dim grey, or the last ReLU can die in a whole colour channel.
            _conv(
                3,
                "OutputT",
                kernel_initializer=RandomUniform(-0.007, 0.007),
                bias_initializer=Constant(0.1),
            ),
        ]
    )


def image_critic() -> Sequential:
    """The critics A₀ and A₁ on the decoded images: the second table of C.3."""
    return Sequential(
        [
            Input((28, 28, 3), name="Input0"),
            SpectralNormalization(_conv(32, "Conv0")),
            MaxPooling2D(name="pool0"),
            SpectralNormalization(_conv(64, "Conv1")),
            SpectralNormalization(_conv(128, "Conv2")),
            MaxPooling2D(name="pool2"),
            Flatten(name="Flat0"),
            SpectralNormalization(Dense(32, "relu", name="dense2")),
            SpectralNormalization(Dense(1, "linear", name="OutputA")),
        ]
    )


def fashion_classifier() -> Sequential:
    """The classifier of section 5, before and behind the auto-encoder. The paper omits it."""
    return Sequential(
        [
            Input((28, 28, 3), name="Input0"),
            _conv(32, "Conv0"),
            MaxPooling2D(name="pool0"),
            _conv(64, "Conv1"),
            MaxPooling2D(name="pool1"),
            Flatten(name="Flat0"),
            Dense(64, "relu", name="dense1"),
            Dense(1, "sigmoid", name="OutputF"),
        ]
    )


def _conv(filters: int, name: str, **options: Any) -> Conv2D:
    return Conv2D(filters, 3, padding="same", activation="relu", name=name, **options)


def _normalized_conv(filters: int, name: str) -> list[Layer]:
    # The critic sees the moving statistics. At Keras' momentum of 0.99 they lag too far behind.
    return [_conv(filters, name), BatchNormalization(momentum=0.9, name=f"{name}_norm")]
