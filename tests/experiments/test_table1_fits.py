import shutil
from dataclasses import replace

import keras
import numpy as np
import pytest

from fairgan_keras.data import Benchmark
from fairgan_keras.experiments.paper import ODDS, PARITY, Row
from fairgan_keras.experiments.table1 import splits, training
from fairgan_keras.experiments.table1.fits import fit_for
from fairgan_keras.experiments.table1.settings import Settings, settings_for
from fairgan_keras.experiments.table1.splits import split
from fairgan_keras.runtime import fastest_precision
from fairgan_keras.training import resuming

SHORT = Settings(steps=250, critic_steps=2)


def figures(fit):
    result = fit.perform()
    # With its last checkpoint in place, the same fit would not train again.
    shutil.rmtree(fit.scratch)
    return result


def test_repeats_share_one_compilation_and_nothing_else(monkeypatch):
    fit = fit_for("adult", Row(PARITY, "wasserstein", 0.9), 0, SHORT)
    first = figures(fit)
    monkeypatch.setattr(
        training.DemographicParityModel, "unpack", lambda *_: pytest.fail("It was traced again.")
    )
    assert figures(replace(fit, repeat=1, penalty_weight=0.1)) != first
    assert figures(fit) == first


def test_an_interrupted_fit_ends_as_an_unbroken_one(monkeypatch):
    fit = fit_for("adult", Row(PARITY, "wasserstein", 0.9), 0, replace(SHORT, steps=750))
    unbroken = figures(fit)
    saved_at, save = [], resuming._Checkpoints.on_train_end

    def save_and_interrupt(self, logs=None):
        save(self)
        saved_at.append(int(self.model.optimizer.iterations.numpy()))
        if len(saved_at) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(resuming, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(resuming._Checkpoints, "on_train_end", save_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit.perform()
    assert figures(fit) == unbroken
    assert saved_at[:3] == [250, 500, 750]


def test_validation_sees_no_test_row(monkeypatch):
    numbered = Benchmark(np.arange(1000), np.zeros(1000), np.zeros(1000), "")
    monkeypatch.setitem(splits.LOADERS, "numbered", lambda: numbered)
    train, test = (set(part.X) for part in split("numbered", 0, "standard"))
    assert (len(train), len(test), len(train | test)) == (700, 300, 1000)
    assert {row for part in split("numbered", 0, "standard", True) for row in part.X} == train


# Where the processor lacks bfloat16, the commands never use it, and emulating it takes a minute.
@pytest.mark.parametrize("precision", sorted({"float32", fastest_precision()}))
def test_frozen_layers_are_trained_once_and_serve_each_row_its_own_features(monkeypatch, precision):
    random = np.random.default_rng(0)
    faces = random.integers(256, size=(20, 64, 64, 3), dtype=np.uint8)
    data = Benchmark(faces, np.arange(20) % 2, np.arange(20) // 2 % 2, "")
    monkeypatch.setitem(splits.LOADERS, "noise", lambda: data)
    monkeypatch.setattr(training, "score", lambda part, *_: {"features": part.X})
    settings = replace(settings_for("celeba"), steps=1, pretraining_steps=2, precision=precision)
    fit = fit_for("noise", Row(ODDS, "wasserstein", 1.0), 0, settings)
    features = fit.perform()["features"]

    assert fit.pretraining == fit_for("noise", Row(PARITY, "jensen", 3.0), 0, settings).pretraining
    assert fit.pretraining != replace(fit, repeat=1).pretraining
    frozen = keras.saving.load_model(fit.pretraining.folder / "frozen.keras")
    assert frozen.get_layer("Conv1_norm").moving_mean.numpy().max() > 0
    assert frozen.get_layer("Conv1").dtype_policy.name == precision
    # As a graph: in bfloat16, fused operations round otherwise than eager ones.
    parts = split("noise", 0, "standard")
    train, test = (frozen.predict(part.X, verbose=0).astype(np.float32) for part in parts)
    centred = train - train.mean(axis=0)
    expected = 10 * (test - train.mean(axis=0)) / np.sqrt(np.mean(np.sum(centred**2, axis=1)))
    np.testing.assert_allclose(features, expected, atol=0.02 * np.abs(features).max())


def test_a_thawed_fit_starts_where_the_frozen_one_ended_and_moves_the_convolutions(monkeypatch):
    faces = np.random.default_rng(0).integers(256, size=(20, 64, 64, 3), dtype=np.uint8)
    data = Benchmark(faces, np.arange(20) % 2, np.arange(20) // 2 % 2, "")
    monkeypatch.setitem(splits.LOADERS, "noise", lambda: data)
    # A network of the same shape, which is quicker to trace.
    layers = keras.layers
    monkeypatch.setattr(
        training,
        "celeba_classifier",
        lambda: keras.Sequential(
            [
                keras.Input((64, 64, 3)),
                layers.Conv2D(2, 16, 16, name="Conv1"),
                layers.Flatten(name="Flat0"),
                layers.Dense(4, name="dense1"),
                layers.Dense(1, "sigmoid"),
            ]
        ),
    )
    moments, score_after = [], training.score_after

    def watched(steps, model, batches, held_out, *rest):
        def note():
            critics = [v.numpy() for v in model.critic_variables]
            moments.append((np.asarray(model(held_out.X)), critics, model.get_weights()))

        note()
        result = score_after(steps, model, batches, held_out, *rest)
        note()
        return result

    monkeypatch.setattr(training, "score_after", watched)
    settings = settings_for("celeba", end_to_end=True)
    settings = replace(settings, steps=60, thawed_steps=3, pretraining_steps=2, precision="float32")
    fit = fit_for("noise", Row(ODDS, "wasserstein", 1.0), 0, replace(settings, batch_size=8))
    assert fit.perform()["steps"] == 3

    _, frozen_end, thawed_start, thawed_end = moments
    np.testing.assert_allclose(thawed_start[0], frozen_end[0], atol=1e-5)
    for copied, original in zip(thawed_start[1], frozen_end[1], strict=True):
        np.testing.assert_array_equal(copied, original)
    before, after = (
        next(w for w in moment[2] if w.ndim == 4) for moment in (thawed_start, thawed_end)
    )
    assert np.abs(after - before).max() > 0
    assert (
        fit.pretraining == replace(fit, settings=replace(fit.settings, thawed_steps=0)).pretraining
    )
