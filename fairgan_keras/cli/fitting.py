"""The work of `fit` and `frontier`: a fair model beside an unconstrained one."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from fairgan_keras import validation
from fairgan_keras.auditing.findings import as_json
from fairgan_keras.auditing.proxies import proxies
from fairgan_keras.auditing.text import interval
from fairgan_keras.cli import columns
from fairgan_keras.cli.options import Learning
from fairgan_keras.estimators import FairClassifier, FairnessWarning, FairRegressor
from fairgan_keras.reports.result_tables import printable, show
from fairgan_keras.storage import write_text
from fairgan_keras.tabular.files import TableFile, find_column

_MOST_NUMBERED_CLASSES = 10
_HELD_OUT = 0.2
_SHARES_OF_THE_GAP = (0.75, 0.5, 0.3, 0.15, 0.05)


@dataclass(frozen=True)
class Task:
    X: pd.DataFrame
    y: pd.Series
    groups: pd.DataFrame
    design: Any

    @classmethod
    def read(
        cls,
        file: TableFile,
        options: Learning,
        max_gap: float | None = None,
        min_ratio: float | None = None,
    ) -> "Task":
        fairness = options.fairness
        table = file.read()
        groups = columns.groups(file, table, fairness.sensitive, fairness.missing_as_group)
        target, *ignored = (find_column(table, name) for name in (options.target, *options.ignore))
        if target in groups:
            raise ValueError(f"Column {target!r} cannot be both the target and sensitive.")
        X = pd.DataFrame(
            {name: file.typed(table[name]) for name in table.columns.drop([target, *ignored])}
        )
        shared: dict[str, Any] = {
            "use_sensitive": options.use_sensitive,
            "random_state": options.seed,
            "validation_fraction": _HELD_OUT,
        }
        shared |= {} if max_gap is None else {"max_gap": max_gap}
        y = file.typed(table[target])
        quantity = y.dtype.kind in "iuf" and y.nunique() > _MOST_NUMBERED_CLASSES
        if options.task == "regression" or (quantity and options.task is None):
            if fairness.criterion != "demographic_parity" or min_ratio or fairness.favourable:
                raise ValueError(
                    f"Column {target!r} is a quantity, which has no outcomes to compare: leave out "
                    "--criterion, --min-ratio and --favourable, or give --task classification."
                )
            return cls(X, columns.quantities(file, table, target), groups, FairRegressor(**shared))
        y = columns.labels(table, target)
        if y.nunique() == 1:
            raise ValueError(
                f"Column {target!r} is {y.iloc[0]!r} in every row, so there is nothing to learn."
            )
        favourable = columns.label_named(fairness.favourable, y)
        if favourable is None and (min_ratio or fairness.criterion == "equal_opportunity"):
            raise ValueError(
                f"Say which outcome people want with --favourable: {sorted(y.unique())[:20]}."
            )
        own: dict[str, Any] = {
            "min_ratio": min_ratio,
            "threshold": options.threshold,
            "penalty": options.penalty,
        }
        design = FairClassifier(fairness.criterion, pos_label=favourable, **own, **shared)
        return cls(X, y, groups, design)

    def fitted(self, **changes: Any) -> Any:
        model = clone(self.design).set_params(**changes)
        with warnings.catch_warnings():
            # The report says the same in its own place.
            warnings.simplefilter("ignore", FairnessWarning)
            return model.fit(self.X, self.y, sensitive_features=self.groups)

    def unconstrained(self) -> Any:
        return self.fitted(
            **dict.fromkeys({"max_gap", "min_ratio"} & self.design.get_params().keys())
        )


def fit(task: Task, out: Path, report: Path | None) -> None:
    fair = task.fitted()
    notes = [*str(fair.evidence_).splitlines(), *_about_the_inputs(task, fair)]
    if fair.constant_:
        notes.insert(0, "The model gives everyone the same prediction, so it is fair but useless.")
    if fair.evidence_.rows:
        plain = task.unconstrained()
        price = pd.DataFrame([_summary("Fair", fair), _summary("Unconstrained", plain)])
        show(price.fillna(""), f"The price of fairness, on {fair.evidence_.rows:,} held-out rows")
        show(*_changes(task, fair, plain))
        unfair = plain.evidence_
        notes.append(
            f"Unconstrained, the score is {unfair.score:.3f} and the gap {unfair.gap.value:.3f}."
        )
    print("\n".join(map(printable, notes)))
    fair.save(out)
    print(f"Wrote {out}")
    if report:
        write_text(report, fair.evidence_.audit.to_html(tuple(notes)))
        print(f"Wrote {report}")


def frontier(task: Task, source: Path, out: Path) -> None:
    from fairgan_keras.reports import frontier as picture

    models = [task.unconstrained()]
    widest = models[0].evidence_.gap.value
    if not np.isfinite(widest):
        raise ValueError(f"{source} has too few rows to hold any out, so no gap can be measured.")
    for limit in dict.fromkeys(round(share * widest, 3) for share in _SHARES_OF_THE_GAP):
        models.append(task.fitted(max_gap=limit))
    measure = "accuracy" if isinstance(task.design, FairClassifier) else "r2"
    table = pd.DataFrame(
        {
            "max_gap": model.max_gap,
            measure: model.evidence_.score,
            **dict(zip(("gap", "gap_low", "gap_high"), model.evidence_.gap, strict=True)),
            "verdict": model.evidence_.verdict,
            "constant": model.constant_,
            "rows": model.evidence_.rows,
        }
        for model in models
    )
    names = ["none", *(str(model.max_gap) for model in models[1:])]
    shown = pd.DataFrame(map(_summary, names, models)).rename(columns={"Model": "max_gap"})
    show(shown.fillna(""), f"On {models[0].evidence_.rows:,} held-out rows")
    picture.plot(
        table,
        measure,
        getattr(task.design, "criterion", "demographic_parity"),
        out / "frontier.png",
    )
    write_text(out / "frontier.csv", table.to_csv(index=False, float_format="%.5g"))
    print(f"Wrote frontier.png and frontier.csv in {out}")


def _summary(name: str, model: Any) -> dict[str, str]:
    evidence = model.evidence_
    ratios = list(evidence.ratios.items())[:4]
    return {
        "Model": name,
        "Accuracy" if evidence.criterion else "R²": f"{evidence.score:.3f}",
        "Gap [95% interval]": interval(as_json(evidence.gap)),
        **{f"Ratio for “{outcome}”": f"{ratio.value:.2f}" for outcome, ratio in ratios},
        "Target": "constant model" if model.constant_ else evidence.verdict,
    }


def _changes(task: Task, fair: Any, plain: Any) -> tuple[pd.DataFrame, str]:
    """What the constraint changed for each group."""
    rows = fair.held_out_rows_
    now, before = (model.predict(task.X.iloc[rows]) for model in (fair, plain))
    names = task.groups.iloc[rows].apply(lambda column: column.astype(str))
    group = (
        names.iloc[:, 0].str.cat(names.iloc[:, 1:], sep=", ")
        if names.shape[1] > 1
        else names.iloc[:, 0]
    )
    by_group = group.rename("Group").to_numpy()
    if isinstance(fair, FairRegressor):
        title, form = "Mean predictions", "{:.4g}"
        table = pd.DataFrame({"Unconstrained": before, "Fair": now}).groupby(by_group).mean()
    else:
        outcomes = fair.classes_[:6] if fair.scored_class_ is None else [fair.scored_class_]
        changes = {"Rows": np.ones(len(rows), int)}
        for outcome in outcomes:
            changes[f"Gained “{outcome}”"] = (now == outcome) & (before != outcome)
            changes[f"Lost “{outcome}”"] = (now != outcome) & (before == outcome)
        title, form = "Decisions that the constraint changed", "{:,}"
        table = pd.DataFrame(changes).groupby(by_group).sum()
    return table.map(form.format).rename_axis("Group").reset_index(), title


def _about_the_inputs(task: Task, model: Any) -> list[str]:
    said = [f"Column “{name}” is not used: {reason}." for name, reason in model.ignored_.items()]
    used = task.X.drop(columns=list(model.ignored_))
    found = proxies(used, validation.check_groups(task.groups, len(used)))
    if found:
        listed = ", ".join(f"“{name}” ({share:.0%})" for name, share in list(found.items())[:5])
        said.append(f"These inputs stand in for the group, each telling this much of it: {listed}.")
    return said
