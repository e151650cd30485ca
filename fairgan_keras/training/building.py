"""Making networks and optimisers: under a seed, as a copy of a design, and with a falling rate."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
from keras.saving import deserialize_keras_object, serialize_keras_object

_WARM_UP_STEPS = 50
# Python's generator serves the whole process, so one thread builds at a time.
_BUILDING = threading.RLock()


@contextmanager
def building(seed: int, precision: str = "float32") -> Iterator[None]:
    """Layers made inside start from weights that `seed` fixes, and compute in `precision`."""
    with _BUILDING:
        state, policy = random.getstate(), keras.config.dtype_policy()
        # An initialiser without a seed of its own takes one from Python's generator.
        random.seed(seed)
        keras.config.set_dtype_policy(precision)
        try:
            yield
        finally:
            random.setstate(state)
            keras.config.set_dtype_policy(policy)


def fresh_copy(original: Any) -> Any:
    """A network, divergence or optimiser of the same design, newly initialised."""
    return deserialize_keras_object(_unshared(serialize_keras_object(original)))


def _unshared(config: Any) -> Any:
    """While it loads a model, Keras would hand back an earlier copy in place of a new one."""
    if isinstance(config, dict):
        return {key: _unshared(part) for key, part in config.items() if key != "shared_object_id"}
    return list(map(_unshared, config)) if isinstance(config, list) else config


def rising_then_falling(peak: float, steps: int) -> keras.optimizers.schedules.CosineDecay:
    """A short linear rise to `peak`, then a cosine that reaches zero at the last step."""
    return keras.optimizers.schedules.CosineDecay(
        0.0, max(steps - _WARM_UP_STEPS, 1), warmup_target=peak, warmup_steps=_WARM_UP_STEPS
    )
