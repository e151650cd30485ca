from pathlib import Path

import keras
import numpy as np
import pytest
from scipy.stats import wasserstein_distance

from fairgan_keras.training import DemographicParityModel, group_batches
from fairgan_keras.training.building import building
from fairgan_keras.training.constraints import AllOf, DistanceConstraint, RateConstraint

HALVES = [[0.5, 0.5]]


def test_a_multiplier_rises_by_the_excess_and_weighs_the_soft_gap():
    constraint = RateConstraint(np.full((1, 2, 1), 0.05), HALVES, steps=10)
    values = np.float32([[0.9, 0.8, 0.7, 0.2], [0.6, 0.4, 0.3, 0.1]]).reshape(1, 2, 4, 1)
    shares = np.full((1, 2, 4), 0.25, "float32")
    assert float(constraint.penalty(values, shares)) == 0
    constraint.ascend(values, shares)
    penalty = constraint.penalty(values, shares)
    push = 0.25 * (0.75 - 0.25 - 0.1)
    multiplier = constraint.gain * push
    np.testing.assert_allclose(np.ravel(constraint.multipliers), [0, multiplier, 0, 0], 1e-5)
    weight = multiplier + constraint.stiffness * 0.1 * push
    assert float(penalty) == pytest.approx(weight * (0.65 - 0.35), 1e-5)


def test_the_distance_is_scipys():
    random = np.random.default_rng(0)
    samples = np.float32([random.beta(0.7, 0.9, 2000), random.beta(5, 5, 2000)])
    constraint = DistanceConstraint(np.zeros((1, 2, 1)), HALVES, steps=10**6)
    cells = samples[None, ..., None], np.full((1, 2, 2000), 5e-4, "f")
    for _ in range(60):
        constraint.ascend(*cells)
    distance = float(constraint.gaps(*cells)[0, 0, 1, 0])
    assert distance == pytest.approx(wasserstein_distance(*samples), rel=0.02)


def test_a_gap_ends_at_its_limit_and_the_model_can_be_saved(tmp_path):
    random = np.random.default_rng(0)
    s = random.integers(2, size=6000)
    X = random.normal(size=(6000, 2)) + np.outer(s, [2, 0])
    y = X.sum(axis=1) + random.logistic(size=6000) > 1
    with building(seed=0):
        network = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, "sigmoid")])
    model = DemographicParityModel(
        network, AllOf([RateConstraint([[[0.05], [0.05]]], HALVES, 600)])
    )
    rate = keras.optimizers.schedules.CosineDecay(0.05, 600)
    model.compile(keras.optimizers.Adam(rate), "binary_crossentropy", steps_per_execution=100)
    model.fit(group_batches(X, y, s, critic_steps=0, shared_draw=True, steps=600), verbose=0)
    model.save(tmp_path / "model.keras")
    decisions = np.asarray(keras.saving.load_model(tmp_path / "model.keras")(X)) > 0.5
    assert decisions[s == 1].mean() - decisions[s == 0].mean() == pytest.approx(0.1, abs=0.02)


def test_a_stored_model_keeps_its_multipliers_and_its_limits(tmp_path):
    stored = Path(__file__).parents[1] / "stored" / "format_2" / "constrained.keras"
    keras.saving.load_model(stored).save(tmp_path / "again.keras")
    values, shares = np.float32([[[[0.9], [0.6]], [[0.2], [0.4]]]]), np.full((1, 2, 2), 0.5, "f")
    for path in (stored, tmp_path / "again.keras"):
        (constraint,) = keras.saving.load_model(path).divergences
        assert float(constraint.penalty(values, shares)) == pytest.approx(0.707188, abs=1e-5)
        assert not constraint.is_met(values, shares)
