from itertools import combinations

import fairlearn.metrics as peer
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wasserstein_distance
from sklearn.metrics import accuracy_score

from fairgan_keras import metrics


def sample(seed, groups):
    random = np.random.default_rng(seed)
    s, y = random.integers(groups, size=600), random.integers(2, size=600)
    # Rounded, so that there are ties.
    scores = (random.beta(1 + s + y, 3)).round(2)
    return y, scores, (scores > 0.4).astype(int), s


@pytest.mark.parametrize("groups", [2, 4])
def test_rates_agree_with_fairlearn(groups):
    y, _, decisions, s = sample(0, groups)
    by = {"sensitive_features": s}
    assert metrics.accuracy(y, decisions) == pytest.approx(accuracy_score(y, decisions))
    assert metrics.disparate_impact_difference(decisions, **by) == pytest.approx(
        peer.demographic_parity_difference(y, decisions, **by)
    )
    assert metrics.disparate_impact_ratio(decisions, **by) == pytest.approx(
        peer.demographic_parity_ratio(y, decisions, **by)
    )
    assert metrics.disparate_impact_given_label(y, decisions, **by) == pytest.approx(
        2 * peer.equalized_odds_difference(y, decisions, agg="mean", **by)
    )


@given(st.integers(0, 10**6), st.integers(2, 4))
def test_distances_agree_with_scipy(seed, groups):
    y, scores, _, s = sample(seed, groups)

    def widest(rows):
        samples = [scores[rows & (s == group)] for group in range(groups)]
        return max(wasserstein_distance(*pair) for pair in combinations(samples, 2))

    assert metrics.emd(scores, sensitive_features=s) == pytest.approx(widest(True))
    assert metrics.emd_given_label(y, scores, sensitive_features=s) == pytest.approx(
        widest(y == 0) + widest(y == 1)
    )


def test_the_ratio_depends_on_the_favourable_outcome_and_the_difference_does_not():
    decisions = ["yes"] + ["no"] * 3 + ["yes"] * 2 + ["no"] * 2
    by = {"sensitive_features": list("aaaabbbb")}
    assert metrics.disparate_impact_difference(decisions, **by) == 0.25
    assert metrics.disparate_impact_ratio(decisions, pos_label="yes", **by) == 0.5
    assert metrics.disparate_impact_ratio(decisions, pos_label="no", **by) == pytest.approx(2 / 3)
    with pytest.raises(ValueError, match="pos_label=1 is not among"):
        metrics.disparate_impact_ratio(decisions, **by)


def test_selecting_nobody_has_no_ratio():
    assert np.isnan(metrics.disparate_impact_ratio([0, 0], sensitive_features=["a", "b"]))


def test_scores_are_not_taken_for_decisions():
    with pytest.raises(ValueError, match="continuous"):
        metrics.disparate_impact_difference([0.2, 0.9], sensitive_features=["a", "b"])


def test_accuracy_compares_labels_and_not_their_ranks():
    assert metrics.accuracy([0, 1, 1, 1], [True] * 4) == 0.75
    with pytest.raises(ValueError, match="Code them alike"):
        metrics.accuracy([0, 1], [-1, 1])
    assert metrics.accuracy([0, 1], ["0", "1.0"]) == 1


@pytest.mark.parametrize(
    "name",
    [
        "disparate_impact_difference",
        "disparate_impact_ratio",
        "disparate_impact_given_label",
        "emd",
        "emd_given_label",
        "emd_interval",
    ],
)
def test_a_shuffled_index_is_refused(name):
    values, groups = pd.Series([0, 1, 1, 0]), pd.Series(list("aabb"))
    arguments = [values] * (2 if "given" in name else 1)
    with pytest.raises(ValueError, match="another order"):
        getattr(metrics, name)(*arguments, sensitive_features=groups[::-1])
    with pytest.raises(ValueError, match="another order"):
        metrics.accuracy(values, values[::-1])


def test_a_group_without_a_label_has_no_gap_given_it():
    with pytest.raises(ValueError, match="'b' has no row with y_true=1"):
        metrics.emd_given_label([0, 1, 0], [0.1, 0.2, 0.3], sensitive_features=list("aab"))
