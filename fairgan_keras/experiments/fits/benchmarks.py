"""One fit of Table 1 or Figure 5, carried out."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from fairgan_keras.estimators import CovarianceSVM
from fairgan_keras.experiments.fits.resuming import fit_resumably
from fairgan_keras.experiments.fits.splits import Part, score, split
from fairgan_keras.experiments.jobs import Job, Result
from fairgan_keras.experiments.runs import PARITY, Run, WarmStart
from fairgan_keras.networks import celeba_classifier, split_after, table_classifier
from fairgan_keras.storage import replacing
from fairgan_keras.training import (
    DemographicParityModel,
    EqualizedOddsModel,
    Jensen,
    Wasserstein,
    group_batches,
)
from fairgan_keras.training.penalized_model import PenalizedModel

_DIVERGENCES = {"wasserstein": Wasserstein, "jensen": Jensen}


def fit_and_score(run: Run) -> Result:
    settings = run.settings
    train, held_out = split(run.dataset, run.repeat, settings.scaling, run.validate)
    if run.method == "constant":
        return score(held_out, np.full(len(held_out.y), np.bincount(train.y).argmax()))
    if run.method == "csvm":
        svm = CovarianceSVM().fit(train.X, train.y, sensitive_features=train.s)
        return score(held_out, svm.predict(held_out.X))

    network = _network(run, train)
    if settings.warm_start_steps:
        run.warm_start.result()
        network.load_weights(run.warm_start.folder / "network.weights.h5")
    if settings.frozen_to:
        network = split_after(network, settings.frozen_to)[1]
        with np.load(run.warm_start.folder / "features.npz") as features:
            train, held_out = (
                train._replace(X=features["train"]),
                held_out._replace(X=features["held_out"]),
            )
    model = _model_at_start(run, network)

    def score_at(steps: int) -> Result:
        _train(model, run, train, steps, run, run.report)
        scores = _outputs(model, held_out.X)[:, 0]
        return {"steps": steps, **score(held_out, (scores > 0.5).astype(int), scores)}

    if run.validate:
        return {"curve": [score_at(steps) for steps in range(1000, settings.steps + 1, 1000)]}
    return score_at(settings.steps)


def prepare_warm_start(job: WarmStart) -> Result:
    run = job.run
    train, held_out = split(run.dataset, run.repeat, run.settings.scaling, run.validate)
    model = _model_at_start(run, _network(run, train))
    _train(model, run, train, run.settings.steps, job, lambda done: job.report(done / 1.2))
    with replacing(job.folder / "network.weights.h5") as draft:
        model.predictor.save_weights(draft)
    if job.frozen_to:
        frozen = split_after(model.predictor, job.frozen_to)[0]
        with replacing(job.folder / "features.npz") as draft:
            np.savez(draft, train=_outputs(frozen, train.X), held_out=_outputs(frozen, held_out.X))
    return {}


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


def _network(run: Run, train: Part) -> keras.Sequential:
    keras.utils.set_random_seed(run.repeat)
    if train.X.ndim == 2:
        return table_classifier(train.X.shape[1])
    network = celeba_classifier()
    # The dense layers and the critics stay in float32: bfloat16 has too few digits for a score.
    for layer in network.layers[: network.layers.index(network.get_layer("Flat0"))]:
        layer.dtype_policy = run.settings.precision
    return keras.Sequential(
        [keras.Input(train.X.shape[1:]), keras.layers.Rescaling(1 / 255), *network.layers]
    )


def _model_at_start(run: Run, network: keras.Sequential) -> PenalizedModel:
    """A compiled model in this run's starting state. Repeats and λs share one compilation."""
    keras.utils.set_random_seed(run.repeat)
    fresh = build_model(run, network)
    fresh.compile(
        keras.optimizers.Adam(run.settings.learning_rate),
        "binary_crossentropy",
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


def _train(
    model: PenalizedModel,
    run: Run,
    train: Part,
    steps: int,
    job: Job,
    report: Callable[[float], None],
) -> None:
    batches = partial(
        group_batches,
        *train,
        criterion=run.criterion,
        batch_size=run.settings.batch_size,
        critic_steps=0 if run.method == "unfair" else run.settings.critic_steps,
        shared_draw=run.settings.shared_draw and run.method != "unfair",
        seed=run.repeat,
    )
    fit_resumably(model, batches, steps, job.scratch / f"{steps}.weights.h5", report)


def _outputs(model: keras.Model, X: NDArray[Any]) -> NDArray[np.float32]:
    if X.ndim == 2:
        # Tracing `predict` would take longer than this whole pass.
        return keras.ops.convert_to_numpy(model(X))
    return model.predict(X, batch_size=32, verbose=0).astype(np.float32)
