import json

import numpy as np
import pandas as pd
import pytest

from fairgan_keras import audit
from fairgan_keras.auditing import Audit


def random_audit(seed):
    random = np.random.default_rng(seed)
    rows = random.choice([4, 9, 40, 150, 600])

    def maybe(value):
        return value if random.random() < 0.5 else None

    def column(values):
        shares = random.dirichlet(np.full(len(values), random.choice([0.2, 3])))
        return random.choice(np.array(values), rows, p=shares)

    groups = pd.DataFrame({name: column([*"abc", None]) for name in "gh"[: random.integers(1, 3)]})
    groups.iloc[0], groups.iloc[1] = "a", "b"
    labels = [0, 1, 2][: random.choice([2, 2, 3])]
    scores = [random.random(rows), random.normal(1e9, 1, rows), column([0, 1]), np.full(rows, 7.0)]
    scores, decisions = maybe(scores[random.integers(4)]), column(labels)
    if scores is not None and random.random() < 0.3:
        decisions = None
    return audit(
        decisions,
        sensitive_features=groups,
        scores=scores,
        y_true=maybe(np.append([0, 1], column(labels)[2:])),
        pos_label=None if decisions is None else maybe(decisions[0]),
        baseline=maybe(column(labels)) if decisions is not None and len(labels) == 2 else None,
        survey_weight=maybe(np.append(1, column([0, 1, 1000])[1:])),
        clusters=maybe(random.integers(0, random.choice([1, 5, 300]), rows)),
        missing_group=random.choice(["group", "exclude"]),
        intersect=random.random() < 0.7,
        min_share=maybe(0.2),
        withhold_under=random.choice([0, 5]),
    )


def test_an_audit_of_no_rows_can_be_shown():
    empty = Audit({"rows": 0, "level": 0.95, "groups": [], "group_rows": []})
    assert "0 rows" in str(empty.among_large_groups.anonymous())
    assert "Impact" not in empty.to_html() + empty.to_json()


def intervals(value):
    if isinstance(value, dict) and tuple(value) == ("value", "low", "high"):
        yield [number for name in ("low", "value", "high") if (number := value[name]) is not None]
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from intervals(item)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_audit_has_ordered_intervals_and_can_be_shown():
    for seed in range(40):
        found = random_audit(seed)
        for ends in intervals(json.loads(found.to_json())):
            assert min(np.diff(ends), default=0) > -1e-9, seed
        assert "nan" not in str(found) + str(found.among_large_groups), seed
        assert seed % 5 or "nan%" not in found.to_html()
