import keras
import numpy as np
import pytest
from scipy import ndimage
from scipy.optimize import linprog

from fairgan_keras.networks.gans import residual_discriminator, residual_generator
from fairgan_keras.runtime import evenly_loaded
from fairgan_keras.training import FairGAN, gan_batches
from fairgan_keras.training.augmentation import augment, nudge
from fairgan_keras.training.building import building
from fairgan_keras.training.fair_gan import hinge_loss

IMAGES = np.random.default_rng(0).integers(256, size=(30, 2, 2, 1), dtype="uint8")


def linear_gan(**options):
    with building(seed=1):
        layers = keras.layers
        generator = keras.Sequential(
            [keras.Input((3,)), layers.Dense(4, use_bias=False), layers.Reshape((2, 2, 1))]
        )
        discriminator = keras.Sequential(
            [keras.Input((2, 2, 1)), layers.Flatten(), layers.Dense(1, use_bias=False)]
        )
        return FairGAN(generator, discriminator, **options)


def batches(**options):
    return gan_batches(IMAGES[:20], IMAGES[20:], latent_size=3, **{"batch_size": 8, **options})


def ascended(kernel, real, fake):
    """A linear discriminator after a step of 0.3 up the hinge objective."""
    slope = (real * (real @ kernel < 1)).mean(0) - (fake * (fake @ kernel > -1)).mean(0)
    return kernel + 0.3 * slope[:, None]


def pixels(stored):
    return stored.reshape(-1, 4) / 127.5 - 1


def first_of(data):
    return data.draw(0)


def kernels(model):
    networks = model.generator, model.discriminator, model.reference_discriminator
    return [network.get_weights()[0].astype(float) for network in networks]


