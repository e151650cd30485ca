import keras
import numpy as np
import pytest

from fairgan_keras.training import group_batches

# Each input is its own row number. One row in ten is in group "b".
X = np.arange(1000.0)[:, None]
Y = (np.arange(1000) % 3 == 0).astype(int)
S = np.where(np.arange(1000) % 10 == 0, "b", "a")


def epoch(batches):
    return [keras.tree.map_structure(np.asarray, batch) for batch in batches]


def rows(inputs):
    return inputs[..., 0].astype(int)


def test_each_critic_step_has_m_new_rows_of_each_cell():
    ((draws, _, _),) = epoch(group_batches(X, Y, S, criterion="equalized_odds", steps=1))
    picked = rows(draws["critic_inputs"])
    assert picked.shape == (10, 2, 2, 128)
    for label, group in np.ndindex(2, 2):
        assert set(Y[picked[:, label, group]].flat) == {label}
        assert set(S[picked[:, label, group]].flat) == {"ab"[group]}
    assert len({draw.tobytes() for draw in picked}) == 10
    assert set(picked[:, 1, 1].flat) == set(range(0, 1000, 30))


def test_the_predictor_draws_evenly_from_all_the_data():
    batches = epoch(group_batches(X, Y, S, steps=100, critic_steps=0))
    picked = np.concatenate([rows(draws["inputs"]) for draws, _, _ in batches])
    np.testing.assert_array_equal(np.concatenate([y for _, y, _ in batches]), Y[picked])
    assert np.mean(S[picked] == "b") == pytest.approx(0.1, abs=0.01)
    assert len(set(picked)) == 1000


def test_equal_opportunity_compares_the_favourable_class():
    options = {"criterion": "equal_opportunity", "pos_label": 0, "steps": 1}
    ((draws, y, _),) = epoch(group_batches(X, Y, S, **options))
    assert set(Y[rows(draws["critic_inputs"])].flat) == {0}
    np.testing.assert_array_equal(draws["shares"].sum(axis=(0, 1)) > 0, y == 0)


@pytest.mark.parametrize("criterion", ["demographic_parity", "equalized_odds", "equal_opportunity"])
def test_a_shared_draws_weights_restore_the_proportions(criterion):
    batches = group_batches(X, Y, S, criterion=criterion, shared_draw=True, steps=1)
    ((draws, y, weights),) = epoch(batches)
    minority = S[rows(draws["inputs"])] == "b"
    assert minority.mean() == 0.5
    assert np.mean(weights * minority) == pytest.approx(0.1)
    assert np.mean(weights * y) == pytest.approx(1 / 3, abs=0.08)


def test_a_second_epoch_draws_on_from_the_first_as_a_resumed_fit_would():
    batches = group_batches(X, Y, S, steps=2)
    first, second = epoch(batches), epoch(batches)
    resumed = epoch(group_batches(X, Y, S, steps=2, first_step=2))
    assert not np.array_equal(first[0][0]["inputs"], second[0][0]["inputs"])
    np.testing.assert_array_equal(second[1][0]["inputs"], resumed[1][0]["inputs"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": X[:-1]}, "same number of rows"),
        ({"X": X * np.nan}, "X holds missing"),
        ({"y": S}, "y must hold numbers"),
        ({"sensitive_features": [None, *S[1:]]}, "missing in 1 of"),
        ({"criterion": "parity"}, "criterion must be one of"),
        ({"criterion": "equalized_odds", "y": X[:, 0] / 7}, "continuous"),
        ({"batch_size": 0}, "must be positive"),
        ({"sample_weight": -Y}, "negative"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        group_batches(**{"X": X, "y": Y, "sensitive_features": S, **change})


def test_an_array_too_large_to_copy_gives_the_same_draws():
    wide = np.zeros((len(X), 30_000), "float32")
    wide[:, :1] = X
    options = {"steps": 2, "batch_size": 4, "critic_steps": 2}
    small, large = (epoch(group_batches(each, Y, S, **options)) for each in (X, wide))
    for (expected, *_), (found, *_) in zip(small, large, strict=True):
        for name in ("inputs", "critic_inputs"):
            np.testing.assert_array_equal(found[name][..., :1], expected[name])
