"""Fair learning on Keras 3: fair predictors, audits and a fair GAN.

TensorFlow is imported when something is first trained, and not before.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairgan_keras import metrics
    from fairgan_keras.auditing import audit
    from fairgan_keras.estimators import (
        FairClassifier,
        FairnessWarning,
        FairRegressor,
        FairRepresentation,
        load,
    )
    from fairgan_keras.tabular.unfamiliar import UnfamiliarRowsWarning

__version__ = "0.3.0"
__all__ = [
    "FairClassifier",
    "FairRegressor",
    "FairRepresentation",
    "FairnessWarning",
    "UnfamiliarRowsWarning",
    "audit",
    "load",
    "metrics",
]


def __getattr__(name: str) -> Any:
    # On first use, so that `--help` does not wait for pandas and scikit-learn.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "metrics":
        return importlib.import_module(f"{__name__}.metrics")
    homes = {"audit": "auditing", "UnfamiliarRowsWarning": "tabular.unfamiliar"}
    home = homes.get(name, "estimators")
    return getattr(importlib.import_module(f"{__name__}.{home}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
