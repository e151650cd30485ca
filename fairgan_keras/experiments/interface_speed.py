"""Time each way of using the product beside its strongest peer, and at scale."""

import statistics
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import joblib
import numpy as np
import pandas as pd

from fairgan_keras import FairClassifier, audit, command_line
from fairgan_keras.command_line import Option
from fairgan_keras.data import load_adult
from fairgan_keras.experiments.benchmark.methods import METHODS
from fairgan_keras.experiments.isolation import isolated, peak_megabytes, timed, timed_command
from fairgan_keras.experiments.options import FIGURES, Out
from fairgan_keras.experiments.peers.classifiers import Problem
from fairgan_keras.experiments.provenance import environment
from fairgan_keras.reports.result_tables import show, update_csv
from fairgan_keras.runtime import import_backend_quietly
from fairgan_keras.storage import check_writable

Row = dict[str, Any]
Part = Literal["library", "commands", "scale"]
_BOOTSTRAPS = 20


def interface_speed(
    parts: Annotated[Sequence[Part], Option("default: all")] = get_args(Part),
    out: Out = FIGURES,
) -> None:
    """Time each way of using the product, in the processor's seconds over all threads."""
    check_writable(out)
    work = {"library": _library, "commands": _commands, "scale": _scale}
    details = {"cores": joblib.cpu_count(), **environment(interface_speed)}
    for name in parts:
        columns = ["work", "seconds", "peer_seconds", "peak_megabytes", "peer_peak_megabytes"]
        rows = pd.DataFrame(work[name](), columns=columns)
        update_csv(out / "interface_speed.csv", rows.assign(**details), ["work"])
        show(rows.round(4).astype(str).fillna(""), name)


def main(arguments: Sequence[str] | None = None) -> int:
    return command_line.run(interface_speed, arguments)


def _library() -> Iterator[Row]:
    (mine, _), (theirs, _) = (isolated(_predictions, name) for name in ("ours", "oxonfair"))
    for work in mine:
        yield {"work": work, "seconds": mine[work], "peer_seconds": theirs[work]}
    yield isolated(_audits)[0]


def _predictions(method: str) -> dict[str, float]:
    adult = load_adult()
    predict = METHODS[method].fit(Problem(adult.X, adult.y, adult.s), 0.02)
    one, many = adult.X[:1], _adult_of(1_000_000)[0]
    return {
        "predict one row": timed(lambda: [predict(one) for _ in range(100)])[1] / 100,
        "predict 1,000,000 rows": timed(predict, many)[1],
    }


def _audits() -> Row:
    from fairlearn import metrics

    random = np.random.default_rng(0)
    s, scores = random.choice(["a", "b", "c"], 100_000), random.random(100_000)
    y, decisions = (random.random(100_000) < scores).astype(int), (scores > 0.5).astype(int)
    names = ("selection_rate", "true_positive_rate", "false_positive_rate")
    rates, shared = {x: getattr(metrics, x) for x in names}, {"sensitive_features": s, "y_true": y}
    bootstrap = {"n_boot": _BOOTSTRAPS, "ci_quantiles": [0.025, 0.975], "random_state": 0}
    return {
        "work": f"audit 100,000 rows with intervals (the peer: {_BOOTSTRAPS} bootstraps)",
        "seconds": timed(audit, decisions, scores=scores, **shared)[1],
        "peer_seconds": timed(
            metrics.MetricFrame, metrics=rates, y_pred=decisions, **shared, **bootstrap
        )[1],
    }


def _commands() -> Iterator[Row]:
    def row(work: str, *arguments: Any) -> Row:
        seconds, peak = timed_command("fairgan_keras", *arguments)
        return {"work": f"fairgan-keras {work}", "seconds": seconds, "peak_megabytes": peak}

    with tempfile.TemporaryDirectory() as folder:
        table, model, answers = (Path(folder, name) for name in ("adult.csv", "model", "out.csv"))
        yield row("--help", "--help")
        isolated(_write_adult, table, 1000)
        yield row("audit, 1,000 rows", "audit", table, "--sensitive=sex", "--prediction=income")
        isolated(_write_adult, table, 48_842)
        seconds, peak = timed_command("fairgan_keras.experiments.peers.fit_script", table, answers)
        fit = row(
            "fit on Adult", "fit", table, "--target=income", "--sensitive=sex", "--out", model
        )
        yield fit | {"peer_seconds": seconds, "peer_peak_megabytes": peak}
        for rows in (1, 1_000_000):
            isolated(_write_adult, table, rows)
            yield row(
                f"predict, {rows:,} rows", "predict", model, table, "--out", answers, "--overwrite"
            )


def _scale() -> Iterator[Row]:
    for rows, categories in ((500_000, 0), (5_000_000, 0), (500_000, 100_000)):
        seconds, peak = isolated(_large_fit, rows, categories)
        work = f"fit {rows:,} rows" + f", a column of {categories:,} categories" * bool(categories)
        yield {"work": work, "seconds": seconds, "peak_megabytes": peak}
    yield from isolated(_many_fits)[0]


def _large_fit(rows: int, categories: int) -> float:
    X, y, s = _adult_of(rows)
    if categories:
        X["place"] = "p" + pd.Series(
            np.random.default_rng(0).integers(categories, size=rows)
        ).astype(str)
    import_backend_quietly()
    return timed(FairClassifier().fit, X, y, sensitive_features=s)[1]


def _many_fits() -> list[Row]:
    warnings.simplefilter("ignore")
    X, y, s = _adult_of(3000)
    times, peaks = [], []
    for seed in range(100):
        times.append(timed(FairClassifier(random_state=seed).fit, X, y, sensitive_features=s)[1])
        peaks.append(peak_megabytes())
    return [
        {
            "work": f"each of fits {end - 19} to {end} in one process, on 3,000 rows",
            "seconds": statistics.mean(times[end - 20 : end]),
            "peak_megabytes": peaks[end - 1],
        }
        for end in (40, 100)
    ]


def _adult_of(rows: int) -> tuple[pd.DataFrame, Any, Any]:
    """Adult's rows in a random order, again and again."""
    adult = load_adult()
    drawn = np.resize(np.random.default_rng(0).permutation(len(adult.y)), rows)
    return adult.X.iloc[drawn].reset_index(drop=True), adult.y[drawn], adult.s[drawn]


def _write_adult(path: Path, rows: int) -> None:
    X, y, s = _adult_of(rows)
    X.assign(sex=s, income=y).to_csv(path, index=False)


if __name__ == "__main__":
    command_line.run_as_process(main)
