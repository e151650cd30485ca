"""The paper's algorithms as Keras models, their divergences and their sampler."""

from fairgan_keras.training.algorithms import DemographicParityModel, EqualizedOddsModel
from fairgan_keras.training.divergences import Divergence, ExactWasserstein, Jensen, Wasserstein
from fairgan_keras.training.sampling import group_batches

__all__ = [
    "DemographicParityModel",
    "Divergence",
    "EqualizedOddsModel",
    "ExactWasserstein",
    "Jensen",
    "Wasserstein",
    "group_batches",
]
