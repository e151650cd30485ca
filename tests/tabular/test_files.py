import gzip

import pandas as pd
import pytest

from fairgan_keras.tabular.files import TableFile

CLEAN = "name,sex,pay\nZoë,female,1.5\nBo,male,1200.25\nAl,male,7\n"
EXPECTED = [["Zoë", "female", 1.5], ["Bo", "male", 1200.25], ["Al", "male", 7]]
VARIANTS = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "excel's unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "title": f"Pay, 2024\n\n{CLEAN}".encode(),
    "padded title": f"Pay,,\n,,\n{CLEAN}".encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n \n").encode(),
    "joined files": CLEAN.replace("Al,", "name,sex,pay\nAl,").encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "thousands": CLEAN.replace("1200.25", '"1,200.25"').encode(),
    "space separated": CLEAN.replace(",", " ").encode(),
}


def rows_of(path, **options):
    file = TableFile(path, **options)
    table = file.read().apply(file.typed)
    assert list(table) == ["name", "sex", "pay"]
    return [[x.strip() if isinstance(x, str) else x for x in row] for row in table.to_numpy()]


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_csv_as_people_save_it(variant, tmp_path):
    (path := tmp_path / "pay.csv").write_bytes(VARIANTS[variant])
    assert rows_of(path) == EXPECTED


def test_the_other_formats(tmp_path):
    table = pd.DataFrame(EXPECTED, columns=["name", "sex", "pay"])
    table.to_parquet(tmp_path / "pay.parquet")
    (tmp_path / "pay.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    with pd.ExcelWriter(tmp_path / "pay.xlsx") as book:
        table.to_excel(book, sheet_name="pay", index=False, startrow=2)
        book.sheets["pay"]["A1"] = "Pay in 2024"
        table.to_excel(book, sheet_name="old")
    assert rows_of(tmp_path / "pay.parquet") == rows_of(tmp_path / "pay.csv.gz") == EXPECTED
    assert rows_of(tmp_path / "pay.xlsx", sheet="pay") == EXPECTED
    with pytest.raises(ValueError, match="--sheet"):
        rows_of(tmp_path / "pay.xlsx")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("name,sex,pay\n", "no rows"),
        ("name,pay,pay\na,1,2\n", "2 columns named 'pay'"),
        (CLEAN + "Cy,male,1,5\n", "Expected 3 columns, got 4"),
        ("name;sex;pay\na;male;1.234\nb;male;12\n", "'1.234'.*--decimal"),
        ("a,male,1\nb,male,2\n", "--no-header"),
    ],
)
def test_what_cannot_be_read_is_named(content, message, tmp_path):
    (path := tmp_path / "pay.csv").write_text(content, encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        rows_of(path)


@pytest.mark.parametrize(
    ("name", "header", "shape"),
    [
        ("german.data", False, (1000, 21)),
        ("communities.data", False, (1994, 128)),
        ("student-mat.csv", True, (395, 33)),
        ("bank-additional-full.csv", True, (41188, 21)),
    ],
)
def test_published_tables(name, header, shape, real_data):
    assert TableFile(real_data(f"others/{name}"), header).read().shape == shape
    if not header:
        with pytest.raises(ValueError, match="--no-header"):
            TableFile(real_data(f"others/{name}")).read()


def test_a_long_file_is_utf8_wherever_the_sample_ends(tmp_path):
    for padding in ("", "x", "xx"):
        text = f"name{padding},pay\n" + f"{'語' * 3000},1\n" * 300
        (path := tmp_path / "long.csv").write_text(text, encoding="utf-8")
        assert set(TableFile(path).read().iloc[:, 0]) == {"語" * 3000}


def test_a_first_row_with_gaps_is_kept_where_there_is_no_header(tmp_path):
    (path := tmp_path / "rows.csv").write_text("1,,,\n2,a,b,c\n3,a,b,c\n")
    assert list(TableFile(path, header=False).read()["1"]) == ["1", "2", "3"]
