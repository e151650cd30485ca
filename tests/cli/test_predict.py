import numpy as np
import pandas as pd

from fairgan_keras import load


def test_predict_keeps_every_row_and_value_and_formulas_stay_text(
    run, people, fitted, tmp_path, capsys
):
    notes = [
        "NA",
        "",
        "-5",
        "+44 20 7946",
        'two\nlines, "quoted"',
        "=1+1",
        "@SUM(A1)",
        "-2+3+cmd|x",
    ]
    table = people[:8].drop(columns=["sex", "income"]).assign(note=notes, score="1.10")
    table.loc[2, "occupation"] = "Astronaut"
    table.rename(columns=str.upper).rename(columns={"SCORE": "score"}).to_csv(
        tmp_path / "new.csv", index=False
    )
    assert run("predict {} {} --out {}", fitted[1], tmp_path / "new.csv", tmp_path / "out.csv") == 0
    out = pd.read_csv(tmp_path / "out.csv", dtype=str, na_filter=False)
    assert list(out["NOTE"]) == notes[:5] + [f"'{formula}" for formula in notes[5:]]
    assert list(out["REF"]) == list(table["ref"])
    assert set(out["score"]) == {"1.10"}
    model = load(fitted[1])
    assert list(out["prediction"]) == list(model.predict(table))
    np.testing.assert_allclose(
        out["model_score"].astype(float), model.predict_proba(table)[:, 0], atol=1e-8
    )
    assert "In 1 of the rows, “occupation”" in capsys.readouterr().out


def test_predict_counts_the_numbers_that_it_had_to_fill_in(run, people, fitted, tmp_path, capsys):
    people[:10].assign(age=[None] * 3 + [40] * 7).to_csv(tmp_path / "in.csv", index=False)
    assert run("predict {} {} --out {}", fitted[1], tmp_path / "in.csv", tmp_path / "out.csv") == 0
    said = capsys.readouterr().out
    assert "In 3 of the rows, “age” is empty" in said
    assert said.count("is empty") == 1
