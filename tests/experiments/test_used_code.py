"""A stored fit goes stale when code that it uses is edited, and only then."""

import shutil
from pathlib import Path

import pytest

import fairgan_keras
from fairgan_keras.experiments.table1 import fits
from fairgan_keras.experiments.used_code import code_used_by

FILES = {
    "__init__.py": "",
    "work.py": """
from fairgan_keras import shapes
from fairgan_keras.parts import scaled

class Fit:
    def perform(self):
        from fairgan_keras.late import train
        return train(scaled(shapes.WIDTH))

def draw():
    return shapes.COLOUR
""",
    "shapes.py": "WIDTH = 20\nCOLOUR = 'red'\n",
    "late.py": """
from math import floor as rounded

def train(width):
    '''Words.'''
    return rounded(width)  # a remark
""",
    "parts/__init__.py": "from fairgan_keras.parts.scale import scaled\n"
    "from fairgan_keras.parts.reader import read\n",
    "parts/scale.py": "RATES = {}\nRATES['a'] = 3\ndef scaled(x):\n    return x * RATES['a']\n",
    "parts/reader.py": "def read():\n    return 'csv'\n",
}


class Fit:
    __module__ = "fairgan_keras.work"


@pytest.mark.parametrize(
    ("old", "new", "stale"),
    [
        ("WIDTH = 20", "WIDTH = 24", True),
        ("rounded(width)", "rounded(width + 1)", True),
        ("floor as", "ceil as", True),
        ("['a'] = 3", "['a'] = 4", True),
        ("x * RATES", "x / RATES", True),
        ("'red'", "'blue'", False),
        ("'csv'", "'tsv'", False),
        ("Words.", "Other words.", False),
        ("a remark", "another remark", False),
        ("return shapes.COLOUR", "return None", False),
    ],
)
def test_an_edit_counts_if_the_job_can_reach_it(tmp_path, old, new, stale):
    assert sum(old in text for text in FILES.values()) == 1
    for name, text in FILES.items():
        for copy, content in (("before", text), ("after", text.replace(old, new))):
            (tmp_path / copy / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / copy / name).write_text(content)
    before, after = (code_used_by(Fit, tmp_path / copy) for copy in ("before", "after"))
    assert (before != after) == stale


def test_the_table_reader_is_no_part_of_the_papers_rows(tmp_path):
    """Every function that handles a user's table or draws a picture is edited, then a network."""
    package = Path(fairgan_keras.__file__).parent

    def stale_after_editing(name, *patterns):
        copy = shutil.copytree(package, tmp_path / name, ignore=shutil.ignore_patterns("bundled"))
        for path in (path for pattern in patterns for path in copy.glob(pattern)):
            path.write_bytes(path.read_bytes().replace(b"    return ", b"    return 0, "))
        jobs = fits.ConstantFit, fits.SvmFit, fits.NetworkFit, fits.EstimatorFit
        return [job for job in jobs if code_used_by(job, copy) != code_used_by(job)]

    assert stale_after_editing("reader", "tabular/*.py", "**/report.py") == [fits.EstimatorFit]
    assert stale_after_editing("network", "networks/images.py")[0] == fits.NetworkFit
