"""One fit of Table 1 or Figure 5, carried out."""

import warnings
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from fairgan_keras.estimators import CovarianceSVM, FairClassifier, FairnessWarning
from fairgan_keras.experiments.fits.splits import Part, score, split
from fairgan_keras.experiments.jobs import Result
from fairgan_keras.experiments.runs import PARITY, Pretraining, Run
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
from fairgan_keras.training.resuming import Progress, fit_resumably

_FEATURE_LENGTH = 10
_DIVERGENCES = {"wasserstein": Wasserstein, "jensen": Jensen}


def fit_and_score(run: Run) -> Result:
    settings = run.settings
    if run.method.startswith("ours"):
        return _fit_ours(run)
    train, held_out = split(run.dataset, run.repeat, settings.scaling, run.validate)
    if run.method == "constant":
        return score(held_out, np.full(len(held_out.y), np.bincount(train.y).argmax()))
    if run.method == "csvm":
        svm = CovarianceSVM().fit(train.X, train.y, sensitive_features=train.s)
        return score(held_out, svm.predict(held_out.X))

    network = _network(run.repeat, train, settings.precision)
    if settings.frozen_to:
        network = split_after(network, settings.frozen_to)[1]
        features = _frozen_features(run.pretraining)
        train, held_out = train._replace(X=features[0]), held_out._replace(X=features[1])
    model = _model_at_start(run, network)
    batches = partial(
        group_batches,
        *train,
        criterion=run.criterion,
        batch_size=settings.batch_size,
        critic_steps=0 if run.method == "unfair" else settings.critic_steps,
        shared_draw=settings.shared_draw and run.method != "unfair",
        seed=run.repeat,
    )

    def score_at(steps: int) -> Result:
        checkpoint = run.scratch / f"{steps}.keras"
        fit_resumably(model, batches, steps, checkpoint, run.report)
        scores = _outputs(model, held_out.X)[:, 0]
        return {"steps": steps, **score(held_out, (scores > 0.5).astype(int), scores)}

    if run.validate:
        return {"curve": [score_at(steps) for steps in range(1000, settings.steps + 1, 1000)]}
    return score_at(settings.steps)


def _fit_ours(run: Run) -> Result:
    """FairClassifier at its defaults, on the raw columns. "ours_0.1" sets max_gap."""
    train, held_out = split(run.dataset, run.repeat, "raw", run.validate)
    model = FairClassifier(run.criterion, random_state=run.repeat)
    if limit := run.method.partition("_")[2]:
        model.max_gap = float(limit)
    with warnings.catch_warnings():
        # The table shows the gap that was reached.
        warnings.simplefilter("ignore", FairnessWarning)
        model.fit(train.X, train.y, sensitive_features=train.s, callbacks=[Progress(run.report)])
    return score(held_out, *model.predict_with_scores(held_out.X))


def pretrain(job: Pretraining) -> Result:
    """Train the layers that will be frozen, and store their output for every row.

    They learn to tell S as well as Y. Under the printed algorithm the penalty's gradient teaches
    them about S, and a classifier cannot make up for a group that its features do not show.
    """
    train, held_out = split(job.dataset, job.repeat, job.scaling, job.validate)
    frozen = split_after(_network(job.repeat, train, job.precision), job.frozen_to)[0]
    layers = [
        # A linear head on every position learns the faces by heart.
        keras.layers.GlobalAveragePooling2D() if isinstance(layer, keras.layers.Flatten) else layer
        for layer in frozen.layers
    ]
    network = keras.Sequential(
        [keras.Input(train.X.shape[1:]), *layers, keras.layers.Dense(2, "sigmoid")]
    )
    model = DemographicParityModel(network, None)
    model.compile(
        keras.optimizers.Adam(rising_then_falling(1e-3, job.steps)), "binary_crossentropy"
    )
    targets = np.stack([train.y, train.s == train.s[0]], axis=1)
    fit_resumably(
        model,
        partial(
            group_batches,
            train.X,
            targets,
            train.s,
            batch_size=job.batch_size,
            critic_steps=0,
            seed=job.repeat,
        ),
        job.steps,
        job.scratch / "model.keras",
        lambda done: job.report(done * job.training_seconds / job.seconds),
    )
    with replacing(job.folder / "frozen.keras") as draft:
        frozen.save(draft)
    with replacing(job.folder / "features.npz") as draft:
        np.savez(draft, train=_outputs(frozen, train.X), held_out=_outputs(frozen, held_out.X))
    return {}


def _frozen_features(job: Pretraining) -> list[NDArray[np.float32]]:
    """Centred and scaled, like a table. Raw, all of them move the next layer the same way."""
    job.result()
    with np.load(job.folder / "features.npz") as stored:
        train, held_out = stored["train"], stored["held_out"]
    mean, length = train.mean(axis=0), np.sqrt(train.var(axis=0).sum())
    return [(part - mean) * (_FEATURE_LENGTH / length) for part in (train, held_out)]


def build_model(run: Run, network: keras.Sequential) -> PenalizedModel:
    """The algorithm and the divergence that a row of Table 1 names, around this network."""
    adversary = run.method.removesuffix("_output")
    divergence = None if run.method == "unfair" else _DIVERGENCES[adversary]()
    if run.criterion == PARITY:
        return DemographicParityModel(network, divergence, run.penalty_weight)
    if run.method.endswith("_output"):
        return EqualizedOddsModel(network, None, divergence, run.penalty_weight)
    transform, classifier = split_after(network, run.settings.transform_end)
    return EqualizedOddsModel(transform, classifier, divergence, run.penalty_weight)


def _network(seed: int, train: Part, precision: str) -> keras.Sequential:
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


def _model_at_start(run: Run, network: keras.Sequential) -> PenalizedModel:
    """A compiled model in this run's starting state. Repeats and λs share one compilation."""
    keras.utils.set_random_seed(run.repeat)
    fresh = build_model(run, network)
    rate, steps = run.settings.learning_rate, run.settings.steps
    fresh.compile(
        keras.optimizers.Adam(
            rising_then_falling(rate, steps) if run.settings.falling_rate else rate
        ),
        "binary_crossentropy",
        critic_optimizer=keras.optimizers.Adam(rate),
        steps_per_execution=250 if len(network.input_shape) == 2 else 1,
    )
    design = replace(run, penalty_weight=0.0, repeat=0), network.input_shape
    model = _compiled(design).setdefault("model", fresh)
    for variable, start in zip(_state(model), _state(fresh), strict=True):
        variable.assign(start.value)
    return model


@lru_cache(maxsize=16)
def _compiled(design: tuple[Run, Any]) -> dict[str, PenalizedModel]:
    return {}


def _state(model: PenalizedModel) -> list[keras.Variable]:
    return [*model.variables, *model.optimizer.variables, *model.critic_optimizer.variables]


def _outputs(model: keras.Model, X: NDArray[Any]) -> NDArray[np.float32]:
    if X.ndim == 2:
        # Tracing `predict` would take longer than this whole pass.
        return keras.ops.convert_to_numpy(model(X))
    return model.predict(X, batch_size=32, verbose=0).astype(np.float32)
