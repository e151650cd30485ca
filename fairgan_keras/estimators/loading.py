"""Opening a model file of any format that was ever released."""

import io
import json
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from fairgan_keras.estimators.classifier import FairClassifier
from fairgan_keras.estimators.evidence import Evidence
from fairgan_keras.estimators.inputs import RawInputs
from fairgan_keras.estimators.model_file import ARRAYS, FORMAT, GIVEN, NUMERIC, RECORD, TRAINED
from fairgan_keras.estimators.predictors import DenseStack, KerasPredictor
from fairgan_keras.estimators.regressor import FairRegressor
from fairgan_keras.estimators.representation import FairRepresentation
from fairgan_keras.runtime import import_backend_quietly
from fairgan_keras.tabular.encoding import TableEncoder

_ESTIMATORS = {kind.__name__: kind for kind in (FairClassifier, FairRegressor, FairRepresentation)}
_MOST_BYTES = 4 * 1024**3


def load(path: str | Path, custom_objects: dict[str, Any] | None = None) -> Any:
    """Open a file that an estimator's `save` wrote, in this release or an earlier one.

    Args:
        path: The model file.
        custom_objects: The classes of your own network's layers, by name.

    Returns:
        The fitted `FairClassifier`, `FairRegressor` or `FairRepresentation`.

    Example:
        >>> decisions = fairgan_keras.load("model.keras").predict(new_rows)
    """
    with open(path, "rb") as file:
        try:
            parts = _members(file if file.seekable() else io.BytesIO(file.read(_MOST_BYTES)))
            record = json.loads(parts[RECORD])
            model = _rebuilt(record, parts) if record["format"] <= FORMAT else None
        except Exception as error:
            # An edited file can go wrong in any way.
            message = f"{path} is cut short, damaged, or not a fairgan_keras model."
            raise ValueError(message) from error
    if model is None:
        raise ValueError(f"{path} was written by a newer fairgan_keras. Upgrade to open it.")
    if TRAINED in parts:
        model.predictor_ = KerasPredictor(_network(parts[TRAINED], custom_objects))
    if GIVEN in parts:
        model.network = _network(parts[GIVEN], custom_objects)
    return model


def _members(file: Any) -> dict[str, bytes]:
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
            raise zipfile.BadZipFile("it would unpack to over 4 GiB")
        return {name: archive.read(name) for name in archive.namelist()}


def _rebuilt(record: dict[str, Any], parts: dict[str, bytes]) -> Any:
    model: Any = _ESTIMATORS[record["estimator"]](**record["parameters"])
    model.n_features_in_, model.groups_ = record["n_features"], record["groups"]
    model.constant_ = record["constant"]
    if record["feature_names"] is not None:
        model.feature_names_in_ = np.array(record["feature_names"], object)
    if (classes := record["classes"]) is not None:
        model.classes_ = np.array(classes, object if len(set(map(type, classes))) > 1 else None)
    model.encoder_ = (
        TableEncoder.from_json(record["table"]) if "table" in record else RawInputs(**record["raw"])
    )
    model.evidence_ = record["evidence"] and Evidence.from_json(record["evidence"])
    with np.load(io.BytesIO(parts[ARRAYS]), allow_pickle=False) as arrays:
        model.__dict__.update({name: arrays[name] for name in NUMERIC if name in arrays})
        if TRAINED not in parts:
            layers = range(len(record["activations"]))
            weights = (
                [arrays[f"{kind}_{layer}"] for layer in layers] for kind in ("kernel", "bias")
            )
            model.predictor_ = DenseStack(next(weights), next(weights), record["activations"])
    model.restore_state(record.get("state", {}))
    if TRAINED not in parts and "table" in record:
        _check_parts_agree(model)
    return model


def _check_parts_agree(model: Any) -> None:
    """The average row goes through the network, so that a fault shows now and not at a user's."""
    encoder = model.encoder_
    outputs = model.predictor_(np.array([encoder.mean]))
    classes = len(model.classes_) if isinstance(model, FairClassifier) else outputs.shape[1]
    if (
        encoder.spans[-1].stop != len(encoder.mean)
        or len(encoder.columns) != len(encoder.schema.fields)
        or not np.isfinite(outputs).all()
        or outputs.shape[1] not in (classes, 1 if classes == 2 else classes)
        or (isinstance(model, FairClassifier) and classes < 2)
    ):
        raise ValueError("The encoding, the network and the classes do not fit together.")
    model._check_parameters()


def _network(stored: bytes, custom_objects: dict[str, Any] | None) -> Any:
    import_backend_quietly()
    import keras

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, TRAINED)
        path.write_bytes(stored)
        # Safe mode refuses a Lambda layer's bytecode.
        return keras.saving.load_model(path, custom_objects, compile=False, safe_mode=True)
