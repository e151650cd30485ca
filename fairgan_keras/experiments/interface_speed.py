"""Time each way of using the product beside its strongest peer, and at scale."""

import statistics
import tempfile
import timeit
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from fairgan_keras import FairClassifier, audit
from fairgan_keras.data import load_adult
from fairgan_keras.experiments import command
from fairgan_keras.experiments.benchmark import CONTENDERS
from fairgan_keras.experiments.fits.splits import split_rows
from fairgan_keras.experiments.isolation import isolated, peak_megabytes, timed, timed_command
from fairgan_keras.experiments.provenance import environment
from fairgan_keras.experiments.runs import PARITY
from fairgan_keras.reports.result_tables import show, update_csv
from fairgan_keras.runtime import import_backend_quietly

Row = dict[str, Any]
_BOOTSTRAPS = 100


def main(arguments: Sequence[str] | None = None) -> None:
    parts = {"library": _library, "commands": _commands, "scale": _scale}
    parser = command.parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    options = parser.parse_args(arguments)
    details = {"cores": joblib.cpu_count(), **environment()}
    with command.writing_to(options.out):
        for name in options.parts:
            columns = ["work", "seconds", "peer_seconds", "peak_megabytes", "peer_peak_megabytes"]
            rows = pd.DataFrame(parts[name](), columns=columns)
            update_csv(options.out / "interface_speed.csv", rows.assign(**details), ["work"])
            show(rows.round(4).astype(str).fillna(""), name)


def _library() -> Iterator[Row]:
    (mine, _), (theirs, _) = (
        isolated(_fit_and_predict, x) for x in ("ours", "exponentiated_gradient")
    )
    for work in mine:
        yield {"work": work, "seconds": mine[work], "peer_seconds": theirs[work]}
    yield isolated(_audits)[0]


def _fit_and_predict(method: str) -> dict[str, float]:
    adult, contender = load_adult(), CONTENDERS[method]
    import_backend_quietly() if method == "ours" else __import__("fairlearn.reductions")
    __import__(contender.library)
    times = []
    for repeat in range(3):
        rows = split_rows(len(adult.y), repeat)[0]
        given = adult.X.iloc[rows], adult.y[rows], adult.s[rows]
        predict, seconds = timed(contender.fit, *given, PARITY, contender.settings[0])
        times.append(seconds)
    one, many = adult.X[:1], _adult_of(1_000_000)[0]
    return {
        "fit on Adult": statistics.mean(times),
        "predict one row": statistics.median(
            timeit.repeat(lambda: predict(one), number=1, repeat=50)
        ),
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
        return {"work": f"fairgan-keras {work}", "seconds": seconds, "peak_megabytes": round(peak)}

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
        yield fit | {"peer_seconds": seconds, "peer_peak_megabytes": round(peak)}
        for rows in (1, 1_000_000, 2_000_000):
            isolated(_write_adult, table, rows)
            yield row(
                f"predict, {rows:,} rows", "predict", model, table, "--out", answers, "--overwrite"
            )


def _scale() -> Iterator[Row]:
    for rows, categories in ((500_000, 0), (5_000_000, 0), (500_000, 100_000)):
        seconds, peak = isolated(_large_fit, rows, categories)
        work = f"fit {rows:,} rows" + f", a column of {categories:,} categories" * bool(categories)
        yield {"work": work, "seconds": seconds, "peak_megabytes": round(peak)}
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
    for seed in range(200):
        times.append(timed(FairClassifier(random_state=seed).fit, X, y, sensitive_features=s)[1])
        peaks.append(round(peak_megabytes()))
    return [
        {
            "work": f"each of fits {end - 19} to {end} in one process, on 3,000 rows",
            "seconds": statistics.mean(times[end - 20 : end]),
            "peak_megabytes": peaks[end - 1],
        }
        for end in (40, 200)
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
    main()
