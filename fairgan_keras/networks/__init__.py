"""One function per table of the paper's appendix C, with a line per row."""

from fairgan_keras.networks.dense import (
    jensen_adversary,
    split_after,
    table_classifier,
    wasserstein_critic,
)
from fairgan_keras.networks.images import (
    celeba_classifier,
    fashion_autoencoder,
    fashion_classifier,
    image_critic,
)
from fairgan_keras.networks.spectral_normalization import SpectralNormalization

__all__ = [
    "SpectralNormalization",
    "celeba_classifier",
    "fashion_autoencoder",
    "fashion_classifier",
    "image_critic",
    "jensen_adversary",
    "split_after",
    "table_classifier",
    "wasserstein_critic",
]
