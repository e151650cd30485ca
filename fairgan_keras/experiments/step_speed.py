"""Time a training step beside its plain form, fairlearn's and PyTorch's, in one process."""

import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import matmul
from typing import Annotated, Any

import joblib
import numpy as np
import pandas as pd

from fairgan_keras import command_line
from fairgan_keras.command_line import Option
from fairgan_keras.data.fashion import biased_colours, load_garments
from fairgan_keras.experiments.figure6.settings import quick_settings
from fairgan_keras.experiments.options import FIGURES, Out
from fairgan_keras.experiments.provenance import environment
from fairgan_keras.experiments.table1.settings import Settings, settings_for
from fairgan_keras.reports.result_tables import show, update_csv
from fairgan_keras.runtime import fastest_precision, start_backend
from fairgan_keras.storage import check_writable

# The work, the form, a function that makes so many steps, and how many to time.
Contender = tuple[str, str, Callable[[int], Any], int]
_TIMINGS = 3


def step_speed(
    pytorch_only: Annotated[bool, Option("skip the slow printed forms")] = False,
    out: Out = FIGURES,
) -> None:
    """Time a training step beside its plain form, fairlearn's and PyTorch's."""
    check_writable(out)
    start_backend(joblib.cpu_count())
    forms = () if pytorch_only else (_adult, _autoencoder, _celeba)
    timings = [_time(*contender) for contenders in forms for contender in contenders()]
    rows = pd.DataFrame([*timings, *_beside_pytorch()]).sort_values("work", kind="stable")
    ours = rows.groupby("work")["ms_per_step"].transform("first")
    rows["times_ours"] = rows["ms_per_step"] / ours
    details = {"cores": joblib.cpu_count(), **environment(step_speed)}
    update_csv(out / "step_speed.csv", rows.assign(**details), ["work"])
    show(rows.round(1).astype(str).fillna(""), f"The median of {_TIMINGS} timings")


def main(arguments: Sequence[str] | None = None) -> int:
    return command_line.run(step_speed, arguments)


def _time(work: str, form: str, train: Callable[[int], Any], steps: int) -> dict[str, Any]:
    seconds = []
    for _ in range(1 + _TIMINGS):
        start = time.perf_counter()
        train(steps)
        seconds.append(time.perf_counter() - start)
    steady = float(np.median(seconds[1:]))
    return {
        "work": work,
        "form": form,
        "ms_per_step": 1000 * steady / steps,
        "start_up_seconds": max(seconds[0] - steady, 0),
    }


def _fit(model: Any, batches: Callable[..., Any]) -> Callable[[int], Any]:
    return lambda steps: model.fit(batches(steps=steps), verbose=0)


def _beside_pytorch() -> Iterator[dict[str, Any]]:
    """With each step's share of the rate at which this machine multiplies float32 matrices."""
    from fairgan_keras.experiments.peers import pytorch

    best_rate = _matrix_rate()
    # First the precision that the commands choose on this processor.
    for precision in dict.fromkeys([fastest_precision(), "float32"]):
        for work, train, step, steps in _image_steps(precision):
            forms = {f"Keras, {precision}": train}
            if precision == "float32":
                forms["PyTorch"] = partial(_repeated, step)
            for form, run in forms.items():
                row = _time(work, form, run, steps)
                rate = 1000 * pytorch.operations_in(step) / row["ms_per_step"]
                yield row | {"percent_of_matrix_rate": 100 * rate / best_rate}


def _matrix_rate(side: int = 3000) -> float:
    """Operations a second in the quickest of three libraries. None is so on every processor."""
    import keras
    import torch

    squares = (
        np.ones((side, side), np.float32),
        torch.ones(side, side),
        keras.ops.ones((side, side)),
    )
    seconds = (timeit.repeat(partial(matmul, each, each), number=1, repeat=5) for each in squares)
    return 2 * side**3 / min(map(min, seconds))


def _repeated(step: Callable[[], None], steps: int) -> None:
    for _ in range(steps):
        step()


