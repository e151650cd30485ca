"""A model that the user already has, and a fixed share of people to select."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import precision_score, recall_score

from fairgan_keras import FairClassifier, load, metrics


@pytest.fixture(scope="module")
def scored(loans):
    """With the true chance of repaying, rounded as a vendor's would be."""

    def make(rows, seed=0, offset=0.0):
        X, merit, s = loans(rows, seed, groups=("a", "b"), offset=offset)
        chance = expit(2 * X["income"].fillna(0) + offset + 0.01 * np.sin(np.arange(rows)))
        return X.assign(old=chance.round(3)), np.where(merit > 0, "good", "not good"), s

    return make


@pytest.mark.parametrize("max_gap", [None, 0.7])
def test_without_a_limit_to_meet_every_decision_stays(max_gap, scored):
    X, y, s = scored(3000)
    model = FairClassifier(max_gap=max_gap, base_score="old", pos_label="good", threshold=0.3)
    model.fit(X, y, sensitive_features=s)
    X, _, _ = scored(20_000, seed=1)
    np.testing.assert_array_equal(model.predict(X) == "good", X["old"] > 0.3)
    assert not model.evidence_.changes[["gained", "lost"]].any(axis=None)


def test_credit_points_are_repaired_at_a_fixed_rate_and_saved(scored, tmp_path):
    def in_points(X):
        odds = X["old"].clip(1e-3, 0.999) / (1 - X["old"].clip(1e-3, 0.999))
        return X.assign(old=600 + 40 * np.log(odds))

    X, y, s = scored(20_000, offset=2.0)
    model = FairClassifier(
        max_gap=None, min_ratio=0.85, base_score="old", selection_rate=0.6, pos_label="good"
    )
    model.fit(in_points(X), y, sensitive_features=s).save(tmp_path / "model.keras")
    model = load(tmp_path / "model.keras")
    assert model.evidence_.verdict == "met"
    assert model.evidence_.base.ratios["good"].value < 0.55

    X, y, s = scored(60_000, seed=1, offset=2.0)
    X = in_points(X)
    now, before = model.predict(X) == "good", X["old"] > X["old"].quantile(0.4)
    assert now.mean() == pytest.approx(0.6, abs=0.01)
    assert 0.85 < metrics.disparate_impact_ratio(now, sensitive_features=s, pos_label=True) < 0.95
    evidence = model.evaluate(X, y, sensitive_features=s)
    assert evidence.precision == pytest.approx(precision_score(y == "good", now))
    assert evidence.recall == pytest.approx(recall_score(y == "good", now))
    gained = (now & ~before).groupby(s).sum()
    np.testing.assert_allclose(evidence.changes["gained"], gained, atol=40)
    chances = model.predict_proba(X[:50])[:, 0]
    left = np.log(chances / (1 - chances)) - model.explain(X[:50]).sum(axis=1)
    assert np.ptp(left) < 1e-3


def test_a_rare_outcome_is_flagged_at_its_volume_under_equal_opportunity(loans):
    X, merit, s = loans(30_000, groups=("a", "b"), offset=-3.0)
    model = FairClassifier("equal_opportunity", 0.12, selection_rate=0.1)
    model.fit(X, merit > 0, sensitive_features=s)
    X, merit, s = loans(100_000, seed=1, groups=("a", "b"), offset=-3.0)
    flagged = model.predict(X)
    assert flagged.mean() == pytest.approx(0.1, abs=0.01)
    recalls = [flagged[(merit > 0) & (s == group)].mean() for group in "ab"]
    assert np.ptp(recalls) < 0.12
    assert min(recalls) > 0.3


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda old: 1 - old, {}, "other outcome's chance"),
        (lambda old: old.mask(old > 0.9), {}, "is missing in"),
        (lambda old: old, {"pos_label": None}, "Set pos_label"),
        (lambda old: old, {"selection_rate": 0.5, "threshold": 0.7}, "only one"),
    ],
)
def test_a_score_that_cannot_be_meant_is_refused(change, settings, message, scored):
    X, y, s = scored(500)
    model = FairClassifier(**{"base_score": "old", "pos_label": "good", **settings})
    with pytest.raises(ValueError, match=message):
        model.fit(X.assign(old=change(X["old"])), y, sensitive_features=s)
