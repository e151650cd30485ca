import pandas as pd
import pytest


def test_a_frontier_for_a_quantity(run, fitted, tmp_path):
    assert (
        run("frontier {} --target hours-per-week --sensitive sex --out {}", fitted[0], tmp_path)
        == 0
    )
    table = pd.read_csv(tmp_path / "frontier.csv")
    assert table["gap"].iloc[-1] < table["gap"].iloc[0] / 2
    assert (tmp_path / "frontier.png").read_bytes().startswith(b"\x89PNG")


def test_a_repairs_frontier_starts_from_the_users_model(run, scored, tmp_path):
    options = "--target income --sensitive sex --favourable high --base-score old"
    assert run(f"frontier {{}} {options} --selection-rate 0.3 --out {{}}", scored, tmp_path) == 0
    table, rows = pd.read_csv(tmp_path / "frontier.csv"), pd.read_csv(scored)
    approved = rows["old"] > rows["old"].quantile(0.7)
    rates, first, last = approved.groupby(rows["sex"]).mean(), table.iloc[0], table.iloc[-1]
    assert first["changed"] == 0
    assert first["ratio"] == pytest.approx(rates.min() / rates.max(), abs=0.01)
    assert first["precision"] == pytest.approx(
        (rows["income"][approved] == "high").mean(), abs=0.01
    )
    assert last["changed"] > 0
    assert last["ratio"] > 0.8
    assert table["selection_rate"].between(0.29, 0.31).all()
