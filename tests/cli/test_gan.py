import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from PIL import Image

from fairgan_keras.cli import main
from fairgan_keras.generation import recipes
from fairgan_keras.generation.run_folder import RunFolder
from fairgan_keras.generation.sampler import Sampler
from fairgan_keras.images.folders import ImageFolder

STEPS = 60


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Blotches: nine red to one blue, and a balanced reference."""
    root, random = tmp_path_factory.mktemp("images à voir"), np.random.default_rng(0)
    for name, reds, blues in (
        ("all", 90, 10),
        ("fair", 20, 20),
        ("groups/red", 12, 0),
        ("groups/blue", 0, 12),
    ):
        (root / name).mkdir(parents=True)
        for number, tint in enumerate([(1, 0.3, 0.2)] * reds + [(0.2, 0.3, 1)] * blues):
            blotch = Image.fromarray(np.uint8(random.uniform(100, 255, (3, 3, 1)) * tint))
            blotch.resize((16 + number % 3, 16)).save(root / name / f"{number}.png")
    return root


def train(folders, out, *more):
    return [
        "gan",
        "train",
        str(folders / "all"),
        f"--reference={folders / 'fair'}",
        f"--out={out}",
        *more,
    ]


@pytest.fixture(scope="module")
def finished(folders):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAIRGAN_KERAS_CACHE", str(folders / "cache"))
        assert main(train(folders, folders / "run", f"--steps={STEPS}")) == 0
    return folders / "run"


def test_a_killed_run_ends_as_an_unbroken_one_and_the_tf_banner_stays_hidden(
    folders, finished, tmp_path
):
    arguments = train(folders, tmp_path / "run", f"--steps={STEPS}")
    code = (
        "from fairgan_keras.runtime import start_backend; start_backend(1);"
        "from fairgan_keras.training import resuming; resuming._SECONDS_BETWEEN_CHECKPOINTS = 0;"
        f"from fairgan_keras.cli import main; main({arguments})"
    )
    root = Path(__file__).parents[2]
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=root, stderr=subprocess.PIPE, text=True
    ) as process:
        while process.poll() is None and not (tmp_path / "run" / "checkpoint.keras").exists():
            time.sleep(0.01)
        process.kill()
        said = process.stderr.read()
    assert process.returncode == -9
    assert "100 images" in said
    assert not any(noise in said.lower() for noise in ("onednn", "absl", "cuda"))
    assert main(arguments) == 0
    np.testing.assert_array_equal(
        Sampler.load(tmp_path / "run").sample(20), Sampler.load(finished).sample(20)
    )


def test_two_processes_share_a_run_and_the_first_alone_reports_it(folders, tmp_path, run_together):
    # With a grid at step 2, which the first alone draws while the second waits.
    code = (
        "import sys; from fairgan_keras.generation import training;"
        "training._STEPS_BETWEEN_GRIDS = 2, 2; from fairgan_keras.cli import main; sys.exit(main())"
    )
    arguments = ["-c", code, *train(folders, tmp_path / "run", "--steps=3")]
    first, second = run_together(arguments, arguments)
    assert "Finished 3 steps" in first.stdout
    assert "Finished" not in second.stdout
    assert (tmp_path / "run" / "grids" / "step-0000002.png").exists()
    assert Sampler.load(tmp_path / "run").step == 3


def test_sampling_is_repeatable_and_overwrites_nothing(finished, tmp_path):
    sample = ["gan", "sample", str(finished), "--count=3", f"--out={tmp_path}"]
    assert main(sample) == 0
    images = [np.asarray(Image.open(path)) for path in sorted(tmp_path.glob("*.png"))]
    np.testing.assert_array_equal(images, Sampler.load(finished).sample(130)[:3])
    assert main(sample) == 1


def test_a_run_is_not_continued_with_other_settings_nor_by_two_processes(folders, finished, capsys):
    for options, message in (
        ("--seed=1", "other seed"),
        ("--networks=pretrained", "other networks"),
        ("--steps=5", "cannot go back"),
    ):
        assert main(train(folders, finished, options)) == 1
        assert message in capsys.readouterr().err
    with FileLock(finished / ".lock"):
        assert main(train(folders, finished)) == 1
    assert "Another process" in capsys.readouterr().err


def test_a_trial_of_format_1_is_not_extended_into_a_long_run(folders, tmp_path, capsys):
    run = shutil.copytree(Path(__file__).parents[1] / "stored/format_1/run", tmp_path / "run")
    assert main(train(folders, run, "--steps=16000")) == 1
    assert "was set up for 3 steps" in capsys.readouterr().err


def test_without_the_resnet_a_run_says_so_and_trains(folders, tmp_path, monkeypatch, capsys):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("fairgan_keras.data.pretrained.hf_hub_download", offline)
    assert main(train(folders, tmp_path / "run", "--steps=1", "--size=32")) == 0
    assert "weighs the images by their pixels" in capsys.readouterr().err
    assert not RunFolder(tmp_path / "run").recipe.needs_resnet


@pytest.mark.parametrize(
    ("options", "networks"),
    [
        (["--size=64"], "projected"),
        (["--size=32"], "small"),
        (["--size=64", "--networks=plain"], "small"),
    ],
)
def test_the_networks_are_on_frozen_features_from_64_pixels(
    folders, tmp_path, monkeypatch, resnet_weights, options, networks
):
    trained = Sampler.untrained(replace(recipes.PLAIN, side=int(options[0][-2:]), width=1))
    monkeypatch.setattr("fairgan_keras.generation.training.train", lambda *_: trained)
    assert main(train(folders, tmp_path / "run", *options)) == 0
    recipe = RunFolder(tmp_path / "run").recipe
    assert (recipe.networks, recipe.pretrained_ratio) == (networks, True)


def test_a_damaged_checkpoint_is_named(folders, finished, tmp_path, capsys):
    run = shutil.copytree(finished, tmp_path / "run")
    (run / "checkpoint.keras").write_bytes(b"half")
    assert main(train(folders, run)) == 1
    assert "checkpoint.keras is damaged" in capsys.readouterr().err


def test_a_checkpoint_that_does_not_fit_leaves_the_last_one_whole(folders, finished, tmp_path):
    run = shutil.copytree(finished, tmp_path / "run")
    before = (run / "checkpoint.keras").read_bytes()
    limited = (
        "import resource, sys; from fairgan_keras.cli import main;"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, [{len(before) // 2}] * 2); sys.exit(main())"
    )
    command = [sys.executable, "-c", limited, *train(folders, run, f"--steps={STEPS + 1}")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith(f"Error: File too large: {run / 'checkpoint.keras'}\n")
    assert (run / "checkpoint.keras").read_bytes() == before


def test_evaluate_measures_quality_and_balance(
    folders, finished, inception_weights, monkeypatch, capsys
):
    # In place of a few steps' smears: real images, mostly red.
    images, reference = (ImageFolder.scan(folders / name).decoded(16) for name in ("all", "fair"))
    red = images[..., 0].mean(axis=(1, 2)) > 100
    known = np.concatenate([images[red][-45:], images[~red], reference[-5:]])
    monkeypatch.setattr(Sampler, "sample", lambda *_: known)
    options = [f"--groups={folders / 'groups'}", "--samples=60", "--inception-size=75", "--json"]
    assert (
        main(
            ["gan", "evaluate", str(finished), f"--inception={inception_weights.parent}", *options]
        )
        == 0
    )
    scores = json.loads(capsys.readouterr().out)
    reds = np.mean(known[..., 0].mean(axis=(1, 2)) > 100)
    assert scores["share_red"] == pytest.approx(reds, abs=0.05)
    assert scores["fd_raw"] == pytest.approx(2**0.5 * (reds - 0.5), abs=0.07)
    assert scores["fid_balanced"] > 0
    assert scores["inception_resize"] == "Pillow bicubic to 75×75"
