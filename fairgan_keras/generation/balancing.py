"""The last correction of the groups' shares: a shift of the generator's noise."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu

from fairgan_keras.data.image_sets import in_chunks
from fairgan_keras.generation.density_ratio import DensityRatio
from fairgan_keras.generation.sampler import Sampler
from fairgan_keras.networks.gans import LATENT_SIZE

# Further out, the generator meets noise unlike any it was trained on.
_LONGEST_SHIFT = 0.75


def balancing_shift(sampler: Sampler, ratio: DensityRatio, seed: int) -> NDArray[np.float32]:
    """The noise's mean at which the samples' density ratios rank as the reference's do.

    Samples are not picked by their score, which would favour the classifier's mistakes.
    """
    shift = np.zeros(LATENT_SIZE, np.float32)
    if mannwhitneyu(ratio.reference, ratio.biased, alternative="greater").pvalue > 1e-4:
        # The two sets could not be told apart, so there is nothing to steer by.
        return shift
    count = np.clip(2 * len(ratio.reference), 1000, 10_000)
    noise = np.random.default_rng([seed, 1]).standard_normal((count, LATENT_SIZE), np.float32)

    def ranks() -> NDArray[np.float64]:
        return np.concatenate(
            [ratio.ranks(sampler.render(z + shift)) for z in in_chunks(noise, 500)]
        )

    found = ranks()
    # For normal noise, the slope of a linear fit is the gradient of the mean (Stein's lemma).
    slope = np.linalg.lstsq(noise - noise.mean(axis=0), found - found.mean())[0]
    for attempt in range(2):
        found = ranks() if attempt else found
        shift += (0.5 - found.mean()) * slope / max(slope @ slope, 1e-12)
        shift *= _LONGEST_SHIFT / max(float(np.linalg.norm(shift)), _LONGEST_SHIFT)
    return shift
