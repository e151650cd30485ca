import datetime
import gzip
import os
import threading

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from fairgan_keras.tabular import text_files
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
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "comma after each row": CLEAN.replace("\n", ",\n").replace("pay,", "pay").encode(),
    "comma after the header": CLEAN.replace("pay", "pay,").encode(),
    "r's row names": "name,sex,pay\n1,Zoë,female,1.5\n2,Bo,male,1200.25\n3,Al,male,7".encode(),
    "units": CLEAN.replace("pay\n", "pay\n,,EUR\n").encode(),
    "units in brackets": CLEAN.replace("pay\n", "pay\n(text),(f/m),[1000 $]\n").encode(),
    "total": f"{CLEAN}Grand total,,1208.75\n".encode(),
    "subtotal": CLEAN.replace("Bo,", ",Female total,1.5\nBo,").encode(),
    "space separated": CLEAN.replace(",", " ").encode(),
}


def rows_of(path, **options):
    file = TableFile(path, **options)
    table = file.read().apply(file.typed)
    table = table.loc[:, ~table.columns.str.startswith("Unnamed")]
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
        (CLEAN + "Cy,male,1,5\n", r"4 cell\(s\) in line 5, and not 3"),
        ("name;sex;pay\na;male;1.234\nb;male;12\n", "'1.234'.*--decimal"),
        (CLEAN.replace("Bo,", '"Bo,'), "quote in line 3 that is never closed"),
        (CLEAN.replace("1.5", '"1.5'), "quote in line 2 that is never closed"),
        (CLEAN.replace("1.5", '"1.5').replace("7", '7"') + "Cy,male,1\nDi,male,1.5\n", "line 2"),
        (CLEAN.replace("Zoë", '"Zoë').replace("Al", '"Al') + "Cy,male,1\n", "quote in line 2"),
        (CLEAN.replace("pay", '"pay').replace("1.5", '1.5"'), "quote in line 1"),
        ('g,a,b,c\nF,p,q,"tall\nM,r,s,6"\nF,t,u,v\n', "quote in line 2"),
        ("name,sex\nAl,male,1\nAl,male,2\n", "2 names in its header, but 3"),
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


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(text_files, "_BLOCK", 3000)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16", "utf-16-be", "utf-16-le"])
def test_a_first_accent_may_come_late(encoding, small_blocks, tmp_path):
    text = "name,pay\n" + "Bo,1\n" * 2000 + "Zoë,5 €\n"
    (path := tmp_path / "late.csv").write_bytes(text.encode(encoding))
    table = TableFile(path).read()
    assert (len(table), *table.iloc[-1]) == (2001, "Zoë", "5 €")


@pytest.mark.parametrize("line", [2, 30, 2002])
def test_one_bad_byte_in_utf8_is_named_with_its_line(line, small_blocks, tmp_path):
    lines = [b"name,pay", *["Zoë,1".encode()] * 2001]
    lines[line - 1] = b"Ren\xe9,1"
    (path := tmp_path / "bad.csv").write_bytes(b"\n".join(lines))
    with pytest.raises(ValueError, match=f"line {line:,} that is not utf-8.*--encoding"):
        TableFile(path).read()


def test_any_other_encoding_can_be_named(tmp_path):
    (path := tmp_path / "names.csv").write_bytes("имя,pay\nИван,1\n".encode("cp1251"))
    assert TableFile(path, encoding="cp1251").read()["имя"].tolist() == ["Иван"]


def test_cells_of_many_lines_and_inch_marks_survive_the_blocks(small_blocks, tmp_path):
    notes = ['"Dear all,\nthanks, again, ""Bo""\n,"', "5'10\"", "x" * 200_000, "plain"]
    rows = [f"{row},{notes[row % 4 if row < 9 else row % 2]},a\n" for row in range(900)]
    (path := tmp_path / "notes.csv").write_text("id,note,group\n" + "".join(rows))
    table = TableFile(path).read()
    assert table["id"].tolist() == list(map(str, range(900)))
    assert set(table["note"][10:]) == {'Dear all,\nthanks, again, "Bo"\n,', "5'10\""}


def test_total_as_a_category_is_a_person(tmp_path):
    (path := tmp_path / "losses.csv").write_text("loss,age,pay\nTotal,30,1\nPart,1,\nTotal,,2\n")
    assert len(TableFile(path).read()) == 3


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="Needs named pipes.")
def test_a_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert rows_of(pipe) == EXPECTED


def test_a_sheet_is_read_as_excel_shows_it(tmp_path):
    book = openpyxl.Workbook()
    book.create_sheet("Notes", 0)["A1"] = "Exported on Monday"
    sheet = book["Sheet"]
    for row in (
        ["Staff"],
        ["team", "zip", "rate", "pay", "since"],
        ["red", 3099, 0.05, 1.234, datetime.date(2024, 1, 2)],
        [None, 55615, 0.25, "#N/A", None],
    ):
        sheet.append(row)
    sheet.merge_cells("A1:E1")
    sheet.merge_cells("A3:A4")
    sheet["B3"].number_format, sheet["C3"].number_format = "00000", "0%"
    book.save(path := tmp_path / "staff.xlsx")
    file = TableFile(path, decimal=",")
    table = file.read()
    assert table[["team", "zip"]].to_numpy().tolist() == [["red", "03099"], ["red", "55615"]]
    assert file.holds_percentages(table["rate"])
    assert file.numbers(table["pay"]).fillna(-1).tolist() == [1.234, -1]
    assert table["since"][0] == pd.Timestamp("2024-01-02")
    sheet["D4"] = "=D3*2"
    book.save(path)
    with pytest.raises(ValueError, match="no stored value in cell D4"):
        TableFile(path).read()


@pytest.mark.parametrize("name", ["pay.xlsx", "pay.parquet", "pay.csv.gz"])
def test_a_file_that_is_not_what_its_name_says_is_named(name, tmp_path):
    (path := tmp_path / name).write_text(CLEAN, encoding="utf-8")
    with pytest.raises((ValueError, OSError), match=name):
        TableFile(path).read()


def test_parquet_has_no_unnamed_index_and_any_type_is_read(tmp_path):
    table = pd.DataFrame(
        {"tags": [["a"], []], "place": [{"x": 1}, None], "wait": pd.to_timedelta([1, 2], "h")},
        index=[7, 3],
    )
    table.to_parquet(path := tmp_path / "rows.parquet")
    read = TableFile(path).read()
    assert list(read) == ["tags", "place", "wait"]
    assert read.iloc[0].tolist() == ['["a"]', '{"x": 1}', pd.Timedelta(hours=1)]
    table.rename_axis("id").to_parquet(path)
    assert TableFile(path).read(["ID"]).to_dict("list") == {"id": [7, 3]}


def test_a_folder_of_parquet_files_is_one_table(tmp_path):
    for part in range(12):
        (folder := tmp_path / f"state={'NY' if part < 11 else 'WA'}").mkdir(exist_ok=True)
        pyarrow.parquet.write_table(pa.table({"row": [part]}), folder / f"part.{part}.parquet")
    (tmp_path / "_SUCCESS").touch()
    expected = {"row": list(range(12)), "state": ["NY"] * 11 + ["WA"]}
    assert TableFile(tmp_path).read().to_dict("list") == expected
    pyarrow.parquet.write_table(pa.table({"other": [1]}), folder / "part.12.parquet")
    with pytest.raises(ValueError, match=r"part\.12"):
        TableFile(tmp_path).read()
