"""Section 5's protocol: train the fair auto-encoder, then a classifier before and behind it."""

import math
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from fairgan_keras.data.fashion import CLASSES, Garments, biased_colours, load_garments
from fairgan_keras.experiments.fashion_runs import FashionRun, FashionSettings
from fairgan_keras.experiments.jobs import Result
from fairgan_keras.networks import fashion_autoencoder, fashion_classifier, image_critic
from fairgan_keras.storage import replacing
from fairgan_keras.training import EqualizedOddsModel, Wasserstein, group_batches
from fairgan_keras.training.building import rising_then_falling
from fairgan_keras.training.resuming import fit_resumably

Images = NDArray[np.float32]
EXAMPLES_PER_CLASS = 8
_VALIDATION_IMAGES = 2000


def fit_and_score(run: FashionRun) -> Result:
    train, test = load_garments()
    if run.validate:
        test = Garments._make(part[-_VALIDATION_IMAGES:] for part in train)
        train = Garments._make(part[:-_VALIDATION_IMAGES] for part in train)
    random = np.random.default_rng(run.seed)
    colours, test_colours = (biased_colours(part.labels, random) for part in (train, test))
    images = train.painted(colours)
    # Every test image in both colours, from which the biased and the switched sets are picked.
    test_images = np.stack([test.painted(0), test.painted(1)])

    keras.utils.set_random_seed(run.seed)
    model = build_model(run.settings)
    share = run.training_seconds / run.seconds
    fit_resumably(
        model,
        partial(batches, run.settings, images, train.labels, colours, seed=run.seed),
        run.settings.steps,
        run.scratch / "model.keras",
        lambda done: run.report(share * done),
    )
    fair_images = _predict(model, images)
    fair_test_images = np.stack([_predict(model, each) for each in test_images])
    run.report((1 + share) / 2)

    shown = np.concatenate([np.flatnonzero(test.labels == y)[:EXAMPLES_PER_CLASS] for y in (0, 1)])
    with replacing(run.folder / "examples.npz") as draft:
        np.savez(draft, originals=test_images[:, shown], fair=fair_test_images[:, shown])
    with replacing(run.folder / "autoencoder.keras") as draft:
        model.transform.save(draft)

    def scores(inputs: Images, test_inputs: Images, probe: bool = True) -> Result:
        classifier = _classifier(inputs, train.labels, run.settings.classifier_steps, run.seed)
        right = np.stack([_decide(classifier, each) == test.labels for each in test_inputs])
        rows = np.arange(len(test.labels))
        figures = {
            "biased_acc": right[test_colours, rows].mean(),
            "switched_acc": right[1 - test_colours, rows].mean(),
        }
        for label, name in enumerate(CLASSES if probe else ()):
            own, own_test = train.labels == label, test.labels == label
            figures[f"colour_acc_{name}"] = _colour_accuracy(
                inputs[own], colours[own], test_inputs[:, own_test], run
            )
        return figures

    grey, grey_test = (np.repeat(part.grey, 3, axis=-1) for part in (train, test))
    return {
        "fair": scores(fair_images, fair_test_images),
        "unfair": scores(images, test_images),
        "grey": scores(grey, np.stack([grey_test] * 2), probe=False),
    }


def build_model(settings: FashionSettings) -> EqualizedOddsModel:
    """Algorithm 2 with T alone: the loss and both critics are on the decoded image."""
    autoencoder = fashion_autoencoder()
    # The last layer stays in float32, so that rounding cannot hide a tint from the critics.
    for layer in autoencoder.layers[:-1]:
        layer.dtype_policy = settings.precision
    critic = Wasserstein(image_critic())
    model = EqualizedOddsModel(autoencoder, None, critic, settings.penalty_weight)
    # T and the critics circle their equilibrium. T settles on it only as its steps shrink.
    rate = rising_then_falling(settings.learning_rate, settings.steps)
    model.compile(
        keras.optimizers.Adam(rate, beta_1=0.7, beta_2=0.99),
        ReconstructionLoss(settings.edge_weight),
        critic_optimizer=keras.optimizers.Adam(settings.critic_learning_rate, beta_1=0.5),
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
    settings: FashionSettings,
    images: Images,
    labels: NDArray[Any],
    colours: NDArray[Any],
    **options: Any,
) -> Any:
    # The four cells count equally. Otherwise T would paint each class in its usual colour.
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
        sample_weight=1 / np.bincount(cells)[cells],
        **options,
    )


def _colour_accuracy(
    images: Images, colours: NDArray[Any], test_images: Images, run: FashionRun
) -> float:
    """Proposition 1 in practice: how well a new classifier tells the colour. Chance is 0.5."""
    fewest = np.bincount(colours).min()
    even = np.concatenate([np.flatnonzero(colours == colour)[:fewest] for colour in (0, 1)])
    probe = _classifier(images[even], colours[even], run.settings.classifier_steps // 5, run.seed)
    return float(np.mean([_decide(probe, test_images[colour]) == colour for colour in (0, 1)]))


def _classifier(images: Images, labels: NDArray[Any], steps: int, seed: int) -> keras.Model:
    keras.utils.set_random_seed(seed)
    classifier = fashion_classifier()
    rate = keras.optimizers.schedules.CosineDecay(2e-3, steps)
    classifier.compile(keras.optimizers.Adam(rate), "binary_crossentropy", steps_per_execution=10)
    epochs = math.ceil(steps * 64 / len(images))
    classifier.fit(images, labels, batch_size=64, epochs=epochs, verbose=0)
    return classifier


def _predict(model: keras.Model, images: Images) -> Images:
    return model.predict(images, batch_size=50, verbose=0)


def _decide(classifier: keras.Model, images: Images) -> NDArray[np.bool_]:
    return _predict(classifier, images)[:, 0] > 0.5
