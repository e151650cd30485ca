"""The Fréchet distance between two sets of features: FID, when they are Inception's."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Estimate(NamedTuple):
    value: float
    spread: float


class FrechetReference:
    """A real set's mean and covariance, worked out once for any number of comparisons."""

    def __init__(self, features: ArrayLike) -> None:
        self.mean, centred = _centred(features)
        # RᵀR is the covariance. Unlike a matrix square root, R exists and is real at any rank.
        self.factor = np.linalg.qr(centred, mode="r") / np.sqrt(len(centred) - 1)

    def distance(self, features: ArrayLike) -> Estimate:
        """‖μ₁ − μ₂‖² + tr(Σ₁ + Σ₂ − 2(Σ₁Σ₂)^½), and its spread over resamples of `features`.

        The spread is the first-order one, from each sample's influence on the distance, which
        spares a decomposition for every resample.
        """
        mean, centred = _centred(features)
        if len(mean) != len(self.mean):
            raise ValueError(f"The sets have {len(self.mean)} and {len(mean)} features.")
        count, offset = len(centred), mean - self.mean
        projected = centred @ self.factor.T
        # The eigenvalues of Σ₁Σ₂, from whichever symmetric product is smaller.
        tall = count > projected.shape[1]
        product = projected.T @ projected if tall else projected @ projected.T
        squares, vectors = np.linalg.eigh(product / (count - 1))
        kept = squares > squares[-1] * 1e-14
        roots, vectors = np.sqrt(squares[kept]), vectors[:, kept]
        coordinates = projected @ vectors if tall else vectors * roots * np.sqrt(count - 1)

        lengths = np.einsum("ij,ij->i", centred, centred)
        traces = np.sum(self.factor**2) + lengths.sum() / (count - 1)
        influence = 2 * centred @ offset + lengths - coordinates**2 @ (1 / roots)
        distance = max(float(offset @ offset + traces - 2 * roots.sum()), 0.0)
        return Estimate(distance, float(influence.std(ddof=1) / np.sqrt(count)))


def fid(real_features: ArrayLike, generated_features: ArrayLike) -> float:
    """The Fréchet distance between two arrays of shape (images, features)."""
    shapes = np.shape(real_features), np.shape(generated_features)
    distance = FrechetReference(real_features).distance(generated_features).value
    if any(images <= features for images, features in shapes):
        warnings.warn("With fewer images than features, FID is much too high.", stacklevel=2)
    return distance


def _centred(features: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    values = np.asarray(features, np.float64)
    if values.ndim != 2 or len(values) < 2 or not np.isfinite(values).all():
        raise ValueError(
            f"Features must be finite, in a row for each of two or more images; got {values.shape}."
        )
    mean = values.mean(axis=0)
    return mean, values - mean
