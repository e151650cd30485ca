"""FairClassifier beside fairlearn and AIF360: the same splits, on the same cores, one at a time."""

import importlib
import logging
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

import joblib
import pandas as pd

from fairgan_keras import FairClassifier, audit
from fairgan_keras.data import load_adult, load_bank
from fairgan_keras.data.other_tables import load_communities, load_german, load_student
from fairgan_keras.experiments import command
from fairgan_keras.experiments.fits.splits import split_rows
from fairgan_keras.experiments.isolation import isolated, timed
from fairgan_keras.experiments.peers import tables as peers
from fairgan_keras.experiments.provenance import environment
from fairgan_keras.experiments.runs import ODDS, PARITY
from fairgan_keras.reports import benchmark
from fairgan_keras.reports.result_tables import show, update_csv
from fairgan_keras.runtime import import_backend_quietly

SETS = {
    "adult": load_adult,
    "bank": load_bank,
    "german": load_german,
    "communities": load_communities,
    "student": load_student,
}


def ours(X: Any, y: Any, s: Any, criterion: str, max_gap: float | None) -> peers.Predict:
    return FairClassifier(criterion, max_gap).fit(X, y, sensitive_features=s).predict


class Contender(NamedTuple):
    """The first of `settings` is the library's default. `None` is no constraint."""

    fit: Callable[..., peers.Predict]
    settings: tuple[float | None, ...]
    library: str


CONTENDERS = {
    "ours": Contender(ours, (0.02, 0.04, 0.1, None), "keras"),
    "exponentiated_gradient": Contender(
        peers.exponentiated_gradient, (0.01, 0.04, None), "lightgbm"
    ),
    "fairlearn_adversary": Contender(peers.fairlearn_adversary, (1.0, 0.3, 3.0), "torch"),
    "aif360_adversary": Contender(peers.aif360_adversary, (0.1, 1.0), "tensorflow"),
}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command.parser(__doc__)
    for name, choices in (("--datasets", list(SETS)), ("--methods", list(CONTENDERS))):
        parser.add_argument(name, nargs="+", choices=choices, default=choices, help="default: all")
    parser.add_argument("--repeats", type=command.positive_number, default=3, help="default: 3")
    options = parser.parse_args(arguments)
    key, out = ["dataset", "criterion", "method"], options.out
    details = {"cores": joblib.cpu_count(), **environment(), "fairlearn": version("fairlearn")}
    with command.writing_to(out), command.available(options.datasets, lambda x: SETS[x]()) as sets:
        for dataset in sets:
            for method in options.methods:
                print(f"{dataset}: {method}", file=sys.stderr)
                fits, peak = isolated(_fits, dataset, method, options.repeats)
                rows = _summary(fits).assign(peak_megabytes=round(peak), **details)
                table = update_csv(out / "benchmark.csv", rows, key)
        benchmark.plot(table, out / "benchmark.png")
        show(benchmark.as_text(table), "Each library at its default setting")
        print(f"Wrote benchmark.csv and benchmark.png in {out}")


def _fits(dataset: str, method: str, repeats: int) -> pd.DataFrame:
    """Fitting is timed from raw columns, with any tracing, but without the library's import."""
    contender, data, lines = CONTENDERS[method], SETS[dataset](), []
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    if contender.library in ("keras", "tensorflow"):
        import_backend_quietly()
    importlib.import_module(contender.library)
    for criterion in (PARITY, ODDS) if dataset == "adult" else (PARITY,):
        for setting in contender.settings:
            for repeat in range(repeats):
                train, test = split_rows(len(data.y), repeat)
                given = data.X.iloc[train], data.y[train], data.s[train]
                predict, seconds = timed(contender.fit, *given, criterion, setting)
                decisions = predict(data.X.iloc[test])
                found = audit(decisions, sensitive_features=data.s[test], y_true=data.y[test])
                figures = 100 * found["accuracy"].value, found.gap(criterion).value, seconds
                lines.append((dataset, criterion, method, setting, *figures))
    columns = ["dataset", "criterion", "method", "setting", "acc", "gap", "seconds"]
    return pd.DataFrame(lines, columns=columns)


def _summary(fits: pd.DataFrame) -> pd.DataFrame:
    return fits.groupby(list(fits.columns[:4]), sort=False, dropna=False, as_index=False).agg(
        repeats=("acc", "size"),
        acc=("acc", "mean"),
        acc_std=("acc", "std"),
        gap=("gap", "mean"),
        gap_std=("gap", "std"),
        seconds=("seconds", "mean"),
    )


if __name__ == "__main__":
    main()
