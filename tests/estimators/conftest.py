import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def loans():
    """Rows whose outcome depends on the group, which `district` gives away in part."""

    def make(rows=8000, seed=0, groups=("a", "b", "c"), offset=0.0):
        random = np.random.default_rng(seed)
        group = random.integers(len(groups), size=rows)
        level = 2 * group / (len(groups) - 1) - 1
        income = random.normal(0.7 * level)
        district = np.where(
            random.random(rows) < 0.7, group, random.integers(len(groups), size=rows)
        )
        merit = 2 * income + offset + random.logistic(size=rows)
        X = pd.DataFrame(
            {
                "income": np.where(random.random(rows) < 0.03, np.nan, income),
                "district": np.char.add("d", district.astype(str)),
                "group": np.array(groups)[group],
            }
        )
        return X, pd.Series(merit), X["group"]

    return make
