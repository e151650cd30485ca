"""Tables that release 0.2.0 wrote take a row of today's, and still make their pages."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from fairgan_keras.experiments import figure5
from fairgan_keras.experiments.benchmark import report as benchmark
from fairgan_keras.experiments.benchmark import trials
from fairgan_keras.experiments.celeba_gan import report as celeba_gan
from fairgan_keras.experiments.figure6 import report as figure6
from fairgan_keras.experiments.table1 import report as table1
from fairgan_keras.experiments.table1.rows import KEY
from fairgan_keras.reports.result_tables import update_csv

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests" / "stored" / "format_1" / "results"


@pytest.fixture
def extended(tmp_path):
    def extended(name, key, new_row):
        path = Path(shutil.copy(STORED / name, tmp_path))
        old = pd.read_csv(path, dtype=str)
        today = pd.read_csv(ROOT / "figures" / name).query(new_row)
        whole = update_csv(path, today.head(1), key)
        assert len(whole) == len(old) + 1
        pd.testing.assert_frame_equal(pd.read_csv(path, dtype=str)[:-1][old.columns], old)
        return whole

    return extended


def test_table1(extended, tmp_path):
    whole = extended(
        "table1.csv", [*KEY, "shortcuts"], "shortcuts.str.contains('thawed', na=False)"
    )
    page = table1.as_markdown(whole)
    assert "| 85.6 [0.2] | 0.179 | 0.180 |" in page
    assert "nan" not in page
    table1.plot(whole, tmp_path / "table1.png")
    Image.open(tmp_path / "table1.png").verify()


def test_figure5(extended, tmp_path):
    figure5.plot(extended("figure5.csv", KEY, "dataset == 'celeba'"), tmp_path / "figure5.png")
    Image.open(tmp_path / "figure5.png").verify()


def test_figure6(extended):
    text = figure6.as_text(extended("fashion_ae.csv", ["model"], "model == 'fair_as_printed'"))
    assert "0.852" in text.to_string()
    assert "nan" not in text.to_string()


def test_the_gan_table_keeps_each_scale_apart(extended, tmp_path):
    whole = extended("celeba_gan.csv", ["preset", "model"], "model == 'ours_plain'")
    new, old = celeba_gan.as_markdown(tmp_path).split("scored at 139 pixels")
    assert "| Ours | 173.9 [2.5] | 161.1 [1.9] | – | 0.032 [0.007] |" in old
    assert "Ours, plain networks" in new
    assert "Ours, plain networks" not in old
    assert "nan" not in new + old
    celeba_gan.plot_weights(whole, tmp_path / "lambda.png")
    Image.open(tmp_path / "lambda.png").verify()


def test_the_gan_page_needs_no_row_of_todays():
    """As after `--balance`, which leaves the table as it is."""
    assert "| Ours | 173.9 [2.5] | 161.1 [1.9] | – |" in celeba_gan.as_markdown(STORED)


def test_the_benchmark(extended, tmp_path):
    benchmark.write(extended("benchmark.csv", trials.KEY, "method == 'oxonfair'"), tmp_path)
    page = (tmp_path / "benchmark.md").read_text(encoding="utf-8")
    assert "91.5 / 0.109 / 1.1" in page
    assert "nan" not in page
