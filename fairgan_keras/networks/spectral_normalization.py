"""Spectral normalisation as Miyato et al. (2018) define it."""

from typing import Any

import keras
from keras import ops


@keras.saving.register_keras_serializable("fairgan_keras")
class SpectralNormalization(keras.layers.Wrapper):
    """Run a Dense or convolutional layer with its kernel W replaced by W / σ(W).

    Keras' layer of this name overwrites the stored kernel instead: no gradient flows through
    σ, and on JAX the write is lost. Each call with `training=True` makes one power iteration.
    The wrapper takes the name of the layer inside, so that it matches the paper's tables.
    """

    def __init__(self, layer: keras.Layer, **kwargs: Any) -> None:
        kwargs.setdefault("name", layer.name)
        # σ is worked out in full precision. The layer inside casts to its own.
        super().__init__(layer, autocast=False, **kwargs)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        super().build(input_shape)
        self.singular_vector = self.add_weight(
            shape=(self.layer.kernel.shape[-1],),
            initializer="random_normal",
            trainable=False,
            name="singular_vector",
        )

    def call(self, inputs: Any, training: bool = False) -> Any:
        kernel = self.layer.kernel
        matrix = ops.reshape(kernel, (-1, kernel.shape[-1]))
        constant = ops.stop_gradient(matrix)
        previous = self.singular_vector.value
        left = _unit(ops.sum(constant * previous, axis=1))
        image = ops.sum(matrix * left[:, None], axis=0)
        right = _unit(ops.stop_gradient(image))
        sigma = ops.sum(image * right)
        # A zero kernel has no direction: leave it undivided, and keep the vector for later.
        alive = sigma > 1e-12
        if training:
            self.singular_vector.assign(ops.where(alive, right, previous))
        normalized = kernel / ops.where(alive, sigma, 1.0)

        weights = [(v, normalized if v is kernel else v.value) for v in self.layer.variables]
        with keras.StatelessScope(weights):
            return self.layer(inputs)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> Any:
        return self.layer.compute_output_shape(input_shape)


def _unit(vector: Any) -> Any:
    return vector * ops.rsqrt(ops.sum(ops.square(vector)) + 1e-30)
