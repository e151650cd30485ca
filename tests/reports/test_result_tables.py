import pandas as pd
import pytest

from fairgan_keras.experiments.table1 import report as table1
from fairgan_keras.reports.result_tables import rendered, update_csv
from fairgan_keras.storage import replacing

KEY = ["set", "lambda"]


def rows(*values):
    return pd.DataFrame(values, columns=[*KEY, "acc"])


def test_a_run_replaces_only_its_own_rows_and_keeps_their_places(tmp_path):
    path = tmp_path / "table.csv"
    update_csv(path, rows(("a", 1.0, 1), ("a", 1.0, 2), ("b", 0.65, 3), ("a", 0.5, 4)), KEY)
    whole = update_csv(path, rows(("c", 1.0, 5), ("a", 1.0, 6)), KEY)
    assert whole.to_numpy().tolist() == [["a", 1, 6], ["b", 0.65, 3], ["a", 0.5, 4], ["c", 1, 5]]


def test_someone_elses_file_is_left_alone(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("my,own\n1,2\n")
    with pytest.raises(FileExistsError, match="another --out"):
        update_csv(path, rows(("a", 1.0, 1)), KEY)
    assert path.read_text() == "my,own\n1,2\n"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "out" / "file").parent.mkdir()
    path.write_text("old")

    def write_half():
        with replacing(path) as draft:
            draft.write_text("ne")
            raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        write_half()
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("change", "note"),
    [
        ({}, "matched"),
        ({"acc": 88.9, "emd": 0.05}, "missed ACC, EMD"),
        ({"di": 0.041}, "missed DI"),
        ({"selection_rate": 0.001}, "collapsed"),
        ({"shortcuts": "warm start"}, "matched; warm start"),
    ],
)
def test_a_row_says_how_it_stands_to_the_papers(change, note):
    row = {"dataset": "adult"}
    row |= {"criterion": "demographic_parity", "method": "wasserstein", "lambda": 0.9}
    row |= {"acc": 89.1, "acc_std": 0.1, "di": 0.039, "emd": 0.039, "selection_rate": 0.1}
    row |= {"paper_acc": 90, "paper_di": 0.01, "paper_emd": 0.01, "shortcuts": None}
    assert table1.as_text(pd.DataFrame([row | change]))["Note"][0] == note


def test_wide_letters_and_control_codes_leave_the_columns_straight():
    table = pd.DataFrame({"Group": ["女性", "a\nb"], "Rows": ["1", "22"]})
    assert rendered(table, "By sex") == "By sex\nGroup  Rows\n───────────\n女性   1\na b    22\n"
