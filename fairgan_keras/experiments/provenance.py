"""What a result was made with: its code, its data and the libraries' versions."""

import os
import platform
from functools import cache
from importlib.metadata import packages_distributions, version
from typing import Any

import numpy as np
import pandas as pd

from fairgan_keras import __version__
from fairgan_keras.experiments.used_code import code_used_by
from fairgan_keras.storage import digest

# Where a row was made, which every table of results shows.
ORIGIN = ("release", "backend", "device")


def environment(*work: Any) -> dict[str, str]:
    """The release, the libraries, and a hash of the code that these functions or classes use."""
    backend = os.environ.get("KERAS_BACKEND", "tensorflow")
    return {
        "code_hash": _code_hash(work),
        "release": __version__,
        "backend": backend,
        "versions": _versions(backend),
    }


def each_once(values: pd.Series) -> str:
    """One cell for the origins of the fits behind a mean."""
    return " and ".join(values.unique())


def data_hash(*parts: Any) -> str:
    """A hash of arrays and DataFrames."""
    arrays = (
        pd.util.hash_pandas_object(part, index=False) if isinstance(part, pd.DataFrame) else part
        for part in parts
    )
    return digest(np.ascontiguousarray(array).view(np.uint8).data for array in arrays)


@cache
def _code_hash(work: tuple[Any, ...]) -> str:
    return digest(piece for each in work for piece in code_used_by(each))


@cache
def _versions(backend: str) -> str:
    # TensorFlow is published under several names.
    libraries = [packages_distributions()[backend][0], "keras", "numpy", "scikit-learn"]
    versions = (f"{library} {version(library)}" for library in libraries)
    return ", ".join([f"python {platform.python_version()}", *versions])
