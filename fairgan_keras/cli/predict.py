"""`fairgan-keras predict`: a table's rows with a model's answers."""

from pathlib import Path
from typing import Annotated

from fairgan_keras.cli import outputs
from fairgan_keras.cli.options import Overwrite
from fairgan_keras.cli.reading import Source
from fairgan_keras.command_line import Argument, Option, number
from fairgan_keras.runtime import without_collecting


def predict(
    model: Annotated[Path, Argument("MODEL")],
    source: Source,
    out: Annotated[Path, Option(".csv, .csv.gz, .xlsx or .parquet", "FILE")],
    reasons: Annotated[
        int,
        Option(
            "add the N columns that counted most against each row", "N", type=number(0, 100, int)
        ),
    ] = 0,
    overwrite: Overwrite = False,
    keep_formulas: Annotated[bool, Option("leave cells such as =A1 as they are")] = False,
) -> None:
    """Add a model's answers to a table."""
    with outputs.reserved([out], [source.table, model], overwrite):
        with without_collecting():
            from fairgan_keras.cli import predicting
        with source.opened() as file:
            predicting.write_answers(model, file, out, keep_formulas, reasons)
