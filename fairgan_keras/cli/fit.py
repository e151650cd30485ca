"""`fairgan-keras fit`: a fair model beside an unconstrained one, or beside the user's own."""

import math
from pathlib import Path
from typing import Annotated

from fairgan_keras.cli import outputs
from fairgan_keras.cli.options import Learning, Overwrite
from fairgan_keras.cli.reading import Source
from fairgan_keras.command_line import Option, number
from fairgan_keras.runtime import without_collecting


def _gap(text: str) -> float:
    return math.inf if text.lower() == "none" else number(0, 10)(text)


def fit(
    source: Source,
    learning: Learning,
    *,
    max_gap: Annotated[
        float | None,
        Option("a number, or none. Default: 0.02, or 0.1 for a quantity", "G", type=_gap),
    ] = None,
    min_ratio: Annotated[float | None, Option("such as 0.8", "R", type=number(0, 1))] = None,
    report: Annotated[Path | None, Option("write a page about the model", "HTML")] = None,
    out: Annotated[Path, Option(metavar="MODEL")],
    overwrite: Overwrite = False,
) -> None:
    """Train a fair model on a table."""
    with outputs.reserved([out, report], [source.table], overwrite):
        with without_collecting():
            from fairgan_keras.cli import comparison
            from fairgan_keras.cli.task import Task
            from fairgan_keras.storage import write_text
        with source.opened() as file:
            task = Task.read(file, learning, max_gap, min_ratio)
            model = task.fitted()
            sections = comparison.sections(task, model)
            comparison.print_report(model, sections)
        model.save(out)
        if report:
            write_text(report, comparison.page(task, model, sections, out))
    print(f"Wrote {out}" + (f" and {report}" if report else ""))
