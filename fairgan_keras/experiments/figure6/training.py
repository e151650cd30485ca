"""Section 5's protocol: train the fair auto-encoder, then a classifier before and behind it."""

import math
from typing import Any, NamedTuple, Self

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from fairgan_keras.data.fashion import CLASSES, Garments, biased_colours, load_garments
from fairgan_keras.experiments.figure6.settings import AutoencoderSettings
from fairgan_keras.networks import fashion_autoencoder, fashion_classifier, image_critic
from fairgan_keras.training import EqualizedOddsModel, Wasserstein, group_batches
from fairgan_keras.training.building import rising_then_falling

Images = NDArray[np.float32]
_VALIDATION_IMAGES = 2000


class Painted(NamedTuple):
    """The biased training set, and the test set with the colours that it has when biased."""

    train: Garments
    colours: NDArray[np.uint8]
    test: Garments
    test_colours: NDArray[np.uint8]

    @classmethod
    def of(cls, seed: int, validate: bool = False) -> Self:
        """With `validate`, the last training images stand in for the test images."""
        train, test = load_garments()
        if validate:
            test = Garments._make(part[-_VALIDATION_IMAGES:] for part in train)
            train = Garments._make(part[:-_VALIDATION_IMAGES] for part in train)
        random = np.random.default_rng(seed)
        colours, test_colours = (biased_colours(part.labels, random) for part in (train, test))
        return cls(train, colours, test, test_colours)

    @property
    def images(self) -> Images:
        return self.train.painted(self.colours)

    @property
    def test_images(self) -> Images:
        """Every test image in both colours. The biased and switched sets are picked from them."""
        return np.stack([self.test.painted(0), self.test.painted(1)])


def build_model(settings: AutoencoderSettings) -> EqualizedOddsModel:
    """Algorithm 2 with T alone: the loss and both critics are on the decoded image."""
    autoencoder = fashion_autoencoder()
    # The last layer stays in float32, so that rounding cannot hide a tint from the critics.
    for layer in autoencoder.layers[:-1]:
        layer.dtype_policy = settings.precision
    critic = Wasserstein(image_critic())
    model = EqualizedOddsModel(autoencoder, None, critic, settings.penalty_weight)
    rate = settings.learning_rate
    # T and the critics circle their equilibrium. Shrinking steps and low momentum settle them.
    falling = rising_then_falling(rate, settings.steps)
    betas, critic_betas = ((0.7, 0.99), (0.5,)) if settings.low_momentum else ((), ())
    model.compile(
        keras.optimizers.Adam(falling if settings.falling_rate else rate, *betas),
        ReconstructionLoss(settings.edge_weight) if settings.edge_weight else "mean_squared_error",
        critic_optimizer=keras.optimizers.Adam(rate, *critic_betas),
    )
    return model


class ReconstructionLoss(keras.Loss):
    """The squared error of the pixels, and of the steps in brightness between neighbours.

    The first term asks for the colour. The second keeps the collars, buttons and prints that the
    first alone lets blur.
    """

    def __init__(self, edge_weight: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.edge_weight = edge_weight

    def call(self, original: Any, decoded: Any) -> Any:
        error = original - decoded
        brightness = ops.mean(error, axis=-1, keepdims=True)
        pixels, down, across = (
            ops.mean(ops.square(each), axis=(1, 2, 3))
            for each in (error, ops.diff(brightness, axis=1), ops.diff(brightness, axis=2))
        )
        return pixels + self.edge_weight * (down + across)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "edge_weight": self.edge_weight}


def batches(
    settings: AutoencoderSettings,
    images: Images,
    labels: NDArray[Any],
    colours: NDArray[Any],
    **options: Any,
) -> Any:
    # Unless the four cells count equally, each class pulls T towards its usual colour.
    cells = 2 * labels + colours
    return group_batches(
        images,
        images,
        colours,
        classes=labels,
        criterion="equalized_odds",
        batch_size=settings.batch_size,
        critic_steps=settings.critic_steps,
        shared_draw=settings.shared_draw,
        sample_weight=1 / np.bincount(cells)[cells] if settings.equal_cells else None,
        **options,
    )


def accuracies(
    data: Painted, images: Images, test_images: Images, steps: int, seed: int
) -> dict[str, float]:
    """How a classifier that learns from `images` does on the biased and the switched colours."""
    classifier = _classifier(images, data.train.labels, steps, seed)
    right = np.stack([_decide(classifier, each) == data.test.labels for each in test_images])
    rows = np.arange(len(data.test.labels))
    return {
        "biased_acc": right[data.test_colours, rows].mean(),
        "switched_acc": right[1 - data.test_colours, rows].mean(),
    }


def colour_accuracies(
    data: Painted, images: Images, test_images: Images, steps: int, seed: int
) -> dict[str, float]:
    """Proposition 1 in practice: how well a new classifier tells the colour. Chance is 0.5."""
    figures = {}
    for label, name in enumerate(CLASSES):
        cells = [np.flatnonzero((data.train.labels == label) & (data.colours == c)) for c in (0, 1)]
        even = np.concatenate([cell[: min(map(len, cells))] for cell in cells])
        probe = _classifier(images[even], data.colours[even], steps // 5, seed)
        own = test_images[:, data.test.labels == label]
        right = [_decide(probe, own[colour]) == colour for colour in (0, 1)]
        figures[f"colour_acc_{name}"] = float(np.mean(right))
    return figures


def _classifier(images: Images, labels: NDArray[Any], steps: int, seed: int) -> keras.Model:
    keras.utils.set_random_seed(seed)
    classifier = fashion_classifier()
    rate = keras.optimizers.schedules.CosineDecay(2e-3, steps)
    classifier.compile(keras.optimizers.Adam(rate), "binary_crossentropy", steps_per_execution=10)
    epochs = math.ceil(steps * 64 / len(images))
    classifier.fit(images, labels, batch_size=64, epochs=epochs, verbose=0)
    return classifier


def predict(model: keras.Model, images: Images) -> Images:
    return model.predict(images, batch_size=50, verbose=0)


def _decide(classifier: keras.Model, images: Images) -> NDArray[np.bool_]:
    return predict(classifier, images)[:, 0] > 0.5
