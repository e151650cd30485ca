"""Each network against its table in appendix C: name, activation, normalisation and output."""

import keras
import pytest

from fairgan_keras import networks

RELU, BATCH, SPECTRAL = "relu", "batch", "spectral"

TABLE_CLASSIFIER = [
    ("dense1", RELU, None, (128,)),
    ("dense2", RELU, None, (64,)),
    ("dense3", RELU, None, (32,)),
    ("OutputF", "sigmoid", None, (1,)),
]
WASSERSTEIN_CRITIC = [
    ("dense1", RELU, SPECTRAL, (64,)),
    ("dense2", RELU, SPECTRAL, (32,)),
    ("OutputA", "linear", SPECTRAL, (1,)),
]
JENSEN_ADVERSARY = [
    ("dense1", RELU, None, (64,)),
    ("dense2", RELU, None, (32,)),
    ("OutputA", "sigmoid", None, (1,)),
]
CELEBA_CLASSIFIER = [
    ("Conv1", RELU, BATCH, (64, 64, 32)),
    ("Conv2", RELU, BATCH, (64, 64, 32)),
    ("pool0", "MaxPooling2D", None, (32, 32, 32)),
    ("Conv3", RELU, BATCH, (32, 32, 64)),
    ("Conv4", RELU, BATCH, (32, 32, 64)),
    ("Conv5", RELU, BATCH, (32, 32, 64)),
    ("pool1", "MaxPooling2D", None, (16, 16, 64)),
    ("Conv6", RELU, BATCH, (16, 16, 128)),
    ("Conv7", RELU, BATCH, (16, 16, 128)),
    ("Conv8", RELU, BATCH, (16, 16, 128)),  # Printed 316×16×128.
    ("pool2", "MaxPooling2D", None, (8, 8, 128)),
    ("Conv9", RELU, BATCH, (8, 8, 256)),
    ("Conv10", RELU, BATCH, (8, 8, 256)),
    ("Conv11", RELU, BATCH, (8, 8, 256)),
    ("pool3", "MaxPooling2D", None, (4, 4, 256)),
    ("Flat0", "Flatten", None, (4096,)),
    ("dense1", RELU, None, (32,)),
    ("OutputF", "sigmoid", None, (1,)),
]
AUTOENCODER = [
    ("Conv0", RELU, None, (28, 28, 64)),
    ("pool0", "MaxPooling2D", None, (14, 14, 64)),  # Printed with 32 channels.
    ("Conv1", RELU, None, (14, 14, 128)),
    ("Conv2", RELU, None, (14, 14, 256)),
    ("pool2", "MaxPooling2D", None, (7, 7, 256)),
    ("Conv3", RELU, None, (7, 7, 256)),
    ("up0", "UpSampling2D", None, (14, 14, 256)),
    ("Conv4", RELU, None, (14, 14, 128)),
    ("up1", "UpSampling2D", None, (28, 28, 128)),  # Printed as a second up0.
    ("Conv5", RELU, None, (28, 28, 128)),
    ("Conv6", RELU, None, (28, 28, 128)),
    ("OutputT", RELU, None, (28, 28, 3)),
]
IMAGE_CRITIC = [
    ("Conv0", RELU, SPECTRAL, (28, 28, 32)),
    ("pool0", "MaxPooling2D", None, (14, 14, 32)),
    ("Conv1", RELU, SPECTRAL, (14, 14, 64)),
    ("Conv2", RELU, SPECTRAL, (14, 14, 128)),
    ("pool2", "MaxPooling2D", None, (7, 7, 128)),
    ("Flat0", "Flatten", None, (6272,)),
    ("dense2", RELU, SPECTRAL, (32,)),
    ("OutputA", "linear", SPECTRAL, (1,)),
]


def describe(network):
    rows = []
    for layer in network.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            rows[-1] = (*rows[-1][:2], BATCH, rows[-1][3])
            continue
        spectral = isinstance(layer, networks.SpectralNormalization)
        inner = layer.layer if spectral else layer
        assert getattr(inner, "kernel_size", (3, 3)) == (3, 3)
        kind = inner.activation.__name__ if inner.weights else type(inner).__name__
        rows.append((layer.name, kind, SPECTRAL if spectral else None, layer.output.shape[1:]))
    return rows


@pytest.mark.parametrize(
    ("build", "input_shape", "table"),
    [
        (lambda: networks.table_classifier(17), (17,), TABLE_CLASSIFIER),
        (networks.wasserstein_critic, (1,), WASSERSTEIN_CRITIC),
        (networks.jensen_adversary, (1,), JENSEN_ADVERSARY),
        (networks.celeba_classifier, (64, 64, 3), CELEBA_CLASSIFIER),
        (networks.fashion_autoencoder, (28, 28, 3), AUTOENCODER),
        (networks.image_critic, (28, 28, 3), IMAGE_CRITIC),
    ],
)
def test_the_network_is_its_table(build, input_shape, table):
    network = build()
    assert network.input_shape[1:] == input_shape
    assert describe(network) == table


def test_the_two_parts_of_a_network_share_its_weights():
    network = networks.table_classifier(3)
    transform, classifier = networks.split_after(network, "dense2")
    assert transform.output_shape == (None, 64)
    assert list(map(id, transform.weights + classifier.weights)) == list(map(id, network.weights))
