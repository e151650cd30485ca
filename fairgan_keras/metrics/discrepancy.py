"""The lecture's fairness discrepancy, FD: how far the groups' shares are from equal."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

_DRAWS = 4000


class Discrepancy(NamedTuple):
    """`shares`, `corrected` and its interval allow for the classifier's errors."""

    raw: float
    raw_spread: float
    corrected: float
    corrected_spread: float
    low: float
    high: float
    shares: list[float]


def fairness_discrepancy(counts: ArrayLike) -> float:
    """√Σ(P_G(z) − 1/k)², from the number of samples in each of k groups, zeros included."""
    numbers = np.asarray(counts, np.float64)
    if numbers.ndim != 1 or len(numbers) < 2 or not (numbers.min() >= 0 and numbers.sum() > 0):
        raise ValueError(f"counts must give the samples in each of two or more groups: {numbers}.")
    return float(_from_equal(numbers / numbers.sum()))


def corrected_discrepancy(
    counts: ArrayLike, confusion: ArrayLike, level: float = 0.95
) -> Discrepancy:
    """FD with the classifier's errors undone, as CLEAM (Teo et al., 2023) does for two groups.

    `confusion[i, j]` counts the unseen real images of group i that the classifier put in group j.
    The interval covers the sampling of both tables. It assumes that the classifier errs on
    generated images as it does on real ones.
    """
    raw = fairness_discrepancy(counts)
    numbers, errors = np.asarray(counts, np.float64), np.asarray(confusion, np.float64)
    if errors.shape != (len(numbers),) * 2 or errors.sum(axis=1).min() <= 0:
        raise ValueError("confusion needs a row and a column for each group, and no empty row.")
    rates = errors / errors.sum(axis=1, keepdims=True)
    if np.linalg.det(rates) <= 0:
        raise ValueError("The classifier does not tell the groups apart, so FD means nothing.")
    shares = _unmixed(rates, numbers / numbers.sum())

    random = np.random.default_rng(0)
    seen = random.dirichlet(numbers + 0.5, _DRAWS)
    drawn = _unmixed(np.stack([random.dirichlet(row + 0.5, _DRAWS) for row in errors], 1), seen)
    # A distance is never negative, so its own quantiles would never reach zero. By the triangle
    # inequality it is at least the estimate less the length of the error.
    corrected = float(_from_equal(shares))
    reach = np.quantile(np.linalg.norm(drawn - shares, axis=1), level)
    high = min(corrected + reach, np.sqrt(1 - 1 / len(shares)))
    return Discrepancy(
        raw,
        float(_from_equal(seen).std()),
        corrected,
        float(_from_equal(drawn).std()),
        float(max(corrected - reach, 0)),
        float(high),
        shares.tolist(),
    )


def _unmixed(rates: NDArray[np.float64], seen: NDArray[np.float64]) -> NDArray[np.float64]:
    shares = np.linalg.solve(np.swapaxes(rates, -1, -2), seen[..., None])[..., 0].clip(0)
    return shares / shares.sum(axis=-1, keepdims=True)


def _from_equal(shares: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.linalg.norm(shares - 1 / shares.shape[-1], axis=-1)
