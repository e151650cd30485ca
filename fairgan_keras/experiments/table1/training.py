"""Training Table 1's networks. Only the workers import this, and with it Keras."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from fairgan_keras.experiments.paper import PARITY, Row
from fairgan_keras.experiments.table1.settings import Settings
from fairgan_keras.experiments.table1.splits import Part, score
from fairgan_keras.networks import celeba_classifier, split_after, table_classifier
from fairgan_keras.storage import replacing
from fairgan_keras.training import (
    DemographicParityModel,
    EqualizedOddsModel,
    Jensen,
    Wasserstein,
    group_batches,
)
from fairgan_keras.training.building import rising_then_falling
from fairgan_keras.training.penalized_model import PenalizedModel
from fairgan_keras.training.resuming import fit_resumably
from fairgan_keras.training.reuse import traced_before

_FEATURE_LENGTH = 10
_PRETRAINING_BATCH = 32
_DIVERGENCES = {"wasserstein": Wasserstein, "jensen": Jensen}


def new_network(seed: int, train: Part, precision: str) -> keras.Sequential:
    keras.utils.set_random_seed(seed)
    if train.X.ndim == 2:
        return table_classifier(train.X.shape[1])
    layers = celeba_network(precision).layers
    return keras.Sequential(
        [keras.Input(train.X.shape[1:]), keras.layers.Rescaling(1 / 255), *layers]
    )


def celeba_network(precision: str) -> keras.Sequential:
    network = celeba_classifier()
    # The dense layers and the critics stay in float32: bfloat16 has too few digits for a score.
    for layer in network.layers[: network.layers.index(network.get_layer("Flat0"))]:
        layer.dtype_policy = precision
    return network


def build_model(row: Row, transform_end: str, network: keras.Sequential) -> PenalizedModel:
    """The algorithm and the divergence that a row of Table 1 names, around this network."""
    adversary = row.method.removesuffix("_output")
    divergence = None if row.method == "unfair" else _DIVERGENCES[adversary]()
    if row.criterion == PARITY:
        return DemographicParityModel(network, divergence, row.penalty_weight)
    if row.method.endswith("_output"):
        return EqualizedOddsModel(network, None, divergence, row.penalty_weight)
    transform, classifier = split_after(network, transform_end)
    return EqualizedOddsModel(transform, classifier, divergence, row.penalty_weight)


def model_at_start(
    row: Row, settings: Settings, seed: int, network: keras.Sequential
) -> AbstractContextManager[PenalizedModel]:
    """A compiled model in a fit's starting state. Repeats and λs share one compilation."""
    fresh = _compiled(row, settings, seed, network)
    return traced_before(fresh, (row.criterion, row.method, settings))


def _compiled(row: Row, settings: Settings, seed: int, network: keras.Sequential) -> PenalizedModel:
    keras.utils.set_random_seed(seed)
    fresh = build_model(row, settings.transform_end, network)
    rate = settings.learning_rate
    fresh.compile(
        keras.optimizers.Adam(
            rising_then_falling(rate, settings.steps) if settings.falling_rate else rate
        ),
        "binary_crossentropy",
        critic_optimizer=keras.optimizers.Adam(rate),
        steps_per_execution=250 if len(network.input_shape) == 2 else 1,
    )
    return fresh


def batches_for(row: Row, settings: Settings, seed: int, train: Part) -> Callable[..., Any]:
    constrained = row.method != "unfair"
    return partial(
        group_batches,
        *train,
        criterion=row.criterion,
        batch_size=settings.batch_size,
        critic_steps=settings.critic_steps if constrained else 0,
        shared_draw=settings.shared_draw and constrained,
        seed=seed,
    )


def score_after(
    steps: int,
    model: PenalizedModel,
    batches: Callable[..., Any],
    held_out: Part,
    checkpoint: Path,
    report: Callable[[float], None],
) -> dict[str, Any]:
    """Train on until the model has made `steps` steps, and score it."""
    fit_resumably(model, batches, steps, checkpoint, report)
    scores = _outputs(model, held_out.X)[:, 0]
    return {"steps": steps, **score(held_out, (scores > 0.5).astype(int), scores)}


