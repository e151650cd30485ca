"""A fit that reports its progress and, if interrupted, carries on from a checkpoint."""

import time
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras

from fairgan_keras.storage import replacing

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

    `batches(steps=…, first_step=…)` gives the data, as a partial `group_batches` does.
    """
    if checkpoint.exists():
        try:
            model.load_weights(checkpoint)
        except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
            raise OSError(f"{checkpoint} is damaged. Delete it to train from the start.") from error
    done = int(model.optimizer.iterations.numpy())
    if done < steps:
        saving = _Checkpoints(checkpoint, lambda step: report((done + step) / steps))
        data = batches(steps=steps - done, first_step=done)
        model.fit(data, callbacks=[*callbacks, saving], verbose=0)


class _Checkpoints(keras.callbacks.Callback):
    def __init__(self, path: Path, report: Callable[[int], None]) -> None:
        super().__init__()
        self.path, self.report = path, report
        self.next_report, self.next_save = 0.0, time.monotonic() + _SECONDS_BETWEEN_CHECKPOINTS

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        now = time.monotonic()
        if now > self.next_report:
            self.report(batch + 1)
            self.next_report = now + 2
        if now > self.next_save:
            self.on_train_end()
            # A large model is saved less often, so that saving stays a small share of the time.
            took = time.monotonic() - now
            self.next_save = now + max(_SECONDS_BETWEEN_CHECKPOINTS, 30 * took)

    def on_train_end(self, logs: Any = None) -> None:
        with replacing(self.path) as draft:
            # Not `save_weights`: on a full disk, HDF5 crashes the process.
            self.model.save(draft)
