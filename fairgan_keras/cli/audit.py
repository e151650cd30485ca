"""`fairgan-keras audit`: any model's predictions, judged."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from fairgan_keras.cli import outputs
from fairgan_keras.cli.options import Fairness, Overwrite
from fairgan_keras.cli.reading import Source
from fairgan_keras.command_line import Option, number, say
from fairgan_keras.runtime import without_collecting

if TYPE_CHECKING:
    from fairgan_keras.auditing import Audit

GAP_EXCEEDED = 3


def audit(
    source: Source,
    fairness: Fairness,
    prediction: Annotated[str | None, Option("the model's decisions", "COL")] = None,
    score: Annotated[str | None, Option("its scores, or a regressor's predictions", "COL")] = None,
    target: Annotated[str | None, Option("the true labels", "COL")] = None,
    baseline: Annotated[str | None, Option("another model's decisions, to compare", "COL")] = None,
    reference: Annotated[
        Sequence[str],
        Option(
            "take ratios against this group. Default: the highest", "COL=GROUP", action="append"
        ),
    ] = (),
    min_share: Annotated[
        float | None,
        Option("give no ratio to groups under this share, such as 0.02", "S", type=number(0, 0.5)),
    ] = None,
    withhold_under: Annotated[
        int,
        Option("hide the results of smaller groups. Default: 5", "N", type=number(0, 10**6, int)),
    ] = 5,
    outcome_name: Annotated[
        str | None, Option("your word for the favourable outcome, such as hired", "WORD")
    ] = None,
    about: Annotated[
        Sequence[str],
        Option("a fact for the top of the report, such as Model=v3", "NAME=TEXT", action="append"),
    ] = (),
    max_gap: Annotated[
        float | None, Option("exit with status 3 past this gap", "G", type=number(0, 10))
    ] = None,
    strict: Annotated[bool, Option("also fail if the interval passes it")] = False,
    json: Annotated[bool, Option("print JSON in place of tables")] = False,
    report: Annotated[Path | None, Option("write a page with pictures", "HTML")] = None,
    impact_table: Annotated[
        Path | None, Option("write the impact ratios, as .xlsx or .csv", "OUT", alias="--table")
    ] = None,
    overwrite: Overwrite = False,
) -> int:
    """Judge any model's predictions."""
    if not (prediction or score):
        raise ValueError("Name the column to audit, with --prediction or --score.")
    for wrong, message in (
        (baseline and not prediction, "--baseline is compared with --prediction: give that too."),
        (strict and max_gap is None, "--strict is about --max-gap: give that too."),
        (
            fairness.favourable is None and (outcome_name or (impact_table and prediction)),
            "--table and --outcome-name need the outcome that people want: give --favourable.",
        ),
        (
            fairness.favourable is not None and not (prediction or target),
            "--favourable is one of the outcomes in --prediction or --target: give one of them.",
        ),
        (
            max_gap is not None
            and fairness.criterion != "demographic_parity"
            and not (prediction and target),
            f"--criterion {fairness.criterion} needs --prediction and --target.",
        ),
    ):
        if wrong:
            raise ValueError(message)
    facts = {"File": source.table.name} | ({"Sheet": source.sheet} if source.sheet else {})
    named = {"Decision": prediction, "Score": score, "True label": target, "Baseline": baseline}
    facts |= {f"{role} column": name for role, name in named.items() if name}
    facts |= _pairs(about, "--about", "Model=v3")
    chosen = _pairs(reference, "--reference", "race=White")
    with without_collecting():
        from fairgan_keras.auditing.groups import Rules
        from fairgan_keras.auditing.inputs import audit_columns
        from fairgan_keras.cli import audit_rows, columns
        from fairgan_keras.tabular.writing import check_format
    if impact_table:
        check_format(impact_table)

    with (
        outputs.reserved([report, impact_table], [source.table], overwrite),
        source.opened() as file,
    ):
        labels = {"y_pred": prediction, "y_true": target, "baseline": baseline}
        rows = audit_rows.read(file, fairness, labels, score)
        outcomes = [each for each in (rows.y_pred, rows.y_true, rows.baseline) if each is not None]
        found = audit_columns(
            rows,
            Rules(withhold_under=withhold_under),
            pos_label=columns.label_named(fairness.favourable, *outcomes),
            missing_group=fairness.missing,
            intersect=not fairness.each_attribute,
            reference=chosen,
            min_share=min_share,
            outcome_name=outcome_name,
        ).described(facts)
        if report:
            found.save_html(report)
        if impact_table:
            found.save_table(impact_table)
    print(found.to_json() if json else found)
    if max_gap is None:
        return 0
    if hidden := _withheld(found):
        say(f"--max-gap does not cover {hidden:,} people in groups whose results are withheld.")
    if failure := _failure(found, fairness.criterion if prediction else None, max_gap, strict):
        say(f"Failed: {failure}.")
    return GAP_EXCEEDED if failure else 0


def _pairs(given: Sequence[str], option: str, example: str) -> dict[str, str]:
    pairs = [each.partition("=") for each in given]
    if not all(name.strip() and text.strip() for name, _, text in pairs):
        raise ValueError(f"{option} takes a name and a value, as in {option} {example}.")
    return {name.strip(): text.strip() for name, _, text in pairs}


def _withheld(found: Audit) -> int:
    parts = [found] if found["groups"] else found.by_attribute.values()
    return max(
        sum(
            rows
            for rows, counted in zip(its["group_rows"], its["counted"], strict=True)
            if not counted
        )
        for its in parts
    )


def _failure(found: Audit, criterion: str | None, max_gap: float, strict: bool) -> str:
    gap = found.gap(criterion) if criterion else found["emd_in_standard_deviations"]
    if gap.value > max_gap:
        return f"the gap is {gap.value:.4f}, and --max-gap is {max_gap}"
    if criterion and (lacking := found.unmeasured(criterion)):
        more = f" and {len(lacking) - 1} more" * (len(lacking) > 1)
        return (
            f"{criterion} cannot be measured, for lack of rows with each true label in the group "
            f"{lacking[0]!r}{more}"
        )
    parts = [] if found["groups"] else found.by_attribute.values()
    if not gap.value <= max_gap or any(sum(its["counted"]) < 2 for its in parts):
        return "the gap cannot be measured, since too few groups have enough rows"
    if strict and not gap.high <= max_gap:
        return f"the gap could be up to {gap.high:.4f}, and --max-gap is {max_gap}"
    return ""
