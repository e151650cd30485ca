"""What a result was made with: its code, its data and the libraries' versions."""

import hashlib
import os
import platform
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_PACKAGE = Path(__file__).parents[1]
# All the code that can move a figure. Redrawing a picture must not cost hours of training.
RESULT_CODE = (
    "validation.py",
    "metrics",
    "data",
    "networks",
    "training",
    "estimators",
    "experiments/fits",
)


@cache
def environment(code: tuple[str, ...] = RESULT_CODE) -> dict[str, str]:
    backend = os.environ.get("KERAS_BACKEND", "tensorflow")
    # TensorFlow is published under several names.
    libraries = [packages_distributions()[backend][0], "keras", "numpy", "scikit-learn"]
    versions = [f"python {platform.python_version()}", *(f"{x} {version(x)}" for x in libraries)]
    return {"code_hash": _code_hash(code), "versions": ", ".join(versions)}


def data_hash(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, pd.DataFrame):
            part = pd.util.hash_pandas_object(part, index=False)
        digest.update(np.ascontiguousarray(part).view(np.uint8).data)
    return digest.hexdigest()[:16]


def _code_hash(code: tuple[str, ...]) -> str:
    digest = hashlib.sha256()
    for place in (_PACKAGE / name for name in code):
        for path in [place] if place.is_file() else sorted(place.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
