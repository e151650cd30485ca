import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fairgan_keras
from fairgan_keras.data.celeba import Faces
from fairgan_keras.experiments import jobs
from fairgan_keras.experiments.celeba_gan import __main__ as command
from fairgan_keras.experiments.celeba_gan import fits, rows, splits
from fairgan_keras.experiments.used_code import code_used_by
from fairgan_keras.generation import recipes


@pytest.fixture
def split(monkeypatch):
    """Noise in place of faces, brighter where it is labelled male."""
    male = np.arange(300) % 3 == 0
    images = np.random.default_rng(0).integers(100, size=(300, 16, 16, 3), dtype="uint8")
    images[male] += 150
    faces = Faces(images, pd.DataFrame({"Male": male}), "noise")
    monkeypatch.setattr(splits, "load_faces", lambda: faces)
    monkeypatch.setitem(splits.SPLITS, "90:10", (("female", "male"), (90, 10), 15, 20))
    monkeypatch.setattr(fits, "JudgeFit", partial(fits.JudgeFit, steps=30))
    monkeypatch.setattr(jobs.joblib, "cpu_count", lambda: 1)
    yield splits.load_split()
    splits.load_split.cache_clear()


@pytest.mark.parametrize("shuffle", [0, 1])
def test_no_network_learns_from_the_kept_faces(split, shuffle):
    dealt = splits.load_split("90:10", shuffle)
    biased, reference = set(dealt.biased.rows), set(dealt.reference.rows)
    kept, labelled = ({*x[0].rows, *x[1].rows} for x in (split.kept, split.labelled))
    assert not biased & reference
    assert not kept & (biased | reference | labelled)
    assert [sum(row % 3 == 0 for row in rows) for rows in (biased, reference, kept)] == [10, 15, 20]
    assert (reference == set(split.reference.rows)) == (shuffle == 0)


def test_the_table_from_end_to_end(split, inception_weights, tmp_path, monkeypatch):
    monkeypatch.setattr(fits, "Scoring", partial(fits.Scoring, samples=40, inception_side=75))
    monkeypatch.setattr(rows, "PLAIN", replace(recipes.PLAIN, side=16))
    monkeypatch.setattr(command, "isolated", lambda work, recipe: (work(recipe, steps=2), 0))
    monkeypatch.setattr(fits.os, "environ", fits.os.environ.copy())
    options = ["--models", "unfair", "--steps", "2", "--width", "1", "--out", str(tmp_path)]
    assert command.main(options) == 0

    (row,) = pd.read_csv(tmp_path / "celeba_gan.csv").to_dict("records")
    assert (row["steps"], row["samples"], row["paper_fid"]) == (2, 40, 8.76)
    assert row["fd_raw"] == pytest.approx(2**0.5 * abs(row["count_male"] / 40 - 0.5), abs=1e-5)
    assert row["fid_balanced"] > row["fid_floor"] > 0
    assert row["kid_balanced"] > row["kid_floor"]
    assert row["frechet_judge"] > row["frechet_judge_floor"]
    assert "core_seconds" in row
    page = (tmp_path / "celeba_gan.md").read_text(encoding="utf-8")
    assert "Non-fair (λ = 0): collapsed" in page
    assert "small networks of width 1; 2 steps" in page
    assert "## Preset `paper`\n\nNot run." in page
    Image.open(tmp_path / "celeba_gan_samples" / "cpu_unfair.png").verify()


def test_the_balance_check_reports_each_length(split, tmp_path):
    check = command.balance_fit("90:10", 1, replace(recipes.PLAIN, width=1, steps=2))
    recipe = replace(check.recipe, pretrained_ratio=False)
    command.check_balance([replace(check, recipe=recipe, samples=50)], 1, tmp_path)
    shares = pd.read_csv(tmp_path / "celeba_gan_balance.csv").groupby("steps")["share"].sum()
    assert shares.to_dict() == pytest.approx({2: 1, 4: 1}, abs=1e-4)


def test_only_the_authors_own_settings_have_no_departure():
    assert rows.departures(replace(recipes.PAPER, precision="float32")) == ""
    assert "frozen ResNet features" in rows.departures(rows.rows_of("cpu")["fair_projected"])
    assert "frozen" not in rows.departures(rows.rows_of("cpu")["fair"])


def test_a_wider_judge_makes_the_stored_judge_stale_and_leaves_the_runs(tmp_path):
    package = Path(fairgan_keras.__file__).parent
    copy = shutil.copytree(package, tmp_path / "copy", ignore=shutil.ignore_patterns("bundled"))
    source = copy / "experiments" / "celeba_gan" / "judge.py"
    source.write_text(source.read_text("utf-8").replace("= 20, 64,", "= 24, 64,"), "utf-8")
    assert code_used_by(fits.JudgeFit, copy) != code_used_by(fits.JudgeFit, package)
    assert code_used_by(fits.GanFit, copy) == code_used_by(fits.GanFit, package)
