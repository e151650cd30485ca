"""A trained network, reduced to what predicting needs."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.special import expit, log_softmax, softmax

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
    def of(cls, network: Any) -> DenseStack:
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

    @classmethod
    def of_nothing(cls, width: int) -> DenseStack:
        """A correction that leaves every offset as it is."""
        kernels = [np.zeros((width, 1)), np.zeros((1, 1))]
        return cls(kernels, [np.zeros(1), np.zeros(1)], ["relu", "sigmoid"])

    def __call__(self, inputs: NDArray[Any], offsets: Any = None) -> NDArray[np.float64]:
        """`offsets` are added to each row's outputs before the last activation."""
        parts = []
        # Pieces that fit the processor's cache.
        for start in range(0, len(inputs), 1024):
            values = inputs[start : start + 1024].astype(np.float64)
            for layer, name in enumerate(self.activations):
                values = values @ self.kernels[layer] + self.biases[layer]
                if offsets is not None and layer == len(self.activations) - 1:
                    values += offsets[start : start + 1024, None]
                values = _ACTIVATIONS[name](values)
            parts.append(values)
        return np.concatenate(parts)


@dataclass(frozen=True)
class Committee:
    """The weights of cross-fitted members, whose hidden units lie side by side."""

    activation: str
    hidden_kernel: NDArray[np.float64]
    hidden_bias: NDArray[np.float64]
    kernel: NDArray[np.float64]
    # One row for each member.
    biases: NDArray[np.float64]

    def averaged(self) -> DenseStack:
        """The mean of the members' log-odds, which is again a network of one hidden layer."""
        kernels = [self.hidden_kernel, self.kernel / len(self.biases)]
        biases = [self.hidden_bias, self.biases.mean(axis=0)]
        return DenseStack(kernels, biases, ["relu", self.activation])

    def out_of_fold(
        self, inputs: NDArray[Any], folds: NDArray[np.intp], kinds: NDArray[np.intp], offsets: Any
    ) -> NDArray[np.float64]:
        """Each row's outputs from the member that did not learn from it, as the average's would be.

        Averaging changes how outputs are spread. So among the rows of one kind, each output moves
        by as much as the average's and the members' differ at its rank (after Burman, 1989).
        """
        members = self._log_odds(inputs) + (0 if offsets is None else offsets[:, None, None])
        average = members.mean(axis=1)
        if self.activation == "softmax":
            members, average = log_softmax(members, axis=-1), log_softmax(average, axis=-1)
        unseen = members[np.arange(len(folds)), folds]
        for rows in np.split(np.argsort(kinds, kind="stable"), np.bincount(kinds).cumsum()[:-1]):
            pooled = np.sort(members[rows].reshape(-1, unseen.shape[1]), axis=0)
            moves = np.sort(average[rows], axis=0) - pooled.reshape(members[rows].shape).mean(
                axis=1
            )
            places = rows[np.argsort(unseen[rows], axis=0)]
            unseen[places, np.arange(unseen.shape[1])] += moves
        return _ACTIVATIONS[self.activation](unseen)

    def _log_odds(self, inputs: NDArray[Any]) -> NDArray[np.float64]:
        """Of shape (rows, members, outputs)."""
        kernel, bias = self.hidden_kernel.astype("f"), self.hidden_bias.astype("f")
        blocks = block_diag(*np.split(self.kernel, len(self.biases))).astype("f")
        pieces = np.array_split(inputs, 1 + len(inputs) // 512)
        sums = [np.maximum(piece.astype("f") @ kernel + bias, 0) @ blocks for piece in pieces]
        return np.concatenate(sums).reshape(-1, *self.biases.shape) + self.biases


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
            # oneDNN convolves a lone image far more slowly than two.
            outputs = [
                self.network.predict_on_batch(np.repeat(batch, 1 + (len(batch) == 1), axis=0))
                for batch in batches
            ]
        return np.concatenate(outputs, dtype=np.float64)[: len(inputs)]


Predictor = DenseStack | KerasPredictor


class Trained(NamedTuple):
    """`unseen` holds the steering rows' outputs, from networks that did not learn from them."""

    predictor: Predictor
    unseen: NDArray[np.float64] | None = None
