"""The limit on people whom the model never saw, and what the evidence says of it."""

from concurrent.futures import ThreadPoolExecutor

import fairlearn.metrics as fairlearn
import keras
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from fairgan_keras import FairClassifier, FairnessWarning, FairRegressor, UnfamiliarRowsWarning
from fairgan_keras.training.building import building

quiet = pytest.mark.filterwarnings("ignore::fairgan_keras.FairnessWarning")


def gap(decisions, groups, weights=None):
    table = pd.DataFrame({"chosen": decisions, "weight": 1.0 if weights is None else weights})
    totals = (
        table.assign(chosen=table["chosen"] * table["weight"]).groupby(np.asarray(groups)).sum()
    )
    return np.ptp(totals["chosen"] / totals["weight"])


def memorable(rows, seed):
    """With sixty columns of noise, a network can learn its training rows' groups by heart."""
    random = np.random.default_rng(seed)
    s = random.random(rows) < 0.3
    skill, proxy = random.normal(size=(2, rows)) + [[1.0], [1.5]] * s
    X = np.c_[skill, proxy, random.normal(size=(rows, 60))]
    return X, 2 * skill - 0.6 + random.logistic(size=rows) > 0, s


@pytest.mark.parametrize("own_network", [False, True])
def test_the_limit_holds_where_the_groups_could_be_memorised(own_network):
    X, y, s = memorable(5000, seed=0)
    with building(seed=0):
        network = keras.Sequential([keras.Input((62,)), keras.layers.Dense(32, "relu")])
    model = FairClassifier(max_gap=0.05, network=network if own_network else None)
    evidence = model.fit(X, y, sensitive_features=s).evidence_
    assert evidence.source == ("held-out" if own_network else "out-of-fold")
    assert evidence.rows == pytest.approx(1000 if own_network else 5000, abs=4)
    X, y, s = memorable(40_000, seed=1)
    found = gap(decisions := model.predict(X), s)
    # A steering split has few rows, and is allowed 1.5 of their standard errors.
    assert found < 0.05 + own_network * 1.5 * (0.25 / 0.21 / evidence.rows) ** 0.5
    # One sample in twenty misses its 95% interval, so this one is held to the 99% interval.
    assert found < evidence.gap.value + 2.58 / 1.96 * (evidence.gap.high - evidence.gap.value)
    # A constant answer would be right for half of them.
    assert np.mean(decisions == y) > (0.6 if own_network else 0.7)


def test_a_dozen_people_neither_set_the_headline_nor_bend_the_model(loans):
    X, merit, s = loans(12_000, groups=("a", "b"))
    y, X = merit > 0, X.drop(columns="group")
    richest = X["income"].rank(ascending=False) <= 12
    without = FairClassifier(max_gap=0.06).fit(X, y, sensitive_features=s)
    model = FairClassifier(max_gap=0.06).fit(X, y, sensitive_features=s.mask(richest, "few"))
    assert np.mean(model.predict(X) == without.predict(X)) > 0.97
    evidence = model.evidence_
    assert evidence.small_groups == ["few"]
    assert evidence.gap.value < 0.06 < 0.3 < evidence.audit.gap().value
    assert (evidence.verdict, evidence.measurable_verdict) == ("too few rows to tell", "met")
    assert evidence.measurable_gap.high <= evidence.max_gap
    assert "“few”" in str(evidence)


