import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wasserstein_distance

from fairgan_keras.training import (
    DemographicParityModel,
    ExactWasserstein,
    Wasserstein,
    group_batches,
)


def trained_critic(first, second):
    keras.utils.set_random_seed(0)
    X, s = np.concatenate([first, second])[:, None], np.repeat([0, 1], len(first))
    identity = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, None, False, "ones")])
    model = DemographicParityModel(identity, Wasserstein())
    model.compile(keras.optimizers.SGD(0.0), "mse", critic_optimizer=keras.optimizers.Adam(3e-3))
    model.fit(group_batches(X, X, s, batch_size=256, steps=100), verbose=0)
    return lambda points: model.divergences[0].critic(points[:, None]).numpy()[:, 0]


@pytest.mark.parametrize(
    ("draw", "least"),
    [
        (lambda random: (random.normal(0, 1, 4000), random.normal(1.5, 1, 4000)), 0.97),
        (lambda random: (random.beta(5, 2, 4000), random.beta(1, 4, 4000)), 0.97),
        # The means are equal, and the best critic is |x|. A ReLU network with a norm of 1 in
        # every layer cannot keep both its slopes, so here the estimate is only a lower bound.
        (lambda random: (random.normal(0, 1, 4000), random.normal(0, 3, 4000)), 0.5),
    ],
    ids=["shifted", "scores", "scaled"],
)
def test_the_critic_is_1_lipschitz_and_its_estimate_nears_the_exact_distance(draw, least):
    first, second = draw(np.random.default_rng(0))
    critic = trained_critic(first, second)
    estimate = critic(first).mean() - critic(second).mean()
    assert least < estimate / wasserstein_distance(first, second) < 1.01

    grid = np.linspace(-10, 10, 2001)
    assert np.abs(np.diff(critic(grid)) / np.diff(grid)).max() < 1.01


@given(st.integers(0, 10**6))
def test_the_exact_distance_is_scipys_for_weighted_samples(seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(2, 30)).round(1).astype("float32")
    shares = random.random((2, 30)) * (random.random((2, 30)) < 0.7)
    shares = (shares / shares.sum(axis=1, keepdims=True)).astype("float32")
    ours = float(ExactWasserstein().penalty(values[..., None], shares))
    assert ours == pytest.approx(wasserstein_distance(*values, *shares), abs=1e-5)


def test_the_exact_distance_refuses_vectors():
    network = keras.Sequential([keras.Input((1,)), keras.layers.Dense(2)])
    with pytest.raises(ValueError, match="one number per row"):
        DemographicParityModel(network, ExactWasserstein())
