import os
import subprocess
import sys
from pathlib import Path

import pytest


def test_audit_and_predict_do_not_import_tensorflow(run, fitted, tmp_path):
    table, model = map(str, fitted)
    commands = [
        ["audit", table, "--sensitive=sex", "--prediction=income", f"--report={tmp_path / 'r'}"],
        ["predict", model, table, f"--out={tmp_path / 'p'}"],
    ]
    code = (
        "import sys; from fairgan_keras.cli import main; assert 'pandas' not in sys.modules;"
        f"assert not any(map(main, {commands}));"
        "assert not {'tensorflow', 'keras'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2], check=True)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_table_is_printed_whatever_the_locale(encoding, fitted):
    command = ["audit", fitted[0], "--sensitive=sex", "--prediction=income"]
    printed = subprocess.check_output(
        [sys.executable, "-m", "fairgan_keras", *command],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "PYTHONIOENCODING": encoding},
    )
    assert "“Female” (sex) is worst off" in printed.decode("utf-8")
