"""A trained network, reduced to what predicting needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from fairgan_keras.runtime import without_retracing_warnings

_ACTIVATIONS: dict[str, Any] = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0, out=x),
    "sigmoid": expit,
    "softmax": lambda x: softmax(x, axis=1),
}


@dataclass(frozen=True)
class DenseStack:
    """The built-in network for tables, as plain arrays, so that predicting needs no TensorFlow.

    In float64, so that a row's result does not depend on the rows that come with it.
    """

    kernels: list[NDArray[np.float64]]
    biases: list[NDArray[np.float64]]
    activations: list[str]

    @classmethod
    def of(cls, network: Any) -> "DenseStack":
        """From a Sequential of Dense layers, and of layers that scale and shift each feature."""
        stack = cls([], [], [])
        scale, shift = np.ones(1), np.zeros(1)
        for layer in network.layers:
            if hasattr(layer, "kernel"):
                kernel, bias = (weight.astype(np.float64) for weight in layer.get_weights())
                stack.kernels.append(scale[:, None] * kernel)
                stack.biases.append(bias + (shift[:, None] * kernel).sum(axis=0))
                stack.activations.append(layer.get_config()["activation"])
                scale, shift = np.ones(1), np.zeros(1)
            else:
                ends = np.repeat(np.array([[0], [1024]], np.float32), layer.input.shape[-1], axis=1)
                at_zero, far = np.asarray(layer(ends), np.float64)
                slope = (far - at_zero) / 1024
                scale, shift = scale * slope, shift * slope + at_zero
        stack.kernels[-1] *= scale
        stack.biases[-1] = stack.biases[-1] * scale + shift
        return stack

    def __call__(self, inputs: NDArray[Any]) -> NDArray[np.float64]:
        parts = []
        # Pieces that fit the processor's cache.
        for start in range(0, len(inputs), 1024):
            values = inputs[start : start + 1024].astype(np.float64)
            for kernel, bias, name in zip(self.kernels, self.biases, self.activations, strict=True):
                values = _ACTIVATIONS[name](values @ kernel + bias)
            parts.append(values)
        return np.concatenate(parts)


@dataclass(frozen=True)
class KerasPredictor:
    """Any other network."""

    network: Any

    def __call__(self, inputs: NDArray[Any]) -> NDArray[np.float64]:
        size = 64 if inputs.ndim > 2 else 4096
        batches = (
            np.asarray(inputs[at : at + size], "float32") for at in range(0, len(inputs), size)
        )
        with without_retracing_warnings():
            outputs = [self.network.predict_on_batch(batch) for batch in batches]
        return np.concatenate(outputs, dtype=np.float64)


Predictor = DenseStack | KerasPredictor