def _image_steps(precision: str) -> Iterator[tuple[str, Callable[[int], Any], Any, int]]:
    import keras

    from fairgan_keras import networks
    from fairgan_keras.experiments.figure6 import training as fashion
    from fairgan_keras.experiments.peers import pytorch
    from fairgan_keras.experiments.table1.training import celeba_network
    from fairgan_keras.generation.recipes import PLAIN
    from fairgan_keras.generation.training import build_gan
    from fairgan_keras.training import (
        DemographicParityModel,
        Wasserstein,
        gan_batches,
        group_batches,
    )

    random = np.random.default_rng(0)
    faces, (y, s) = random.random((200, 64, 64, 3), np.float32), random.integers(2, size=(2, 200))
    model = DemographicParityModel(celeba_network(precision), Wasserstein())
    model.compile(keras.optimizers.Adam(1e-4), "binary_crossentropy")
    train = _fit(model, partial(group_batches, faces, y, s, batch_size=16, shared_draw=True))
    step = pytorch.penalized_step(model.predictor, networks.wasserstein_critic(1), 1, 16, 10)
    yield "The CelebA classifier, 32 faces", train, step, 10

    settings = replace(quick_settings(), precision=precision)
    model = fashion.build_model(settings)
    train = _fit(model, partial(fashion.batches, settings, faces[:, :28, :28], y, s))
    step = pytorch.penalized_step(
        model.transform, networks.image_critic(), 2, settings.batch_size, 1
    )
    yield "The auto-encoder, 8 garments", train, step, 30

    recipe, stored = replace(PLAIN, precision=precision), (255 * faces).astype(np.uint8)
    gan = build_gan(recipe, stored)
    train = _fit(gan, partial(gan_batches, stored, stored, batch_size=recipe.batch_size))
    step = pytorch.gan_step(
        gan.generator, gan.discriminator, recipe.batch_size, recipe.reference_weight
    )
    yield "The fair GAN, 16 faces", train, step, 100


def _adult() -> Iterator[Contender]:
    import keras
    from fairlearn.adversarial import AdversarialFairnessClassifier

    from fairgan_keras.experiments.table1.splits import split
    from fairgan_keras.networks import jensen_adversary, table_classifier
    from fairgan_keras.training import DemographicParityModel, Wasserstein, group_batches

    settings, work = Settings(), "Algorithm 1 on Adult"
    X, y, s = split("adult", 0, settings.scaling, False)[0]
    batches = partial(group_batches, X, y, s, batch_size=settings.batch_size)
    for form, options, steps in (
        ("compiled", {"steps_per_execution": 250}, 2000),
        ("compile() with its defaults", {}, 1000),
        ("plain graph", {"jit_compile": False}, 300),
    ):
        model = DemographicParityModel(table_classifier(X.shape[1]), Wasserstein())
        model.compile(keras.optimizers.Adam(1e-4), "binary_crossentropy", **options)
        yield work, form, _fit(model, batches), steps

    # The same two networks. Its step updates the adversary once, where ours does so ten times.
    peer = AdversarialFairnessClassifier(
        backend="tensorflow",
        predictor_model=table_classifier(X.shape[1]),
        adversary_model=jensen_adversary(),
        batch_size=settings.batch_size,
    )

    def fit_peer(steps: int) -> None:
        rows = slice(steps * settings.batch_size)
        peer.fit(X[rows], y[rows], sensitive_features=s[rows])

    yield work, "fairlearn on TensorFlow", fit_peer, 50


def _autoencoder() -> Iterator[Contender]:
    import keras

    from fairgan_keras.experiments.figure6 import training as fashion

    garments = load_garments()[0]
    colours = biased_colours(garments.labels, np.random.default_rng(0))
    data = garments.painted(colours), garments.labels, colours
    ours = replace(quick_settings(), precision="float32")
    for form, settings, steps in (
        (ours.shortcuts, ours, 10),
        ("shared draw", replace(ours, critic_steps=Settings.critic_steps), 5),
        ("fresh draws", replace(ours, critic_steps=Settings.critic_steps, shared_draw=False), 3),
    ):
        keras.utils.set_random_seed(0)
        train = _fit(fashion.build_model(settings), partial(fashion.batches, settings, *data))
        yield "Algorithm 2 on the auto-encoder", form, train, steps


def _celeba() -> Iterator[Contender]:
    import keras

    from fairgan_keras.networks import celeba_classifier, split_after
    from fairgan_keras.training import DemographicParityModel, Wasserstein, group_batches

    settings, random = settings_for("celeba"), np.random.default_rng(0)
    y, s = random.integers(2, size=(2, 500))
    for form, network, shared_draw, steps in (
        (
            f"frozen to {settings.frozen_to}",
            split_after(celeba_classifier(), settings.frozen_to)[1],
            False,
            100,
        ),
        ("shared draw", celeba_classifier(), True, 1),
        ("as printed", celeba_classifier(), False, 1),
    ):
        # Noise takes as long as faces do.
        X = random.random((500, *network.input_shape[1:]), np.float32)
        model = DemographicParityModel(network, Wasserstein())
        model.compile(keras.optimizers.Adam(1e-4), "binary_crossentropy")
        batches = partial(
            group_batches, X, y, s, batch_size=settings.batch_size, shared_draw=shared_draw
        )
        yield "Algorithm 1 on CelebA", form, _fit(model, batches), steps


if __name__ == "__main__":
    command_line.run_as_process(main)
