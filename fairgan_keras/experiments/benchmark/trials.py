"""One method on one task: fitted in a process of its own, and judged on rows that it never saw."""

import importlib
import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from fairgan_keras.experiments.benchmark.methods import METHODS
from fairgan_keras.experiments.benchmark.tasks import OPPORTUNITY, PARITY, Task
from fairgan_keras.experiments.isolation import isolated, timed
from fairgan_keras.experiments.jobs import ORIGIN, Job, Result
from fairgan_keras.experiments.peers.classifiers import Predict, Problem
from fairgan_keras.experiments.provenance import environment
from fairgan_keras.runtime import start_backend

KEY = ["dataset", "criterion", "method"]
# A smaller group's rate on the test rows is too noisy to rank methods by.
LARGE_GROUP = 1000


@dataclass(frozen=True)
class Trial(Job):
    task: Task
    method: str
    repeats: int
    data_hash: str

    @cached_property
    def record(self) -> Result:
        """Keyed by this method's own code, so that a change to ours repeats no peer's fits."""
        method = METHODS[self.method]
        library = method.libraries[0].partition(".")[0]
        return {
            **{name: each for name, each in vars(self.task).items() if name != "load"},
            "method": self.method,
            "repeats": self.repeats,
            "settings": method.settings(self.task),
            "data_hash": self.data_hash,
            "library": f"{library} {version(library)}",
            **environment(method.fit, _fits),
        }

    @property
    def seconds(self) -> float:
        search = self.method == "oxonfair" and self.task.groups > 3
        each = 20 if search or self.method == "exponentiated_gradient" else 2
        return 5 + each * self.repeats * len(self.record["settings"])

    def perform(self) -> Result:
        method = METHODS[self.method]
        how = method.fit, method.libraries, method.needs_group, self.record["settings"]
        fits, peak = isolated(_fits, self.task, self.repeats, *how)
        return {"fits": fits, "peak_megabytes": peak}

    def summary(self) -> pd.DataFrame:
        """A row for each setting, with means over the repeats."""
        result = self.result()
        fits = pd.DataFrame(result["fits"]).astype({"setting": float, "limit": float})
        meets = np.greater_equal if self.task.limits_ratio else np.less_equal
        fits["met"] = meets(fits["ratio" if self.task.limits_ratio else "gap"], fits["limit"])
        means = ["gap_large_groups", "gap_se", "ratio", "selection_rate", "precision", "recall"]
        table = fits.groupby(["setting", "limit"], sort=False, dropna=False, as_index=False).agg(
            repeats=("acc", "size"),
            acc=("acc", "mean"),
            acc_std=("acc", "std"),
            gap=("gap", "mean"),
            gap_std=("gap", "std"),
            fits_within_limit=("met", "sum"),
            **{name: (name, "mean") for name in means},
            seconds=("seconds", "mean"),
        )
        table["fits_within_limit"] = table["fits_within_limit"].where(table["limit"].notna())
        about = ["peak_megabytes", *ORIGIN, "library", "versions", "data_hash", "code_hash"]
        table = table.assign(cores=1, **{name: result[name] for name in (*KEY, *about)})
        return table[[*KEY, *table.columns.drop(KEY)]]


def judged(decisions: Any, test: Problem, train: Problem) -> dict[str, float]:
    """The figures of one fit. They are counted here, by no library that takes part."""
    chosen, good = np.asarray(decisions).astype(bool), test.y.astype(bool)
    strata = {PARITY: [[0, 1]], OPPORTUNITY: [[1]]}.get(test.criterion, [[0], [1]])
    sizes, gaps = pd.Series(test.s).value_counts(), []
    for labels in strata:
        rows = np.isin(test.y, labels)
        rates = pd.Series(chosen[rows]).groupby(test.s[rows]).mean()
        large = rates[sizes[rates.index] >= LARGE_GROUP]
        seen = pd.Series(train.s[np.isin(train.y, labels)]).value_counts()
        # Of the gap between the two noisiest groups, in a sample like the training rows.
        error = np.sqrt((rates * (1 - rates) / seen).nlargest(2).sum())
        gaps.append((np.ptp(rates), np.ptp(large) if len(large) > 1 else np.ptp(rates), error))
    selected = pd.Series(chosen).groupby(test.s).mean()
    return {
        "acc": 100 * float(np.mean(chosen == good)),
        **dict(zip(("gap", "gap_large_groups", "gap_se"), np.max(gaps, 0).tolist(), strict=True)),
        "ratio": float(selected.min() / selected.max()) if chosen.any() else 1.0,
        "selection_rate": float(chosen.mean()),
        "precision": float(good[chosen].mean()) if chosen.any() else np.nan,
        "recall": float(chosen[good].mean()),
    }


def _fits(
    task: Task,
    repeats: int,
    fit: Callable[..., Predict],
    libraries: Sequence[str],
    needs_group: bool,
    settings: Sequence[Any],
) -> list[Result]:
    """Fitting is timed from raw columns, with any tracing, but without the library's import."""
    logging.disable(logging.WARNING)
    if "keras" in libraries:
        start_backend(threads=1)
    for library in libraries:
        importlib.import_module(library)
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    fits = []
    for train, test in task.drawn(repeats):
        if "keras" in libraries:
            from fairgan_keras.training import reuse

            # So that each split's first fit, whose time the tables show, pays for its tracing.
            reuse.forget()
        for setting, limit in settings:
            predict, seconds = timed(fit, train, setting)
            decisions = predict(test.X, test.s) if needs_group else predict(test.X)
            figures = judged(decisions, test, train)
            fits.append({"setting": setting, "limit": limit, **figures, "seconds": seconds})
    return fits
