"""How often to draw each biased image, so that the groups come up as often as in the reference.

No labels are needed. A linear classifier learns to tell the reference from the biased set, and so
learns what tells the groups apart. Its calibrated score is the density ratio r(x), as in Choi et
al. (2020). But drawing by r(x) stops short of balance, because an image whose group is in doubt
gets a ratio between the groups' own. The groups' own ratios can be read off where the classifier
is sure, and they give the power of r(x) that makes up for the doubt: 1 where there is none.

Some doubt lies in the images themselves, as between black hair and dark brown. Making up for that
would draw the plainest cases of a rare group far more often than the reference shows them. So the
power stops at what the classifier's own weakness calls for on faces.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeCV

from fairgan_keras.images.sets import Images, in_chunks, some_of

Floats = NDArray[np.floating[Any]]
_COMPONENTS, _IMAGES_FOR_COMPONENTS, _MOST_IMAGES_TO_FIT = 512, 8000, 100_000
_MOST_LEVELS, _BINS = 4, 200
# The logarithm of a sharp step's slope, for scores of spread 1.
_SHARP = 3.5
_POWERS = np.linspace(1, 1.3, 31)
# Weights that would leave less of the biased set in play are flattened.
_LEAST_EFFECTIVE_SHARE = 0.01


class DensityRatios(NamedTuple):
    """r(x) for each biased image, with mean 1, and the variance of its groups' own ratios."""

    values: Floats
    group_variance: float

    @property
    def balancing_power(self) -> float:
        """The p at which drawing by r(x)^p gives the groups' ratios their mean in the reference.

        That mean is 1 + their variance. As r(x) is calibrated, it can stand in for them.
        """
        means = [np.average(self.values, weights=self.values**power) for power in _POWERS]
        return float(np.interp(1 + self.group_variance, means, _POWERS))

    def weights(self, power: float) -> Floats:
        for each in np.linspace(power, 0, 50):
            weights = self.values**each / np.mean(self.values**each)
            if 1 / np.mean(weights**2) >= _LEAST_EFFECTIVE_SHARE:
                break
        return weights


def density_ratios(
    biased: Images, reference: Images, describe: Callable[[NDArray[np.uint8]], Floats]
) -> DensityRatios:
    """`describe` turns a batch of images into a row of features for each."""
    parts = [some_of(images, _MOST_IMAGES_TO_FIT) for images in (biased, reference)]
    components = _principal_components(parts, describe)
    X = np.concatenate([components(part) for part in parts])
    in_reference = np.repeat([False, True], [len(part) for part in parts])
    weights = 0.5 / np.bincount(in_reference)[in_reference * 1]
    # Centred and without an intercept, which would leak each image's set into its score.
    centre = np.average(X, axis=0, weights=weights)
    ridge = RidgeCV(
        (X.var(axis=0).mean() + 1e-12) * np.logspace(-2, 2, 9),
        fit_intercept=False,
        scoring="neg_mean_squared_error",
        store_cv_results=True,
    )
    ridge.fit(X - centre, 2.0 * in_reference - 1, weights)
    # Each image's score from a fit that left it out.
    scores = ridge.cv_results_[:, np.argmax(ridge.alphas == ridge.alpha_)]
    levels, chances = _calibrated(scores, in_reference)

    scores = scores[~in_reference]
    if len(scores) < len(biased):
        scores = np.concatenate(
            [ridge.predict(components(x) - centre) for x in in_chunks(biased, _MOST_IMAGES_TO_FIT)]
        )
    posterior = chances(scores)
    levels = levels / np.mean(posterior @ levels)
    return DensityRatios(posterior @ levels, float(posterior.mean(axis=0) @ (levels - 1) ** 2))


def _principal_components(
    parts: list[Images], describe: Callable[[NDArray[np.uint8]], Floats]
) -> Callable[[Images], Floats]:
    def described(images: Images) -> Any:
        return map(describe, in_chunks(images, 250))

    halves = (some_of(part, _IMAGES_FOR_COMPONENTS // 2) for part in parts)
    sample = np.concatenate([chunk for half in halves for chunk in described(half)])
    spread = sample.std(axis=0) + 0.1 * sample.std(axis=0).mean() + 1e-6
    pca = PCA(min(_COMPONENTS, *sample.shape), svd_solver="randomized", iterated_power=1)
    with np.errstate(invalid="ignore"):
        pca.set_params(random_state=0).fit(sample / spread)
    return lambda images: np.concatenate([pca.transform(x / spread) for x in described(images)])


def _calibrated(
    scores: Floats, in_reference: NDArray[np.bool_]
) -> tuple[Floats, Callable[[Floats], Floats]]:
    """Fit the ratio as a staircase in the score: a level for each group, and steps between.

    Return the levels, and the function from scores to each level's chance. A further level, or
    any softness, is taken only if it gains what the Bayesian information criterion asks.
    """
    mean, spread = scores.mean(), scores.std() + 1e-12
    order = np.array_split(np.argsort(scores), min(_BINS, len(scores)))
    places = np.array([scores[rows].mean() - mean for rows in order]) / spread
    hits, sizes = np.array([[in_reference[rows].sum(), len(rows)] for rows in order]).T
    prior_odds = in_reference.sum() / (~in_reference).sum()

    def chances(steps: Floats, at: Floats) -> Floats:
        sharpness, edges = np.split(steps, 2)
        rises = np.exp(sharpness) * (at[:, None] - edges)
        return softmax(np.c_[np.zeros(len(at)), rises.cumsum(axis=1)], axis=1)

    def cost(parameters: Floats, count: int, soft: bool) -> float:
        odds = prior_odds * chances(parameters[count:], places) @ np.exp(parameters[:count])
        # Beyond a soft step few images show the level, and a weak pull towards 1 settles it.
        pull = soft * np.sum(parameters[:count] ** 2)
        return float(sizes @ np.log1p(odds) - hits @ np.log(odds) + pull)

    fits = []
    for count, (low, high) in product(range(1, _MOST_LEVELS + 1), ((0.1, 0.9), (0.5, 1), (0, 0.5))):
        middles = np.linspace(low, high, count + 1)[1:-1]
        edges = np.interp(middles, np.cumsum(hits) / hits.sum(), places)
        start = np.r_[np.linspace(-0.5, 1, count), np.ones(count - 1), edges]
        for soft in (True, False):
            sharpness = [(-1 if soft else _SHARP, _SHARP)] * (count - 1)
            bounds = [(-7, 7)] * count + sharpness + [places[[0, -1]]] * (count - 1)
            fit = minimize(cost, start, (count, soft), bounds=bounds)
            start, free = fit.x, count + (1 + soft) * (count - 1)
            fits.append((fit.fun + free * np.log(len(scores)) / 2, count, fit.x))
    _, count, best = min(fits, key=lambda fit: fit[0])
    return np.exp(best[:count]), lambda at: chances(best[count:], (at - mean) / spread)
