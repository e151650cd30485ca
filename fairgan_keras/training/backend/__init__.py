"""All that differs between TensorFlow and JAX. Each of the two modules offers:

`train_step(step)`
    Decorates a `train_step(self, data)` that assigns to variables.
`gradients(model, objective, variables)`
    Differentiates `objective() -> (loss, extras)`, and returns `(gradients, extras)`.
`repeat(model, count, body)`
    Runs `body(index)` as a loop inside the compiled step.
`integers(shape, seed, step)`
    Random non-negative 32-bit integers that depend on the two numbers alone.
`stream(draw, arrays, steps, first_step)`
    Makes data for `fit` from a compiled `draw(arrays, step)`, with `steps` batches an epoch.
    The step number runs on across epochs.
`prepare_to_fit(model, data)`
    Does what must come before `fit`, so that a stream's first batch goes to the first step.
"""

import keras

if keras.backend.backend() == "tensorflow":
    from fairgan_keras.training.backend.on_tensorflow import (
        gradients,
        integers,
        prepare_to_fit,
        repeat,
        stream,
        train_step,
    )
elif keras.backend.backend() == "jax":
    from fairgan_keras.training.backend.on_jax import (
        gradients,
        integers,
        prepare_to_fit,
        repeat,
        stream,
        train_step,
    )
else:
    raise ImportError(
        f"fairgan_keras trains on TensorFlow or JAX, but Keras is set to "
        f"{keras.backend.backend()!r}. Set KERAS_BACKEND=tensorflow."
    )

__all__ = ["gradients", "integers", "prepare_to_fit", "repeat", "stream", "train_step"]
