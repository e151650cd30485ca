from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fairgan_keras.data import celeba_gan_splits as splitting
from fairgan_keras.data.celeba import Faces
from fairgan_keras.experiments import celeba_gan, gan_runs, jobs


@pytest.fixture
def splits(monkeypatch):
    """Noise in place of faces, brighter where it is labelled male."""
    male = np.arange(300) % 3 == 0
    images = np.random.default_rng(0).integers(100, size=(300, 64, 64, 3), dtype="uint8")
    images[male] += 150
    faces = Faces(images, pd.DataFrame({"Male": male}), "noise")
    monkeypatch.setattr(splitting, "load_faces", lambda: faces)
    for name, sizes in (("_BIASED", (90, 10)), ("_REFERENCE", (15, 15)), ("_KEPT", (20, 20))):
        monkeypatch.setattr(splitting, name, sizes)
    yield splitting.load_gan_splits()
    splitting.load_gan_splits.cache_clear()
    gan_runs._faces_hash.cache_clear()


def test_no_network_learns_from_the_kept_faces(splits):
    biased, reference = set(splits.biased.rows), set(splits.reference.rows)
    kept, labelled = ({*x[0].rows, *x[1].rows} for x in (splits.kept, splits.labelled))
    assert not biased & reference
    assert not kept & (biased | reference | labelled)
    assert [sum(row % 3 == 0 for row in rows) for rows in (biased, reference, kept)] == [10, 15, 20]


def test_the_table_from_end_to_end(splits, inception_weights, tmp_path, monkeypatch):
    small = replace(celeba_gan.SCORING["cpu"], samples=20, fd_samples=100, inception_side=75)
    monkeypatch.setitem(celeba_gan.SCORING, "cpu", small)
    monkeypatch.setattr(celeba_gan, "JudgeRun", partial(gan_runs.JudgeRun, steps=30))
    monkeypatch.setattr(jobs.joblib, "cpu_count", lambda: 1)
    celeba_gan.main(["--models", "unfair", "--steps", "2", "--width", "1", "--out", str(tmp_path)])

    (row,) = pd.read_csv(tmp_path / "celeba_gan.csv").to_dict("records")
    assert (row["model"], row["steps"], row["samples"], row["paper_fid"]) == ("unfair", 2, 20, 8.76)
    assert row["fd_raw"] == pytest.approx(2**0.5 * abs(row["count_male"] / 100 - 0.5), abs=1e-5)
    page = (tmp_path / "celeba_gan.md").read_text(encoding="utf-8")
    assert "Non-fair (λ = 0): collapsed" in page
    assert "## Preset `paper`\n\nNot run." in page
    Image.open(tmp_path / "celeba_gan_samples" / "cpu_unfair.png").verify()