def test_the_rows_that_a_group_is_said_to_need_are_enough(loans):
    X, merit, s = loans(60_000, groups=("a", "b"))
    model = FairClassifier(max_gap=0.05, steps=200).fit(
        X[:6000], merit[:6000] > 0, sensitive_features="group"
    )

    def support(rows):
        some = (s == "a") | ((s == "b").cumsum() <= rows)
        return model.evaluate(X[some], merit[some] > 0, sensitive_features="group").support

    short = support(100)
    assert (short.group, short.rows) == ("b", 100)
    assert short.smallest_gap == pytest.approx(1.96 * 0.5 / 100**0.5, rel=0.1)
    assert support(short.rows_needed) is None
    assert support(short.rows_needed // 2) is not None


@quiet
def test_a_persons_rows_stay_together_and_count_as_one():
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(300), 8)
    X = pd.DataFrame(random.normal(size=(300, 30))[person]).add_prefix("x")
    y, s = random.integers(2, size=(2, 300))[:, person]
    model = FairClassifier(max_gap=0.2, steps=300)
    blind = model.fit(X, y, sensitive_features=s).evidence_
    found = model.fit(X.assign(patient_id=person * 7 + 1000), y, sensitive_features=s).evidence_
    assert blind.score > 0.8 > 0.6 > found.score
    assert model.cluster_column_ == "patient_id"
    assert "patient_id" in model.ignored_
    assert "patient_id" in str(found)
    model.set_params(validation_fraction=0.3).fit(X, y, sensitive_features=s, clusters=person)
    assert set(np.bincount(person[model.held_out_rows_])) == {0, 8}


def test_unknown_groups_weights_and_separate_attributes_together(loans):
    def survey(rows, seed):
        X, merit, s = loans(rows, seed, groups=("a", "b"))
        random = np.random.default_rng([seed, 1])
        old = X["income"].fillna(0) + random.normal(size=rows) > 0
        # Unweighted, the poorer half of group b is far rarer than it is in the population.
        weight = np.where((s == "b") & (X["income"] < 0.7), 4.0, 1.0)
        X = X.assign(tenure=old + random.normal(0, 0.3, rows), old=old, weight=weight)
        return X, merit > 0

    X, y = survey(30_000, seed=0)
    X["group"] = X["group"].mask(np.arange(len(X)) % 3 == 0)
    model = FairClassifier(max_gap=0.06, intersect=False, missing_group="exclude")
    model.fit(X, y, sensitive_features=["group", "old"], survey_weight="weight")
    assert model.groups_ == ["group: a", "group: b", "old: False", "old: True"]
    assert set(model.ignored_) == {"group", "old", "weight"}
    assert model.evidence_.rows == len(X)
    X, y = survey(60_000, seed=1)
    decisions = model.predict(X)
    assert all(gap(decisions, X[name], X["weight"]) < 0.06 for name in ("group", "old"))
    assert gap(decisions, X["group"]) > 0.1


def test_approving_nearly_everyone_is_no_success(loans):
    X, merit, s = loans(offset=4.5)
    with pytest.warns(FairnessWarning, match="selection_rate"):
        model = FairClassifier().fit(X, merit > 0, sensitive_features=s)
    evidence, scores = model.evidence_, model.evidence_predictions_["score"]
    assert evidence.verdict == "nearly constant decisions"
    assert evidence.selection_rate == pytest.approx(np.mean(scores > 0.5))
    assert evidence.auc == pytest.approx(roc_auc_score(merit > 0, scores), abs=1e-3)


@quiet
def test_evidence_never_describes_another_model(loans):
    X, merit, s = loans(600)
    y = pd.cut(merit, [-99, 0, 99], labels=["low", "high"])
    model = FairClassifier(max_gap=None, steps=100).fit(X, y, sensitive_features=s)
    assert model.classes_.tolist() == ["high", "low"]
    assert model.set_params(threshold=0.95).evidence_ is None
    expected = fairlearn.demographic_parity_difference(
        y == "low", model.predict(X) == "low", sensitive_features=s
    )
    assert model.evaluate(X, y, sensitive_features=s).gap.value == pytest.approx(expected)
    assert model.set_params(threshold=0.5).evidence_.rows == 600
    with pytest.warns(UnfamiliarRowsWarning, match="income"):
        model.predict(X.assign(income=X["income"] * 100))


