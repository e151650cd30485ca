import re
import shlex
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

import pytest

from fairgan_keras.cli import main

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_examples_run_and_their_own_assertions_hold(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {})
    for line in "".join(blocks(page, "console")).splitlines():
        assert main(shlex.split(line)[1:]) == 0


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", PAGES[page].read_text("utf-8"))
    assert [link for link in links if not (PAGES[page].parent / link).exists()] == []


def test_the_packages_that_the_recipe_names_are_enough_to_serve_a_model():
    (named,) = re.findall(r"^pip install (?!-)(.*)", "".join(blocks("recipes.md", "bash")), re.M)
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg")
    required = set(re.findall(r"^[\w-]+", setup["options"]["install_requires"], re.M))
    # scikit-learn brings joblib.
    absent = required - {*named.split(), "joblib"}
    modules = [name.replace("-", "_").replace("pillow", "PIL") for name in absent]
    assert "tensorflow" in modules
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({modules}));"
        "import pandas, fairgan_keras; stored = 'tests/stored/format_1/';"
        "model = fairgan_keras.load(stored + 'classifier.keras');"
        "model.predict_with_scores(pandas.read_csv(stored + 'rows.csv'))"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
