"""Copies of a design, without its state."""

from typing import Any

from keras.saving import deserialize_keras_object, serialize_keras_object


def fresh_copy(original: Any) -> Any:
    """A network, divergence or optimiser of the same design, newly initialised."""
    return deserialize_keras_object(serialize_keras_object(original))
