"""test_jax.py runs these on that backend too."""

import keras
import numpy as np
import pytest

from fairgan_keras.networks.defaults import Members
from fairgan_keras.training import DemographicParityModel
from fairgan_keras.training.building import building
from fairgan_keras.training.constraints import RateConstraint
from fairgan_keras.training.steering import Population, steered_batches

ROWS, STEPS = 1200, 12
RANDOM = np.random.default_rng(0)
GROUPS = RANDOM.choice([-1, 0, 1], ROWS, p=[0.2, 0.75, 0.05])
FOLDS, WEIGHTS = np.arange(ROWS) % 4, RANDOM.uniform(0.5, 3, ROWS)


def batches(inputs, members, targets=GROUPS == 1):
    people = Population(
        inputs, targets[:, None], GROUPS[:, None], (1, 2), GROUPS, FOLDS, WEIGHTS, np.ones(ROWS)
    )
    wanted = np.array([16, 16])
    return steered_batches(
        people, members=members, batch_size=100, cell_rows=wanted, steps=STEPS, seed=0
    )


def dealt(members):
    data = iter(batches(np.arange(ROWS), members))
    return [keras.tree.map_structure(np.asarray, next(data)) for _ in range(STEPS)]


def test_a_cycle_gives_each_member_the_other_folds_at_their_true_weights():
    seen = np.zeros((ROWS, 5))
    for draws, _, weights in dealt(4):
        rows = draws["inputs"]
        np.add.at(seen, rows, weights)
        # In proportion, the small group would give five.
        assert np.count_nonzero(draws["shares"][0, 1]) >= 10
        assert not draws["shares"][0][GROUPS[rows] != [[0], [1]]].any()
    expected = WEIGHTS[:, None] * (FOLDS[:, None] != np.arange(5)) * [1, 1, 1, 1, 0]
    np.testing.assert_allclose(seen / seen.sum(), expected / expected.sum(), rtol=1e-4)


def test_a_single_network_never_learns_from_the_rows_that_steer():
    for draws, *_ in dealt(1):
        assert FOLDS[draws["inputs"]].all()
        assert not FOLDS[draws["critic_inputs"]].any()


def test_a_member_is_untouched_by_the_labels_of_its_own_fold():
    X = RANDOM.integers(256, size=(ROWS, 5), dtype="uint8")

    def hidden_units(labels):
        with building(0):
            network = Members(X, (4, 3, 1), "sigmoid", 1e-3)
        idle = RateConstraint(np.ones((1, 2, 1)), [[0.75, 0.05]], STEPS, members=4)
        model = DemographicParityModel(network, idle)
        model.compile("sgd", "binary_crossentropy")
        model.fit(batches(X, 4, labels), verbose=0)
        return np.split(network.arrays()[0], 4, axis=1)

    labels = X[:, 0] > 128
    first, second = hidden_units(labels), hidden_units(labels ^ (FOLDS == 2))
    assert [np.array_equal(*pair) for pair in zip(first, second, strict=True)] == [0, 0, 1, 0]


@pytest.mark.parametrize(("rows", "met"), [(3, True), (4, False)])
def test_a_limit_is_met_within_its_tolerance(rows, met):
    constraint = RateConstraint(np.full((1, 2, 1), 0.125), [[0.5, 0.5]], 10, tolerance=0.1)
    values = np.float32(np.arange(10) < np.array([[rows], [0]])).reshape(1, 2, 10, 1)
    assert constraint.is_met(values, np.full((1, 2, 10), 0.1, "float32")) == met
