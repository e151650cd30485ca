"""The fits behind Table 1 and Figure 5. `repeat` seeds the split, the weights and the draws."""

import warnings
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from fairgan_keras.experiments.jobs import Job, Result
from fairgan_keras.experiments.paper import PARITY, Row
from fairgan_keras.experiments.table1.settings import Settings
from fairgan_keras.experiments.table1.splits import Part, hash_of, loaded, score, split

if TYPE_CHECKING:
    from fairgan_keras.training.penalized_model import PenalizedModel


@dataclass(frozen=True)
class Fit(Job):
    dataset: str
    repeat: int
    data_hash: str


def fit_for(dataset: str, row: Row, repeat: int, settings: Settings) -> Fit:
    """The fit that gives a row its figures. The method "ours_0.1" is ours at max_gap=0.1."""
    place = dataset, repeat, hash_of(dataset)
    family, _, limit = row.method.partition("_")
    if family == "constant":
        return ConstantFit(*place)
    if family == "csvm":
        return SvmFit(*place, settings.scaling)
    if family == "ours":
        return EstimatorFit(*place, row.criterion, float(limit) if limit else None)
    # One unconstrained fit serves both halves of the table.
    criterion = PARITY if family == "unfair" else row.criterion
    return NetworkFit(*place, criterion, row.method, row.penalty_weight, settings)


@dataclass(frozen=True)
class ConstantFit(Fit):
    seconds = 0.1

    def perform(self) -> Result:
        train, held_out = split(self.dataset, self.repeat, "raw")
        return score(held_out, np.full(len(held_out.y), np.bincount(train.y).argmax()))


@dataclass(frozen=True)
class SvmFit(Fit):
    scaling: str
    seconds = 15

    def perform(self) -> Result:
        from fairgan_keras.estimators import CovarianceSVM

        train, held_out = split(self.dataset, self.repeat, self.scaling)
        svm = CovarianceSVM().fit(train.X, train.y, sensitive_features=train.s)
        return score(held_out, svm.predict(held_out.X))


@dataclass(frozen=True)
class EstimatorFit(Fit):
    """`FairClassifier` on the raw columns or images, at its defaults unless `max_gap` is set."""

    criterion: str
    max_gap: float | None

    def perform(self) -> Result:
        from fairgan_keras import FairClassifier, FairnessWarning, UnfamiliarRowsWarning
        from fairgan_keras.training.resuming import Progress

        train, held_out = split(self.dataset, self.repeat, "raw")
        model = FairClassifier(self.criterion, random_state=self.repeat)
        if self.max_gap is not None:
            model.set_params(max_gap=self.max_gap)
        with warnings.catch_warnings():
            # The table shows the gap that was reached.
            warnings.simplefilter("ignore", FairnessWarning)
            # A random split leaves the odd rare category among the test rows alone.
            warnings.simplefilter("ignore", UnfamiliarRowsWarning)
            model.fit(
                train.X, train.y, sensitive_features=train.s, callbacks=[Progress(self.report)]
            )
            return score(held_out, *model.predict_with_scores(held_out.X))

    @property
    def seconds(self) -> float:
        return 270 if self.dataset.startswith("celeba") else 3


@dataclass(frozen=True)
class NetworkFit(Fit):
    """The appendix's network, trained by Algorithm 1 or 2, or without a constraint."""

    criterion: str
    method: str
    penalty_weight: float
    settings: Settings
    # Score on a part of the training rows, and leave the test rows alone.
    validate: bool = False
    # If set, the result is a curve with a point every so many steps.
    score_every: int = 0

    @property
    def pretraining(self) -> Pretraining:
        settings = replace(self.settings, thawed_steps=0)
        return Pretraining(self.dataset, self.repeat, self.data_hash, settings, self.validate)

    def perform(self) -> Result:
        from fairgan_keras.experiments.table1 import training

        settings = self.settings
        parts = train, held_out = split(self.dataset, self.repeat, settings.scaling, self.validate)
        if settings.frozen_to:
            self.pretraining.result()
        network = training.new_network(self.repeat, train, settings.precision)
        if settings.frozen_to:
            network, train, held_out = training.behind_frozen_layers(
                network, settings.frozen_to, self.pretraining.folder, train, held_out
            )
        row = Row(self.criterion, self.method, self.penalty_weight)
        with training.model_at_start(row, settings, self.repeat, network) as model:
            curve = self._curve(model, row, settings, train, held_out)
            if settings.thawed_steps:
                later = settings.once_thawed
                whole = training.thawed(model, row, later, self.repeat, self.pretraining.folder)
                curve = self._curve(whole, row, later, *parts)
        return {"curve": curve} if self.score_every else curve[0]

    def _curve(
        self, model: PenalizedModel, row: Row, settings: Settings, train: Part, held_out: Part
    ) -> list[Result]:
        from fairgan_keras.experiments.table1 import training

        batches = training.batches_for(row, settings, self.repeat, train)
        # The frozen steps before a thaw are too quick to count as progress.
        report = (lambda _: None) if settings.thawed_steps else self.report
        checkpoints = self.scratch / ("frozen" if settings.frozen_to else "whole")
        every = self.score_every or settings.steps
        return [
            training.score_after(
                steps, model, batches, held_out, checkpoints / f"{steps}.keras", report
            )
            for steps in range(every, settings.steps + 1, every)
        ]

    @property
    def seconds(self) -> float:
        settings = self.settings.once_thawed if self.settings.thawed_steps else self.settings
        draws = 0 if self.method == "unfair" else 2 if self.criterion == PARITY else 4
        passes = 3 * max(draws, 1) if settings.shared_draw else 3 + draws * settings.critic_steps
        per_row = _forward_seconds(self.dataset, frozen=bool(settings.frozen_to))
        return settings.steps * settings.batch_size * passes * per_row


@dataclass(frozen=True)
class Pretraining(Fit):
    """The frozen layers that all of a repeat's fits share, trained on that repeat's own rows."""

    settings: Settings
    validate: bool

    def perform(self) -> Result:
        from fairgan_keras.experiments.table1 import training

        settings, share = self.settings, self._training_seconds / self.seconds
        train, held_out = split(self.dataset, self.repeat, settings.scaling, self.validate)
        frozen = training.pretrained(
            settings,
            self.repeat,
            train,
            self.scratch / "model.keras",
            lambda done: self.report(share * done),
        )
        training.store_features(frozen, self.folder, train, held_out)
        return {}

    @property
    def seconds(self) -> float:
        rows = len(loaded(self.dataset).y)
        return self._training_seconds + rows * _forward_seconds(self.dataset)

    @property
    def _training_seconds(self) -> float:
        return 100 * self.settings.pretraining_steps * _forward_seconds(self.dataset)


def _forward_seconds(dataset: str, frozen: bool = False) -> float:
    """Roughly what one row costs on one core, in a forward pass. A training pass costs three."""
    if not dataset.startswith("celeba"):
        return 2.4e-6
    return 1e-5 if frozen else 1e-2
