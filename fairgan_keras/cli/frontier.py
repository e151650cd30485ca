"""`fairgan-keras frontier`: what each tighter limit costs."""

from pathlib import Path
from typing import Annotated

from fairgan_keras.cli import outputs
from fairgan_keras.cli.options import Learning, Overwrite
from fairgan_keras.cli.reading import Source
from fairgan_keras.command_line import Option
from fairgan_keras.runtime import without_collecting


def frontier(
    source: Source,
    learning: Learning,
    out: Annotated[Path, Option(metavar="DIR")],
    overwrite: Overwrite = False,
) -> None:
    """Draw accuracy against the gap."""
    with outputs.reserved([out / "frontier.csv", out / "frontier.png"], [source.table], overwrite):
        with without_collecting():
            from fairgan_keras.cli import fitting
        with source.opened() as file:
            fitting.frontier(fitting.Task.read(file, learning), file.path, out)
