import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairgan_keras.tabular.encoding import TableEncoder
from fairgan_keras.tabular.files import TableFile
from fairgan_keras.tabular.schema import Schema
from fairgan_keras.tabular.spellings import Levels
from fairgan_keras.tabular.writing import write_chunks, write_table

FORMULAS = ["=1+1", "@SUM(A1)", "-$A$1", "+1+1+A1", "-2+3+4", " =A1", "\t+A1"]
HARMLESS = ["-5", "+44 20 7946", "-$1,200.50", "-1e-3", "-12 %", "-", "a=b"]


def people(seed, words):
    random, rows = np.random.default_rng(seed), 60
    table = pd.DataFrame(
        {
            "pay": random.normal(0, 10.0 ** random.integers(0, 6), rows).round(
                random.integers(1, 5)
            ),
            "children": pd.array(random.integers(0, 4, rows), "Int64"),
            "owner": pd.array(random.random(rows) < 0.5, "boolean"),
            "since": pd.Timestamp("1950-01-01")
            + pd.to_timedelta(random.integers(2**31, size=rows), "s"),
            "zip": random.choice(["03099", "55615"], rows),
            "word": pd.array(random.choice(np.array([*words, "plain"], object), rows), "string"),
        }
    )
    table = table.mask(random.random(table.shape) < 0.1)
    return table.assign(rate=random.choice([0.5, 1.125], rows))


@settings(max_examples=8)
@pytest.mark.parametrize(
    ("name", "decimal"),
    [
        ("t.csv", "."),
        ("t.csv", ","),
        ("t.tsv", ","),
        ("t.csv.gz", "."),
        ("t.xlsx", "."),
        ("t.parquet", "."),
    ],
)
@given(
    seed=st.integers(0, 10**6),
    words=st.lists(st.text("aé語=-@ ,;\"'\r\n\t|", max_size=6), max_size=3),
)
def test_any_table_in_any_form_reads_back_equal_and_any_rows_as_within_it(
    name, decimal, seed, words, tmp_path_factory
):
    table, path = people(seed, words), tmp_path_factory.mktemp("forms") / name
    write_chunks(path, [table[:25], table[25:]], decimal)
    cells = TableFile(path).read()
    from_frame, from_file = Schema.learn(table), Schema.learn(cells)
    assert [x.kind for x in from_file.fields] == [x.kind for x in from_frame.fields]
    for ours, theirs in zip(from_file.read(cells), from_frame.read(table), strict=True):
        if isinstance(ours, Levels):
            ours, theirs = (np.array(keys, object)[codes] for codes, keys in (ours, theirs))
        np.testing.assert_array_equal(ours, theirs)

    encoder, whole = TableEncoder.learn(cells, np.arange(60.0)[:, None], None, schema=from_file)
    rows = np.random.default_rng(seed).permutation(60)[: 1 + seed % 4]
    np.testing.assert_array_equal(encoder.encode(cells.iloc[rows]), whole[rows])
    np.testing.assert_array_equal(encoder.encode(table.iloc[rows]), whole[rows])


def test_durations_and_raw_bytes_are_written(tmp_path):
    table = pd.DataFrame({"wait": pd.to_timedelta([-48, 5], "h"), "raw": [b"\xff", b"a"]})
    write_table(tmp_path / "t.csv", table)
    cells = TableFile(tmp_path / "t.csv").read()
    assert Schema.learn(table).numbers(cells, "wait").tolist() == [-172_800, 18_000]


def test_formulas_stay_text_and_numbers_stay_as_they_are(tmp_path):
    table = pd.DataFrame({"=name": FORMULAS + HARMLESS, "loss": -1.5})
    assert write_chunks(tmp_path / "t.csv", [table]) == len(FORMULAS) + 1
    written = pd.read_csv(tmp_path / "t.csv")
    assert written["'=name"].tolist() == [f"'{cell}" for cell in FORMULAS] + HARMLESS
    write_table(tmp_path / "t.xlsx", {"Pay: 2024": table, "Other": table})
    names, losses = openpyxl.load_workbook(tmp_path / "t.xlsx").worksheets[0].columns
    assert [(cell.value, cell.data_type) for cell in names] == [
        (text, "s") for text in ["=name", *FORMULAS, *HARMLESS]
    ]
    assert losses[1].value == -1.5
    assert losses[1].parent.column_dimensions["A"].width > len("+44 20 7946")


@pytest.mark.parametrize(
    ("name", "message"),
    [("t.xls", "not written"), ("t.xlsx.gz", "not written"), ("t.xlsx", "32,767")],
)
def test_what_a_format_cannot_hold_is_refused(name, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        write_table(tmp_path / name, pd.DataFrame({"note": ["x" * 40_000]}))
    assert list(tmp_path.iterdir()) == []
