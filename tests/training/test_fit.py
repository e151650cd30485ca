"""The models under `compile` and `fit`. test_jax.py runs these on that backend too."""

import keras
import numpy as np
import pytest

from fairgan_keras import metrics
from fairgan_keras.networks import split_after, table_classifier
from fairgan_keras.training import (
    DemographicParityModel,
    EqualizedOddsModel,
    ExactWasserstein,
    Jensen,
    Wasserstein,
    group_batches,
)


def biased(rows=2000, groups=2):
    """One input is useful and fair. The other is useful only because it tells the group."""
    random = np.random.default_rng(0)
    s = random.integers(groups, size=rows)
    skill, proxy = random.normal(size=rows), 2 * s / (groups - 1) - 1
    X = np.stack([skill, proxy + 0.1 * random.normal(size=rows)], axis=1).astype("float32")
    return X, (skill + proxy + 0.3 * random.normal(size=rows) > 0).astype(int), s


def small(*hidden, outputs=1, last="sigmoid"):
    return keras.Sequential([keras.Input((2,)), *hidden, keras.layers.Dense(outputs, last)])


def fitted(model, data, loss="binary_crossentropy", rate=0.01, **sampling):
    adam = keras.optimizers.Adam
    # For so few steps, XLA would take longer to compile than it saves.
    model.compile(
        adam(rate), loss, critic_optimizer=adam(0.01), jit_compile=keras.backend.backend() == "jax"
    )
    model.fit(group_batches(*data, **{"steps": 5, "critic_steps": 2, **sampling}), verbose=0)
    return model


def state(model):
    variables = [*model.weights, *model.optimizer.variables, *model.critic_optimizer.variables]
    return [variable.numpy() for variable in variables]


def assert_same(first, second, **tolerance):
    for one, other in zip(first, second, strict=True):
        np.testing.assert_allclose(one, other, **tolerance)


@pytest.mark.parametrize(
    ("divergence", "weight", "gaps"),
    [
        (lambda: None, 0.0, (0.45, 1)),
        (Wasserstein, 2.0, (0, 0.1)),
        (ExactWasserstein, 2.0, (0, 0.1)),
        # At twice this weight, the adversary flattens so small a model in two seeds of five.
        (Jensen, 0.25, (0, 0.2)),
    ],
)
def test_the_penalty_closes_the_gap_and_keeps_what_is_fair(divergence, weight, gaps):
    keras.utils.set_random_seed(0)
    X, y, s = data = biased()
    # At a constant rate, the predictor and the critic would circle the fair point for ever.
    rate = keras.optimizers.schedules.CosineDecay(0.01, 1000)
    network = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, "sigmoid", True, "zeros")])
    model = DemographicParityModel(network, divergence(), weight)
    fitted(model, data, rate=rate, steps=1000, critic_steps=4)
    scores = model.predict(X, batch_size=2000, verbose=0)
    assert gaps[0] <= metrics.emd(scores, sensitive_features=s) <= gaps[1]
    assert metrics.accuracy(y, scores > 0.5) > 0.6


def test_the_same_seed_gives_the_same_model_and_another_seed_another():
    def run(seed):
        keras.utils.set_random_seed(0)
        model = EqualizedOddsModel(*split_after(table_classifier(2), "dense3"), Wasserstein())
        return state(fitted(model, biased(), criterion="equalized_odds", seed=seed))

    first = run(1)
    assert_same(first, run(1), rtol=0)
    assert not np.array_equal(first[1], run(2)[1])


