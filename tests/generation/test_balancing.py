import numpy as np
import pytest

from fairgan_keras.generation.balancing import DensityRatios, density_ratios


def weighted_shares(biased, reference, distance, power=None):
    """Each group is a cloud of spread 1, `distance` from every other."""
    random = np.random.default_rng(0)
    groups = [random.permutation(np.repeat(range(len(x)), x)) for x in (biased, reference)]
    clouds = [distance / 2**0.5 * np.eye(12)[x] + random.normal(size=(len(x), 12)) for x in groups]
    ratios = density_ratios(*clouds, describe=lambda rows: rows)
    weights = ratios.weights(power or ratios.balancing_power)
    return np.bincount(groups[0], weights) / weights.sum()


@pytest.mark.parametrize(
    ("biased", "reference", "distance"),
    [
        ((9000, 1000), (500, 500), 12),
        ((36_000, 4000), (4000, 4000), 3),
        ((32_000, 8000), (4000, 4000), 3),
        ((7000, 2200, 800), (600, 600, 600), 12),
        ((9000, 1000), (700, 300), 12),
        ((5000, 5000), (500, 500), 3),
    ],
)
def test_the_weighted_groups_take_their_shares_in_the_reference(biased, reference, distance):
    expected = np.divide(reference, sum(reference))
    np.testing.assert_allclose(weighted_shares(biased, reference, distance), expected, atol=0.03)


def test_no_fixed_power_suits_both_clear_and_doubtful_groups():
    assert weighted_shares((36_000, 4000), (4000, 4000), 3, power=1)[1] < 0.42
    assert weighted_shares((9000, 1000), (500, 500), 12, power=1.5)[1] > 0.7


@pytest.mark.parametrize("distance", [1.5, 2])
def test_groups_that_shade_into_each_other_are_not_exaggerated(distance):
    """Half of the reference looks like the rare group. Balancing the labels would give over 70%."""
    random = np.random.default_rng(0)
    sides = [np.repeat([-0.5, 0.5], sizes) for sizes in ((34_000, 6000), (3000, 3000))]
    clouds = [random.normal(size=(len(x), 4)) + np.outer(x, [distance, 0, 0, 0]) for x in sides]
    ratios = density_ratios(*clouds, describe=lambda rows: rows)
    weights = ratios.weights(ratios.balancing_power)
    assert 0.47 < np.average(clouds[0][:, 0] > 0, weights=weights) < 0.6


def test_a_few_images_never_take_all_the_weight():
    weights = DensityRatios(np.r_[np.full(9999, 1e-3), 9990], 0.0).weights(1.5)
    assert weights.mean() == pytest.approx(1)
    assert weights.sum() ** 2 / np.sum(weights**2) >= 100


def test_identical_images_are_weighted_alike():
    ratios = density_ratios(np.ones((50, 4)), np.ones((10, 4)), describe=lambda rows: rows)
    np.testing.assert_allclose(ratios.weights(ratios.balancing_power), 1)
