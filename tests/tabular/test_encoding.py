import json
from dataclasses import asdict

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from fairgan_keras.tabular.encoding import TableEncoder
from fairgan_keras.tabular.unfamiliar import Unfamiliar
from fairgan_keras.validation import Categories

ROWS = 300
RANDOM = np.random.default_rng(0)
TARGET = RANDOM.random((ROWS, 1))


def learn(table, targets=TARGET, groups=None, **options):
    return TableEncoder.learn(table, targets, groups, **options)


def stored_numbers(record):
    if isinstance(record, dict | list):
        parts = record.values() if isinstance(record, dict) else record
        return [number for part in parts for number in stored_numbers(part)]
    return [record] if isinstance(record, float) else []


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


@given(st.integers(0, 10**6), st.sampled_from([12, 300, 6000]), st.sampled_from([1, 12]))
@settings(max_examples=12)
def test_nothing_stored_is_one_persons_own(seed, people, rows_each):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "long": random.integers(9 * 10**8, 10**9, people),
            "income": random.lognormal(10, 1, people).round(-2),
            "age": 18 + random.poisson(25, people),
            "windfall": np.r_[123_456.0, np.zeros(people - 1)],
            "town": np.where(np.arange(people) < 2, "Smallville", "Metropolis"),
        }
    )
    clusters = np.repeat(np.arange(people), rows_each)
    targets = (table[["long", "income"]].rank(pct=True) > 0.7).to_numpy(float)[clusters]
    encoder, _ = learn(table.iloc[clusters], targets, clusters=clusters)
    assert "smallville" not in json.dumps(encoder.to_json())
    for field, column in zip(encoder.schema.fields[:4], encoder.columns, strict=False):
        holders = table[field.name].value_counts()
        kept = stored_numbers(asdict(column)["codes"])
        assert not set(kept) & set(holders.index[holders < 10])


def test_rows_unlike_the_training_rows_are_counted_and_like_ones_are_not():
    def people(seed):
        random = np.random.default_rng(seed)
        return pd.DataFrame(
            {
                "income": random.lognormal(10, 0.5, 2000),
                "rent": np.where(random.random(2000) < 0.1, np.nan, random.normal(900, 99, 2000)),
                "job": np.char.add("job ", random.zipf(2, 2000).astype(str)),
            }
        )

    def said(table):
        found = Unfamiliar()
        for piece in (table[:500], table[500:]):
            encoder.encode(piece, found)
        return " ".join(found.sentences())

    encoder, new = learn(people(0), np.zeros((2000, 1)))[0], people(1)
    assert said(new) == ""
    for factor in (100, 0.001):
        assert "“income” lies far outside" in said(new.assign(income=factor * new["income"]))
    assert "In 2,000 of the rows, “rent” is empty" in said(new.assign(rent=None))
    assert "In 2,000 of the rows, “job” is empty" in said(new.assign(job=""))
    assert "In 2,000 of the rows, “job” holds a category" in said(new.assign(job="Astronaut"))


def test_numbers_of_any_size_are_told_apart():
    steps = np.arange(ROWS) % 50
    for values in (steps * 1e-300, steps * 1e100, 1 + steps * 1e-13, -1000.5 - steps):
        assert len(np.unique(learn(pd.DataFrame({"x": values}))[1][:, 0])) == 50


def test_na_is_a_category_of_its_own_only_beside_empty_cells():
    later = pd.DataFrame({"x": ["NA", None]})
    for regions, same in ((["EU", "NA"], True), (["EU", "NA", None], False)):
        encoded = learn(pd.DataFrame({"x": np.resize(np.array(regions), ROWS)}))[0].encode(later)
        assert np.array_equal(*encoded) == same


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
    assert list(encoder.readings) == ["salary"]
    assert encoder.ignored["is_first_group"] == "sensitive"


def test_many_categories_stay_narrow_and_do_not_leak_a_rows_own_target():
    codes = RANDOM.integers(5000, size=100_000)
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
    assert encoder.schema.fields[-1].name == 2100
    assert "2100" not in learn(matrix, left_out={2100: "sensitive"})[0].readings
    assert encoded.shape[1] <= 2048
