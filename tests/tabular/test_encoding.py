import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fairgan_keras.tabular import spellings
from fairgan_keras.tabular.encoding import TableEncoder
from fairgan_keras.validation import Categories

ROWS = 300
RANDOM = np.random.default_rng(0)
TARGET = RANDOM.random((ROWS, 1))
DAYS = pd.Series(pd.Timestamp("2023-01-01") + pd.to_timedelta(RANDOM.integers(700, size=ROWS), "D"))


def learn(table, targets=TARGET, groups=None):
    return TableEncoder.learn(table, targets, groups, {})


@given(
    st.lists(st.none() | st.floats(-1e12, 1e12), min_size=4, max_size=40),
    st.lists(st.none() | st.text("ab Ää,", max_size=3), min_size=4, max_size=4),
)
def test_stored_rules_give_the_same_bytes_row_by_row(numbers, words):
    table = pd.DataFrame(
        {
            "number": np.array(numbers, float),
            "word": np.resize(np.array(words, object), len(numbers)),
            "always": np.arange(len(numbers)) % 2,
        }
    )
    encoder, encoded = learn(table, TARGET[: len(table)])
    stored = TableEncoder.from_json(json.loads(json.dumps(encoder.to_json(), allow_nan=False)))
    for row in (0, len(table) - 1):
        np.testing.assert_array_equal(stored.encode(table.iloc[[row], ::-1])[0], encoded[row])


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        (["1,5", "1.234,5", " -3 "], [1.5, 1234.5, -3]),
        (["$1,234.50", "(20)", "n/a", "12%"], [1234.5, -20, np.nan, 12]),
        (["1 234", "1e3", "−2", ".5"], [1234, 1000, -2, 0.5]),
        (["0,123", "1,234"], [0.123, 1.234]),
    ],
)
def test_numbers_as_people_type_them(text, numbers):
    np.testing.assert_array_equal(spellings.as_numbers(pd.Series(text), None), numbers)


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y"]
)
def test_every_spelling_of_a_date_gives_the_same_bytes(form):
    expected = learn(DAYS.to_frame("day"))[1]
    text = DAYS.dt.strftime(form).to_frame("day")
    encoder, encoded = learn(text)
    np.testing.assert_array_equal(encoded, expected)
    # These could be read either way, were it not for the training rows.
    early = (DAYS.dt.day <= 12).to_numpy()
    np.testing.assert_array_equal(encoder.encode(text[early]), expected[early])


def test_what_is_ambiguous_or_mistyped_is_named():
    with pytest.raises(ValueError, match=r"'01/02/2024'.*day or the month"):
        learn(pd.DataFrame({"day": ["01/02/2024", "03/04/2024"] * 150}))
    with pytest.raises(ValueError, match=r"'age'.*'forty'"):
        learn(pd.DataFrame({"age": [*map(str, np.arange(ROWS - 1) % 60), "forty"]}))


def test_identifiers_and_copies_of_the_group_are_left_out():
    group = np.arange(ROWS) % 3
    table = pd.DataFrame(
        {
            "row": RANDOM.permutation(ROWS),
            "customer_id": RANDOM.integers(10**9, size=ROWS),
            "email": [f"p{row}@example.org" for row in range(ROWS)],
            "is_first_group": group == 0,
            "salary": RANDOM.integers(10**6, size=ROWS),
        }
    )
    encoder, _ = learn(table, groups=Categories(group, [0, 1, 2]))
    assert [column.name for column in encoder.columns] == ["salary"]
    assert encoder.ignored["is_first_group"] == "sensitive"


def test_many_categories_stay_narrow_and_do_not_leak_a_rows_own_target():
    codes = RANDOM.integers(20_000, size=100_000)
    effect, noise = RANDOM.normal(size=20_000)[codes], RANDOM.normal(size=100_000)
    table = pd.DataFrame({"place": np.char.add("p", codes.astype(str))})
    encoder, encoded = learn(table, np.c_[effect, noise])
    assert encoded.shape[1] < 70
    assert np.corrcoef(encoded[:, -2], effect)[0, 1] > 0.8
    assert abs(np.corrcoef(encoded[:, -1], noise)[0, 1]) < 0.02
    assert encoder.unseen(pd.DataFrame({"place": ["new", table["place"].mode()[0].upper()]})) == {
        "place": 1
    }


def test_a_wide_sparse_matrix_keeps_its_telling_columns():
    matrix = sparse.hstack([sparse.random(ROWS, 2100, 0.002, rng=0), TARGET], format="csc")
    encoder, encoded = learn(matrix)
    assert encoder.columns[-1].name == 2100
    assert encoded.shape[1] <= 2048
