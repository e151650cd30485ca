"""Each input column's part in a row's score: Shapley values of the table network, in NumPy.

A column that is left out of a coalition has the average training row's bytes.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from itertools import pairwise
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logit, logsumexp

from fairgan_keras import validation
from fairgan_keras.estimators.predictors import DenseStack
from fairgan_keras.tabular.encoding import TableEncoder
from fairgan_keras.tabular.schema import Table

Floats = NDArray[Any]
# From the first layer's sums, rows by units, to each row's score.
Score = Callable[[Floats], Floats]
_MOST_COLUMNS_EXACTLY = 8
_ORDERS = 16
_ROWS_ENCODED = 50_000
# As many of the first layer's sums as fit the processor's cache.
_SUMS_AT_A_TIME = 2**15


def explain(model: Any, table: Table, output: int | None = None) -> pd.DataFrame:
    """Rows by the columns in use. `output` picks one of a regressor's several targets."""
    encoder, stack = model.encoder_, model.predictor_
    if not isinstance(encoder, TableEncoder) or not isinstance(stack, DenseStack):
        raise ValueError("Only a table's model with the built-in network can be explained.")
    output, factor = _what_to_explain(model, output)
    score = _score(stack, output, against_the_rest=hasattr(model, "classes_"))
    rows = table.iloc if isinstance(table, pd.DataFrame) else table
    pieces = (rows[at : at + _ROWS_ENCODED] for at in range(0, table.shape[0], _ROWS_ENCODED))
    parts = np.concatenate([_shapley(encoder, stack, encoder.encode(x), score) for x in pieces])
    names = [each.name for each in encoder.schema.fields]
    if base := getattr(model, "base_score_", None):
        place = names.index(base.column)
        median = encoder.columns[place].codes[0].median
        usual = logit(np.clip(median, 1e-6, 1 - 1e-6)) if base.is_chance else median
        parts[:, place] += base.log_odds(table) - (base.slope * usual + base.intercept)
    parts *= factor
    return pd.DataFrame(parts, getattr(table, "index", None), names, copy=False)


def against(contributions: pd.DataFrame, count: int) -> NDArray[np.intp]:
    """The places of each row's most negative columns, worst first, and -1 when they run out."""
    values = np.pad(contributions.to_numpy(), [(0, 0), (0, max(count - contributions.shape[1], 0))])
    order = np.argsort(values, axis=1, kind="stable")[:, :count]
    # Under the rounding of the sums, a column did not count.
    return np.where(
        np.take_along_axis(values, order, axis=1)
        < -1e-6 * np.abs(values).max(axis=1, keepdims=True),
        order,
        -1,
    )


def _what_to_explain(model: Any, output: int | None) -> tuple[int, float]:
    """Which of the network's outputs, and what turns its units into the user's."""
    if not hasattr(model, "classes_"):
        scales = np.ravel(model.target_scale_)
        if output is None and len(scales) > 1:
            raise ValueError(f"The model has {len(scales)} targets, and only one can be explained.")
        return output or 0, scales[output or 0]
    if model.scored_class_ is None:
        raise ValueError("Of several classes, one is explained: fit with pos_label (--favourable).")
    wanted = validation.find_label(model.classes_.tolist(), model.scored_class_)
    assert wanted is not None
    return (0, 1 if wanted else -1) if len(model.classes_) == 2 else (wanted, 1)


def _score(stack: DenseStack, output: int, against_the_rest: bool) -> Score:
    """The network after its first sums, up to the log-odds or the prediction."""
    if stack.activations[:-1] != ["relu"]:
        raise ValueError("Only a network of one hidden layer can be explained.")
    kernel, bias = stack.kernels[1], stack.biases[1]
    alone = kernel.shape[1] == 1 or not against_the_rest
    kernel = np.ascontiguousarray(kernel[:, output]) if alone else kernel
    kernels = {np.dtype(kind): kernel.astype(kind) for kind in (np.float32, np.float64)}

    def score(sums: Floats) -> Floats:
        # Against an array: NumPy's comparison with a scalar is several times slower.
        logits = np.maximum(sums, _zeros(sums.shape, sums.dtype)) @ kernels[sums.dtype]
        if alone:
            return logits
        logits = logits + bias
        return logits[:, output] - logsumexp(np.delete(logits, output, axis=1), axis=1)

    return score


def _shapley(encoder: TableEncoder, stack: DenseStack, encoded: Floats, score: Score) -> Floats:
    kernel, mean, spans = stack.kernels[0], np.array(encoder.mean), encoder.spans
    start = mean @ kernel + stack.biases[0]
    share_out = _exactly if len(spans) <= _MOST_COLUMNS_EXACTLY else _by_orders
    quick, size = kernel.astype(np.float32), max(_SUMS_AT_A_TIME // len(start), 16)
    parts = np.empty((len(encoded), len(spans)))
    for at in range(0, len(encoded), size):
        moved = encoded[at : at + size] - mean
        total = score(moved @ kernel + start) - score(start[None])
        moved = moved.astype(np.float32)
        shifts = [np.dot(moved[:, span], quick[span]) for span in spans]
        found = share_out(np.tile(np.float32(start), (len(moved), 1)), shifts, score).astype(float)
        # What single precision lost goes to the columns by their size, so that the sum is exact.
        sizes = np.abs(found) + 1e-30
        parts[at : at + size] = (found + sizes * (total - found.sum(axis=0)) / sizes.sum(axis=0)).T
    return parts


def _exactly(start: Floats, shifts: list[Floats], score: Score) -> Floats:
    """Over every coalition. In a coalition's number, the first column is the highest bit."""

    def scores(sums: Floats, rest: list[Floats]) -> list[Floats]:
        return scores(sums, rest[1:]) + scores(sums + rest[0], rest[1:]) if rest else [score(sums)]

    return _weights(len(shifts)) @ np.array(scores(start, shifts))


def _by_orders(start: Floats, shifts: list[Floats], score: Score) -> Floats:
    """Over a few fixed orders in which the columns join."""
    parts = np.zeros((len(shifts), len(start)), np.float32)
    for order in _orders(len(shifts)):
        sums = start.copy()
        scores = [score(sums), *(score(np.add(sums, shifts[place], out=sums)) for place in order)]
        parts[order] += [after - before for before, after in pairwise(scores)]
    return parts / _ORDERS


@cache
def _weights(columns: int) -> Floats:
    """Shapley's formula as a matrix, columns by coalitions."""
    holds = (np.arange(2**columns) >> np.arange(columns)[::-1, None]) & 1
    by_size = np.array([1 / (columns * comb(columns - 1, size)) for size in range(columns)])
    return (2 * holds - 1) * by_size[holds.sum(axis=0) - holds]


@cache
def _orders(columns: int) -> list[NDArray[np.intp]]:
    """Each with its reverse, which shares out any effect of two columns together exactly."""
    random = np.random.default_rng(0)
    orders = [random.permutation(columns) for _ in range(_ORDERS // 2)]
    return orders + [order[::-1] for order in orders]


@lru_cache(8)
def _zeros(shape: tuple[int, ...], kind: Any) -> Floats:
    return np.zeros(shape, kind)
