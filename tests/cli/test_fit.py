import os
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from fairgan_keras import FairClassifier, load

FIT = "fit {} --target income --sensitive sex --favourable high --out {}"


def test_an_untidy_file_gives_the_clean_files_model_and_a_full_report(
    run, people, fitted, tmp_path, capsys
):
    untidy = people.rename(columns={"sex": " Sex "})
    untidy.loc[::7, " Sex "] = " " + untidy[" Sex "].str.lower()
    untidy.loc[::5, "income"] = untidy["income"].str.upper() + "."
    text = untidy.to_csv(sep=";", decimal=",", index=False).replace("\n", "\r\n\r\n")
    (tmp_path / "untidy.csv").write_bytes(f"Census extract\n\n{text}".encode("utf-8-sig"))
    assert (
        run(FIT + " --report {}", *(tmp_path / x for x in ("untidy.csv", "m.keras", "r.html"))) == 0
    )
    np.testing.assert_array_equal(
        load(tmp_path / "m.keras").predict_proba(people), load(fitted[1]).predict_proba(people)
    )
    said = capsys.readouterr().out
    for part in (
        "Unconstrained",
        "Gained “high”",
        "“relationship” (4",
        "number, decimal comma: age,",
    ):
        assert part in said
    assert re.search("not used: .*: ref", said)
    assert "relationship" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, "--sensitive sx", "did you mean 'sex'"),
        ({"sex": "Male"}, "--sensitive sex", "at least two"),
        ({"sex": ["Male", "", "Female"] * 100}, "--sensitive sex", "--missing-group group"),
        ({"income": ["high", "low", None] * 100}, "--sensitive sex", "empty in 100 of 300"),
        ({}, "--sensitive age", "continuous"),
        ({}, "--sensitive sex --favourable rich", "not among"),
        ({}, "--sensitive sex --min-ratio 0.8", "--favourable"),
        ({}, "--sensitive sex --selection-rate 0.3", "--favourable"),
        ({}, "--sensitive sex --selection-rate 0.3 --threshold 0.4", "leave out --threshold"),
        ({}, "--sensitive sex --base-score income", "both --target and --base-score"),
        ({}, "--sensitive sex --categorical educaton", "did you mean 'education'"),
    ],
)
def test_a_mistake_gets_one_sentence_and_no_file(
    change, options, message, run, people, tmp_path, capsys
):
    people[:300].assign(**change).to_csv(tmp_path / "in.csv", index=False)
    assert (
        run(f"fit {{}} --target income {options} --out {{}}", tmp_path / "in.csv", tmp_path / "m")
        == 1
    )
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert os.listdir(tmp_path) == ["in.csv"]


def test_the_options_for_rows_and_columns_give_pythons_model(run, people, tmp_path, capsys):
    table = people.drop(columns="ref").assign(
        home=[f"h{row // 2}" for row in range(3000)], weight=people["fnlwgt"]
    )
    table = table.assign(white=table.pop("race") == "White").drop(columns="fnlwgt")
    table.loc[::9, "sex"] = None
    table.to_csv(tmp_path / "in.csv", index=False)
    options = (
        " --sensitive white --each-attribute --missing-group exclude --cluster home"
        " --survey-weight weight --categorical education-num --max-gap 0.05"
    )
    assert run(FIT + options, tmp_path / "in.csv", tmp_path / "m.keras") == 0
    same = FairClassifier(
        max_gap=0.05,
        pos_label="high",
        intersect=False,
        missing_group="exclude",
        categorical=["education-num"],
    )
    y, homes, weights = (table.pop(name) for name in ("income", "home", "weight"))
    same.fit(table, y, sensitive_features=["sex", "white"], clusters=homes, survey_weight=weights)
    saved = load(tmp_path / "m.keras")
    np.testing.assert_allclose(saved.predict_proba(table), same.predict_proba(table), atol=1e-6)
    assert saved.evidence_.gap == pytest.approx(same.evidence_.gap)
    said = capsys.readouterr().out
    assert "not used: --cluster: home" in said
    assert re.search(r"sex: \(unknown\) +334 ", said)


def test_a_repair_is_compared_with_the_users_model_at_their_volume(run, scored, tmp_path, capsys):
    options = " --base-score old --selection-rate 0.3 --min-ratio 0.8 --max-gap none --report {}"
    assert run(FIT + options, scored, tmp_path / "m.keras", tmp_path / "r.html") == 0
    table, model = pd.read_csv(scored), load(tmp_path / "m.keras")
    assert (model.max_gap, model.min_ratio) == (None, 0.8)
    assert np.mean(model.predict(table) == "high") == pytest.approx(0.3, abs=0.02)
    auc = roc_auc_score(table["income"] == "high", table["old"])
    said = capsys.readouterr().out
    line = re.search(r"Your model\n.*\n.*\nAUC +\S+ +(\S+)\nSelected +\S+ +(\S+)%", said)
    assert (float(line[1]), float(line[2])) == (
        pytest.approx(auc, abs=0.002),
        pytest.approx(30, abs=0.2),
    )
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    for part in ("scored.csv", "Your model", "Gained “high”", "How the columns were read"):
        assert part in page
