import json
import re

import numpy as np
import pandas as pd
import pytest

from fairgan_keras import audit
from fairgan_keras.auditing.measuring import measure
from fairgan_keras.validation import Categories


def with_a_loner(decision, label, score):
    random = np.random.default_rng(0)
    scores = np.append(np.repeat(np.linspace(0.1, 0.9, 5), 80), score)
    groups = np.append(random.choice(["a", "b"], 400), "loner")
    labels = np.append(random.random(400) < scores[:400], label)
    decisions = np.append(random.random(400) < scores[:400], decision)
    return audit(decisions, sensitive_features=groups, y_true=labels, scores=scores, pos_label=True)


def test_no_rate_gap_or_sentence_depends_on_a_lone_persons_result():
    first, second = with_a_loner(True, True, 0.987), with_a_loner(False, False, 0.123)
    figures, others = (
        json.loads(each.to_json(), parse_float=lambda text: round(float(text), 10))
        for each in (first, second)
    )
    # Those of all rows together, and those whose intervals draw on all rows' spread.
    spread = {"emd", "mean_score", "score_minus_outcome"}
    overall = {"accuracy", "auc", "emd_in_standard_deviations", "large_groups"}
    assert {name for name in figures if figures[name] != others[name]} <= overall | spread
    assert first["emd"].value == second["emd"].value
    assert np.isnan([first["mean_score"][-1], first["score_minus_outcome"][-1]]).all()
    assert first["groups"][-1] == "loner"
    assert first["group_rows"][-1] == 1
    assert (
        first.impact_table().iloc[-1][["selected", "selection_rate", "scoring_rate"]].isna().all()
    )


def test_a_lone_person_does_not_void_an_interval():
    scores, groups = np.append(np.arange(200.0), 7), ["a"] * 100 + ["b"] * 100 + ["c"]
    assert audit(sensitive_features=groups, scores=scores)["emd"].low > 80


def test_a_tiny_table_keeps_its_gaps_but_never_with_a_group_of_one():
    pairs = audit([1, 1, 0, 0], sensitive_features=list("aabb"), pos_label=1)
    assert pairs.gap().value == 1
    assert pairs.impact_table()["selection_rate"].isna().all()
    lone = audit([1, 0, 0], sensitive_features=list("aab"), scores=[0.9, 0.2, 0.123], pos_label=1)
    assert np.isnan([lone.gap().value, lone["emd"].value, lone.ratios["1"].value]).all()
    assert "0.123" not in lone.to_json() + str(lone)
    shown = audit([1, 0, 0], sensitive_features=list("aab"), pos_label=1, withhold_under=0)
    assert shown.impact_table()["selection_rate"].tolist() == [0.5, 0]


def test_one_persons_many_rows_are_withheld():
    people = np.append(np.arange(400), [400] * 40)
    groups = np.where(people == 400, "one", people % 2)
    found = audit(np.arange(440) % 3 == 0, sensitive_features=groups, clusters=people)
    assert found["withheld"] == [False, False, True]


def test_no_subtraction_of_tables_shows_a_withheld_result():
    groups = pd.DataFrame(
        {"race": ["a"] * 100 + ["b"] * 51, "sex": ["f", "m"] * 50 + ["f"] * 50 + ["m"]}
    )
    reports = [
        audit(np.r_[np.arange(150) % 3 == 0, his], sensitive_features=groups, pos_label=True)
        for his in (False, True)
    ]
    denied, selected = (report.impact_table() for report in reports)
    pd.testing.assert_frame_equal(denied, selected)
    race = selected[selected["attribute"] == "race"]
    assert (race["rows"].tolist(), race["left_out_rows"].tolist()) == ([100, 50], [1, 1])
    assert "would show their withheld results: 1 of the rows" in " ".join(str(reports[0]).split())


@pytest.mark.parametrize("intersect", [True, False])
def test_no_subtraction_in_a_model_file_shows_a_small_group(intersect):
    race, sex = np.repeat([0, 1, 2], [100, 100, 3]), np.arange(203) % 2
    attributes = {"race": Categories(race, list("abc")), "sex": Categories(sex, list("fm"))}
    joint = Categories(2 * race + sex, [(x, y) for x in "abc" for y in "fm"]) if intersect else None

    def stored(of_the_three):
        decisions = Categories(np.where(race == 2, of_the_three, np.arange(203) % 3 == 0), [0, 1])
        return measure(joint, decisions, None, None, attributes=attributes).anonymous().figures

    assert stored(0) == stored(1)
    assert stored(0)["attributes"]["sex"]["group_rows"] == [100, 100]
    assert stored(0)["attributes"]["sex"]["unknown_rows"] == 0


def test_what_a_model_file_stores_names_no_small_group_and_no_exact_score():
    random = np.random.default_rng(0)
    groups = Categories(np.repeat([0, 1, 2], [300, 300, 9]), ["a", "b", "rare"])
    salaries = random.lognormal(10, 1, 609)
    stored = measure(groups, None, None, salaries).anonymous().figures
    text = json.dumps(stored)
    assert "rare" not in text
    assert stored["mean_score"][2]["value"] is None
    numbers = np.array(re.findall(r"\d+\.\d+", text), float)
    assert not np.isclose(numbers[:, None], salaries, rtol=1e-9).any()
    for shares in stored["histogram"]["shares"][:2]:
        runs = pd.Series(shares).groupby(pd.Series(shares).round(12).diff().ne(0).cumsum()).sum()
        assert runs.min() * 300 > 9.99
        assert runs.sum() == pytest.approx(1)
