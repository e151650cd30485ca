"""The backend seam on TensorFlow, where variables change in place."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from fairgan_keras.runtime import evenly_loaded

_MOST_BYTES_COPIED = 100 * 10**6


def train_step(step: Callable[..., Any]) -> Callable[..., Any]:
    # No step branches on a tensor, and AutoGraph's rewriting of the source takes seconds.
    return tf.autograph.experimental.do_not_convert(step)


def gradients(
    model: keras.Model, objective: Callable[[], tuple[Any, Any]], variables: list[keras.Variable]
) -> tuple[list[Any], Any]:
    sources = [variable.value for variable in variables]
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(sources)
        loss, extras = objective()
    return tape.gradient(loss, sources, unconnected_gradients="zero"), extras


def forward_now(
    model: keras.Model, forward: Callable[[], Any], variables: list[keras.Variable]
) -> tuple[Any, Callable[[Callable[[Any], Any]], tuple[list[Any], Any]]]:
    sources = [variable.value for variable in variables]
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(sources)
        outputs = forward()

    def backward(loss: Callable[[Any], Any]) -> tuple[list[Any], Any]:
        with tape:
            value = loss(outputs)
        return tape.gradient(value, sources, unconnected_gradients="zero"), value

    return outputs, backward


def repeat(model: keras.Model, count: int, body: Callable[[Any], None]) -> None:
    def advance(index: Any) -> list[Any]:
        body(index)
        return [index + 1]

    tf.while_loop(lambda index: index < count, advance, [tf.constant(0)], parallel_iterations=1)


def replicas() -> int:
    return tf.distribute.get_strategy().num_replicas_in_sync


def integers(shape: tuple[int, ...], seed: Any, step: Any) -> Any:
    return tf.random.stateless_uniform(shape, [seed, step], 0, 2**31 - 1, tf.int32)


def stream(draw: Callable[[Any, Any], Any], arrays: Any, steps: int, first_step: int) -> Any:
    # TensorFlow would hold up to three copies of an array. A large one stays where it is.
    def placed(array: Any) -> Any:
        large = array.ndim > 1 and array.nbytes > _MOST_BYTES_COPIED
        return array if large else tf.convert_to_tensor(array)

    with tf.device("CPU"):
        tensors = keras.tree.map_structure(placed, arrays)
        drawn = tf.Variable(first_step, dtype=tf.int64, trainable=False)

    @tf.autograph.experimental.do_not_convert
    def next_epoch(_: Any) -> tf.data.Dataset:
        end = drawn.assign_add(steps)
        return tf.data.Dataset.range(end - steps, end, output_type=tf.int32)

    batch_at = tf.autograph.experimental.do_not_convert(lambda step: draw(tensors, step))
    return _epoch(tf.data.Dataset.from_tensors(0).flat_map(next_epoch).map(batch_at), steps)


def take_rows(values: Any, rows: Any) -> Any:
    if not isinstance(values, np.ndarray):
        return tf.gather(values, rows)
    taken = tf.numpy_function(values.__getitem__, [rows], values.dtype, stateful=False)
    return tf.ensure_shape(taken, (*rows.shape, *values.shape[1:]))


def host_stream(draw: Callable[[int], Any], steps: int, optimizer: Any) -> Any:
    # Not a count of the batches handed out: under a strategy, Keras takes some and drops them.
    @tf.autograph.experimental.do_not_convert
    def next_epoch(_: Any) -> tf.data.Dataset:
        done = tf.numpy_function(lambda: np.int64(optimizer.iterations.numpy()), [], tf.int64)
        return tf.data.Dataset.range(tf.reshape(done, ()), tf.reshape(done, ()) + steps)

    return _epoch(_drawn_at(tf.data.Dataset.from_tensors(0).flat_map(next_epoch), draw), steps)


def cycle(draw: Callable[[Any], Any], steps: int, period: int) -> Any:
    def one(step: int) -> Any:
        return tf.nest.map_structure(lambda x: x[0], draw(np.array([step])))

    period = min(period, steps)
    if period * sum(part.nbytes for part in tf.nest.flatten(one(0))) > _MOST_BYTES_COPIED:
        return _epoch(_drawn_at(tf.data.Dataset.range(steps), one), steps)
    # Made ahead, the batches need nothing to be traced.
    batches = tf.data.Dataset.from_tensor_slices(draw(np.arange(period)))
    return _epoch(batches.repeat().take(steps), steps)


def _drawn_at(steps: tf.data.Dataset, draw: Callable[[int], Any]) -> tf.data.Dataset:
    example = draw(0)
    parts = tf.nest.flatten(example)

    # Not `from_generator`, which makes the whole process hand freed memory back after each step.
    @tf.autograph.experimental.do_not_convert
    def batch_at(step: Any) -> Any:
        kinds = [part.dtype for part in parts]
        drawn = tf.numpy_function(lambda at: tf.nest.flatten(draw(int(at))), [step], kinds)
        shaped = map(tf.ensure_shape, drawn, (part.shape for part in parts), strict=True)
        return tf.nest.pack_sequence_as(example, list(shaped))

    return steps.map(batch_at)


def _epoch(batches: tf.data.Dataset, steps: int) -> tf.data.Dataset:
    # Closing an iterator waits for the autotuner's next wake-up, which can take a minute.
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    return batches.apply(tf.data.experimental.assert_cardinality(steps)).with_options(options)


def prepare_to_fit(model: keras.Model, data: Any) -> None:
    """Keras builds what is missing while it traces the first step, and takes no batch for it."""


def on_accelerators(slices: int) -> AbstractContextManager[Any]:
    devices = evenly_loaded(tf.config.list_logical_devices("GPU"), slices)
    return tf.distribute.MirroredStrategy(devices).scope() if devices else nullcontext()


def share_of_batch() -> tuple[int, int]:
    # Keras' `fit` does not work with TensorFlow's strategy for several workers.
    return 0, 1


def on_this_process() -> AbstractContextManager[Any]:
    return nullcontext()


def wait_for_others() -> None:
    pass
