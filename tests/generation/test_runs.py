import shutil
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest
from PIL import Image

from fairgan_keras.experiments.celeba_gan.splits import load_split
from fairgan_keras.generation import frozen, memorising, recipes
from fairgan_keras.generation.balancing import density_ratios
from fairgan_keras.generation.run_folder import RunFolder
from fairgan_keras.generation.sampler import Sampler
from fairgan_keras.generation.training import train
from fairgan_keras.networks.projected import ColourAndBrightness, WithFineDetail

STORED = Path(__file__).parents[1] / "stored"
NOISE = np.random.default_rng(0).integers(256, size=(200, 8, 8, 3), dtype="uint8")


def trained(path, recipe):
    (run := RunFolder(path)).claim(recipe, "noise")
    return train(run, NOISE, NOISE[:20], lambda _: None)


def test_the_paper_preset_makes_a_few_steps(tmp_path):
    recipe = replace(recipes.PAPER, side=8, width=1, steps=3)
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


@pytest.mark.parametrize("version", ["format_1", "format_2"])
def test_a_stored_run_samples_as_it_did_and_trains_on(version, tmp_path):
    run = RunFolder(shutil.copytree(STORED / version / "run", tmp_path / "run"))
    expected = np.load(STORED / version / "samples.npy").astype(int)
    np.testing.assert_allclose(Sampler.load(run.path).sample(2), expected, atol=1)
    fractions = []
    run.claim(replace(run.recipe, steps=4), "noise")
    assert train(run, NOISE, NOISE[:20], fractions.append).step == 4
    assert fractions == [1.0]


def test_a_run_on_frozen_features_resumes_as_an_unbroken_one(tmp_path, resnet_weights):
    images = np.random.default_rng(0).integers(256, size=(30, 32, 32, 3), dtype="uint8")
    recipe = replace(recipes.PROJECTED, side=32, width=1, batch_size=2, reference_batch_size=2)
    samples = []
    for name, lengths in (("whole", [2]), ("parted", [1, 2])):
        for steps in lengths:
            (run := RunFolder(tmp_path / name)).claim(replace(recipe, steps=steps), "noise")
            train(run, images, images[:10], lambda _: None)
        samples.append(Sampler.load(run.path).sample(4))
    np.testing.assert_array_equal(*samples)


def test_the_frozen_features_tell_red_discs_from_blue_and_so_balance_them(resnet_weights):
    discs = load_split("discs", 100)
    biased, reference = discs.biased[:600], discs.reference[:200]
    ratios = density_ratios(biased, reference, frozen.describer(32, pretrained=True))
    weights = ratios.weights(ratios.balancing_power)
    blue = [x[..., 2].mean((1, 2)) > x[..., 0].mean((1, 2)) for x in (biased, reference)]
    assert blue[0].mean() < 0.15
    assert np.average(blue[0], weights=weights) == pytest.approx(blue[1].mean(), abs=0.03)


def test_the_generators_colour_is_pillows_bilinear_doubling_so_it_has_no_checkerboard():
    coarse = np.random.default_rng(0).normal(0, 0.2, (1, 8, 8, 7)).astype("float32")
    (image,) = np.arctanh(ColourAndBrightness()(coarse))
    redness = coarse[0, ..., 0] - coarse[0, ..., 2]
    expected = Image.fromarray(redness).resize((16, 16), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(image[..., 0] - image[..., 2], expected, atol=1e-5)


def test_fine_detail_is_a_checkerboard_magnified_and_no_slope():
    down, across = np.mgrid[:8, :8]
    board = 0.01 * (-1.0) ** (down + across)
    images = np.repeat(np.float32([board, down / 8])[..., None], 3, axis=-1)
    on_board, on_slope = np.asarray(WithFineDetail()(images))[..., 3:]
    np.testing.assert_allclose(on_board, 6 * board[..., None], atol=1e-6)
    np.testing.assert_allclose(on_slope[1:-1], 0, atol=1e-5)


def test_a_stored_generator_with_smooth_colours_samples_as_it_did():
    run = STORED / "format_2" / "projected_run"
    expected = np.load(run / "samples.npy").astype(int)
    np.testing.assert_allclose(Sampler.load(run).sample(2), expected, atol=1)


def test_copies_and_collapse_are_seen():
    reference, others = NOISE[:100], NOISE[100:]
    assert memorising.nearness(reference ^ 1, reference) == pytest.approx((1, 1), abs=0.05)
    assert memorising.nearness(others, reference).copies == 0
    assert memorising.variety(others, reference) == pytest.approx(1, abs=0.05)
    assert memorising.variety(others[np.arange(100) % 3], reference) < memorising.COLLAPSED_BELOW
