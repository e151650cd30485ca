import numpy as np
import pytest
from scipy.linalg import sqrtm

from fairgan_keras import metrics
from fairgan_keras.metrics.frechet import FrechetReference


def features(seed, count, shift=0.0):
    mixing = np.random.default_rng(int(10 * shift)).normal(size=(6, 6))
    return np.random.default_rng(seed).gamma(2, size=(count, 6)) @ mixing + shift


def test_fid_is_the_formula_with_scipys_matrix_root():
    real, fake = features(0, 300), features(1, 200, 0.5)
    first, second = np.cov(real.T), np.cov(fake.T)
    expected = np.sum((real.mean(0) - fake.mean(0)) ** 2)
    expected += np.trace(first + second - 2 * sqrtm(first @ second).real)
    assert metrics.fid(real, fake) == pytest.approx(expected, 1e-9)


def test_fewer_images_than_features_give_a_real_distance_and_a_warning():
    few = np.random.default_rng(0).normal(size=(20, 192)).astype("float32")
    with pytest.warns(UserWarning, match="fewer images"):
        assert 0 <= metrics.fid(few, few) < 1e-9
    with pytest.warns(UserWarning, match="fewer images"):
        assert metrics.fid(few, few + 1) == pytest.approx(192)
    assert FrechetReference(few).distance(np.ones((5, 192))).value > 0


def test_the_spread_is_that_of_fresh_samples():
    reference = FrechetReference(features(0, 2000))
    values, spreads = np.transpose([reference.distance(features(n, 800, 0.5)) for n in range(200)])
    assert spreads.mean() == pytest.approx(values.std(), rel=0.15)


def test_a_group_that_never_appears_counts():
    assert metrics.fairness_discrepancy([100, 0]) == pytest.approx(0.5**0.5)
    assert metrics.fairness_discrepancy([90, 10]) == pytest.approx(0.4 * 2**0.5)
    assert metrics.fairness_discrepancy([5, 5, 5]) == 0


def test_two_groups_are_corrected_as_cleam_does():
    found = metrics.corrected_discrepancy([7000, 3000], [[960, 40], [80, 920]])
    share = (0.7 - 0.08) / (0.96 + 0.92 - 1)
    assert found.shares == pytest.approx([share, 1 - share])
    assert found.corrected == pytest.approx(2**0.5 * (share - 0.5))


@pytest.mark.parametrize("shares", [[1 / 3] * 3, [0.6, 0.3, 0.1]])
def test_the_interval_covers_the_truth_even_at_zero(shares):
    random, rates = np.random.default_rng(0), 0.85 * np.eye(3) + 0.05
    truth, covered = metrics.fairness_discrepancy(shares), 0
    for _ in range(60):
        counts, confusion = random.multinomial(2000, shares @ rates), random.multinomial(100, rates)
        found = metrics.corrected_discrepancy(counts, confusion)
        covered += found.low <= truth + 1e-12 <= found.high < truth + 0.2
    assert covered >= 55


def test_a_classifier_that_guesses_is_refused():
    with pytest.raises(ValueError, match="does not tell the groups apart"):
        metrics.corrected_discrepancy([5, 5], [[5, 5], [5, 5]])
