import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgan_keras.tabular.schema import Hints, Schema
from fairgan_keras.validation import Categories

ROWS = 300
RANDOM = np.random.default_rng(0)
NAN = np.nan


def learn(cells, name="x", **options):
    schema = Schema.learn(pd.DataFrame({name: cells}), **options)
    return Schema.from_json(json.loads(json.dumps(schema.to_json(), allow_nan=False)))


def read(training, later=None):
    (values,) = learn(training).read(pd.DataFrame({"x": training if later is None else later}))
    return values


def times(training, later=None):
    return list(pd.to_datetime(read(training, later), unit="D").round("s"))


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        (["1,5", "1.234,5", " -3 "], [1.5, 1234.5, -3]),
        (["$1,234.50", "(20)", "n/a", "-$5", "($7)", "8-"], [1234.5, -20, NAN, -5, -7, -8]),
        (["1 234", "1e3", "−2", ".5", "１２", "1'000"], [1234, 1000, -2, 0.5, 12, 1000]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["12%", "7.1 %", "0"], [0.12, 0.071, 0]),
        (["12,5 €", "EUR 3", None], [12.5, 3, NAN]),
        (["1:30", "0:00:05", "1 days 00:00:01"], [5400, 5, 86401]),
        ([f"{kilos} kg" for kilos in range(30)], range(30)),
        ([1.234, "2,5"], [1.234, 2.5]),
    ],
)
def test_numbers_as_people_type_them(text, numbers):
    np.testing.assert_array_equal(read(text), numbers)


@pytest.mark.parametrize(
    ("training", "later", "numbers"),
    [
        (["0,5", "1,25"], ["1,164"], [1.164]),
        (["85.378", "1,5"], ["41.401"], [41401]),
        ([0.5, 2000.0], ["1,164", "1.164"], [1164, 1.164]),
        ([0.5, 2.0], ["1,5"], [1.5]),
        ([0.02, 0.3], ["5%"], [0.05]),
        ([2, 30], ["5%"], [5]),
        (["2%", "30%"], [0.05], [0.05]),
        ([0, 1], ["TRUE", "no"], [1, 0]),
        ([3, 4], ["$5"], [5]),
        (pd.to_timedelta([1, 2], "h"), ["0 days 00:01:00"], [60]),
    ],
)
def test_later_numbers_are_read_by_the_stored_format(training, later, numbers):
    np.testing.assert_array_equal(read(training, later), numbers)


@pytest.mark.parametrize(
    ("training", "later", "message"),
    [
        ([0.5, 2.0], ["1,164"], "'1,164'.*--decimal"),
        ([85378, 41401], ["85.378"], "'85.378'.*--decimal"),
        (["0,5", "1,25"], ["1.164", "2.5"], "'1.164'.*--decimal"),
        (["2%", "30%"], [5], "percentages, but also '5"),
        ([2, 3], ["5%"], "plain numbers, but holds '5%'"),
        (["$2", "$3"], ["5 €"], r"in \$, but holds '5 €'"),
        ([2, 3], ["5k"], "'5k'"),
        ([2, 3], ["yes"], "'yes'"),
        ([2, 3], ["inf"], "infinite"),
        (["1,5", "2.5"], None, "mixes decimal marks"),
        (["$1", "2 €"], None, "mixes the units"),
        ([*map(str, np.arange(ROWS) % 60), "forty"], None, "'forty'.*categorical"),
        ([*map(str, np.arange(ROWS) % 60), "O5"], None, "'O5'"),
        (["01/02/2024", "03/04/2024"], None, "'01/02/2024'.*day or the month"),
        (["2024-01-02"], ["03/04/2024", "25/04/2024"], "'03/04/2024'"),
        (["25/01/2024"], ["03/04/2024", "04/25/2024"], "'03/04/2024'"),
        (["2024-01-02"], ["2023-02-29"], "should hold dates"),
        (["2024-01-02"], [45000], "should hold dates"),
        (["2024-01-02 10:00+02:00"], ["2024-01-02 10:00"], "zone"),
        (pd.to_datetime(["2024-01-02 10:00"]), ["2024-01-02T10:00Z"], "zone"),
        (["2024-01-02 10:00 IST"], None, "zone is unclear"),
    ],
)
def test_what_is_ambiguous_or_mistyped_is_named(training, later, message):
    with pytest.raises(ValueError, match=message):
        read(training, later)


