import subprocess
import sys

import numpy as np
import pandas as pd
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