@pytest.mark.parametrize("weight", [0.0, 0.7, 1.0])
def test_a_step_is_the_lectures_three_lines_worked_in_numpy(weight):
    model = linear_gan(reference_weight=weight)
    model.compile(keras.optimizers.SGD(0.1), discriminator_optimizer=keras.optimizers.SGD(0.3))
    G, D, R = kernels(model)
    data, same = (batches(steps=1, reference_batch_size=4, discriminator_steps=2) for _ in "12")
    draw = first_of(same)

    for update in range(2 * (weight < 1)):
        fake = draw["noise"][:, update].reshape(-1, 3) @ G
        D = ascended(D, pixels(draw["biased"][:, update]), fake)
    if weight > 0:
        R = ascended(R, pixels(draw["reference"]), draw["noise"][:, 0, 0] @ G)
    G = G + 0.1 * np.outer(draw["noise"][:, 2].mean((0, 1)), (1 - weight) * D + weight * R)

    model.fit(data, verbose=0)
    for found, expected in zip(kernels(model), (G, D, R), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_with_frozen_features_one_batch_of_fakes_serves_the_three_lines():
    with building(seed=2):
        features = keras.Sequential([keras.Input((2, 2, 1)), keras.layers.Dense(1, use_bias=False)])
    model = linear_gan(reference_weight=0.7, features=features)
    model.compile(keras.optimizers.SGD(0.1), discriminator_optimizer=keras.optimizers.SGD(0.3))
    (G, D, R), gain = kernels(model), features.get_weights()[0].item()
    data = batches(steps=1, reference_batch_size=4)
    draw = first_of(data)
    fake = gain * draw["noise"][:, -1] @ G
    D = ascended(D, gain * pixels(draw["biased"]), fake.reshape(-1, 4))
    R = ascended(R, gain * pixels(draw["reference"]), fake[:, 0])
    G = G + 0.1 * gain * np.outer(draw["noise"][:, -1].mean((0, 1)), 0.3 * D + 0.7 * R)

    model.fit(data, verbose=0)
    for found, expected in zip(kernels(model), (G, D, R), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)
    assert features.get_weights()[0].item() == gain


@pytest.mark.parametrize("done", [999, 1000])
def test_lecams_term_starts_after_a_thousand_steps(done):
    model = linear_gan(reference_weight=1.0, lecam_weight=0.5)
    model.compile(keras.optimizers.SGD(0.1), discriminator_optimizer=keras.optimizers.SGD(0.3))
    model.optimizer.iterations.assign(done)
    model.anchors.assign([0.4, -0.2])
    (G, _, R), data = kernels(model), batches(steps=1)
    draw = data.draw(done)
    real, fake = pixels(draw["reference"]), draw["noise"][:, 0].reshape(-1, 3) @ G
    real_anchor, fake_anchor = 0.36 + 0.1 * (real @ R).mean(), -0.18 + 0.1 * (fake @ R).mean()
    slope = 2 * real * np.maximum(real @ R - fake_anchor, 0)
    slope -= 2 * fake * np.maximum(real_anchor - fake @ R, 0)
    assert np.abs(slope.mean(0)).max() > 0.1
    expected = ascended(R, real, fake) - (done == 1000) * 0.3 * 0.5 * slope.mean(0)[:, None]

    model.fit(data, verbose=0)
    np.testing.assert_allclose(kernels(model)[2], expected, atol=1e-5)


@pytest.mark.parametrize(("weight", "least", "most"), [(0.0, 0.0, 0.2), (0.9, 0.4, 0.6)])
def test_the_reference_rebalances_what_is_generated(weight, least, most):
    def dots(dark, bright):
        shades = np.repeat([60, 195], [dark, bright]) + np.resize(np.arange(-20, 21), dark + bright)
        return shades.astype("uint8").reshape(-1, 1, 1, 1)

    def network(shape, *layers):
        return keras.Sequential([keras.Input(shape), keras.layers.Flatten(), *layers])

    # G starts with both shades, 31% bright: in one dimension, it could not reach a missing one.
    layers, Constant = keras.layers, keras.initializers.Constant
    switch = layers.Dense(1, "tanh", True, Constant(4.0), Constant(-2.0))
    with building(seed=0):
        generator = network((1,), switch, layers.Rescaling(0.55), layers.Reshape((1, 1, 1)))
        discriminator = network((1, 1, 1), layers.Dense(32, "relu"), layers.Dense(1))
        model = FairGAN(generator, discriminator, reference_weight=weight)
    model.compile(keras.optimizers.Adam(1e-2, 0.0, 0.99), steps_per_execution=100)
    data = gan_batches(dots(900, 100), dots(50, 50), steps=1000, batch_size=64, latent_size=1)
    model.fit(data, verbose=0)
    shades = np.asarray(model(np.random.default_rng(0).normal(size=(2000, 1))))
    assert np.mean(np.abs(shades) > 0.25) > 0.8
    assert least <= np.mean(shades > 0) <= most


@pytest.mark.parametrize(("devices", "used"), [(1, 0), (2, 2), (3, 2), (5, 4), (7, 4), (8, 8)])
def test_a_batch_is_shared_among_as_many_devices_as_divide_it(devices, used):
    assert len(evenly_loaded(list(range(devices)), slices=8)) == used


@pytest.mark.parametrize("weight", [0.2, 0.9])
def test_at_the_best_discriminators_the_objective_is_the_mix_of_total_variations(weight):
    real, reference, generated = np.array([[9, 1, 6, 4, 0], [4, 4, 4, 4, 4], [2, 7, 5, 1, 5]]) / 20

    def best_discriminator(p):
        # Variables: D, then the two hinges' slacks.
        one, none = np.eye(5), np.zeros((5, 5))
        rules = np.block([[-one, -one, none], [one, none, -one]])
        bounds = [(None, None)] * 5 + [(0, None)] * 10
        best = linprog(np.r_[np.zeros(5), p, generated], rules, -np.ones(10), bounds=bounds)
        samples = [np.repeat(best.x[:5], np.rint(20 * q).astype(int)) for q in (p, generated)]
        assert float(hinge_loss(*np.float32(samples))) == pytest.approx(best.fun, abs=1e-6)
        return best.x[:5]

    objective = (1 - weight) * (real - generated) @ best_discriminator(real)
    objective += weight * (reference - generated) @ best_discriminator(reference)
    tv, tv_ref = (np.abs(p - generated).sum() / 2 for p in (real, reference))
    assert objective == pytest.approx(2 * (1 - weight) * tv + 2 * weight * tv_ref)


def test_samples_come_from_the_average_of_the_generators_weights():
    model = linear_gan(average_decay=0.1)
    model.compile(keras.optimizers.SGD(0.1))
    history, average = [], 0
    record = keras.callbacks.LambdaCallback()
    record.on_train_batch_end = lambda *_, **__: history.append(kernels(record.model)[0])
    model.fit(batches(steps=3), callbacks=[record], verbose=0)
    for decay, kernel in zip((0, 1 / 11, 0.1), history, strict=True):
        average = decay * average + (1 - decay) * kernel
    np.testing.assert_allclose(model.predict(np.eye(3), verbose=0).reshape(3, 4), average, 1e-4)


def test_epochs_and_a_saved_model_carry_on_as_one_long_fit(tmp_path):
    def start():
        model = linear_gan(lecam_weight=0.1, augment_reference=True)
        model.compile(keras.optimizers.Adam(0.01))
        return model

    whole, parted = start(), start()
    whole.fit(batches(steps=6), verbose=0)
    parted.fit(batches(steps=2), epochs=2, verbose=0)
    parted.save(tmp_path / "gan.keras")
    parted = keras.saving.load_model(tmp_path / "gan.keras")
    parted.fit(batches(steps=2), verbose=0)
    for found, expected in zip(parted.get_weights(), whole.get_weights(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_weights_set_how_often_an_image_is_drawn():
    numbered = np.arange(3, dtype="uint8").reshape(3, 1, 1, 1)
    data = gan_batches(numbered, numbered, steps=1, batch_size=4000, sample_weight=[1, 0, 3])
    shares = np.bincount(first_of(data)["biased"].ravel()) / 4000
    np.testing.assert_allclose(shares, [0.25, 0, 0.75], atol=0.02)


def test_augmentation_shifts_without_wrapping():
    image = np.random.default_rng(0).uniform(-1, 1, (1, 8, 8, 3)).astype("float32")
    moved = np.asarray(augment(image, np.float32([[0.5, 0.5, 0.5, 0.99, 0.0]])))
    np.testing.assert_allclose(moved[0, :-1, 1:], image[0, 1:, :-1], atol=1e-5)
    assert not moved[0, -1].any()


def test_the_residual_networks_have_the_authors_sizes():
    with keras.StatelessScope(initialize_variables=False):
        sizes = [make().count_params() for make in (residual_generator, residual_discriminator)]
    assert sizes == pytest.approx([32.0e6, 19.5e6], rel=0.005)


def test_a_nudge_moves_an_image_to_each_phase_of_a_stride_of_four():
    image = np.random.default_rng(0).random((8, 8, 3), "float32")
    jitter = np.zeros((4, 5), "float32")
    jitter[:, 3], jitter[:, 4] = [0, 0.3, 0.6, 0.99], 0.5
    moved = nudge(np.stack([image] * 4), jitter)
    expected = [ndimage.shift(image, (down, 0, 0), order=0) for down in (2, 1, 0, -1)]
    np.testing.assert_allclose(moved, expected, atol=1e-6)
