import json
from html.parser import HTMLParser
from itertools import combinations
from pathlib import Path

import fairlearn.metrics as fairlearn
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wasserstein_distance
from sklearn.metrics import roc_auc_score

from fairgan_keras import audit, load
from fairgan_keras.auditing import Section
from fairgan_keras.auditing.proxies import proxies
from fairgan_keras.data import load_adult
from fairgan_keras.validation import check_groups


def people(seed, rows=600):
    random = np.random.default_rng(seed)
    groups = random.choice(["a", "b", "c"], rows)
    scores = random.beta(2 + (groups == "a"), 3)
    return groups, scores, (random.random(rows) < scores).astype(int), (scores > 0.5).astype(int)


@given(st.integers(0, 1000))
def test_the_figures_are_fairlearns_and_scipys(seed):
    s, scores, y, decisions = people(seed)
    found = audit(decisions, sensitive_features=s, y_true=y, scores=scores, pos_label=1)
    for value, theirs in (
        (found.gap(), fairlearn.demographic_parity_difference),
        (found.gap("equalized_odds"), fairlearn.equalized_odds_difference),
        (found.gap("equal_opportunity"), fairlearn.equal_opportunity_difference),
        (found.ratios["1"], fairlearn.demographic_parity_ratio),
    )[seed % 4 :: 4]:
        assert value.value == pytest.approx(theirs(y, decisions, sensitive_features=s))
    pairs = ("ab", "ac", "bc")
    emd = max(wasserstein_distance(scores[s == one], scores[s == two]) for one, two in pairs)
    assert found["emd"].value == pytest.approx(emd)
    assert found["score_minus_outcome"][1].value == pytest.approx((scores - y)[s == "b"].mean())


def test_without_a_favourable_outcome_both_are_given():
    decisions, s = ["no"] * 99 + ["yes"] + ["no"] * 96 + ["yes"] * 4, ["a"] * 100 + ["b"] * 100
    found = audit(decisions, sensitive_features=s)
    ratios = {name: ratio.value for name, ratio in found.ratios.items()}
    assert ratios == pytest.approx({"no": 96 / 99, "yes": 0.25})
    assert "No favourable outcome was named" in str(found)
    assert list(audit(decisions, sensitive_features=s, pos_label="no").ratios) == ["no"]


def test_calibration_follows_the_outcome_that_the_score_is_about():
    s, scores, y, decisions = people(0, 5000)
    found = audit(decisions, sensitive_features=s, y_true=y, scores=scores, pos_label=0)
    assert found["score_is_chance_of"] == "1"
    assert max(abs(each.value) for each in found["score_minus_outcome"]) < 0.03


def test_what_cannot_be_measured_is_said_and_the_json_is_valid():
    found = audit([0, 0, 0], sensitive_features=list("aab"), y_true=[0, 1, 0], scores=[0.2] * 3)
    figures = json.loads(found.to_json())
    assert figures["outcomes"]["1"]["true_positive_rate"][1]["value"] is None
    assert figures["equalized_odds_difference"]["high"] == 1
    assert "same decision" in figures["conclusions"][0]
    assert "Selection rate" in found._repr_html_()


def test_a_missing_group_is_refused_unless_it_is_asked_for():
    with pytest.raises(ValueError, match="missing in 1 of 3"):
        audit([0, 1, 1], sensitive_features=["a", None, "b"])
    found = audit([0, 1, 1], sensitive_features=["a", None, "b"], missing_group="group")
    assert found["groups"] == ["(missing)", "a", "b"]


def test_names_stay_text_on_a_page_that_needs_no_other_file():
    s, scores, y, decisions = people(0)
    names = {"a": "<script>alert(1)</script>", "b": r"$\frac{$ & [red]", "c": "\x1b[2J女性"}
    found = audit(decisions, sensitive_features=pd.Series(s).map(names), y_true=y, scores=scores)
    tags, text = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = text.append
    parser.feed(found.to_html())
    assert not {"script", "link"} & {tag for tag, _ in tags}
    assert [entry["src"][:10] for tag, entry in tags if tag == "img"] == ["data:image"] * 3
    assert set(names.values()) <= set(text)
    assert "\x1b" not in str(found)
    assert "[red]" in str(found)


def test_weights_count_as_repeated_rows(applicants):
    def values(rows, **more):
        found = audit(
            rows["hired"],
            sensitive_features=rows["race"],
            y_true=rows["good"],
            scores=rows["score"],
            **more,
        )
        names = ("emd_in_standard_deviations", "auc", "accuracy", "equalized_odds_difference")
        listed = found["mean_score"] + found["scoring_rate"] + found["auc_by_group"]
        return [each.value for each in (*(found[name] for name in names), found.gap(), *listed)]

    repeated = applicants.loc[applicants.index.repeat(applicants["weight"])]
    weighted = values(applicants, survey_weight=applicants["weight"] * 1000)
    assert weighted == pytest.approx(values(repeated))


def test_copies_of_a_person_are_no_evidence(applicants):
    copies = applicants.loc[applicants.index.repeat(4)]
    once = audit(applicants["hired"], sensitive_features=applicants["race"])
    found = audit(copies["hired"], sensitive_features=copies["race"], clusters=copies.index)
    assert found.gap() == pytest.approx(once.gap())


def test_scores_are_judged_against_labels_without_decisions(applicants):
    found = audit(
        sensitive_features=applicants["race"],
        y_true=applicants["good"],
        scores=1 - applicants["score"],
    )
    aucs = [roc_auc_score(rows["good"], rows["score"]) for _, rows in applicants.groupby("race")]
    assert [each.value for each in found["auc_by_group"]] == pytest.approx(aucs)
    assert found["score_is_chance_of"] == "0"
    assert "Scoring ratio" in found.to_html()
    wages = audit(sensitive_features=["a", "b"] * 20, y_true=range(40), scores=np.arange(40) + 2)
    assert [each.value for each in wages["score_minus_outcome"]] == [2, 2]


