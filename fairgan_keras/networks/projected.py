"""Our GAN: a generator without a checkerboard, and discriminators on frozen features.

The discriminators follow Projected GAN (Sauer et al., 2021). Neither network is in the lecture.
"""

from collections.abc import Sequence
from typing import Any

import keras
from keras import Input, Layer, Model, Sequential, ops
from keras.layers import Concatenate, Conv2D, Flatten, LeakyReLU

from fairgan_keras.networks.gans import halving_layers, normal, small_channels, small_generator
from fairgan_keras.networks.spectral_normalization import SpectralNormalization

_HEAD_CHANNELS = ((64, 128), (128,))
_DETAIL_GAIN = 6


def smooth_generator(side: int = 64, width: int = 48) -> Sequential:
    """The small generator, but for its last transposed convolution."""
    plain = small_generator(side, width)
    last = Conv2D(3 + 4, 3, padding="same", kernel_initializer=normal())
    return Sequential(
        [Input(plain.input_shape[1:], name="z"), *plain.layers[:-2], last, ColourAndBrightness()]
    )


@keras.saving.register_keras_serializable("fairgan_keras")
class ColourAndBrightness(Layer):
    """Doubles the side as JPEG's decoder does: colour is interpolated, and only brightness is fine.

    It takes a colour and four pixels' own brightness at each place. A transposed convolution here
    would leave a checkerboard in the colours, which discriminators hardly see.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})

    def call(self, x: Any) -> Any:
        half = x.shape[1]
        colour = ops.image.resize(x[..., :3], (2 * half, 2 * half))
        fine = ops.reshape(x[..., 3:] / 4, (-1, half, half, 2, 2))
        fine = ops.reshape(ops.transpose(fine, (0, 1, 3, 2, 4)), (-1, 2 * half, 2 * half, 1))
        return ops.tanh(colour + fine)


@keras.saving.register_keras_serializable("fairgan_keras")
class WithFineDetail(Layer):
    """Adds the brightness that a blur would remove, magnified, to show a faint checkerboard.

    Magnifying the colours' detail too, with a generator of weaker colours, gave less varied faces.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})

    def call(self, images: Any) -> Any:
        brightness = ops.mean(images, axis=-1, keepdims=True)
        x = ops.pad(brightness, [(0, 0), (1, 1), (1, 1), (0, 0)], "reflect")
        x = (x[:, :-2] + 2 * x[:, 1:-1] + x[:, 2:]) / 4
        blurred = (x[:, :, :-2] + 2 * x[:, :, 1:-1] + x[:, :, 2:]) / 4
        return ops.concatenate([images, _DETAIL_GAIN * (brightness - blurred)], axis=-1)


def projected_discriminators(shapes: Sequence[tuple[Any, ...]]) -> tuple[Model, Model]:
    """D and D_ref, for inputs of these shapes: the pixels, and then each frozen stage's output.

    Each input has a head of its own, which ends in a few logits.
    """

    def discriminator() -> Model:
        on_pixels = [WithFineDetail(), *halving_layers(small_channels(shapes[0][1], 16))]
        level = Conv2D(128, 3, padding="same", kernel_initializer=normal())
        on_stages = map(halving_layers, _HEAD_CHANNELS)
        heads = [on_pixels, *on_stages, [SpectralNormalization(level), LeakyReLU(0.2)]]
        inputs, logits = [Input(shape[1:]) for shape in shapes], []
        for x, head in zip(inputs, heads, strict=True):
            for layer in head:
                x = layer(x)
            last = Conv2D(1, x.shape[1] - 1, kernel_initializer=normal())
            logits.append(Flatten(dtype="float32")(SpectralNormalization(last)(x)))
        return Model(inputs, Concatenate(dtype="float32")(logits))

    return discriminator(), discriminator()
