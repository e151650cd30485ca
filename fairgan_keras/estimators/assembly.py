"""The network that an estimator trains: its own, or the user's with what that lacks."""

import keras
import numpy as np
from keras.layers import Activation, BatchNormalization, Dense, Flatten
from keras.regularizers import L2

from fairgan_keras.estimators.plans import Problem
from fairgan_keras.estimators.predictors import DenseStack, KerasPredictor, Predictor
from fairgan_keras.networks.convnet import image_body
from fairgan_keras.networks.defaults import centring, table_body

_THINNEST_SPREAD = 0.5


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