def pretrained(
    settings: Settings, seed: int, train: Part, checkpoint: Path, report: Callable[[float], None]
) -> keras.Sequential:
    """The layers that will be frozen, trained to tell S as well as Y.

    Under the printed algorithm the penalty's gradient teaches them about S, and a classifier
    cannot make up for a group that its features do not show.
    """
    steps = settings.pretraining_steps
    frozen = split_after(new_network(seed, train, settings.precision), settings.frozen_to)[0]
    layers = [
        # A linear head on every position learns the faces by heart.
        keras.layers.GlobalAveragePooling2D() if isinstance(layer, keras.layers.Flatten) else layer
        for layer in frozen.layers
    ]
    network = keras.Sequential(
        [keras.Input(train.X.shape[1:]), *layers, keras.layers.Dense(2, "sigmoid")]
    )
    model = DemographicParityModel(network, None)
    model.compile(keras.optimizers.Adam(rising_then_falling(1e-3, steps)), "binary_crossentropy")
    targets = np.stack([train.y, train.s == train.s[0]], axis=1)
    rows = train.X, targets, train.s
    batches = partial(
        group_batches, *rows, batch_size=_PRETRAINING_BATCH, critic_steps=0, seed=seed
    )
    fit_resumably(model, batches, steps, checkpoint, report)
    return frozen


def store_features(frozen: keras.Sequential, folder: Path, train: Part, held_out: Part) -> None:
    with replacing(folder / "frozen.keras") as draft:
        frozen.save(draft)
    with replacing(folder / "features.npz") as draft:
        np.savez(draft, train=_outputs(frozen, train.X), held_out=_outputs(frozen, held_out.X))


def behind_frozen_layers(
    network: keras.Sequential, last_layer: str, folder: Path, train: Part, held_out: Part
) -> tuple[keras.Sequential, Part, Part]:
    """The layers that go on learning, and the stored features in place of the rows' inputs."""
    with np.load(folder / "features.npz") as stored:
        features = stored["train"], stored["held_out"]
    mean, gain = _centre_and_gain(features[0])
    scaled = [(part - mean) * gain for part in features]
    rest = split_after(network, last_layer)[1]
    return rest, train._replace(X=scaled[0]), held_out._replace(X=scaled[1])


def thawed(
    trained: PenalizedModel, row: Row, settings: Settings, seed: int, folder: Path
) -> PenalizedModel:
    """The frozen layers in `folder` and the `trained` rest as one model, with the same critics."""
    frozen = keras.saving.load_model(folder / "frozen.keras")
    with np.load(folder / "features.npz") as stored:
        mean, gain = _centre_and_gain(stored["train"])
    centring = keras.layers.Rescaling(float(gain), (-gain * mean).tolist(), name="centring")
    rest = [layer for part in trained.networks for layer in getattr(part, "layers", ())]
    network = keras.Sequential(
        [keras.Input(frozen.input_shape[1:]), *frozen.layers, centring, *rest]
    )
    model = _compiled(row, settings, seed, network)
    for critic, trained_critic in zip(model.divergences, trained.divergences, strict=True):
        critic.set_weights(trained_critic.get_weights())
    return model


def _centre_and_gain(features: NDArray[np.float32]) -> tuple[NDArray[np.float32], np.float32]:
    """Features are centred and scaled, like a table. Raw, all move the next layer the same way."""
    return features.mean(axis=0), _FEATURE_LENGTH / np.sqrt(features.var(axis=0).sum())


def _outputs(model: keras.Model, X: NDArray[Any]) -> NDArray[np.float32]:
    if X.ndim == 2:
        # Tracing `predict` would take longer than this whole pass.
        return keras.ops.convert_to_numpy(model(X))
    return model.predict(X, batch_size=32, verbose=0).astype(np.float32)
