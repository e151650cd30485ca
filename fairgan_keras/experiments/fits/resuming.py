"""A fit that reports its progress and, if interrupted, carries on from a checkpoint."""

import time
from collections.abc import Callable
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
) -> None:
    """Train until the optimiser has made `steps` steps. `batches` is a partial `group_batches`."""
    if checkpoint.exists():
        model.load_weights(checkpoint)
    done = int(model.optimizer.iterations.numpy())
    if done < steps:
        model.fit(
            batches(steps=steps - done, first_step=done),
            callbacks=[_Checkpoints(checkpoint, lambda step: report((done + step) / steps))],
            verbose=0,
        )


class _Checkpoints(keras.callbacks.Callback):
    def __init__(self, path: Path, report: Callable[[int], None]) -> None:
        super().__init__()
        self.path, self.report, self.last_saved = path, report, time.monotonic()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if time.monotonic() - self.last_saved > _SECONDS_BETWEEN_CHECKPOINTS:
            with replacing(self.path) as draft:
                self.model.save_weights(draft)
            self.report(batch + 1)
            self.last_saved = time.monotonic()
