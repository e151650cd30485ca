"""The paper's algorithms as Keras models, their divergences and their sampler."""

from fairgan_keras.training.algorithms import DemographicParityModel, EqualizedOddsModel
from fairgan_keras.training.batches import group_batches
from fairgan_keras.training.divergences import Divergence, ExactWasserstein, Jensen, Wasserstein
from fairgan_keras.training.fair_gan import FairGAN
from fairgan_keras.training.gan_draws import gan_batches

__all__ = [
    "DemographicParityModel",
    "Divergence",
    "EqualizedOddsModel",
    "ExactWasserstein",
    "FairGAN",
    "Jensen",
    "Wasserstein",
    "gan_batches",
    "group_batches",
]
