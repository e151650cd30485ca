"""`python -m fairgan_keras.experiments.benchmark`: what `reproduce/benchmark.sh` runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, get_args

import pandas as pd

from fairgan_keras import command_line
from fairgan_keras.command_line import Option
from fairgan_keras.experiments.benchmark import report
from fairgan_keras.experiments.benchmark.methods import METHODS
from fairgan_keras.experiments.benchmark.tasks import TASKS, Part
from fairgan_keras.experiments.benchmark.trials import KEY, Trial
from fairgan_keras.experiments.options import FIGURES, Out, available, count
from fairgan_keras.experiments.provenance import data_hash
from fairgan_keras.reports.progress import watching
from fairgan_keras.reports.result_tables import update_csv
from fairgan_keras.runtime import start_backend
from fairgan_keras.storage import check_writable

_LOADERS = {task.dataset: task.load for task in TASKS}


def benchmark(
    parts: Annotated[Sequence[Part], Option("default: all")] = get_args(Part),
    datasets: Annotated[
        Sequence[str], Option(f"any of {', '.join(_LOADERS)}", "NAME", choices=list(_LOADERS))
    ] = tuple(_LOADERS),
    methods: Annotated[Sequence[str], Option("default: all", choices=list(METHODS))] = tuple(
        METHODS
    ),
    repeats: Annotated[int | None, count("default: 1 to 5, by the cost")] = None,
    out: Out = FIGURES,
) -> None:
    """FairClassifier beside other libraries: the same rows, on one thread, one at a time."""
    check_writable(out)
    wanted = [
        (task, method)
        for task in TASKS
        for method in methods
        if task.part in parts and task.dataset in datasets and METHODS[method].repeats(task)
    ]
    if not wanted:
        raise ValueError("None of these methods takes part in these tasks.")
    hashes = {}

    def load(dataset: str) -> None:
        data = _LOADERS[dataset]()
        hashes[dataset] = data_hash(data.X, data.y, data.s)

    with available([task.dataset for task, _ in wanted], load) as found:
        trials = [
            Trial(task, method, repeats or METHODS[method].repeats(task), hashes[task.dataset])
            for task, method in wanted
            if task.dataset in found
        ]
        report.write(_run(trials, out / "benchmark.csv"), out)


def _run(trials: list[Trial], path: Path) -> pd.DataFrame:
    start_backend(threads=1)
    seconds = sum(trial.seconds for trial in trials)

    def done() -> float:
        return sum(trial.seconds * trial.fraction_done() for trial in trials) / seconds

    with watching(f"The benchmark ({len(trials)} trials)", done, seconds):
        for trial in trials:
            table = update_csv(path, trial.summary(), KEY)
    return table


def main(arguments: Sequence[str] | None = None) -> int:
    return command_line.run(benchmark, arguments)


if __name__ == "__main__":
    command_line.run_as_process(main)
