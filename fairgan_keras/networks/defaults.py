"""The estimators' own networks. They are in neither paper."""

from itertools import chain, repeat
from typing import Any

import numpy as np
from keras import Input, Layer, Sequential
from keras.layers import (
    BatchNormalization,
    Conv2D,
    Dense,
    Dropout,
    Flatten,
    RandomTranslation,
    ReLU,
    Rescaling,
    Reshape,
)
from keras.regularizers import L2
from numpy.typing import NDArray

# Channels, kernel size and strides.
_FIRST_CONVOLUTIONS = ((24, 4, 2), (48, 3, 2), (48, 3, 1))


def centring(encoded: NDArray[np.uint8]) -> Layer:
    """From an encoded table's bytes to numbers of mean zero, scaled half-way to equal spreads.

    Unscaled, weight decay would mute a rare category. Fully scaled, it would be overfitted.
    """
    sample = encoded[:: 1 + len(encoded) // 20_000] / np.float32(255)
    gain = np.sqrt(0.5 / np.maximum(sample.std(axis=0), 0.03))
    return Rescaling((gain / 255).tolist(), (-gain * sample.mean(axis=0)).tolist())


def table_body(encoded: NDArray[np.uint8], units: int, decay: float) -> Sequential:
    hidden = Dense(units, "relu", kernel_regularizer=L2(decay))
    return Sequential([Input(encoded.shape[1:]), centring(encoded), hidden])


def image_body(images: NDArray[Any], decay: float) -> Sequential:
    """Strided convolutions down to 4×4 or less."""
    sample = np.asarray(images[:: 1 + len(images) // 200], np.float64)
    spread = sample.std() or 1.0
    layers = [Input(images.shape[1:]), Rescaling(1 / spread, -sample.mean() / spread)]
    layers += [Reshape((*images.shape[1:], 1))] * (images.ndim == 3)
    # Shifted a little in training. Not mirrored, which would change the meaning of some images.
    layers += [RandomTranslation(1 / 16, 1 / 16, interpolation="nearest")]
    side = max(images.shape[1:3])
    for channels, size, strides in chain(_FIRST_CONVOLUTIONS, repeat((96, 3, 2))):
        if side <= 4:
            break
        conv = Conv2D(channels, size, strides, "same", use_bias=False, kernel_regularizer=L2(decay))
        layers += [conv, BatchNormalization(momentum=0.9), ReLU()]
        side = -(-side // strides)
    hidden = Dense(64, "relu", kernel_regularizer=L2(decay))
    return Sequential([*layers, Flatten(), Dropout(0.3), hidden])
