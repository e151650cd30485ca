import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def applicants():
    """3,000 people. Race "d" is under 2% of them, and some have no sex."""
    random, rows = np.random.default_rng(0), 3000
    race = random.choice(list("abcd"), rows, p=[0.6, 0.25, 0.135, 0.015])
    sex = random.choice(np.array(["f", "m", None]), rows, p=[0.45, 0.45, 0.1])
    score = random.beta(2 + (race == "a") + 4 * (race == "d"), 3).round(2)
    return pd.DataFrame(
        {
            "race": race,
            "sex": sex,
            "score": score,
            "hired": (score > 0.5).astype(int),
            "old": (score + random.normal(0, 0.1, rows) > 0.55).astype(int),
            "good": (random.random(rows) < score).astype(int),
            "weight": random.integers(1, 4, rows),
        }
    )
