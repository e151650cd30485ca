"""The backend seam on JAX, where each transformation needs a pure function.

Keras' `StatelessScope` records assignments instead of making them. Running the step's code
inside one turns it into a function from the variables' old values to their new ones.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import jax
import keras
import numpy as np
from jax.experimental import multihost_utils

from fairgan_keras.runtime import evenly_loaded


def train_step(step: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(step)
    def stateless_step(model: keras.Model, state: Any, data: Any) -> tuple[Any, Any]:
        values, structure = jax.tree.flatten(state)
        logs, values = _run(model, values, lambda: step(model, data))
        return logs, jax.tree.unflatten(structure, values)

    return stateless_step


def gradients(
    model: keras.Model, objective: Callable[[], tuple[Any, Any]], variables: list[keras.Variable]
) -> tuple[list[Any], Any]:
    pure = _of_weights(model, objective, variables)
    result, (extras, values) = jax.grad(pure, has_aux=True)([v.value for v in variables])
    _assign(model, values)
    return result, extras


def forward_now(
    model: keras.Model, forward: Callable[[], Any], variables: list[keras.Variable]
) -> tuple[Any, Callable[[Callable[[Any], Any]], tuple[list[Any], Any]]]:
    pure = _of_weights(model, lambda: (forward(), ()), variables)
    outputs, pull_back, (_, values) = jax.vjp(pure, [v.value for v in variables], has_aux=True)
    _assign(model, values)

    def backward(loss: Callable[[Any], Any]) -> tuple[list[Any], Any]:
        now = [variable.value for variable in _state(model)]
        value, slopes = jax.value_and_grad(lambda x: _run(model, now, lambda: loss(x))[0])(outputs)
        return pull_back(slopes)[0], value

    return outputs, backward


def repeat(model: keras.Model, count: int, body: Callable[[Any], None]) -> None:
    def advance(index: Any, values: list[Any]) -> list[Any]:
        return _run(model, values, lambda: body(index))[1]

    _assign(model, jax.lax.fori_loop(0, count, advance, [v.value for v in _state(model)]))


def replicas() -> int:
    # The compiler shares out one step over the devices.
    return 1


def integers(shape: tuple[int, ...], seed: Any, step: Any) -> Any:
    return jax.random.randint(jax.random.fold_in(jax.random.key(seed), step), shape, 0, 2**31 - 1)


def stream(draw: Callable[[Any, Any], Any], arrays: Any, steps: int, first_step: int) -> Any:
    return _Stream(functools.partial(jax.jit(draw), jax.device_put(arrays)), steps, first_step)


def take_rows(values: Any, rows: Any) -> Any:
    return values[rows]


def host_stream(draw: Callable[[int], Any], steps: int, optimizer: Any) -> Any:
    # Keras deals a dataset's batches among the processes, and here each draws its own.
    dealing = getattr(keras.distribution.distribution(), "auto_shard_dataset", False)
    hands = share_of_batch()[1] if dealing else 1
    return _Stream(draw, steps * hands, int(optimizer.iterations.numpy()))


def cycle(draw: Callable[[Any], Any], steps: int, period: int) -> Any:
    return _Stream(lambda step: jax.tree.map(lambda x: x[0], draw(np.array([step]))), steps, 0)


def prepare_to_fit(model: keras.Model, data: Any) -> None:
    """Keras would use up batches to build the loss, so that a first fit drew unlike a later one."""
    if isinstance(data, _Stream) and model.compiled:
        x, y, sample_weight = data.draw(0)
        prediction = model(x)
        model.compute_loss(x, y, prediction, sample_weight)
        model.compute_metrics(x, y, prediction, sample_weight)


def on_accelerators(slices: int) -> AbstractContextManager[Any]:
    if jax.process_count() > 1:
        if slices % jax.device_count():
            raise ValueError(
                f"A batch has {slices} slices, which {jax.device_count()} devices cannot share."
            )
        return keras.distribution.DataParallel().scope()
    devices = jax.devices() if jax.default_backend() != "cpu" else []
    devices = evenly_loaded([f"{each.platform}:{each.id}" for each in devices], slices)
    return keras.distribution.DataParallel(devices=devices).scope() if devices else nullcontext()


def share_of_batch() -> tuple[int, int]:
    distribution = keras.distribution.distribution()
    return (distribution.data_shard_id, distribution.num_data_shards) if distribution else (0, 1)


@contextmanager
def on_this_process() -> Iterator[None]:
    distribution = keras.distribution.distribution()
    keras.distribution.set_distribution(None)
    try:
        yield
    finally:
        keras.distribution.set_distribution(distribution)


def wait_for_others() -> None:
    if jax.process_count() > 1:
        multihost_utils.sync_global_devices("fairgan_keras")


class _Stream(keras.utils.PyDataset):
    def __init__(self, draw: Callable[[int], Any], steps: int, first_step: int) -> None:
        super().__init__()
        self.draw, self.steps, self.counter = draw, steps, itertools.count(first_step)

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, index: int) -> Any:
        # Not by index, which starts again with each epoch.
        return self.draw(next(self.counter))


def _state(model: keras.Model) -> list[keras.Variable]:
    """The variables behind the state that `fit` hands to `train_step`, in its order."""
    return [
        *model.trainable_variables,
        *model.non_trainable_variables,
        *model.optimizer.variables,
        *model.metrics_variables,
    ]


def _of_weights(
    model: keras.Model, code: Callable[[], tuple[Any, Any]], variables: list[keras.Variable]
) -> Callable[[list[Any]], tuple[Any, Any]]:
    """`code` as a function of these variables' values. The new state joins its second result."""

    def pure(weights: list[Any]) -> tuple[Any, Any]:
        replaced = dict(zip(map(id, variables), weights, strict=True))
        values = [replaced.get(id(variable), variable.value) for variable in _state(model)]
        (result, extras), values = _run(model, values, code)
        return result, (extras, values)

    return pure


def _run(model: keras.Model, values: list[Any], code: Callable[[], Any]) -> tuple[Any, list[Any]]:
    variables = _state(model)
    with keras.StatelessScope(zip(variables, values, strict=True), collect_losses=True) as scope:
        result = code()
    return result, [scope.get_current_value(variable) for variable in variables]


def _assign(model: keras.Model, values: list[Any]) -> None:
    for variable, value in zip(_state(model), values, strict=True):
        variable.assign(value)
