"""Table 1 and Figure 5 from end to end, on real data with short training."""

from dataclasses import replace

import pandas as pd
import pytest
from PIL import Image

from fairgan_keras.command_line import run
from fairgan_keras.data import DataUnavailableError
from fairgan_keras.estimators import CovarianceSVM
from fairgan_keras.experiments import figure5
from fairgan_keras.experiments.paper import ODDS, PARITY
from fairgan_keras.experiments.table1 import command, splits
from fairgan_keras.experiments.table1.settings import Settings

SHORT = Settings(steps=250, critic_steps=1, learning_rate=1e-3)


@pytest.fixture
def no_bank(monkeypatch):
    def unavailable():
        raise DataUnavailableError("get it from its makers")

    splits.loaded.cache_clear()
    monkeypatch.setitem(splits.LOADERS, "bank", unavailable)


@pytest.mark.usefixtures("no_bank")
def test_table1_and_figure5(tmp_path, monkeypatch, capsys):
    for module in (command, figure5):
        monkeypatch.setattr(module, "settings_for", lambda *_: SHORT)
    monkeypatch.setattr(CovarianceSVM.__init__, "__defaults__", (0.1,))
    out = tmp_path / "résultats 1"
    options = ["--repeats", "1", "--workers", "1", "--out", str(out)]
    assert run(command.table1, options) == 0

    printed = capsys.readouterr()
    assert "Skipped bank: get it from its makers" in printed.err
    assert "Wasserstein λ=0.9" in printed.out
    table = pd.read_csv(out / "table1.csv")
    assert ",".join(table.columns).startswith(
        "dataset,criterion,method,lambda,repeats,acc,acc_std,di,emd,paper_acc,paper_di,paper_emd"
    )
    rows = table.set_index(["criterion", "method", "lambda"]).T
    unfair, fair = rows[PARITY, "unfair", 0], rows[PARITY, "wasserstein", 0.9]
    assert table["paper_acc"].notna().sum() == 9
    assert (fair["paper_acc"], fair["paper_di"]) == (80.7, 0.01)
    assert unfair["acc"] > rows[PARITY, "constant", 0]["acc"] + 7
    assert fair["di"] < unfair["di"] / 2
    assert rows[PARITY, "ours", 0]["acc"] > fair["acc"]
    assert rows[ODDS, "unfair", 0]["di"] != unfair["di"]
    assert table[["release", "backend", "device"]].notna().all(axis=None)
    assert "| Wasserstein λ=0.9 |" in (out / "table1.md").read_text(encoding="utf-8")
    Image.open(out / "table1.png").verify()

    # Table 1's rows, whose fits are stored, and three of the figure's own.
    few = [row for row in figure5.rows_of("celeba") if row.penalty_weight in (0, 0.1, 0.9, 1, 3)]
    few = [row for row in few if row.method not in ("ours_0.06", "ours_0.12")]
    monkeypatch.setattr(figure5, "rows_of", lambda _: few)
    assert run(figure5.figure5, ["--datasets", "Adult", *options]) == 0
    assert "3 fits to do of 10" in capsys.readouterr().err
    curves = pd.read_csv(out / "figure5.csv").set_index(["criterion", "method", "lambda"]).T
    for row in ((PARITY, "wasserstein", 0.9), (ODDS, "wasserstein", 1)):
        assert curves[row]["acc"] == rows[row]["acc"]
    assert curves[PARITY, "ours_0.2", 0]["di"] > rows[PARITY, "ours", 0]["di"] + 0.05
    Image.open(out / "figure5.png").verify()


def test_a_row_as_printed_stands_beside_one_with_shortcuts(tmp_path, monkeypatch):
    forms = {False: replace(SHORT, falling_rate=True), True: SHORT}
    monkeypatch.setattr(command, "settings_for", lambda _, as_printed, __: forms[as_printed])
    options = ["--datasets", "adult", "--methods", "unfair", "--repeats", "1", "--workers", "1"]
    for flag in ([], ["--as-printed"], []):
        assert run(command.table1, [*options, *flag, "--out", str(tmp_path)]) == 0
    table = pd.read_csv(tmp_path / "table1.csv").query("criterion == @PARITY")
    assert list(table["shortcuts"]) == ["falling rate; n_w = 1", "n_w = 1"]


@pytest.mark.usefixtures("no_bank")
def test_with_no_set_at_all_the_command_fails(tmp_path, capsys):
    assert run(command.table1, ["--datasets", "bank", "--out", str(tmp_path)]) == 1
    assert "get it from its makers" in capsys.readouterr().err


def test_an_output_folder_that_cannot_be_made_is_found_before_training(tmp_path, cache, capsys):
    (tmp_path / "file").touch()
    assert run(command.table1, ["--out", str(tmp_path / "file" / "figures")]) == 1
    assert str(tmp_path / "file") in capsys.readouterr().err
    assert not cache.exists()
