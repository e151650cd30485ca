import os
import pickle
import random

import fairlearn.metrics as fairlearn
import keras
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import train_test_split

from fairgan_keras import FairClassifier, FairnessWarning, load, metrics
from fairgan_keras.data import load_adult
from fairgan_keras.estimators.predictors import DenseStack
from fairgan_keras.networks.defaults import table_body
from fairgan_keras.training.resuming import Progress


def on_new_rows(model, loans, label=lambda merit: merit > 0, **population):
    X, merit, s = loans(20_000, **population)
    model.fit(X, label(merit), sensitive_features=s)
    X, merit, s = loans(60_000, seed=1, **population)
    return label(merit), model.predict(X.drop(columns="group")), s, X


def test_the_defaults_on_adult():
    adult = load_adult()
    X, X_test, y, y_test, s, s_test = train_test_split(adult.X, adult.y, adult.s, random_state=7)
    model = FairClassifier().fit(X.assign(sex=s), y, sensitive_features=s)
    decisions = model.predict(X_test)
    assert np.mean(decisions == y_test) > 0.845
    assert (
        fairlearn.demographic_parity_difference(y_test, decisions, sensitive_features=s_test)
        < 0.035
    )
    assert model.ignored_ == {"sex": "sensitive"}
    np.testing.assert_array_equal(decisions, model.predict_proba(X_test).argmax(axis=1))
    unseen = model.evidence_predictions_["prediction"]
    gap = fairlearn.demographic_parity_difference(y, unseen, sensitive_features=s)
    assert (model.evidence_.source, model.evidence_.rows) == ("out-of-fold", len(X))
    assert model.evidence_.gap.value == pytest.approx(gap)
    assert model.evidence_.verdict == "met"


@pytest.mark.parametrize("criterion", ["demographic_parity", "equalized_odds", "equal_opportunity"])
def test_each_criterion_ends_near_its_limit(criterion, loans):
    y, decisions, s, _ = on_new_rows(FairClassifier(criterion, 0.08), loans)
    gap = getattr(fairlearn, f"{criterion}_difference")(y, decisions, sensitive_features=s)
    assert 0.03 < gap < 0.09
    assert np.mean(y == decisions) > 0.7


def test_the_distance_narrows_the_gap_at_every_cut_off(loans):
    model = FairClassifier(max_gap=0.03, penalty="wasserstein")
    *_, s, X = on_new_rows(model, loans)
    assert metrics.emd(model.predict_proba(X)[:, 1], sensitive_features=s) < 0.035


def test_a_ratio_is_bounded_where_selection_is_rare(loans):
    def label(merit):
        return np.where(merit > 0, "hired", "not")

    model = FairClassifier(max_gap=0.2, min_ratio=0.7, pos_label="hired", threshold=0.3)
    _, decisions, s, X = on_new_rows(model, loans, label, offset=-4.5)
    assert metrics.disparate_impact_ratio(decisions, sensitive_features=s, pos_label="hired") > 0.65
    np.testing.assert_array_equal(decisions == "hired", model.predict_proba(X)[:, 0] > 0.3)


def test_several_classes_and_many_groups(loans):
    def label(merit):
        return pd.cut(merit, [-99, -1, 1, 99], labels=["low", "mid", "high"]).astype(str)

    y, decisions, s, _ = on_new_rows(
        FairClassifier(max_gap=0.06), loans, label, groups=tuple("abcdefgh")
    )
    assert metrics.disparate_impact_difference(decisions, sensitive_features=s) < 0.11
    assert np.mean(y == decisions) > 0.55


def test_the_papers_critic_narrows_the_distance_between_the_scores(loans):
    model = FairClassifier(max_gap=None, penalty_weight=3.0)
    y, decisions, s, X = on_new_rows(model, loans)
    # Without a penalty it is 0.39.
    assert metrics.emd(model.predict_proba(X)[:, 1], sensitive_features=s) < 0.15
    assert np.mean(y == decisions) > 0.65


def test_weights_move_the_loss_and_the_gap_still_counts_people(loans):
    X, merit, s = loans(20_000)
    model = FairClassifier().fit(X, merit > 0, np.where(merit > 0, 5, 1), sensitive_features=s)
    assert model.predict(X).mean() > 0.7
    assert metrics.disparate_impact_difference(model.predict(X), sensitive_features=s) < 0.035


def test_each_verdict_and_no_failure_in_silence(loans):
    X, merit, s = loans()
    model = FairClassifier(max_gap=0.2).fit(X, merit > 0, sensitive_features=s)
    others, their_merit, _ = loans(60_000, seed=1)
    assert model.evaluate(others, their_merit > 0, sensitive_features="group").verdict == "met"
    assert (
        model.evaluate(X[:60], merit[:60] > 0, sensitive_features=s[:60]).verdict
        == "too few rows to tell"
    )
    without_c = (s != "c").to_numpy()
    assert (
        model.evaluate(X[without_c], merit[without_c] > 0, sensitive_features=s[without_c]).verdict
        != "met"
    )
    shifted = X.assign(income=X["income"] + 3 * (s == "a"))
    with pytest.warns(FairnessWarning, match="missed"):
        model.fit(X, merit > 0, sensitive_features="group", X_val=shifted, y_val=merit > 0)
    assert model.evidence_.rows == len(X)
    with pytest.warns(FairnessWarning, match="same prediction"):
        model.fit(X, np.arange(len(X)) % 20 == 0, sensitive_features=s)


