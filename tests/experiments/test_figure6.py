from dataclasses import fields, replace
from functools import partial

import keras
import numpy as np
import pandas as pd
import pytest
from keras.layers import Conv2D, Dense, Flatten
from PIL import Image

from fairgan_keras.command_line import run
from fairgan_keras.data.fashion import Garments, load_garments
from fairgan_keras.experiments.figure6 import command, training
from fairgan_keras.experiments.figure6.settings import AutoencoderSettings, quick_settings
from fairgan_keras.networks import SpectralNormalization


def shrink(monkeypatch, stride=1):
    """Put in a few garments, with every `stride`th pixel, and networks of two layers."""
    parts = [
        Garments(part.grey[:n, ::stride, ::stride], part.labels[:n])
        for part, n in zip(load_garments(), (400, 100), strict=True)
    ]
    shape = (*parts[0].grey.shape[1:3], 3)

    def small_autoencoder():
        return keras.Sequential([keras.Input(shape), Conv2D(8, 1), Conv2D(3, 1)])

    def small_critic():
        layers = map(SpectralNormalization, [Dense(16, "relu"), Dense(1)])
        return keras.Sequential([keras.Input(shape), Flatten(), *layers])

    monkeypatch.setattr(training, "load_garments", lambda: parts)
    monkeypatch.setattr(training, "fashion_autoencoder", small_autoencoder)
    monkeypatch.setattr(training, "image_critic", small_critic)
    return parts


def test_the_command(tmp_path, monkeypatch, capsys):
    few = shrink(monkeypatch)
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
    assert keras.saving.load_model(saved)(few[1].painted(0)[:2]).shape == (2, 28, 28, 3)


def test_the_penalty_removes_the_colour_and_keeps_the_garment(monkeypatch):
    shrink(monkeypatch, stride=4)
    data = training.Painted.of(seed=0)
    originals, rows = data.test_images, (data.images, data.train.labels, data.colours)
    quick = replace(quick_settings(), precision="float32")
    settings = replace(quick, steps=400, batch_size=8, learning_rate=1e-2)

    def decoded_at(penalty_weight):
        keras.utils.set_random_seed(0)
        model = training.build_model(replace(settings, penalty_weight=penalty_weight))
        model.fit(training.batches(settings, *rows, steps=settings.steps), verbose=0)
        return np.stack([model(each) for each in originals])

    def share_of_the_colour(images):
        return np.linalg.norm(images[0] - images[1]) / np.linalg.norm(originals[0] - originals[1])

    fair = decoded_at(settings.penalty_weight)
    assert share_of_the_colour(decoded_at(0.0)) > 0.5
    assert share_of_the_colour(fair) < 0.15
    # A blank picture would have no colour either.
    np.testing.assert_allclose(fair.mean(axis=-1), originals.mean(axis=-1), atol=0.1)


def test_as_printed_is_section_5():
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
