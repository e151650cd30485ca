"""The kernel distance between two sets of features: KID, when they are Inception's."""

import numpy as np
from numpy.typing import ArrayLike

from fairgan_keras.metrics.frechet import Estimate

_BLOCK = 2000


def kernel_distance(real_features: ArrayLike, generated_features: ArrayLike) -> Estimate:
    """The squared MMD under the kernel (x·y / d + 1)³, of Bińkowski et al. (2018).

    Unlike FID it has no bias: two samples of one distribution score 0 on average, at any size.
    Both sets are dealt into blocks of about 2,000, so that time grows in step with their size.
    The spread is the standard error over the blocks, and NaN if there is only one.
    """
    sets = [np.asarray(each, np.float64) for each in (real_features, generated_features)]
    if any(x.ndim != 2 or len(x) < 2 or x.shape[1] != sets[0].shape[1] for x in sets):
        raise ValueError("Both sets need the same features, for two or more images.")
    count = min(-(-max(map(len, sets)) // _BLOCK), min(map(len, sets)) // 2)
    blocks = [_squared_mmd(sets[0][start::count], sets[1][start::count]) for start in range(count)]
    spread = np.std(blocks, ddof=1) / np.sqrt(count) if count > 1 else np.nan
    return Estimate(float(np.mean(blocks)), float(spread))


def _squared_mmd(real: np.ndarray, generated: np.ndarray) -> float:
    def kernel(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (x @ y.T / x.shape[1] + 1) ** 3

    def within(x: np.ndarray) -> float:
        values = kernel(x, x)
        return (values.sum() - values.trace()) / (len(x) * (len(x) - 1))

    return within(real) + within(generated) - 2 * kernel(real, generated).mean()