def test_held_out_rows_steer_nothing_and_no_global_state_moves(loans):
    X, merit, s = loans(1000)

    def state():
        return random.getstate(), np.random.get_state()[1].tolist(), dict(os.environ)  # noqa: NPY002

    before = state()
    first = FairClassifier(steps=60, validation_fraction=0.15).fit(
        X, merit > 0, sensitive_features=s
    )
    spoilt = X.copy()
    spoilt.loc[first.held_out_rows_, ["income", "district"]] = 1e6, "elsewhere"
    second = clone(first).fit(spoilt, merit > 0, sensitive_features=s)
    assert state() == before
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(second)).predict_proba(X), first.predict_proba(X)
    )


def test_a_sparse_matrix_gives_what_its_array_does(loans):
    X, merit, s = loans(500)
    matrix = pd.get_dummies(X.fillna(0)).to_numpy(float)
    dense, thin = (
        FairClassifier(steps=20).fit(each, merit > 0, sensitive_features=s)
        for each in (matrix, sparse.csr_array(matrix))
    )
    np.testing.assert_array_equal(
        dense.predict_proba(matrix), thin.predict_proba(sparse.csr_array(matrix))
    )
    assert list(dense.ignored_) == ["4", "5", "6"]


def test_the_plain_arrays_compute_what_keras_does():
    encoded = np.random.default_rng(0).integers(256, size=(50, 7), dtype="uint8")
    scaling = keras.layers.BatchNormalization(
        moving_mean_initializer="normal", gamma_initializer="normal"
    )
    network = keras.Sequential(
        [keras.Input((7,)), *table_body(encoded, 5, 0).layers, keras.layers.Dense(3), scaling]
    )
    np.testing.assert_allclose(DenseStack.of(network)(encoded), network(encoded), atol=1e-6)


class Subclassed(keras.Model):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.dense = keras.layers.Dense(1)

    def call(self, images):
        return self.dense(keras.ops.mean(images, axis=(1, 2)))


@pytest.mark.parametrize("kind", ["built in", "softmax", "subclassed logits"])
def test_images_with_any_network(kind, tmp_path):
    noise = np.random.default_rng(0)
    y, s = noise.integers(2, size=(2, 600))
    images = noise.normal(size=(600, 8, 8, 2)) + np.c_[y - 0.5, s][:, None, None]
    layers = [
        keras.Input((8, 8, 2)),
        keras.layers.GlobalAveragePooling2D(),
        keras.layers.Dense(2, "softmax"),
    ]
    network = {
        "built in": None,
        "softmax": keras.Sequential(layers),
        "subclassed logits": Subclassed(),
    }[kind]
    before = network and network.get_weights()
    model = clone(FairClassifier(max_gap=0.2, network=network, steps=150, learning_rate=0.05))
    assert model.fit(images, y, sensitive_features=s).score(images, y) > 0.9
    np.testing.assert_equal(network and network.get_weights(), before)
    model.save(tmp_path / "model.keras")
    opened = load(tmp_path / "model.keras", {"Subclassed": Subclassed})
    np.testing.assert_array_equal(opened.predict_proba(images), model.predict_proba(images))


def test_a_network_without_an_input_gets_the_encoded_table(loans):
    X, merit, s = loans(2000)
    network = keras.Sequential([keras.layers.Dense(8, "relu"), keras.layers.Dropout(0.1)])
    model = FairClassifier(max_gap=0.5, network=network).fit(X, merit > 0, sensitive_features=s)
    assert model.score(X, merit > 0) > 0.75


@pytest.mark.parametrize(
    ("settings", "groups", "message"),
    [
        ({}, None, "sensitive_features is required"),
        ({}, "grup", "did you mean 'group'"),
        ({}, np.arange(100) + 18, "continuous"),
        ({}, ["a"] * 100, "one group only"),
        ({}, ["a", "b", None, "a"] * 25, "missing in 25"),
        ({"max_gap": 2}, "group", "max_gap must be"),
        ({"penalty_weight": 1}, "group", "max_gap=None"),
        ({"criterion": "equal_opportunity"}, "group", "pos_label"),
    ],
)
def test_a_mistake_is_named(settings, groups, message, loans):
    X, merit, _ = loans(100)
    with pytest.raises(ValueError, match=message):
        FairClassifier(**settings).fit(
            X, np.where(merit > 0, "approved", "denied"), sensitive_features=groups
        )


@pytest.mark.parametrize("criterion", ["demographic_parity", "equal_opportunity"])
def test_the_evidence_names_the_two_groups_behind_the_gap(criterion, loans):
    X, merit, s = loans(3000)
    model = FairClassifier(criterion, None, steps=60).fit(X, merit > 0, sensitive_features=s)
    counted = (merit > 0) | (criterion == "demographic_parity")
    rates = pd.Series(model.predict(X))[counted].groupby(s).mean()
    ends = [f"“{x}” ({sum(s == x):,} rows)" for x in sorted([rates.idxmin(), rates.idxmax()])]
    assert " and ".join(ends) in str(model.evaluate(X, merit > 0, sensitive_features=s))


def test_a_fit_can_be_watched(loans, capsys):
    X, merit, s = loans(500)
    fractions = []
    model = FairClassifier(max_gap=None, steps=400, verbose=True)
    model.fit(X, merit > 0, sensitive_features=s, callbacks=[Progress(fractions.append)])
    # A table takes 200 steps at a time.
    assert fractions[0] == 0.5
    assert "400/400" in capsys.readouterr().out
