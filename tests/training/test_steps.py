"""One step of each algorithm, against the printed step worked in NumPy by finite differences.

These tests use no TensorFlow of their own: test_jax.py runs them on that backend too.
"""

from itertools import combinations

import keras
import numpy as np
import pytest
from scipy.special import expit

from fairgan_keras.networks import SpectralNormalization
from fairgan_keras.training import (
    DemographicParityModel,
    EqualizedOddsModel,
    Jensen,
    Wasserstein,
    group_batches,
)

RATE, CRITIC_RATE, WEIGHT, CRITIC_STEPS, M = 0.3, 0.2, 0.7, 3, 24


def network(inputs, outputs, last, spectral=False):
    wrap = SpectralNormalization if spectral else lambda layer: layer
    layers = [keras.layers.Dense(3, "tanh"), keras.layers.Dense(outputs, last)]
    return keras.Sequential([keras.Input((inputs,)), *map(wrap, layers)])


def forward(weights, x, last):
    return last(np.tanh(x @ weights[0] + weights[1]) @ weights[2] + weights[3])


def descend(function, weights, rate):
    gradients = [np.zeros_like(weight) for weight in weights]
    for weight, gradient in zip(weights, gradients, strict=True):
        for index in np.ndindex(weight.shape):
            for sign in (1, -1):
                weight[index] += sign * 1e-6
                gradient[index] += sign * function() / 2e-6
                weight[index] -= sign * 1e-6
    for weight, gradient in zip(weights, gradients, strict=True):
        weight -= rate * gradient


def values(variables):
    return [variable.numpy().astype(float) for variable in variables]


class NumpyWasserstein:
    def __init__(self, critic):
        self.weights = values(critic.trainable_weights)
        self.vectors = values(critic.non_trainable_weights)

    def gap(self, first, second, training):
        normalizers = []
        for index, kernel in enumerate(self.weights[::2]):
            left = kernel @ self.vectors[index]
            left /= np.linalg.norm(left)
            right = left @ kernel / np.linalg.norm(left @ kernel)
            normalizers.append((left, right))
            if training:
                self.vectors[index] = right

        def estimate():
            weights = list(self.weights)
            for index, (left, right) in enumerate(normalizers):
                weights[2 * index] = weights[2 * index] / (left @ weights[2 * index] @ right)
            return forward(weights, first, np.mean) - forward(weights, second, np.mean)

        return estimate

    def learn(self, first, second):
        descend(self.gap(first, second, training=True), self.weights, -CRITIC_RATE)

    def penalty(self, first, second):
        return self.gap(first, second, training=False)()


class NumpyJensen:
    def __init__(self, critic):
        self.weights = values(critic.trainable_weights)

    def cross_entropy(self, ones, zeros):
        ones, zeros = forward(self.weights, ones, expit), forward(self.weights, zeros, expit)
        return -(np.log(ones).mean() + np.log(1 - zeros).mean()) / 2

    def learn(self, first, second):
        descend(lambda: self.cross_entropy(first, second), self.weights, CRITIC_RATE)

    def penalty(self, first, second):
        return self.cross_entropy(second, first)


@pytest.mark.parametrize(
    ("criterion", "adversary", "groups", "shared"),
    [
        ("demographic_parity", "wasserstein", 2, False),
        ("demographic_parity", "jensen", 2, False),
        ("equal_opportunity", "wasserstein", 2, False),
        ("equalized_odds", "wasserstein", 2, False),
        ("equalized_odds", "wasserstein", 2, True),
        ("demographic_parity", "wasserstein", 3, False),
    ],
)
def test_one_step(criterion, adversary, groups, shared):
    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    s, y = random.integers(groups, size=200), random.integers(2, size=200)
    X = (random.normal(size=(200, 2)) + s[:, None]).astype("float32")
    odds = criterion == "equalized_odds"
    width = 2 if odds else 1
    if adversary == "jensen":
        divergence, worked = Jensen(network(width, 1, "sigmoid")), NumpyJensen
    else:
        divergence, worked = Wasserstein(network(width, 1, None, spectral=True)), NumpyWasserstein
    first_network = network(2, width, "sigmoid")
    if odds:
        model = EqualizedOddsModel(first_network, network(2, 1, "sigmoid"), divergence, WEIGHT)
    else:
        model = DemographicParityModel(first_network, divergence, WEIGHT, num_groups=groups)
    sgd = keras.optimizers.SGD
    model.compile(sgd(RATE), "binary_crossentropy", critic_optimizer=sgd(CRITIC_RATE))
    weights = values(model.predictor_variables)
    critics = [worked(each.critic) for each in model.divergences]

    batches = group_batches(
        X, y, s, criterion=criterion, batch_size=M, critic_steps=CRITIC_STEPS, shared_draw=shared
    )
    batch = keras.tree.map_structure(np.asarray, next(iter(batches)))
    model.train_on_batch(*batch)

    # Who is in which cell is looked up in the data, and not read from the batch.
    inputs = batch[0]["inputs"]
    rows = (inputs[:, None] == X).all(axis=2).argmax(axis=1)
    strata = {"demographic_parity": [y >= 0], "equal_opportunity": [y == 1]}.get(
        criterion, [y == 0, y == 1]
    )
    pairs = list(combinations(range(groups), 2))
    duties = [(stratum, pair) for stratum in range(len(strata)) for pair in pairs]
    cell_shares = np.array([np.mean((y == y[row]) & (s == s[row])) for row in rows])
    loss_weights = 4 * cell_shares if shared else 1

    def judged(x):
        return forward(weights[:4], x, expit)

    def sides(stratum, pair):
        return [judged(inputs[(strata[stratum] & (s == group))[rows]]) for group in pair]

    def objective():
        score = (forward(weights[4:], judged(inputs), expit) if odds else judged(inputs))[:, 0]
        loss = -np.mean(loss_weights * np.log(np.where(y[rows], score, 1 - score)))
        gaps = [critic.penalty(*sides(*duty)) for critic, duty in zip(critics, duties, strict=True)]
        return loss + WEIGHT * sum(gaps) / len(pairs)

    if shared:
        seen = [[sides(*duty) for duty in duties]] * CRITIC_STEPS
        descend(objective, weights, RATE)
    else:
        seen = [
            [[judged(draw[stratum, group]) for group in pair] for stratum, pair in duties]
            for draw in batch[0]["critic_inputs"]
        ]
    for draw in seen:
        for critic, samples in zip(critics, draw, strict=True):
            critic.learn(*samples)
    if not shared:
        descend(objective, weights, RATE)

    expected = weights + [weight for critic in critics for weight in critic.weights]
    actual = values(model.predictor_variables + model.critic_variables)
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5)
