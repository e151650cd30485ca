"""The estimators' use of the training classes. Only fitting imports this, and with it Keras."""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras.layers import Activation, BatchNormalization, Dense, Flatten
from keras.regularizers import L2
from numpy.typing import NDArray

from fairgan_keras.estimators.plans import Plan
from fairgan_keras.estimators.predictors import DenseStack, KerasPredictor, Predictor
from fairgan_keras.networks.defaults import centring, image_body, table_body
from fairgan_keras.training import (
    DemographicParityModel,
    Divergence,
    EqualizedOddsModel,
    group_batches,
)
from fairgan_keras.training.schedules import rising_then_falling

_FEWEST_ROWS_OF_A_CELL = 16
_CRITIC_STEPS = 3
_THINNEST_SPREAD = 0.5


@dataclass(frozen=True)
class Problem:
    """The training rows. `classes` is set where the groups are compared within each class."""

    inputs: NDArray[Any]
    encoded: bool
    targets: NDArray[Any]
    groups: NDArray[np.intp]
    classes: NDArray[np.intp] | None
    weights: NDArray[np.float64] | None
    plan: Plan
    seed: int

    @property
    def cell_sizes(self) -> NDArray[np.intp]:
        """The rows of each group in each stratum."""
        groups = self.groups.max() + 1
        strata = np.zeros_like(self.groups) if self.classes is None else self.classes
        cells = np.bincount(strata * groups + self.groups, minlength=(strata.max() + 1) * groups)
        return cells.reshape(-1, groups)


def network_for(
    problem: Problem, given: keras.Model | None, outputs: int, activation: str
) -> keras.Model:
    """A network that ends in `outputs` numbers. The user's own is copied, never changed."""
    head = Dense(outputs, activation, kernel_regularizer=L2(problem.plan.decay), dtype="float32")
    if given is None:
        body = (
            table_body(problem.inputs, problem.plan.units, problem.plan.decay)
            if problem.encoded
            else image_body(problem.inputs, problem.plan.decay)
        )
        return keras.Sequential([keras.Input(problem.inputs.shape[1:]), *body.layers, head])

    inputs = keras.Input(problem.inputs.shape[1:])
    copy = _copy_of(given)
    values = copy(centring(problem.inputs)(inputs) if problem.encoded else inputs)
    if given.weights:
        copy.set_weights(given.get_weights())
    values = Flatten()(values) if len(values.shape) != 2 else values
    probabilities = activation != "linear" and _gives_probabilities(
        keras.Model(inputs, values), problem
    )
    if probabilities and (outputs, values.shape[1]) == (1, 2):
        values = values[:, 1:]
    elif values.shape[1] != outputs:
        values = head(values)
    elif not probabilities:
        values = Activation(activation, dtype="float32")(values)
    return keras.Model(inputs, values)


def standardized(network: keras.Model) -> keras.Model:
    """Outputs of variance one: a critic could otherwise be fooled by shrinking them."""
    scaling = BatchNormalization(momentum=0.9, center=False, scale=False)
    layers = network.layers if isinstance(network, keras.Sequential) else [network]
    return keras.Sequential([keras.Input(network.input_shape[1:]), *layers, scaling])


def without_thin_directions(network: keras.Sequential, problem: Problem) -> keras.Sequential:
    """Flatten standardised outputs onto the directions in which they spread widely.

    A critic measures distance, so it cannot see a group that differs along a thin direction.
    The next model could, by magnifying it.
    """
    sample = problem.inputs[:: 1 + len(problem.inputs) // 2000]
    values = KerasPredictor(network)(sample)
    mean = values.mean(axis=0)
    _, spreads, directions = np.linalg.svd(values - mean, full_matrices=False)
    wide = directions[spreads >= min(_THINNEST_SPREAD * len(values) ** 0.5, spreads[0])]
    projection = Dense(len(mean))
    flattened = keras.Sequential([keras.Input(sample.shape[1:]), *network.layers, projection])
    projection.set_weights([wide.T @ wide, mean - mean @ wide.T @ wide])
    return flattened


def train(
    problem: Problem,
    network: keras.Model,
    loss: str,
    divergence: Divergence | None,
    penalty_weight: float = 1.0,
    head: keras.Model | None = None,
    only_class: int | None = None,
) -> None:
    """Algorithm 1 or 2 on `network`, or on `head` behind it. `only_class` is equal opportunity."""
    plan, classes = problem.plan, problem.classes
    strata = 1 if classes is None or only_class is not None else int(classes.max()) + 1
    groups = int(problem.groups.max()) + 1
    model = (
        DemographicParityModel(network, divergence, penalty_weight, num_groups=groups)
        if strata == 1 and head is None
        else EqualizedOddsModel(
            network, head, divergence, penalty_weight, num_groups=groups, num_classes=strata
        )
    )
    model.compile(
        keras.optimizers.Adam(rising_then_falling(plan.learning_rate, plan.steps)),
        loss,
        critic_optimizer=keras.optimizers.Adam(1e-3, beta_1=0.5),
        steps_per_execution=200 if problem.inputs.ndim == 2 else 1,
        # On so short a fit, TensorFlow's XLA would take longer to compile than it saves.
        jit_compile="auto",
    )
    criterion = "equalized_odds" if only_class is None else "equal_opportunity"
    # A pair's penalty needs enough rows of both in every batch. A constraint averages over steps.
    pairwise = divergence is not None and divergence.pairwise
    fewest = plan.batch_size // (2 * strata if pairwise else 8)
    batches = group_batches(
        problem.inputs,
        problem.targets,
        problem.groups,
        criterion="demographic_parity" if classes is None else criterion,
        classes=classes,
        pos_label=only_class,
        batch_size=max(
            min(fewest, 4 * plan.batch_size // (groups * strata)),
            min(_FEWEST_ROWS_OF_A_CELL, fewest),
            1,
        ),
        shared_draw=True,
        shared_rows=plan.batch_size,
        critic_steps=_CRITIC_STEPS if model.critic_variables else 0,
        steps=plan.steps,
        loss_weight=problem.weights,
        seed=problem.seed,
    )
    if not np.isfinite(model.fit(batches, verbose=0).history["loss"]).all():
        raise FloatingPointError("Training diverged. Try a smaller learning_rate.")


def predictor_of(network: keras.Model, problem: Problem, given: keras.Model | None) -> Predictor:
    return DenseStack.of(network) if problem.encoded and given is None else KerasPredictor(network)


def _copy_of(network: keras.Model) -> keras.Model:
    if not isinstance(network, keras.Sequential | keras.Function):
        return keras.models.clone_model(network)

    def copy_layer(layer: keras.Layer) -> keras.Layer:
        # Keras will not rebuild a Lambda's code. It has no weights, so it can be shared.
        is_code = isinstance(layer, keras.layers.Lambda)
        return layer if is_code else type(layer).from_config(layer.get_config())

    return keras.models.clone_model(network, clone_function=copy_layer, recursive=True)


def _gives_probabilities(network: keras.Model, problem: Problem) -> bool:
    """Judged by its answers, to wild inputs too: a subclassed model shows no last layer."""
    real = np.asarray(problem.inputs[:8], np.float32)
    wild = np.random.default_rng(0).normal(0, 100 * np.abs(real).max() + 1, (24, *real.shape[1:]))
    values = np.asarray(network(np.concatenate([real, wild], dtype=np.float32)), np.float32)
    whole = values.shape[1] == 1 or np.allclose(values.sum(axis=1), 1, atol=0.02)
    return bool(whole and values.min() >= 0 and 0 < values.max() <= 1)
