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
    """A data set with a label and a sensitive attribute.

    Attributes:
        X: The inputs, as a DataFrame or an array of images. The groups are never among them.
        y: Each row's label, 0 or 1.
        s: Each row's group, by name.
        description: The set's size in words, for a caption.
    """

    X: Any
    y: NDArray[np.int32]
    s: NDArray[np.str_]
    description: str


def load_adult() -> Benchmark:
    """All 48,842 rows of UCI Adult, which ships with the package.

    Returns:
        A `Benchmark` whose label is an income over $50,000, and whose groups are the sexes.

    Example:
        >>> adult = load_adult()
        >>> adult.X.shape
        (48842, 13)
    """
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
    """All 45,211 rows of UCI Bank Marketing, downloaded on first use.

    Returns:
        A `Benchmark` whose label is a subscription, and whose groups are the ages 25 to 60 and
        the rest. `age` is left out of the inputs, because it would give the group away.

    Raises:
        DataUnavailableError: If the file is not here and cannot be downloaded.
    """
    table = pd.read_csv(fetch(BANK), sep=";")
    subscribed = table.pop("y") == "yes"
    band = np.where(table.pop("age").between(25, 60), "25 to 60", "under 25 or over 60")
    return Benchmark(table, subscribed.to_numpy(np.int32), band, f"{len(table):,} rows")
