import numpy as np
import pytest
from sklearn.metrics.pairwise import polynomial_kernel

from fairgan_keras.metrics.kernel_distance import kernel_distance


def test_it_is_the_unbiased_mmd_under_scikit_learns_polynomial_kernel():
    random = np.random.default_rng(0)
    real, generated = random.normal(size=(30, 5)), random.normal(0.5, size=(40, 5))
    within = (polynomial_kernel(x)[~np.eye(len(x), dtype=bool)].mean() for x in (real, generated))
    expected = sum(within) - 2 * polynomial_kernel(real, generated).mean()
    assert kernel_distance(real, generated).value == pytest.approx(expected)


def test_two_samples_of_one_distribution_score_zero_within_the_spread():
    real, generated = np.random.default_rng(0).normal(size=(2, 9000, 8))
    value, spread = kernel_distance(real[:3000], generated)
    assert abs(value) < 3 * spread < 0.03
