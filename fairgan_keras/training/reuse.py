"""Sharing one traced step among fits of the same design, as in a grid search."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import keras

from fairgan_keras.training.penalized_model import PenalizedModel

# Each keeps a few megabytes of graph.
_MOST_KEPT = 16
_idle: dict[tuple[Any, ...], PenalizedModel] = {}
_LOCK = threading.Lock()


@contextmanager
def traced_before(fresh: PenalizedModel, design: Hashable | None) -> Iterator[PenalizedModel]:
    """Lend an earlier model of this design, put in the state of `fresh`; or else `fresh` itself.

    `design` must tell apart any two models whose steps differ in more than their variables.
    With `None`, nothing is shared.
    """
    if design is None:
        yield fresh
        return
    devices = getattr(fresh, "distribute_strategy", None), keras.distribution.distribution()
    key = design, devices, type(fresh), tuple(variable.shape for variable in _state(fresh))
    with _LOCK:
        model = _idle.pop(key, fresh)
    if model is not fresh:
        for variable, start in zip(_state(model), _state(fresh), strict=True):
            variable.assign(start.value)
    yield model
    with _LOCK:
        _idle[key] = model
        if len(_idle) > _MOST_KEPT:
            del _idle[next(iter(_idle))]


def forget() -> None:
    """Make the next fit trace its step, as a process's first does."""
    with _LOCK:
        _idle.clear()


def _state(model: PenalizedModel) -> list[keras.Variable]:
    return [*model.variables, *model.optimizer.variables, *model.critic_optimizer.variables]