@quiet
def test_a_held_out_target_steers_nothing(loans):
    X, merit, s = loans(600)
    model = FairRegressor(steps=20, validation_fraction=0.2)
    before = model.fit(X, merit, sensitive_features=s).predict(X)
    merit[model.held_out_rows_[0]] = 1e9
    np.testing.assert_array_equal(model.fit(X, merit, sensitive_features=s).predict(X), before)


@quiet
def test_fits_in_threads_are_as_lone_fits(loans):
    X, merit, s = loans(400)

    def fit(seed):
        model = FairClassifier(steps=20, random_state=seed)
        return model.fit(X, merit > 0, sensitive_features=s).predict_proba(X)

    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(fit, (1, 2)))
    np.testing.assert_array_equal(together, [fit(1), fit(2)])


def test_rows_that_do_not_go_together_are_refused_before_training(loans):
    X, merit, s = loans(200)
    y, model = merit > 0, FairClassifier(steps=10**7)
    with pytest.raises(ValueError, match="another order"):
        model.fit(X, y, sensitive_features=s.sample(frac=1, random_state=0))
    with pytest.raises(ValueError, match="sensitive_features_val"):
        model.fit(X, y, sensitive_features=s, X_val=X, y_val=y)
    with pytest.raises(ValueError, match="3 cluster"):
        model.fit(X, y, sensitive_features=s, clusters="district")
    model.set_params(max_gap=None, steps=1).fit(X, y, sensitive_features=s, X_val=X, y_val=y)
    assert model.evidence_.source == "out-of-fold"


def test_a_fit_that_has_not_settled_carries_on(loans):
    X, merit, s = loans(6000)
    slow = {"max_gap": 0.08, "learning_rate": 1.5e-4}
    watcher = keras.callbacks.History()
    model = FairClassifier(**slow).fit(X, merit > 0, sensitive_features=s, callbacks=[watcher])
    stopped = FairClassifier(**slow, steps=watcher.params["steps"])
    with pytest.warns(FairnessWarning, match="missed"):
        stopped.fit(X, merit > 0, sensitive_features=s)
    assert model.evidence_.gap.value < stopped.evidence_.gap.value - 0.03


def test_a_limit_that_no_two_groups_are_large_enough_for_is_not_dropped_in_silence(loans):
    X, merit, _ = loans(400)
    with pytest.warns(FairnessWarning, match="Too small to measure, or to hold to a limit: “True”"):
        FairClassifier(steps=60).fit(X, merit > 0, sensitive_features=np.arange(400) < 20)


def test_the_interval_is_raised_where_several_gaps_were_steered(loans):
    X, merit, s = loans(6000, groups=tuple("abcde"))
    evidence = FairClassifier(max_gap=0.3).fit(X, merit > 0, sensitive_features=s).evidence_
    # Four gaps: 2.50 standard errors in place of 1.96, for two groups of 1,200 near a half.
    raised = evidence.gap.high - evidence.audit.gap().high
    assert raised == pytest.approx((2.50 - 1.96) * (2 * 0.25 / 1200) ** 0.5, rel=0.06)


def test_rows_without_a_group_count_in_the_gap_when_they_form_one(loans):
    X, merit, s = loans(3000, groups=("a", "b"))
    s = s.mask(X["income"] > 1.5)
    model = FairClassifier(max_gap=0.95, missing_group="group", steps=60)
    evidence = model.fit(X, merit > 0, sensitive_features=s).evidence_
    found = gap(model.evidence_predictions_["prediction"], s.fillna("none"))
    assert (evidence.gap.value, evidence.verdict) == (pytest.approx(found), "met")


def test_unseen_categories_counts_the_rows_with_a_new_one():
    towns = pd.DataFrame({"town": ["north", "south"] * 50})
    model = FairClassifier(max_gap=None, steps=5).fit(towns, towns["town"] == "north")
    new = pd.DataFrame({"town": ["north", "east", "west"]})
    assert model.unseen_categories(new) == {"town": 2}
