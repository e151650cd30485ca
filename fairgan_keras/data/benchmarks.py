"""Adult and Bank Marketing, as Table 1 uses them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgan_keras.data.sources import BUNDLED, Download, fetch

BANK = Download(
    path="bank/bank-full.csv",
    sha256="d1513ec63b385506f7cfce9f2c5caa9fe99e7ba4e8c3fa264b3aaf0f849ed32d",
    url="https://archive.ics.uci.edu/static/public/222/bank+marketing.zip",
    archive_sha256="e0bf5f5de5b846e2f18e9d90606637267d46dfa260e0f17bb12e605db5efbeb4",
    members=("bank.zip", "bank-full.csv"),
)
_ADULT_COLUMNS = (
    *("age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation"),
    *("relationship", "race", "sex", "capital-gain", "capital-loss", "hours-per-week"),
    *("native-country", "income"),
)


@dataclass(frozen=True)
class Benchmark:
    """Inputs `X`, labels `y` in {0, 1} and groups `s`. S is never among the inputs."""

    X: Any
    y: NDArray[np.int32]
    s: NDArray[np.str_]
    description: str


def load_adult() -> Benchmark:
    """All 48,842 rows of UCI Adult. Y is an income over $50,000, and S is sex."""
    table = pd.concat(
        (
            # The test file opens with a comment, and its labels end in a full stop.
            pd.read_csv(BUNDLED / name, names=_ADULT_COLUMNS, skipinitialspace=True, comment="|")
            for name in ("adult.data.xz", "adult.test.xz")
        ),
        ignore_index=True,
    )
    rich = table.pop("income").str.rstrip(".") == ">50K"
    sex = table.pop("sex").to_numpy(str)
    return Benchmark(table, rich.to_numpy(np.int32), sex, f"{len(table):,} rows")


def load_bank() -> Benchmark:
    """All 45,211 rows of UCI Bank Marketing. Y is a subscription; S is age under 25 or over 60.

    `age` is left out of the inputs, because it would give S away in full.
    """
    table = pd.read_csv(fetch(BANK), sep=";")
    subscribed = table.pop("y") == "yes"
    band = np.where(table.pop("age").between(25, 60), "25 to 60", "under 25 or over 60")
    return Benchmark(table, subscribed.to_numpy(np.int32), band, f"{len(table):,} rows")
