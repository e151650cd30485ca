"""`fairgan-keras audit`."""

from argparse import Namespace

import pandas as pd

from fairgan_keras.auditing import Audit, audit
from fairgan_keras.auditing.findings import MET, verdict_on
from fairgan_keras.tabular import spellings
from fairgan_keras.tabular.files import TableFile, find_column
from fairgan_keras.workflows import columns

GAP_EXCEEDED = 3


def run(file: TableFile, options: Namespace) -> int:
    if not (options.prediction or options.score):
        raise ValueError("Name the column to audit, with --prediction or --score.")
    table = file.read()
    groups = columns.groups(file, table, options.sensitive, options.missing_as_group)
    decisions, truth, scores = None, None, None
    if options.score:
        scores = columns.quantities(file, table, options.score)
    if options.prediction:
        numbers = file.typed(table[find_column(table, options.prediction)])
        if numbers.dtype.kind == "f" and (numbers.dropna() % 1 != 0).any():
            raise ValueError(
                f"Column {numbers.name!r} holds quantities, not decisions: give it as --score."
            )
        decisions = columns.labels(table, options.prediction)
    if options.target and decisions is None:
        raise ValueError("--target is compared with decisions, so give --prediction too.")
    if options.target:
        # Together, so that "Yes" in one is "yes" in the other.
        both = spellings.tidied(pd.concat([columns.labels(table, options.target), decisions]))
        truth, decisions = both.iloc[: len(table)], both.iloc[len(table) :]
    outcomes = [column for column in (decisions, truth) if column is not None]
    favourable = columns.label_named(options.favourable, *outcomes)
    found = audit(
        decisions, sensitive_features=groups, y_true=truth, scores=scores, pos_label=favourable
    )
    failure = _failure(found, options)
    if options.report:
        found.save_html(options.report)
    print(found.to_json() if options.json else found)
    if failure:
        options.say(failure)
    return GAP_EXCEEDED if failure else 0


def _failure(found: Audit, options: Namespace) -> str:
    if options.max_gap is None:
        return ""
    gap = (
        found.gap(options.criterion) if options.prediction else found["emd_in_standard_deviations"]
    )
    if not gap.value <= options.max_gap:
        return f"Failed: the gap is {gap.value:.4f}, and --max-gap is {options.max_gap}."
    if options.strict and verdict_on(gap, options.max_gap) != MET:
        return f"Failed: the gap could be up to {gap.high:.4f}, and --max-gap is {options.max_gap}."
    return ""
