"""Three small UCI tables, each with a usual choice of target and groups, for the benchmark."""

from pathlib import Path

import numpy as np
import pandas as pd

from fairgan_keras.data.benchmarks import Benchmark
from fairgan_keras.data.sources import DataUnavailableError, data_folders


def load_german() -> Benchmark:
    """Statlog German Credit (Hofmann). Y is a good risk; S is an age of 25 or less."""
    table = pd.read_csv(_find("german.data", 144), sep=" ", header=None).add_prefix("a")
    good, young = table.pop("a20") == 1, table.pop("a12") <= 25
    return _benchmark(table, good, np.where(young, "25 or less", "over 25"))


def load_communities() -> Benchmark:
    """Communities and Crime (Redmond). Y is violent crime in the top 30%; S is the Black share."""
    table = pd.read_csv(_find("communities.data", 183), header=None, na_values="?").add_prefix("a")
    # The first five columns name the place and a fold.
    table = table.iloc[:, 5:]
    crime, share = table.pop("a127"), table.pop("a7")
    thirds = pd.qcut(share, 3, ["lowest third", "middle third", "highest third"])
    return _benchmark(table, crime > crime.quantile(0.7), thirds.to_numpy(str))


def load_student() -> Benchmark:
    """Student Performance in Portuguese (Cortez, Silva). Y is a final mark of 12 up; S is sex."""
    table = pd.read_csv(_find("student-por.csv", 320), sep=";")
    return _benchmark(table, table.pop("G3") >= 12, table.pop("sex").to_numpy(str))


def _benchmark(table: pd.DataFrame, y: pd.Series, s: np.ndarray) -> Benchmark:
    return Benchmark(table, y.to_numpy(np.int32), s, f"{len(table):,} rows")


def _find(name: str, uci_number: int) -> Path:
    for folder in data_folders():
        if (path := folder / "others" / name).is_file():
            return path
    raise DataUnavailableError(
        f"{name} is not here. Get it from https://archive.ics.uci.edu/dataset/{uci_number}, and "
        "put it in $FAIRGAN_KERAS_DATA/others."
    )
