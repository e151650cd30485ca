"""A fit that reports its progress and, if interrupted, carries on from a checkpoint."""

import time
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras

from fairgan_keras.storage import replacing
from fairgan_keras.training import backend

_SECONDS_BETWEEN_CHECKPOINTS = 30


def fit_resumably(
    model: keras.Model,
    batches: Callable[..., Any],
    steps: int,
    checkpoint: Path,
    report: Callable[[float], None],
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> None:
    """Train until the optimiser has made `steps` steps, and leave a checkpoint of the last.

    `batches(steps=…, first_step=…)` gives the data, as a partial `group_batches` does. Of several
    processes, the first alone saves, and calls `callbacks`.
    """
    if checkpoint.exists():
        try:
            model.load_weights(checkpoint)
        except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
            raise OSError(f"{checkpoint} is damaged. Delete it to train from the start.") from error
    done = int(model.optimizer.iterations.numpy())
    if done < steps:
        data = batches(steps=steps - done, first_step=done)
        writing = [*callbacks, _Checkpoints(checkpoint)] if backend.share_of_batch()[0] == 0 else []
        model.fit(data, callbacks=[*writing, Progress(report, done)], verbose=0)


class Progress(keras.callbacks.Callback):
    """Tells `report` what fraction of a one-epoch fit is done, every two seconds at most."""

    def __init__(self, report: Callable[[float], None], earlier_steps: int = 0) -> None:
        super().__init__()
        self.report, self.earlier_steps, self.next_report = report, earlier_steps, 0.0

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if (now := time.monotonic()) > self.next_report:
            steps = self.earlier_steps + self.params["steps"]
            self.report(min((self.earlier_steps + batch + 1) / steps, 1))
            self.next_report = now + 2


class _Checkpoints(keras.callbacks.Callback):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path, self.next_save = path, time.monotonic() + _SECONDS_BETWEEN_CHECKPOINTS

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if (now := time.monotonic()) > self.next_save:
            self.on_train_end()
            # A large model is saved less often, so that saving stays a small share of the time.
            took = time.monotonic() - now
            self.next_save = now + max(_SECONDS_BETWEEN_CHECKPOINTS, 30 * took)

    def on_train_end(self, logs: Any = None) -> None:
        model = self.model
        # Keras makes variables while it saves, which it would otherwise send to every process.
        with backend.on_this_process(), replacing(self.path) as draft:
            # Not `save_weights`: on a full disk, HDF5 crashes the process.
            model.save(draft)
