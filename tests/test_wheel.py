import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_all_that_the_command_needs(tmp_path):
    source, target = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(ROOT / "fairgan_keras", source / "fairgan_keras")
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", target, source], check=True)

    def run(*command):
        environment = {**os.environ, "PYTHONPATH": str(target)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    code = (
        "from fairgan_keras import data; from fairgan_keras.data import fashion;"
        "fashion.load_garments(); adult = data.load_adult();"
        "adult.X.assign(sex=adult.s, rich=adult.y).to_csv('adult.csv'); print(data.__file__)"
    )
    assert run(sys.executable, "-c", code).startswith(str(target))
    options = ["--sensitive=sex", "--prediction=rich", "--report=page.html"]
    assert "48,842 rows" in run(target / "bin" / "fairgan-keras", "audit", "adult.csv", *options)
    assert "four-fifths" in (tmp_path / "page.html").read_text("utf-8")
