import json
from html.parser import HTMLParser

import fairlearn.metrics as fairlearn
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wasserstein_distance

from fairgan_keras import audit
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


def test_relationship_stands_in_for_sex_on_adult():
    adult = load_adult()
    table = adult.X.assign(code=np.arange(len(adult.y)).astype(str))
    found = proxies(table, check_groups(adult.s, len(adult.s)))
    assert next(iter(found)) == "relationship"
    assert not {"fnlwgt", "code"} & found.keys()
