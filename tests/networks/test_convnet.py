import keras
import numpy as np
import pytest
from scipy.special import expit

from fairgan_keras.networks.convnet import WithSideTasks, image_body


@pytest.mark.parametrize("shape", [(64, 64, 3), (28, 28), (5, 90, 1)])
def test_any_image_ends_in_64_features(shape):
    assert image_body(np.zeros((2, *shape)), decay=0.0).output_shape == (None, 64)


def test_the_side_losses_skip_unknown_groups_and_leave_the_network_as_it_is():
    random = np.random.default_rng(0)
    x, targets = random.normal(size=(3, 4)).astype("f"), np.float32([[1], [0], [1]])
    groups = np.int8([[1, 0], [0, 1], [-1, -1]])
    hidden, head = keras.layers.Dense(5, "relu"), keras.layers.Dense(1, "sigmoid")
    network = keras.Sequential([keras.Input((4,)), hidden, head])
    taught = WithSideTasks(network, 2, "binary_crossentropy")

    np.testing.assert_allclose(taught((x, targets, groups), training=True), network(x))

    def cross_entropy(side_head, truth):
        kernel, bias = side_head.get_weights()
        chances = expit(np.asarray(features) @ kernel + bias)
        return -np.log(np.where(truth == 1, chances, 1 - chances))

    losses, features = list(taught.losses), hidden(x)
    expected = [
        cross_entropy(taught.target_head, targets).mean(),
        cross_entropy(taught.group_head, groups)[:2].sum() / 3 / 2,
    ]
    np.testing.assert_allclose(losses, expected, rtol=1e-5)
    assert len(network.weights) == 4
