import pandas as pd


def test_a_frontier_for_a_quantity(run, fitted, tmp_path):
    assert (
        run("frontier {} --target hours-per-week --sensitive sex --out {}", fitted[0], tmp_path)
        == 0
    )
    table = pd.read_csv(tmp_path / "frontier.csv")
    assert table["gap"].iloc[-1] < table["gap"].iloc[0] / 2
    assert (tmp_path / "frontier.png").read_bytes().startswith(b"\x89PNG")
