import json

import numpy as np
import pandas as pd
import pytest

from fairgan_keras import audit

BY = {"race": ["race"], "sex": ["sex"], "race × sex": ["race", "sex"]}


def audited(people, **more):
    groups = people[["race", "sex"]]
    more = {"scores": people["score"], "pos_label": 1, "missing_group": "exclude"} | more
    return audit(people["hired"], sensitive_features=groups, **more)


def of_counts(counts, **more):
    """`counts` has each group's selected and rows."""
    groups = np.repeat(list(counts), [rows for _, rows in counts.values()])
    hired = np.concatenate([np.arange(rows) < selected for selected, rows in counts.values()])
    return audit(
        np.where(hired, "hired", "no"), sensitive_features=groups, pos_label="hired", **more
    )


@pytest.mark.parametrize("attribute", BY)
def test_the_table_is_aedt_audits(applicants, attribute):
    aedt, by = pytest.importorskip("aedt_audit"), BY[attribute]
    table = audited(applicants).impact_table(min_share=0.02)
    ours = table[table["attribute"] == attribute].set_index("group")
    for rates, rate, ratio in (
        (
            aedt.selection_rates(applicants, by=by, outcome="hired"),
            "selection_rate",
            "impact_ratio",
        ),
        (
            aedt.scoring_rates(applicants, by=by, score="score"),
            "scoring_rate",
            "scoring_impact_ratio",
        ),
    ):
        theirs = aedt.impact_ratios(rates, by=by)
        unknown = (theirs[by] == aedt.UNKNOWN).any(axis=1)
        assert set(ours["unknown_rows"]) == {theirs["n"][unknown].sum()}
        theirs = theirs[~unknown].set_index(theirs[by][~unknown].agg(", ".join, axis=1))
        assert sorted(theirs.index) == list(ours.index)
        theirs = theirs.loc[ours.index]
        assert ours["rows"].tolist() == theirs["n"].tolist()
        assert ours["excluded"].tolist() == theirs["excluded"].tolist()
        np.testing.assert_allclose(ours[rate], theirs["rate"])
        np.testing.assert_allclose(ours[ratio], theirs["impact_ratio"].mask(theirs["excluded"]))
        if "selected" in theirs:
            assert ours["selected"].tolist() == theirs["selected"].tolist()


def test_ratios_can_be_against_a_chosen_group(applicants):
    table = audited(applicants, reference={"race": "B", "sex": "m"}).impact_table()
    rates = applicants.groupby("race")["hired"].mean()
    np.testing.assert_allclose(table["impact_ratio"][:4], rates / rates["b"])
    assert table["impact_ratio_against"].unique().tolist() == ["b", "m", "b, m"]
    with pytest.raises(ValueError, match="not among the groups of 'race'"):
        audited(applicants, reference={"race": "z"})
    with pytest.raises(ValueError, match="pos_label"):
        audited(applicants, pos_label=None).impact_table()


def test_the_strongest_evidence_takes_the_headline():
    found = of_counts({"big": (2500, 5000), "middling": (125, 464), "few": (0, 5), "lucky": (6, 6)})
    first, second, last = json.loads(found.to_json())["conclusions"][:3]
    assert "“middling” is worst off: 26.9% of its 464 people got “hired”" in first
    assert "50.0% of “big”" in first
    assert "ratio of 0.54" in second
    assert "by more than chance" in second
    assert "“few” and “lucky”" in last
    assert found.gap().value == 1
    assert found.among_large_groups.gap().value == pytest.approx(0.5 - 125 / 464)
    assert found.too_small() == ["few", "lucky"]


def test_a_small_group_with_a_sure_shortfall_is_named_after_the_headline():
    found = of_counts({"a": (800, 1000), "b": (790, 1000), "c": (1, 25)})
    said = json.loads(found.to_json())["conclusions"]
    assert "“b” has the lowest ratio" in said[0]
    assert said[2].startswith("Small, yet clearly below four-fifths: “c”, where 4.0% of 25 got")


def test_a_noisy_highest_group_does_not_hide_a_shortfall():
    found = of_counts({"big": (5000, 10_000), "low": (3500, 10_000), "noisy": (16, 30)})
    assert "against 50.0% of “big”" in str(found)
    assert "below four-fifths by more than chance" in str(found)


@pytest.mark.parametrize(
    ("low", "words"),
    [
        ((4900, 10_000), "may be chance, and every such group is clearly above"),
        ((4500, 10_000), "more than chance, but every such group is clearly above"),
        ((20, 45), "too few to rule that out"),
        ((14, 40), "more rows are needed"),
    ],
)
def test_the_summary_says_how_sure_it_is(low, words):
    assert words in str(of_counts({"a": (5000, 10_000), "b": low}))


def test_rows_without_a_group_are_never_the_comparison():
    groups, hired = ["a"] * 100 + ["b"] * 100 + [None] * 100, np.arange(300) % 100 < 50
    hired[200:] = True
    found = audit(hired, sensitive_features=groups, pos_label=True, missing_group="group")
    assert found.impact_table()["impact_ratio"].fillna(-1).tolist() == [-1, 1, 1]
    assert (found.gap().value, found.among_large_groups.gap().value) == (0.5, 0)
    apart = audit(hired, sensitive_features=groups, pos_label=True, missing_group="exclude")
    assert (apart["rows"], apart["unknown_rows"], apart.gap().value) == (300, 100, 0)
    assert apart["outcomes"]["True"]["overall_selection_rate"].value == pytest.approx(2 / 3)


def test_the_table_is_written_for_excel_and_as_csv(applicants, tmp_path):
    found = audited(applicants.replace({"race": {"a": "=1+1"}}))
    found.save_table(tmp_path / "table.xlsx")
    found.save_table(tmp_path / "table.csv")
    sheets = pd.read_excel(tmp_path / "table.xlsx", None)
    for written in (sheets["Impact ratios"], pd.read_csv(tmp_path / "table.csv")):
        np.testing.assert_allclose(written["impact_ratio"], found.impact_table()["impact_ratio"])
        assert written["group"][0].lstrip("'") == "=1+1"
    assert "'=1+1" in (tmp_path / "table.csv").read_text()
    assert sheets["About"]["Text"].str.contains("not legal advice").any()
