import numpy as np
import pandas as pd
import pytest

from fairgan_keras import FairClassifier, UnfamiliarRowsWarning, load
from fairgan_keras.estimators.explanations import explain
from fairgan_keras.tabular.files import TableFile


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
    with pytest.warns(UnfamiliarRowsWarning, match="In 1 of the rows, “occupation”"):
        decisions, scores = model.predict_with_scores(table)
    assert list(out["prediction"]) == list(decisions)
    np.testing.assert_allclose(out["model_score"].astype(float), scores, atol=1e-8)
    assert "In 1 of the rows, “occupation”" in capsys.readouterr().out


def test_predict_counts_the_numbers_that_it_had_to_fill_in(run, people, fitted, tmp_path, capsys):
    people[:10].assign(age=[None] * 3 + [40] * 7).to_csv(tmp_path / "in.csv", index=False)
    assert run("predict {} {} --out {}", fitted[1], tmp_path / "in.csv", tmp_path / "out.csv") == 0
    said = capsys.readouterr().out
    assert "In 3 of the rows, “age” is empty" in said
    assert said.count("is empty") == 1


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    """A model that learnt from decimal commas, and a file whose incomes alone are ambiguous."""
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("german")
    income, rate = random.integers(20_000, 99_000, 400), random.random(400)
    cells = {
        "income": [f"{each:,}".replace(",", ".") for each in income],
        "rate": [f"{each:.2f}".replace(".", ",") for each in rate],
        "note": ["a\rb", "=1+1", "Average", "b"] * 100,
    }
    model = FairClassifier(max_gap=None, steps=150).fit(pd.DataFrame(cells), income > 60_000)
    model.save(folder / "model.keras")
    pd.DataFrame(cells)[:20].to_csv(folder / "new.csv", sep=";", index=False, quoting=1)
    return folder / "model.keras", folder / "new.csv", income[:20]


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.tsv", "out.xlsx", "out.parquet"])
def test_what_predict_writes_reads_back_the_same(name, run, german, tmp_path):
    model, new, income = german
    assert run("predict {} {} --out {}", model, new, tmp_path / name) == 0
    assert run("predict {} {} --out {}", model, tmp_path / name, tmp_path / "again.csv") == 0
    file = TableFile(tmp_path / "again.csv")
    again = file.read().apply(file.typed)
    assert again["income"].tolist() == income.tolist()
    assert again["score"].tolist() == again["model_score"].tolist()
    assert (again["score"] > 0.5)[abs(income - 60_000) > 5000].equals(
        pd.Series(income > 60_000)[abs(income - 60_000) > 5000]
    )


def test_a_row_of_totals_is_named_and_gets_no_decision(run, german, tmp_path, capsys):
    (new := tmp_path / "new.csv").write_text(
        "note;income;rate\nAverage;30.000;\nTotal;30.000;0,5\n"
    )
    assert run("predict {} {} --out {}", german[0], new, tmp_path / "out.csv") == 0
    assert len(TableFile(tmp_path / "out.csv").read()) == 1
    assert "“Total, 30.000, 0,5” holds totals" in capsys.readouterr().err


def test_reasons_are_the_columns_most_against_a_row_with_its_values(run, people, fitted, tmp_path):
    table = people[:50]
    table.to_csv(new := tmp_path / "new.csv", index=False)
    assert run("predict {} {} --reasons 30 --out {}", fitted[1], new, tmp_path / "out.csv") == 0
    out = pd.read_csv(tmp_path / "out.csv", dtype=str, na_filter=False)
    for (_, row), (_, parts) in zip(
        out.iterrows(), explain(load(fitted[1]), table).iterrows(), strict=True
    ):
        worst = parts.sort_values().index[:2]
        assert [row["reason_1"], row["reason_2"]] == list(worst)
        assert row["reason_1_value"] == row[worst[0]]
        assert row[f"reason_{(parts < 0).sum() + 1}"] == row["reason_30_value"] == ""