def test_a_risk_score_has_the_findings_of_its_opposite(applicants):
    shared = {
        "sensitive_features": applicants["race"],
        "y_true": applicants["good"],
        "pos_label": 1,
    }
    merit, risk = (audit(scores=sign * applicants["score"], **shared) for sign in (1, -1))
    pd.testing.assert_frame_equal(merit.impact_table(), risk.impact_table())
    assert "scored below the median" in str(risk)


def test_each_attribute_is_audited_as_if_alone(applicants):
    def audited(columns, **more):
        groups, more = applicants[columns], more | {"missing_group": "exclude", "pos_label": 1}
        return audit(
            applicants["hired"], sensitive_features=groups, y_true=applicants["good"], **more
        )

    apart = audited(["race", "sex"], intersect=False)
    for found in (apart, audited(["race", "sex"])):
        assert found.by_attribute["sex"]["outcomes"] == audited("sex")["outcomes"]
    assert apart.gap().value == audited("race").gap().value
    assert apart.ratios["1"].value == audited("race").ratios["1"].value
    assert apart.too_small("equalized_odds") == ["race: d"]
    assert "×" not in str(apart) + apart.to_html() + str(apart.among_large_groups)


def test_a_column_of_one_group_in_two_spellings_is_no_attribute():
    groups = pd.DataFrame({"race": ["a", "b", "b"] * 20, "country": ["US", "US", "us"] * 20})
    assert audit([0, 1] * 30, sensitive_features=groups)["groups"] == ["a, US", "b, US"]
    assert audit([0, 1] * 30, sensitive_features=groups, intersect=False)["groups"] == ["a", "b"]


def test_two_models_are_compared_on_the_same_rows(applicants):
    rows = applicants.dropna()
    shared = {"sensitive_features": rows["sex"], "y_true": rows["good"], "pos_label": 1}
    new, old = audit(rows["hired"], baseline=rows["old"], **shared), audit(rows["old"], **shared)
    for name in ("disparate_impact_difference", "equalized_odds_difference"):
        assert new["baseline"][name] == old[name]
        assert new["change"][name].value == pytest.approx(new[name].value - old[name].value)
    change = new["accuracy_change"]
    assert change.value == pytest.approx(new["accuracy"].value - old["accuracy"].value)
    assert change.high - change.low < np.ptp(new["accuracy"])
    assert "The change from the baseline model" in str(new)


def test_the_widest_of_many_distances_is_exact():
    random = np.random.default_rng(0)
    samples = random.lognormal(0, 1.5, (25, 600))
    found = audit(sensitive_features=np.repeat(range(25), 600), scores=samples.ravel())
    widest = max(wasserstein_distance(*pair) for pair in combinations(samples, 2))
    assert found["emd"].value == pytest.approx(widest, rel=1e-12)


def test_without_a_favourable_outcome_a_gap_has_the_widest_of_each_end():
    # Among the many bad, a small gap that is sure. Among the few good, none, but unsure.
    labels, groups = np.repeat([0, 1], [20_000, 20]), np.arange(20_020) % 2
    decisions = np.where(labels, np.arange(20_020) % 4 < 2, (np.arange(20_020) % 40 == 0))
    gap = audit(decisions, sensitive_features=groups, y_true=labels).gap("equal_opportunity")
    assert gap.value == pytest.approx(0.05)
    assert gap.low > 0.04
    assert gap.high > 0.4


def test_a_shuffled_index_is_refused(applicants):
    columns = applicants[["race", "good", "score", "old", "weight", "weight"]]
    names = ("sensitive_features", "y_true", "scores", "baseline", "survey_weight", "clusters")
    given = {name: column for name, (_, column) in zip(names, columns.items(), strict=True)}
    for name in names:
        with pytest.raises(ValueError, match="another order"):
            audit(applicants["hired"], **given | {name: given[name][::-1]})


def test_the_page_says_what_was_audited_and_takes_more_sections(applicants):
    found = audit(
        applicants["hired"],
        sensitive_features=applicants["race"],
        scores=applicants["score"],
        pos_label=1,
    )
    price = Section("The price", table=pd.DataFrame({"Model": ["<b>"], "Rows": [3]}))
    page = found.to_html(["Met."], {"Model": "v3"}, [price])
    parts = ["v3", "3,000", "“hired = 1”", "0.505", "Summary", "<svg", "▼ clearly below", "Met."]
    places = [page.index(part) for part in (*parts, "The price", "&lt;b&gt;", "Details", "Terms")]
    assert places == sorted(places)


@pytest.mark.parametrize("name", ["classifier", "regressor", "representation"])
def test_an_audit_of_format_1_still_prints(name):
    stored = load(Path(__file__).parents[1] / "stored" / "format_1" / f"{name}.keras")
    found = stored.evidence_.audit
    assert found["groups"][0] in str(found.among_large_groups) + found.to_html()
    assert json.loads(found.to_json())["group_rows"] == found["group_rows"]


def test_relationship_is_a_proxy_for_sex_on_adult():
    adult = load_adult()
    table = adult.X.assign(code=np.arange(len(adult.y)).astype(str))
    found = proxies(table, check_groups(adult.s, len(adult.s)))
    assert next(iter(found)) == "relationship"
    assert not {"fnlwgt", "code"} & found.keys()
