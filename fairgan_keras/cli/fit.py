"""`fairgan-keras fit`: a fair model beside an unconstrained one."""

from pathlib import Path
from typing import Annotated

from fairgan_keras.cli import outputs
from fairgan_keras.cli.options import Learning, Overwrite
from fairgan_keras.cli.reading import Source
from fairgan_keras.command_line import Option, number
from fairgan_keras.runtime import without_collecting


def fit(
    source: Source,
    learning: Learning,
    *,
    max_gap: Annotated[
        float | None, Option("default: 0.02, or 0.1 for a quantity", "G", type=number(0, 10))
    ] = None,
    min_ratio: Annotated[float | None, Option("such as 0.8", "R", type=number(0, 1))] = None,
    report: Annotated[Path | None, Option("write the held-out rows' audit", "HTML")] = None,
    out: Annotated[Path, Option(metavar="MODEL")],
    overwrite: Overwrite = False,
) -> None:
    """Train a fair model on a table."""
    with outputs.reserved([out, report], [source.table], overwrite):
        with without_collecting():
            from fairgan_keras.cli import fitting
        with source.opened() as file:
            fitting.fit(fitting.Task.read(file, learning, max_gap, min_ratio), out, report)
