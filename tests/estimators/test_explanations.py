from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from fairgan_keras import FairClassifier, FairRegressor
from fairgan_keras.estimators import explanations
from fairgan_keras.estimators.explanations import explain

pytestmark = pytest.mark.filterwarnings("ignore::fairgan_keras.FairnessWarning")
RANDOM = np.random.default_rng(0)
ROWS = 1500
X = pd.DataFrame(RANDOM.normal(size=(ROWS, 4)), np.arange(ROWS)[::-1], list("abcd"))
X["job"] = RANDOM.choice(["cook", "nurse", "pilot"], ROWS)
MERIT = (X["a"] + X["b"] * X["c"] + (X["job"] == "pilot")).to_numpy() + RANDOM.normal(0, 0.5, ROWS)


@pytest.fixture(scope="module")
def model():
    y = np.where(MERIT > 0, "approved", "declined")
    return FairClassifier(max_gap=None, pos_label="approved", steps=300).fit(X, y)


def shapley_values(model, rows):
    """By the definition, through the model's own predictor."""
    encoder, count = model.encoder_, len(model.encoder_.spans)
    own = encoder.encode(rows)

    def worth(coalition):
        mixed = np.tile(encoder.mean, (len(rows), 1))
        for column in coalition:
            mixed[:, encoder.spans[column]] = own[:, encoder.spans[column]]
        return -logit(model.predictor_(mixed)[:, 0])

    values = np.zeros((len(rows), count))
    for column, size in np.ndindex(count, count):
        weight = factorial(size) * factorial(count - size - 1) / factorial(count)
        for others in combinations(set(range(count)) - {column}, size):
            values[:, column] += weight * (worth((*others, column)) - worth(others))
    return values


def test_few_columns_get_their_exact_shapley_values(model):
    found = explain(model, X[:40])
    assert (list(found), list(found.index)) == (list(X), list(X.index[:40]))
    np.testing.assert_allclose(found, shapley_values(model, X[:40]), atol=1e-4)


def test_the_way_for_many_columns_is_close_to_them_and_adds_up(model, monkeypatch):
    monkeypatch.setattr(explanations, "_MOST_COLUMNS_EXACTLY", 0)
    found, exact = explain(model, X[:300]), shapley_values(model, X[:300])
    assert np.abs(found - exact).mean(axis=None) < 0.05 * np.abs(exact).mean()
    assert np.ptp(found.sum(axis=1) - logit(model.predict_proba(X[:300])[:, 0])) < 1e-8
    np.testing.assert_allclose(explain(model, X[7:8]), found[7:8], atol=1e-4)


def test_of_several_classes_the_wanted_ones_log_odds_are_explained():
    y = np.digitize(MERIT, [-1, 1])
    model = FairClassifier(max_gap=None, pos_label=2, steps=30).fit(X, y)
    assert np.ptp(explain(model, X).sum(axis=1) - logit(model.predict_proba(X)[:, 2])) < 1e-8


def test_a_regressor_is_explained_in_its_targets_units():
    model = FairRegressor(max_gap=None, steps=30).fit(X, 1000 * MERIT)
    assert np.ptp(explain(model, X).sum(axis=1) - model.predict(X)) < 1e-7


@pytest.mark.parametrize("old", [expit(X["a"]), 600 + 50 * X["a"]], ids=["chances", "points"])
def test_a_repaired_models_old_score_is_one_of_its_reasons(old):
    table = X.drop(columns="a").assign(old=old)
    model = FairClassifier(max_gap=0.05, base_score="old", steps=50)
    model.fit(table, MERIT > 0, sensitive_features=X["a"].to_numpy() + X["d"].to_numpy() > 0)
    found = model.explain(table)
    assert np.ptp(found.sum(axis=1) - logit(model.predict_proba(table)[:, 1])) < 1e-8
    # Without a limit nothing is corrected, so the old score is the only reason.
    found = model.set_params(max_gap=None).fit(table, MERIT > 0).explain(table)
    assert found["old"].corr(X["a"]) == pytest.approx(1)
    assert abs(found["old"].median()) < 0.05
    assert (explanations.against(found, 2)[:, 1] == -1).all()
