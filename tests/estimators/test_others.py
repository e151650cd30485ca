import numpy as np
import pytest
from scipy.stats import wasserstein_distance
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import r2_score

from fairgan_keras import FairRegressor, FairRepresentation


def widest_emd(values, s):
    pairs = ("ab", "ac", "bc")
    return (
        max(wasserstein_distance(values[s == i], values[s == j]) for i, j in pairs) / values.std()
    )


def test_a_regressor_bounds_each_targets_distance_in_its_own_units(loans):
    X, merit, s = loans(20_000)
    targets = np.c_[1e5 + 1e4 * merit, np.tanh(merit) / 100]
    model = FairRegressor().fit(X, targets, sensitive_features=s)
    X, merit, s = loans(40_000, seed=1)
    predictions = model.predict(X)
    assert all(0.02 < widest_emd(column, s) < 0.12 for column in predictions.T)
    assert r2_score(1e5 + 1e4 * merit, predictions[:, 0]) > 0.25
    evidence = model.evaluate(X, np.c_[merit, merit], sensitive_features=s)
    assert evidence.gap.value == pytest.approx(
        max(widest_emd(column, s) for column in predictions.T)
    )


def test_a_representation_keeps_the_label_and_hides_the_group():
    random = np.random.default_rng(0)
    y, s = random.integers(2, size=(2, 8000))
    X = (random.normal(size=(8000, 2)) + 2.5 * np.c_[y, s]) @ random.normal(size=(2, 5))

    def probe(features, labels):
        model = HistGradientBoostingClassifier(max_iter=30).fit(features[:5000], labels[:5000])
        return model.score(features[5000:], labels[5000:])

    model = FairRepresentation().set_output(transform="pandas")
    features = model.fit_transform(X, y, sensitive_features=s)
    assert list(features)[-1] == f"fairrepresentation{model.n_components - 1}"
    assert probe(X, s) > 0.85
    assert probe(features, y) > 0.85
    assert probe(features, s) < 0.7
