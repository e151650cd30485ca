import shutil
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest

from fairgan_keras.generation import memorising, recipes
from fairgan_keras.generation.density_ratio import density_ratios
from fairgan_keras.generation.run_folder import RunFolder
from fairgan_keras.generation.sampler import Sampler
from fairgan_keras.generation.training import train

STORED = Path(__file__).parents[1] / "stored" / "format_1"
NOISE = np.random.default_rng(0).integers(256, size=(200, 8, 8, 3), dtype="uint8")


def trained(path, recipe):
    (run := RunFolder(path)).claim(recipe, "noise")
    return train(run, NOISE, NOISE[:20], lambda _: None)


def test_the_paper_preset_makes_a_few_steps(tmp_path):
    recipe = replace(recipes.PRESETS["paper"], side=8, width=1, steps=3)
    sampler = trained(tmp_path, recipe)
    assert sampler.step == 3
    moved = (
        sampler.generator.trainable_weights[0]
        - Sampler.untrained(recipe).generator.trainable_weights[0]
    )
    assert 0 < np.abs(moved).max() < 1e-3
    assert keras.config.dtype_policy().name == "float32"


def test_a_diverged_run_says_so_and_leaves_no_generator(tmp_path):
    with pytest.raises(FloatingPointError, match="diverged at step"):
        trained(tmp_path, recipes.Recipe(side=8, width=1, steps=20, generator_rate=1e38))
    assert not RunFolder(tmp_path).generator.exists()


def test_a_run_of_format_1_samples_as_it_did_and_trains_on(tmp_path):
    run = RunFolder(shutil.copytree(STORED / "run", tmp_path / "run"))
    expected = np.load(STORED / "samples.npy").astype(int)
    np.testing.assert_allclose(Sampler.load(run.path).sample(2), expected, atol=1)
    fractions = []
    run.claim(replace(run.recipe, steps=4), "noise")
    assert train(run, NOISE, NOISE[:20], fractions.append).step == 4
    assert fractions == [1.0]


def test_the_ratio_finds_the_rare_group():
    def shades(dark, bright):
        return np.repeat(np.uint8([40, 170]), [dark, bright])[:, None, None, None] + np.resize(
            NOISE // 8, (dark + bright, 8, 8, 3)
        )

    weights = density_ratios(shades(900, 100), shades(300, 300), steps=60, seed=0)
    assert weights[900:].sum() / weights.sum() == pytest.approx(0.5, abs=0.08)


def test_copies_and_collapse_are_seen():
    reference, others = NOISE[:100], NOISE[100:]
    assert memorising.nearness(reference ^ 1, reference) == pytest.approx((1, 1), abs=0.05)
    assert memorising.nearness(others, reference).copies == 0
    assert memorising.variety(others, reference) == pytest.approx(1, abs=0.05)
    assert memorising.variety(others[np.arange(100) % 3], reference) < memorising.COLLAPSED_BELOW