@pytest.mark.parametrize("shared_draw", [False, True])
def test_fifty_compiled_steps_keep_both_optimisers_and_the_normalisations(shared_draw):
    keras.utils.set_random_seed(0)
    normalization = keras.layers.BatchNormalization(momentum=0.8)
    model = DemographicParityModel(small(normalization), Wasserstein())
    model.compile("adam", "binary_crossentropy", jit_compile=True, steps_per_execution=25)
    X, y, s = biased()
    batches = group_batches(X + 3, y, s, steps=50, critic_steps=3, shared_draw=shared_draw)
    model.fit(batches, verbose=0)

    assert model.optimizer.iterations.numpy() == 50
    assert model.critic_optimizer.iterations.numpy() == 150
    assert np.abs(model.critic_optimizer.variables[2].numpy()).max() > 0
    np.testing.assert_allclose(normalization.moving_mean.numpy(), 3, atol=0.2)
    # The power iteration converges only if each step starts from the last one's vector.
    layer = model.divergences[0].critic.get_layer("dense2")
    kernel = layer.layer.kernel.numpy()
    sigma = np.linalg.norm(kernel @ layer.singular_vector.numpy())
    assert sigma == pytest.approx(np.linalg.norm(kernel, 2), rel=0.01)


@pytest.mark.parametrize("divergence", [Wasserstein, Jensen, ExactWasserstein])
def test_a_group_missing_from_the_batch_adds_nothing(divergence):
    X, y, s = biased()
    batch = keras.tree.map_structure(np.array, next(iter(group_batches(X, y, s, critic_steps=1))))
    batch[0]["shares"][0, 1] = 0

    def step(divergence):
        keras.utils.set_random_seed(0)
        model = DemographicParityModel(small(), divergence, 10.0)
        model.compile("sgd", "binary_crossentropy")
        assert model.train_on_batch(*batch, return_dict=True)["penalty"] == 0
        return model.predictor.get_weights()

    assert_same(step(divergence()), step(None), atol=1e-7)


@pytest.mark.parametrize("shared_draw", [False, True])
def test_batch_normalisation_does_not_hide_the_gap_from_the_critic(shared_draw):
    # Normalised group by group, both would be N(0, 1). Together, they lie 2/√2 apart.
    keras.utils.set_random_seed(0)
    s = np.arange(4000) % 2
    X = (np.random.default_rng(0).normal(size=4000) + 2 * s)[:, None]
    normalization = keras.layers.BatchNormalization(momentum=0.9)
    model = DemographicParityModel(
        keras.Sequential([keras.Input((1,)), normalization]), Wasserstein()
    )
    fitted(model, (X, X, s), "mse", rate=0.0, steps=150, shared_draw=shared_draw)
    history = model.fit(group_batches(X, X, s, critic_steps=2, shared_draw=shared_draw), verbose=0)
    assert history.history["penalty"][0] == pytest.approx(np.sqrt(2), rel=0.1)


def test_the_critics_draws_leave_batch_normalisation_with_the_whole_datas_statistics():
    s = (np.arange(4000) % 10 == 0).astype(int)
    X = 10.0 * s[:, None]
    normalization = keras.layers.BatchNormalization(momentum=0.9)
    model = DemographicParityModel(
        keras.Sequential([keras.Input((1,)), normalization]), Wasserstein()
    )
    fitted(model, (X, X, s), "mse", steps=60)
    assert normalization.moving_mean.numpy()[0] == pytest.approx(1, abs=0.3)


class Subclassed(keras.Model):
    """Two inputs, three outputs, a penalty on its weights, and no `training` argument."""

    def __init__(self):
        super().__init__()
        self.dense = keras.layers.Dense(3, "softmax", kernel_regularizer=keras.regularizers.L2(50))

    def build(self, shapes):
        self.dense.build((None, 2))

    def call(self, inputs):
        return self.dense(keras.ops.concatenate([inputs["skill"], inputs["proxy"]], axis=1))


def test_any_network_with_a_vector_output_and_three_groups_and_classes():
    X, y, s = biased(groups=3)
    X, y = {"skill": X[:, :1], "proxy": X[:, 1:]}, y + (X[:, 0] > 1)
    # One group never has the last class.
    y[(s == 0) & (y == 2)] = 1
    model = EqualizedOddsModel(Subclassed(), None, Wasserstein(), num_groups=3, num_classes=3)
    loss = "sparse_categorical_crossentropy"
    fitted(model, (X, y, s), loss, 0.05, criterion="equalized_odds", steps=100)
    assert len({each.critic.get_weights()[1].tobytes() for each in model.divergences}) == 9
    assert all(np.isfinite(weight).all() for weight in state(model))
    assert np.abs(model.transform.dense.kernel.numpy()).max() < 0.05
    assert model.predict(X, verbose=0).shape == (2000, 3)


