"""Batches in which only rows that the network does not learn from steer the multipliers.

On its own training rows a network can meet a limit by memorising who is in which group, and then
miss it on everyone else (Cotter et al., 2019). So every row has a fold.

- A network of several *members* is cross-fitted. Member k learns from every fold but k, and the
  multipliers follow each row's output from the member that did not learn from it.
- A single network leaves out fold 0, which the multipliers see in a draw of their own.

Rows are dealt in a fixed cycle, not drawn at random, so that the batches' errors cancel and the
multipliers come to rest where the gaps over all the rows are at their limits.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from fairgan_keras.training import backend

# Members' batches are filled up to a multiple of this, so that like tables give the same shapes.
_ROUND_ROWS = 16


@dataclass(frozen=True)
class Population:
    """The rows to deal.

    Attributes:
        inputs: The network's input: an array, or a tuple of them.
        targets: The loss's target, as a matrix.
        cells: Of shape (rows, columns): the cells that each row is in, or -1. A cell's number
            is stratum × groups + group.
        shape: How many strata and groups there are.
        kinds: A number for each row. Every batch holds its share of each kind.
        folds: Each row's fold.
        weights: Each row's weight in the loss and in its cells' means.
        loss_weights: A further weight, in the loss alone.
    """

    inputs: Any
    targets: NDArray[Any]
    cells: NDArray[np.intp]
    shape: tuple[int, int]
    kinds: NDArray[np.intp]
    folds: NDArray[np.intp]
    weights: NDArray[np.float64]
    loss_weights: NDArray[np.float64]


def steered_batches(
    people: Population,
    *,
    members: int,
    batch_size: int,
    cell_rows: NDArray[np.float64],
    steps: int,
    seed: int,
) -> Any:
    """Return data for `model.fit`.

    Args:
        people: The rows, with their cells and folds.
        members: How many outputs the network gives each row, on an axis of their own; or 1.
        batch_size: About how many rows a step learns from.
        cell_rows: For each cell, about the fewest rows that it gives a batch. All zero
            where there is no constraint.
        steps: Steps in an epoch.
        seed: Fixes the order.
    """
    steering = (people.folds == 0) & (members == 1)
    multiple = _ROUND_ROWS if members > 1 else 1
    cycles = [_cycle(people, np.flatnonzero(~steering), batch_size, cell_rows, seed, multiple)]
    if steering.any() and cell_rows.any():
        size = max(batch_size // 2, 1)
        cycles.append(_cycle(people, np.flatnonzero(steering), size, cell_rows, seed, multiple))
    period = math.lcm(*(len(rows) for rows, _ in cycles))
    return backend.cycle(partial(_draws, people, members, cycles), steps, period)


def _cycle(
    people: Population, rows: NDArray[np.intp], size: int, wanted: Any, seed: int, multiple: int
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """The rows of each batch in one cycle, and their weights. One that comes often weighs less."""
    random, batches = np.random.default_rng(seed), max(round(len(rows) / size), 1)
    rows = random.permutation(rows)
    rows = rows[np.argsort(people.kinds[rows], kind="stable")]
    cells, weights = people.cells[rows], people.weights[rows] / people.weights[rows].mean()
    counts = np.bincount(cells[cells >= 0], minlength=len(wanted))
    boosts = np.r_[batches * wanted / np.maximum(counts, 1), 0].clip(min=1)[cells].max(axis=1)
    repeats = np.rint(np.clip(weights * boosts, 1, batches)).astype(np.intp)

    # Each kind's turns are spaced evenly over the cycle, and so are each row's.
    _, firsts, kinds, sizes = np.unique(people.kinds[rows], True, True, True)
    ranks = np.arange(len(rows)) - firsts[kinds] + random.random(len(sizes))[kinds]
    order = np.repeat(np.arange(len(rows)), repeats)
    turns = np.arange(len(order)) - (repeats.cumsum() - repeats)[order]
    order = order[np.argsort((turns + (ranks / sizes[kinds])[order]) / repeats[order])]

    # A short batch is filled with rows that weigh nothing, and the others make up for those.
    edges = np.arange(batches + 1) * len(order) // batches
    length = math.ceil(np.diff(edges).max() / multiple) * multiple
    places = edges[:-1, None] + np.arange(length)
    dealt = order[places % len(order)]
    weights = weights / repeats * (batches * length / len(rows))
    weights = weights[dealt] * (places < edges[1:, None])
    return rows[dealt].astype("int32"), weights.astype("float32")


def _draws(people: Population, members: int, cycles: list[Any], steps: NDArray[np.intp]) -> Any:
    """These steps' batches, along a first axis."""

    def dealt(cycle: Any) -> tuple[Any, Any, Any, Any]:
        rows, weights = (x[steps % len(x)] for x in cycle)
        # A last cell takes the rows that are in none.
        flat = np.zeros((len(steps), math.prod(people.shape) + 1, rows.shape[1]), "float32")
        np.put_along_axis(flat, people.cells[rows].swapaxes(1, 2), weights[:, None], axis=1)
        shares = flat[:, :-1].reshape(len(steps), *people.shape, -1)
        shares /= shares.sum(axis=-1, keepdims=True).clip(min=1e-30)
        return rows, weights, keras.tree.map_structure(lambda x: x[rows], people.inputs), shares

    rows, weights, inputs, shares = dealt(cycles[0])
    draws = {"inputs": inputs, "shares": shares}
    targets = people.targets[rows].astype("float32")
    weights = weights * people.loss_weights[rows].astype("float32")
    for steering in cycles[1:]:
        *_, inputs, shares = dealt(steering)
        draws["critic_inputs"] = keras.tree.map_structure(lambda x: x[:, None], inputs)
        draws["critic_shares"] = shares[:, None]
    if members > 1:
        folds = people.folds[rows]
        draws["unseen"] = np.eye(members, dtype="float32")[folds]
        # The members' average, which comes last, is not trained for itself.
        learners = (1 - np.eye(members, members + 1) - np.eye(members + 1)[-1]).astype("float32")
        learners *= (members + 1) / (members - 1)
        targets = np.repeat(targets[:, :, None], members + 1, axis=2)
        weights = weights[..., None] * learners[folds]
    return draws, targets, weights
