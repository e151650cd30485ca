"""The draws that one step of Algorithm 1 or 2 needs, packed as one Keras batch.

A *stratum* is a set of rows within which the groups must look alike: all rows for demographic
parity, the favourable class for equal opportunity, each class for equalized odds. A *cell* is one
group within one stratum. A batch is `(draws, y, sample_weight)`, and `draws` holds:

inputs         (rows, ...)                    the predictor's draw
rows, shares   (strata, groups, k)            where each cell is in `inputs`, and each row's
                                              weight in the cell's mean
critic_inputs  (n_w, strata, groups, m, ...)  the critics' fresh draws, with their
critic_shares  (n_w, strata, groups, m)       weights. With `shared_draw`, only the weights
"""

import math
from functools import partial
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops
from numpy.typing import ArrayLike, NDArray

from fairgan_keras import validation
from fairgan_keras.training import backend


class MemberShares(NamedTuple):
    """Shares for a cross-fitted network, which gives each member's output and then their average's.

    For each member, a row counts as `own` times that member's value, plus `common` times them all.
    """

    shares: Any
    own: Any
    common: Any

    def merge(self, values: Any) -> Any:
        """From shape (1, 1, rows, members + 1, outputs, ...) to (..., members × outputs, ...)."""
        rows, count, *rest = values.shape[2:]
        values = ops.reshape(values, (rows, count, -1))
        merged = values[:, :-1] if self.own is None else values[:, :-1] * self.own[..., None]
        if self.common is not None:
            merged += ops.sum(values * self.common[..., None], axis=1, keepdims=True)
        return ops.reshape(merged, (1, 1, rows, -1, *rest[1:]))


class Batch(NamedTuple):
    """One step's draws, as `train_step` reads them."""

    y: Any
    sample_weight: Any
    inputs: Any
    shares: Any
    # Without this, every cell has a share of every row.
    rows: Any = None
    critic_shares: Any = None
    critic_inputs: Any = None
    # For a cross-fitted network, of shape (rows, members): 1 for the member that leaves a row out.
    unseen: Any = None

    @property
    def shared_draw(self) -> bool:
        """Whether the critics have no draws of their own."""
        return self.critic_inputs is None

    @property
    def critic_steps(self) -> int:
        return 0 if self.critic_shares is None else self.critic_shares.shape[0]

    @property
    def learnt_shares(self) -> Any:
        """The shares for the penalty. Each member of a cross-fitted network leaves rows out."""
        if self.unseen is None:
            return self.shares
        members = self.unseen.shape[1]
        return MemberShares(self.shares, (1 - self.unseen) * (members / (members - 1)), None)

    @property
    def unseen_shares(self) -> Any:
        """The shares for the multipliers, whose means are to be those of other rows.

        For the members' average, that is its mean on these rows, less what the members gain by
        having learnt them (Burman, 1989). Each member's own departure from the rest is added.
        """
        if self.unseen is None:
            return self.shares
        gain = self.unseen - 2 / self.unseen.shape[1]
        return MemberShares(self.shares, None, ops.pad(gain, [(0, 0), (0, 1)], "constant", 1.0))

    def by_cell(self, outputs: Any) -> Any:
        """The outputs for `inputs`, laid out as `shares` is."""
        return outputs[None, None] if self.rows is None else ops.take(outputs, self.rows, axis=0)

    def fresh_draw(self, step: Any, through: keras.Model) -> Any:
        """A network's outputs for one of the critics' draws, laid out as `critic_shares` is."""
        layout = self.critic_shares.shape[1:]
        axes, layout = (1, (1, 1, layout[2])) if self.rows is None else (3, layout)
        inputs = keras.tree.map_structure(
            lambda x: ops.reshape(x[step], (-1, *x.shape[1 + axes :])), self.critic_inputs
        )
        # Not in training mode: batch normalisation would then use the statistics of this even
        # mix of the groups, and write them into the network.
        outputs = through(inputs, training=False)
        return ops.reshape(outputs, (*layout, *outputs.shape[1:]))


