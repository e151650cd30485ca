import keras
import numpy as np
import pytest
import tensorflow as tf

from fairgan_keras.networks import SpectralNormalization


def dense(kernel):
    layer = SpectralNormalization(keras.layers.Dense(kernel.shape[1]))
    layer.build((None, kernel.shape[0]))
    layer.layer.kernel.assign(kernel)
    return layer


@pytest.mark.parametrize("mode", ["eager", "graph", "xla"])
def test_output_and_gradient_are_those_of_the_kernel_over_its_largest_singular_value(mode):
    random = np.random.default_rng(0)
    kernel, target = random.normal(size=(2, 5, 3)).astype("float32")
    layer = dense(kernel)

    def step():
        with tf.GradientTape() as tape:
            output = layer(tf.eye(5), training=True)
            loss = tf.reduce_sum(output * target)
        return output, tape.gradient(loss, layer.layer.kernel.value)

    run = step if mode == "eager" else tf.function(step, jit_compile=mode == "xla")
    for _ in range(60):
        output, gradient = run()

    left, (sigma, *_), right = np.linalg.svd(kernel)
    through_norm = np.sum(target * kernel) / sigma**2 * np.outer(left[:, 0], right[0])
    np.testing.assert_allclose(output, kernel / sigma, atol=1e-5)
    np.testing.assert_allclose(gradient, target / sigma - through_norm, atol=1e-4)
    np.testing.assert_array_equal(layer.layer.kernel, kernel)


def test_a_zero_kernel_is_finite_and_can_learn():
    layer = dense(np.zeros((2, 2), "float32"))
    with tf.GradientTape() as tape:
        output = layer(tf.ones((1, 2)), training=True)
    np.testing.assert_array_equal(output, [[0, 0]])
    np.testing.assert_array_equal(tape.gradient(output, layer.layer.kernel.value), np.ones((2, 2)))

    layer.layer.kernel.assign(3 * np.eye(2))
    np.testing.assert_allclose(layer(tf.eye(2), training=True), np.eye(2), atol=1e-6)


def test_only_training_moves_the_singular_vector():
    layer = dense(np.arange(6.0).reshape(2, 3))
    before = layer.singular_vector.numpy()
    layer(tf.eye(2))
    np.testing.assert_array_equal(layer.singular_vector, before)
