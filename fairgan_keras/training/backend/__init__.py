"""All that differs between TensorFlow and JAX. Each of the two modules offers:

`train_step(step)`
    Decorates a `train_step(self, data)` that assigns to variables.
`gradients(model, objective, variables)`
    Differentiates `objective() -> (loss, extras)`, and returns `(gradients, extras)`.
`forward_now(model, forward, variables)`
    Returns `forward()` and a function `backward(loss)`. That gives the gradients and the value
    of `loss(forward())` without a second pass, so other networks can be updated in between.
`repeat(model, count, body)`
    Runs `body(index)` as a loop inside the compiled step.
`replicas()`
    How many copies of the step run side by side, each on its share of the batch.
`integers(shape, seed, step)`
    Random non-negative 32-bit integers that depend on the two numbers alone.
`stream(draw, arrays, steps, first_step)`
    Makes data for `fit` from a compiled `draw(arrays, step)`, with `steps` batches an epoch.
    The step number runs on across epochs.
`take_rows(values, rows)`
    Picks rows of one of those arrays, inside `draw`.
`host_stream(draw, steps, optimizer)`
    The same from a `draw(step)` in NumPy, where `step` is the optimiser's count.
`cycle(draw, steps, period)`
    The same from a `draw(steps)` in NumPy, which stacks batches that recur after `period` steps.
`prepare_to_fit(model, data)`
    Does what must come before `fit`, so that a stream's first batch goes to the first step.
`on_accelerators(slices)`
    A context in which a model that is made and fitted shares each batch among the GPUs: among
    as many of them as can each take the same number of the batch's slices. Where there are
    several processes, among all their devices.
`share_of_batch()`
    This process's number, and how many processes share each batch.
`on_this_process()`
    A context inside `on_accelerators` for work in which no other process takes part.
`wait_for_others()`
    Returns once every process has called it.
"""

import keras

if keras.backend.backend() == "tensorflow":
    from fairgan_keras.training.backend import on_tensorflow as _seam
elif keras.backend.backend() == "jax":
    from fairgan_keras.training.backend import on_jax as _seam  # type: ignore[no-redef]
else:
    raise ImportError(
        f"fairgan_keras trains on TensorFlow or JAX, but Keras is set to "
        f"{keras.backend.backend()!r}. Set KERAS_BACKEND=tensorflow."
    )

train_step = _seam.train_step
gradients = _seam.gradients
forward_now = _seam.forward_now
repeat = _seam.repeat
replicas = _seam.replicas
integers = _seam.integers
stream = _seam.stream
take_rows = _seam.take_rows
host_stream = _seam.host_stream
cycle = _seam.cycle
prepare_to_fit = _seam.prepare_to_fit
on_accelerators = _seam.on_accelerators
share_of_batch = _seam.share_of_batch
on_this_process = _seam.on_this_process
wait_for_others = _seam.wait_for_others
