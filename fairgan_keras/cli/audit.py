"""`fairgan-keras audit`: any model's predictions, judged."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from fairgan_keras.cli import outputs
from fairgan_keras.cli.options import Fairness, Overwrite
from fairgan_keras.cli.reading import Source
from fairgan_keras.command_line import Option, number, say
from fairgan_keras.runtime import without_collecting

if TYPE_CHECKING:
    from fairgan_keras.auditing import Audit
    from fairgan_keras.tabular.files import TableFile

GAP_EXCEEDED = 3


def audit(
    source: Source,
    fairness: Fairness,
    prediction: Annotated[str | None, Option("the model's decisions", "COL")] = None,
    score: Annotated[str | None, Option("its scores, or a regressor's predictions", "COL")] = None,
    target: Annotated[str | None, Option("the true labels", "COL")] = None,
    max_gap: Annotated[
        float | None, Option("exit with status 3 past this gap", "G", type=number(0, 10))
    ] = None,
    strict: Annotated[bool, Option("also fail if the interval passes it")] = False,
    json: Annotated[bool, Option("print JSON in place of tables")] = False,
    report: Annotated[Path | None, Option("write a page with pictures", "HTML")] = None,
    overwrite: Overwrite = False,
) -> int:
    """Judge any model's predictions."""
    if not (prediction or score):
        raise ValueError("Name the column to audit, with --prediction or --score.")
    with outputs.reserved([report], [source.table], overwrite), source.opened() as file:
        found = _measured(file, fairness, prediction, score, target)
        failure = _failure(found, fairness.criterion if prediction else None, max_gap, strict)
        if report:
            found.save_html(report)
        print(found.to_json() if json else found)
        if failure:
            say(failure)
    return GAP_EXCEEDED if failure else 0


def _measured(
    file: "TableFile",
    fairness: Fairness,
    prediction: str | None,
    score: str | None,
    target: str | None,
) -> "Audit":
    with without_collecting():
        import pandas as pd

        from fairgan_keras import auditing
        from fairgan_keras.cli import columns
        from fairgan_keras.tabular import spellings
        from fairgan_keras.tabular.files import find_column

    table = file.read()
    groups = columns.groups(file, table, fairness.sensitive, fairness.missing_as_group)
    decisions, truth, scores = None, None, None
    if score:
        scores = columns.quantities(file, table, score)
    if prediction:
        numbers = file.typed(table[find_column(table, prediction)])
        if numbers.dtype.kind == "f" and (numbers.dropna() % 1 != 0).any():
            raise ValueError(
                f"Column {numbers.name!r} holds quantities, not decisions: give it as --score."
            )
        decisions = columns.labels(table, prediction)
    if target and decisions is None:
        raise ValueError("--target is compared with decisions, so give --prediction too.")
    if target:
        # Together, so that "Yes" in one is "yes" in the other.
        both = spellings.tidied(pd.concat([columns.labels(table, target), decisions]))
        truth, decisions = both.iloc[: len(table)], both.iloc[len(table) :]
    outcomes = [column for column in (decisions, truth) if column is not None]
    favourable = columns.label_named(fairness.favourable, *outcomes)
    return auditing.audit(
        decisions, sensitive_features=groups, y_true=truth, scores=scores, pos_label=favourable
    )


def _failure(found: "Audit", criterion: str | None, max_gap: float | None, strict: bool) -> str:
    from fairgan_keras.auditing.findings import MET, verdict_on

    if max_gap is None:
        return ""
    gap = found.gap(criterion) if criterion else found["emd_in_standard_deviations"]
    if not gap.value <= max_gap:
        return f"Failed: the gap is {gap.value:.4f}, and --max-gap is {max_gap}."
    if strict and verdict_on(gap, max_gap) != MET:
        return f"Failed: the gap could be up to {gap.high:.4f}, and --max-gap is {max_gap}."
    return ""
