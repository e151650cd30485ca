"""The fits behind Figure 6: the fair auto-encoder, and the classifiers that it is held against."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from fairgan_keras.data.fashion import load_garments
from fairgan_keras.experiments.figure6.settings import AutoencoderSettings
from fairgan_keras.experiments.jobs import Job, Result
from fairgan_keras.experiments.provenance import data_hash
from fairgan_keras.storage import replacing

_EXAMPLES_PER_CLASS = 8


@dataclass(frozen=True, kw_only=True)
class FashionFit(Job):
    seed: int
    classifier_steps: int = 1500
    data_hash: str = field(default_factory=lambda: data_hash(*sum(load_garments(), ())))


@dataclass(frozen=True, kw_only=True)
class BaselineFit(FashionFit):
    """The classifier on the biased images, or on grey ones, which have no colour to remove."""

    grey: bool
    seconds = 60

    def perform(self) -> Result:
        from fairgan_keras.experiments.figure6 import training

        data, fit = training.Painted.of(self.seed), (self.classifier_steps, self.seed)
        if self.grey:
            images, test = (np.repeat(part.grey, 3, axis=-1) for part in (data.train, data.test))
            return training.accuracies(data, images, np.stack([test] * 2), *fit)
        given = data, data.images, data.test_images, *fit
        return training.accuracies(*given) | training.colour_accuracies(*given)


@dataclass(frozen=True, kw_only=True)
class AutoencoderFit(FashionFit):
    """The auto-encoder and the classifier behind it. It leaves the network and some pictures."""

    settings: AutoencoderSettings
    # Score on the last 2,000 training images, and leave the test images alone.
    validate: bool = False
    # If set, the result is a curve with a point every so many steps.
    score_every: int = 0

    def perform(self) -> Result:
        import keras

        from fairgan_keras.experiments.figure6 import training
        from fairgan_keras.training.resuming import fit_resumably

        data = training.Painted.of(self.seed, self.validate)
        keras.utils.set_random_seed(self.seed)
        model = training.build_model(self.settings)
        rows = data.images, data.train.labels, data.colours
        batches = partial(training.batches, self.settings, *rows, seed=self.seed)
        share = self._training_seconds / self.seconds
        curve, every = [], self.score_every or self.settings.steps
        for steps in range(every, self.settings.steps + 1, every):
            checkpoint = self.scratch / f"{steps}.keras"
            fit_resumably(model, batches, steps, checkpoint, lambda done: self.report(share * done))
            fair = training.predict(model, data.images)
            fair_test = np.stack([training.predict(model, each) for each in data.test_images])
            self.report((1 + share) / 2)
            given = data, fair, fair_test, self.classifier_steps, self.seed
            scores = training.accuracies(*given) | training.colour_accuracies(*given)
            curve.append({"steps": steps, **scores})

        shown = np.concatenate(
            [np.flatnonzero(data.test.labels == y)[:_EXAMPLES_PER_CLASS] for y in (0, 1)]
        )
        with replacing(self.folder / "examples.npz") as draft:
            np.savez(draft, originals=data.test_images[:, shown], fair=fair_test[:, shown])
        with replacing(self.folder / "autoencoder.keras") as draft:
            model.transform.save(draft)
        return {"curve": curve} if self.score_every else curve[0]

    @property
    def seconds(self) -> float:
        return self._training_seconds + 240

    @property
    def _training_seconds(self) -> float:
        settings = self.settings
        descent, critic_step = (0.036, 0.002) if settings.shared_draw else (0.009, 0.013)
        drawn = 4 * settings.batch_size * settings.steps
        return drawn * (descent + settings.critic_steps * critic_step)
