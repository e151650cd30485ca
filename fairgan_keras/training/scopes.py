"""Keras' global settings, borrowed for the making of a network and then put back."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import keras


@contextmanager
def building(seed: int, precision: str = "float32") -> Iterator[None]:
    """Layers made inside start from weights that `seed` fixes, and compute in `precision`."""
    state, policy = random.getstate(), keras.config.dtype_policy()
    # An initialiser without a seed of its own takes one from Python's generator.
    random.seed(seed)
    keras.config.set_dtype_policy(precision)
    try:
        yield
    finally:
        random.setstate(state)
        keras.config.set_dtype_policy(policy)
