import json

import numpy as np
import pandas as pd
import pytest

import fairgan_keras


def test_audit_gives_json_and_fails_past_a_gap(run, people, fitted, capsys):
    audit = "audit {} --prediction income --sensitive sex --sensitive age:40 --json --max-gap "
    assert run(audit + "0.1", fitted[0]) == 3
    figures = json.loads(capsys.readouterr().out)
    rates = (people["income"] == "high").groupby([people["sex"], people["age"] < 40]).mean()
    assert figures["disparate_impact_difference"]["value"] == pytest.approx(np.ptp(rates))
    assert figures["groups"][0] == "Female, 40 or more"
    assert run(audit + f"{np.ptp(rates) + 0.001}", fitted[0]) == 0
    assert run(audit + f"{np.ptp(rates) + 0.001} --strict", fitted[0]) == 3


def written(tmp_path, text):
    (tmp_path / "rows.csv").write_text(text)
    return tmp_path / "rows.csv"


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize("more", ["", "--survey-weight w", "--score s --cluster id"])
def test_the_command_has_the_figures_of_python(run, tmp_path, capsys, form, more):
    random, rows = np.random.default_rng(0), 120_000 if form == "parquet" and "w" in more else 900
    table = pd.DataFrame(random.integers(0, 2, (rows, 3)), columns=["p", "y", "old"])
    table["g"] = random.choice(np.array(["a", "A ", "b", None]), rows, p=[0.4, 0.1, 0.4, 0.1])
    table[["s", "w"]], table["id"] = random.random((rows, 2)), random.integers(0, 500, rows)
    getattr(table, f"to_{form}")(path := tmp_path / f"rows.{form}", index=False)
    named = "--sensitive g --prediction p --target y --baseline old --missing-group exclude"
    assert run(f"audit {{}} {named} --json {more}", path) == 0
    figures = json.loads(capsys.readouterr().out)
    roles = {"w": "survey_weight", "s": "scores", "id": "clusters"}
    ours = fairgan_keras.audit(
        table["p"],
        sensitive_features=table["g"],
        y_true=table["y"],
        baseline=table["old"],
        missing_group="exclude",
        **{roles[name]: table[name] for name in more.split()[1::2]},
    )
    for name in ("groups", "group_rows", "unknown_rows", "rows", "clusters"):
        assert figures[name] == ours[name]
    for name in {"equalized_odds_difference", "accuracy_change", "emd"} & ours.figures.keys():
        assert figures[name] == pytest.approx(ours.figures[name])


def test_the_table_and_the_page_for_a_regulator(run, fitted, tmp_path, capsys):
    options = (
        "--prediction income --favourable HIGH --sensitive sex --sensitive age:40 --min-share 0.02 "
        "--reference Sex=female --about Model=v3 --outcome-name promoted --table {} --report {}"
    )
    assert run("audit {} " + options, fitted[0], tmp_path / "t.xlsx", tmp_path / "p.html") == 0
    table = pd.read_excel(tmp_path / "t.xlsx")
    assert table["attribute"].unique().tolist() == ["sex", "age", "sex × age"]
    assert table["impact_ratio_against"][0] == "Female"
    for text in (capsys.readouterr().out, (tmp_path / "p.html").read_text()):
        for part in (fitted[0].name, "v3", "“promoted”", f"{table['impact_ratio'][1]:.2f}"):
            assert part in text


@pytest.mark.parametrize("criterion", ["equalized_odds", "equal_opportunity"])
@pytest.mark.parametrize("first", ["a,1,1\na,0,0\n", "a,0,0\n"])
def test_a_rate_that_cannot_be_measured_fails_the_gate(run, tmp_path, capsys, criterion, first):
    path = written(tmp_path, "g,y,p\n" + first * 20 + "b,0,0\n" * 40)
    gate = f"--target y --favourable 1 --criterion {criterion} --max-gap 0.05"
    assert run("audit {} --sensitive g --prediction p " + gate, path) == 3
    assert "cannot be measured, for lack of rows" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("rows", "options", "name", "figure"),
    [
        ("f,no,no\nm,no,no\n" * 2, "--favourable yes", "favourable", "yes"),
        ("f,1.0,1\nf,-1.0,-1\nm,1.0,1\nm,-1.0,-1\n", "--target y", "error_rate", None),
        ("".join(f"{x:02},0,0\n{x:02},1,1\n" for x in range(1, 57) if x % 11), "", "rows", 102),
        ("NA,1,1\nEU,1,1\n,0,0\n" * 2, "--missing-as-group", "groups", ["(missing)", "EU", "NA"]),
    ],
    ids=["all denied", "1.0 is 1", "state codes", "NA is a group"],
)
def test_ordinary_small_files_are_audited(run, tmp_path, capsys, rows, options, name, figure):
    path = written(tmp_path, "g,p,y\n" + rows)
    assert run("audit {} --sensitive g --prediction p --json " + options, path) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["accuracy"]["value"] == 1 if figure is None else figures[name] == figure


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        ("a,1,1\n" * 3 + ",1,1\n" * 2 + "b,0,0\n", "", "empty in 2 of 6 rows, first in row 4"),
        ("a,1,1\nb,0,0\nb,,0\n", "", "'p' is empty in 1 of 3 rows, first in row 3"),
        ("a,1,1\nb,-1,0\n", "--target y", "Code them alike"),
        ("a,0.5,1\nb,0.2,0\n", "", "give it as --score"),
        ("a,1,1\nb,0,-1\n", "--survey-weight y", "does not in row 2"),
        ("a,1,1\nb,0,0\n", "--favourable 2", "not among the outcomes"),
        ("a,1,1\nb,0,0\n", "--reference a", "takes a name and a value"),
        ("a,1,1\nb,0,0\n", "--table t.csv", "--favourable"),
        ("a,1,1\nb,0,0\n", "--criterion equalized_odds --max-gap 0.1", "needs --prediction and"),
    ],
)
def test_a_refusal_names_its_cause(run, tmp_path, capsys, rows, options, words):
    path = written(tmp_path, "g,p,y\n" + rows)
    assert run("audit {} --sensitive g --prediction p " + options, path) == 1
    assert words in capsys.readouterr().err
