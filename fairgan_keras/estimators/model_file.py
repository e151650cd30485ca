"""Writing a fitted estimator as one zip file of JSON and arrays. docs/tables.md has the format."""

import json
import numbers
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

import fairgan_keras
from fairgan_keras.estimators.predictors import DenseStack
from fairgan_keras.storage import replacing
from fairgan_keras.tabular.encoding import TableEncoder

FORMAT = 2
RECORD, ARRAYS = "fairgan_keras.json", "arrays.npz"
TRAINED, GIVEN = "network.keras", "initial_network.keras"
NUMERIC = ("target_mean_", "target_scale_", "head_kernel_", "head_bias_")
_KINDS = ("FairClassifier", "FairRegressor", "FairRepresentation")


def save(model: Any, path: Path) -> None:
    parameters = {**model.get_params(deep=False), "network": None}
    if not isinstance(model.random_state, numbers.Integral):
        parameters["random_state"] = None
    arrays = {name: getattr(model, name) for name in NUMERIC if hasattr(model, name)}
    rare = getattr(model, "rare_groups_", ())
    record = {
        "format": FORMAT,
        "written_by": fairgan_keras.__version__,
        "estimator": next(kind.__name__ for kind in type(model).mro() if kind.__name__ in _KINDS),
        "parameters": parameters,
        "n_features": model.n_features_in_,
        "feature_names": getattr(model, "feature_names_in_", None),
        "classes": getattr(model, "classes_", None),
        "groups": [name for name in model.groups_ if name not in rare],
        "constant": model.constant_,
        "table" if isinstance(model.encoder_, TableEncoder) else "raw": model.encoder_.to_json(),
        "evidence": model.evidence_ and model.evidence_.to_json(),
        "state": model.fitted_state(),
    }
    networks = {} if model.network is None else {GIVEN: model.network}
    if isinstance(stack := model.predictor_, DenseStack):
        record["activations"] = stack.activations
        for layer, (kernel, bias) in enumerate(zip(stack.kernels, stack.biases, strict=True)):
            arrays |= {f"kernel_{layer}": kernel, f"bias_{layer}": bias}
    else:
        networks[TRAINED] = stack.network

    with replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(RECORD, json.dumps(record, default=_plain))
        with archive.open(ARRAYS, "w") as member:
            np.savez(member, **arrays)
        for name, network in networks.items():
            if "__lambda__" in network.to_json():
                raise ValueError(
                    "The network has a Lambda layer, whose code a model file must not hold. "
                    "Write it as a subclass of keras.Layer."
                )
            scratch = draft.with_name(f"part-{draft.name}-{name}")
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "You are saving a model that has not yet")
                network.save(scratch)
            archive.write(scratch, name)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset | range):
        return sorted(value, key=str)
    raise ValueError(f"{value!r} cannot be saved. Use text or numbers for labels and names.")
