"""The commands from end to end, on real data with short training."""

from dataclasses import replace

import keras
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fairgan_keras.data import DataUnavailableError
from fairgan_keras.data.fashion import Garments, load_garments
from fairgan_keras.experiments import figure5, figure6, jobs, runs, table1
from fairgan_keras.experiments.fashion_runs import FashionSettings
from fairgan_keras.experiments.fits import benchmarks, fashion
from fairgan_keras.experiments.runs import Settings

SHORT = Settings(steps=250, critic_steps=1, learning_rate=1e-3)


@pytest.fixture
def no_bank(monkeypatch):
    def unavailable():
        raise DataUnavailableError("get it from its makers")

    runs.benchmark.cache_clear()
    monkeypatch.setitem(runs.LOADERS, "bank", unavailable)


@pytest.mark.usefixtures("no_bank")
def test_table1_and_figure5(tmp_path, monkeypatch, capsys):
    for module in (table1, figure5):
        monkeypatch.setattr(module, "settings_for", lambda *_: SHORT)
    monkeypatch.setattr(jobs.joblib, "cpu_count", lambda: 1)
    monkeypatch.setattr(benchmarks.CovarianceSVM.__init__, "__defaults__", (0.1,))
    out = tmp_path / "résultats 1"
    table1.main(["--repeats", "1", "--out", str(out)])

    printed = capsys.readouterr()
    assert "Skipped bank: get it from its makers" in printed.err
    assert "Wasserstein λ=0.9" in printed.out
    table = pd.read_csv(out / "table1.csv")
    assert ",".join(table.columns).startswith(
        "dataset,criterion,method,lambda,repeats,acc,acc_std,di,emd,paper_acc,paper_di,paper_emd"
    )
    rows = table.set_index(["criterion", "method", "lambda"]).T
    unfair, fair = rows[runs.PARITY, "unfair", 0], rows[runs.PARITY, "wasserstein", 0.9]
    assert table["paper_acc"].notna().sum() == 9
    assert (fair["paper_acc"], fair["paper_di"]) == (80.7, 0.01)
    assert unfair["acc"] > rows[runs.PARITY, "constant", 0]["acc"] + 7
    assert fair["di"] < unfair["di"] / 2
    assert rows[runs.PARITY, "ours", 0]["acc"] > fair["acc"]
    assert rows[runs.ODDS, "unfair", 0]["di"] != unfair["di"]
    assert "| Wasserstein λ=0.9 |" in (out / "table1.md").read_text(encoding="utf-8")
    Image.open(out / "table1.png").verify()

    figure5.main(["--datasets", "Adult", "--repeats", "1", "--out", str(out)])
    assert "11 fits to do of 18" in capsys.readouterr().err
    curve = pd.read_csv(out / "figure5.csv").query("method == 'wasserstein'").set_index("lambda")
    assert curve.loc[0.9, "acc"] == fair["acc"]
    Image.open(out / "figure5.png").verify()


@pytest.mark.usefixtures("no_bank")
def test_with_no_set_at_all_the_command_fails(tmp_path):
    with pytest.raises(SystemExit, match="Skipped bank"):
        table1.main(["--datasets", "bank", "--out", str(tmp_path)])


def test_an_output_folder_that_cannot_be_made_is_found_before_training(tmp_path, cache):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit, match=r"Error: .*file"):
        table1.main(["--out", str(tmp_path / "file" / "figures")])
    assert not cache.exists()


def test_the_auto_encoder_command(tmp_path, monkeypatch, capsys):
    few = [
        Garments(part.grey[:n], part.labels[:n])
        for part, n in zip(load_garments(), (200, 60), strict=True)
    ]
    monkeypatch.setattr(fashion, "load_garments", lambda: few)
    settings = replace(FashionSettings(), steps=3, classifier_steps=60)
    figure6.main(["--seed", "7", "--out", str(tmp_path)], settings)

    table = pd.read_csv(tmp_path / "fashion_ae.csv", index_col="model")
    unfair, grey = table.loc["unfair"], table.loc["grey"]
    assert (unfair["paper_biased_acc"], table.loc["fair", "paper_switched_acc"]) == (0.94, 0.82)
    assert unfair["biased_acc"] > unfair["switched_acc"] + 0.2
    assert unfair["colour_acc_shirt"] > 0.9
    assert grey["biased_acc"] == grey["switched_acc"]
    Image.open(tmp_path / "figure6.png").verify()
    saved = capsys.readouterr().out.split("The auto-encoder is ")[1].strip()
    assert keras.saving.load_model(saved)(few[1].painted(0)[:1]).shape == (1, 28, 28, 3)


def test_the_reconstruction_loss():
    # One wrong pixel of four, wrong in one channel of three.
    decoded = np.zeros((1, 2, 2, 3), "float32")
    decoded[0, 0, 0, 0] = 3
    loss = fashion.ReconstructionLoss(edge_weight=10)(np.zeros_like(decoded), decoded)
    np.testing.assert_allclose(loss, 9 / 12 + 10 * (1 / 2 + 1 / 2))
