from dataclasses import fields, replace
from functools import partial

import keras
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fairgan_keras.command_line import run
from fairgan_keras.data.fashion import Garments, load_garments
from fairgan_keras.experiments.figure6 import command, training
from fairgan_keras.experiments.figure6.settings import AutoencoderSettings, quick_settings


@pytest.fixture
def few(monkeypatch):
    """A few garments, and an auto-encoder of two layers."""
    parts = [
        Garments(part.grey[:n], part.labels[:n])
        for part, n in zip(load_garments(), (200, 100), strict=True)
    ]
    monkeypatch.setattr(training, "load_garments", lambda: parts)

    def small_autoencoder():
        layers = [keras.layers.Conv2D(8, 1), keras.layers.Conv2D(3, 1)]
        return keras.Sequential([keras.Input((28, 28, 3)), *layers])

    monkeypatch.setattr(training, "fashion_autoencoder", small_autoencoder)
    return parts


def test_the_command(few, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(command, "AutoencoderSettings", partial(AutoencoderSettings, steps=1))
    for job in (command.AutoencoderFit, command.BaselineFit):
        monkeypatch.setitem(job.__init__.__kwdefaults__, "classifier_steps", 60)
    options = ["--seed", "7", "--as-printed", "--workers", "1", "--out", str(tmp_path)]
    assert run(command.figure6, options) == 0

    table = pd.read_csv(tmp_path / "fashion_ae.csv", index_col="model")
    unfair, fair, grey = (table.loc[name] for name in ("unfair", "fair_as_printed", "grey"))
    assert (unfair["paper_biased_acc"], fair["paper_switched_acc"]) == (0.94, 0.82)
    assert unfair["biased_acc"] > unfair["switched_acc"] + 0.2
    assert unfair["colour_acc_shirt"] > 0.9
    # Without a colour to lean on, the classifier has learnt the shapes.
    assert grey["switched_acc"] > max(0.7, unfair["switched_acc"] + 0.2)
    assert pd.isna(fair["shortcuts"])
    Image.open(tmp_path / "figure6_as_printed.png").verify()
    saved = capsys.readouterr().out.split("The auto-encoder is ")[1].strip()
    assert keras.saving.load_model(saved)(few[1].painted(0)[:1]).shape == (1, 28, 28, 3)


def test_the_penalty_removes_the_colour_and_keeps_the_garment(few):
    data = training.Painted.of(seed=0)
    settings = replace(quick_settings(), steps=200, learning_rate=1e-2, precision="float32")
    keras.utils.set_random_seed(0)
    model = training.build_model(settings)
    start = [variable.numpy() for variable in [*model.variables, *model.optimizer.variables]]

    def colour_left_and_likeness(penalty_weight):
        for variable, value in zip(
            [*model.variables, *model.optimizer.variables], start, strict=True
        ):
            variable.assign(value)
        model.penalty_weight.assign(penalty_weight)
        rows = data.images, data.train.labels, data.colours
        model.fit(training.batches(settings, *rows, steps=settings.steps), verbose=0)
        decoded = np.stack([model(each) for each in data.test_images])
        left = np.linalg.norm(np.diff(decoded, axis=0)) / np.linalg.norm(
            np.diff(data.test_images, axis=0)
        )
        return left, np.corrcoef(decoded[0].mean(axis=-1).ravel(), data.test.grey.ravel())[0, 1]

    unpenalised = colour_left_and_likeness(0.0)[0]
    left, likeness = colour_left_and_likeness(settings.penalty_weight)
    assert left < 0.1 < 0.5 < unpenalised
    assert likeness > 0.9


def test_as_printed_is_section_5(few):
    """Adam at 1e-4 with its usual βs, ten critic steps, a plain loss and a plain draw."""
    settings = AutoencoderSettings()
    model = training.build_model(settings)
    for optimizer in (model.optimizer, model.critic_optimizer):
        config = optimizer.get_config()
        assert config["learning_rate"] == pytest.approx(1e-4)
        assert (config["beta_1"], config["beta_2"]) == (0.9, 0.999)
    assert model.loss == "mean_squared_error"
    data = training.Painted.of(seed=0)
    batches = training.batches(settings, data.images, data.train.labels, data.colours, steps=1)
    draws, _, weights = next(iter(batches))
    assert draws["critic_inputs"].shape[:4] == (10, 2, 2, settings.batch_size)
    np.testing.assert_array_equal(weights, np.ones(settings.batch_size))


def test_every_departure_from_the_printed_settings_is_named():
    printed, quick = AutoencoderSettings(), replace(quick_settings(), precision="mixed_bfloat16")
    left_open = ("steps", "batch_size", "penalty_weight")
    named = [
        replace(printed, **{field.name: getattr(quick, field.name)}).shortcuts
        for field in fields(printed)
        if field.name not in left_open
    ]
    assert printed.shortcuts == ""
    assert sorted(named) == sorted(quick.shortcuts.split("; "))


def test_the_reconstruction_loss():
    # One wrong pixel of four, wrong in one channel of three.
    decoded = np.zeros((1, 2, 2, 3), "float32")
    decoded[0, 0, 0, 0] = 3
    loss = training.ReconstructionLoss(edge_weight=10)(np.zeros_like(decoded), decoded)
    np.testing.assert_allclose(loss, 9 / 12 + 10 * (1 / 2 + 1 / 2))
