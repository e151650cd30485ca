"""The estimators' own networks. They are in neither paper."""

from itertools import chain, repeat
from typing import Any

import numpy as np
from keras import Input, Layer, Model, Sequential, activations, initializers, ops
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


class Members(Model):
    """Several networks of one hidden layer each, held as one wide layer.

    It takes an encoded table, or that with each row's offset to the log-odds, and gives outputs
    of shape (rows, members + 1, outputs): each member's, and that of their mean log-odds. With
    offsets it starts by changing nothing.
    """

    def __init__(
        self,
        encoded: NDArray[np.uint8],
        shape: tuple[int, int, int],
        activation: str,
        decay: float,
        offsets: bool = False,
    ) -> None:
        super().__init__()
        members, units, outputs = self.shape = shape
        self.activation, self.centring = activation, centring(encoded)
        # The loss is the members' mean.
        decayed = L2(decay / members)
        self.hidden = Dense(members * units, "relu", kernel_regularizer=decayed)
        self.hidden.build((None, encoded.shape[1]))
        start = initializers.RandomUniform(*np.array([-1, 1]) * (6 / (units + outputs)) ** 0.5)
        self.kernel = self.add_weight(
            (members * units, outputs), "zeros" if offsets else start, regularizer=decayed
        )
        self.bias = self.add_weight((members, outputs), "zeros")
        self.built = True

    def call(self, inputs: Any) -> Any:
        encoded, *offsets = inputs if isinstance(inputs, tuple) else (inputs,)
        members, units, outputs = self.shape
        owners = np.repeat(np.eye(members, dtype="float32"), units, axis=0)[..., None]
        blocks = ops.reshape(self.kernel.value[:, None] * owners, (members * units, -1))
        logits = ops.matmul(self.hidden(self.centring(encoded)), blocks)
        logits = ops.reshape(logits, (-1, members, outputs)) + self.bias
        logits = ops.concatenate([logits, ops.mean(logits, axis=1, keepdims=True)], axis=1)
        logits += offsets[0][:, None, None] if offsets else 0
        return activations.get(self.activation)(logits)

    def arrays(self) -> list[NDArray[np.float64]]:
        """Both layers' kernels and biases, the first as it applies to the table's bytes."""
        kernel, bias = (weight.astype(np.float64) for weight in self.hidden.get_weights())
        scale, offset = np.array(self.centring.scale), np.array(self.centring.offset)
        last = [np.asarray(weight.numpy(), np.float64) for weight in (self.kernel, self.bias)]
        return [scale[:, None] * kernel, bias + offset @ kernel, *last]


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