@pytest.mark.parametrize(
    "loss", ["mse", lambda y, image: keras.ops.mean((y - image) ** 2, (1, 2, 3))]
)
def test_row_weights_reach_a_loss_on_images(loss):
    s = np.arange(64) % 2
    images = np.ones((64, 3, 3, 1), "float32") * s[:, None, None, None]
    transform = keras.Sequential(
        [keras.Input((3, 3, 1)), keras.layers.Dense(1, None, True, "zeros")]
    )
    model = DemographicParityModel(transform, Wasserstein(), 0.0)
    model.compile(keras.optimizers.SGD(0.0), loss)
    batches = group_batches(
        images, images, s, sample_weight=1 + 2 * s, shared_draw=True, batch_size=3
    )
    assert model.fit(batches, verbose=0).history["loss"][0] == pytest.approx(0.75)


def test_a_saved_model_holds_no_rows_and_trains_on_as_the_original_does(tmp_path):
    keras.utils.set_random_seed(0)
    X, y, s = data = biased(rows=100_000, groups=3)
    critic = Wasserstein(small(last=None))
    model = EqualizedOddsModel(small(outputs=2), small(), critic, 0.3, num_groups=3)
    fitted(model, data, criterion="equalized_odds").save(tmp_path / "model.keras")
    assert (tmp_path / "model.keras").stat().st_size < X.nbytes / 2

    loaded = keras.saving.load_model(tmp_path / "model.keras")
    for each in (model, loaded):
        batches = group_batches(
            X, y, s, criterion="equalized_odds", steps=5, critic_steps=2, seed=1
        )
        each.fit(batches, verbose=0)
    assert loaded.critic_optimizer.iterations.numpy() == 20
    assert_same(state(model), state(loaded), atol=1e-6)


def test_callbacks_validation_and_evaluation(tmp_path):
    X, y, s = biased()
    # Without an Input, the weights that the backup needs do not exist before `fit`.
    network = keras.Sequential([keras.layers.Dense(1, "sigmoid")])
    model = DemographicParityModel(network, Wasserstein())
    model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
    history = model.fit(
        group_batches(X, y, s, steps=3, critic_steps=1),
        epochs=2,
        validation_data=(X, y),
        callbacks=[keras.callbacks.BackupAndRestore(tmp_path / "backup")],
        verbose=0,
    ).history
    assert set(history) == {"loss", "penalty", "accuracy", "val_loss", "val_accuracy"}
    accuracy = metrics.accuracy(y, model.predict(X, verbose=0) > 0.5)
    assert model.evaluate(X, y, verbose=0) == pytest.approx([history["val_loss"][-1], accuracy])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lambda: biased()[:2], r"model\.fit\(group_batches"),
        (lambda: [group_batches(*biased(groups=3))], "3 groups, but num_groups=2"),
        (lambda: [group_batches(*biased(), criterion="equalized_odds")], "EqualizedOddsModel"),
        (lambda: [group_batches(*biased(), critic_steps=0)], "at least 1"),
    ],
)
def test_batches_that_do_not_suit_the_model_are_refused(data, message):
    model = DemographicParityModel(small(), Wasserstein())
    model.compile("adam", "binary_crossentropy")
    with pytest.raises(ValueError, match=message):
        model.fit(*data(), verbose=0)


def test_float16_is_refused():
    with pytest.raises(ValueError, match="mixed_bfloat16"):
        DemographicParityModel(small(), Wasserstein(), dtype="mixed_float16")
    with pytest.raises(ValueError, match="mixed_bfloat16"):
        DemographicParityModel(small(keras.layers.Dense(2, dtype="mixed_float16")), Wasserstein())
