"""The dense networks of appendix C.2."""

from keras import Input, Sequential
from keras.layers import Dense

from fairgan_keras.networks.spectral_normalization import SpectralNormalization


def table_classifier(variables: int) -> Sequential:
    """The network F for Adult and Bank: the first table of C.2."""
    return Sequential(
        [
            Input((variables,), name="Input0"),
            Dense(128, "relu", name="dense1"),
            Dense(64, "relu", name="dense2"),
            Dense(32, "relu", name="dense3"),
            Dense(1, "sigmoid", name="OutputF"),
        ]
    )


def wasserstein_critic(variables: int = 1) -> Sequential:
    """The network A in its Wasserstein form: the third table of C.2."""
    return Sequential(
        [
            Input((variables,), name="Input0"),
            SpectralNormalization(Dense(64, "relu", name="dense1")),
            SpectralNormalization(Dense(32, "relu", name="dense2")),
            SpectralNormalization(Dense(1, "linear", name="OutputA")),
        ]
    )


def jensen_adversary(variables: int = 1) -> Sequential:
    """The network A in its GAN form: the third table of C.2."""
    return Sequential(
        [
            Input((variables,), name="Input0"),
            Dense(64, "relu", name="dense1"),
            Dense(32, "relu", name="dense2"),
            Dense(1, "sigmoid", name="OutputA"),
        ]
    )
