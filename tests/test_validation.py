import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fairgan_keras import validation


@pytest.mark.parametrize(
    "column",
    [
        ["b", "a", "b"],
        [2, 1, 2],
        [2.0, 1.0, 2.0],
        [True, False, True],
        np.array([["b"], ["a"], ["b"]]),
        pd.Series(["b", "a", "b"], index=[7, 3, 5]),
        pd.Categorical(["b", "a", "b"], categories=["a", "unused", "b"]),
        pd.Series([2, 1, 2], dtype="Int64"),
        pd.Categorical(["low", "high", "low"], categories=["low", "high"], ordered=True),
        [" Male.", "female", "male"],
        [1, 0, "1.0"],
        ["TRUE", "0", "1"],
        ["NA", "EU", "NA"],
        {"sex": ["m", "f", "m"]},
        [{"sex": "m"}, {"sex": "f"}, {"sex": "m"}],
        np.rec.fromrecords([("m", 1), ("f", 1), ("m", 1)], names="sex,old"),
        pa.table({"sex": ["m", "f", "m"]}),
        pd.MultiIndex.from_tuples([("m", 1), ("f", 1), ("m", 1)]),
        {1: "m", 2: "f", 3: "m"}.values(),
    ],
)
def test_any_kind_of_column_gives_the_same_groups(column):
    assert validation.check_groups(column, 3).codes.tolist() == [1, 0, 1]


def test_several_columns_give_the_intersections_that_occur():
    groups = validation.check_groups(pd.DataFrame({"sex": list("mffm"), "old": [1, 1, 0, 1]}), 4)
    assert groups.names == [("f", 0), ("f", 1), ("m", 1)]
    assert groups.codes.tolist() == [2, 1, 0, 2]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["a", None, "b"], "missing in 1 of 3 rows, first at position 1"),
        (["a", "b", float("nan")], "missing in 1 of 3 rows, first at position 2"),
        (pd.Series([1, pd.NA, 2], dtype="Int64"), "missing"),
        (["a", "a", "a"], "one group only"),
        ([0.1, 0.7, 0.3], "continuous values such as 0.1"),
        (["a", "b"], "has 2 rows, but the data has 3"),
        ([], "empty"),
        ("sex", "one entry per row"),
        (None, "required"),
    ],
)
def test_bad_groups_are_named(column, message):
    with pytest.raises(ValueError, match=message):
        validation.check_groups(column, 3)


def test_rows_without_a_group_form_one_or_count_in_none():
    frame = pd.DataFrame({"sex": ["m", "f", " ", "m"], "old": [1, None, 0, 0]})
    excluded = validation.check_sensitive(frame, 4, "exclude")
    assert (excluded.codes.tolist(), excluded.names) == ([1, -1, -1, 0], [("m", 0), ("m", 1)])
    grouped = validation.check_sensitive(frame, 4, "group")
    assert [grouped.names[code] for code in grouped.codes[1:3]] == [
        ("f", "(missing)"),
        ("(missing)", "0"),
    ]


def test_indexes_in_another_order_are_refused_and_unrelated_ones_are_not():
    first = pd.Series([1, 2, 3])
    validation.check_indexes(a=first, b=first.set_axis([7, 5, 6]), c=[3, 2, 1], d=None)
    for other in (first[::-1], first[::-1].to_frame(), {"sex": first[::-1]}):
        with pytest.raises(ValueError, match=r"indexes of a and c.*another order"):
            validation.check_indexes(a=first, b=first.to_numpy(), c=other)


def common(decisions, truth):
    both = (validation.check_labels(each, "y") for each in (decisions, truth))
    return [each.codes.tolist() for each in validation.on_common_names(*both)]


@pytest.mark.parametrize(
    ("decisions", "truth"),
    [(["1.0", "-1.0"], [1, -1]), ([True, False], ["1", "0"]), (["YES", "no "], ["Yes", "No"])],
)
def test_labels_are_matched_by_meaning(decisions, truth):
    first, second = common(decisions, truth)
    assert first == second


@pytest.mark.parametrize(
    ("decisions", "truth"),
    [([-1, 1], [0, 1]), ([0, 1, 2], [1, 2, 3]), (["no", "yes"], [0, 1]), ([-1, -1], [0, 1])],
)
def test_another_coding_is_refused(decisions, truth):
    with pytest.raises(ValueError, match="Code them alike"):
        common(decisions, truth)


def test_a_class_that_one_side_lacks_is_no_other_coding():
    assert common([0, 0], [1, 1]) == [[0, 0], [1, 1]]
    assert common(list("abd"), list("abc")) == [[0, 1, 3], [0, 1, 2]]


def test_long_ids_stay_apart_and_a_row_without_one_stands_alone():
    ids = ["12345678901234567890", "12345678901234567891", None, None, "012345678901234567890"]
    codes = validation.check_clusters(ids, 5)
    assert (len(set(codes)), codes[0]) == (4, codes[4])
    assert validation.check_clusters(["C7", " c7", "", 7, "7.0", ""], 6).tolist() == [
        0,
        0,
        2,
        1,
        1,
        3,
    ]


def test_an_identifier_is_not_taken_for_groups():
    with pytest.raises(ValueError, match="5,000 distinct values, and the limit is 200"):
        validation.check_groups(np.arange(5000), 5000)


@pytest.mark.parametrize(
    ("scores", "message"),
    [([0.1, np.inf], "infinite at position 1"), (["x", "y"], "numbers"), ([[1, 2]], "one column")],
)
def test_bad_scores_are_named(scores, message):
    with pytest.raises(ValueError, match=message):
        validation.check_scores(scores, "scores")


def test_the_package_its_metrics_and_help_do_not_import_tensorflow():
    code = (
        "import sys, fairgan_keras.metrics, fairgan_keras.table1, fairgan_keras.fashion_ae;"
        "print({'tensorflow', 'keras'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
