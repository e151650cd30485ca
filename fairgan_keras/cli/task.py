"""What `fit` and `frontier` are asked to learn: the table's columns, and the estimator for them."""

import math
import warnings
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from sklearn.base import clone

from fairgan_keras.cli import columns
from fairgan_keras.cli.options import Learning
from fairgan_keras.estimators import FairClassifier, FairnessWarning, FairRegressor
from fairgan_keras.tabular.files import TableFile, find_column
from fairgan_keras.validation import find_label

_MOST_NUMBERED_CLASSES = 10


@dataclass(frozen=True)
class Task:
    """`about_rows` holds the clusters and survey weights, and `aside` why a column is not in X."""

    file: TableFile
    X: pd.DataFrame
    y: pd.Series
    groups: pd.DataFrame
    about_rows: dict[str, pd.Series]
    aside: dict[str, str]
    design: Any

    @classmethod
    def read(
        cls,
        file: TableFile,
        options: Learning,
        max_gap: float | None = None,
        min_ratio: float | None = None,
    ) -> Self:
        fairness, table = options.fairness, file.read()
        groups = columns.groups(file, table, fairness.sensitive, fairness.missing)
        roles = _roles(table, options, groups)
        about_rows = {}
        if "--cluster" in roles:
            about_rows["clusters"] = table[roles["--cluster"]]
        if "--survey-weight" in roles:
            about_rows["survey_weight"] = columns.quantities(file, table, roles["--survey-weight"])
        aside = {find_column(table, name): "--ignore" for name in options.ignore}
        aside |= {name: role for role, name in roles.items()}
        aside.pop(roles.get("--base-score", ""), None)
        categorical = [find_column(table, name) for name in options.categorical]
        y, design = _target_and_estimator(file, table, roles, options, min_ratio)
        design.set_params(
            categorical=[name for name in categorical if name not in aside] or None,
            intersect=not fairness.each_attribute,
            missing_group=fairness.missing,
            use_sensitive=options.use_sensitive,
            random_state=options.seed,
        )
        if max_gap is not None:
            design.set_params(max_gap=None if math.isinf(max_gap) else max_gap)
        return cls(file, table.drop(columns=list(aside)), y, groups, about_rows, aside, design)

    @property
    def repairs(self) -> bool:
        return getattr(self.design, "base_score", None) is not None

    def fitted(self, **changes: Any) -> Any:
        model = clone(self.design).set_params(**changes)
        with warnings.catch_warnings():
            # The report says the same in its own place.
            warnings.simplefilter("ignore", FairnessWarning)
            return model.fit(self.X, self.y, sensitive_features=self.groups, **self.about_rows)

    def unconstrained(self) -> Any:
        limits = {"max_gap", "min_ratio"} & self.design.get_params().keys()
        return self.fitted(**dict.fromkeys(limits))


def _roles(table: pd.DataFrame, options: Learning, groups: pd.DataFrame) -> dict[str, str]:
    """The column that each of these options names. None may serve twice."""
    named = {
        "--target": options.target,
        "--base-score": options.base_score,
        "--survey-weight": options.fairness.survey_weight,
        "--cluster": options.fairness.cluster,
    }
    roles = {role: find_column(table, name) for role, name in named.items() if name is not None}
    taken = dict.fromkeys(groups, "--sensitive")
    for role, name in roles.items():
        if name in taken:
            raise ValueError(f"Column {name!r} cannot be both {taken[name]} and {role}.")
        taken[name] = role
    return roles


def _target_and_estimator(
    file: TableFile,
    table: pd.DataFrame,
    roles: dict[str, str],
    options: Learning,
    min_ratio: float | None,
) -> tuple[pd.Series, Any]:
    fairness, target = options.fairness, roles["--target"]
    for_classes = {
        "--criterion": None if fairness.criterion == "demographic_parity" else fairness.criterion,
        "--favourable": fairness.favourable,
        "--min-ratio": min_ratio,
        "--threshold": options.threshold,
        "--selection-rate": options.selection_rate,
        "--base-score": options.base_score,
    }
    given = [name for name, value in for_classes.items() if value is not None]
    y = file.typed(table[target])
    quantity = y.dtype.kind in "iuf" and y.nunique() > _MOST_NUMBERED_CLASSES
    if options.task == "regression" or (quantity and options.task is None):
        if given:
            raise ValueError(
                f"Column {target!r} is a quantity, which has no outcomes to compare: leave out "
                f"{' and '.join(given)}, or give --task classification."
            )
        return columns.quantities(file, table, target), FairRegressor()

    if {"--threshold", "--selection-rate"} <= set(given):
        raise ValueError("--selection-rate sets the cut-off, so leave out --threshold.")
    y = columns.labels(table, target)
    outcomes = sorted(y.unique())
    if len(outcomes) == 1:
        raise ValueError(
            f"Column {target!r} is {outcomes[0]!r} in every row, so there is nothing to learn."
        )
    favourable = columns.label_named(fairness.favourable, y)
    scored = options.selection_rate is not None or options.base_score is not None
    if favourable is None and scored:
        favourable = _yes(outcomes)
    if favourable is None and (scored or min_ratio or fairness.criterion == "equal_opportunity"):
        raise ValueError(f"Say which outcome people want with --favourable: {outcomes[:20]}.")
    return y, FairClassifier(
        fairness.criterion,
        min_ratio=min_ratio,
        pos_label=favourable,
        threshold=0.5 if options.threshold is None else options.threshold,
        selection_rate=options.selection_rate,
        base_score=roles.get("--base-score"),
        penalty=options.penalty,
    )


def _yes(outcomes: list[str]) -> str | None:
    """Of 0 and 1, or false and true, the one that scores and shares are about."""
    no, yes = find_label(outcomes, 0), find_label(outcomes, 1)
    return None if len(outcomes) > 2 or no is None or yes is None else outcomes[yes]
