"""A stored fit goes stale when code that it uses is edited, and only then."""

import pytest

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