def test_another_column_settles_the_mark_once_and_later_only_casts_doubt():
    german = pd.DataFrame({"income": ["85.378", "41.401"], "rate": ["0,5", "0,25"]})
    schema = Schema.learn(german)
    assert schema.numbers(german[:1], "income") == [85378]
    english = german.assign(rate=["0.5", "0.25"])
    with pytest.raises(ValueError, match="--decimal"):
        list(schema.read(english))
    assert schema.numbers(Hints(given=".").attach(english), "income")[0] == 85.378


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y", "%a, %d-%b-%y"],
)
@pytest.mark.parametrize("clock", [" %H:%M", " %I:%M:%S %p"])
def test_every_spelling_of_a_time_gives_that_time(form, clock):
    moments = pd.Timestamp("1998-01-01") + pd.to_timedelta(RANDOM.integers(2**21, size=ROWS), "min")
    text = moments.strftime(form + clock)
    assert times(text) == times(moments) == list(moments)
    # These could be read either way, were it not for the training rows.
    assert times(text, text[moments.day <= 12]) == list(moments[moments.day <= 12])


def test_a_year_of_two_digits_is_placed_by_the_training_years():
    born = ["1950-02-23", "1999-04-05"]
    years = [time.year for time in times(born, ["03/25/55", "03/25/95", "03/25/04"])]
    assert years == [1955, 1995, 2004]
    short = [f"03/25/{year % 100:02}" for year in range(1935, 2006)]
    assert [time.year for time in times(short, ["03/25/36", "2001-01-01"])] == [1936, 2001]


def test_one_instant_in_several_zones_and_no_end_date():
    same = [
        "08:00Z",
        "10:00 UTC+2",
        "03:00 EST",
        "13:30:00+05:30",
        "04:30 -0330",
        "09:00 +0100 CET",
    ]
    zoned = pd.to_datetime(["2024-01-02 09:00"]).tz_localize("Europe/Paris")
    assert set(times(zoned, [f"2024-01-02 {each}" for each in same])) == set(times(zoned))
    assert np.isnan(read(["2024-01-02", "9999-12-31", "0001-01-01"])).tolist() == [
        False,
        True,
        True,
    ]


def test_truth_values_in_any_spelling():
    codes, keys = read([True, False], ["1", 0, "Yes", "F", "1.0"])
    assert [keys[code] for code in codes] == list("10101")


@pytest.mark.parametrize(
    "cells",
    [
        ["03099", "55615", "82950"],
        [*map(str, np.arange(ROWS) % 60), "V57", "E849"],
        ["1", "2", "3+"],
        ["Market 10", "Market 11", "Decile 10"],
        ["T", "N", "F"],
        ["36 months", "60 months"],
        pd.Categorical([1, 2, 3]),
        [[1, 2], [3]],
    ],
)
def test_codes_are_categories(cells):
    assert learn(cells).fields[0].kind == "category"


def test_categorical_overrules_and_must_name_a_column():
    assert learn([1.0, 2.0], categorical="x").fields[0].kind == "category"
    with pytest.raises(ValueError, match="no column 'z'"):
        learn([1, 2], categorical=["z"])


PEOPLE = np.repeat(RANDOM.permutation(10**4)[:100], 5)
GROUPS = Categories(PEOPLE % 2, [0, 1])


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("patient_nbr", PEOPLE),
        ("CustomerID", np.repeat(PEOPLE, 10)),
        ("loan id", [f"{each:06}" for each in PEOPLE]),
        ("kunde", np.repeat(np.arange(250), 2)),
        ("wer", [f"Person {each}" for each in PEOPLE]),
    ],
)
def test_an_id_that_recurs_is_found_and_left_out(name, cells):
    groups = Categories(pd.factorize(pd.Series(cells))[0] % 2, [0, 1])
    schema = learn(cells, name, groups=groups if name in ("kunde", "wer") else None)
    assert (schema.recurring_id, schema.fields) == (name, [])


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("income", PEOPLE),
        ("age", 18 + PEOPLE % 30 + 30 * (PEOPLE % 2)),
        ("country", [f"c{each if each > 3000 else each % 2}" for each in PEOPLE]),
        ("body_mass_index", PEOPLE % 40),
        ("admission_type_id", PEOPLE % 8),
        ("town", [f"Town {each}" for each in RANDOM.integers(100, size=500)]),
    ],
)
def test_what_merely_recurs_is_no_id(name, cells):
    assert len(learn(cells, name, groups=GROUPS).fields) == 1


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=8),
    st.sampled_from([",.", ".,", " ,", "'.", "_.", "_,"]),
    st.integers(0, 4),
)
def test_a_number_in_any_convention_reads_back_alone_as_in_its_column(values, marks, digits):
    numbers = [0.5, *(value / 10**digits for value in values)]
    swap = str.maketrans(",.", marks)
    text = [f"{x:,.{digits if x != 0.5 else 1}f}".translate(swap).replace("_", "") for x in numbers]
    np.testing.assert_array_equal(read(text), numbers)
    assert [read(text, [cell])[0] for cell in text] == numbers
