"""The estimators' own networks for tables. They are in neither paper."""

from typing import Any

import numpy as np
from keras import Input, Layer, Model, Sequential, activations, initializers, ops
from keras.layers import Dense, Rescaling
from keras.regularizers import L2
from numpy.typing import NDArray

from fairgan_keras.networks.settings import Settings


def centring(encoded: NDArray[np.uint8]) -> Layer:
    """From an encoded table's bytes to numbers of mean zero, scaled half-way to equal spreads.

    Unscaled, weight decay would mute a rare category. Fully scaled, it would be overfitted.
    """
    scale, offset = _centring(encoded)
    return Rescaling(scale.tolist(), offset.tolist())


def _centring(encoded: NDArray[np.uint8]) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    sample = encoded[:: 1 + len(encoded) // 20_000] / np.float32(255)
    gain = np.sqrt(0.5 / np.maximum(sample.std(axis=0), 0.03))
    return gain / 255, -gain * sample.mean(axis=0)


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
        super().__init__(name="members")
        members, units, outputs = self.shape = shape
        self.activation, (scale, offset) = activation, _centring(encoded)
        self.centring = Settings("centring", scale=scale[:, None], offset=offset[None])
        # The loss is the members' mean.
        decayed = L2(decay / members)
        size = encoded.shape[1], members * units
        self.hidden_kernel = self.add_weight(
            size, "glorot_uniform", regularizer=decayed, name="hidden_kernel"
        )
        self.hidden_bias = self.add_weight(size[1:], "zeros", name="hidden_bias")
        reach = 0 if offsets else (6 / (units + outputs)) ** 0.5
        start = initializers.RandomUniform(-reach, reach)
        self.kernel = self.add_weight(
            (members * units, outputs), start, regularizer=decayed, name="kernel"
        )
        self.bias = self.add_weight((members * outputs,), "zeros", name="bias")
        self.built = True

    def call(self, inputs: Any) -> Any:
        encoded, *offsets = inputs if isinstance(inputs, tuple) else (inputs,)
        members, units, outputs = self.shape
        # The kernel is centred in the bytes' place, as it is smaller than a batch.
        kernel = self.hidden_kernel.value
        bias = self.hidden_bias.value + ops.matmul(self.centring["offset"], kernel)[0]
        hidden = ops.matmul(ops.cast(encoded, "float32"), kernel * self.centring["scale"])
        owners = np.repeat(np.eye(members, dtype="float32"), units, axis=0)[..., None]
        blocks = ops.reshape(self.kernel.value[:, None] * owners, (members * units, -1))
        logits = ops.matmul(ops.relu(ops.add(hidden, bias)), blocks) + self.bias.value
        and_mean = np.kron(np.c_[np.eye(members), np.ones(members) / members], np.eye(outputs))
        logits = ops.reshape(ops.matmul(logits, and_mean.astype("f")), (-1, members + 1, outputs))
        return activations.get(self.activation)(
            logits + offsets[0][:, None, None] if offsets else logits
        )

    def compute_output_shape(self, input_shape: Any) -> tuple[Any, ...]:
        # Keras would otherwise trace `call` to find it.
        return None, self.shape[0] + 1, self.shape[2]

    def arrays(self) -> list[NDArray[np.float64]]:
        """Both layers' kernels and biases, the first as it applies to the table's bytes."""
        kernel, bias, last, biases = (x.numpy().astype(np.float64) for x in self.trainable_weights)
        scale, offset = (np.asarray(self.centring[name]) for name in ("scale", "offset"))
        return [scale * kernel, bias + offset[0] @ kernel, last, biases.reshape(self.shape[0], -1)]
