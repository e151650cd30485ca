"""What `fit` says of a model, in the terminal and on its page."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairgan_keras import validation
from fairgan_keras.auditing import Section
from fairgan_keras.auditing.figures import as_json
from fairgan_keras.auditing.proxies import proxies
from fairgan_keras.auditing.text import interval
from fairgan_keras.cli.task import Task
from fairgan_keras.estimators import FairRegressor
from fairgan_keras.estimators.evidence import Evidence
from fairgan_keras.reports.result_tables import printable, show

_PROXY_ROWS = 50_000


def sections(task: Task, fair: Any) -> list[Section]:
    """This fits the unconstrained model, unless the user has one of their own to compare with."""
    found = list(_price(task, fair)) if fair.evidence_.rows else []
    return [*found, *_proxies(task, fair), _readings(task, fair)]


def print_report(fair: Any, parts: list[Section]) -> None:
    """The verdict comes last, where a terminal leaves it in view."""
    *results, readings = parts
    print(readings.title)
    for way, names in np.asarray(readings.table):
        line = printable(f"  {way}: {names}")
        print(textwrap.fill(line, 100, subsequent_indent="    ", break_on_hyphens=False))
    print(readings.text, end="\n\n")
    for part in results:
        if part.table is not None:
            show(part.table, part.title)
        if part.text:
            print(printable(part.text), end="\n\n")
    print("\n".join(map(printable, str(fair.evidence_).splitlines())))


def page(task: Task, fair: Any, parts: list[Section], model_file: Path) -> str:
    evidence = fair.evidence_
    about = {"Table": task.file.path.name, "Model": model_file.name, "Predicts": str(task.y.name)}
    about["Measured on"] = rows_behind(evidence)
    if getattr(fair, "scored_class_", None) is not None:
        about["Cut-off"] = f"a chance of {fair.threshold_:.3g} of “{fair.scored_class_}”"
    audit = evidence.audit.described(about=about, column=str(task.y.name))
    verdict = Section("The limit", " ".join(str(evidence).splitlines()))
    return audit.to_html(sections=[verdict, *parts])


def rows_behind(evidence: Evidence) -> str:
    if evidence.source == "held-out":
        return f"{evidence.rows:,} held-out rows"
    return f"{evidence.rows:,} rows, each judged by a part of the model that never saw it"


def summary(evidence: Evidence) -> dict[str, str]:
    """A model's figures, for a table of models."""
    shares = {
        "Selected": evidence.selection_rate,
        "Precision": evidence.precision,
        "Recall": evidence.recall,
    }
    ratios = list(evidence.ratios.items())[:4]
    return {
        "Accuracy" if evidence.criterion else "R²": f"{evidence.score:.3f}",
        **({} if evidence.auc is None else {"AUC": f"{evidence.auc:.3f}"}),
        **{name: f"{share:.1%}" for name, share in shares.items() if share is not None},
        "Gap [95% interval]": interval(as_json(evidence.gap)),
        **{f"Ratio for “{outcome}”": f"{ratio.value:.2f}" for outcome, ratio in ratios},
        "Verdict": evidence.verdict or "",
    }


def _price(task: Task, fair: Any) -> Iterator[Section]:
    evidence = fair.evidence_
    if task.repairs:
        name, other = "Your model", evidence.base
        changes = _repaired(evidence.changes, fair.scored_class_)
    else:
        plain = task.unconstrained()
        name, other, changes = "Unconstrained", plain.evidence_, _changes(task, fair, plain)
    table = pd.DataFrame({"Fair": summary(evidence), name: summary(other)}).fillna("")
    yield Section("The price of fairness", table=table.reset_index(names="Measure"))
    yield changes._replace(title=f"{changes.title}, by {' and '.join(task.groups)}")


def _repaired(changes: pd.DataFrame, outcome: Any) -> Section:
    names = {"rows": "Rows", "gained": f"Gained “{outcome}”", "lost": f"Lost “{outcome}”"}
    counts = changes.set_index("group")[list(names)].rename(columns=names)
    return _by_group("Decisions that differ from your model's", counts, counts["Rows"], "{:,}")


def _changes(task: Task, fair: Any, plain: Any) -> Section:
    """What the constraint changed for each group."""
    now, before = (model.evidence_predictions_["prediction"] for model in (fair, plain))
    columns = [task.groups] if task.design.intersect else [task.groups[[x]] for x in task.groups]
    if isinstance(fair, FairRegressor):
        title, form, total = "Mean predictions", "{:.4g}", "mean"
        rows = pd.DataFrame({"Unconstrained": before, "Fair": now})
    else:
        title, form, total = "Decisions that the constraint changed", "{:,}", "sum"
        rows = pd.DataFrame({"Rows": 1}, now.index)
        for outcome in fair.classes_[:6] if fair.scored_class_ is None else [fair.scored_class_]:
            rows[f"Gained “{outcome}”"] = (now == outcome) & (before != outcome)
            rows[f"Lost “{outcome}”"] = (now != outcome) & (before == outcome)
    tables, sizes = [], []
    for each in columns:
        groups = validation.check_sensitive(each, len(each), "exclude")
        prefix = f"{each.columns[0]}: " if len(columns) > 1 else ""
        names = [prefix + validation.group_name(name) for name in (*groups.names, "(unknown)")]
        by_group = rows.groupby(np.array(names)[groups.codes[now.index]])
        tables.append(by_group.agg(total))
        sizes.append(by_group.size())
    return _by_group(title, pd.concat(tables), pd.concat(sizes), form)


def _by_group(title: str, table: pd.DataFrame, sizes: pd.Series, form: str) -> Section:
    """Without the groups so small that a line would show one person's result."""
    shown = (sizes >= validation.FEWEST_PEOPLE).to_numpy()
    withheld = "" if shown.all() else f"Groups under {validation.FEWEST_PEOPLE} rows are not shown."
    return Section(
        title, withheld, table[shown].map(form.format).rename_axis("Group").reset_index()
    )


def _proxies(task: Task, model: Any) -> Iterator[Section]:
    groups = validation.check_sensitive(task.groups, len(task.groups), "exclude")
    rows = np.random.default_rng(0).permutation(np.flatnonzero(groups.known))[:_PROXY_ROWS]
    used = task.X.iloc[rows].drop(columns=list(model.ignored_))
    typed = pd.DataFrame({name: task.file.typed(column) for name, column in used.items()})
    if found := proxies(typed, validation.Categories(groups.codes[rows], groups.names)):
        listed = ", ".join(f"“{name}” ({share:.0%})" for name, share in list(found.items())[:5])
        yield Section(
            "Proxies",
            f"These inputs are proxies for the group, each telling this much of it: {listed}. "
            "They stay in the model.",
        )


def _readings(task: Task, model: Any) -> Section:
    """One line for each way of reading a column."""
    left_out = {name: reason for name, reason in task.aside.items() if name != task.y.name}
    unused = {name: f"not used: {why}" for name, why in (model.ignored_ | left_out).items()}
    by_way = defaultdict(list)
    for name, way in (model.columns_ | unused).items():
        if count := re.match(r"category, ([\d,]+) value", way):
            name, way = f"{name} ({count[1]})", "category (how many)"
        by_way[way].append(str(name))
    lines = [(way, ", ".join(names)) for way, names in by_way.items()]
    advice = "A number that is really a code is better read as a category, with --categorical."
    return Section(
        "How the columns were read", advice, pd.DataFrame(lines, columns=["Read as", "Columns"])
    )
