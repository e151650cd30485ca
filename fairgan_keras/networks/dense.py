"""The dense networks of appendix C.2, and the cut that Algorithm 2 makes in a classifier."""

from keras import Input, Sequential
from keras.layers import Dense

from fairgan_keras.networks.spectral_normalization import SpectralNormalization


def table_classifier(variables: int) -> Sequential:
    """The network F for Adult and Bank: the first table of C.2.

    Args:
        variables: The number of encoded input columns.

    Returns:
        A new network that gives one probability for each row.

    Example:
        >>> table_classifier(10).output_shape
        (None, 1)
    """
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
    """The network A in its Wasserstein form: the third table of C.2.

    Args:
        variables: How many numbers the critic sees for each row.

    Returns:
        A new 1-Lipschitz network with one linear output, for `Wasserstein(critic)`.
    """
    return Sequential(
        [
            Input((variables,), name="Input0"),
            SpectralNormalization(Dense(64, "relu", name="dense1")),
            SpectralNormalization(Dense(32, "relu", name="dense2")),
            SpectralNormalization(Dense(1, "linear", name="OutputA")),
        ]
    )


def jensen_adversary(variables: int = 1) -> Sequential:
    """The network A in its GAN form: the third table of C.2.

    Args:
        variables: How many numbers the adversary sees for each row.

    Returns:
        A new network that gives the probability of the first group, for `Jensen(adversary)`.
    """
    return Sequential(
        [
            Input((variables,), name="Input0"),
            Dense(64, "relu", name="dense1"),
            Dense(32, "relu", name="dense2"),
            Dense(1, "sigmoid", name="OutputA"),
        ]
    )


def split_after(network: Sequential, name: str) -> tuple[Sequential, Sequential]:
    """Cut a network in two, as Algorithm 2 cuts the classifier into T and F.

    Args:
        network: The network to cut.
        name: The last layer of the first part.

    Returns:
        The layers up to the named one, and the rest. Both share the network's weights.

    Example:
        >>> transform, classifier = split_after(table_classifier(10), "dense2")
        >>> transform.output_shape
        (None, 64)
    """
    last = network.get_layer(name)
    cut = network.layers.index(last) + 1
    head = Sequential([Input(network.input_shape[1:]), *network.layers[:cut]])
    tail = Sequential([Input(head.output_shape[1:]), *network.layers[cut:]])
    return head, tail
