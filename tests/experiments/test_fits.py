from dataclasses import replace

import keras
import numpy as np
import pytest

from fairgan_keras.data import Benchmark
from fairgan_keras.experiments import runs
from fairgan_keras.experiments.fits import benchmarks, resuming
from fairgan_keras.experiments.fits.splits import split
from fairgan_keras.experiments.runs import ODDS, PARITY, Run, Settings

SHORT = Settings(steps=250, critic_steps=2)


def figures(run):
    return {name: value for name, value in run.perform().items() if name != "seconds"}


def test_repeats_share_one_compilation_and_nothing_else(monkeypatch):
    run = Run.of("adult", PARITY, "wasserstein", 0.9, 0, SHORT)
    first = figures(run)
    monkeypatch.setattr(
        benchmarks.DemographicParityModel, "unpack", lambda *_: pytest.fail("It was traced again.")
    )
    assert figures(replace(run, repeat=1, penalty_weight=0.1)) != first
    assert figures(run) == first


def test_an_interrupted_fit_ends_as_an_unbroken_one(monkeypatch):
    run = Run.of("adult", PARITY, "wasserstein", 0.9, 0, replace(SHORT, steps=750))
    unbroken = figures(run)
    reports = []

    def interrupt(self, done):
        reports.append(done)
        if len(reports) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(resuming, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(Run, "report", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run.perform()
    assert figures(run) == unbroken
    assert reports == pytest.approx([1 / 3, 2 / 3, 1])


def test_validation_sees_no_test_row(monkeypatch):
    numbered = Benchmark(np.arange(1000), np.zeros(1000), np.zeros(1000), "")
    monkeypatch.setitem(runs.LOADERS, "numbered", lambda: numbered)
    train, test = (set(part.X) for part in split("numbered", 0, "standard", False))
    assert (len(train), len(test), len(train | test)) == (700, 300, 1000)
    assert {row for part in split("numbered", 0, "standard", True) for row in part.X} == train


@pytest.mark.parametrize("precision", ["float32", "mixed_bfloat16"])
def test_the_frozen_shortcut_scores_faces_as_the_whole_network_does(monkeypatch, precision):
    random = np.random.default_rng(0)
    faces = random.integers(256, size=(40, 64, 64, 3), dtype=np.uint8)
    data = Benchmark(faces, np.arange(40) % 2, np.arange(40) // 2 % 2, "")
    monkeypatch.setitem(runs.LOADERS, "noise", lambda: data)
    settings = replace(
        runs.settings_for("celeba"),
        steps=0,
        warm_start_steps=2,
        warm_start_batch_size=2,
        precision=precision,
    )
    frozen = Run.of("noise", ODDS, "wasserstein", 1.0, 0, settings)
    whole = replace(frozen, settings=replace(settings, frozen_to=""))
    assert figures(frozen) == pytest.approx(figures(whole), rel=1e-2)
    assert figures(frozen)["emd"] > 0
    assert keras.config.dtype_policy().name == "float32"
