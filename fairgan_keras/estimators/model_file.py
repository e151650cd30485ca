"""A fitted estimator as one zip file of JSON and arrays. docs/estimators.md has the format."""

import io
import json
import numbers
import tempfile
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

import fairgan_keras
from fairgan_keras.estimators.base import FairEstimator
from fairgan_keras.estimators.classifier import FairClassifier
from fairgan_keras.estimators.evidence import Evidence
from fairgan_keras.estimators.inputs import RawInputs
from fairgan_keras.estimators.labelled import as_classes
from fairgan_keras.estimators.predictors import DenseStack, KerasPredictor
from fairgan_keras.estimators.regressor import FairRegressor
from fairgan_keras.estimators.representation import FairRepresentation
from fairgan_keras.runtime import import_backend_quietly
from fairgan_keras.storage import replacing
from fairgan_keras.tabular.encoding import TableEncoder

FORMAT = 1
_RECORD, _ARRAYS = "fairgan_keras.json", "arrays.npz"
_TRAINED, _GIVEN = "network.keras", "initial_network.keras"
_ESTIMATORS = {kind.__name__: kind for kind in (FairClassifier, FairRegressor, FairRepresentation)}
_NUMERIC = ("target_mean_", "target_scale_", "head_kernel_", "head_bias_")
_MOST_BYTES = 4 * 1024**3


def save(model: FairEstimator, path: Path) -> None:
    parameters = {**model.get_params(deep=False), "network": None}
    if not isinstance(model.random_state, numbers.Integral):
        parameters["random_state"] = None
    arrays = {name: getattr(model, name) for name in _NUMERIC if hasattr(model, name)}
    record = {
        "format": FORMAT,
        "written_by": fairgan_keras.__version__,
        "estimator": next(name for name, kind in _ESTIMATORS.items() if isinstance(model, kind)),
        "parameters": parameters,
        "n_features": model.n_features_in_,
        "feature_names": getattr(model, "feature_names_in_", None),
        "classes": getattr(model, "classes_", None),
        "groups": model.groups_,
        "constant": model.constant_,
        "table" if isinstance(model.encoder_, TableEncoder) else "raw": model.encoder_.to_json(),
        "evidence": model.evidence_ and model.evidence_.to_json(),
    }
    networks = {} if model.network is None else {_GIVEN: model.network}
    if isinstance(stack := model.predictor_, DenseStack):
        record["activations"] = stack.activations
        for layer, (kernel, bias) in enumerate(zip(stack.kernels, stack.biases, strict=True)):
            arrays |= {f"kernel_{layer}": kernel, f"bias_{layer}": bias}
    else:
        networks[_TRAINED] = stack.network

    with replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_RECORD, json.dumps(record, default=_plain))
        with archive.open(_ARRAYS, "w") as member:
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


def load(path: str | Path, custom_objects: dict[str, Any] | None = None) -> Any:
    """Open a file that `save` wrote. `custom_objects` are your own network's classes, by name."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise zipfile.BadZipFile("it would unpack to over 4 GiB")
            parts = {name: archive.read(name) for name in archive.namelist()}
        record = json.loads(parts[_RECORD])
        model = _rebuilt(record, parts) if record["format"] <= FORMAT else None
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        TypeError,
        ValueError,
        NotImplementedError,
        RuntimeError,
    ) as error:
        raise ValueError(f"{path} is cut short, damaged, or not a fairgan_keras model.") from error
    if model is None:
        raise ValueError(f"{path} was written by a newer fairgan_keras. Upgrade to open it.")
    if _TRAINED in parts:
        model.predictor_ = KerasPredictor(_network(parts[_TRAINED], custom_objects))
    if _GIVEN in parts:
        model.network = _network(parts[_GIVEN], custom_objects)
    return model


def _rebuilt(record: dict[str, Any], parts: dict[str, bytes]) -> Any:
    model = _ESTIMATORS[record["estimator"]](**record["parameters"])
    model.n_features_in_, model.groups_ = record["n_features"], record["groups"]
    model.constant_ = record["constant"]
    if record["feature_names"] is not None:
        model.feature_names_in_ = np.array(record["feature_names"], object)
    if record["classes"] is not None:
        model.classes_ = as_classes(record["classes"])
    model.encoder_ = (
        TableEncoder.from_json(record["table"]) if "table" in record else RawInputs(**record["raw"])
    )
    model.evidence_ = record["evidence"] and Evidence.from_json(record["evidence"])
    with np.load(io.BytesIO(parts[_ARRAYS]), allow_pickle=False) as arrays:
        model.__dict__.update({name: arrays[name] for name in _NUMERIC if name in arrays})
        if _TRAINED not in parts:
            layers = range(len(record["activations"]))
            weights = (
                [arrays[f"{kind}_{layer}"] for layer in layers] for kind in ("kernel", "bias")
            )
            model.predictor_ = DenseStack(next(weights), next(weights), record["activations"])
    return model


def _network(stored: bytes, custom_objects: dict[str, Any] | None) -> Any:
    import_backend_quietly()
    import keras

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, _TRAINED)
        path.write_bytes(stored)
        # Safe mode refuses a Lambda layer's bytecode.
        return keras.saving.load_model(path, custom_objects, compile=False, safe_mode=True)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise ValueError(f"{value!r} cannot be saved. Use text or numbers for labels and names.")
