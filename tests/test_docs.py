import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = {
    page.name: blocks
    for page in sorted(ROOT.glob("docs/*.md"))
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run_and_their_own_assertions_hold(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(EXAMPLES[page]), {})
