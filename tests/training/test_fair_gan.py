import keras
import numpy as np
import pytest
from scipy.optimize import linprog

from fairgan_keras.networks.gans import residual_discriminator, residual_generator
from fairgan_keras.training import FairGAN, gan_batches
from fairgan_keras.training.augmentation import augment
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

    def ascended(kernel, stored, fake):
        real = stored.reshape(-1, 4) / 127.5 - 1
        slope = (real * (real @ kernel < 1)).mean(0) - (fake * (fake @ kernel > -1)).mean(0)
        return kernel + 0.3 * slope[:, None]

    for update in range(2 * (weight < 1)):
        D = ascended(D, draw["biased"][:, update], draw["noise"][:, update].reshape(-1, 3) @ G)
    if weight > 0:
        R = ascended(R, draw["reference"], draw["noise"][:, 0, 0] @ G)
    G = G + 0.1 * np.outer(draw["noise"][:, 2].mean((0, 1)), (1 - weight) * D + weight * R)

    model.fit(data, verbose=0)
    for found, expected in zip(kernels(model), (G, D, R), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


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