def group_batches(
    X: Any,
    y: ArrayLike,
    sensitive_features: ArrayLike,
    *,
    criterion: str = "demographic_parity",
    batch_size: int = 128,
    critic_steps: int = 10,
    steps: int | None = None,
    shared_draw: bool = False,
    shared_rows: int = 0,
    classes: ArrayLike | None = None,
    pos_label: Any = 1,
    sample_weight: ArrayLike | None = None,
    loss_weight: ArrayLike | None = None,
    missing_group: str = "error",
    seed: int = 0,
    first_step: int = 0,
) -> Any:
    """Return data for `model.fit`. Every step, in every epoch, draws afresh with replacement.

    Args:
        X: The network's input: an array of numbers, or a dict or tuple of them.
        y: The loss's target.
        sensitive_features: Each row's group. Several columns give their intersections.
        criterion: "demographic_parity" or "equal_opportunity" for `DemographicParityModel`,
            "equalized_odds" for `EqualizedOddsModel`.
        batch_size: The paper's m.
        critic_steps: The paper's n_w. Zero suits a model without a critic.
        steps: Steps in an epoch. By default, one for every `batch_size` rows.
        shared_draw: Depart from the paper: make a single draw of m per cell, whose one forward
            pass serves both the critics and the predictor. Weights restore the cells' true
            proportions in the loss.
        shared_rows: With `shared_draw`, a cell gives its proportion of this many rows where
            that is more than m. Large groups then teach as much as in a plain batch.
        classes: The labels to condition on, where they are not `y`, as for an auto-encoder.
        pos_label: The favourable class, for equal opportunity.
        sample_weight: Each row's weight in the loss and in its group's mean.
        loss_weight: A further weight on each row, in the loss alone.
        missing_group: "exclude" lets rows without a group count in the loss, and in no penalty.
        seed: Fixes all the draws.
        first_step: Where in the seed's sequence of draws to begin, for resuming a fit.
    """
    validation.check_criterion(criterion)
    weights = {"sample_weight": sample_weight, "loss_weight": loss_weight}
    validation.check_indexes(
        X=X, y=y, sensitive_features=sensitive_features, classes=classes, **weights
    )
    inputs = keras.tree.map_structure(partial(_numbers, "X"), _as_array(X))
    targets = _numbers("y", np.asarray(y))
    count = len(targets)
    if any(len(part) != count for part in keras.tree.flatten(inputs)):
        raise ValueError(f"X and y must have the same number of rows; y has {count:,}.")
    steps = math.ceil(count / max(batch_size, 1)) if steps is None else steps
    if min(batch_size, steps) < 1 or critic_steps < 0:
        raise ValueError(
            "batch_size and steps must be positive, and critic_steps not negative; "
            f"got {batch_size}, {steps} and {critic_steps}."
        )
    groups = validation.check_groups(sensitive_features, count, missing_group)
    strata, stratum_count = _strata(criterion, y if classes is None else classes, pos_label, count)

    # Rows outside every stratum form cells of their own, after the others.
    strata = np.where(groups.known, strata, stratum_count)
    cells = strata * len(groups.names) + groups.codes.clip(min=0)
    sizes = np.bincount(cells, minlength=(strata.max() + 1) * len(groups.names))
    arrays = {
        "inputs": inputs,
        "targets": targets,
        "weights": validation.check_weights(sample_weight, count).astype("float32"),
        "cells": cells.astype("int32"),
        "by_cell": np.argsort(cells, kind="stable").astype("int32"),
        "starts": np.minimum(sizes.cumsum() - sizes, count - 1).astype("int32"),
        "sizes": sizes.astype("int32"),
        "seed": np.random.default_rng(seed).integers(2**31 - 1, dtype="int32"),
    }
    if loss_weight is not None:
        arrays["loss_weights"] = validation.check_weights(loss_weight, count).astype("float32")
    shape = (critic_steps, stratum_count, len(groups.names), batch_size)
    draw = partial(_paper_draws, shape)
    if shared_draw:
        counts = np.maximum(batch_size, sizes * shared_rows // count)
        draw = partial(_shared_draw, shape, counts)
    return backend.stream(draw, arrays, steps, first_step)


def _paper_draws(shape: tuple[int, ...], arrays: dict[str, Any], step: Any) -> Any:
    """n_w draws of m from each cell (line 3), and one of m from all the data (line 7)."""
    critic_steps, strata, groups, m = shape
    numbers = backend.integers((critic_steps * strata * groups + 1, m), arrays["seed"], step)

    rows = numbers[0] % len(arrays["cells"])
    weights = ops.take(arrays["weights"], rows)
    cells = np.arange(strata * groups, dtype="int32").reshape(strata, groups, 1)
    members = ops.equal(ops.take(arrays["cells"], rows), cells)
    draws = {
        "inputs": _take(arrays["inputs"], rows),
        "rows": ops.broadcast_to(ops.arange(m), (strata, groups, m)),
        "shares": _shares(ops.where(members, weights, 0.0)),
    }
    if critic_steps:
        picked, picked_weights = _from_cells(arrays, cells, ops.reshape(numbers[1:], shape))
        draws["critic_inputs"] = _take(arrays["inputs"], picked)
        draws["critic_shares"] = _shares(picked_weights)
    return draws, _take(arrays["targets"], rows), weights * _loss_weights(arrays, rows)


def _shared_draw(
    shape: tuple[int, ...], counts: NDArray[np.intp], arrays: dict[str, Any], step: Any
) -> Any:
    """One draw of `counts[c]` rows from each cell c."""
    critic_steps, strata, groups, _ = shape
    cells = np.repeat(np.arange(len(counts), dtype="int32"), counts)
    numbers = backend.integers((len(cells),), arrays["seed"], step)
    rows, weights = _from_cells(arrays, cells, numbers)
    # Cells with fewer rows than the largest are padded with rows that weigh nothing.
    held = counts[: strata * groups].reshape(strata, groups, 1)
    places = np.arange(held.max())
    positions = np.minimum(held.cumsum().reshape(held.shape) - held + places, len(cells) - 1)
    draws = {
        "inputs": _take(arrays["inputs"], rows),
        "rows": ops.convert_to_tensor(positions, "int32"),
        "shares": _shares(ops.take(weights, positions) * (places < held).astype("float32")),
    }
    if critic_steps:
        draws["critic_shares"] = ops.broadcast_to(draws["shares"], (critic_steps, *positions.shape))
    thinning = (len(cells) / counts[cells] / len(arrays["cells"])).astype("float32")
    weights *= ops.cast(ops.take(arrays["sizes"], cells), "float32") * thinning
    return draws, _take(arrays["targets"], rows), weights * _loss_weights(arrays, rows)


def _from_cells(arrays: dict[str, Any], cells: Any, numbers: Any) -> tuple[Any, Any]:
    """Turn each random number into a row of its cell, with that row's weight."""
    starts, sizes = (ops.take(arrays[name], cells) for name in ("starts", "sizes"))
    rows = ops.take(arrays["by_cell"], starts + numbers % ops.maximum(sizes, 1))
    return rows, ops.where(sizes > 0, ops.take(arrays["weights"], rows), 0.0)


def _loss_weights(arrays: dict[str, Any], rows: Any) -> Any:
    return ops.take(arrays["loss_weights"], rows) if "loss_weights" in arrays else 1.0


def _shares(weights: Any) -> Any:
    return ops.divide_no_nan(weights, ops.sum(weights, axis=-1, keepdims=True))


def _take(values: Any, rows: Any) -> Any:
    return keras.tree.map_structure(lambda part: backend.take_rows(part, rows), values)


def _strata(
    criterion: str, classes: ArrayLike, pos_label: Any, count: int
) -> tuple[NDArray[np.intp], int]:
    """Each row's stratum, and how many of the strata are held to the criterion."""
    if criterion == "demographic_parity":
        return np.zeros(count, np.intp), 1
    labels = validation.check_labels(classes, f"classes (y by default), for {criterion},", count)
    if criterion == "equalized_odds":
        return labels.codes, len(labels.names)
    return (labels.codes != validation.positive_code(labels, pos_label)).astype(np.intp), 1


def _as_array(X: Any) -> Any:
    """A list is taken as rows; several inputs come as a dict or a tuple."""
    return X if isinstance(X, dict | tuple) else np.asarray(X)


def _numbers(name: str, values: ArrayLike) -> NDArray[Any]:
    array = np.asarray(values)
    # Whole numbers stay as they are: images as bytes take a quarter of the memory.
    if array.dtype.kind in "iu":
        return array
    try:
        array = array.astype("float32", copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers, so encode it first: {error}.") from None
    if not np.isfinite(array.sum(dtype="float64")):
        raise ValueError(f"{name} holds missing or infinite values.")
    return array
